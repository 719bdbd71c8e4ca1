//! The preprocessor's output as tools need it, to write the program out again for another compiler.

use std::ops::Range;
use std::rc::Rc;

use super::{MacroOption, Preprocessed, Preprocessor};
use crate::token::spell;
use crate::{Diagnostics, Dialect, Includes, Kind, Sources, Span, Token};

pub struct Transcript {
    /// Its spans count words in place of bytes, so diagnostics about it cannot be rendered.
    pub unit: Preprocessed,
    pub words: Vec<Written>,
    pub inclusions: Vec<Included>,
}

/// A token, a whole `#pragma` line, or a predefined macro, whose value is each compiler's own.
pub struct Written {
    pub text: String,
    pub is_spaced: bool,
    /// The bytes of the main file that spell it, or that name the object-like macro that made it.
    pub place: Option<Range<usize>>,
}

/// An `#include` that was carried out.
pub struct Included {
    pub includer: Rc<str>,
    /// The index of its line, whatever `#line` has said.
    pub line: usize,
    pub header: Rc<str>,
}

/// What only a transcript keeps.
#[derive(Default)]
pub(super) struct Notes {
    /// Each with the index of the token that follows it.
    pragmas: Vec<(usize, String)>,
    inclusions: Vec<Included>,
}

pub fn transcribe(
    path: &str,
    source: &[u8],
    macros: &[MacroOption],
    includes: &dyn Includes,
    dialect: &dyn Dialect,
    diagnostics: &Diagnostics,
) -> Transcript {
    let mut preprocessor = Preprocessor::new(includes, dialect, diagnostics);
    preprocessor.notes = Some(Notes::default());
    let main = preprocessor.run_file(path, source, macros);
    let notes = preprocessor.notes.take().unwrap_or_default();
    let mut unit = preprocessor.finish();

    let mut pragmas = notes.pragmas.into_iter().peekable();
    let (mut words, mut open) = (Vec::new(), None::<(u32, u32)>);
    for (index, token) in unit.tokens.iter_mut().enumerate() {
        while let Some((_, text)) = pragmas.next_if(|pragma| pragma.0 <= index) {
            words.push(Written { text, is_spaced: true, place: None });
        }
        let predefined = predefined_origin(token.span(), &unit.sources);
        let number = predefined.map(|span| span.expansion);
        // A macro's argument may be copied twice in a row, with the same expansion.
        let continues = open.is_some_and(|(open, start)| {
            number == Some(open) && (token.start != start || token.expansion != open)
        });
        if !continues {
            open = number.map(|number| (number, token.start));
            let expansion = predefined.and_then(|span| unit.sources.expansion(span));
            let text = expansion.map_or(token.text(&unit.symbols), |it| &unit.symbols[it.name]);
            let is_spaced = token.has(Token::SPACED | Token::FIRST);
            let place = place(token.span(), main, &unit.sources);
            words.push(Written { text: text.into(), is_spaced, place });
        }
        *token = Token { start: words.len() as u32 - 1, length: 1, expansion: 0, ..*token };
    }
    // That was the end token's.
    words.pop();
    Transcript { unit, words, inclusions: notes.inclusions }
}

/// A span in the outermost predefined object-like macro that made this one.
fn predefined_origin(span: Span, sources: &Sources) -> Option<Span> {
    let is_predefined = |span: &Span| {
        let file = sources.file(span.start);
        let takes_arguments = file.text.split(' ').next().is_some_and(|name| name.contains('('));
        span.expansion != 0 && &*file.path == "<built-in>" && !takes_arguments
    };
    let callers = std::iter::successors(Some(span), |&span| Some(sources.expansion(span)?.call));
    callers.take_while(is_predefined).last()
}

fn place(span: Span, main: u32, sources: &Sources) -> Option<Range<usize>> {
    let callers = std::iter::successors(Some(span), |&span| Some(sources.expansion(span)?.call));
    let outermost = callers.last()?;
    let file = Some(sources.file(outermost.start)).filter(|file| file.base == main)?;
    let bytes = (outermost.start - main) as usize..(outermost.end - main) as usize;
    let is_call = span.expansion != 0 && file.text.get(bytes.end..)?.trim_start().starts_with('(');
    (!is_call).then_some(bytes)
}

impl Preprocessor<'_> {
    pub(super) fn note_pragma(&mut self, tokens: &[Token]) {
        let Some((first, rest)) = tokens.split_first().filter(|_| self.notes.is_some()) else {
            return;
        };
        let mut tokens = vec![*first];
        match first.text(&self.symbols) {
            "once" | "push_macro" | "pop_macro" => return,
            "unroll" | "pack" | "clang" => self.expand_into(rest, *first, &mut tokens),
            _ => tokens.extend(rest),
        }
        // `_Pragma` leaves its tokens without spacing of their own.
        for token in tokens.iter_mut().filter(|token| token.start == first.start) {
            token.flags |= Token::SPACED;
        }
        tokens.retain(|token| token.kind != Kind::End);
        let pragma = (self.output.len(), format!("#pragma {}", spell(&tokens, &self.symbols)));
        self.notes.get_or_insert_default().pragmas.push(pragma);
    }

    pub(super) fn note_inclusion(&mut self, directive: Span, header: u32) {
        let Some(notes) = &mut self.notes else { return };
        let file = self.sources.file(directive.start);
        notes.inclusions.push(Included {
            includer: file.path.clone(),
            line: file.line_of(directive.start).0,
            header: self.sources.file(header).path.clone(),
        });
    }
}
