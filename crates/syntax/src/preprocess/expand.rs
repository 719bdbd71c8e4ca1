//! Macro expansion.

use std::ops::Range;

use smallvec::SmallVec;

use super::Preprocessor;
use super::define::{Computed, Definition, Meaning};
use crate::lexer::Lexer;
use crate::token::spell;
use crate::{Diagnostic, Kind, Symbol, Token, limits};

/// Tokens to be read before whatever lies under them.
pub(super) struct Context {
    tokens: Vec<Token>,
    next: usize,
    /// The macro that they replace. Without one they end in [`Kind::End`], which is never passed.
    name: Option<Symbol>,
}

/// The arguments of one macro call, as ranges of `tokens`.
#[derive(Default)]
struct Arguments {
    tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 8]>,
    /// Each argument after its own expansion, once that has been needed.
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
}

impl Preprocessor<'_> {
    /// The next token, not expanded.
    #[inline]
    pub(super) fn read(&mut self) -> Token {
        if let Some(token) = self.unread.take() {
            return token;
        }
        while let Some(context) = self.contexts.last_mut() {
            let Some(&(mut token)) = context.tokens.get(context.next) else {
                self.pop_context();
                continue;
            };
            if token.kind == Kind::End || self.diagnostics.stopped() {
                return Token { kind: Kind::End, ..token };
            }
            context.next += 1;
            if token.kind == Kind::Identifier && self.names[token.symbol].hidden {
                token.flags |= Token::HIDDEN;
            }
            return token;
        }
        self.read_file()
    }

    fn pop_context(&mut self) {
        if let Some(context) = self.contexts.pop() {
            if let Some(name) = context.name {
                self.names[name].hidden = false;
            }
            self.recycle(context.tokens);
        }
    }

    fn buffer(&mut self) -> Vec<Token> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    fn recycle(&mut self, mut buffer: Vec<Token>) {
        buffer.clear();
        self.spare_buffers.push(buffer);
    }

    /// The next token that calls no macro.
    pub(super) fn expanded(&mut self) -> Token {
        let mut spacing = 0;
        loop {
            let mut token = self.read();
            token.flags |= spacing;
            if token.kind != Kind::Identifier || token.has(Token::HIDDEN) {
                return token;
            }
            match self.meaning(token.symbol) {
                Meaning::Macro(definition) => {
                    let definition = definition.clone();
                    if !self.call(token, &definition) {
                        return token;
                    }
                    spacing = token.flags & Token::SPACED;
                }
                &Meaning::Computed(computed) => return self.compute(token, computed),
                _ => return token,
            }
        }
    }

    /// Lets `read` see these tokens and nothing after them.
    pub(super) fn confined<T>(
        &mut self,
        tokens: &[Token],
        end: Token,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let depth = self.contexts.len();
        let mut buffer = self.buffer();
        buffer.extend_from_slice(tokens);
        buffer.push(Token { kind: Kind::End, ..end });
        self.contexts.push(Context { tokens: buffer, next: 0, name: None });
        let result = read(self);
        self.unread = None;
        while self.contexts.len() > depth {
            self.pop_context();
        }
        result
    }

    /// Appends the full expansion of some tokens.
    pub(super) fn expand_into(&mut self, tokens: &[Token], end: Token, output: &mut Vec<Token>) {
        if self.spent.argument_nesting == limits::ARGUMENT_NESTING {
            let message =
                format!("macro calls are nested more than {} deep", limits::ARGUMENT_NESTING);
            return self.diagnostics.fatal(end.span(), message);
        }
        self.spent.argument_nesting += 1;
        self.confined(tokens, end, |this| {
            output.extend(
                std::iter::repeat_with(|| this.expanded())
                    .take_while(|token| token.kind != Kind::End),
            );
        });
        self.spent.argument_nesting -= 1;
    }

    /// Replaces a macro call by its expansion; false if the name is not followed by a call.
    fn call(&mut self, name: Token, definition: &Definition) -> bool {
        if self.contexts.is_empty() {
            self.spent.before_this_call = self.spent.expansion_tokens;
        }
        let mut arguments = Arguments::default();
        if let Some(count) = definition.parameter_count {
            let next = self.read();
            if next.kind != Kind::LeftParen {
                self.unread = Some(next);
                return false;
            }
            arguments.tokens = self.buffer();
            if !self.collect_arguments(name, definition, count, &mut arguments) {
                return true;
            }
        }
        let expansion = self.sources.expand(name.symbol, name.span());
        let mut tokens = self.buffer();
        self.substitute(name, expansion, &definition.body, definition, &mut arguments, &mut tokens);
        self.spend_tokens(1 + definition.body.len() + arguments.tokens.len(), name);
        if definition.parameter_count.is_some() {
            self.recycle(arguments.tokens);
        }
        self.names[name.symbol].hidden = true;
        self.contexts.push(Context { tokens, next: 0, name: Some(name.symbol) });
        true
    }

    /// False once a limit has been passed.
    fn spend_tokens(&mut self, count: usize, name: Token) -> bool {
        self.spent.expansion_tokens += count;
        let total = self.spent.expansion_tokens;
        if total - self.spent.before_this_call > limits::EXPANSION_TOKENS {
            let message =
                format!("this macro expands to more than {} tokens", limits::EXPANSION_TOKENS);
            self.diagnostics.fatal(name.span(), message);
        } else if total > limits::TOTAL_EXPANSION_TOKENS {
            let message = format!(
                "the program's macros expand to more than {} tokens",
                limits::TOTAL_EXPANSION_TOKENS
            );
            self.diagnostics.fatal(name.span(), message);
        }
        !self.diagnostics.stopped()
    }

    /// Reads up to the closing parenthesis; false if the call is wrong.
    fn collect_arguments(
        &mut self,
        name: Token,
        definition: &Definition,
        count: usize,
        arguments: &mut Arguments,
    ) -> bool {
        let Arguments { tokens, written, expanded } = arguments;
        let (mut depth, mut start) = (0_usize, 0);
        loop {
            let token = self.read();
            match token.kind {
                Kind::End => {
                    let message =
                        format!("unterminated call to macro '{}'", name.text(&self.symbols));
                    self.diagnostics.fatal(name.span(), message);
                    return false;
                }
                Kind::LeftParen => depth += 1,
                Kind::RightParen if depth == 0 => break,
                Kind::RightParen => depth -= 1,
                Kind::Comma
                    if depth == 0 && !(definition.variadic && written.len() + 1 == count) =>
                {
                    written.push(start..tokens.len());
                    start = tokens.len();
                    continue;
                }
                _ => {}
            }
            tokens.push(token);
        }
        if count > 0 || !tokens.is_empty() || !written.is_empty() {
            written.push(start..tokens.len());
        }
        if definition.variadic && written.len() + 1 == count {
            written.push(0..0);
        }
        if written.len() != count {
            let message = format!(
                "too {} arguments to macro '{}': expected {}, have {}",
                if written.len() < count { "few" } else { "many" },
                name.text(&self.symbols),
                count - usize::from(definition.variadic),
                written.len(),
            );
            let error = Diagnostic::error(name.span(), message);
            self.diagnostics.report(error.note(definition.span, "the macro is defined here"));
            return false;
        }
        expanded.resize(count, None);
        self.spend_tokens(tokens.len(), name)
    }

    /// Appends `body` with its parameters replaced and its `#` and `##` carried out.
    fn substitute(
        &mut self,
        name: Token,
        expansion: u32,
        body: &[Token],
        definition: &Definition,
        arguments: &mut Arguments,
        output: &mut Vec<Token>,
    ) {
        let variadic = arguments.written.len().checked_sub(1).filter(|_| definition.variadic);
        // Where the left operand of a `##` would begin, and whether one has just been passed.
        let (mut left_start, mut pasting) = (output.len(), false);
        let mut next = 0;
        while let Some(&token) = body.get(next) {
            next += 1;
            let token = Token { expansion, ..token };
            let start = output.len();
            match token.kind {
                Kind::HashHash => {
                    pasting = true;
                    continue;
                }
                Kind::Hash if definition.parameter_count.is_some() => {
                    let argument = arguments.written[body[next].symbol.0 as usize].clone();
                    next += 1;
                    output.push(self.stringify(&arguments.tokens[argument], token));
                }
                Kind::Parameter => {
                    let index = token.symbol.0 as usize;
                    let pasted =
                        pasting || body.get(next).is_some_and(|next| next.kind == Kind::HashHash);
                    let argument = match pasted {
                        true => arguments.written[index].clone(),
                        false => self.expanded_argument(name, arguments, index),
                    };
                    // GNU: `, ## __VA_ARGS__` pastes nothing, but loses its comma if there is nothing.
                    if pasting && variadic == Some(index) && body[next - 3].kind == Kind::Comma {
                        pasting = false;
                        output.truncate(start - usize::from(argument.is_empty()));
                    }
                    if !self.spend_tokens(argument.len(), name) {
                        return;
                    }
                    output.extend_from_slice(&arguments.tokens[argument]);
                    if let Some(first) = output.get_mut(start) {
                        *first = first.spaced_like(token);
                    }
                }
                Kind::Identifier => match variadic
                    .and_then(|index| Some((index, self.optional(token, &body[next..])?)))
                {
                    Some((index, optional)) => {
                        next += optional.len() + 2;
                        if !self.expanded_argument(name, arguments, index).is_empty() {
                            self.substitute(
                                name, expansion, optional, definition, arguments, output,
                            );
                        }
                    }
                    None => output.push(token),
                },
                _ => output.push(token),
            }
            if !std::mem::take(&mut pasting) {
                left_start = start.min(output.len());
            } else if left_start < start
                && start < output.len()
                && let Some(joined) = self.paste(output[start - 1], output[start])
            {
                output[start - 1] = joined;
                output.remove(start);
            }
        }
    }

    /// The tokens in the parentheses of a well-formed `__VA_OPT__`, given what follows its name.
    fn optional<'t>(&self, name: Token, after: &'t [Token]) -> Option<&'t [Token]> {
        let is_name = |token: &Token| {
            token.kind == Kind::Identifier && &self.symbols[token.symbol] == "__VA_OPT__"
        };
        if !is_name(&name) || after.first()?.kind != Kind::LeftParen {
            return None;
        }
        let mut depth = 0;
        let end = after.iter().take_while(|token| !is_name(token)).position(|token| {
            depth += i32::from(token.kind == Kind::LeftParen)
                - i32::from(token.kind == Kind::RightParen);
            depth == 0
        })?;
        Some(&after[1..end]).filter(|_| after[1].kind != Kind::HashHash)
    }

    fn expanded_argument(
        &mut self,
        name: Token,
        arguments: &mut Arguments,
        index: usize,
    ) -> Range<usize> {
        if let Some(range) = &arguments.expanded[index] {
            return range.clone();
        }
        let mut range = arguments.written[index].clone();
        let written = &arguments.tokens[range.clone()];
        if written
            .iter()
            .any(|token| token.kind == Kind::Identifier && self.is_defined(token.symbol))
        {
            let mut expanded = self.buffer();
            self.expand_into(written, name, &mut expanded);
            range = arguments.tokens.len()..arguments.tokens.len() + expanded.len();
            arguments.tokens.extend_from_slice(&expanded);
            self.recycle(expanded);
        }
        arguments.expanded[index] = Some(range.clone());
        range
    }

    /// A token that was not written, at the place of one that was.
    fn made(&mut self, kind: Kind, text: &str, place: Token) -> Token {
        self.spend_bytes(text.len(), place.span());
        Token { kind, symbol: self.symbols.intern(text), ..place }
    }

    fn stringify(&mut self, tokens: &[Token], hash: Token) -> Token {
        let mut text = String::from('"');
        for (index, token) in tokens.iter().enumerate() {
            if index > 0 && token.has(Token::SPACED) {
                text.push(' ');
            }
            match token.kind {
                Kind::String | Kind::Character => text += &escape(token.text(&self.symbols)),
                _ => text += token.text(&self.symbols),
            }
            if text.len() > limits::SOURCE_BYTES {
                break;
            }
        }
        self.made(Kind::String, &(text + "\""), hash)
    }

    fn paste(&mut self, left: Token, right: Token) -> Option<Token> {
        let text = [left.text(&self.symbols), right.text(&self.symbols)].concat();
        let place = Token { flags: left.flags & Token::SPACED, ..left };
        if (left.kind, right.kind) == (Kind::Identifier, Kind::Identifier) {
            return Some(self.made(Kind::Identifier, &text, place));
        }
        self.spend_bytes(text.len(), left.span());
        if !text.starts_with("/*") {
            let mut lexer = Lexer::new(text.as_str().into(), 0, self.diagnostics);
            let Token { kind, symbol, start, .. } = lexer.next(&mut self.symbols, true);
            if start == 0 && lexer.position() as usize == text.len() {
                return Some(Token { kind, symbol, ..place });
            }
        }
        self.diagnostics
            .error(left.span(), format!("pasting formed '{text}', which is not a token"));
        None
    }

    fn compute(&mut self, name: Token, computed: Computed) -> Token {
        let value = match computed {
            Computed::File => {
                let text = format!("\"{}\"", escape(self.sources.locate(name.span()).file));
                return self.made(Kind::String, &text, name);
            }
            Computed::Line => self.sources.locate(name.span()).line,
            Computed::Counter => {
                self.counter += 1;
                self.counter - 1
            }
            Computed::IncludeLevel => self.includers.len() as u32,
            _ => self.answer(name, computed).into(),
        };
        self.made(Kind::Number, &value.to_string(), name)
    }

    /// The value of a `__has_…(operand)`.
    fn answer(&mut self, name: Token, question: Computed) -> bool {
        let Some(operand) = self.parenthesized(name) else { return false };
        let text = spell(&operand, &self.symbols);
        match question {
            Computed::HasInclude { next } => {
                self.header_name(&operand, name).is_some_and(|(header, quoted)| {
                    self.find_header(header, quoted, next, name.span()).is_some()
                })
            }
            Computed::HasBuiltin => self.dialect.has_builtin(&text),
            Computed::HasAttribute => self.dialect.has_attribute(&text),
            _ => matches!(
                &*text,
                "c_static_assert"
                    | "c_alignas"
                    | "c_alignof"
                    | "c_generic_selections"
                    | "attribute_overloadable"
                    | "attribute_ext_vector_type"
            ),
        }
    }

    /// The tokens between the parentheses that must follow an operator's name.
    pub(super) fn parenthesized(&mut self, name: Token) -> Option<Vec<Token>> {
        let mut operand = Vec::new();
        let mut depth = 0;
        loop {
            let token = self.read();
            match token.kind {
                Kind::LeftParen => depth += 1,
                Kind::RightParen if depth == 1 => {
                    return self.spend_tokens(operand.len(), name).then(|| operand.split_off(1));
                }
                Kind::RightParen if depth > 1 => depth -= 1,
                _ if depth == 0 || token.kind == Kind::End => {
                    self.unread = Some(token);
                    let message =
                        format!("'{}' needs an operand in parentheses", name.text(&self.symbols));
                    self.diagnostics.error(name.span(), message);
                    return None;
                }
                _ => {}
            }
            operand.push(token);
        }
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
