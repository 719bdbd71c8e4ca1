//! Calls of the built-in library, and the extended instructions, which are its functions by name.

use std::rc::Rc;

use adamant_ir::budget::spend;
use adamant_ir::{self as ir, CastOp, FuncId, Space, Value};
use adamant_sema::emit::{self, Lanes, Machine};
use adamant_sema::{BaseType, LibraryType, Number, Prototype};
use rspirv::spirv::{Op, OpenclStd100Op as Extended};
use smallvec::{SmallVec, smallvec};

use super::Unit;
use super::convert::rounding_suffix;
use super::function::{ANY, Lowerer, Operand, POINTER};
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::{Scalar, Type};

/// A value with the type that it would have in OpenCL C.
#[derive(Clone)]
pub struct Argument {
    pub base: BaseType,
    /// Present if it is a pointer to `base`.
    pub space: Option<Space>,
    pub lanes: Lanes<Value>,
}

impl Argument {
    pub fn scalar(number: Number, value: Value) -> Self {
        Self::vector(number, &[value])
    }

    pub fn vector(number: Number, lanes: &[Value]) -> Self {
        Self { base: BaseType::Vector(number, lanes.len() as u8), space: None, lanes: lanes.into() }
    }

    /// How far it is from a parameter: whether its sign or its space differs. None if more does.
    fn distance(&self, parameter: LibraryType, width: u8) -> Option<bool> {
        let space = parameter.pointer.map(|pointee| pointee.space);
        let is_converted = space != self.space;
        if is_converted && (space != Some(Space::Generic) || self.space.is_none()) {
            return None;
        }
        match (parameter.at_width(width), self.base) {
            (wanted, given) if wanted == given => Some(is_converted),
            (BaseType::Vector(wanted, count), BaseType::Vector(given, given_count)) => {
                let are_alike = wanted.ir() == given.ir() && wanted.is_float() == given.is_float();
                (are_alike && count == given_count).then_some(true)
            }
            _ => None,
        }
    }
}

fn base_type(ty: &Type, signed: bool) -> Option<BaseType> {
    Some(match ty.component()? {
        Scalar::Image(kind, access) if ty.scalars == 1 => BaseType::Image(kind, access),
        Scalar::Sampler if ty.scalars == 1 => BaseType::Sampler,
        Scalar::Event if ty.scalars == 1 => BaseType::Event,
        scalar @ (Scalar::Integer(8 | 16 | 32 | 64) | Scalar::Real(_)) => {
            BaseType::Vector(scalar.number(signed), ty.scalars as u8)
        }
        _ => return None,
    })
}

/// The IR types that carry a parameter or a result of one call.
fn carriers(ty: LibraryType) -> impl Iterator<Item = ir::Type> {
    let (carrier, count) = match (ty.pointer, ty.base) {
        (Some(pointee), _) => (ir::Type::ptr(pointee.space), 1),
        (_, BaseType::Void) => (ir::Type::I8, 0),
        (_, BaseType::Vector(number, width)) => (number.ir(), width),
        (_, BaseType::Atomic(number)) => (number.ir(), 1),
        (_, BaseType::Image(kind, access)) => (Scalar::Image(kind, access).ir(), 1),
        (_, BaseType::Sampler) => (Scalar::Sampler.ir(), 1),
        (_, BaseType::Event) => (Scalar::Event.ir(), 1),
    };
    std::iter::repeat_n(carrier, count.into())
}

impl Unit<'_> {
    fn overloads(&mut self, name: &str) -> Rc<[Prototype]> {
        if !self.overloads.contains_key(name) {
            self.overloads.insert(name.into(), self.library.overloads(name).into());
        }
        self.overloads[name].clone()
    }

    fn import(&mut self, prototype: &Prototype) -> FuncId {
        *self.imports.entry(prototype.symbol.clone()).or_insert_with(|| {
            let params = Vec::from_iter(prototype.params.iter().copied().flat_map(carriers));
            let results = Vec::from_iter(carriers(prototype.result));
            self.module.functions.push(ir::Function::import(&prototype.symbol, &params, &results))
        })
    }
}

impl Lowerer<'_, '_> {
    /// SPIR-V's integers have no sign, so the instruction gives it.
    pub fn argument(&mut self, id: Id, signed: bool) -> Result<Argument> {
        let Operand { mut ty, lanes } = self.operand(id)?;
        let mut space = None;
        if let Some(Scalar::Pointer(pointer_space, _)) = ty.component() {
            (ty, space) = (self.unit.pointee(&ty)?, Some(pointer_space));
        }
        let base =
            base_type(&ty, signed).ok_or_else(|| error!("it cannot take the type of %{id}"))?;
        Ok(Argument { base, space, lanes })
    }

    pub fn call_with(&mut self, name: &str, operands: &[Id], signed: bool) -> Result<Lanes<Value>> {
        let arguments = operands.iter().map(|&id| self.argument(id, signed));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        self.call_library(name, &arguments)
    }

    /// Calls the overload that fits best, where earlier arguments count for more.
    pub fn call_library(&mut self, name: &str, arguments: &[Argument]) -> Result<Lanes<Value>> {
        let overloads = self.unit.overloads(name);
        spend(overloads.len() as u64);
        let candidates = overloads.iter().filter(|it| it.params.len() == arguments.len());
        let fitting = candidates.flat_map(|prototype| {
            prototype.widths.served().filter_map(move |width| {
                let pairs = arguments.iter().zip(&prototype.params);
                let distances = pairs.map(|(argument, &param)| argument.distance(param, width));
                Some((distances.collect::<Option<SmallVec<[bool; 8]>>>()?, prototype, width))
            })
        });
        let best = fitting.min_by(|a, b| a.0.cmp(&b.0));
        let (_, prototype, width) =
            best.ok_or_else(|| error!("`{name}` does not take operands of these types"))?;

        let callee = self.unit.import(prototype);
        let result_types = Vec::from_iter(carriers(prototype.result));
        let mut results = Lanes::new();
        for lane in 0..usize::from(width) {
            let mut args = Vec::new();
            for (argument, &param) in arguments.iter().zip(&prototype.params) {
                let is_widened = param.at_width(width) != param.base;
                match (param.pointer, param.base) {
                    (Some(pointee), base) => {
                        let to = ir::Type::ptr(pointee.space);
                        let pointer = self.cast(CastOp::Bitcast, argument.lanes[0], to);
                        let step = match base {
                            BaseType::Vector(number, _) if is_widened => number.bytes(),
                            _ => 0,
                        };
                        args.push(self.builder.offset_const(pointer, lane as i64 * step as i64));
                    }
                    _ if is_widened => args.push(argument.lanes[lane]),
                    _ => args.extend(&argument.lanes),
                }
            }
            results.extend(self.builder.call(callee, &args, &result_types));
        }
        Ok(results)
    }

    /// Gives nothing for an instruction that only informs tools.
    pub fn extended(&mut self, instruction: Instruction) -> Result<Option<Lanes<Value>>> {
        let import = self.unit.source.defined_by(instruction.word(0)?, Op::ExtInstImport)?;
        let (set, _) = import.string(0)?;
        if set == "OpenCL.std" {
            return self.standard(instruction).map(Some);
        }
        let is_for_tools = set.starts_with("NonSemantic.")
            || ["OpenCL.DebugInfo.100", "SPIRV.debug", "DebugInfo"].contains(&set.as_str());
        ensure!(is_for_tools, "the instruction set `{}` is not supported", set.escape_debug());
        self.declare_variable(instruction);
        Ok(None)
    }

    fn standard(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let (op, operands) = (instruction.choice(1, Extended::from_u32)?, instruction.rest(2));
        let instruction = Instruction { operands, ..instruction };
        let spelled = format!("{op:?}");
        let (name, signed) = match op {
            Extended::printf => return self.print(instruction),
            Extended::prefetch => return Ok(Lanes::new()),
            Extended::fclamp => ("clamp", false),
            Extended::fmax_common => ("max", false),
            Extended::fmin_common => ("min", false),
            _ if spelled.starts_with('v') => return self.vector_access(instruction, &spelled),
            _ if let Some(name) = spelled.strip_prefix("s_") => (name, true),
            _ => (spelled.strip_prefix("u_").unwrap_or(&spelled), false),
        };
        self.call_with(name, operands, signed)
    }

    /// In the names of these, `n` stands for the width and `_r` for the rounding.
    fn vector_access(&mut self, instruction: Instruction, spelled: &str) -> Result<Lanes<Value>> {
        let (stem, rounding) = match spelled.strip_suffix("_r") {
            Some(stem) => (stem, rounding_suffix(instruction, 3)?),
            None => (spelled, ""),
        };
        let (width, operands) = if stem.starts_with("vload") {
            (self.result(instruction, ANY)?.1, &instruction.words::<2>()?[..])
        } else {
            self.writable(instruction.word(2)?)?;
            (self.operand(instruction.word(0)?)?.lanes.len(), &instruction.words::<3>()?[..])
        };
        let width = if width == 1 { String::new() } else { width.to_string() };
        self.call_with(&format!("{}{width}{rounding}", stem.trim_end_matches('n')), operands, false)
    }

    fn print(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let (_, format) = self.scalar(instruction.word(0)?, POINTER)?;
        let format = self.cast(CastOp::Bitcast, format, ir::Type::ptr(Space::Constant));
        let mut cells = Vec::new();
        for &id in instruction.rest(1) {
            let (scalar, lanes) = self.components(id, ANY)?;
            cells.extend(lanes.into_iter().map(|lane| match scalar {
                Scalar::Real(number) => self.convert(lane, number, Number::Double),
                _ if self.ty(lane).is_ptr() => lane,
                _ => self.resize(lane, ir::Type::I64, !scalar.is_bool()),
            }));
        }
        self.spend_private(emit::print_bytes(cells.len()))?;
        Ok(smallvec![emit::print(&mut self.builder, format, &cells)])
    }
}
