//! OpenCL C source as a typed tree that can be edited and printed.
//!
//! A [`Tree`] is the preprocessor's output as a row of [`Word`]s, with a node over each range that the
//! parser and the type checker know something of. An edit is a set of [`Splice`]s of that row. So
//! whatever the syntax tree leaves out because only another compiler would care, such as hints,
//! attributes and pragmas, survives every edit.

mod build;
pub mod headers;
pub mod options;
pub mod perturb;
mod print;
pub mod rewrite;
pub mod shrink;
mod tree;
pub mod word;

use std::collections::BTreeMap;

use adamant_compiler::{Header, Language, Source, guarded};
pub use adamant_sema::{Description, Number, Shape};
pub use tree::{Parameter, Tree};
pub use word::{Splice, Word};

/// What a build is given.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub source: &'a str,
    /// The source's path, or empty if it is not a file.
    pub path: &'a str,
    /// Those that Adamant does not know are ignored.
    pub options: &'a str,
    pub headers: &'a BTreeMap<String, String>,
}

impl Unit<'_> {
    /// The number of warnings, if it builds.
    pub fn warnings(&self) -> Option<usize> {
        let outcome = self.given_to(adamant_compiler::build);
        outcome.program.map(|_| outcome.log.matches("warning: ").count())
    }

    /// The typed tree, if the source has no error.
    pub fn tree(&self) -> Option<Tree> {
        guarded(|| build::tree(self.given_to(adamant_compiler::survey))).ok().flatten()
    }

    fn given_to<T>(
        &self,
        stage: impl FnOnce(&Source, &adamant_compiler::Options, &Language) -> T,
    ) -> T {
        let header = |(path, text): (&String, &String)| Header {
            path: path.clone(),
            bytes: text.clone().into(),
        };
        let headers: Vec<_> = self.headers.iter().map(header).collect();
        let source =
            Source { text: self.source.as_bytes(), file_name: self.path, headers: &headers };
        stage(&source, &options::parse(self.options), &Language::FULL)
    }
}
