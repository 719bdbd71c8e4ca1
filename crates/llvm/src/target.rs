//! What this processor can run.

use adamant_ir::Isa;

/// The widest instruction set of this processor.
#[cfg(target_arch = "x86_64")]
pub fn host_isa() -> Isa {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    if !has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "movbe") {
        Isa::Sse2
    } else if has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl") {
        Isa::Avx512
    } else {
        Isa::Avx2
    }
}

/// The widest instruction set of this processor.
#[cfg(target_arch = "aarch64")]
pub fn host_isa() -> Isa {
    Isa::Neon
}

/// Whether this processor runs code for `isa`.
pub fn supports(isa: Isa) -> bool {
    let host = host_isa();
    (isa == Isa::Neon) == (host == Isa::Neon) && isa.lanes() <= host.lanes()
}

/// LLVM's names for the processors that have an instruction set and nothing more.
pub(crate) struct Names {
    pub backend: &'static str,
    pub triple: &'static std::ffi::CStr,
    pub processor: &'static std::ffi::CStr,
}

impl Names {
    pub fn of(isa: Isa) -> Self {
        let x86 =
            |processor| Self { backend: "X86", triple: c"x86_64-unknown-linux-gnu", processor };
        match isa {
            Isa::Sse2 => x86(c"x86-64"),
            Isa::Avx2 => x86(c"x86-64-v3"),
            Isa::Avx512 => x86(c"x86-64-v4"),
            Isa::Neon => Self {
                backend: "AArch64",
                triple: c"aarch64-unknown-linux-gnu",
                processor: c"generic",
            },
        }
    }
}
