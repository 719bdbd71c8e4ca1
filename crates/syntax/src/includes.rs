//! How the preprocessor asks its caller for files.

/// A file that `#include` brings in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// Shown in messages, given back as the includer, and compared for `#pragma once`.
    pub path: String,
    pub bytes: Vec<u8>,
}

/// A source of headers.
pub trait Includes {
    /// The header that `name` means. `includer` is the path of the including file if the name was
    /// written in quotes, which asks for that file's folder to be tried first.
    fn find(&self, name: &str, includer: Option<&str>) -> Option<Header>;

    /// The same for `#include_next`, which searches only after the place that holds `includer`.
    fn find_next(&self, _name: &str, _includer: &str) -> Option<Header> {
        None
    }
}

/// Headers held in memory, as names and texts.
impl<const N: usize> Includes for [(&str, &str); N] {
    fn find(&self, name: &str, _includer: Option<&str>) -> Option<Header> {
        let (path, text) = self.iter().find(|(path, _)| *path == name)?;
        Some(Header { path: path.to_string(), bytes: text.as_bytes().to_vec() })
    }
}

/// Finds no header.
pub struct NoIncludes;

impl Includes for NoIncludes {
    fn find(&self, _name: &str, _includer: Option<&str>) -> Option<Header> {
        None
    }
}
