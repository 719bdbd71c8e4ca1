//! A recursive-descent parser, with one function for each rule of the grammar.
//!
//! After a syntax error it skips to the end of the statement or declaration and carries on.

mod declaration;
mod expression;
mod specifier;
mod statement;

use crate::ast::{Item, Name};
use crate::preprocess::Pragma;
use crate::{
    Diagnostic, Diagnostics, Dialect, Kind, Preprocessed, Span, Symbol, SymbolMap, Symbols, Token,
    limits,
};

/// A syntax error that has been reported.
struct Reported;

type Parsed<T> = Result<T, Reported>;

/// Most lists in a tree have one element, for which `Vec::push` would allocate room for four.
fn push<T>(list: &mut Vec<T>, element: T) {
    if list.is_empty() {
        list.reserve_exact(1);
    }
    list.push(element);
}

/// Yields the items of a translation unit, one at a time.
pub struct Parser<'a> {
    tokens: &'a [Token],
    symbols: &'a Symbols,
    dialect: &'a dyn Dialect,
    diagnostics: &'a Diagnostics,
    position: usize,
    depth: u32,
    /// Whether each name is a type, where that is known.
    is_type: SymbolMap<Option<bool>>,
    /// What `is_type` held for the names that open scopes have declared.
    shadowed: Vec<(Symbol, Option<bool>)>,
    /// The pragmas not yet passed.
    pragmas: &'a [(usize, Pragma)],
    pack: Option<u32>,
    /// An `FP_CONTRACT` pragma that has been passed but is not yet in the tree.
    contract: Option<bool>,
}

impl Iterator for Parser<'_> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        while self.kind() != Kind::End && !self.diagnostics.stopped() {
            let start = self.position;
            match self.item() {
                Ok(item) => return Some(item),
                Err(Reported) => {
                    self.recover(start);
                    self.eat(Kind::RightBrace);
                }
            }
        }
        None
    }
}

impl<'a> Parser<'a> {
    pub fn new(
        unit: &'a Preprocessed,
        dialect: &'a dyn Dialect,
        diagnostics: &'a Diagnostics,
    ) -> Self {
        Self {
            tokens: &unit.tokens,
            symbols: &unit.symbols,
            dialect,
            diagnostics,
            position: 0,
            depth: 0,
            is_type: SymbolMap::default(),
            shadowed: Vec::new(),
            pragmas: &unit.pragmas,
            pack: None,
            contract: None,
        }
    }

    fn token(&self) -> Token {
        self.tokens[self.position]
    }

    fn kind(&self) -> Kind {
        self.tokens[self.position].kind
    }

    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    fn span(&self) -> Span {
        self.token().span()
    }

    fn previous_span(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span()
    }

    /// From `start` to the end of the last token read.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous_span())
    }

    fn advance(&mut self) -> Token {
        let token = self.token();
        if token.kind != Kind::End {
            self.position += 1;
        }
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        // Adding the comparison's result to the position goes wrong in optimised builds of Rust 1.95.
        if self.kind() != kind {
            return false;
        }
        self.position += 1;
        true
    }

    fn fail<T>(&self, span: Span, message: impl Into<String>) -> Parsed<T> {
        self.diagnostics.error(span, message);
        Err(Reported)
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.kind() {
            Kind::End => {
                self.fail(self.previous_span().after(), format!("expected {what} at end of input"))
            }
            _ => self.fail(
                self.span(),
                format!("expected {what} before '{}'", self.token().text(self.symbols)),
            ),
        }
    }

    fn expect(&mut self, kind: Kind) -> Parsed<()> {
        match self.eat(kind) {
            true => Ok(()),
            false => self.expected(&format!("'{}'", kind.punctuation().unwrap_or_default())),
        }
    }

    /// A `;` that is missing at the end of a line is reported there, and taken as read.
    fn semicolon(&mut self, after: &str) -> Parsed<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        if !self.token().has(Token::FIRST) && self.kind() != Kind::RightBrace {
            return self.expected("';'");
        }
        let error =
            Diagnostic::error(self.previous_span().after(), format!("expected ';' after {after}"));
        self.diagnostics.report(error.help("add ';' here"));
        Ok(())
    }

    fn name(&mut self) -> Parsed<Name> {
        let token = self.token();
        if self.eat(Kind::Identifier) {
            return Ok(Name { symbol: token.symbol, span: token.span() });
        }
        self.expected("a name")
    }

    fn optional_name(&mut self) -> Option<Name> {
        (self.kind() == Kind::Identifier).then(|| self.name().ok())?
    }

    fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Kind::LeftParen)?;
        let result = inner(self)?;
        self.expect(Kind::RightParen)?;
        Ok(result)
    }

    /// Elements between commas, up to and past `close`. Only a brace may follow a comma.
    fn list<T>(
        &mut self,
        close: Kind,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut elements = Vec::new();
        while self.kind() != close || (close != Kind::RightBrace && !elements.is_empty()) {
            push(&mut elements, element(self)?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(close)?;
        Ok(elements)
    }

    /// Skips to the end of a bracket that is open.
    fn skip_past(&mut self, open: Kind, close: Kind) -> Parsed<()> {
        let mut depth = 0_usize;
        while self.kind() != Kind::End && (depth > 0 || self.kind() != close) {
            let kind = self.advance().kind;
            depth = depth + usize::from(kind == open) - usize::from(kind == close);
        }
        self.expect(close)
    }

    /// Every cycle in the grammar passes through here.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deepen()?;
        let result = inner(self);
        self.depth = depth;
        result
    }

    /// Adds a level, until the enclosing call of [`Self::nested`] ends.
    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            self.diagnostics
                .fatal(self.span(), format!("nesting is more than {} deep", limits::NESTING));
            return Err(Reported);
        }
        Ok(())
    }

    /// Skips the rest of the statement or declaration that began at `start`.
    fn recover(&mut self, start: usize) {
        if self.diagnostics.stopped() {
            self.position = self.tokens.len() - 1;
            return;
        }
        let failed_at = std::mem::replace(&mut self.position, start);
        let mut braces = 0_usize;
        loop {
            let is_past = self.position >= failed_at;
            match self.kind() {
                Kind::End => return,
                Kind::RightBrace if braces == 0 => return,
                Kind::LeftBrace => braces += 1,
                Kind::RightBrace => braces -= 1,
                _ => {}
            }
            let ends = match self.advance().kind {
                Kind::Semicolon => true,
                Kind::RightBrace => !matches!(
                    self.kind(),
                    Kind::Else | Kind::Semicolon | Kind::Comma | Kind::RightParen
                ),
                _ => false,
            };
            // A semicolon in the head of a `for` does not end it.
            if ends
                && is_past
                && braces == 0
                && (self.tokens[start].kind != Kind::For || self.token().has(Token::FIRST))
            {
                return;
            }
        }
    }

    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.shadowed.len();
        let result = inner(self);
        for (symbol, was_type) in self.shadowed.drain(outer..).rev() {
            self.is_type[symbol] = was_type;
        }
        result
    }

    fn declare(&mut self, name: Option<Name>, is_type: bool) {
        if let Some(Name { symbol, .. }) = name {
            self.shadowed.push((symbol, self.is_type[symbol].replace(is_type)));
        }
    }

    fn names_type(&mut self, symbol: Symbol) -> bool {
        *self.is_type[symbol].get_or_insert_with(|| self.dialect.names_type(&self.symbols[symbol]))
    }

    /// Takes note of the pragmas that come before the current token.
    fn pass_pragmas(&mut self) {
        while let [(position, pragma), rest @ ..] = self.pragmas
            && *position <= self.position
        {
            match *pragma {
                Pragma::Pack(pack) => self.pack = pack,
                Pragma::Contract(contract) => self.contract = Some(contract),
            }
            self.pragmas = rest;
        }
    }

    fn refuse_pipes<T>(&self) -> Parsed<T> {
        self.fail(self.span(), "pipes are not supported")
    }

    fn refuse_blocks<T>(&self) -> Parsed<T> {
        self.fail(self.span(), "blocks and device-side enqueue are not supported")
    }
}
