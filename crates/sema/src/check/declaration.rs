//! Declarations of variables and type names.

use adamant_ir::{Linkage, Space};
use adamant_syntax::ast::{
    self, Declaration, Declarator, Derivation, Initializer, Name, Specifiers, TypeName,
    TypeSpecifier,
};
use adamant_syntax::{Diagnostic, Span, Symbol};

use super::scope::Meaning;
use super::specifier::Shared;
use super::{Checked, Checker, Reported};
use crate::limits;
use crate::tree::{Data, ExprId, ExprKind, Fill, Part, Private, Step, Storage, VariableId};
use crate::types::{Array, Qualified, Type};

impl Checker<'_> {
    pub(super) fn declaration(&mut self, declaration: &Declaration) {
        let specifiers = &declaration.specifiers;
        let shared = match (&specifiers.base, &declaration.declarators[..]) {
            (TypeSpecifier::Inferred, [(declarator, Some(Initializer::Expr(value)))])
                if declarator.derivations.is_empty() =>
            {
                return self
                    .inferred_variable(specifiers, declarator, value)
                    .unwrap_or_else(|Reported| self.declare_invalid(declarator.name));
            }
            (_, declarators) => self.shared(specifiers, declarators.is_empty()).ok(),
        };
        for (declarator, initializer) in &declaration.declarators {
            if shared.as_ref().is_none_or(|shared| {
                self.declarator(shared, declarator, initializer.as_ref()).is_err()
            }) {
                self.declare_invalid(declarator.name);
            }
        }
    }

    fn declarator(
        &mut self,
        shared: &Shared,
        declarator: &Declarator,
        initializer: Option<&Initializer>,
    ) -> Checked<()> {
        let Shared { specifiers, base, ref attributes } = *shared;
        let name = declarator.name.ok_or(Reported)?;
        let is_typedef = specifiers.storage == Some(ast::Storage::Typedef);
        let is_function =
            matches!(declarator.derivations.last(), Some(Derivation::Function { .. }));
        if let Some(initializer) = initializer.filter(|_| is_typedef || is_function) {
            return self.fail(initializer.span(), "only a variable can be initialised");
        }
        if is_function && !is_typedef {
            return self.function_declaration(shared, declarator).map(drop);
        }
        let mut ty = self.declared_type(base, declarator, &declarator.derivations)?;
        if let Some(align) = self.more_attributes(attributes, &declarator.attributes)?.align {
            let least = if is_typedef { 1 } else { self.program.types.align(ty) };
            ty.qualifiers = ty.qualifiers.aligned(align.max(least));
        }
        if is_typedef {
            if let Type::Record(id) = ty.ty
                && let record = &mut self.program.types.records[id]
                && record.name.ends_with("(unnamed)")
            {
                record.name = self.symbols[name.symbol].into();
            }
            return self.declare(name, Meaning::Type(ty));
        }
        let variable = self.variable(specifiers, name, ty, initializer.is_some())?;
        // A faulty initialiser leaves the name usable.
        let parts =
            initializer.map(|initializer| self.initializer_of(variable, initializer)).transpose();
        parts.and_then(|parts| self.define_variable(variable, parts)).or_else(|Reported| {
            if !self.program.types.is_complete(self.program.variables[variable].ty.ty) {
                self.names.bind(name, Meaning::Invalid);
            }
            Ok(())
        })
    }

    fn inferred_variable(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        value: &ast::Expr,
    ) -> Checked<()> {
        let value = self.value(value)?;
        let ty = self.qualify(self.ty(value).into(), specifiers.qualifiers, specifiers.span)?;
        let variable = self.variable(specifiers, declarator.name.ok_or(Reported)?, ty, true)?;
        self.define_variable(variable, Some(vec![Part { offset: 0, fill: Fill::Value(value) }]))
    }

    /// Brings a variable into scope.
    fn variable(
        &mut self,
        specifiers: &Specifiers,
        name: Name,
        ty: Qualified,
        initialized: bool,
    ) -> Checked<VariableId> {
        let is_extern = specifiers.storage == Some(ast::Storage::Extern);
        let has_linkage = self.body.is_none() || is_extern;
        let space = match has_linkage || specifiers.storage.is_some() {
            true => self.static_space(ty, name.span)?,
            false => self.automatic_space(ty, initialized, name.span)?,
        };
        let ty = ty.in_space(space);
        if is_extern && initialized && self.body.is_some() {
            return self.fail(name.span, "an extern variable cannot be initialised in a function");
        }
        if let Type::Image(..) = ty.ty {
            return self.fail(name.span, "an image can only be a parameter");
        }
        if space == Space::Constant && !initialized && !is_extern {
            return self
                .fail(name.span, "a variable in the constant address space must be initialised");
        }
        let linkage = match specifiers.storage {
            _ if is_extern && !initialized => Linkage::Import,
            None | Some(ast::Storage::Extern) if has_linkage && ty.ty != Type::Sampler => {
                Linkage::Export
            }
            _ => Linkage::Internal,
        };
        let variable = match self.linked_variables.get(&name.symbol).filter(|_| has_linkage) {
            Some(&earlier) => self.redeclare_variable(earlier, name, ty, linkage, initialized)?,
            None if space == Space::Private => {
                self.add_variable(name.symbol, ty, name.span, Storage::Private(Private::default()))
            }
            None => self.add_variable(
                name.symbol,
                ty,
                name.span,
                Storage::Static { linkage, data: None },
            ),
        };
        if has_linkage {
            self.linked_variables.insert(name.symbol, variable);
        }
        self.declare(name, Meaning::Variable(variable))?;
        Ok(variable)
    }

    /// The space of a variable that lasts as long as the program.
    fn static_space(&self, ty: Qualified, span: Span) -> Checked<Space> {
        let has_globals = self.options.has_feature("__opencl_c_program_scope_global_variables");
        let place = if self.body.is_some() {
            "a static or extern variable"
        } else {
            "a variable at program scope"
        };
        match ty.qualifiers.space {
            Some(Space::Constant) => Ok(Space::Constant),
            None if ty.ty == Type::Sampler => Ok(Space::Constant),
            None | Some(Space::Global) if has_globals => Ok(Space::Global),
            _ if has_globals => {
                self.fail(span, format!("{place} must be in the global or constant address space"))
            }
            _ => {
                let help = "add 'constant', or build with -cl-std=CL2.0 or later to allow 'global'";
                self.fail_with_help(
                    span,
                    format!("{place} must be in the constant address space"),
                    help,
                )
            }
        }
    }

    fn automatic_space(&self, ty: Qualified, initialized: bool, span: Span) -> Checked<Space> {
        let in_kernel = self.body.as_ref().is_some_and(|body| body.is_kernel);
        let fault = match ty.space() {
            Space::Global | Space::Generic => {
                format!("a variable in a function cannot be in the {} address space", ty.space())
            }
            Space::Local if initialized => {
                "a variable in the local address space cannot be initialised".into()
            }
            Space::Local if !self.is_library() && (!in_kernel || self.names.depth() > 1) => {
                "a local variable must be declared in the outermost scope of a kernel".into()
            }
            space => return Ok(space),
        };
        self.fail(span, fault)
    }

    fn redeclare_variable(
        &mut self,
        id: VariableId,
        name: Name,
        ty: Qualified,
        linkage: Linkage,
        initialized: bool,
    ) -> Checked<VariableId> {
        let types = &self.program.types;
        let variable = &self.program.variables[id];
        let same_element = |(a, b): (Array, Array)| {
            a.element == b.element && (a.length.is_none() || b.length.is_none())
        };
        let compatible = variable.ty.ty == ty.ty
            || types.array(variable.ty.ty).zip(types.array(ty.ty)).is_some_and(same_element);
        if !compatible || variable.ty.space() != ty.space() {
            let error = Diagnostic::error(
                name.span,
                format!("conflicting types for '{}'", self.text(name.symbol)),
            );
            return self.report(error.note(variable.span, "previous declaration is here"));
        }
        if initialized && matches!(variable.storage, Storage::Static { data: Some(_), .. }) {
            return self.redefinition(name, variable.span);
        }
        let completes = types.is_complete(ty.ty);
        let variable = &mut self.program.variables[id];
        if completes && (linkage != Linkage::Import || variable.ty.ty != ty.ty) {
            variable.ty = ty;
        }
        if let Storage::Static { linkage: old @ Linkage::Import, .. } = &mut variable.storage {
            *old = linkage;
        }
        Ok(id)
    }

    /// Checks an initialiser, which may complete the variable's type.
    fn initializer_of(&mut self, id: VariableId, initializer: &Initializer) -> Checked<Vec<Part>> {
        let (ty, parts) = self.initializer(self.program.variables[id].ty.ty, initializer)?;
        self.program.variables[id].ty.ty = ty;
        Ok(parts)
    }

    fn define_variable(&mut self, id: VariableId, parts: Option<Vec<Part>>) -> Checked<()> {
        if self.give_value(id, parts)? {
            self.push_step(Step::Declare(id));
        }
        Ok(())
    }

    /// Gives a variable its first value, and tells whether that takes code.
    fn give_value(&mut self, id: VariableId, parts: Option<Vec<Part>>) -> Checked<bool> {
        let variable = &self.program.variables[id];
        let (name, ty, span, reads_itself) =
            (variable.name, variable.ty, variable.span, variable.uses > 0);
        let is_private = match variable.storage {
            Storage::Static { linkage: Linkage::Import, .. } => return Ok(false),
            Storage::Static { data: Some(_), .. } => return Ok(false),
            ref storage => matches!(storage, Storage::Private(_)),
        };
        self.require_complete(ty.ty, span)?;
        let is_fixed = ty.qualifiers.is_read_only() && !ty.qualifiers.is_volatile;
        if let Some(&[Part { fill: Fill::Value(value), .. }]) = parts.as_deref()
            && is_fixed
            && self.ty(value) == ty.ty
            && self.as_constant(value).is_some()
        {
            self.program.variables[id].constant = Some(value);
        }
        if is_private {
            let (is_unset, initializer) = (parts.is_none(), parts.unwrap_or_default());
            let is_table =
                is_fixed && self.program.types.array(ty.ty).is_some() && !initializer.is_empty();
            let table = is_table.then(|| self.table(name, ty, &initializer, span)).flatten();
            self.program.variables[id].storage = Storage::Private(Private {
                initializer,
                is_unset,
                reads_itself,
                skippable: false,
                table,
            });
            return Ok(true);
        }
        self.reserve_static(ty.ty, span)?;
        let value = parts.map(|parts| self.constant_data(&parts)).transpose()?;
        if let Storage::Static { data, .. } = &mut self.program.variables[id].storage {
            *data = value;
        }
        Ok(false)
    }

    fn constant_data(&self, parts: &[Part]) -> Checked<Data> {
        self.evaluate(parts).or_else(|value| {
            self.fail(self.span(value), "this initialiser is not a compile-time constant")
        })
    }

    fn table(
        &mut self,
        name: Symbol,
        ty: Qualified,
        parts: &[Part],
        span: Span,
    ) -> Option<VariableId> {
        let size = self.program.types.size(ty.ty);
        if size > limits::PRIVATE_BYTES || self.static_bytes + size > limits::STATIC_BYTES / 2 {
            return None;
        }
        let storage =
            Storage::Static { linkage: Linkage::Internal, data: Some(self.evaluate(parts).ok()?) };
        self.static_bytes += size;
        Some(self.add_variable(name, ty.in_space(Space::Constant), span, storage))
    }

    pub(super) fn require_static_room(&self, bytes: u64, span: Span) -> Checked<()> {
        if self.static_bytes + bytes > limits::STATIC_BYTES {
            let most = limits::STATIC_BYTES >> 20;
            return self.fail(
                span,
                format!("the program's global, constant and local variables exceed {most} MiB"),
            );
        }
        Ok(())
    }

    pub(super) fn reserve_static(&mut self, ty: Type, span: Span) -> Checked<()> {
        let bytes = self.program.types.size(ty);
        self.require_static_room(bytes, span)?;
        self.static_bytes += bytes;
        Ok(())
    }

    pub(super) fn compound_literal(
        &mut self,
        ty: &TypeName,
        initializer: &Initializer,
        span: Span,
    ) -> Checked<ExprId> {
        let ty = self.type_name(ty)?;
        let (space, storage) = match ty.qualifiers.space {
            None | Some(Space::Private) if self.body.is_some() => {
                (Space::Private, Storage::Private(Private::default()))
            }
            space => {
                let may_be_global =
                    self.options.has_feature("__opencl_c_program_scope_global_variables");
                let space = self.static_space(
                    ty.in_space(space.unwrap_or(if may_be_global {
                        Space::Global
                    } else {
                        Space::Constant
                    })),
                    span,
                )?;
                (space, Storage::Static { linkage: Linkage::Internal, data: None })
            }
        };
        let variable = self.add_variable(Symbol::default(), ty.in_space(space), span, storage);
        let parts = self.initializer_of(variable, initializer)?;
        self.literal_place(variable, parts, span)
    }

    /// GNU's cast to a union.
    pub(super) fn union_holding(
        &mut self,
        value: ExprId,
        union: Type,
        span: Span,
    ) -> Checked<ExprId> {
        let ty = Qualified::from(union).in_space(Space::Private);
        let variable =
            self.add_variable(Symbol::default(), ty, span, Storage::Private(Private::default()));
        let place =
            self.literal_place(variable, vec![Part { offset: 0, fill: Fill::Value(value) }], span)?;
        Ok(self.value_of(place))
    }

    fn literal_place(
        &mut self,
        variable: VariableId,
        parts: Vec<Part>,
        span: Span,
    ) -> Checked<ExprId> {
        let takes_code = self.give_value(variable, Some(parts))?;
        let place = self.variable_place(variable, span);
        if takes_code {
            self.program.exprs[place].kind = ExprKind::Literal(variable);
            self.program.exprs[place].cost = u8::MAX;
        }
        Ok(place)
    }
}
