//! Removing statements, and taking them out of those around them.

use super::{Edit, Launched};
use crate::tree::{Kind, Node, Role};
use crate::word::{Piece, pieces};
use crate::{Splice, Tree};

pub fn statements(tree: &Tree, _: &Launched) -> Vec<Edit> {
    let removable = tree.top_down().filter(|&node| is_worth_removing(node));
    removable.map(|node| node.edit(0, vec![node.remove()])).collect()
}

/// Leaves out what cannot go, and what would come to the same as removing its parent or its child.
fn is_worth_removing(node: Node) -> bool {
    let parent = node.up();
    if !node.is_statement() || matches!(parent.kind, Kind::Unit | Kind::Function | Kind::Record) {
        return false;
    }
    let whole =
        if parent.kind == Kind::Block && parent.children.len() == 1 { parent } else { node };
    let around = whole.up();
    if around.kind == Kind::If && whole.role == Role::Body && around.children.len() == 2 {
        return !around.part(0).is_pure() && node.kind != Kind::Block;
    }
    match node.kind {
        Kind::Empty => false,
        Kind::Block => node.children.len() > 1,
        Kind::Declaration => node.parts().all(|part| part.uses().next().is_none()),
        _ => true,
    }
}

/// Replaces a branch, a loop or a label by what it controls.
pub fn unwrap(tree: &Tree, _: &Launched) -> Vec<Edit> {
    let mut edits = Vec::new();
    for node in tree.top_down() {
        let mut replace = |variant, with| {
            edits.push(node.edit(variant, vec![Splice { words: node.range(), with }]))
        };
        match (node.kind, node.with_role(Role::Body)) {
            (Kind::If, _) => {
                for (variant, arm) in (0..).zip(node.parts().skip(1)) {
                    replace(variant, vec![Piece::Copy(arm.range())]);
                }
            }
            (Kind::Loop | Kind::Switch, Some(body)) => {
                let start = node.with_role(Role::Start).map(|start| Piece::Copy(start.range()));
                let mut with: Vec<_> = ["{".into()].into_iter().chain(start).collect();
                with.extend(pieces(body.range(), &own_jumps_and_labels(node)));
                with.push("}".into());
                replace(0, with);
            }
            (Kind::Labeled, _) => replace(0, vec![Piece::Copy(node.part(0).range())]),
            _ => {}
        }
    }
    edits
}

/// Removes what would mean nothing without this loop or `switch`.
fn own_jumps_and_labels(owner: Node) -> Vec<Splice> {
    let removal = |node: Node| {
        let owners: &[Kind] = match (node.kind, node.first_word()) {
            (Kind::Jump, "break") => &[Kind::Loop, Kind::Switch],
            (Kind::Jump, "continue") => &[Kind::Loop],
            (Kind::Labeled, "case" | "default") => &[Kind::Switch],
            _ => return None,
        };
        node.ancestors().find(|it| owners.contains(&it.kind)).filter(|it| it.id == owner.id)?;
        Some(match node.kind {
            Kind::Labeled => Splice::delete(node.words.start..node.part(0).words.start),
            _ => Splice::text(node.range(), ";"),
        })
    };
    owner.top_down().filter_map(removal).collect()
}

/// Removes braces, empty statements and empty branches, which changes no meaning.
pub(super) fn tidy(node: Node) -> Option<Vec<Splice>> {
    let (start, end, parent) = (node.words.start, node.words.end, node.up());
    let is_empty =
        |it: Node| it.kind == Kind::Empty || it.kind == Kind::Block && it.children.is_empty();
    let braces = || vec![Splice::delete(start..start + 1), Splice::delete(end - 1..end)];
    let is_needless = match node.kind {
        _ if matches!(parent.kind, Kind::Function | Kind::Other) => return None,
        Kind::If => node.part(0).is_pure() && node.parts().skip(1).all(is_empty),
        Kind::Empty => parent.kind == Kind::Block || node.role == Role::Else,
        Kind::Labeled if !matches!(node.first_word(), "case" | "default") => {
            let is_target =
                node.function()?.texts().filter(|&it| it == node.first_word()).count() > 1;
            return (!is_target).then(|| vec![Splice::delete(start..start + 2)]);
        }
        Kind::Jump => {
            let last =
                node.ancestors().take_while(|it| it.kind != Kind::Loop).last().unwrap_or(node);
            let next = (end..).find(|&word| node.tree.text(word) != "}")?;
            let lands_next = node.tree.text(next) == node.tree.text(start + 1)
                && node.tree.text(next + 1) == ":";
            node.first_word() == "goto" && lands_next && next < last.words.end
        }
        Kind::Block if parent.kind == Kind::Block => return Some(braces()),
        Kind::Block => match node.children[..] {
            [] => true,
            [_] => {
                let would_take_else =
                    node.tree.text(end) == "else" && node.texts().any(|it| it == "if");
                return (node.part(0).kind != Kind::Declaration && !would_take_else).then(braces);
            }
            _ => false,
        },
        _ => false,
    };
    is_needless.then(|| vec![node.remove()])
}
