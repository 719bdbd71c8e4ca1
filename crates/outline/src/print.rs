//! From words to text. Within a line the spacing is the author's.

use crate::tree::{Kind, Role, Tree};
use crate::word::{self, Word};

const WIDTH: usize = 100;
const DEEPEST_INDENT: usize = 16;

/// A struct of up to this many words stays on one line.
const SHORT_RECORD: usize = 16;

impl Tree {
    /// The program, with a line for each statement.
    pub fn print(&self) -> String {
        let mut lines = vec![None; self.words.len() + 1];
        let mut indents = vec![0; self.nodes.len()];
        for node in self.top_down().skip(1) {
            let (parent, start) = (node.up(), node.words.start);
            let outer = indents[parent.id];
            let is_long = |words: usize| words > SHORT_RECORD;
            let hangs = matches!(node.kind, Kind::Block | Kind::Empty)
                || (node.kind, node.role) == (Kind::If, Role::Else);
            let indent = match parent.kind {
                Kind::Unit => Some(0),
                Kind::Block => Some(outer + 1),
                Kind::Record if is_long(parent.words.len()) => Some(outer + 1),
                _ if matches!(node.role, Role::Body | Role::Else) && !hangs => Some(outer + 1),
                _ => None,
            };
            indents[node.id] = indent.unwrap_or(outer);
            lines[start] = indent.or(lines[start]);
            let is_open = node.kind == Kind::Block && !node.children.is_empty();
            if is_open || node.kind == Kind::Record && is_long(node.words.len()) {
                lines[node.words.end - 1] = Some(indents[node.id]);
            }
            if node.role == Role::Body
                && node.kind != Kind::Block
                && node.words.end < parent.words.end
            {
                lines[node.words.end] = Some(outer);
            }
        }
        lay_out(&self.words, |index| lines[index])
    }
}

impl Word {
    /// Text that gives these words again.
    pub fn join(words: &[Self]) -> String {
        lay_out(words, |_| None)
    }
}

/// `line` gives the indentation of a word that begins a line.
fn lay_out(words: &[Word], line: impl Fn(usize) -> Option<usize>) -> String {
    let (mut text, mut line_start, mut indent) = (String::new(), 0, 0);
    for (index, word) in words.iter().enumerate() {
        let previous = &words[index.saturating_sub(1)];
        let is_tight =
            matches!(&*previous.text, "(" | "[") || matches!(&*word.text, ")" | "]" | ",");
        let is_brace = matches!(
            (&*previous.text, &*word.text),
            (")" | "else" | "do", "{") | ("}", "else" | "while") | ("else" | "=", _) | (_, "=")
        );
        let is_spaced = word.is_spaced && !is_tight
            || is_brace
            || word::would_merge(&previous.text, &word.text);
        indent = line(index).unwrap_or(indent).min(DEEPEST_INDENT);
        let new_line = if line(index).is_some() || word.is_pragma() || previous.is_pragma() {
            Some(indent)
        } else {
            (is_spaced && text.len() - line_start > WIDTH).then_some(indent + 1)
        };
        match new_line {
            _ if index == 0 => {}
            Some(indent) => {
                line_start = text.len() + 1;
                text += &format!("\n{}", "    ".repeat(indent));
            }
            None if is_spaced => text.push(' '),
            None => {}
        }
        text += &word.text;
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text
}
