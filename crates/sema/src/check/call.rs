//! Calls.

use adamant_syntax::ast::{self, Name};
use adamant_syntax::{Diagnostic, Span};

use super::overload::{Callee, Candidate, Choice};
use super::scope::Meaning;
use super::{Checked, Checker, Reported, all};
use crate::predefined::arithmetic_type;
use crate::tree::{ExprId, ExprKind, Operands};
use crate::types::Type;

impl Checker<'_> {
    pub(super) fn call(
        &mut self,
        name: Name,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<ExprId> {
        let text = self.text(name.symbol);
        match self.names.get(name.symbol) {
            Some(Meaning::Function) => {}
            Some(Meaning::Invalid) => return Err(Reported),
            Some(_) => return self.fail(name.span, format!("'{text}' is not a function")),
            None if self.overloads[name.symbol].is_empty() => {
                if let Some(result) = self.special_call(text, arguments, span) {
                    return result;
                }
            }
            None => {}
        }
        self.load_builtins(name.symbol);
        if self.overloads[name.symbol].is_empty() {
            if self.options.predeclared_type(text).is_some() {
                let message = format!("'{text}' is a type, not a function");
                return self.fail_with_help(
                    name.span,
                    message,
                    format!("write the type in parentheses: ({text})(...)"),
                );
            }
            return self.undeclared("call to undeclared function", name);
        }
        let arguments = self.values(arguments)?;
        let candidate = match (
            &self.overloads[name.symbol].candidates[..],
            self.converted_type(text),
        ) {
            ([only], None) => only.clone(),
            (_, Some(to)) if matches!(arguments[..], [operand] if self.ty(operand).width() != to.width()) =>
            {
                return self.wrong_width(text, arguments[0], to);
            }
            _ => match self.choose(name.symbol, &arguments) {
                Choice::Found(candidate) => candidate,
                Choice::Ambiguous(rivals) => {
                    return self.ambiguous(text, &arguments, &rivals, span);
                }
                Choice::None => return self.no_match(name, &arguments, span),
            },
        };
        self.call_candidate(text, &candidate, &arguments, span)
    }

    pub(super) fn values(&mut self, exprs: &[ast::Expr]) -> Checked<Operands> {
        all(exprs.iter().map(|expr| self.value(expr)))
    }

    pub(super) fn call_candidate(
        &mut self,
        name: &str,
        candidate: &Candidate,
        arguments: &[ExprId],
        span: Span,
    ) -> Checked<ExprId> {
        if arguments.len() != candidate.parameters.len() {
            let error = wrong_count(name, candidate.parameters.len(), arguments.len(), span);
            return self.report(match candidate.callee {
                Callee::Declared(function) => {
                    error.note(self.program.functions[function].span, "it is declared here")
                }
                Callee::Builtin(_) => error,
            });
        }
        let converted = all(arguments.iter().enumerate().map(|(index, &argument)| {
            let (ty, fit) =
                (candidate.parameters[index], self.argument_fit(candidate, index, argument));
            self.require_complete(ty, self.span(argument))?;
            self.apply_fit(argument, ty, fit, "an argument")
        }))?;
        if candidate.result != Type::Void {
            self.require_complete(candidate.result, span)?;
        }
        let function = self.callee_function(&candidate.callee, span);
        Ok(self.add(ExprKind::Call(function, converted), candidate.result, span))
    }

    /// The type that a built-in such as `convert_int4_sat` gives.
    fn converted_type(&self, name: &str) -> Option<Type> {
        let ty = arithmetic_type(name.strip_prefix("convert_")?.split('_').next()?)?;
        let is_declared =
            self.symbols.find(name).and_then(|symbol| self.names.get(symbol)).is_some();
        (!is_declared).then_some(ty)
    }

    fn wrong_width<T>(&self, name: &str, operand: ExprId, to: Type) -> Checked<T> {
        let count = match to.width() {
            1 => "one element",
            2 => "two elements",
            3 => "three elements",
            4 => "four elements",
            8 => "eight elements",
            _ => "sixteen elements",
        };
        let from = self.ty(operand);
        let message =
            format!("the operand of '{name}' needs {count}, but its type is '{}'", self.show(from));
        let error = Diagnostic::error(self.span(operand), message);
        self.report(match from {
            Type::Number(number) => error.help(format!(
                "make it a vector with a cast: ({})(...)",
                self.show(Type::of(number, to.width()))
            )),
            _ => error,
        })
    }

    fn signature(&self, name: &str, types: impl IntoIterator<Item = Type>) -> String {
        format!(
            "{name}({})",
            types.into_iter().map(|ty| self.show(ty)).collect::<Vec<_>>().join(", ")
        )
    }

    fn call_signature(&self, name: &str, arguments: &[ExprId]) -> String {
        self.signature(name, arguments.iter().map(|&argument| self.ty(argument)))
    }

    fn ambiguous<T>(
        &self,
        name: &str,
        arguments: &[ExprId],
        rivals: &[Candidate; 2],
        span: Span,
    ) -> Checked<T> {
        let [a, b] =
            rivals.each_ref().map(|rival| self.signature(name, rival.parameters.iter().copied()));
        let message = format!("the call '{}' is ambiguous", self.call_signature(name, arguments));
        self.fail_with_help(
            span,
            message,
            format!("cast the arguments to match one overload, such as '{a}' or '{b}'"),
        )
    }

    fn no_match<T>(&self, name: Name, arguments: &[ExprId], span: Span) -> Checked<T> {
        let text = self.text(name.symbol);
        let distance = |candidate: &&Candidate| {
            let pairs = arguments.iter().take(candidate.parameters.len()).enumerate();
            let misfit = |(index, &argument)| {
                self.argument_fit(candidate, index, argument).map_or(100, |fit| fit as usize)
            };
            (candidate.parameters.len().abs_diff(arguments.len()), pairs.map(misfit).sum::<usize>())
        };
        let error = Diagnostic::error(
            span,
            format!("no overload matches the call '{}'", self.call_signature(text, arguments)),
        );
        self.report(match self.overloads[name.symbol].candidates.iter().min_by_key(distance) {
            Some(nearest) => error.help(format!(
                "the nearest is '{}'",
                self.signature(text, nearest.parameters.iter().copied())
            )),
            None => error,
        })
    }

    /// The values of exactly `N` arguments.
    pub(super) fn exactly<const N: usize>(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Checked<[ExprId; N]> {
        let values = self.values(arguments)?;
        values[..].try_into().or_else(|_| self.report(wrong_count(name, N, values.len(), span)))
    }
}

pub(super) fn wrong_count(name: &str, expected: usize, given: usize, span: Span) -> Diagnostic {
    let fault = if given < expected { "few" } else { "many" };
    Diagnostic::error(
        span,
        format!("too {fault} arguments to '{name}': expected {expected}, have {given}"),
    )
}
