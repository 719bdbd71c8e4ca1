//! Text to IR. Each level is read twice, names first, so that a name may precede its definition.

use rustc_hash::FxHashMap;

use super::lex::{Line, Parsed};
use super::words::{
    implied_args, implied_type, is_literal, operation, parse_literal, parse_type, stored_operand,
};
use crate::{
    ArgKind, Block, Edge, EntityRef, FileId, FuncId, Function, Global, GlobalId, Inlining, Inst,
    Kernel, KernelArg, Linkage, Loc, Module, Op, Relocation, Slot, SlotData, Terminator, Type,
    Value, Values,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

/// Reads a whole line with `read`, and blames it for any error.
fn whole<'a, T>(
    line: &mut Line<'a>,
    read: impl FnOnce(&mut Line<'a>) -> Parsed<T>,
) -> Result<T, ParseError> {
    part(line, |line| read(line).and_then(|value| line.finish().map(|()| value)))
}

fn part<'a, T>(
    line: &mut Line<'a>,
    read: impl FnOnce(&mut Line<'a>) -> Parsed<T>,
) -> Result<T, ParseError> {
    read(line).map_err(|message| ParseError { line: line.number, message })
}

/// Parses a module. It does not [`crate::verify`] it.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut parser = Parser::default();
    let mut items = Vec::new();
    for (mut head, body) in paragraphs(text)? {
        items.push((part(&mut head, |line| parser.declare(line))?, head, body));
    }
    items.sort_by_key(|(item, ..)| matches!(item, Item::Kernel));
    for (item, mut head, body) in items {
        match item {
            Item::File => whole(&mut head, |_| Ok(()))?,
            Item::Global(id) => whole(&mut head, |line| parser.global(id, line))?,
            Item::Function(id) => parser.function(id, head, body)?,
            Item::Kernel => parser.kernel(head, body)?,
        }
    }
    Ok(parser.module)
}

/// Each outermost line, with the lines in the braces that it opens.
fn paragraphs(text: &str) -> Result<Vec<(Line<'_>, Vec<Line<'_>>)>, ParseError> {
    let mut paragraphs = Vec::<(Line, Vec<Line>)>::new();
    let mut is_open = false;
    for (text, number) in text.lines().zip(1..) {
        let line =
            Line::new(number, text).map_err(|message| ParseError { line: number, message })?;
        match paragraphs.last_mut() {
            _ if line.is_empty() => {}
            Some(_) if is_open && line.sees("}") => is_open = false,
            Some((_, body)) if is_open => body.push(line),
            _ => {
                is_open = line.ends_with("{");
                paragraphs.push((line, Vec::new()));
            }
        }
    }
    match paragraphs.last().filter(|_| is_open) {
        Some((head, _)) => {
            Err(ParseError { line: head.number, message: "`{` is not closed".into() })
        }
        None => Ok(paragraphs),
    }
}

enum Item {
    File,
    Global(GlobalId),
    Function(FuncId),
    Kernel,
}

struct Names<T>(FxHashMap<String, T>);

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T: Copy> Names<T> {
    fn define(&mut self, name: &str, id: T) -> Parsed<T> {
        match self.0.insert(name.to_owned(), id) {
            Some(_) => Err(format!("`{name}` is defined twice")),
            None => Ok(id),
        }
    }

    fn get(&self, name: &str) -> Parsed<T> {
        self.0.get(name).copied().ok_or_else(|| format!("`{name}` is not defined"))
    }
}

/// `@name` or `@name#index`: the name, and the key that tells it from others.
fn symbol(line: &mut Line) -> Parsed<(String, String)> {
    line.expect("@")?;
    let name = line.eat_text().map_or_else(|| line.word().map(str::to_owned), Ok)?;
    let key = if line.eat("#") { format!("@{name} #{}", line.word()?) } else { format!("@{name}") };
    Ok((name, key))
}

/// `[at [file:]line:column]`
fn loc(line: &mut Line) -> Parsed<Loc> {
    if !line.eat("at") {
        return Ok(Loc::NONE);
    }
    let mut numbers = vec![line.parse::<u32>("a number")?];
    while line.eat(":") {
        numbers.push(line.parse("a number")?);
    }
    match numbers[..] {
        [line, column] => Ok(Loc { line, column, ..Loc::NONE }),
        [file, line, column] if file < u32::MAX => {
            Ok(Loc { file: FileId::new(file as usize), line, column })
        }
        _ => Err("a location is `line:column` or `file:line:column`".into()),
    }
}

fn ty(line: &mut Line) -> Parsed<Type> {
    line.read("a type", parse_type)
}

/// `name: type`
fn definition<'a>(line: &mut Line<'a>) -> Parsed<(&'a str, Type)> {
    let name = line.word()?;
    line.expect(":")?;
    Ok((name, ty(line)?))
}

#[derive(Default)]
struct Parser {
    module: Module,
    functions: Names<FuncId>,
    globals: Names<GlobalId>,
}

impl Parser {
    /// Reads a line as far as the name that it defines.
    fn declare(&mut self, line: &mut Line) -> Parsed<Item> {
        if line.eat("file") {
            self.module.files.push(line.text()?);
            return Ok(Item::File);
        }
        if line.eat("kernel") {
            return Ok(Item::Kernel);
        }
        let linkage = line.eat_with(|word| word.parse().ok()).unwrap_or(Linkage::Internal);
        let inlining = line.eat_with(|word| word.parse().ok()).unwrap_or(Inlining::Auto);
        if line.eat("func") {
            let (name, key) = symbol(line)?;
            let mut function = Function::new(name, &[], &[]);
            (function.linkage, function.inlining) = (linkage, inlining);
            let id = self.module.functions.push(function);
            return self.functions.define(&key, id).map(Item::Function);
        }
        let space = line.parse("`file`, `func`, `kernel` or an address space")?;
        let (name, key) = symbol(line)?;
        let (size, align) = (line.field("size")?, line.field("align")?);
        let (bytes, relocations, loc) = (Vec::new(), Vec::new(), Loc::NONE);
        let global = Global { name, linkage, space, size, align, bytes, relocations, loc };
        self.globals.define(&key, self.module.globals.push(global)).map(Item::Global)
    }

    /// `[bytes "hex"] {reloc offset @target addend} loc`
    fn global(&mut self, id: GlobalId, line: &mut Line) -> Parsed<()> {
        let global = &mut self.module.globals[id];
        if line.eat("bytes") {
            let digits = line.text()?;
            let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
            let bytes: Option<_> = (0..digits.len()).step_by(2).map(byte).collect();
            global.bytes = bytes.ok_or("the bytes are not pairs of hex digits")?;
        }
        while line.sees("reloc") {
            let offset = line.field("reloc")?;
            let target = self.globals.get(&symbol(line)?.1)?;
            global.relocations.push(Relocation {
                offset,
                target,
                addend: line.parse("an addend")?,
            });
        }
        global.loc = loc(line)?;
        Ok(())
    }

    /// `@function [name "text"] [uniform] [local_size x y z] [sub_group_size n] [sub_groups n]
    /// [attributes "text"] [{ arguments }]`
    fn kernel(&mut self, mut head: Line, mut body: Vec<Line>) -> Result<(), ParseError> {
        let args = body.iter_mut().map(|line| whole(line, argument)).collect::<Result<_, _>>()?;
        let kernel = whole(&mut head, |line| {
            let (name, key) = symbol(line)?;
            let function = self.functions.get(&key)?;
            let name = if line.eat("name") { line.text()? } else { name };
            let uniform_groups = line.eat("uniform");
            let required_local_size = match line.eat("local_size") {
                true => Some([line.parse("a size")?, line.parse("a size")?, line.parse("a size")?]),
                false => None,
            };
            let mut number = |word| line.eat(word).then(|| line.parse("a number")).transpose();
            let required_sub_group_size = number("sub_group_size")?;
            let required_sub_groups = number("sub_groups")?;
            let attributes = if line.eat("attributes") { line.text()? } else { String::new() };
            let args =
                if line.eat("{") { args } else { implied_args(&self.module.functions[function]) };
            Ok(Kernel {
                name,
                function,
                args,
                required_local_size,
                required_sub_group_size,
                required_sub_groups,
                attributes,
                uniform_groups,
            })
        })?;
        self.module.kernels.push(kernel);
        Ok(())
    }

    fn function(&mut self, id: FuncId, mut head: Line, lines: Vec<Line>) -> Result<(), ParseError> {
        let mut body = Body {
            function: self.module.functions[id].blank(),
            parser: self,
            values: Names::default(),
            blocks: Names::default(),
            slots: Names::default(),
            open_block: Some(Function::ENTRY),
        };
        whole(&mut head, |line| body.signature(line))?;
        let mut statements = Vec::new();
        for mut line in lines {
            statements.push((part(&mut line, |line| body.declare(line))?, line));
        }
        if body.open_block.is_some() && body.function.linkage != Linkage::Import {
            let message = "the function's last block has no terminator".into();
            return Err(ParseError { line: head.number, message });
        }
        for (statement, mut line) in statements {
            whole(&mut line, |line| match statement {
                Statement::Done => Ok(()),
                Statement::Inst(inst) => body.inst(inst, line),
                Statement::Terminator(block) => body.terminator(block, line),
            })?;
        }
        self.module.functions[id] = body.function;
        Ok(())
    }
}

/// `"name" "type name" kind [const] [restrict] [volatile]`
fn argument(line: &mut Line) -> Parsed<KernelArg> {
    let (name, type_name) = (line.text()?, line.text()?);
    let kind = if line.eat("sampler") {
        ArgKind::Sampler
    } else if line.sees("size") {
        ArgKind::Bytes { size: line.field("size")?, align: line.field("align")? }
    } else if let Some(kind) = line.eat_with(|word| word.parse().ok()) {
        ArgKind::Image(kind, line.parse("an access qualifier")?)
    } else {
        let ty = ty(line)?;
        ty.space().map_or(ArgKind::Scalar(ty), ArgKind::Pointer)
    };
    let [is_const, is_restrict, is_volatile] =
        ["const", "restrict", "volatile"].map(|word| line.eat(word));
    Ok(KernelArg { name, type_name, kind, is_const, is_restrict, is_volatile })
}

/// What is left to read of a line once its names are defined.
enum Statement {
    Done,
    Inst(Inst),
    Terminator(Block),
}

enum Operand<'a> {
    Value(Value),
    Literal(&'a str, Option<Type>),
}

struct Body<'p> {
    parser: &'p Parser,
    function: Function,
    values: Names<Value>,
    blocks: Names<Block>,
    slots: Names<Slot>,
    open_block: Option<Block>,
}

impl Body<'_> {
    /// `(parameters) [-> types] loc [{]`
    fn signature(&mut self, line: &mut Line) -> Parsed<()> {
        self.params(Function::ENTRY, line)?;
        if line.eat("->") {
            self.function.results = line.list(ty)?;
        }
        self.function.loc = loc(line)?;
        if self.function.linkage == Linkage::Import { Ok(()) } else { line.expect("{") }
    }

    fn params(&mut self, block: Block, line: &mut Line) -> Parsed<()> {
        for (name, ty) in line.group(definition)? {
            self.values.define(name, self.function.add_param(block, ty))?;
        }
        Ok(())
    }

    fn declare(&mut self, line: &mut Line) -> Parsed<Statement> {
        if line.ends_with(":") {
            let block = self.blocks.define(line.word()?, self.function.add_block())?;
            if self.open_block.replace(block).is_some() {
                return Err("the block before this one has no terminator".into());
            }
            self.params(block, line)?;
            return line.expect(":").map(|()| Statement::Done);
        }
        let block = self.open_block.ok_or("a label must follow a terminator")?;
        let mut results = Vec::new();
        if line.has_mark("=") {
            let mut ahead = line.clone();
            if let (Ok(name), true) = (ahead.word(), ahead.eat("=")) {
                *line = ahead;
                return self.slot(name, line).map(|()| Statement::Done);
            }
            results = line.list(definition)?;
            line.expect("=")?;
        } else if ["jump", "branch", "return"].iter().any(|word| line.sees(word)) {
            self.open_block = None;
            return Ok(Statement::Terminator(block));
        }
        let types: Vec<_> = results.iter().map(|&(_, ty)| ty).collect();
        let inst = self.function.add_inst(Op::Select, &[], &types, Loc::NONE);
        self.function.blocks[block].insts.push(inst);
        for (&(name, _), &value) in results.iter().zip(&self.function.insts[inst].results) {
            self.values.define(name, value)?;
        }
        Ok(Statement::Inst(inst))
    }

    /// `slot ["name"] size n align n loc`
    fn slot(&mut self, key: &str, line: &mut Line) -> Parsed<()> {
        line.expect("slot").map_err(|_| format!("`{key}` needs a type"))?;
        let name = line.eat_text().unwrap_or_default().into();
        let (size, align, loc) = (line.field("size")?, line.field("align")?, loc(line)?);
        self.slots.define(key, self.function.slots.push(SlotData { name, size, align, loc }))?;
        Ok(())
    }

    fn operand<'a>(&self, line: &mut Line<'a>) -> Parsed<Operand<'a>> {
        let word = line.word()?;
        if !is_literal(word) {
            return self.values.get(word).map(Operand::Value);
        }
        Ok(Operand::Literal(word, if line.eat(":") { Some(ty(line)?) } else { None }))
    }

    fn operands<'a>(&self, line: &mut Line<'a>) -> Parsed<Vec<Operand<'a>>> {
        if line.is_empty() || line.sees("at") {
            return Ok(Vec::new());
        }
        line.list(|line| self.operand(line))
    }

    fn resolve(
        &mut self,
        operands: &[Operand],
        implied: impl Fn(usize) -> Option<Type>,
    ) -> Parsed<Values> {
        let resolve = |(index, operand): (usize, &Operand)| match *operand {
            Operand::Value(value) => Ok(value),
            Operand::Literal(word, ty) => {
                let ty = ty.or(implied(index)).ok_or_else(|| format!("`{word}` needs `:type`"))?;
                let bits = parse_literal(ty, word).ok_or_else(|| format!("`{word}` is no {ty}"))?;
                Ok(self.function.constant(ty, bits))
            }
        };
        operands.iter().enumerate().map(resolve).collect()
    }

    fn inst(&mut self, inst: Inst, line: &mut Line) -> Parsed<()> {
        let result =
            self.function.insts[inst].results.first().map(|&value| self.function.ty(value));
        let word = line.word()?;
        let mut op = match word {
            "call" => Op::Call(self.parser.functions.get(&symbol(line)?.1)?),
            "globaladdress" => Op::GlobalAddress(self.parser.globals.get(&symbol(line)?.1)?),
            "slotaddress" => Op::SlotAddress(self.slots.get(line.word()?)?),
            "reset" => Op::Reset(self.slots.get(line.word()?)?),
            _ => operation(word, result).ok_or_else(|| format!("`{word}` is no operation"))?,
        };
        let operands = match op {
            Op::Call(_) => line.group(|line| self.operand(line))?,
            _ => self.operands(line)?,
        };
        let sibling = operands.iter().find_map(|operand| match operand {
            Operand::Value(value) => Some(self.function.ty(*value)),
            Operand::Literal(..) => None,
        });
        let args = self.resolve(&operands, |index| implied_type(&op, index, result, sibling))?;
        if let Some(&stored) = stored_operand(&op).and_then(|index| args.get(index)) {
            op = operation(word, Some(self.function.ty(stored))).expect("it was read once already");
        }
        let data = &mut self.function.insts[inst];
        (data.op, data.args, data.loc) = (op, args, loc(line)?);
        Ok(())
    }

    fn edge(&mut self, line: &mut Line) -> Parsed<Edge> {
        let block = self.blocks.get(line.word()?)?;
        let params = &self.function.blocks[block].params;
        let types: Vec<_> = params.iter().map(|&param| self.function.ty(param)).collect();
        let operands = line.group(|line| self.operand(line))?;
        Ok(Edge { block, args: self.resolve(&operands, |index| types.get(index).copied())? })
    }

    fn terminator(&mut self, block: Block, line: &mut Line) -> Parsed<()> {
        let terminator = match line.word()? {
            "jump" => Terminator::Jump(self.edge(line)?),
            "branch" => {
                let condition = self.resolve(&[self.operand(line)?], |_| Some(Type::BOOL))?[0];
                line.expect(",")?;
                let edges = line.list(|line| self.edge(line))?.try_into();
                Terminator::Branch(condition, edges.map_err(|_| "a branch has two edges")?)
            }
            _ => {
                let (operands, types) = (self.operands(line)?, self.function.results.clone());
                Terminator::Return(self.resolve(&operands, |index| types.get(index).copied())?)
            }
        };
        let data = &mut self.function.blocks[block];
        (data.terminator, data.loc) = (terminator, loc(line)?);
        Ok(())
    }
}
