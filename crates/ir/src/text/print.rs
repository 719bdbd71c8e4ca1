//! IR to text. Malformed functions print too, as far as their ids exist.

use std::fmt::{self, Display, Write};

use rustc_hash::FxHashSet;

use super::lex::{is_word_character, quote};
use super::words::{implied_args, implied_type, literal, mnemonic, stored_operand};
use crate::cfg::Cfg;
use crate::{
    ArgKind, Block, Edge, EntityRef, FuncId, Function, Global, GlobalId, Inlining, InstData,
    Kernel, Linkage, Loc, Module, Op, PrimaryMap, SecondaryMap, Terminator, Type, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub locations: bool,
}

impl Style {
    pub const FULL: Self = Self { locations: true };
    /// For comparing the output of passes.
    pub const BRIEF: Self = Self { locations: false };
}

/// Prints all that [`super::parse`] needs to give back an equivalent module.
pub fn print(module: &Module) -> String {
    print_with(module, Style::FULL)
}

pub fn print_with(module: &Module, style: Style) -> String {
    let printer = Printer::new(module, style);
    let files = module.files.values().filter(|_| style.locations);
    let mut head: String = files.map(|name| format!("file {}\n", quote(name))).collect();
    head.extend(module.globals.iter().map(|(id, global)| printer.global(id, global)));

    let mut paragraphs = vec![head];
    for (id, function) in &module.functions {
        paragraphs.push(printer.function(&printer.functions[id], function));
    }
    paragraphs.push(module.kernels.iter().map(|kernel| printer.kernel(kernel)).collect());
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n")
}

/// Prints a function whose callees and globals are those of `module`.
pub fn print_function(module: &Module, function: &Function, style: Style) -> String {
    Printer::new(module, style).function(&symbol(&function.name), function)
}

impl Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print(self))
    }
}

fn symbol(name: &str) -> String {
    let is_word = !name.is_empty() && name.chars().all(is_word_character);
    format!("@{}", if is_word { name.to_owned() } else { quote(name) })
}

fn symbols<'a, K: EntityRef>(names: impl Iterator<Item = &'a str>) -> PrimaryMap<K, String> {
    let mut taken = FxHashSet::default();
    let unique = |(index, name)| match taken.insert(name) {
        true => symbol(name),
        false => format!("{}#{index}", symbol(name)),
    };
    names.enumerate().map(unique).collect()
}

fn join(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn when(condition: bool, text: impl Display) -> String {
    if condition { text.to_string() } else { String::new() }
}

fn linkage(linkage: Linkage) -> String {
    when(linkage != Linkage::Internal, format_args!("{linkage} "))
}

struct Printer<'a> {
    module: &'a Module,
    style: Style,
    functions: PrimaryMap<FuncId, String>,
    globals: PrimaryMap<GlobalId, String>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, style: Style) -> Self {
        let functions = symbols(module.functions.values().map(|function| function.name.as_str()));
        let globals = symbols(module.globals.values().map(|global| global.name.as_str()));
        Self { module, style, functions, globals }
    }

    fn loc(&self, loc: Loc) -> String {
        let file = when(loc.file.index() != 0, format_args!("{}:", loc.file.index()));
        let text = format_args!(" at {file}{}:{}", loc.line, loc.column);
        when(self.style.locations && loc.is_known(), text)
    }

    fn global(&self, id: GlobalId, global: &Global) -> String {
        let Global { space, size, align, .. } = global;
        let (linkage, name) = (linkage(global.linkage), &self.globals[id]);
        let mut text = format!("{linkage}{space} {name} size {size} align {align}");
        let digits: String = global.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        text += &when(!digits.is_empty(), format_args!(" bytes \"{digits}\""));
        for relocation in &global.relocations {
            let target = &self.globals[relocation.target];
            _ = write!(text, " reloc {} {target} {:+}", relocation.offset, relocation.addend);
        }
        text + &self.loc(global.loc) + "\n"
    }

    fn kernel(&self, kernel: &Kernel) -> String {
        let function = &self.module.functions[kernel.function];
        let mut text = format!("kernel {}", self.functions[kernel.function]);
        text += &when(kernel.name != function.name, format_args!(" name {}", quote(&kernel.name)));
        text += &when(kernel.uniform_groups, " uniform");
        if let Some([x, y, z]) = kernel.required_local_size {
            _ = write!(text, " local_size {x} {y} {z}");
        }
        if let Some(size) = kernel.required_sub_group_size {
            _ = write!(text, " sub_group_size {size}");
        }
        if let Some(count) = kernel.required_sub_groups {
            _ = write!(text, " sub_groups {count}");
        }
        let attributes = quote(&kernel.attributes);
        text += &when(!kernel.attributes.is_empty(), format_args!(" attributes {attributes}"));
        if kernel.args == implied_args(function) {
            return text + "\n";
        }
        text += " {\n";
        for arg in &kernel.args {
            let kind = match arg.kind {
                ArgKind::Pointer(_) | ArgKind::Scalar(_) => arg.kind.param_type().to_string(),
                ArgKind::Bytes { size, align } => format!("size {size} align {align}"),
                ArgKind::Image(kind, access) => format!("{kind} {access}"),
                ArgKind::Sampler => "sampler".into(),
            };
            _ = write!(text, "    {} {} {kind}", quote(&arg.name), quote(&arg.type_name));
            text += &when(arg.is_const, " const");
            text += &when(arg.is_restrict, " restrict");
            text += &when(arg.is_volatile, " volatile");
            text += "\n";
        }
        text + "}\n"
    }

    fn function(&self, name: &str, function: &Function) -> String {
        let cfg = Cfg::new(function);
        let body = Body::new(self, function, &cfg);
        let inlining = function.inlining;
        let mut text = linkage(function.linkage);
        text += &when(inlining != Inlining::Auto, format_args!("{inlining} "));
        _ = write!(text, "func {name}({})", body.definitions(function.params()));
        text +=
            &when(!function.results.is_empty(), format_args!(" -> {}", join(&function.results)));
        text += &self.loc(function.loc);
        if function.linkage == Linkage::Import {
            return text + "\n";
        }

        text += " {\n";
        for (slot, data) in &function.slots {
            let name = when(!data.name.is_empty(), format_args!(" {}", quote(&data.name)));
            let (size, align, loc) = (data.size, data.align, self.loc(data.loc));
            _ = writeln!(text, "    {slot} = slot{name} size {size} align {align}{loc}");
        }
        for &block in cfg.order() {
            let data = &function.blocks[block];
            if block != Function::ENTRY {
                let params = body.definitions(&data.params);
                let params = when(!params.is_empty(), format_args!("({params})"));
                _ = writeln!(text, "{}{params}:", body.block(block));
            }
            for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                _ = writeln!(text, "    {}{}", body.inst(inst), self.loc(inst.loc));
            }
            _ = writeln!(text, "    {}{}", body.terminator(&data.terminator), self.loc(data.loc));
        }
        text + "}\n"
    }
}

struct Body<'a> {
    printer: &'a Printer<'a>,
    function: &'a Function,
    cfg: &'a Cfg,
    numbers: SecondaryMap<Value, Option<usize>>,
}

impl<'a> Body<'a> {
    fn new(printer: &'a Printer<'a>, function: &'a Function, cfg: &'a Cfg) -> Self {
        let defined = cfg.order().iter().flat_map(|&block| {
            let block = &function.blocks[block];
            let results = block.insts.iter().flat_map(|&inst| &function.insts[inst].results);
            block.params.iter().chain(results)
        });
        let mut numbers = SecondaryMap::new();
        for (number, &value) in defined.enumerate() {
            numbers[value] = Some(number);
        }
        Self { printer, function, cfg, numbers }
    }

    fn block(&self, block: Block) -> Block {
        Block::new(self.cfg.position(block))
    }

    fn operand(&self, value: Value, implied: Option<Type>) -> String {
        let ty = self.function.ty(value);
        match (self.function.as_const(value), self.numbers[value]) {
            (Some(bits), _) => {
                literal(ty, bits) + &when(implied != Some(ty), format_args!(":{ty}"))
            }
            (None, Some(number)) => format!("v{number}"),
            (None, None) => format!("undefined_{value}"),
        }
    }

    fn operands(&self, values: &[Value], implied: impl Fn(usize) -> Option<Type>) -> String {
        join(values.iter().enumerate().map(|(index, &value)| self.operand(value, implied(index))))
    }

    fn definitions(&self, values: &[Value]) -> String {
        let definition =
            |&value| format!("{}: {}", self.operand(value, None), self.function.ty(value));
        join(values.iter().map(definition))
    }

    fn inst(&self, inst: &InstData) -> String {
        let ty = |value: &Value| self.function.ty(*value);
        let result = inst.results.first().map(ty);
        let sibling = inst.args.iter().find(|&&arg| self.function.as_const(arg).is_none()).map(ty);
        let stored = stored_operand(&inst.op).and_then(|index| inst.args.get(index)).map(ty);
        let args =
            self.operands(&inst.args, |index| implied_type(&inst.op, index, result, sibling));
        let args = match inst.op {
            Op::Call(callee) => format!("{}({args})", self.printer.functions[callee]),
            Op::GlobalAddress(global) => self.printer.globals[global].clone(),
            Op::SlotAddress(slot) | Op::Reset(slot) => slot.to_string(),
            _ => args,
        };
        when(result.is_some(), format_args!("{} = ", self.definitions(&inst.results)))
            + &mnemonic(&inst.op, result.or(stored))
            + &when(!args.is_empty(), format_args!(" {args}"))
    }

    fn edge(&self, edge: &Edge) -> String {
        let params = &self.function.blocks[edge.block].params;
        let args = self.operands(&edge.args, |index| Some(self.function.ty(*params.get(index)?)));
        format!("{}{}", self.block(edge.block), when(!args.is_empty(), format_args!("({args})")))
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch(condition, [taken, other]) => {
                let condition = self.operand(*condition, Some(Type::BOOL));
                format!("branch {condition}, {}, {}", self.edge(taken), self.edge(other))
            }
            Terminator::Return(values) => {
                let values =
                    self.operands(values, |index| self.function.results.get(index).copied());
                format!("return{}", when(!values.is_empty(), format_args!(" {values}")))
            }
        }
    }
}
