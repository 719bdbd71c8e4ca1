//! Text to code, on the installed LLVM.

use adamant_ir::Isa;
use adamant_llvm::{Effort, Error, Llvm, Output};

const ADD: &str = "define void @add(ptr %p) {
    %x = load <16 x float>, ptr %p
    %y = fadd <16 x float> %x, %x
    store <16 x float> %y, ptr %p
    ret void
}";

#[test]
fn code_has_the_width_asked_for_and_bad_text_is_refused() {
    let llvm = Llvm::load().unwrap();
    let assembly =
        |isa| String::from_utf8(llvm.compile(ADD, isa, Effort::Tidy, Output::Assembly).unwrap());
    let widths = [(Isa::Sse2, "xmm", 4), (Isa::Avx2, "ymm", 2), (Isa::Avx512, "zmm", 1)];
    for (isa, register, count) in widths.into_iter().chain([(Isa::Neon, ".4s", 4)]) {
        let text = assembly(isa).unwrap();
        let adds = text.lines().filter(|line| line.contains("add") && line.contains(register));
        assert_eq!(adds.count(), count, "{text}");
    }
    let object = llvm.compile(ADD, adamant_llvm::host_isa(), Effort::Tidy, Output::Object).unwrap();
    assert!(object.starts_with(b"\x7fELF"));

    let error =
        llvm.compile("define nonsense", Isa::Sse2, Effort::Tidy, Output::Object).unwrap_err();
    assert!(matches!(&error, Error::Refused(text) if text.contains("kernel:1:")), "{error}");
}

/// Only AVX-512 has chunks of 64 lanes.
#[test]
fn a_mask_of_any_width_gives_its_bits() {
    let llvm = Llvm::load().unwrap();
    for lanes in [4, 32, 64] {
        let source = format!(
            "func @f(p: global) {{\nx: i8x{lanes} = load p\nm: boolx{lanes} = slt x, 0\n\
             bits: i64 = maskbits m\nstore p, bits\nreturn\n}}\nkernel @f"
        );
        let text = adamant_llvm::emit(&adamant_ir::text::parse(&source).unwrap(), Isa::Avx512);
        llvm.compile(&text, Isa::Avx512, Effort::Tidy, Output::Object).unwrap();
    }
}
