//! Rows of words, and edits of them.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Debug)]
pub struct Word {
    pub text: Rc<str>,
    pub is_spaced: bool,
    /// It stays with the word through edits, so that what was tried on it can be remembered.
    pub id: u64,
}

/// Replaces some words.
#[derive(Clone, Debug)]
pub struct Splice {
    pub words: Range<usize>,
    pub(crate) with: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Copy(Range<usize>),
    Text(String),
    /// What follows is spaced as this word was.
    SpacedLike(usize),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Word {
    pub(crate) fn new(text: &str, is_spaced: bool) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { text: text.into(), is_spaced, id: NEXT.fetch_add(1, Ordering::Relaxed) }
    }

    pub(crate) fn is_pragma(&self) -> bool {
        self.text.starts_with("#pragma")
    }
}

impl Splice {
    pub fn delete(words: Range<usize>) -> Self {
        Self { words, with: Vec::new() }
    }

    pub(crate) fn text(words: Range<usize>, text: impl Into<String>) -> Self {
        Self { words, with: vec![Piece::Text(text.into())] }
    }
}

/// The pieces of a range with some splices, of which those inside an earlier one are ignored.
pub(crate) fn pieces<'a>(
    range: Range<usize>,
    splices: impl IntoIterator<Item = &'a Splice>,
) -> Vec<Piece> {
    let (mut pieces, mut next) = (Vec::new(), range.start);
    for splice in in_order(splices) {
        if splice.words.start >= next && splice.words.end <= range.end {
            pieces.push(Piece::Copy(next..splice.words.start));
            pieces.push(Piece::SpacedLike(splice.words.start));
            pieces.extend(splice.with.iter().cloned());
            next = splice.words.end;
        }
    }
    pieces.push(Piece::Copy(next..range.end));
    pieces
}

fn in_order<'a>(splices: impl IntoIterator<Item = &'a Splice>) -> Vec<&'a Splice> {
    let mut splices: Vec<_> = splices.into_iter().collect();
    splices.sort_by_key(|it| (it.words.start, !it.words.is_empty(), usize::MAX - it.words.end));
    splices
}

/// The words after some splices, of which those inside an earlier one are ignored.
pub fn apply<'a>(words: &[Word], splices: impl IntoIterator<Item = &'a Splice>) -> Vec<Word> {
    let (mut result, mut next) = (Vec::with_capacity(words.len()), 0);
    for splice in in_order(splices) {
        if splice.words.start < next {
            continue;
        }
        result.extend_from_slice(&words[next..splice.words.start]);
        next = splice.words.end;
        let mut spacing = words.get(splice.words.start).map(|word| word.is_spaced);
        for piece in &splice.with {
            let start = result.len();
            match piece {
                Piece::Copy(range) => result.extend_from_slice(&words[range.clone()]),
                Piece::Text(text) => result.extend(split(text)),
                Piece::SpacedLike(word) => spacing = spacing.or(Some(words[*word].is_spaced)),
            }
            if let Some(first) = result.get_mut(start) {
                first.is_spaced = spacing.take().unwrap_or(first.is_spaced);
            }
            if let Piece::Text(text) = piece
                && text.ends_with([' ', '*', '&'])
            {
                spacing = Some(text.ends_with(' '));
            }
        }
    }
    result.extend_from_slice(&words[next..]);
    result
}

fn split(text: &str) -> impl Iterator<Item = Word> {
    let mut is_spaced = false;
    tokens(text).filter_map(move |token| {
        let was_spaced = std::mem::replace(&mut is_spaced, token.trim().is_empty());
        (!is_spaced).then(|| Word::new(token, was_spaced))
    })
}

/// Any text as words that make it again when joined. Line breaks are words, and other white space
/// goes with the word before it.
pub fn split_raw(text: &str) -> Vec<Word> {
    let (mut words, mut start, mut end) = (Vec::new(), 0, 0);
    for token in tokens(text) {
        if end > start && (token == "\n" || !token.trim().is_empty() || text[..end].ends_with('\n'))
        {
            words.push(Word::new(&text[start..end], false));
            start = end;
        }
        end += token.len();
    }
    words.extend((end > start).then(|| Word::new(&text[start..], false)));
    words
}

/// The number of C tokens in any text.
pub fn count_tokens(text: &str) -> usize {
    let is_blank = |it: &&str| it.trim().is_empty() || it.starts_with("//") || it.starts_with("/*");
    tokens(text).filter(|token| !is_blank(token)).count()
}

/// Tokens, comments and single characters of white space. It needs no valid source.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token;
        (token, text) = text.split_at(token_length(text)?);
        Some(token)
    })
}

fn token_length(text: &str) -> Option<usize> {
    const OPERATORS: &str =
        "<<= >>= ... -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= ## <: <% :> %> %:";
    let first = text.chars().next()?;
    let until = |end: Option<usize>| Some(end.unwrap_or(text.len()));
    let mut previous = '\0';
    let mut find = |ends: &dyn Fn(char, char) -> bool| {
        let mut rest = text.char_indices().skip(1);
        let end = rest.find(|&(_, next)| {
            let is_end = ends(previous, next);
            previous = if previous == '\\' { '\0' } else { next };
            is_end
        });
        end.map(|(index, _)| index)
    };
    let is_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    if text.starts_with("//") {
        until(text.find('\n'))
    } else if let Some(comment) = text.strip_prefix("/*") {
        until(comment.find("*/").map(|end| end + 4))
    } else if matches!(first, '"' | '\'') {
        let end = find(&|previous, next| previous != '\\' && (next == first || next == '\n'));
        Some(end.filter(|&end| text[end..].starts_with(first)).map_or(1, |end| end + 1))
    } else if text.strip_prefix('.').unwrap_or(text).starts_with(|it: char| it.is_ascii_digit()) {
        let is_sign = |previous, next| "eEpP".contains(previous) && matches!(next, '+' | '-');
        until(find(&|previous, next| !(is_word(next) || next == '.' || is_sign(previous, next))))
    } else if is_word(first) {
        until(find(&|_, next| !is_word(next)))
    } else {
        Some(
            OPERATORS.split(' ').find(|it| text.starts_with(it)).map_or(first.len_utf8(), str::len),
        )
    }
}

/// Whether two words would be read as something else with no space between them.
pub(crate) fn would_merge(left: &str, right: &str) -> bool {
    let is_bracket = |text: &str| matches!(text, "(" | ")" | "[" | "]" | "," | ";");
    !is_bracket(left)
        && !is_bracket(right)
        && token_length(&[left, right].concat()) != Some(left.len())
}

/// For each bracket, the index of the one that matches it. Any other word is its own partner.
pub fn partners(words: &[Word]) -> Vec<usize> {
    let (mut partners, mut open) = (Vec::from_iter(0..words.len()), Vec::new());
    for (index, word) in words.iter().enumerate() {
        match word.text.trim_end() {
            "(" | "[" | "{" => open.push(index),
            ")" | "]" | "}" => partners.swap(index, open.pop().unwrap_or(index)),
            _ => {}
        }
    }
    partners
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raw_words_make_the_text_again() {
        let text = "  a+=1e-3f; // it's\r\n\t\"x\\\\\" 'é /* open";
        let words = split_raw(text);
        let words: Vec<_> = words.iter().map(|word| &*word.text).collect();
        assert_eq!(words[..6], ["  ", "a", "+=", "1e-3f", "; ", "// it's\r"]);
        assert_eq!(words.concat(), text);
        assert_eq!(count_tokens(text), 7);
    }
}
