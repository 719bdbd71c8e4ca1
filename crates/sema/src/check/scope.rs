//! What names mean, scope by scope.

use adamant_syntax::ast::Name;
use adamant_syntax::{Diagnostic, Span, Symbol, SymbolMap};

use super::{Checked, Checker};
use crate::predefined::missing_feature;
use crate::tree::VariableId;
use crate::types::{Qualified, RecordId};
use crate::{Number, SemaOptions, Version};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Variable(VariableId),
    /// One function or several; see [`super::overload`].
    Function,
    Type(Qualified),
    Enumerator(Number, u64),
    /// Its declaration has been reported as wrong.
    Invalid,
}

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Record(RecordId),
    Enum(Number),
}

#[derive(Clone, Copy)]
pub(super) struct Binding<T> {
    pub meaning: T,
    pub span: Span,
    depth: usize,
}

/// One name space.
pub(super) struct Scopes<T> {
    bindings: SymbolMap<Option<Binding<T>>>,
    /// What the bindings of the open scopes replaced.
    shadowed: Vec<(Symbol, Option<Binding<T>>)>,
    /// The length of `shadowed` when each scope opened.
    starts: Vec<usize>,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        Self { bindings: SymbolMap::default(), shadowed: Vec::new(), starts: Vec::new() }
    }
}

impl<T: Copy> Scopes<T> {
    /// Zero at file scope.
    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    pub fn get(&self, symbol: Symbol) -> Option<T> {
        self.bindings[symbol].map(|binding| binding.meaning)
    }

    pub fn in_this_scope(&self, symbol: Symbol) -> Option<Binding<T>> {
        self.bindings[symbol].filter(|binding| binding.depth == self.depth())
    }

    pub fn bind(&mut self, name: Name, meaning: T) {
        let binding = Binding { meaning, span: name.span, depth: self.depth() };
        self.shadowed.push((name.symbol, self.bindings[name.symbol].replace(binding)));
    }

    fn open(&mut self) {
        self.starts.push(self.shadowed.len());
    }

    fn close(&mut self) {
        for (symbol, binding) in self.shadowed.drain(self.starts.pop().unwrap_or(0)..).rev() {
            self.bindings[symbol] = binding;
        }
    }
}

impl Checker<'_> {
    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        self.names.open();
        self.tags.open();
        let result = inner(self);
        self.tags.close();
        self.names.close();
        result
    }

    /// A name may be declared again in one scope only with the same meaning.
    pub(super) fn declare(&mut self, name: Name, meaning: Meaning) -> Checked<()> {
        if let Some(old) = self.names.in_this_scope(name.symbol)
            && (old.meaning != meaning || matches!(meaning, Meaning::Enumerator(..)))
            && old.meaning != Meaning::Invalid
        {
            return self.redefinition(name, old.span);
        }
        self.names.bind(name, meaning);
        Ok(())
    }

    /// Binds a name whose declaration is wrong, so that its uses add no errors.
    pub(super) fn declare_invalid(&mut self, name: Option<Name>) {
        if let Some(name) = name.filter(|name| self.names.in_this_scope(name.symbol).is_none()) {
            self.names.bind(name, Meaning::Invalid);
        }
    }

    pub(super) fn redefinition<T>(&self, name: Name, old: Span) -> Checked<T> {
        let error =
            Diagnostic::error(name.span, format!("redefinition of '{}'", self.text(name.symbol)));
        self.report(error.note(old, "previous definition is here"))
    }

    /// Reports a name that means nothing. `what` begins the message.
    pub(super) fn undeclared<T>(&self, what: &str, name: Name) -> Checked<T> {
        let text = self.text(name.symbol);
        if let Some(feature) = missing_feature(text) {
            return self
                .fail(name.span, format!("'{text}' cannot be used: {feature} are not supported"));
        }
        let error = Diagnostic::error(name.span, format!("{what} '{text}'"));
        if self.needs_later_version(name.symbol) {
            return self
                .report(error.help("it needs the build option -cl-std=CL2.0 or -cl-std=CL3.0"));
        }
        let is_known = |&(symbol, word): &(Symbol, &str)| {
            self.names.get(symbol).is_some()
                || !self.overloads[symbol].is_empty()
                || self.options.predeclared_type(word).is_some()
        };
        self.report(suggest(error, text, self.symbols.iter().filter(is_known).map(|entry| entry.1)))
    }

    fn needs_later_version(&self, symbol: Symbol) -> bool {
        let text = self.text(symbol);
        let later = SemaOptions { version: Version::V2_0, ..Default::default() };
        let is_new_type =
            later.predeclared_type(text).is_some() && self.options.predeclared_type(text).is_none();
        is_new_type
            || later.predeclared_enumerator(text).is_some()
            || self.library.is_some_and(|library| {
                let overloads = library.overloads(text);
                !overloads.is_empty()
                    && overloads.iter().all(|overload| overload.since > self.options.version as u16)
            })
    }
}

/// Adds the nearest of some names as help, if one is near.
pub(super) fn suggest<'n>(
    error: Diagnostic,
    wrong: &str,
    names: impl Iterator<Item = &'n str>,
) -> Diagnostic {
    const LONGEST: usize = 64;
    let most = wrong.len() / 3;
    let nearest = names
        .filter(|name| wrong.len() <= LONGEST && name.len().abs_diff(wrong.len()) <= most)
        .map(|name| (strsim::osa_distance(name, wrong), name))
        .filter(|&(distance, _)| (1..=most).contains(&distance))
        .min();
    match nearest {
        Some((_, name)) => error.help(format!("did you mean '{name}'?")),
        None => error,
    }
}
