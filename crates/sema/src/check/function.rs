//! Declarations and definitions of functions and kernels.

use adamant_ir::{ArgKind, KernelArg, Space};
use adamant_syntax::ast::{
    self, Declarator, Derivation, FunctionDefinition, Name, TypeName, TypeSpecifier,
};
use adamant_syntax::{Diagnostic, Span};

use super::attribute::Attributes;
use super::overload::{Callee, Candidate};
use super::scope::Meaning;
use super::specifier::Shared;
use super::{Checked, Checker, Reported, all};
use crate::library::expand_spelling;
use crate::tree::{FunctionId, KernelInfo, Private, Storage};
use crate::types::{Qualified, Type};
use crate::{Prototype, Version, Widths, limits};

pub(super) struct Parameter<'s> {
    syntax: &'s TypeName,
    ty: Qualified,
    /// It stays a scalar when a built-in is widened.
    scalar: bool,
}

/// One declaration of a function.
struct Signature<'s> {
    name: Name,
    result: Type,
    parameters: Vec<Parameter<'s>>,
    attributes: Attributes,
}

impl Checker<'_> {
    /// Gives nothing for a declaration of `printf`, which the front end defines.
    pub(super) fn function_declaration<'s>(
        &mut self,
        &Shared { specifiers, base, ref attributes }: &Shared,
        declarator: &'s Declarator,
    ) -> Checked<Option<(FunctionId, Vec<Parameter<'s>>)>> {
        let (Some(name), [outer @ .., Derivation::Function { parameters, variadic }]) =
            (declarator.name, &declarator.derivations[..])
        else {
            return Err(Reported);
        };
        if *variadic {
            return match self.text(name.symbol) {
                "printf" => Ok(None),
                _ => self.fail(name.span, "variadic functions are not allowed in OpenCL C"),
            };
        }
        let result = self.declared_type(base, declarator, outer)?.ty;
        if let Type::Array(_) | Type::Image(..) = result {
            return self
                .fail(name.span, format!("a function cannot return '{}'", self.show(result)));
        }
        let parameters = self.scoped(|this| this.parameters(parameters))?;
        let attributes = self.more_attributes(attributes, &declarator.attributes)?;
        let signature = Signature { name, result, parameters, attributes };
        let is_static = specifiers.storage == Some(ast::Storage::Static);
        let id = self.find_or_add_function(&signature, is_static)?;
        self.declare(name, Meaning::Function)?;
        self.unexplained_mentions[name.symbol] -= 1;
        let function = &mut self.program.functions[id];
        function.is_inline |= specifiers.is_inline;
        function.is_offered |=
            !specifiers.is_inline || specifiers.storage == Some(ast::Storage::Extern);
        function.inlining = signature.attributes.inlining.unwrap_or(function.inlining);
        if specifiers.is_kernel || function.kernel.is_some() {
            self.kernel(id, &signature)?;
        }
        Ok(Some((id, signature.parameters)))
    }

    fn parameters<'s>(&mut self, list: &'s [TypeName]) -> Checked<Vec<Parameter<'s>>> {
        let parameters: Vec<_> = all(list.iter().map(|syntax| self.parameter(syntax)))?;
        match parameters.iter().find(|parameter| parameter.ty.ty == Type::Void) {
            Some(void) if list.len() == 1 && void.syntax.declarator.name.is_none() => {
                Ok(Vec::new())
            }
            Some(void) => {
                self.fail(void.syntax.specifiers.span, "a parameter cannot have the type 'void'")
            }
            None => Ok(parameters),
        }
    }

    fn parameter<'s>(&mut self, syntax: &'s TypeName) -> Checked<Parameter<'s>> {
        let TypeName { specifiers, declarator } = syntax;
        let mut ty = self.type_name(syntax)?;
        if let Some(array) = self.program.types.array(ty.ty) {
            let pointee = ty.with_type(array.element).in_space(ty.space());
            ty = self.program.types.pointer_to(pointee).into();
            if let Some(&Derivation::Array { qualifiers, .. }) = declarator.derivations.last() {
                ty = self.qualify(ty, qualifiers, declarator.span)?;
            }
        }
        if ty.space() != Space::Private && !matches!(ty.ty, Type::Image(..)) {
            return self.fail(
                declarator.span,
                format!("a parameter cannot be in the {} address space", ty.space()),
            );
        }
        let shared = self.attributes(&specifiers.attributes)?;
        let scalar = self.more_attributes(&shared, &declarator.attributes)?.scalar;
        Ok(Parameter { syntax, ty: ty.in_space(Space::Private), scalar })
    }

    /// The name in the IR. That of an overloadable function tells its parameters.
    fn symbol(&self, signature: &Signature) -> String {
        let mut symbol = self.text(signature.name.symbol).to_string();
        if self.is_library() {
            // A plain prototype names the definition that serves width one.
            let Widths(widths) = signature.attributes.widths;
            symbol += &if widths & Widths::only(1).0 == 0 && widths != 0 {
                format!(".w{widths:x}")
            } else {
                ".s".into()
            };
        } else if signature.attributes.overloadable {
            symbol += ".overload";
        } else {
            return symbol;
        }
        for parameter in &signature.parameters {
            symbol.push('.');
            symbol += &self
                .show(parameter.ty.ty)
                .replace('*', "ptr")
                .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            symbol += if parameter.scalar { "_scalar" } else { "" };
        }
        symbol
    }

    fn find_or_add_function(
        &mut self,
        signature: &Signature,
        is_static: bool,
    ) -> Checked<FunctionId> {
        let Signature { name, result, .. } = *signature;
        let types: Vec<Type> =
            signature.parameters.iter().map(|parameter| parameter.ty.ty).collect();
        let symbol = self.symbol(signature);
        let known = self.functions.get(&symbol).copied();
        let id =
            known.unwrap_or_else(|| self.add_function(symbol, types.clone(), result, name.span));
        let function = &mut self.program.functions[id];
        function.is_static |= is_static;
        if (&function.parameters, function.result) != (&types, result) {
            let earlier = function.span;
            let error = Diagnostic::error(
                name.span,
                format!("conflicting types for '{}'", self.text(name.symbol)),
            );
            return self.report(error.note(earlier, "previous declaration is here"));
        }
        let is_builtin = self.library.is_none() && !function.is_static;
        if is_builtin || signature.attributes.widths != Widths::NONE {
            self.library_function(id, signature, is_builtin)?;
        } else if known.is_none() {
            let candidate =
                Candidate { parameters: types.into(), result, callee: Callee::Declared(id) };
            let candidates = &mut self.overloads[name.symbol].candidates;
            if candidates.len() >= limits::OVERLOADS {
                let message = format!("this name has more than {} overloads", limits::OVERLOADS);
                return self.fail(name.span, message);
            }
            candidates.push(candidate);
        }
        Ok(id)
    }

    /// Records a built-in's prototype, and lets the rest of the file call it by each of its names.
    fn library_function(
        &mut self,
        id: FunctionId,
        signature: &Signature,
        is_builtin: bool,
    ) -> Checked<()> {
        let Attributes { widths, since, gives_way, ref spelling, .. } = signature.attributes;
        let params = signature
            .parameters
            .iter()
            .map(|parameter| self.library_type(parameter.ty.ty, parameter.scalar));
        let (Some(params), Some(result)) =
            (params.collect(), self.library_type(signature.result, false))
        else {
            return self.fail(
                signature.name.span,
                "a built-in takes only numbers, vectors, opaque types and pointers to them",
            );
        };
        let function = &self.program.functions[id];
        let name = self.text(signature.name.symbol);
        let prototype =
            Prototype { symbol: function.symbol.clone(), result, params, widths, since, gives_way };
        let spelling = spelling.as_deref().unwrap_or(name);
        let callee = Callee::Declared(id);
        for (spelled, widths) in
            expand_spelling(spelling, widths).into_iter().filter(|entry| entry.0 != name)
        {
            if let Some(symbol) = self.symbols.find(&spelled) {
                self.offer(symbol, &prototype, widths, &callee);
            }
        }
        self.offer(signature.name.symbol, &prototype, widths, &callee);
        let function = &mut self.program.functions[id];
        if is_builtin && function.body.is_none() {
            function.builtin = Some((spelling.into(), prototype));
        }
        Ok(())
    }

    fn kernel(&mut self, id: FunctionId, signature: &Signature) -> Checked<()> {
        let span = signature.name.span;
        if signature.result != Type::Void {
            return self.fail(span, "a kernel must return 'void'");
        }
        if self.program.functions[id].is_static {
            return self.fail(span, "a kernel cannot be static");
        }
        let args =
            all(signature.parameters.iter().map(|parameter| self.kernel_argument(parameter)))?;
        let name = self.text(signature.name.symbol).into();
        let function = &mut self.program.functions[id];
        let kernel =
            function.kernel.get_or_insert_with(|| KernelInfo { name, ..KernelInfo::default() });
        if function.body.is_none() {
            kernel.args = args;
        }
        kernel.required_local_size =
            signature.attributes.required_local_size.or(kernel.required_local_size);
        for text in &signature.attributes.kernel_texts {
            if !kernel.attributes.contains(text) {
                kernel.attributes.push(text.clone());
            }
        }
        Ok(())
    }

    fn kernel_argument(&self, parameter: &Parameter) -> Checked<KernelArg> {
        let (types, ty, declarator) =
            (&self.program.types, parameter.ty.ty, &parameter.syntax.declarator);
        let pointee = types.pointee(ty);
        let kind = match (ty, pointee) {
            (_, Some(pointee)) => {
                ArgKind::Pointer(self.kernel_pointer_space(pointee, declarator.span)?)
            }
            (Type::Number(number), _) if ty != Type::BOOL => ArgKind::Scalar(number.ir()),
            (Type::Vector(..) | Type::Record(_), _) if let Ok(size) = types.size(ty).try_into() => {
                ArgKind::Bytes { size, align: types.layout(ty).align as u32 }
            }
            (Type::Image(kind, access), _) => ArgKind::Image(kind, access),
            (Type::Sampler, _) => ArgKind::Sampler,
            _ => {
                return self.fail(
                    declarator.span,
                    format!("'{}' cannot be the type of a kernel parameter", self.show(ty)),
                );
            }
        };
        Ok(KernelArg {
            name: declarator.name.map_or("", |name| self.text(name.symbol)).into(),
            type_name: self.written_type(parameter),
            kind,
            is_const: pointee.is_some_and(|pointee| pointee.qualifiers.is_read_only()),
            is_restrict: parameter.ty.qualifiers.is_restrict,
            is_volatile: pointee.is_some_and(|pointee| pointee.qualifiers.is_volatile),
        })
    }

    fn kernel_pointer_space(&self, pointee: Qualified, span: Span) -> Checked<Space> {
        if matches!(pointee.space(), Space::Private | Space::Generic) {
            let message =
                "a kernel's pointer parameter must point into global, constant or local memory";
            return self.fail_with_help(span, message, "add 'global' before its type");
        }
        if pointee.ty.is_pointer() && self.options.version < Version::V2_0 {
            return self.fail(
                span,
                "before OpenCL C 2.0, a kernel parameter cannot be a pointer to a pointer",
            );
        }
        Ok(pointee.space())
    }

    /// A parameter's type as it was written, without qualifiers.
    fn written_type(&self, parameter: &Parameter) -> String {
        let (types, derivations) = (&self.program.types, &parameter.syntax.declarator.derivations);
        let inner = |ty| {
            types
                .pointee(ty)
                .map(|pointee| pointee.ty)
                .or(types.array(ty).map(|array| array.element))
        };
        let base = match &parameter.syntax.specifiers.base {
            TypeSpecifier::Named(name) => self.text(name.symbol).into(),
            TypeSpecifier::Enum(enumeration) if let Some(tag) = enumeration.tag => {
                format!("enum {}", self.text(tag.symbol))
            }
            _ => {
                self.show(derivations.iter().fold(parameter.ty.ty, |ty, _| inner(ty).unwrap_or(ty)))
            }
        };
        base + &"*".repeat(derivations.len())
    }

    pub(super) fn function_definition(&mut self, definition: &FunctionDefinition) -> Checked<()> {
        let FunctionDefinition { specifiers, declarator, body, end } = definition;
        let name = declarator.name.ok_or(Reported)?;
        let declared = self
            .shared(specifiers, false)
            .and_then(|shared| self.function_declaration(&shared, declarator));
        let Some((id, parameters)) = declared.inspect_err(|_| self.declare_invalid(Some(name)))?
        else {
            return self.fail(name.span, "'printf' cannot be redefined");
        };
        let function = &self.program.functions[id];
        if function.body.is_some() {
            return self.redefinition(name, function.span);
        }
        if function.result != Type::Void {
            self.require_complete(function.result, name.span)?;
        }
        self.program.functions[id].span = name.span;
        let first_expr = self.program.exprs.len();
        let mut body = self.scoped(|this| {
            let variables = all(parameters.iter().map(|&Parameter { syntax, ty, .. }| {
                let Declarator { name, span, .. } = syntax.declarator;
                this.require_complete(ty.ty, span)?;
                let symbol = name.map(|name| name.symbol).unwrap_or_default();
                let variable =
                    this.add_variable(symbol, ty, span, Storage::Private(Private::default()));
                name.map_or(Ok(()), |name| this.declare(name, Meaning::Variable(variable)))
                    .map(|()| variable)
            }))?;
            Ok(this.function_body(id, name.symbol, variables, body, *end))
        })?;
        // Most of a large header is never called. Forgetting it at once keeps the memory in use small.
        if self.unexplained_mentions[name.symbol] == 0
            && !self.program.functions[id].is_root(self.options)
        {
            body.steps = Vec::new();
            self.program.exprs.truncate(first_expr);
        }
        self.program.functions[id].body = Some(body);
        Ok(())
    }
}
