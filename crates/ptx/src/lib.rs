//! The back end for NVIDIA's GPUs: lowered IR to PTX, and PTX to machine code by NVIDIA's assembler.

mod assembler;
mod chip;
mod emit;

pub use assembler::{Assembled, Assembler, Usage};
pub use chip::Sm;
pub use emit::{Entry, emit, entry_name};
