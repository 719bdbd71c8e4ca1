//! Writes out one of the tests' modules, as a first input for the fuzzer.

#[path = "../tests/front_end/assembler.rs"]
mod assembler;

use std::io::{self, Write};

fn main() -> io::Result<()> {
    io::stdout().write_all(&assembler::assemble(&io::read_to_string(io::stdin())?))
}
