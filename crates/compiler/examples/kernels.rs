//! Compiles an OpenCL C file, and prints each kernel's arguments and how it is vectorised.
//!
//! `cargo run -p adamant-compiler --example kernels examples/saxpy.cl`

use std::error::Error;
use std::{env, fs};

use adamant_compiler::remarks::remarks;
use adamant_compiler::{Language, Options, Source, build, host_isa};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("name an OpenCL C file")?;
    let text = fs::read(&path)?;
    let source = Source { file_name: &path, ..Source::new(&text) };
    let outcome = build(&source, &Options::default(), &Language::FULL);
    eprint!("{}", outcome.log);
    let program = outcome.program.ok_or("the build failed")?;

    for (index, kernel) in program.kernels().iter().enumerate() {
        let arguments = kernel.args.iter().map(|it| format!("{} {}", it.type_name, it.name));
        println!("{}({})", kernel.name, Vec::from_iter(arguments).join(", "));
        print!("{}", remarks(program.module(), index, None, host_isa())?);
    }
    Ok(())
}
