//! What code at one point of a program may name and do.
//!
//! *Uniform* means equal in every work-item of a group. Code is *converged* where all of a group
//! reach it together; only there may it hold a barrier or change a uniform variable.

use crate::case::{Element, Scalar};

pub(super) const UINT: Element = Element { scalar: Scalar::UInt, width: 1 };

/// Something that can be read, and perhaps assigned.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// In it `@` stands for any `uint`, and `#` for an index below `bound`.
    pub template: String,
    pub bound: u64,
    pub ty: Element,
    /// Whether its value is uniform when its indices are.
    pub uniform: bool,
    pub writable: bool,
    /// The address space, if its address may be taken.
    pub space: Option<&'static str>,
    /// The shared array that it lies in.
    pub shared: Option<usize>,
}

impl Place {
    /// A varying value that cannot be assigned.
    pub fn new(template: impl Into<String>, ty: Element) -> Self {
        let template = template.into();
        Self { template, bound: 1, ty, uniform: false, writable: false, space: None, shared: None }
    }

    pub fn below(self, bound: u64) -> Self {
        Self { bound, ..self }
    }

    pub fn uniform_if(self, uniform: bool) -> Self {
        Self { uniform, ..self }
    }

    pub fn writable_in(self, space: &'static str) -> Self {
        Self { writable: true, space: Some(space), ..self }
    }
}

/// A `break`, `continue`, `goto` or `return`.
#[derive(Clone, Debug)]
pub(super) struct Exit {
    pub template: String,
    /// The type of the template's `@`.
    pub operand: Option<Element>,
    /// Whether it skips converged code, so that all of a group must take it together.
    pub uniform: bool,
}

/// The variable of an enclosing loop.
#[derive(Clone, Debug)]
pub(super) struct Counter {
    pub name: String,
    pub bound: u64,
    pub uniform: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub places: Vec<Place>,
    /// Varying `bool` variables.
    pub flags: Vec<String>,
    /// Whole structs, all of one type; `@` stands for any `uint`.
    pub records: Vec<String>,
    pub counters: Vec<Counter>,
    pub exits: Vec<Exit>,
    /// Atomic operations and image writes, which cannot race; `@` stands for any `uint`.
    pub effects: Vec<String>,
    pub converged: bool,
    /// Whether the kernel's memory is in reach, and a callee may be let loose on all of it.
    pub has_memory: bool,
    /// Whether it is the kernel's own block, where `local` variables may be declared.
    pub outermost: bool,
    pub depth: u32,
    /// How often the code may run in one call of its function.
    pub trips: u64,
}

impl Scope {
    /// The scope of a nested block, which is entered on a uniform condition or not.
    pub fn nested(&self, uniform: bool) -> Self {
        let converged = self.converged && uniform;
        Self { converged, outermost: false, depth: self.depth + 1, ..self.clone() }
    }

    /// The same scope with more places, each as likely to be picked as `weight` others.
    pub fn with_places(&self, places: impl IntoIterator<Item = Place>, weight: usize) -> Self {
        let mut scope = self.clone();
        scope.places.extend(places.into_iter().flat_map(|place| vec![place; weight]));
        scope
    }

    /// Adds a way to leave this scope, hiding any outer one of the same text.
    pub fn with_exit(mut self, template: &str, operand: Option<Element>) -> Self {
        self.exits.retain(|exit| exit.template != template);
        self.exits.push(Exit { template: template.into(), operand, uniform: self.converged });
        self
    }
}
