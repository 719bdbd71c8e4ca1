//! Lowered IR as PTX. [`adamant_passes::gpu::abi`] says how a kernel is called.
//!
//! Bytes and shorts are held zero-extended in 32-bit registers. A pointer is a generic address; one
//! into `local` or `private` memory also has a 32-bit address within that space's *window*.

mod arithmetic;
mod flow;
mod machine;
mod memory;
mod registers;

use std::borrow::Cow;
use std::fmt::Write;

use adamant_ir::link::callees_first;
use adamant_ir::{FuncId, Function, GlobalId, Module, SecondaryMap};
use adamant_passes::abi::ArgumentLayout;
use adamant_passes::gpu::GpuVariant;
use adamant_passes::gpu::abi::{Launch, WIDEST_ACCESS};

use self::registers::Registers;
use crate::Sm;

/// Appends one instruction.
macro_rules! put {
    ($writer:expr, $($text:tt)+) => {{
        let line = format!($($text)+);
        $writer.line(&line);
    }};
}
use put;

/// The names that the text itself brings. No name of OpenCL C starts like these.
const ARGUMENTS: &str = "$arguments";
const LOCAL_MEMORY: &str = "$local";

/// A lowered module with one kernel.
pub struct Entry {
    pub module: Module,
    pub variant: GpuVariant,
    /// Where each variable lies in local memory, or among the program's variables.
    pub offsets: SecondaryMap<GlobalId, u64>,
}

/// What the kernel with this name is called in PTX, where names are plain and a few are taken.
pub fn entry_name(name: &str) -> Cow<'_, str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.starts_with(|first: char| !first.is_ascii_digit());
    let is_taken = ["_", "WARP_SZ", "A7", "function_name", "inlined_at"].contains(&name);
    if is_plain && !is_taken && !name.starts_with("__") {
        return name.into();
    }
    name.bytes().fold("$k".to_owned(), |text, byte| text + &format!("{byte:02x}")).into()
}

pub fn emit(entries: &[Entry], chip: Sm) -> String {
    let mut text = format!(
        ".version 8.1\n.target {}\n.address_size 64\n\n.extern .shared .align 128 .b8 {LOCAL_MEMORY}[];\n",
        chip.ptx()
    );
    for (number, entry) in entries.iter().enumerate() {
        let layout = ArgumentLayout::new(&entry.module.kernels[0].args);
        for id in callees_first(&entry.module) {
            let (function, registers) = (&entry.module.functions[id], Registers::default());
            let is_kernel = id == entry.module.kernels[0].function;
            let (layout, code) = (&layout, String::new());
            let writer = Writer { entry, number, layout, function, is_kernel, registers, code };
            writer.define(id, &mut text);
        }
    }
    text
}

/// Writes one function, from its last instruction to its first. So what is not wanted by then, such
/// as an offset that an access has absorbed, is left out.
struct Writer<'a> {
    entry: &'a Entry,
    /// The entry's place in the text.
    number: usize,
    layout: &'a ArgumentLayout,
    function: &'a Function,
    is_kernel: bool,
    registers: Registers,
    /// What the current instruction has become so far.
    code: String,
}

impl Writer<'_> {
    fn line(&mut self, instruction: &str) {
        self.code.extend(["  ", instruction, ";\n"]);
    }

    fn name_of(&self, id: FuncId) -> String {
        format!("$k{}{id}", self.number)
    }

    fn define(mut self, id: FuncId, text: &mut String) {
        let pieces = self.body();
        let head = if self.is_kernel { self.kernel_head() } else { self.function_head(id) };
        _ = write!(text, "\n{head}\n{{\n{}", self.registers.declarations());
        text.extend(pieces.into_iter().rev());
        *text += "}\n";
    }

    fn kernel_head(&self) -> String {
        let (variant, name) = (&self.entry.variant, entry_name(&self.entry.module.kernels[0].name));
        let size = Launch::BYTES + self.layout.size.next_multiple_of(WIDEST_ACCESS as usize);
        let threads =
            match (variant.facts.local_size.map(|it| variant.threads(it)), variant.largest_group) {
                (Some([x, y, z]), _) => format!("\n.reqntid {x}, {y}, {z}"),
                (None, Some(most)) => format!("\n.maxntid {most}, 1, 1"),
                (None, None) => String::new(),
            };
        format!(
            ".visible .entry {name}(.param .align {WIDEST_ACCESS} .b8 {ARGUMENTS}[{size}]){threads}"
        )
    }
}
