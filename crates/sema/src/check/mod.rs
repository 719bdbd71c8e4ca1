//! The type checker: from syntax to [`Program`].

mod attribute;
mod builtin;
mod call;
mod constant;
mod convert;
mod declaration;
mod expression;
mod function;
mod initializer;
mod intrinsic;
mod node;
mod operator;
mod overload;
mod record;
mod scope;
mod specifier;
mod statement;
mod sync;
mod vector;

use adamant_ir::Space;
use adamant_syntax::ast::Item;
use adamant_syntax::{
    Diagnostic, Diagnostics, Parser, Preprocessed, Span, Symbol, SymbolMap, Symbols,
};
use rustc_hash::FxHashMap;

pub use self::attribute::has_attribute;
pub use self::builtin::has_builtin;
use self::overload::OverloadSet;
use self::scope::{Meaning, Scopes, Tag};
use self::statement::BodyState;
use crate::tree::{FunctionId, Program, VariableId};
use crate::types::Type;
use crate::{Facts, Library, SemaOptions};

/// An error that has been reported.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Checked<T> = Result<T, Reported>;

struct Checker<'a> {
    symbols: &'a Symbols,
    options: &'a SemaOptions,
    /// Absent while the library itself is compiled.
    library: Option<&'a dyn Library>,
    diagnostics: &'a Diagnostics,
    program: Program,
    names: Scopes<Meaning>,
    tags: Scopes<Tag>,
    overloads: SymbolMap<OverloadSet>,
    functions: FxHashMap<String, FunctionId>,
    /// The variables with linkage, in whichever scope they were declared.
    linked_variables: FxHashMap<Symbol, VariableId>,
    /// How often each name occurs, other than in the declarations of functions met so far.
    unexplained_mentions: SymbolMap<u32>,
    /// The function being checked.
    body: Option<BodyState>,
    /// Where a pointer points if its type does not say.
    default_space: Space,
    /// Whether `a * b + c` is rounded once.
    contract: bool,
    static_bytes: u64,
    repeated_elements: u64,
    /// Kept only for a survey.
    facts: Option<Facts>,
}

pub fn check(
    text: &Preprocessed,
    options: &SemaOptions,
    library: Option<&dyn Library>,
    diagnostics: &Diagnostics,
    facts: Option<Facts>,
) -> (Program, Option<Facts>) {
    let has_generic = options.has_feature("__opencl_c_generic_address_space");
    let mut checker = Checker {
        symbols: &text.symbols,
        unexplained_mentions: text.mentions(),
        options,
        library,
        diagnostics,
        program: Program::default(),
        names: Scopes::default(),
        tags: Scopes::default(),
        overloads: SymbolMap::default(),
        functions: FxHashMap::default(),
        linked_variables: FxHashMap::default(),
        body: None,
        default_space: if has_generic { Space::Generic } else { Space::Private },
        contract: library.is_some(),
        static_bytes: 0,
        repeated_elements: 0,
        facts,
    };
    for item in Parser::new(text, options, diagnostics) {
        match item {
            Item::Function(definition) => {
                checker.function_definition(&definition).unwrap_or_default()
            }
            Item::Statement(statement) => checker.statement(&statement),
        }
    }
    (checker.program, checker.facts)
}

impl<'a> Checker<'a> {
    fn is_library(&self) -> bool {
        self.library.is_none()
    }

    fn text(&self, symbol: Symbol) -> &'a str {
        &self.symbols[symbol]
    }

    fn show(&self, ty: Type) -> String {
        self.program.types.show(ty)
    }

    fn report<T>(&self, diagnostic: Diagnostic) -> Checked<T> {
        self.diagnostics.report(diagnostic);
        Err(Reported)
    }

    fn fail<T>(&self, span: Span, message: impl Into<String>) -> Checked<T> {
        self.report(Diagnostic::error(span, message))
    }

    fn fail_with_help<T>(
        &self,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Checked<T> {
        self.report(Diagnostic::error(span, message).help(help))
    }
}

/// Checks every element, so that each fault is reported, and fails if any does.
fn all<T, C: FromIterator<T>>(results: impl Iterator<Item = Checked<T>>) -> Checked<C> {
    let mut outcome = Ok(());
    let collected =
        results.filter_map(|result| result.map_err(|error| outcome = Err(error)).ok()).collect();
    outcome.map(|()| collected)
}
