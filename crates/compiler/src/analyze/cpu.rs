//! The figures of the optimised tier's code.

use std::collections::BTreeSet;

use adamant_ir::{Isa, Module};
use adamant_llvm::{Llvm, Output};
use adamant_passes::traits::Traits;
use adamant_passes::variant::Variant;
use adamant_passes::vectorise::Packing;
use object::{Object, ObjectSection, SectionKind};

use super::flatten::{flatten, used_slots};
use super::{Figures, Measured};
use crate::optimize::effort_for;
use crate::pipeline::lower_optimized;

pub fn measure(llvm: &Llvm, mut kernel: Module, isa: Isa) -> Result<Measured, String> {
    // The device answers `clGetKernelWorkGroupInfo` from the same traits.
    let Traits { private_bytes, local_bytes, .. } = Traits::of(&kernel);
    let lowered = lower_optimized(kernel.clone(), &Variant::default(), isa, None);
    let (text, effort) = (adamant_llvm::emit(&lowered.module, isa), effort_for(&lowered));
    let object = llvm.compile(&text, isa, effort, Output::Object).map_err(|it| it.to_string())?;
    let assembly = llvm.cpu_listing(&text, isa, effort).map_err(|error| error.to_string())?;
    let object = object::File::parse(&*object).map_err(|error| error.to_string())?;
    let code = object.sections().filter(|section| section.kind() == SectionKind::Text);
    let figures = Figures {
        private_bytes,
        local_bytes,
        code_bytes: code.map(|section| section.size()).sum(),
        lanes: lowered.packing.unwrap_or(Packing::SCALAR).chunk().iter().product(),
        ..count_registers(&assembly, isa)
    };
    // The lowered code keeps some variables in frames, where they have no names.
    flatten(&mut kernel);
    Ok(Measured { figures, in_memory: used_slots(&kernel), assembly })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Register<'a> {
    Vector(&'a str),
    Scalar(&'a str),
}

/// A register by a name that all its widths share. Mask registers count as scalar.
fn register(word: &str, isa: Isa) -> Option<Register<'_>> {
    if isa == Isa::Neon {
        let (letter, number) = word.split_at_checked(1).filter(|it| it.1.parse::<u8>().is_ok())?;
        return match letter {
            "v" | "q" | "d" | "s" | "h" | "b" => Some(Register::Vector(number)),
            "x" | "w" => Some(Register::Scalar(number)),
            _ => None,
        };
    }
    let name = word.strip_prefix('%').filter(|name| !["rip", "rsp"].contains(name))?;
    Some(match name.as_bytes() {
        [b'x' | b'y' | b'z', b'm', b'm', ..] => Register::Vector(&name[3..]),
        [b'r', b'0'..=b'9', ..] => Register::Scalar(name.trim_end_matches(['b', 'w', 'd'])),
        [b'k', ..] => Register::Scalar(name),
        _ => {
            Register::Scalar(name.trim_start_matches(['r', 'e']).trim_end_matches(['x', 'l', 'h']))
        }
    })
}

/// Counts the registers that a listing names, and the instructions that LLVM calls spills.
fn count_registers(assembly: &str, isa: Isa) -> Figures {
    let (mut figures, mut used) = (Figures::default(), BTreeSet::new());
    let is_vector = |register: &Register| matches!(register, Register::Vector(_));
    for line in assembly.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t.")) {
        let (code, comment) =
            line.split_once(if isa == Isa::Neon { "//" } else { "#" }).unwrap_or((line, ""));
        let words = code.split(|c: char| !c.is_ascii_alphanumeric() && !"%_".contains(c));
        let registers: Vec<_> = words.filter_map(|word| register(word, isa)).collect();
        if comment.ends_with("Spill") {
            let count = if registers.iter().any(is_vector) {
                &mut figures.spills
            } else {
                &mut figures.scalar_spills
            };
            *count += 1;
        }
        used.extend(registers);
    }
    let vectors = used.iter().filter(|register| is_vector(register)).count() as u64;
    Figures { vector_registers: vectors, scalar_registers: used.len() as u64 - vectors, ..figures }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_register_counts_once_at_any_width() {
        let counts = |assembly, isa| {
            let it = count_registers(assembly, isa);
            [it.vector_registers, it.scalar_registers, it.spills, it.scalar_spills]
        };
        let x86 = "\tvmovaps\t%ymm1, 8(%rsp) # 32-byte Spill\n\tvmovd\t%eax, %xmm1 # xmm2 = xmm3\n\
                   \tmovq\t%r8, (%rax) # 8-byte Spill\n\taddb\t%r8b, %sil\n\tincq\t%rsi\n";
        assert_eq!(counts(x86, Isa::Avx2), [1, 3, 1, 1]);
        let arm = "\tstr\tq0, [sp, #16] // 16-byte Folded Spill\n\tdup\tv0.4s, w1\n\tb\t.LBB0_2\n";
        assert_eq!(counts(arm, Isa::Neon), [1, 1, 1, 0]);
    }
}
