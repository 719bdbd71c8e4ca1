//! Laying compiled functions end to end, and joining their calls.

use adamant_ir::{FuncId, SecondaryMap};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::{Context, FinalizedRelocTarget};

use crate::{Error, helper};

#[derive(Default)]
pub(crate) struct Image {
    bytes: Vec<u8>,
    offsets: SecondaryMap<FuncId, usize>,
    calls: Vec<Call>,
}

struct Call {
    at: usize,
    kind: Reloc,
    callee: FuncId,
    addend: i64,
}

impl Image {
    /// Adds the function that `context` has just compiled, and gives its offset.
    pub fn append(&mut self, id: FuncId, context: &Context) -> Result<usize, Error> {
        let buffer = &context.compiled_code().expect("the function is compiled").buffer;
        let start = self.bytes.len().next_multiple_of(buffer.alignment.max(16) as usize);
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(buffer.data());
        self.offsets[id] = start;

        for reloc in buffer.relocs() {
            let at = start + reloc.offset as usize;
            match (&reloc.target, reloc.kind) {
                (&FinalizedRelocTarget::ExternalName(ExternalName::User(name)), kind) => {
                    let callee =
                        FuncId::from_u32(context.func.params.user_named_funcs()[name].index);
                    self.calls.push(Call { at, kind, callee, addend: reloc.addend });
                }
                (&FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)), Reloc::Abs8) => {
                    let address = library_address(call)?.wrapping_add_signed(reloc.addend);
                    self.bytes[at..at + 8].copy_from_slice(&address.to_le_bytes());
                }
                _ => return Err(Error::Unsupported(format!("{reloc:?}"))),
            }
        }
        Ok(start)
    }

    pub fn finish(mut self) -> Result<Vec<u8>, Error> {
        for Call { at, kind, callee, addend } in self.calls {
            let distance = self.offsets[callee] as i64 + addend - at as i64;
            let field = self.bytes[at..].first_chunk_mut().expect("a call is four bytes or more");
            let word = match kind {
                Reloc::X86CallPCRel4 if distance.abs() < 1 << 31 => distance as u32,
                Reloc::Arm64Call if distance.abs() < 1 << 27 => {
                    u32::from_le_bytes(*field) | ((distance >> 2) as u32 & 0x03ff_ffff)
                }
                _ => {
                    return Err(Error::Unsupported(format!("a {kind} call over {distance} bytes")));
                }
            };
            *field = word.to_le_bytes();
        }
        Ok(self.bytes)
    }
}

fn library_address(call: LibCall) -> Result<u64, Error> {
    let name = match call {
        LibCall::CeilF32 => "ceilf",
        LibCall::CeilF64 => "ceil",
        LibCall::FloorF32 => "floorf",
        LibCall::FloorF64 => "floor",
        LibCall::TruncF32 => "truncf",
        LibCall::TruncF64 => "trunc",
        LibCall::NearestF32 => "rintf",
        LibCall::NearestF64 => "rint",
        LibCall::FmaF32 => "fmaf",
        LibCall::FmaF64 => "fma",
        _ => "",
    };
    helper(name).ok_or_else(|| Error::Undefined(call.to_string()))
}
