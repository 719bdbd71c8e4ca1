//! The baseline back end: lowered scalar IR to machine code for this processor, through Cranelift.
//!
//! It is tuned for the time to the first result. The IR has been simplified already, so Cranelift
//! only selects instructions and allocates registers.

mod arithmetic;
mod helpers;
mod homes;
mod image;
mod translate;

use adamant_ir::{Function, Isa, Linkage, Module};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};

pub use helpers::helper;

/// In a function that has more of either, backtracking register allocation takes too long.
const MOST_INSTRUCTIONS: usize = 20_000;
const MOST_BLOCKS: usize = 2_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this processor is not supported: {0}")]
    Processor(&'static str),
    #[error("`{0}` is not defined")]
    Undefined(String),
    #[error("the baseline cannot compile {0}")]
    Unsupported(String),
    #[error(transparent)]
    Codegen(#[from] CodegenError),
}

/// Code that runs at any page-aligned address of this process.
#[derive(Clone, Debug)]
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The offset of the entry function, which follows the C calling convention.
    pub entry: usize,
}

/// Compiles every function of a module. `imports` gives the address of each imported one. With
/// [`Isa::Sse2`] the code uses nothing that the first x86-64 processors lacked.
pub fn compile(
    module: &Module,
    entry: &str,
    isa: Isa,
    imports: &dyn Fn(&str) -> Option<u64>,
) -> Result<MachineCode, Error> {
    let mut image = image::Image::default();
    let mut context = Context::new();
    let mut targets = [None, None];
    let mut entry_offset = None;
    for (id, function) in &module.functions {
        if function.linkage == Linkage::Import {
            continue;
        }
        let is_huge = is_huge(function);
        let target = match &mut targets[usize::from(is_huge)] {
            Some(target) => target,
            empty => empty.insert(target(isa, is_huge)?),
        };
        context.clear();
        translate::translate(
            module,
            function,
            imports,
            target.default_call_conv(),
            is_huge,
            &mut context.func,
        )?;
        context.compile(&**target, &mut ControlPlane::default()).map_err(|error| error.inner)?;
        let offset = image.append(id, &context)?;
        if function.name == entry {
            entry_offset = Some(offset);
        }
    }
    let entry = entry_offset.ok_or_else(|| Error::Undefined(entry.to_owned()))?;
    Ok(MachineCode { bytes: image.finish()?, entry })
}

/// Each value that is passed along an edge may become a move.
fn is_huge(function: &Function) -> bool {
    let sizes =
        function.blocks.values().map(|block| block.insts.len() + block.terminator.uses().count());
    function.blocks.len() > MOST_BLOCKS || sizes.sum::<usize>() > MOST_INSTRUCTIONS
}

fn target(isa: Isa, is_huge: bool) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("regalloc_algorithm", if is_huge { "single_pass" } else { "backtracking" }),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("enable_multi_ret_implicit_sret", "true"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let builder = cranelift_native::builder_with_options(isa != Isa::Sse2);
    Ok(builder.map_err(Error::Processor)?.finish(settings::Flags::new(flags))?)
}
