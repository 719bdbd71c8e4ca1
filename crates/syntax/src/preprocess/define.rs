//! Macro definitions.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use crate::{Diagnostic, Kind, Span, Symbol, Token};

pub(super) struct Definition {
    /// Absent from an object-like macro.
    pub parameter_count: Option<usize>,
    /// Its last parameter takes any number of arguments.
    pub variadic: bool,
    pub body: Vec<Token>,
    pub span: Span,
    predefined: bool,
}

impl Definition {
    fn same_as(&self, other: &Self) -> bool {
        let essence = |token: &Token| (token.kind, token.symbol, token.has(Token::SPACED));
        (self.parameter_count, self.variadic) == (other.parameter_count, other.variadic)
            && self.body.iter().map(essence).eq(other.body.iter().map(essence))
    }
}

#[derive(Clone, Default)]
pub(super) enum Meaning {
    /// The name has not been looked for among the predefined macros.
    #[default]
    Unknown,
    None,
    Macro(Rc<Definition>),
    Computed(Computed),
    /// `_Pragma`
    Pragma,
}

/// A macro whose value the preprocessor works out at each use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Computed {
    File,
    Line,
    Counter,
    IncludeLevel,
    HasInclude { next: bool },
    HasBuiltin,
    HasAttribute,
    HasFeature,
}

impl Preprocessor<'_> {
    #[inline]
    pub(super) fn meaning(&mut self, name: Symbol) -> &Meaning {
        if matches!(self.names[name].meaning, Meaning::Unknown) {
            self.names[name].meaning = self.predefined(name);
        }
        &self.names[name].meaning
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.meaning(name), Meaning::None)
    }

    fn predefined(&mut self, name: Symbol) -> Meaning {
        Meaning::Computed(match &self.symbols[name] {
            "__FILE__" => Computed::File,
            "__LINE__" => Computed::Line,
            "__COUNTER__" => Computed::Counter,
            "__INCLUDE_LEVEL__" => Computed::IncludeLevel,
            "__has_include" => Computed::HasInclude { next: false },
            "__has_include_next" => Computed::HasInclude { next: true },
            "__has_builtin" => Computed::HasBuiltin,
            "__has_attribute" => Computed::HasAttribute,
            "__has_feature"
            | "__has_extension"
            | "__has_c_attribute"
            | "__has_warning"
            | "__has_declspec_attribute" => Computed::HasFeature,
            "_Pragma" => return Meaning::Pragma,
            text => {
                let Some(line) = self.dialect.predefined_macro(text) else { return Meaning::None };
                return self.with_line("<built-in>", &line, Self::definition).map_or(
                    Meaning::None,
                    |(_, definition)| {
                        Meaning::Macro(Rc::new(Definition { predefined: true, ..definition }))
                    },
                );
            }
        })
    }

    pub(super) fn macro_name(&mut self) -> Option<Token> {
        let token = self.read_line();
        let fault = match token.kind {
            Kind::Identifier => return Some(token),
            Kind::End => "macro name missing",
            _ => "macro name must be an identifier",
        };
        self.diagnostics.error(token.span(), fault);
        None
    }

    pub(super) fn define(&mut self) {
        let Some((name, definition)) = self.definition() else { return };
        if let Meaning::Macro(old) = &self.names[name].meaning
            && !old.predefined
            && !old.same_as(&definition)
        {
            let message = format!("'{}' macro redefined", &self.symbols[name]);
            let warning = Diagnostic::warning(definition.span, message);
            self.diagnostics.report(warning.note(old.span, "previous definition is here"));
        }
        self.names[name].meaning = Meaning::Macro(Rc::new(definition));
    }

    pub(super) fn undefine(&mut self) {
        if let Some(name) = self.macro_name() {
            self.names[name.symbol].meaning = Meaning::None;
            self.expect_line_end("undef");
        }
    }

    /// name [`(` parameters `)`] replacement
    fn definition(&mut self) -> Option<(Symbol, Definition)> {
        let name = self.macro_name()?;
        if &self.symbols[name.symbol] == "defined" {
            self.diagnostics.error(name.span(), "'defined' cannot be used as a macro name");
            return None;
        }
        let mut token = self.read_line();
        let mut parameters = FxHashMap::default();
        let mut variadic = false;
        let is_function = token.kind == Kind::LeftParen && !token.has(Token::SPACED);
        if is_function {
            variadic = self.parameters(&mut parameters)?;
            token = self.read_line();
        }
        token.flags = 0;
        let mut body = Vec::new();
        while token.kind != Kind::End {
            if let Some(&index) = parameters.get(&token.symbol) {
                token = Token { kind: Kind::Parameter, symbol: Symbol(index), ..token };
            }
            body.push(token);
            token = self.read_line();
        }
        if let Some(end) =
            [body.first(), body.last()].into_iter().flatten().find(|end| end.kind == Kind::HashHash)
        {
            self.diagnostics.error(end.span(), "'##' cannot appear at either end of a macro");
            return None;
        }
        let is_parameter =
            |index: usize| body.get(index).is_some_and(|token| token.kind == Kind::Parameter);
        if is_function
            && let Some(index) = (0..body.len())
                .find(|&index| body[index].kind == Kind::Hash && !is_parameter(index + 1))
        {
            self.diagnostics.error(body[index].span(), "'#' is not followed by a macro parameter");
            return None;
        }
        let parameter_count = is_function.then_some(parameters.len());
        Some((
            name.symbol,
            Definition { parameter_count, variadic, body, span: name.span(), predefined: false },
        ))
    }

    /// Numbers the parameters, and tells whether the last is variadic.
    fn parameters(&mut self, parameters: &mut FxHashMap<Symbol, u32>) -> Option<bool> {
        let (token, fault) = loop {
            let mut token = self.read_line();
            let name = match token.kind {
                Kind::RightParen if parameters.is_empty() => return Some(false),
                Kind::Ellipsis => self.symbols.intern("__VA_ARGS__"),
                Kind::Identifier => token.symbol,
                _ => break (token, "expected a macro parameter name"),
            };
            if parameters.insert(name, parameters.len() as u32).is_some() {
                break (token, "duplicate macro parameter name");
            }
            if token.kind == Kind::Identifier {
                token = self.read_line();
            }
            let variadic = token.kind == Kind::Ellipsis;
            if variadic {
                token = self.read_line();
            }
            match token.kind {
                Kind::RightParen => return Some(variadic),
                Kind::Comma if !variadic => {}
                _ => break (token, "expected ')' after the macro's parameters"),
            }
        };
        self.diagnostics.error(token.span(), fault);
        None
    }
}
