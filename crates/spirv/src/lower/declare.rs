//! Types, and the declarations of functions and variables.

use std::fmt::Write;
use std::rc::Rc;

use adamant_ir::{self as ir, Access, FuncId, GlobalId, ImageKind, Inlining, Linkage, Space};
use adamant_sema::{Number, limits};
use rspirv::spirv::{AccessQualifier, Dim, FunctionControl, LinkageType, Op, StorageClass};

use super::Unit;
use crate::annotations::Note;
use crate::error::{Result, ensure, error};
use crate::module::{Id, Instruction};
use crate::types::{Scalar, Type};

pub struct Signature {
    pub function: FuncId,
    pub parameters: Vec<Parameter>,
    pub result: Rc<Type>,
}

pub struct Parameter {
    pub id: Id,
    pub ty: Rc<Type>,
    /// What it points to, and how that is aligned, if the caller must pass a copy.
    pub copied: Option<(Rc<Type>, u64)>,
}

/// The address space that an operand names. Built-in variables are given private memory.
pub fn space(instruction: Instruction, index: usize) -> Result<Space> {
    Ok(match instruction.choice(index, StorageClass::from_u32)? {
        StorageClass::Function | StorageClass::Input => Space::Private,
        StorageClass::Workgroup => Space::Local,
        StorageClass::CrossWorkgroup => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Generic => Space::Generic,
        other => return Err(error!("the storage class {other:?} is not supported")),
    })
}

/// The IR types that carry a parameter. A struct or an array goes by its address.
fn carriers(ty: &Type) -> Result<Vec<ir::Type>> {
    if ty.is_aggregate() {
        return Ok(vec![ir::Type::ptr(Space::Private)]);
    }
    Ok(ty.leaves()?.iter().map(|leaf| leaf.1.stored()).collect())
}

/// A name that cannot be mistaken for one of the library's, or for a mark's.
fn symbol(name: &str) -> String {
    let mut symbol = String::new();
    for byte in name.bytes() {
        match byte {
            b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => symbol.push(byte.into()),
            _ => _ = write!(symbol, "${byte:02x}"),
        }
    }
    symbol
}

fn image(definition: Instruction) -> Result<Scalar> {
    let [_, _, depth, arrayed, multisampled] = definition.words()?;
    ensure!(multisampled == 0, "multisampled images are not supported");
    let kind = match (definition.choice(1, Dim::from_u32)?, depth == 1, arrayed == 1) {
        (Dim::Dim1D, false, false) => ImageKind::Image1d,
        (Dim::Dim1D, false, true) => ImageKind::Image1dArray,
        (Dim::DimBuffer, false, false) => ImageKind::Image1dBuffer,
        (Dim::Dim2D, false, false) => ImageKind::Image2d,
        (Dim::Dim2D, false, true) => ImageKind::Image2dArray,
        (Dim::Dim2D, true, false) => ImageKind::Image2dDepth,
        (Dim::Dim2D, true, true) => ImageKind::Image2dArrayDepth,
        (Dim::Dim3D, false, false) => ImageKind::Image3d,
        _ => return Err(error!("OpenCL has no image of this kind")),
    };
    let access = match definition.choice(7, AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => Access::ReadOnly,
        AccessQualifier::WriteOnly => Access::WriteOnly,
        AccessQualifier::ReadWrite => Access::ReadWrite,
    };
    Ok(Scalar::Image(kind, access))
}

impl<'m> Unit<'m> {
    pub fn ty(&mut self, id: Id) -> Result<Rc<Type>> {
        if let Some(known) = self.types.get(&id) {
            return Ok(known.clone());
        }
        let definition = self.source.definition(id)?;
        ensure!(definition.op.is_type(), "%{id} is not a type");
        let ty = Rc::new(self.within(definition, Self::make_type)?);
        self.types.insert(id, ty.clone());
        Ok(ty)
    }

    fn make_type(&mut self, definition: Instruction) -> Result<Type> {
        let first = definition.word(0);
        let scalar = match definition.op {
            Op::TypeVoid | Op::TypeOpaque => return Type::empty(),
            Op::TypeVector => return Type::vector(self.ty(first?)?, definition.word(1)?),
            Op::TypeArray => {
                return Type::array(self.ty(first?)?, self.integer_constant(definition.word(1)?)?);
            }
            Op::TypeRuntimeArray => return Type::array(self.ty(first?)?, 0),
            Op::TypeStruct => {
                let members = definition.operands.iter().map(|&member| self.ty(member));
                let members = members.collect::<Result<_>>()?;
                return Type::structure(members, self.source.has(definition.id, Note::Packed));
            }
            Op::TypeSampledImage => {
                let members = vec![self.ty(first?)?, Type::scalar(Scalar::Sampler)?.into()];
                return Type::structure(members, false);
            }
            Op::TypeBool => Scalar::Bool,
            Op::TypeInt => match first? {
                bits @ 1..=64 => Scalar::Integer(bits),
                bits => return Err(error!("integers of {bits} bits are not supported")),
            },
            Op::TypeFloat => Scalar::Real(match definition.operands {
                [16] => Number::Half,
                [32] => Number::Float,
                [64] => Number::Double,
                _ => return Err(error!("this floating-point format is not supported")),
            }),
            Op::TypePointer => Scalar::Pointer(space(definition, 0)?, definition.word(1)?),
            Op::TypeImage => image(definition)?,
            Op::TypeSampler => Scalar::Sampler,
            Op::TypeEvent => Scalar::Event,
            _ => return Err(error!("values of this type are not supported")),
        };
        Type::scalar(scalar)
    }

    /// What a type of pointer points to.
    pub fn pointee(&mut self, pointer: &Type) -> Result<Rc<Type>> {
        match pointer.component() {
            Some(Scalar::Pointer(_, pointee)) if pointer.scalars == 1 => self.ty(pointee),
            _ => Err(error!("it needs a pointer")),
        }
    }

    /// That of an object of this type, or more if its id is so decorated.
    pub fn alignment(&mut self, id: Id, ty: &Type) -> Result<u64> {
        let Some(note) = self.source.note(id, Note::Alignment) else { return Ok(ty.align) };
        let align = match note.op {
            Op::DecorateId => self.integer_constant(note.word(2)?)?,
            _ => note.word(2)?.into(),
        };
        ensure!(
            align.is_power_of_two() && align <= limits::ALIGNMENT,
            "its alignment is not a power of two up to {}",
            limits::ALIGNMENT
        );
        Ok(align.max(ty.align))
    }

    /// The name of a function or a variable in the IR, and how it links.
    pub fn linkage(&self, id: Id) -> Result<(String, Linkage)> {
        let Some(note) = self.source.note(id, Note::Linkage) else {
            // Clang calls a function's own variable `function.variable`, and numbers repeated names.
            let full = self.source.name(id);
            let name = full.rsplit('.').find(|part| part.contains(char::is_alphabetic));
            return Ok((name.map_or(format!("_{id}"), symbol), Linkage::Internal));
        };
        let (name, next) = note.string(2)?;
        let linkage = match note.choice(next, LinkageType::from_u32)? {
            LinkageType::Export => Linkage::Export,
            LinkageType::Import => Linkage::Import,
            LinkageType::LinkOnceODR => Linkage::Weak,
        };
        Ok((symbol(&name), linkage))
    }

    pub fn function(&mut self, id: Id) -> Result<Rc<Signature>> {
        if let Some(known) = self.functions.get(&id) {
            return Ok(known.clone());
        }
        let definition = self.source.defined_by(id, Op::Function)?;
        let signature = Rc::new(self.within(definition, Self::declare_function)?);
        self.functions.insert(id, signature.clone());
        Ok(signature)
    }

    fn declare_function(&mut self, definition: Instruction<'m>) -> Result<Signature> {
        let result = self.ty(definition.ty)?;
        let (mut params, mut results) = (Vec::new(), carriers(&result)?);
        if result.is_aggregate() {
            params.append(&mut results);
        }
        let (mut parameters, mut has_body) = (Vec::new(), false);
        for instruction in self.source.instructions_from(definition.number + 1) {
            match instruction.op {
                Op::FunctionParameter => {
                    let parameter = self.within(instruction, Self::parameter)?;
                    params.extend(carriers(&parameter.ty)?);
                    parameters.push(parameter);
                }
                Op::Label | Op::FunctionEnd => {
                    has_body = instruction.op == Op::Label;
                    break;
                }
                _ => {}
            }
        }
        let (name, linkage) = self.linkage(definition.id)?;
        ensure!(has_body != (linkage == Linkage::Import), "it needs a body unless it is imported");
        let mut function = ir::Function::new(name, &params, &results);
        (function.linkage, function.loc) = (linkage, self.locate_function(definition)?);
        // `DontInline` is on every function of an unoptimised module, so it says nothing.
        if definition.word(0)? & FunctionControl::INLINE.bits() != 0 {
            function.inlining = Inlining::Always;
        }
        self.unfinished.extend(has_body.then_some(definition.id));
        Ok(Signature { function: self.module.functions.push(function), parameters, result })
    }

    fn parameter(&mut self, definition: Instruction) -> Result<Parameter> {
        let (id, ty) = (definition.id, self.ty(definition.ty)?);
        let mut copied = None;
        if self.source.has(id, Note::ByValue) {
            let pointee = self.pointee(&ty)?;
            let align = self.alignment(id, &pointee)?;
            copied = Some((pointee, align));
        }
        Ok(Parameter { id, ty, copied })
    }

    pub fn global(&mut self, variable: Instruction) -> Result<GlobalId> {
        if let Some(&known) = self.globals.get(&variable.id) {
            return Ok(known);
        }
        let (space, pointer) = (space(variable, 0)?, self.ty(variable.ty)?);
        let is_static = !matches!(space, Space::Private | Space::Generic);
        ensure!(is_static, "a variable outside a function must be global, constant or local");
        let ty = self.pointee(&pointer)?;
        let (name, linkage) = self.linkage(variable.id)?;
        let align = self.alignment(variable.id, &ty)?;
        let id = self.add_global(name, space, ty.size, align, variable)?;
        self.module.globals[id].linkage = linkage;
        self.globals.insert(variable.id, id);
        let has_value = variable.operands.len() > 1 && linkage != Linkage::Import;
        self.unfinished.extend((has_value && space != Space::Local).then_some(variable.id));
        Ok(id)
    }

    /// A variable of the module's own, whose value is zero.
    pub fn add_global(
        &mut self,
        name: String,
        space: Space,
        size: u64,
        align: u64,
        definition: Instruction,
    ) -> Result<GlobalId> {
        self.static_bytes += size;
        ensure!(
            self.static_bytes <= limits::STATIC_BYTES,
            "the module's variables exceed {} MiB",
            limits::STATIC_BYTES >> 20
        );
        let (linkage, loc) = (Linkage::Internal, self.locate_number(definition));
        let (align, bytes, relocations) = (align as u32, Vec::new(), Vec::new());
        let global = ir::Global { name, linkage, space, size, align, bytes, relocations, loc };
        Ok(self.module.globals.push(global))
    }
}
