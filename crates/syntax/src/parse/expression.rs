//! Expressions, by precedence climbing.

use super::{Parsed, Parser, push};
use crate::ast::{
    BinaryOp, Conditional, Declarator, Designator, Expr, ExprKind, Link, Measure, Operand,
    PrefixOp, Specifiers, Suffix, TypeName, TypeSpecifier,
};
use crate::{Kind, Span, Token};

impl Parser<'_> {
    fn node(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    /// expression: assignment (`,` assignment)*
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let first = self.assignment()?;
        let mut links = Vec::new();
        while self.eat(Kind::Comma) {
            links.push(Link {
                op: BinaryOp::Comma,
                span: self.previous_span(),
                operand: self.assignment()?,
            });
        }
        Ok(self.link(first, links))
    }

    fn link(&self, first: Expr, links: Vec<Link>) -> Expr {
        if links.is_empty() {
            first
        } else {
            self.node(first.span, ExprKind::Chain(Box::new(first), links))
        }
    }

    /// assignment: binary [assignment operator assignment | `?` [expression] `:` assignment]
    pub(super) fn assignment(&mut self) -> Parsed<Expr> {
        let left = self.binary(BinaryOp::Or.precedence())?;
        let start = left.span;
        let op = BinaryOp::of_assignment(self.kind());
        let kind = if op.is_some() || self.kind() == Kind::Equal {
            self.advance();
            ExprKind::Assign(op, Box::new([left, self.nested(Self::assignment)?]))
        } else if self.eat(Kind::Question) {
            let yes =
                (self.kind() != Kind::Colon).then(|| self.nested(Self::expression)).transpose()?;
            self.expect(Kind::Colon)?;
            let no = self.nested(Self::assignment)?;
            ExprKind::Conditional(Box::new(Conditional { condition: left, yes, no }))
        } else {
            return Ok(left);
        };
        Ok(self.node(start, kind))
    }

    /// binary: unary (operator binary)*, with operators of at least this precedence
    fn binary(&mut self, least: u8) -> Parsed<Expr> {
        let first = self.unary()?;
        let mut links = Vec::new();
        while let Some(op) = BinaryOp::of(self.kind()).filter(|op| op.precedence() >= least) {
            let span = self.advance().span();
            let operand = self.nested(|this| this.binary(op.precedence() + 1))?;
            push(&mut links, Link { op, span, operand });
        }
        Ok(self.link(first, links))
    }

    /// unary: prefix operator unary | measure | `(` type name `)` unary | postfix
    fn unary(&mut self) -> Parsed<Expr> {
        self.nested(|this| {
            while this.eat(Kind::Extension) {}
            let start = this.span();
            let op = match this.kind() {
                Kind::Plus => PrefixOp::Plus,
                Kind::Minus => PrefixOp::Minus,
                Kind::Tilde => PrefixOp::Complement,
                Kind::Bang => PrefixOp::Not,
                Kind::Star => PrefixOp::Dereference,
                Kind::Amp => PrefixOp::AddressOf,
                Kind::PlusPlus => PrefixOp::Increment,
                Kind::MinusMinus => PrefixOp::Decrement,
                Kind::Sizeof => return this.measure(Measure::Size),
                Kind::Alignof => return this.measure(Measure::Alignment),
                Kind::VecStep => return this.measure(Measure::VecStep),
                Kind::LeftParen if this.begins_specifiers(1) => return this.cast(),
                Kind::LeftParen if this.is_cast_to_unknown_type() => {
                    return this.cast_to_unknown_type();
                }
                _ => return this.primary().and_then(|base| this.postfix(base)),
            };
            this.advance();
            let operand = this.unary()?;
            Ok(this.node(start, ExprKind::Prefix(op, Box::new(operand))))
        })
    }

    /// `(name) operand` can only be a cast, whatever the name.
    fn is_cast_to_unknown_type(&self) -> bool {
        let [name, close, next] = [1, 2, 3].map(|distance| self.ahead(distance));
        (name.kind, close.kind) == (Kind::Identifier, Kind::RightParen)
            && matches!(next.kind, Kind::Identifier | Kind::Number)
            && !next.has(Token::FIRST)
    }

    fn cast_to_unknown_type(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let base = TypeSpecifier::Named(self.parenthesized(Self::name)?);
        let specifiers = Specifiers { base, span: start, ..Specifiers::default() };
        self.cast_operand(start, TypeName { specifiers, declarator: Declarator::default() })
    }

    fn cast(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let ty = self.parenthesized(Self::type_name)?;
        self.cast_operand(start, ty)
    }

    fn cast_operand(&mut self, start: Span, ty: TypeName) -> Parsed<Expr> {
        if self.kind() == Kind::LeftBrace {
            return self.compound_literal(start, ty);
        }
        let operand = self.unary()?;
        Ok(self.node(start, ExprKind::Cast(Box::new((ty, operand)))))
    }

    fn compound_literal(&mut self, start: Span, ty: TypeName) -> Parsed<Expr> {
        let initializer = self.initializer()?;
        self.postfix(self.node(start, ExprKind::CompoundLiteral(Box::new((ty, initializer)))))
    }

    /// measure: (`sizeof` | `_Alignof` | `vec_step`) (`(` type name `)` | unary)
    fn measure(&mut self, measure: Measure) -> Parsed<Expr> {
        let start = self.advance().span();
        let operand = if self.kind() == Kind::LeftParen && self.begins_specifiers(1) {
            let ty = self.parenthesized(Self::type_name)?;
            match self.kind() {
                Kind::LeftBrace => Operand::Expr(self.compound_literal(start, ty)?),
                _ => Operand::Type(ty),
            }
        } else {
            Operand::Expr(self.unary()?)
        };
        Ok(self.node(start, ExprKind::Measure(measure, Box::new(operand))))
    }

    /// postfix: primary (`[` expression `]` | `(` arguments `)` | (`.` | `->`) name | `++` | `--`)*
    fn postfix(&mut self, base: Expr) -> Parsed<Expr> {
        let mut suffixes = Vec::new();
        loop {
            let suffix = if self.eat(Kind::LeftBracket) {
                let index = self.expression()?;
                self.expect(Kind::RightBracket)?;
                Suffix::Index(index)
            } else if self.eat(Kind::LeftParen) {
                Suffix::Call(self.list(Kind::RightParen, Self::assignment)?)
            } else if self.eat(Kind::Dot) {
                Suffix::Member(self.name()?)
            } else if self.eat(Kind::Arrow) {
                Suffix::Arrow(self.name()?)
            } else if self.eat(Kind::PlusPlus) {
                Suffix::Increment
            } else if self.eat(Kind::MinusMinus) {
                Suffix::Decrement
            } else if suffixes.is_empty() {
                return Ok(base);
            } else {
                return Ok(self.node(base.span, ExprKind::Postfix(Box::new(base), suffixes)));
            };
            self.deepen()?;
            push(&mut suffixes, (suffix, self.since(base.span)));
        }
    }

    /// primary: name | literal | `(` expression `)` | `(` block `)` | special form
    fn primary(&mut self) -> Parsed<Expr> {
        let token = self.token();
        let kind = match token.kind {
            Kind::Identifier => ExprKind::Name(self.advance().symbol),
            Kind::Number => ExprKind::Number(self.advance().symbol),
            Kind::Character => ExprKind::Character(self.advance().symbol),
            Kind::True | Kind::False => ExprKind::Bool(self.advance().kind == Kind::True),
            Kind::String => {
                let pieces = std::iter::from_fn(|| {
                    (self.kind() == Kind::String).then(|| self.advance().symbol)
                });
                ExprKind::String(pieces.collect())
            }
            Kind::LeftParen if self.ahead(1).kind == Kind::LeftBrace => {
                ExprKind::Block(self.parenthesized(Self::block)?)
            }
            Kind::LeftParen => {
                ExprKind::Parenthesized(Box::new(self.parenthesized(Self::expression)?))
            }
            Kind::GenericSelection
            | Kind::Offsetof
            | Kind::TypesCompatible
            | Kind::AsType
            | Kind::ConvertVector => {
                self.advance();
                self.parenthesized(|this| this.special_form(token.kind))?
            }
            Kind::Caret => return self.refuse_blocks(),
            _ => return self.expected("an expression"),
        };
        Ok(self.node(token.span(), kind))
    }

    /// The operands of a form that looks like a call but takes a type.
    fn special_form(&mut self, keyword: Kind) -> Parsed<ExprKind> {
        if matches!(keyword, Kind::Offsetof | Kind::TypesCompatible) {
            let ty = self.type_name()?;
            self.expect(Kind::Comma)?;
            if keyword == Kind::TypesCompatible {
                return Ok(ExprKind::TypesCompatible(Box::new([ty, self.type_name()?])));
            }
            let mut designators = vec![Designator::Member(self.name()?)];
            self.designators(&mut designators)?;
            return Ok(ExprKind::Offsetof(Box::new(ty), designators));
        }
        let operand = self.assignment()?;
        if keyword == Kind::GenericSelection {
            let mut associations = Vec::new();
            while self.eat(Kind::Comma) {
                let ty = (!self.eat(Kind::Default)).then(|| self.type_name()).transpose()?;
                self.expect(Kind::Colon)?;
                associations.push((ty, self.assignment()?));
            }
            return Ok(ExprKind::Selection(Box::new(operand), associations));
        }
        self.expect(Kind::Comma)?;
        let operands = Box::new((operand, self.type_name()?));
        Ok(if keyword == Kind::AsType {
            ExprKind::Reinterpret(operands)
        } else {
            ExprKind::ConvertVector(operands)
        })
    }
}
