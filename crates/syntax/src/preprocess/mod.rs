//! The preprocessor: translation phase 4.
//!
//! Tokens are read from a stack of macro expansions, and from the innermost file when that is empty.
//! A token's hide set (Prosser's name for the macros that it may no longer call) is the macros on
//! that stack, so it costs one flag for each macro and none for each token.

mod condition;
mod define;
mod directive;
mod expand;
mod pragma;
mod transcript;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::define::Meaning;
use self::directive::Conditional;
use self::expand::Context;
pub(crate) use self::pragma::Pragma;
pub use self::transcript::{Included, Transcript, Written, transcribe};
use crate::lexer::Lexer;
use crate::{
    Diagnostics, Dialect, Includes, Kind, Sources, Span, Symbol, SymbolMap, Symbols, Token, limits,
};

/// A macro given on the command line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum MacroOption {
    /// The text after `-D`: `NAME`, `NAME=value` or `NAME(x)=value`.
    Define(String),
    /// The name after `-U`.
    Undefine(String),
}

/// A translation unit, ready to parse.
pub struct Preprocessed {
    /// The last is [`Kind::End`].
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
    pub sources: Sources,
    /// Each with the index of the token that follows it.
    pub(crate) pragmas: Vec<(usize, Pragma)>,
}

impl Preprocessed {
    /// How many times each identifier occurs.
    pub fn mentions(&self) -> SymbolMap<u32> {
        let mut counts = SymbolMap::default();
        for token in self.tokens.iter().filter(|token| token.kind == Kind::Identifier) {
            counts[token.symbol] += 1;
        }
        counts
    }
}

pub fn preprocess(
    path: &str,
    source: &[u8],
    macros: &[MacroOption],
    includes: &dyn Includes,
    dialect: &dyn Dialect,
    diagnostics: &Diagnostics,
) -> Preprocessed {
    let mut preprocessor = Preprocessor::new(includes, dialect, diagnostics);
    preprocessor.run_file(path, source, macros);
    preprocessor.finish()
}

/// What the preprocessor knows of a name.
#[derive(Default)]
struct Name {
    meaning: Meaning,
    /// Its expansion is being read, so it is in the hide set of every token.
    hidden: bool,
    /// Its kind as the parser sees it, once known.
    kind: Option<Kind>,
}

/// A file being read.
struct Inclusion<'a> {
    lexer: Lexer<'a>,
    path: Rc<str>,
    conditionals: Vec<Conditional>,
}

/// A header's name, its includer if that matters, and whether the directive is `#include_next`.
type Search = (String, Option<Rc<str>>, bool);

struct Preprocessor<'a> {
    includes: &'a dyn Includes,
    dialect: &'a dyn Dialect,
    diagnostics: &'a Diagnostics,
    symbols: Symbols,
    sources: Sources,
    names: SymbolMap<Name>,
    /// What `#pragma push_macro` saved.
    saved_macros: FxHashMap<Symbol, Vec<Meaning>>,
    file: Inclusion<'a>,
    includers: Vec<Inclusion<'a>>,
    /// The first position of the header that each search led to.
    headers: FxHashMap<Search, Option<u32>>,
    /// The files that hold `#pragma once`.
    included_once: FxHashSet<Rc<str>>,
    contexts: Vec<Context>,
    /// A token that was read in search of a `(`.
    unread: Option<Token>,
    /// Emptied buffers, kept for their room.
    spare_buffers: Vec<Vec<Token>>,
    counter: u32,
    packing: pragma::Packing,
    spent: Spent,
    output: Vec<Token>,
    pragmas: Vec<(usize, Pragma)>,
    notes: Option<transcript::Notes>,
}

/// How much of each limit is used.
#[derive(Default)]
struct Spent {
    bytes: usize,
    inclusions: u32,
    argument_nesting: u32,
    expansion_tokens: usize,
    /// `expansion_tokens` when the outermost macro call began.
    before_this_call: usize,
}

impl<'a> Preprocessor<'a> {
    fn new(
        includes: &'a dyn Includes,
        dialect: &'a dyn Dialect,
        diagnostics: &'a Diagnostics,
    ) -> Self {
        let lexer = Lexer::new("".into(), 0, diagnostics);
        Self {
            includes,
            dialect,
            diagnostics,
            symbols: Symbols::default(),
            sources: Sources::default(),
            names: SymbolMap::default(),
            saved_macros: FxHashMap::default(),
            file: Inclusion { lexer, path: "".into(), conditionals: Vec::new() },
            includers: Vec::new(),
            headers: FxHashMap::default(),
            included_once: FxHashSet::default(),
            contexts: Vec::new(),
            unread: None,
            spare_buffers: Vec::new(),
            counter: 0,
            packing: pragma::Packing::default(),
            spent: Spent::default(),
            output: Vec::new(),
            pragmas: Vec::new(),
            notes: None,
        }
    }

    /// Gives the first position of the file.
    fn run_file(&mut self, path: &str, source: &[u8], macros: &[MacroOption]) -> u32 {
        self.sources.add("<built-in>", b"");
        for option in macros {
            self.apply_option(option);
        }
        let base = self.add_file(path, source, None);
        self.enter_file(base, Span { start: base, end: base, expansion: 0 });
        self.run();
        base
    }

    fn finish(self) -> Preprocessed {
        let Self { output: tokens, symbols, sources, pragmas, .. } = self;
        Preprocessed { tokens, symbols, sources, pragmas }
    }

    fn run(&mut self) {
        loop {
            let mut token = self.expanded();
            match token.kind {
                Kind::End => return self.output.push(token),
                Kind::Identifier if matches!(self.names[token.symbol].meaning, Meaning::Pragma) => {
                    self.pragma_operator(token);
                    continue;
                }
                Kind::Identifier => token.kind = self.word_kind(token.symbol),
                Kind::Stray => {
                    self.refuse_stray(token);
                    continue;
                }
                _ => {}
            }
            if self.output.len() == limits::TOKENS {
                let message = format!("the program has more than {} tokens", limits::TOKENS);
                self.diagnostics.fatal(token.span(), message);
            }
            self.output.push(token);
        }
    }

    fn word_kind(&mut self, symbol: Symbol) -> Kind {
        *self.names[symbol].kind.get_or_insert_with(|| match &self.symbols[symbol] {
            "generic" | "pipe" if !self.dialect.has_modern_keywords() => Kind::Identifier,
            word => Kind::of_word(word),
        })
    }

    fn refuse_stray(&self, token: Token) {
        let text = token.text(&self.symbols).trim_start_matches('L');
        let message = match text.chars().next().unwrap_or('\0') {
            quote @ ('"' | '\'') => format!("missing terminating {quote} character"),
            stray if stray.is_ascii_graphic() => format!("stray '{stray}' in program"),
            stray => format!("stray character U+{:04X} in program", u32::from(stray)),
        };
        self.diagnostics.error(token.span(), message);
    }

    /// The next token of the source files, after any directives.
    fn read_file(&mut self) -> Token {
        loop {
            let token = self.file.lexer.next(&mut self.symbols, false);
            if self.diagnostics.stopped() {
                return Token { kind: Kind::End, ..token };
            }
            match token.kind {
                Kind::Hash if token.has(Token::FIRST) => self.directive(),
                Kind::End if self.leave_file() => {}
                _ => return token,
            }
        }
    }

    /// The next token of a directive.
    fn read_line(&mut self) -> Token {
        self.file.lexer.next(&mut self.symbols, true)
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.read_line())
            .take_while(|token| token.kind != Kind::End)
            .collect()
    }

    /// Gives the first position of the file. One that is too long is left empty.
    fn add_file(&mut self, path: &str, bytes: &[u8], cause: Option<Span>) -> u32 {
        let fits = self.spent.bytes + bytes.len() <= limits::SOURCE_BYTES;
        let base = self.sources.add(path, if fits { bytes } else { b"" }).base;
        if !fits {
            self.spend_bytes(
                bytes.len(),
                cause.unwrap_or(Span { start: base, end: base, expansion: 0 }),
            );
        }
        base
    }

    fn spend_bytes(&mut self, bytes: usize, cause: Span) {
        self.spent.bytes += bytes;
        if self.spent.bytes > limits::SOURCE_BYTES {
            let message = format!("the program's text exceeds {} MiB", limits::SOURCE_BYTES >> 20);
            self.diagnostics.fatal(cause, message);
        }
    }

    /// Starts to read a file, and gives back the one that was being read.
    fn enter_file(&mut self, base: u32, cause: Span) -> Inclusion<'a> {
        let file = self.sources.file(base);
        let (text, path) = (file.text.clone(), file.path.clone());
        self.spend_bytes(text.len(), cause);
        let lexer = Lexer::new(text, base, self.diagnostics);
        std::mem::replace(&mut self.file, Inclusion { lexer, path, conditionals: Vec::new() })
    }

    /// Returns to the includer, if there is one.
    fn leave_file(&mut self) -> bool {
        if let Some(open) = std::mem::take(&mut self.file.conditionals).pop() {
            self.diagnostics.error(open.span, "unterminated conditional directive");
        }
        self.includers.pop().map(|includer| self.file = includer).is_some()
    }

    /// Reads a line that is in no file as the rest of a directive.
    fn with_line<T>(&mut self, name: &str, line: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let base = self.add_file(name, line.as_bytes(), None);
        let outer = self.enter_file(base, Span { start: base, end: base, expansion: 0 });
        let result = read(self);
        self.file = outer;
        result
    }

    fn apply_option(&mut self, option: &MacroOption) {
        const NAME: &str = "<command line>";
        match option {
            MacroOption::Define(text) => {
                let (name, value) = text.split_once('=').unwrap_or((text, "1"));
                self.with_line(NAME, &format!("{name} {value}"), Self::define);
            }
            MacroOption::Undefine(name) => self.with_line(NAME, name, Self::undefine),
        }
    }
}
