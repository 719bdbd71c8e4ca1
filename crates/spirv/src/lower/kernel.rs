//! Entry points.

use adamant_ir::budget::{MAKING, spend};
use adamant_ir::{
    self as ir, ArgKind, CastOp, FuncId, Inlining, Kernel, KernelArg, Linkage, Space,
};
use adamant_sema::emit::Machine;
use rspirv::spirv::{ExecutionMode, Op};

use super::Unit;
use super::declare::{Parameter, Signature};
use super::function::Lowerer;
use super::memory::Place;
use crate::annotations::Note;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::{Scalar, Shape, Type};

/// The types that `VecTypeHint` numbers.
const HINTED_TYPES: [&str; 7] = ["char", "short", "int", "long", "half", "float", "double"];

/// The steps that keeping one argument or attribute counts as.
const DESCRIBING: u64 = 4 * MAKING;

/// The most stars in the name of an argument's type.
const POINTER_LEVELS: usize = 8;

impl<'m> Unit<'m> {
    pub fn kernel(&mut self, entry_point: Instruction) -> Result<Kernel> {
        let (id, (name, _)) = (entry_point.word(1)?, entry_point.string(2)?);
        // Kernels' names are listed with semicolons between, and quoted in generated code.
        let is_odd = |c: char| c.is_control() || matches!(c, ';' | '"' | '\\');
        ensure!(!name.is_empty() && !name.contains(is_odd), "{name:?} cannot be a kernel's name");
        let signature = self.function(id)?;
        let function = &self.module.functions[signature.function];
        ensure!(function.linkage != Linkage::Import, "its function has no body");
        ensure!(matches!(signature.result.shape, Shape::Empty), "a kernel must return void");
        let mut args = Vec::new();
        for parameter in &signature.parameters {
            let definition = self.source.definition(parameter.id)?;
            args.push(self.within(definition, |unit, it| unit.argument(parameter, it.ty))?);
        }
        let takes_bytes = args.iter().any(|arg| matches!(arg.kind, ArgKind::Bytes { .. }));
        let mut kernel = Kernel {
            name,
            function: if takes_bytes { self.entry(&signature, &args)? } else { signature.function },
            args,
            required_local_size: None,
            required_sub_group_size: None,
            required_sub_groups: None,
            attributes: String::new(),
            uniform_groups: self.options.uniform_work_group_size,
        };
        let (source, mut attributes) = (self.source, Vec::new());
        for &number in source.annotations.modes.get(&id).into_iter().flatten() {
            let mode = source.instruction(number);
            attributes.extend(self.within(mode, |unit, mode| unit.apply_mode(&mut kernel, mode))?);
        }
        Ok(Kernel { attributes: attributes.join(" "), ..kernel })
    }

    /// Gives the attribute that says the same in OpenCL C, if there is one.
    fn apply_mode(&mut self, kernel: &mut Kernel, mode: Instruction) -> Result<Option<String>> {
        let mut number = |index: usize| {
            let word = mode.word(2 + index)?;
            let is_id = mode.op == Op::ExecutionModeId;
            let number = if is_id { self.integer_constant(word)? } else { word.into() };
            let number = u32::try_from(number).ok().filter(|&number| number > 0);
            number.ok_or_else(|| error!("its sizes must be positive, and fit in 32 bits"))
        };
        use ExecutionMode::*;
        match ExecutionMode::from_u32(mode.word(1)?) {
            Some(kind @ (LocalSize | LocalSizeId | LocalSizeHint | LocalSizeHintId)) => {
                let [x, y, z] = [number(0)?, number(1)?, number(2)?];
                spend(DESCRIBING);
                if matches!(kind, LocalSizeHint | LocalSizeHintId) {
                    return Ok(Some(format!("work_group_size_hint({x},{y},{z})")));
                }
                kernel.required_local_size = Some([x, y, z]);
                return Ok(Some(format!("reqd_work_group_size({x},{y},{z})")));
            }
            Some(VecTypeHint) => {
                let hint = mode.word(2)?;
                let width = if hint >> 16 > 1 { (hint >> 16).to_string() } else { String::new() };
                let element = HINTED_TYPES.get(hint as usize & 0xffff);
                spend(DESCRIBING);
                return Ok(element.map(|element| format!("vec_type_hint({element}{width})")));
            }
            Some(SubgroupSize) => kernel.required_sub_group_size = Some(number(0)?),
            Some(SubgroupsPerWorkgroup | SubgroupsPerWorkgroupId) => {
                kernel.required_sub_groups = Some(number(0)?);
            }
            Some(kind @ (RoundingModeRTZ | DenormFlushToZero)) => {
                return Err(error!("the mode {kind:?} is not supported"));
            }
            _ => {}
        }
        Ok(None)
    }

    fn argument(&mut self, parameter: &Parameter, type_id: Id) -> Result<KernelArg> {
        let bytes = |ty: &Type, align: u64| {
            let size = u32::try_from(ty.size).map_err(|_| error!("the argument is too large"))?;
            Ok(ArgKind::Bytes { size, align: align as u32 })
        };
        let Parameter { id, ty, copied } = parameter;
        let kind = match (&ty.shape, copied) {
            (_, Some((pointee, align))) => bytes(pointee, *align)?,
            (Shape::Vector(..) | Shape::Struct(_) | Shape::Array(..), _) => bytes(ty, ty.align)?,
            (&Shape::Scalar(scalar), _) => match scalar {
                Scalar::Integer(8 | 16 | 32 | 64) | Scalar::Real(_) => ArgKind::Scalar(scalar.ir()),
                Scalar::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _) => {
                    ArgKind::Pointer(space)
                }
                Scalar::Image(kind, access) => ArgKind::Image(kind, access),
                Scalar::Sampler => ArgKind::Sampler,
                _ => return Err(error!("a kernel cannot have a parameter of this type")),
            },
            (Shape::Empty, _) => return Err(error!("a parameter cannot be void")),
        };
        let mut type_name = self.type_name(type_id);
        type_name.truncate(type_name.len() - usize::from(copied.is_some()));
        let has = |note| matches!(kind, ArgKind::Pointer(_)) && self.source.has(*id, note);
        spend(DESCRIBING);
        Ok(KernelArg {
            name: self.source.name(*id),
            type_name,
            kind,
            is_const: has(Note::NoWrite) || kind == ArgKind::Pointer(Space::Constant),
            is_restrict: has(Note::NoAlias),
            is_volatile: has(Note::Volatile),
        })
    }

    /// A type as OpenCL C would write it, as far as the module tells. Integers count as signed.
    fn type_name(&mut self, mut id: Id) -> String {
        let mut stars = String::new();
        let base = loop {
            let Ok(ty) = self.ty(id) else { break "void".into() };
            let width = if ty.scalars > 1 { ty.scalars.to_string() } else { String::new() };
            break match ty.component() {
                Some(Scalar::Pointer(_, pointee)) if stars.len() < POINTER_LEVELS => {
                    id = pointee;
                    stars.push('*');
                    continue;
                }
                Some(Scalar::Image(kind, _)) => adamant_sema::image_name(kind).into(),
                Some(Scalar::Sampler) => "sampler_t".into(),
                Some(Scalar::Bool) => "bool".into(),
                Some(scalar) => format!("{}{width}", scalar.number(true).name()),
                None if ty.is_aggregate() => self.source.name(id).replacen('.', " ", 1),
                None => "void".into(),
            };
        };
        base + &stars
    }

    /// A function that reads the vector and struct arguments, and calls the kernel with them.
    fn entry(&mut self, signature: &Signature, args: &[KernelArg]) -> Result<FuncId> {
        let callable = &mut self.module.functions[signature.function];
        callable.inlining = Inlining::Always;
        let params = Vec::from_iter(args.iter().map(|arg| arg.kind.param_type()));
        let mut entry = ir::Function::new(format!("{}.entry", callable.name), &params, &[]);
        entry.loc = callable.loc;
        spend(entry.name.len() as u64);
        let (params, mut arguments) = (entry.params().to_vec(), Vec::new());
        let mut lowerer = Lowerer::new(self, &mut entry);
        for (Parameter { ty, copied, .. }, param) in signature.parameters.iter().zip(params) {
            let given = Place::new(param, ty.align);
            match (&ty.shape, copied) {
                (&Shape::Scalar(pointer), Some((pointee, align))) => {
                    let copy = lowerer.copy_of(Place::new(param, *align), pointee, *align)?;
                    arguments.push(lowerer.cast(CastOp::Bitcast, copy, pointer.ir()));
                }
                (Shape::Vector(..), None) => {
                    let lanes = lowerer.load(given, ty)?;
                    arguments.extend(lanes.into_iter().map(|lane| lowerer.stored(lane)));
                }
                _ if ty.is_aggregate() => arguments.push(lowerer.copy_of(given, ty, ty.align)?),
                _ => arguments.push(param),
            }
        }
        lowerer.builder.call(signature.function, &arguments, &[]);
        lowerer.builder.ret(&[]);
        Ok(self.module.functions.push(entry))
    }
}
