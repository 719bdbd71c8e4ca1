//! The expression of an `#if`.

use super::Preprocessor;
use crate::ast::BinaryOp;
use crate::literal::{self, Numeral};
use crate::{Diagnostic, Kind, Symbols, Token, limits};

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, directive: Token) -> bool {
        let line = self.rest_of_line();
        let end = self.read_line();
        let tokens = self.confined(&line, end, Self::resolve_condition);
        let mut evaluator = Evaluator { tokens: &tokens, symbols: &self.symbols, depth: 0 };
        let result = evaluator.expression(0, true).and_then(|value| match evaluator.tokens[0] {
            Token { kind: Kind::End, .. } => Ok(value.bits != 0),
            extra => {
                let message = format!("expected an operator in #{}", directive.text(&self.symbols));
                Err(Diagnostic::error(extra.span(), message).into())
            }
        });
        result.unwrap_or_else(|error| {
            self.diagnostics.report(*error);
            false
        })
    }

    /// Expands the line, with each `defined` replaced by `true` or `false`.
    fn resolve_condition(&mut self) -> Vec<Token> {
        let mut tokens = Vec::new();
        loop {
            let mut token = self.expanded();
            if token.kind == Kind::Identifier && token.text(&self.symbols) == "defined" {
                let first = self.read();
                let parenthesized = first.kind == Kind::LeftParen;
                let name = if parenthesized { self.read() } else { first };
                if name.kind != Kind::Identifier
                    || parenthesized && self.read().kind != Kind::RightParen
                {
                    self.diagnostics.error(token.span(), "'defined' takes one macro name");
                }
                let defined = name.kind == Kind::Identifier && self.is_defined(name.symbol);
                token.kind = if defined { Kind::True } else { Kind::False };
            }
            tokens.push(token);
            if token.kind == Kind::End {
                return tokens;
            }
        }
    }
}

/// A `long` or a `ulong`.
#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    unsigned: bool,
}

impl From<bool> for Integer {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), unsigned: false }
    }
}

type Evaluated = Result<Integer, Box<Diagnostic>>;

struct Evaluator<'t> {
    /// What is left of the line, which ends in [`Kind::End`].
    tokens: &'t [Token],
    symbols: &'t Symbols,
    depth: u32,
}

fn fault<T>(token: Token, message: impl Into<String>) -> Result<T, Box<Diagnostic>> {
    Err(Diagnostic::error(token.span(), message).into())
}

impl Evaluator<'_> {
    fn advance(&mut self) -> Token {
        let token = self.tokens[0];
        if token.kind != Kind::End {
            self.tokens = &self.tokens[1..];
        }
        token
    }

    fn expect(&mut self, kind: Kind) -> Result<(), Box<Diagnostic>> {
        match self.advance() {
            token if token.kind == kind => Ok(()),
            token => fault(token, format!("expected '{}'", kind.punctuation().unwrap_or(""))),
        }
    }

    /// Operators of at least this precedence. Only a `live` division by zero is an error.
    fn expression(&mut self, least: u8, live: bool) -> Evaluated {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return fault(self.tokens[0], format!("nesting is more than {} deep", limits::NESTING));
        }
        let mut left = self.operand(live)?;
        loop {
            let (token, truth) = (self.tokens[0], left.bits != 0);
            if token.kind == Kind::Question && least <= 1 {
                self.advance();
                let yes = self.expression(0, live && truth)?;
                self.expect(Kind::Colon)?;
                let no = self.expression(1, live && !truth)?;
                let bits = if truth { yes.bits } else { no.bits };
                left = Integer { bits, unsigned: yes.unsigned || no.unsigned };
                continue;
            }
            let Some(op) = BinaryOp::of(token.kind).filter(|op| op.precedence() >= least) else {
                self.depth -= 1;
                return Ok(left);
            };
            self.advance();
            let decided = matches!((op, truth), (BinaryOp::And, false) | (BinaryOp::Or, true));
            let right = self.expression(op.precedence() + 1, live && !decided)?;
            if live && right.bits == 0 && matches!(op, BinaryOp::Divide | BinaryOp::Remainder) {
                return fault(token, "division by zero in preprocessor expression");
            }
            left = apply(op, left, right);
        }
    }

    fn operand(&mut self, live: bool) -> Evaluated {
        let token = self.advance();
        let text = token.text(self.symbols);
        Ok(match token.kind {
            Kind::True | Kind::False => (token.kind == Kind::True).into(),
            Kind::Identifier if self.tokens[0].kind == Kind::LeftParen => {
                return fault(token, format!("function-like macro '{text}' is not defined"));
            }
            Kind::Identifier => (text == "true").into(),
            Kind::Number => {
                match literal::numeral(text).or_else(|message| fault(token, message))? {
                    Numeral::Integer { value, unsigned, .. } => {
                        Integer { bits: value, unsigned: unsigned || i64::try_from(value).is_err() }
                    }
                    Numeral::Float { .. } => {
                        return fault(token, "floating constant in preprocessor expression");
                    }
                }
            }
            Kind::Character => {
                let value = literal::character(text).or_else(|message| fault(token, message))?;
                Integer { bits: value as u64, unsigned: false }
            }
            Kind::LeftParen => {
                let inner = self.expression(0, live)?;
                self.expect(Kind::RightParen)?;
                inner
            }
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let value = self.expression(u8::MAX, live)?;
                match token.kind {
                    Kind::Minus => Integer { bits: value.bits.wrapping_neg(), ..value },
                    Kind::Tilde => Integer { bits: !value.bits, ..value },
                    Kind::Bang => (value.bits == 0).into(),
                    _ => value,
                }
            }
            _ => return fault(token, "expected a value in preprocessor expression"),
        })
    }
}

fn apply(op: BinaryOp, left: Integer, right: Integer) -> Integer {
    let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
    let unsigned = left.unsigned || right.unsigned && !is_shift;
    let widen = |bits: u64| if unsigned { i128::from(bits) } else { i128::from(bits as i64) };
    let (a, b) = (widen(left.bits), widen(right.bits));
    let result = match op {
        BinaryOp::Comma => return right,
        BinaryOp::Or => return (a != 0 || b != 0).into(),
        BinaryOp::And => return (a != 0 && b != 0).into(),
        BinaryOp::Equal => return (a == b).into(),
        BinaryOp::NotEqual => return (a != b).into(),
        BinaryOp::Less => return (a < b).into(),
        BinaryOp::Greater => return (a > b).into(),
        BinaryOp::LessEqual => return (a <= b).into(),
        BinaryOp::GreaterEqual => return (a >= b).into(),
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::BitAnd => a & b,
        BinaryOp::ShiftLeft => a << right.bits.min(64),
        BinaryOp::ShiftRight => a >> right.bits.min(64),
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide => a.checked_div(b).unwrap_or(0),
        BinaryOp::Remainder => a.checked_rem(b).unwrap_or(0),
    };
    Integer { bits: result as u64, unsigned }
}
