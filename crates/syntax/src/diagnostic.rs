//! Errors and warnings, as data.

use std::cell::{Cell, RefCell};

use crate::{Span, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
    /// An error after which nothing more is checked.
    Fatal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// How to mend it, where that is plain.
    pub help: Option<String>,
    /// Another place that explains it.
    pub note: Option<(Span, String)>,
}

impl Diagnostic {
    pub fn new(severity: Severity, span: Span, message: impl Into<String>) -> Self {
        Self { severity, span, message: message.into(), help: None, note: None }
    }

    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, span, message)
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, span, message)
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn note(self, span: Span, note: impl Into<String>) -> Self {
        Self { note: Some((span, note.into())), ..self }
    }
}

/// The diagnostics of one build, which every stage adds to.
pub struct Diagnostics {
    list: RefCell<Vec<Diagnostic>>,
    errors: Cell<usize>,
    stopped: Cell<bool>,
    warnings: Option<Severity>,
}

impl Diagnostics {
    /// Warnings are reported with the given severity, or dropped.
    pub fn new(warnings: Option<Severity>) -> Self {
        Self { list: RefCell::default(), errors: Cell::new(0), stopped: Cell::new(false), warnings }
    }

    pub fn report(&self, mut diagnostic: Diagnostic) {
        if diagnostic.severity == Severity::Warning {
            let Some(severity) = self.warnings else { return };
            diagnostic.severity = severity;
        }
        let mut list = self.list.borrow_mut();
        let errors = self.errors.get();
        if self.stopped() || list.last() == Some(&diagnostic) {
            return;
        }
        if diagnostic.severity != Severity::Warning {
            if errors == limits::ERRORS {
                let message = format!("stopping after {errors} errors");
                diagnostic = Diagnostic::new(Severity::Fatal, diagnostic.span, message);
            }
            self.errors.set(errors + 1);
            self.stopped.set(diagnostic.severity == Severity::Fatal);
        } else if list.len() - errors == limits::WARNINGS {
            return;
        }
        list.push(diagnostic);
    }

    pub fn error(&self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    pub fn warning(&self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::warning(span, message));
    }

    pub fn fatal(&self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::new(Severity::Fatal, span, message));
    }

    pub fn has_errors(&self) -> bool {
        self.errors.get() > 0
    }

    /// Whether a fatal error has ended the build.
    pub fn stopped(&self) -> bool {
        self.stopped.get()
    }

    pub fn into_vec(self) -> Vec<Diagnostic> {
        self.list.into_inner()
    }
}
