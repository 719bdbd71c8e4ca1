//! Directives, other than macro definitions and pragmas.

use super::Preprocessor;
use crate::token::spell;
use crate::{Diagnostic, Kind, Severity, Span, Token, limits, literal};

/// An `#if` whose `#endif` has not been met.
pub(super) struct Conditional {
    pub span: Span,
    /// One of its groups has been included.
    taken: bool,
    has_else: bool,
}

impl Preprocessor<'_> {
    /// Carries out the directive whose `#` has been read.
    pub(super) fn directive(&mut self) {
        let name = self.read_line();
        match name.text(&self.symbols) {
            "" => {}
            "define" => self.define(),
            "undef" => self.undefine(),
            "include" => return self.include(name, false),
            "include_next" => return self.include(name, true),
            "if" | "ifdef" | "ifndef" => {
                let taken = self.test(name);
                self.file.conditionals.push(Conditional {
                    span: name.span(),
                    taken,
                    has_else: false,
                });
                if !taken {
                    self.skip_groups();
                }
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                if !self.end_group(name) {
                    self.skip_groups();
                }
            }
            "pragma" => {
                let tokens = self.rest_of_line();
                self.pragma(&tokens);
            }
            "line" => self.line(name, None),
            word @ ("error" | "warning") => {
                let severity = if word == "error" { Severity::Error } else { Severity::Warning };
                let tokens = self.rest_of_line();
                let message = match tokens.is_empty() {
                    true => format!("#{}", name.text(&self.symbols)),
                    false => spell(&tokens, &self.symbols),
                };
                self.diagnostics.report(Diagnostic::new(severity, name.span(), message));
            }
            "ident" | "sccs" => {}
            _ if name.kind == Kind::Number => self.line(name, Some(name)),
            word => self
                .diagnostics
                .error(name.span(), format!("invalid preprocessing directive '#{word}'")),
        }
        self.file.lexer.skip_line();
    }

    pub(super) fn expect_line_end(&mut self, directive: &str) {
        let token = self.read_line();
        if token.kind != Kind::End {
            self.diagnostics
                .warning(token.span(), format!("extra tokens at end of #{directive} directive"));
            self.file.lexer.skip_line();
        }
    }

    /// Whether the group that a directive begins is included, given that no earlier one was.
    fn test(&mut self, directive: Token) -> bool {
        let (word, wanted) = match directive.text(&self.symbols) {
            "else" => return true,
            "ifdef" | "elifdef" => ("ifdef", true),
            "ifndef" | "elifndef" => ("ifndef", false),
            _ => return self.condition(directive),
        };
        let Some(name) = self.macro_name() else { return false };
        self.expect_line_end(word);
        self.is_defined(name.symbol) == wanted
    }

    /// Handles an `#elif`, `#else` or `#endif`, and tells whether the text after it is included.
    fn end_group(&mut self, directive: Token) -> bool {
        let word = directive.text(&self.symbols);
        let Some(mut open) = self.file.conditionals.pop() else {
            self.diagnostics.error(directive.span(), format!("#{word} without #if"));
            return true;
        };
        if word == "endif" {
            return true;
        }
        if open.has_else {
            self.diagnostics.error(directive.span(), format!("#{word} after #else"));
        }
        open.has_else = word == "else";
        let included = !open.taken && self.test(directive);
        open.taken |= included;
        self.file.conditionals.push(open);
        included
    }

    /// Passes excluded groups, up to the directive that includes text again.
    fn skip_groups(&mut self) {
        let mut depth = 0_usize;
        while self.file.lexer.skip_to_directive() {
            let name = self.read_line();
            match name.text(&self.symbols) {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                word => {
                    let ends_group =
                        matches!(word, "elif" | "elifdef" | "elifndef" | "else" | "endif");
                    if ends_group && depth == 0 && self.end_group(name) {
                        return;
                    }
                }
            }
        }
    }

    fn include(&mut self, directive: Token, next: bool) {
        let span = directive.span();
        let bracketed = self.file.lexer.bracketed_name();
        let rest = self.rest_of_line();
        let name =
            bracketed.map(|name| (name, false)).or_else(|| self.header_name(&rest, directive));
        let Some((name, quoted)) = name else { return };
        self.spent.inclusions += 1;
        if self.includers.len() == limits::INCLUDE_DEPTH {
            let message = format!("#include is nested more than {} deep", limits::INCLUDE_DEPTH);
            let error = Diagnostic::new(Severity::Fatal, span, message);
            return self
                .diagnostics
                .report(error.help("a header that includes itself needs '#pragma once'"));
        }
        if self.spent.inclusions > limits::INCLUSIONS {
            return self
                .diagnostics
                .fatal(span, format!("more than {} files are included", limits::INCLUSIONS));
        }
        let Some(base) = self.find_header(name.clone(), quoted, next, span) else {
            let error = Diagnostic::new(Severity::Fatal, span, format!("'{name}' file not found"));
            return self.diagnostics.report(error.help("name its folder with the build option -I"));
        };
        self.note_inclusion(span, base);
        if !self.included_once.contains(&self.sources.file(base).path) {
            let includer = self.enter_file(base, span);
            self.includers.push(includer);
        }
    }

    /// The header that some tokens name once expanded, and whether it is in quotes.
    pub(super) fn header_name(
        &mut self,
        tokens: &[Token],
        directive: Token,
    ) -> Option<(String, bool)> {
        let mut expanded = Vec::new();
        self.expand_into(tokens, directive, &mut expanded);
        match expanded[..] {
            [Token { kind: Kind::String, symbol, .. }, ..] => {
                Some((self.symbols[symbol].trim_matches('"').to_string(), true))
            }
            [Token { kind: Kind::Less, .. }, ref name @ .., Token { kind: Kind::Greater, .. }] => {
                Some((spell(name, &self.symbols), false))
            }
            _ => {
                self.diagnostics.error(directive.span(), "expected \"FILENAME\" or <FILENAME>");
                None
            }
        }
    }

    /// The first position of a header, which is read at most once for each includer.
    pub(super) fn find_header(
        &mut self,
        name: String,
        quoted: bool,
        next: bool,
        cause: Span,
    ) -> Option<u32> {
        // The main file was not searched for, so nothing comes after it.
        let next = next && !self.includers.is_empty();
        let key = (name, (quoted || next).then(|| self.file.path.clone()), next);
        if let Some(&known) = self.headers.get(&key) {
            return known;
        }
        let header = match next {
            true => self.includes.find_next(&key.0, &self.file.path),
            false => self.includes.find(&key.0, key.1.as_deref()),
        };
        let base = header.map(|header| self.add_file(&header.path, &header.bytes, Some(cause)));
        self.headers.insert(key, base);
        base
    }

    /// `#line number ["file"]`, or GNU's `# number "file" flags`, whose number has been read.
    fn line(&mut self, directive: Token, number: Option<Token>) {
        let rest = self.rest_of_line();
        let mut tokens = Vec::from_iter(number);
        self.expand_into(&rest, directive, &mut tokens);
        let Some(Ok(number)) = tokens.first().map(|token| token.text(&self.symbols).parse()) else {
            return self.diagnostics.error(directive.span(), "#line needs a line number");
        };
        let name = tokens.get(1).filter(|token| token.kind == Kind::String).and_then(|token| {
            let mut bytes = Vec::new();
            literal::unescape(token.text(&self.symbols), &mut bytes).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        });
        self.sources.renumber(self.file.lexer.position(), number, name.as_deref());
    }
}
