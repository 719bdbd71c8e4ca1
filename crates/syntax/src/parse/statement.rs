//! Statements.

use super::{Parsed, Parser, Reported};
use crate::Kind;
use crate::ast::{Expr, Label, Loop, Statement, StatementKind};

impl Parser<'_> {
    /// block: `{` statement* `}`
    pub(super) fn block(&mut self) -> Parsed<Vec<Statement>> {
        self.expect(Kind::LeftBrace)?;
        self.scoped(|this| {
            this.until_brace(|this| {
                this.contract_pragma().map_or_else(|| this.statement_kind(), Ok)
            })
        })
    }

    /// Reads elements up to and past a `}`, recovering from errors in them.
    pub(super) fn until_brace(
        &mut self,
        element: fn(&mut Self) -> Parsed<StatementKind>,
    ) -> Parsed<Vec<Statement>> {
        let open = self.previous_span();
        let mut statements = Vec::new();
        while !self.eat(Kind::RightBrace) {
            if self.kind() == Kind::End {
                return self.fail(open, "this '{' is never closed");
            }
            let (start, span) = (self.position, self.span());
            let kind = element(self).unwrap_or_else(|Reported| {
                self.recover(start);
                StatementKind::Invalid
            });
            // Only a pragma takes no token. Anything else that took none would repeat for ever.
            if self.position == start && !matches!(kind, StatementKind::Contract(_)) {
                return self.expected("a statement or a declaration");
            }
            statements.push(Statement { kind, span });
        }
        Ok(statements)
    }

    pub(super) fn contract_pragma(&mut self) -> Option<StatementKind> {
        self.pass_pragmas();
        self.contract.take().map(StatementKind::Contract)
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let span = self.span();
        Ok(Statement { kind: self.statement_kind()?, span })
    }

    /// The statement that a branch or a loop controls.
    fn body(&mut self) -> Parsed<Statement> {
        let body = self.statement()?;
        if matches!(body.kind, StatementKind::Declaration(_) | StatementKind::StaticAssert(_)) {
            self.diagnostics.error(body.span, "a declaration is not a statement; put it in braces");
        }
        Ok(body)
    }

    fn statement_kind(&mut self) -> Parsed<StatementKind> {
        self.nested(|this| {
            this.skip_statement_attributes()?;
            match this.kind() {
                Kind::LeftBrace => this.block().map(StatementKind::Block),
                Kind::If => this.if_statement(),
                Kind::Switch => {
                    this.advance();
                    Ok(StatementKind::Switch(Box::new((this.condition()?, this.body()?))))
                }
                Kind::While | Kind::Do | Kind::For => this.scoped(Self::loop_statement),
                Kind::Goto | Kind::Break | Kind::Continue | Kind::Return => this.jump(),
                Kind::LocalLabels => {
                    this.advance();
                    this.list(Kind::Semicolon, Self::name).map(StatementKind::LocalLabels)
                }
                _ if this.begins_label() => this.labeled(),
                _ if this.is_assembly() => this.assembly(),
                _ => this.simple_statement(),
            }
        })
    }

    /// Hints such as `opencl_unroll_hint` and `fallthrough` are dropped; a declaration keeps its own.
    fn skip_statement_attributes(&mut self) -> Parsed<()> {
        while self.eat(Kind::Extension) {}
        if matches!(self.kind(), Kind::Attribute | Kind::LeftBracket) {
            let start = self.position;
            self.attributes(&mut Vec::new())?;
            if self.begins_specifiers(0) {
                self.position = start;
            }
        }
        Ok(())
    }

    fn is_assembly(&self) -> bool {
        self.kind() == Kind::Asm
            || self.ahead(1).kind == Kind::Volatile && self.token().text(self.symbols) == "asm"
    }

    /// Assembly with no instructions only hinders an optimiser, and is dropped with its operands.
    fn assembly(&mut self) -> Parsed<StatementKind> {
        let start = self.advance().span();
        self.eat(Kind::Volatile);
        self.expect(Kind::LeftParen)?;
        if self.advance().text(self.symbols) != "\"\""
            || !matches!(self.kind(), Kind::Colon | Kind::RightParen)
        {
            return self.fail(start, "inline assembly is not supported");
        }
        self.skip_past(Kind::LeftParen, Kind::RightParen)?;
        self.semicolon("statement").map(|()| StatementKind::Empty)
    }

    /// declaration | static assertion | [expression] `;`
    fn simple_statement(&mut self) -> Parsed<StatementKind> {
        if let Some(kind) = self.assertion_or_nothing() {
            return kind;
        }
        if self.begins_specifiers(0) || self.is_unknown_type(true) {
            return self.declaration();
        }
        let expression = self.expression()?;
        self.semicolon("expression")?;
        Ok(StatementKind::Expr(expression))
    }

    fn condition(&mut self) -> Parsed<Expr> {
        self.parenthesized(Self::expression)
    }

    /// if: `if` condition statement (`else` `if` condition statement)* [`else` statement]
    fn if_statement(&mut self) -> Parsed<StatementKind> {
        let mut arms = Vec::with_capacity(1);
        while self.eat(Kind::If) {
            arms.push((self.condition()?, self.body()?));
            if !self.eat(Kind::Else) {
                return Ok(StatementKind::If { arms, otherwise: None });
            }
        }
        Ok(StatementKind::If { arms, otherwise: Some(Box::new(self.body()?)) })
    }

    /// `while` condition statement | `do` statement `while` condition `;`
    /// | `for` `(` simple statement [expression] `;` [expression] `)` statement
    fn loop_statement(&mut self) -> Parsed<StatementKind> {
        let keyword = self.advance().kind;
        let (mut start, mut step) = (None, None);
        let (condition, body) = match keyword {
            Kind::While => (Some(self.condition()?), self.body()?),
            Kind::Do => {
                let body = self.body()?;
                if !self.eat(Kind::While) {
                    return self.expected("'while'");
                }
                let condition = self.condition()?;
                self.semicolon("do/while statement")?;
                (Some(condition), body)
            }
            _ => {
                self.expect(Kind::LeftParen)?;
                let span = self.span();
                start = Some(Statement { kind: self.simple_statement()?, span });
                let condition = self.expression_before(Kind::Semicolon)?;
                step = self.expression_before(Kind::RightParen)?;
                (condition, self.body()?)
            }
        };
        Ok(StatementKind::Loop(Box::new(Loop {
            start,
            condition,
            step,
            body,
            tests_first: keyword != Kind::Do,
        })))
    }

    fn expression_before(&mut self, end: Kind) -> Parsed<Option<Expr>> {
        let expression = (self.kind() != end).then(|| self.expression()).transpose()?;
        self.expect(end)?;
        Ok(expression)
    }

    /// jump: (`goto` name | `break` | `continue` | `return` [expression]) `;`
    fn jump(&mut self) -> Parsed<StatementKind> {
        let kind = match self.advance().kind {
            Kind::Goto => StatementKind::Goto(self.name()?),
            Kind::Break => StatementKind::Break,
            Kind::Continue => StatementKind::Continue,
            _ => StatementKind::Return(
                (self.kind() != Kind::Semicolon).then(|| self.expression()).transpose()?,
            ),
        };
        self.semicolon("statement")?;
        Ok(kind)
    }

    fn begins_label(&self) -> bool {
        match self.kind() {
            Kind::Identifier => self.ahead(1).kind == Kind::Colon,
            kind => matches!(kind, Kind::Case | Kind::Default),
        }
    }

    /// labeled: ((name | `case` range | `default`) `:`)+ [statement]
    fn labeled(&mut self) -> Parsed<StatementKind> {
        let mut labels = Vec::new();
        while self.begins_label() {
            let span = self.span();
            let label = if self.eat(Kind::Case) {
                Label::Case(self.range()?)
            } else if self.eat(Kind::Default) {
                Label::Default
            } else {
                Label::Named(self.name()?)
            };
            labels.push((label, self.since(span)));
            self.expect(Kind::Colon)?;
        }
        let statement = match self.kind() {
            Kind::RightBrace => Statement { kind: StatementKind::Empty, span: self.span() },
            _ => self.statement()?,
        };
        Ok(StatementKind::Labeled(labels, Box::new(statement)))
    }
}
