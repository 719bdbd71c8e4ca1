//! The walk over expressions, with names, literals and postfix operators.

use adamant_ir::{Linkage, Space};
use adamant_syntax::ast::{
    self, BinaryOp, Designator, ExprKind as Syntax, Measure, Name, Operand, Suffix, TypeName,
};
use adamant_syntax::literal::{self, FloatSuffix, Numeral};
use adamant_syntax::{Diagnostic, Span, Symbol};

use super::scope::{Meaning, suggest};
use super::{Checked, Checker, Reported, all};
use crate::Number;
use crate::tree::{Data, ExprId, ExprKind, Operands, Storage};
use crate::types::{Field, Qualified, Qualifiers, RecordId, Type};

impl Checker<'_> {
    pub(super) fn value(&mut self, expr: &ast::Expr) -> Checked<ExprId> {
        let id = self.expression(expr)?;
        Ok(self.value_of(id))
    }

    /// A value or a place.
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> Checked<ExprId> {
        self.any_expression(expr).inspect(|&id| self.note(expr.span, id))
    }

    fn note(&mut self, span: Span, id: ExprId) {
        if let Some(facts) = &mut self.facts {
            facts.note(span, id, &self.program);
        }
    }

    fn any_expression(&mut self, expr: &ast::Expr) -> Checked<ExprId> {
        let span = expr.span;
        match &expr.kind {
            Syntax::Invalid => Err(Reported),
            &Syntax::Name(symbol) => self.name(Name { symbol, span }),
            &Syntax::Number(symbol) => self.number(symbol, span),
            &Syntax::Character(symbol) => self.character(symbol, span),
            Syntax::String(pieces) => {
                self.string_bytes(pieces, span).and_then(|bytes| self.string(bytes, span))
            }
            &Syntax::Bool(truth) => Ok(self.constant(Type::BOOL, truth.into(), span)),
            Syntax::Parenthesized(inner) => self.expression(inner),
            Syntax::Prefix(op, operand) => {
                self.expression(operand).and_then(|operand| self.prefix(*op, operand, span))
            }
            Syntax::Postfix(base, suffixes) => self.postfix(base, suffixes),
            Syntax::Chain(first, links) => self.chain(first, links),
            Syntax::Assign(op, operands) => self.assignment(*op, operands, span),
            Syntax::Conditional(conditional) => self.conditional_expression(conditional, span),
            Syntax::Cast(cast) => self.cast_expression(&cast.0, &cast.1, span),
            Syntax::CompoundLiteral(literal) => self.compound_literal(&literal.0, &literal.1, span),
            Syntax::Measure(measure, operand) => self.measure(*measure, operand, span),
            Syntax::Block(statements) => self.statement_expression(statements, span),
            Syntax::Selection(control, associations) => self.selection(control, associations, span),
            Syntax::Offsetof(ty, designators) => self.offset_of(ty, designators, span),
            Syntax::TypesCompatible(types) => {
                let same = self.type_name(&types[0])?.ty == self.type_name(&types[1])?.ty;
                Ok(self.constant(Type::INT, same.into(), span))
            }
            Syntax::Reinterpret(operands) => {
                let (value, to) = (self.value(&operands.0)?, self.type_name(&operands.1)?.ty);
                self.reinterpret(value, to, span)
            }
            Syntax::ConvertVector(operands) => self.convert_vector(&operands.0, &operands.1, span),
        }
    }

    fn name(&mut self, name: Name) -> Checked<ExprId> {
        let (text, span) = (self.text(name.symbol), name.span);
        match self.names.get(name.symbol) {
            Some(Meaning::Variable(variable)) => Ok(self.variable_place(variable, span)),
            Some(Meaning::Enumerator(number, bits)) => {
                Ok(self.constant(Type::Number(number), bits, span))
            }
            Some(Meaning::Function) => self.fail(
                span,
                format!(
                    "the function '{text}' can only be called: OpenCL C has no function pointers"
                ),
            ),
            Some(Meaning::Type(_)) => {
                self.fail(span, format!("expected an expression, but '{text}' is a type"))
            }
            Some(Meaning::Invalid) => Err(Reported),
            None if matches!(text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                let function = self.body.as_ref().map_or("", |body| self.text(body.name));
                self.string([function.as_bytes(), b"\0"].concat(), span)
            }
            None => match self.options.predeclared_enumerator(text) {
                Some(value) => Ok(self.constant(Type::INT, value, span)),
                None => {
                    let error = self.undeclared("use of undeclared identifier", name);
                    self.declare_invalid(Some(name));
                    error
                }
            },
        }
    }

    fn number(&mut self, symbol: Symbol, span: Span) -> Checked<ExprId> {
        match literal::numeral(self.text(symbol)).or_else(|message| self.fail(span, message))? {
            Numeral::Integer { value, decimal, unsigned, long } => {
                let suits = |number: &Number| {
                    let sign_suits =
                        if number.is_signed() { !unsigned } else { unsigned || !decimal };
                    sign_suits && (!long || number.bytes() == 8) && number.holds(value.into())
                };
                let number = [Number::Int, Number::UInt, Number::Long].into_iter().find(suits);
                Ok(self.constant(Type::Number(number.unwrap_or(Number::ULong)), value, span))
            }
            Numeral::Float { value, suffix } => {
                let number = match suffix {
                    FloatSuffix::Half => Number::Half,
                    FloatSuffix::None if !self.options.single_precision_constant => Number::Double,
                    _ => Number::Float,
                };
                let double = self.constant(Type::Number(Number::Double), value.to_bits(), span);
                Ok(self.coerce(double, Type::Number(number)))
            }
        }
    }

    fn character(&mut self, symbol: Symbol, span: Span) -> Checked<ExprId> {
        let value =
            literal::character(self.text(symbol)).or_else(|message| self.fail(span, message))?;
        Ok(self.constant(Type::INT, value as u64, span))
    }

    /// With the final NUL.
    pub(super) fn string_bytes(&self, pieces: &[Symbol], span: Span) -> Checked<Vec<u8>> {
        let mut bytes = Vec::new();
        for &piece in pieces {
            literal::unescape(self.text(piece), &mut bytes)
                .or_else(|message| self.fail(span, message))?;
            self.require_static_room(bytes.len() as u64, span)?;
        }
        bytes.push(0);
        Ok(bytes)
    }

    /// The text of an expression that must be a string literal.
    pub(super) fn string_operand(&self, expr: &ast::Expr) -> Checked<String> {
        let Syntax::String(pieces) = &expr.kind else {
            return self.fail(expr.span, "expected a string literal");
        };
        Ok(String::from_utf8_lossy(&self.string_bytes(pieces, expr.span)?)
            .trim_end_matches('\0')
            .into())
    }

    fn string(&mut self, bytes: Vec<u8>, span: Span) -> Checked<ExprId> {
        let ty = self.program.types.array_of(Type::CHAR, Some(bytes.len() as u64));
        self.reserve_static(ty, span)?;
        let storage = Storage::Static {
            linkage: Linkage::Internal,
            data: Some(Data { bytes, ..Data::default() }),
        };
        let variable = self.add_variable(
            Symbol::default(),
            Qualified::from(ty).in_space(Space::Constant),
            span,
            storage,
        );
        Ok(self.variable_place(variable, span))
    }

    fn chain(&mut self, first: &ast::Expr, links: &[ast::Link]) -> Checked<ExprId> {
        let mut left = self.value(first);
        for link in links {
            let right = self.value(&link.operand);
            left = left.and_then(|left| self.binary(link.op, left, right?, link.span));
            left = left.inspect(|&id| self.note(first.span.to(link.operand.span), id));
        }
        left
    }

    fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        [left, right]: &[ast::Expr; 2],
        span: Span,
    ) -> Checked<ExprId> {
        let (place, value) = (self.expression(left), self.value(right));
        match op {
            Some(op) => self.update(op, place?, value?, false, span),
            None => self.assign(place?, value?, span),
        }
    }

    fn conditional_expression(
        &mut self,
        conditional: &ast::Conditional,
        span: Span,
    ) -> Checked<ExprId> {
        let condition = self.value(&conditional.condition);
        let yes = conditional.yes.as_ref().map(|yes| self.value(yes));
        let (no, condition) = (self.value(&conditional.no)?, condition?);
        match yes {
            Some(yes) => self.conditional([condition, yes?, no], span),
            None => {
                self.sharing(condition, |this, value| this.conditional([value, value, no], span))
            }
        }
    }

    /// A cast, or a vector literal, which takes any suffixes that follow its parentheses.
    fn cast_expression(
        &mut self,
        ty: &TypeName,
        operand: &ast::Expr,
        span: Span,
    ) -> Checked<ExprId> {
        let ty = self.type_name(ty)?.ty;
        let (head, suffixes) = match &operand.kind {
            Syntax::Postfix(base, suffixes) => (&**base, &suffixes[..]),
            _ => (operand, &[][..]),
        };
        let inner = match &head.kind {
            Syntax::Parenthesized(inner) if ty.is_vector() => &**inner,
            _ => return self.value(operand).and_then(|value| self.cast(value, ty, span)),
        };
        let literal = match &inner.kind {
            Syntax::Chain(first, links) if links[0].op == BinaryOp::Comma => {
                let pieces =
                    std::iter::once(&**first).chain(links.iter().map(|link| &link.operand));
                let pieces: Operands = all(pieces.map(|piece| self.value(piece)))?;
                self.compose(ty, &pieces, span)?
            }
            _ => {
                let only = self.value(inner)?;
                // A vector in parentheses is an ordinary operand, and its suffixes apply first.
                if self.ty(only).element().is_none()
                    || self.ty(only).is_vector() && self.ty(only) != ty
                {
                    let operand = self.suffixes(only, suffixes)?;
                    let value = self.value_of(operand);
                    return self.cast(value, ty, span);
                }
                self.cast(only, ty, span)?
            }
        };
        self.suffixes(literal, suffixes)
    }

    fn convert_vector(
        &mut self,
        operand: &ast::Expr,
        ty: &TypeName,
        span: Span,
    ) -> Checked<ExprId> {
        let (value, to) = (self.value(operand)?, self.type_name(ty)?.ty);
        if !to.is_vector() || self.ty(value).width() != to.width() {
            return self.fail(span, "__builtin_convertvector needs two vectors of the same width");
        }
        Ok(self.coerce(value, to))
    }

    fn postfix(&mut self, mut base: &ast::Expr, suffixes: &[(Suffix, Span)]) -> Checked<ExprId> {
        while let Syntax::Parenthesized(inner) = &base.kind {
            base = inner;
        }
        let (first, rest) = match (&base.kind, suffixes) {
            (&Syntax::Name(symbol), [(Suffix::Call(arguments), span), rest @ ..]) => {
                let call = self.call(Name { symbol, span: base.span }, arguments, *span)?;
                self.note(*span, call);
                (call, rest)
            }
            _ => (self.expression(base)?, suffixes),
        };
        self.suffixes(first, rest)
    }

    fn suffixes(&mut self, mut base: ExprId, suffixes: &[(Suffix, Span)]) -> Checked<ExprId> {
        for &(ref suffix, span) in suffixes {
            base = match suffix {
                Suffix::Index(index) => {
                    let index = self.value(index)?;
                    self.subscript(base, index, span)
                }
                Suffix::Call(_) => {
                    self.fail(span, format!("'{}' cannot be called", self.show(self.ty(base))))
                }
                &Suffix::Member(name) => self.member(base, name, span),
                &Suffix::Arrow(name) => {
                    let pointer = self.value_of(base);
                    if !self.ty(pointer).is_pointer() {
                        let message = format!("'{}' is not a pointer", self.show(self.ty(pointer)));
                        return self.fail_with_help(span, message, "use '.' in place of '->'");
                    }
                    let record = self.dereference(pointer, span)?;
                    self.member(record, name, span)
                }
                Suffix::Increment => self.step(BinaryOp::Add, base, true, span),
                Suffix::Decrement => self.step(BinaryOp::Subtract, base, true, span),
            }?;
            self.note(span, base);
        }
        Ok(base)
    }

    pub(super) fn subscript(&mut self, base: ExprId, index: ExprId, span: Span) -> Checked<ExprId> {
        if self.ty(base).is_vector() && self.ty(index).is_integer() {
            return self.indexed_component(base, index, span);
        }
        let base = self.value_of(base);
        match (self.ty(base), self.ty(index)) {
            (Type::Pointer(_), other) | (other, Type::Pointer(_)) if other.is_integer() => {
                let pointer = self.binary(BinaryOp::Add, base, index, span)?;
                self.dereference(pointer, span)
            }
            (Type::Pointer(_) | Type::Vector(..), other) => self.fail(
                self.span(index),
                format!("a subscript must be an integer, not '{}'", self.show(other)),
            ),
            (other, _) => self.fail(
                span,
                format!("'{}' is not an array, a pointer or a vector", self.show(other)),
            ),
        }
    }

    fn member(&mut self, base: ExprId, name: Name, span: Span) -> Checked<ExprId> {
        let outer = self.node(base).qualified();
        if outer.ty.is_vector() {
            return self.components(base, name, span);
        }
        let field = self.field(outer.ty, name)?;
        let align = self.program.types.align(outer).min(self.program.types.align(field.ty));
        let qualifiers = Qualifiers {
            is_const: outer.qualifiers.is_const || field.ty.qualifiers.is_const,
            is_volatile: outer.qualifiers.is_volatile || field.ty.qualifiers.is_volatile,
            space: Some(outer.space()),
            ..field.ty.qualifiers.aligned(align)
        };
        let member = self.add(
            ExprKind::Member(base, field.offset),
            Qualified { ty: field.ty.ty, qualifiers },
            span,
        );
        let stays_place =
            self.node(base).is_place() || self.program.types.array(field.ty.ty).is_some();
        Ok(if stays_place { member } else { self.value_of(member) })
    }

    /// A member, looked for in anonymous members too, with its offset in the outermost record.
    fn field(&self, mut ty: Type, name: Name) -> Checked<Field> {
        let mut offset = 0;
        loop {
            let (record, index) = self.field_index(ty, name)?;
            let field = self.program.types.records[record].fields[index];
            offset += field.offset;
            if field.name.is_some() {
                return Ok(Field { offset, ..field });
            }
            ty = field.ty.ty;
        }
    }

    /// The field that has a name, or the anonymous one that holds it.
    pub(super) fn field_index(&self, ty: Type, name: Name) -> Checked<(RecordId, usize)> {
        let text = self.text(name.symbol);
        let missing =
            || Diagnostic::error(name.span, format!("'{}' has no member '{text}'", self.show(ty)));
        let Type::Record(id) = ty else {
            return self.report(if ty.is_pointer() {
                missing().help("use '->' in place of '.'")
            } else {
                missing()
            });
        };
        self.require_complete(ty, name.span)?;
        let names = &self.program.types.records[id].by_name;
        match names.get(&name.symbol) {
            Some(&index) => Ok((id, index)),
            None => {
                self.report(suggest(missing(), text, names.keys().map(|&symbol| self.text(symbol))))
            }
        }
    }

    pub(super) fn operand_type(&mut self, operand: &Operand) -> Checked<Qualified> {
        match operand {
            Operand::Type(ty) => self.type_name(ty),
            Operand::Expr(expr) => self.expression(expr).map(|id| self.node(id).qualified()),
        }
    }

    fn measure(&mut self, measure: Measure, operand: &Operand, span: Span) -> Checked<ExprId> {
        let ty = self.operand_type(operand)?;
        if ty.ty != Type::Void {
            self.require_complete(ty.ty, span)?;
        }
        Ok(match measure {
            Measure::Size => self.constant(Type::ULONG, self.program.types.size(ty.ty), span),
            Measure::Alignment => self.constant(Type::ULONG, self.program.types.align(ty), span),
            Measure::VecStep if ty.ty.is_aggregate() => {
                return self.fail(span, "vec_step needs a scalar or a vector");
            }
            Measure::VecStep => {
                self.constant(Type::INT, ty.ty.width().next_power_of_two().into(), span)
            }
        })
    }

    fn selection(
        &mut self,
        control: &ast::Expr,
        associations: &[(Option<TypeName>, ast::Expr)],
        span: Span,
    ) -> Checked<ExprId> {
        let control = self.value(control)?;
        let wanted = self.ty(control);
        let mut chosen = None;
        for (ty, expr) in associations {
            match ty {
                Some(ty) if self.type_name(ty)? == wanted.into() => return self.expression(expr),
                Some(_) => {}
                None => chosen = Some(expr),
            }
        }
        match chosen {
            Some(expr) => self.expression(expr),
            None => {
                self.fail(span, format!("_Generic has no association for '{}'", self.show(wanted)))
            }
        }
    }

    fn offset_of(
        &mut self,
        ty: &TypeName,
        designators: &[Designator],
        span: Span,
    ) -> Checked<ExprId> {
        let (mut ty, mut offset) = (self.type_name(ty)?.ty, 0_u64);
        for designator in designators {
            let (inner, bytes) = match (designator, self.program.types.array(ty)) {
                (&Designator::Member(name), _) => {
                    self.field(ty, name).map(|field| (field.ty.ty, field.offset))?
                }
                (Designator::Index(range), Some(array)) => {
                    let index = self.integer_constant(&range.first, "an index in offsetof")? as u64;
                    (array.element, index.wrapping_mul(self.program.types.size(array.element)))
                }
                (_, None) => {
                    return self.fail(span, format!("'{}' is not an array", self.show(ty)));
                }
            };
            (ty, offset) = (inner, offset.wrapping_add(bytes));
        }
        Ok(self.constant(Type::ULONG, offset, span))
    }
}
