//! Linking one position-independent ELF object, for x86-64 or AArch64.
//!
//! Code and constants become one read-only image. Each import gets a stub that jumps through the
//! address in its second half, which also serves as its entry of the global offset table.

use std::collections::HashMap;

use adamant_cranelift::MachineCode;
use object::read::elf::ElfFile64;
use object::{
    Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags,
    RelocationTarget, SectionIndex, SectionKind, SymbolIndex, elf,
};

const STUB_CODE_BYTES: i64 = 8;
/// `jmp *2(%rip)`, and padding.
const X86_STUB: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];
/// `ldr x16, .+8` and `br x16`.
const ARM_STUB: [u8; 8] = [0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6];

type Error = Box<dyn std::error::Error>;

pub(super) fn link(
    object: &[u8],
    entry: &str,
    imports: &dyn Fn(&str) -> Option<u64>,
) -> Result<MachineCode, String> {
    let link = || {
        let file = ElfFile64::parse(object)?;
        let (bytes, sections, stubs) = Default::default();
        Linker { file: &file, imports, bytes, sections, stubs }.link(entry)
    };
    link().map_err(|error: Error| format!("LLVM's object cannot be loaded: {error}"))
}

struct Linker<'a> {
    file: &'a ElfFile64<'a, LittleEndian>,
    imports: &'a dyn Fn(&str) -> Option<u64>,
    bytes: Vec<u8>,
    sections: HashMap<SectionIndex, usize>,
    stubs: HashMap<SymbolIndex, usize>,
}

/// Where a symbol is in the image.
#[derive(Clone, Copy)]
struct Place {
    offset: i64,
    is_stub: bool,
}

impl Linker<'_> {
    fn link(mut self, entry: &str) -> Result<MachineCode, Error> {
        use SectionKind::{ReadOnlyData, ReadOnlyString, Text};
        let file = self.file;
        let patch = if self.is_x86() { patch_x86 } else { patch_arm };
        let loaded = || {
            file.sections().filter(|section| {
                matches!(section.kind(), Text | ReadOnlyData | ReadOnlyString)
                    && section.name() != Ok(".eh_frame")
            })
        };
        for section in loaded() {
            let start = self.append(section.data()?, section.align() as usize);
            self.sections.insert(section.index(), start);
        }
        for section in loaded() {
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err("a relocation has no symbol".into());
                };
                let target = self.place(symbol)?;
                let at = self.sections[&section.index()] + offset as usize;
                let field = self.bytes.get_mut(at..).and_then(|rest| rest.first_chunk_mut());
                let field = field.ok_or("a relocation lies outside its section")?;
                let word = u32::from_le_bytes(*field);
                let word = patch(r_type, word, at as i64, target, relocation.addend());
                *field =
                    word.ok_or(format!("relocation {r_type:?} cannot be applied"))?.to_le_bytes();
            }
        }
        let symbol = file.symbol_by_name(entry).filter(|symbol| symbol.is_definition());
        let entry = self.place(symbol.ok_or("it has no entry")?.index())?.offset as usize;
        Ok(MachineCode { bytes: self.bytes, entry })
    }

    fn is_x86(&self) -> bool {
        self.file.architecture() == Architecture::X86_64
    }

    fn append(&mut self, data: &[u8], alignment: usize) -> usize {
        let start = self.bytes.len().next_multiple_of(alignment.max(1));
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(data);
        start
    }

    fn place(&mut self, index: SymbolIndex) -> Result<Place, Error> {
        let symbol = self.file.symbol_by_index(index)?;
        if let Some(section) = symbol.section_index() {
            let start = self.sections.get(&section).ok_or("it has writable data")?;
            return Ok(Place { offset: *start as i64 + symbol.address() as i64, is_stub: false });
        }
        if !self.stubs.contains_key(&index) {
            let name = symbol.name()?;
            let address = (self.imports)(name).ok_or(format!("`{name}` is not defined"))?;
            let code = if self.is_x86() { X86_STUB } else { ARM_STUB };
            let start = self.append([code, address.to_le_bytes()].as_flattened(), 16);
            self.stubs.insert(index, start);
        }
        Ok(Place { offset: self.stubs[&index] as i64, is_stub: true })
    }
}

impl Place {
    fn table_entry(self) -> Option<i64> {
        self.is_stub.then_some(self.offset + STUB_CODE_BYTES)
    }
}

fn patch_x86(
    kind: elf::RelocationType,
    _: u32,
    at: i64,
    target: Place,
    addend: i64,
) -> Option<u32> {
    let target = match kind {
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => target.offset,
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            target.table_entry()?
        }
        _ => return None,
    };
    signed_field(target + addend - at, 32)
}

fn patch_arm(
    kind: elf::RelocationType,
    word: u32,
    at: i64,
    place: Place,
    addend: i64,
) -> Option<u32> {
    let target = place.offset + addend;
    let page = |target: i64| {
        let pages = signed_field((target >> 12) - (at >> 12), 21)?;
        Some(word | (pages & 3) << 29 | (pages >> 2) << 5)
    };
    let within_page = |target: i64, scale: u32| Some(word | (target as u32 & 0xfff) >> scale << 10);
    match kind {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            Some(word | signed_field((target - at) >> 2, 26)?)
        }
        elf::R_AARCH64_PREL32 => signed_field(target - at, 32),
        elf::R_AARCH64_ADR_PREL_PG_HI21 => page(target),
        elf::R_AARCH64_ADR_GOT_PAGE => page(place.table_entry()?),
        elf::R_AARCH64_LD64_GOT_LO12_NC => within_page(place.table_entry()?, 3),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => within_page(target, 0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => within_page(target, 1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => within_page(target, 2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => within_page(target, 3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => within_page(target, 4),
        _ => None,
    }
}

/// A number in two's complement, if it fits.
fn signed_field(number: i64, bits: u32) -> Option<u32> {
    matches!(number >> (bits - 1), 0 | -1).then_some(number as u32 & u32::MAX >> (32 - bits))
}

#[cfg(test)]
mod tests {
    use adamant_ir::Isa;
    use adamant_llvm::{Effort, Llvm, Output};

    use super::*;
    use crate::linux::Executable;

    const CONSTANT_AND_CALL: &str = "declare double @outside(double)
        define double @entry(double %x) {
            %sum = fadd double %x, 0x400921FB54442D18
            %result = call double @outside(double %sum)
            %square = fmul double %result, %result
            ret double %square
        }";

    #[test]
    fn constants_and_imports_are_reached() {
        extern "C" fn complement(x: f64) -> f64 {
            1.0 - x
        }
        let llvm = Llvm::load().unwrap();
        let object =
            |isa| llvm.compile(CONSTANT_AND_CALL, isa, Effort::Tidy, Output::Object).unwrap();
        let address = complement as *const () as u64;

        let code = link(&object(adamant_llvm::host_isa()), "entry", &|_| Some(address)).unwrap();
        let pages = Executable::new(&code.bytes).unwrap();
        // SAFETY: this is the signature in the text above.
        let entry = unsafe {
            std::mem::transmute::<*const u8, extern "C" fn(f64) -> f64>(
                pages.start().add(code.entry),
            )
        };
        assert_eq!(entry(2.0), (1.0 - (2.0 + std::f64::consts::PI)).powi(2));

        // AArch64 code cannot run everywhere, so follow its addresses by hand.
        let bytes = link(&object(Isa::Neon), "entry", &|_| Some(address)).unwrap().bytes;
        let words: Vec<_> =
            bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let call = words.iter().position(|word| word >> 26 == 0b100101).unwrap();
        let stub = 4 * (call + (words[call] & 0x3ff_ffff) as usize);
        assert_eq!(bytes[stub..][..16], [ARM_STUB, address.to_le_bytes()].concat());

        let error = link(&object(Isa::Sse2), "entry", &|_| None).unwrap_err();
        assert!(error.ends_with("`outside` is not defined"), "{error}");
    }

    #[test]
    fn arm_fields_are_encoded_as_an_assembler_does() {
        let patch =
            |kind, word, at, offset| patch_arm(kind, word, at, Place { offset, is_stub: false }, 0);
        // adrp x8, 5 pages on; ldr q0, [x8, #0x7f0]; bl .-8
        assert_eq!(
            patch(elf::R_AARCH64_ADR_PREL_PG_HI21, 0x9000_0008, 0xffc, 0x57f0),
            Some(0xb000_0028)
        );
        assert_eq!(
            patch(elf::R_AARCH64_LDST128_ABS_LO12_NC, 0x3dc0_0100, 0, 0x57f0),
            Some(0x3dc1_fd00)
        );
        assert_eq!(patch(elf::R_AARCH64_CALL26, 0x9400_0000, 8, 0), Some(0x97ff_fffe));
        assert_eq!(patch(elf::R_AARCH64_CALL26, 0x9400_0000, 0, 1 << 27), None);
    }
}
