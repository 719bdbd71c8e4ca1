//! Source text, and where each token came from.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use crate::Symbol;

/// A range of bytes, in a numbering that runs through all the files of a translation unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// The macro expansion that copied this text out of a definition, counted from one; or zero.
    pub(crate) expansion: u32,
}

impl Span {
    /// From the start of this span to the end of a later one, if both were written in one place.
    pub fn to(self, last: Span) -> Span {
        let joins = self.expansion == last.expansion && last.end > self.end;
        if joins { Span { end: last.end, ..self } } else { self }
    }

    /// The place just past the end.
    pub fn after(self) -> Span {
        Span { start: self.end, ..self }
    }
}

/// A place as users name it, after any `#line`. Lines and columns count from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'s> {
    pub file: &'s str,
    pub line: u32,
    pub column: u32,
}

pub(crate) struct File {
    pub path: Rc<str>,
    pub text: Rc<str>,
    /// The position of its first byte.
    pub base: u32,
    line_starts: OnceCell<Vec<u32>>,
    /// Each `#line`, in order.
    renumberings: Vec<Renumbering>,
}

struct Renumbering {
    /// The index of the first line that it applies to.
    first: usize,
    number: u32,
    name: Rc<str>,
}

impl File {
    /// The index of the line that holds a position, and the offset at which that line starts.
    pub fn line_of(&self, position: u32) -> (usize, u32) {
        let starts = self.line_starts.get_or_init(|| {
            let ends = self.text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
            std::iter::once(0).chain(ends).collect()
        });
        let line = starts.partition_point(|&start| start <= position - self.base) - 1;
        (line, starts[line])
    }
}

/// One use of a macro.
pub(crate) struct Expansion {
    pub name: Symbol,
    pub call: Span,
    /// The position of the outermost macro call that led to it.
    origin: u32,
}

/// The files and macro expansions of a translation unit.
#[derive(Default)]
pub struct Sources {
    files: Vec<File>,
    expansions: Vec<Expansion>,
}

impl Sources {
    pub(crate) fn add(&mut self, path: &str, bytes: &[u8]) -> &File {
        let base = self.files.last().map_or(0, |last| last.base + last.text.len() as u32 + 1);
        self.files.push(File {
            path: path.into(),
            text: normalize(bytes).into(),
            base,
            line_starts: OnceCell::new(),
            renumberings: Vec::new(),
        });
        &self.files[self.files.len() - 1]
    }

    fn file_index(&self, position: u32) -> usize {
        self.files.partition_point(|file| file.base <= position) - 1
    }

    pub(crate) fn file(&self, position: u32) -> &File {
        &self.files[self.file_index(position)]
    }

    /// Gives a number, and perhaps a file name, to the line after the one that holds `position`.
    pub(crate) fn renumber(&mut self, position: u32, number: u32, name: Option<&str>) {
        let name = name.unwrap_or(self.locate_position(position).file).into();
        let index = self.file_index(position);
        let file = &mut self.files[index];
        let first = file.line_of(position).0 + 1;
        // A header that is included again meets its directives again.
        if file.renumberings.last().is_none_or(|last| last.first < first) {
            file.renumberings.push(Renumbering { first, number, name });
        }
    }

    /// Records a macro call, and gives the number that spans in its expansion carry.
    pub(crate) fn expand(&mut self, name: Symbol, call: Span) -> u32 {
        self.expansions.push(Expansion { name, call, origin: self.origin(call) });
        self.expansions.len() as u32
    }

    pub(crate) fn expansion(&self, span: Span) -> Option<&Expansion> {
        self.expansions.get(span.expansion.checked_sub(1)? as usize)
    }

    /// The position of a span, or of the outermost macro call that produced it.
    pub fn origin(&self, span: Span) -> u32 {
        self.expansion(span).map_or(span.start, |expansion| expansion.origin)
    }

    /// Where the [`origin`](Self::origin) of a span is.
    pub fn locate(&self, span: Span) -> Location<'_> {
        self.locate_position(self.origin(span))
    }

    /// The text of the line that [`Self::locate`] names, and of all that follows it.
    pub fn text_from_line(&self, span: Span) -> &str {
        let position = self.origin(span);
        let file = self.file(position);
        &file.text[file.line_of(position).1 as usize..]
    }

    pub(crate) fn locate_position(&self, position: u32) -> Location<'_> {
        let file = self.file(position);
        let (index, start) = file.line_of(position);
        let column = position - file.base - start + 1;
        let before = file.renumberings.partition_point(|renumbering| renumbering.first <= index);
        match file.renumberings[..before].last() {
            Some(Renumbering { first, number, name }) => {
                Location { file: name, line: number.saturating_add((index - first) as u32), column }
            }
            None => Location { file: &file.path, line: index as u32 + 1, column },
        }
    }
}

/// Translation phase 1: text with no byte order mark, trailing NUL, carriage return or trigraph.
fn normalize(bytes: &[u8]) -> Cow<'_, str> {
    const TRIGRAPHS: [(&str, &str); 9] = [
        ("??=", "#"),
        ("??(", "["),
        ("??/", "\\"),
        ("??)", "]"),
        ("??'", "^"),
        ("??<", "{"),
        ("??!", "|"),
        ("??>", "}"),
        ("??-", "~"),
    ];
    let mut bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    while let [rest @ .., 0] = bytes {
        bytes = rest;
    }
    let mut text = String::from_utf8_lossy(bytes);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if text.contains("??") {
        for (trigraph, meaning) in TRIGRAPHS {
            text = text.replace(trigraph, meaning).into();
        }
    }
    text
}
