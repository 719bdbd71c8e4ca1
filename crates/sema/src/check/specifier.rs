//! From specifiers and declarators to types.

use adamant_ir::{Access, Space};
use adamant_syntax::ast::{
    self, AddressSpace, Declarator, Derivation, Specifiers, TypeName, TypeSpecifier,
};
use adamant_syntax::{Diagnostic, Span};

use super::attribute::Attributes;
use super::scope::Meaning;
use super::{Checked, Checker, Reported};
use crate::types::{Qualified, Type};
use crate::{Number, limits};

/// What the specifiers of a declaration give to each of its declarators.
pub(super) struct Shared<'s> {
    pub specifiers: &'s Specifiers,
    pub base: Qualified,
    pub attributes: Attributes,
}

impl Checker<'_> {
    /// Specifiers are `alone` if no declarator follows them.
    pub(super) fn shared<'s>(
        &mut self,
        specifiers: &'s Specifiers,
        alone: bool,
    ) -> Checked<Shared<'s>> {
        let base = self.base_type(specifiers, alone)?;
        Ok(Shared { specifiers, base, attributes: self.attributes(&specifiers.attributes)? })
    }

    pub(super) fn type_name(&mut self, name: &TypeName) -> Checked<Qualified> {
        let base = self.base_type(&name.specifiers, false)?;
        self.declared_type(base, &name.declarator, &name.declarator.derivations)
    }

    fn base_type(&mut self, specifiers: &Specifiers, alone: bool) -> Checked<Qualified> {
        let span = specifiers.span;
        let mut ty = match &specifiers.base {
            TypeSpecifier::Missing => {
                return self.fail(span, "a type is missing from this declaration");
            }
            TypeSpecifier::Inferred => {
                return self.fail(span, "__auto_type needs a plain name and an initialiser");
            }
            TypeSpecifier::Invalid => return Err(Reported),
            TypeSpecifier::Void => Type::Void.into(),
            TypeSpecifier::Bool => Type::BOOL.into(),
            &TypeSpecifier::Integer { bytes, unsigned } => {
                Type::Number(Number::integer(bytes.into(), !unsigned)).into()
            }
            TypeSpecifier::Float { bytes: 2 } => Type::Number(Number::Half).into(),
            TypeSpecifier::Float { bytes: 4 } => Type::Number(Number::Float).into(),
            TypeSpecifier::Float { .. } => Type::Number(Number::Double).into(),
            &TypeSpecifier::Named(name) => match self.names.get(name.symbol) {
                Some(Meaning::Type(ty)) => ty,
                Some(Meaning::Invalid) => return Err(Reported),
                None if let Some(ty) = self.options.predeclared_type(self.text(name.symbol)) => {
                    ty.into()
                }
                _ => return self.undeclared("unknown type name", name),
            },
            TypeSpecifier::Record(record) => self.record(record, alone)?.into(),
            TypeSpecifier::Enum(enumeration) => Type::Number(self.enumeration(enumeration)?).into(),
            TypeSpecifier::Typeof(operand) => {
                // The space of an object would make every variable of its type live there.
                let mut ty = self.operand_type(operand)?;
                if matches!(**operand, ast::Operand::Expr(_)) {
                    (ty.qualifiers.space, ty.qualifiers.align) = (None, None);
                }
                ty
            }
        };
        ty.ty = self.vectorized(ty.ty, &specifiers.attributes)?;
        self.qualify(ty, specifiers.qualifiers, span)
    }

    pub(super) fn qualify(
        &self,
        mut ty: Qualified,
        written: ast::Qualifiers,
        span: Span,
    ) -> Checked<Qualified> {
        ty.qualifiers.is_const |= written.is_const;
        ty.qualifiers.is_volatile |= written.is_volatile;
        ty.qualifiers.is_restrict |= written.is_restrict;
        if let Some(space) = written.space {
            let space = match space {
                AddressSpace::Private => Space::Private,
                AddressSpace::Local => Space::Local,
                AddressSpace::Global => Space::Global,
                AddressSpace::Constant => Space::Constant,
                AddressSpace::Generic => Space::Generic,
            };
            if ty.qualifiers.space.replace(space).is_some_and(|old| old != space) {
                return self.fail(span, "multiple address spaces specified for type");
            }
        }
        if let (Type::Image(_, access), Some(written)) = (&mut ty.ty, written.access) {
            *access = match written {
                ast::Access::ReadOnly => Access::ReadOnly,
                ast::Access::WriteOnly => Access::WriteOnly,
                ast::Access::ReadWrite => Access::ReadWrite,
            };
        }
        Ok(ty)
    }

    /// Applies some of a declarator's derivations, none of which may be a function.
    pub(super) fn declared_type(
        &mut self,
        mut ty: Qualified,
        declarator: &Declarator,
        derivations: &[Derivation],
    ) -> Checked<Qualified> {
        let span = declarator.span;
        ty.ty = self.vectorized(ty.ty, &declarator.attributes)?;
        for derivation in derivations {
            if let Type::Image(..) | Type::Sampler = ty.ty {
                return self.fail(
                    span,
                    format!("there can be no pointer to, or array of, '{}'", self.show(ty.ty)),
                );
            }
            ty = match derivation {
                &Derivation::Pointer(qualifiers) => {
                    let pointee = ty.in_space(ty.qualifiers.space.unwrap_or(self.default_space));
                    let pointer = self.program.types.pointer_to(pointee);
                    self.qualify(pointer.into(), qualifiers, span)?
                }
                Derivation::Array { length, .. } => {
                    self.require_complete(ty.ty, span)?;
                    let length =
                        length.as_ref().map(|length| self.array_length(length)).transpose()?;
                    ty.with_type(self.program.types.array_of(ty.ty, length))
                }
                Derivation::Function { .. } => {
                    return self.fail(
                        span,
                        "function types and pointers to functions are not allowed in OpenCL C",
                    );
                }
            };
            self.require_within_limits(ty.ty, span)?;
        }
        Ok(ty)
    }

    fn array_length(&mut self, length: &ast::Expr) -> Checked<u64> {
        let value = self.value(length)?;
        match self.as_integer(value).map(u64::try_from) {
            Some(Ok(length)) => Ok(length),
            Some(Err(_)) => self.fail(length.span, "the size of an array cannot be negative"),
            None if self.ty(value).is_integer() => {
                let error = Diagnostic::error(
                    length.span,
                    "variable length arrays are not supported in OpenCL",
                );
                self.report(error.help("give the size with a build option such as -D SIZE=64"))
            }
            None => self.fail(length.span, "the size of an array must be an integer"),
        }
    }

    pub(super) fn require_within_limits(&self, ty: Type, span: Span) -> Checked<()> {
        let layout = self.program.types.layout(ty);
        if layout.depth > limits::TYPE_DEPTH {
            return self
                .fail(span, format!("this type is nested more than {} deep", limits::TYPE_DEPTH));
        }
        if layout.size > limits::TYPE_BYTES {
            return self
                .fail(span, format!("this type is larger than {} TiB", limits::TYPE_BYTES >> 40));
        }
        Ok(())
    }

    pub(super) fn require_complete(&self, ty: Type, span: Span) -> Checked<()> {
        match self.program.types.is_complete(ty) {
            true => Ok(()),
            false => self.fail(span, format!("the type '{}' is incomplete", self.show(ty))),
        }
    }
}
