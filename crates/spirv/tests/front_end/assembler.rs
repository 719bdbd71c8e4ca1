//! A small assembler, so that tests can write modules as text.
//!
//! A line is `[%result =] OpName operands`, and `;` begins a comment. Common types and constants are
//! declared by being named: `%i32`, `%f32x4`, `%bool`, `%void`, the pointer `%global_i32`, and
//! `i32:-1`, `f32:0.5` or `i8:1,2,3,4`. An `OpFunction` takes no function type.

use std::collections::HashMap;

use rspirv::grammar::{INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::*;

const PREAMBLE: &str = "
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Linkage
    %std = OpExtInstImport \"OpenCL.std\"
    OpMemoryModel Physical64 OpenCL
";

const SPACES: [(&str, &str); 6] = [
    ("private_", "Function"),
    ("local_", "Workgroup"),
    ("global_", "CrossWorkgroup"),
    ("constant_", "UniformConstant"),
    ("generic_", "Generic"),
    ("input_", "Input"),
];

#[derive(Default)]
struct Assembler {
    ids: HashMap<String, u32>,
    /// What comes before the types, the types and constants, and the functions.
    sections: [Vec<u32>; 3],
    is_in_function: bool,
}

pub fn assemble(text: &str) -> Vec<u8> {
    let mut assembler = Assembler::default();
    PREAMBLE.lines().chain(text.lines()).for_each(|line| assembler.line(line));
    let header = [MAGIC_NUMBER, 0x0001_0400, 0, assembler.ids.len() as u32 + 1, 0];
    header.into_iter().chain(assembler.sections.concat()).flat_map(u32::to_le_bytes).collect()
}

/// The bits of each component of a constant such as `i8:1,-2`.
pub fn bits(constant: &str) -> Vec<u64> {
    let (ty, components) = constant.split_once(':').unwrap();
    let component = |text: &str| match (ty, text.strip_prefix("0x")) {
        (_, Some(digits)) => u64::from_str_radix(digits, 16).unwrap(),
        ("f32", _) => text.parse::<f32>().unwrap().to_bits().into(),
        ("f64", _) => text.parse::<f64>().unwrap().to_bits(),
        _ => text.parse::<i64>().unwrap() as u64 & u64::MAX >> (64 - ty[1..].parse().unwrap_or(1)),
    };
    components.split(',').map(component).collect()
}

fn opcode(name: &str) -> Option<&'static rspirv::grammar::Instruction<'static>> {
    INSTRUCTION_TABLE.iter().find(|grammar| grammar.opname == name)
}

/// The number of an enumerant, among the enumerations that an instruction may name.
fn enumerant(op: Op, word: &str) -> Option<u32> {
    macro_rules! among {
        ($($kind:ty),*) => { None$(.or(word.parse::<$kind>().ok().map(|it| it as u32)))* };
    }
    match op {
        Op::Capability => among!(Capability),
        Op::MemoryModel => among!(AddressingModel, MemoryModel),
        Op::EntryPoint => among!(ExecutionModel),
        Op::ExecutionMode | Op::ExecutionModeId => among!(ExecutionMode),
        Op::Decorate => {
            among!(Decoration, BuiltIn, LinkageType, FunctionParameterAttribute, FPRoundingMode)
        }
        Op::SpecConstantOp => Some(opcode(word)?.opcode as u32),
        Op::ExtInst => {
            let found = OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|it| it.opname == word);
            found.map(|it| it.opcode.into()).or(among!(FPRoundingMode))
        }
        _ => among!(StorageClass, GroupOperation, AccessQualifier),
    }
}

/// The instruction that declares a type or a constant with such a name.
fn implied(name: &str) -> Option<String> {
    if let Some((ty, components)) = name.split_once(':') {
        let all = Vec::from_iter(components.split(',').map(|it| format!("{ty}:{it}")));
        return Some(match (ty, &bits(name)[..]) {
            ("bool", [bit]) => format!("OpConstant{} %bool", ["False", "True"][*bit as usize]),
            ("i64" | "f64", [bits]) => format!("OpConstant %{ty} {} {}", *bits as u32, bits >> 32),
            (_, [bits]) => format!("OpConstant %{ty} {bits}"),
            _ => format!("OpConstantComposite %{ty}x{} {}", all.len(), all.join(" ")),
        });
    }
    let name = name.strip_prefix('%')?;
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    Some(match name.split_at(1) {
        _ if name == "void" => "OpTypeVoid".into(),
        _ if name == "bool" => "OpTypeBool".into(),
        _ if let Some((prefix, class)) = SPACES.iter().find(|it| name.starts_with(it.0)) => {
            format!("OpTypePointer {class} %{}", &name[prefix.len()..])
        }
        _ if let Some((ty, width)) = name.split_once('x').filter(|it| is_number(it.1)) => {
            format!("OpTypeVector %{ty} {width}")
        }
        ("i", width) if is_number(width) => format!("OpTypeInt {width} 0"),
        ("f", width) if is_number(width) => format!("OpTypeFloat {width}"),
        _ => return None,
    })
}

impl Assembler {
    fn id(&mut self, name: &str) -> u32 {
        if !self.ids.contains_key(name) {
            self.ids.insert(name.into(), self.ids.len() as u32 + 1);
            implied(name).inspect(|declaration| self.line(&format!("{name} = {declaration}")));
        }
        self.ids[name]
    }

    fn line(&mut self, line: &str) {
        let mut words = Vec::from_iter(line.split(';').next().unwrap().split_whitespace());
        let result = (words.get(1) == Some(&"=")).then(|| words.drain(..2).next().unwrap());
        let Some(name) = words.first() else { return };
        let grammar = opcode(&name[2..]).unwrap_or_else(|| panic!("no opcode in `{line}`"));
        let has_type = grammar.operands.iter().any(|it| it.kind == OperandKind::IdResultType);
        result.inspect(|result| words.insert(1 + usize::from(has_type), result));
        let op = grammar.opcode;
        let mut encoded = vec![op as u32];
        for word in &words[1..] {
            match word.strip_prefix('"') {
                Some(text) => {
                    let bytes = [text.trim_end_matches('"').as_bytes(), &[0; 4]].concat();
                    encoded.extend(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
                }
                None if word.starts_with('%') || word.contains(':') => encoded.push(self.id(word)),
                None => encoded.push(word.parse().ok().or(enumerant(op, word)).expect(word)),
            }
        }
        if op == Op::Function {
            encoded.extend([0, 0].iter().take(5 - encoded.len()));
        }
        encoded[0] |= (encoded.len() as u32) << 16;
        self.is_in_function |= op == Op::Function;
        let section = match op {
            _ if op.is_type() || op.is_constant() => 1,
            _ if op.is_annotation() || op.is_debug() && op != Op::Line => 0,
            Op::Capability | Op::ExtInstImport | Op::MemoryModel => 0,
            Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => 0,
            _ => 1 + usize::from(self.is_in_function),
        };
        self.sections[section].extend(encoded);
        self.is_in_function &= op != Op::FunctionEnd;
    }
}
