//! Edits that make a program smaller, and nearly always leave it valid. They need not keep its meaning.
//!
//! Each pass lists its edits with those that enclose others first, and later source before earlier, so
//! that uses go before what they use.

mod declaration;
mod expression;
mod inline;
mod statement;
mod unused;

use std::collections::HashMap;

pub use declaration::{fields, parameters, qualifiers, types, variables};
pub use expression::{expressions, tidy};
pub use inline::inline;
pub use statement::{statements, unwrap};
pub use unused::{Unused, items};

use crate::tree::Node;
use crate::{Splice, Word, word};

pub struct Edit {
    /// It is the same for the same edit after other parts of the program have changed.
    pub key: [u64; 3],
    pub splices: Vec<Splice>,
}

/// The kernels that are launched. Each has the text of those of its arguments that are the same number
/// in every launch, by the parameter's name.
pub type Launched = HashMap<String, HashMap<String, String>>;

impl Node<'_> {
    /// An edit about this node. `variant` tells it from others of the same pass.
    fn edit(self, variant: u64, splices: Vec<Splice>) -> Edit {
        // Operators share their first word with their left operand.
        let own = match (self.name, self.children.first()) {
            (Some(name), _) => name,
            (_, Some(_)) if self.part(0).words.start == self.words.start => self.part(0).words.end,
            _ => self.words.start,
        };
        Edit { key: [self.tree.words.get(own).map_or(0, |word| word.id), variant, 0], splices }
    }

    /// An edit that puts a descendant in this node's place.
    fn edit_with(self, inner: Self, splices: Vec<Splice>) -> Edit {
        Edit {
            key: [self.edit(0, Vec::new()).key[0], 0, inner.edit(0, Vec::new()).key[0] + 1],
            splices,
        }
    }
}

/// Deletes up to `longest` words in a row, or a pair of brackets. It needs no tree.
pub fn tokens(words: &[Word], longest: u64) -> Vec<Edit> {
    let (partners, mut edits) = (word::partners(words), Vec::new());
    for (start, word) in words.iter().enumerate().rev() {
        let close = partners[start];
        let mut add = |variant, splices| edits.push(Edit { key: [word.id, variant, 0], splices });
        if close > start {
            add(0, vec![Splice::delete(start + 1..close)]);
            add(
                longest + 1,
                vec![Splice::delete(start..start + 1), Splice::delete(close..close + 1)],
            );
        }
        // Brackets go with what they hold.
        let mut end = start;
        for variant in 1..=longest {
            let Some(&last) = partners.get(end).filter(|&&last| last >= end) else { break };
            end = last + 1;
            add(variant, vec![Splice::delete(start..end)]);
        }
    }
    edits
}

/// Deletes a line of raw words with all the lines that its brackets enclose, or else by itself.
pub fn lines(words: &[Word]) -> Vec<Edit> {
    let (partners, mut edits, mut singles) = (word::partners(words), Vec::new(), Vec::new());
    let is_break = |index: usize| &*words[index].text == "\n";
    let line_end = |mut index: usize, follows_brackets: bool| {
        while index < words.len() && !is_break(index) {
            index = if follows_brackets { partners[index].max(index) } else { index } + 1;
        }
        words.len().min(index + 1)
    };
    for start in (0..words.len()).filter(|&index| index == 0 || is_break(index - 1)) {
        let mut end = line_end(start, true);
        if words.get(end).is_some_and(|word| word.text.trim() == "{") {
            end = line_end(end, true);
        }
        let delete = |variant, end| Edit {
            key: [words[start].id, variant, 0],
            splices: vec![Splice::delete(start..end)],
        };
        let is_balanced = |end| (start..end).all(|index| (start..end).contains(&partners[index]));
        if is_balanced(end) {
            edits.push(delete(0, end));
        }
        if end != line_end(start, false) || !is_balanced(end) {
            singles.push(delete(1, line_end(start, false)));
        }
    }
    edits.sort_by_key(|edit| (usize::MAX - edit.splices[0].words.end, edit.splices[0].words.start));
    edits.extend(singles);
    edits
}
