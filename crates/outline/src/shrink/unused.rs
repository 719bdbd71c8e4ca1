//! What nothing refers to.

use std::collections::{HashMap, HashSet};

use super::{Edit, Launched};
use crate::tree::{Kind, Node, Role};
use crate::{Splice, Tree};

/// The declarations of a program that were unused before an edit. They may be what makes it fail, so
/// they go only by edits of their own.
pub struct Unused(HashSet<u64>);

impl Unused {
    pub fn of(tree: &Tree) -> Self {
        let none = Self(HashSet::new());
        let variables = none.variables(tree).into_iter().map(|(variable, _)| variable);
        Self(none.items(tree).into_iter().chain(variables).map(identity).collect())
    }

    /// Removes what an edit has left unused.
    pub fn sweep(&self, edited: &Tree) -> Vec<Splice> {
        let variables = self.variables(edited).into_iter().flat_map(|(_, splices)| splices);
        self.items(edited).into_iter().map(Node::remove).chain(variables).collect()
    }

    /// What stands at file scope and is reached from no kernel, by name.
    fn items<'t>(&self, tree: &'t Tree) -> Vec<Node<'t>> {
        let mut declarers = HashMap::<&str, Vec<Node>>::new();
        for item in tree.root().parts() {
            declared_names(item).for_each(|name| declarers.entry(name).or_default().push(item));
        }
        let is_root = |item: &Node| {
            item.kind == Kind::Function && item.is_kernel() || self.0.contains(&identity(*item))
        };
        let mut waiting: Vec<_> = tree.root().parts().filter(is_root).collect();
        let mut reached = HashSet::new();
        while let Some(item) = waiting.pop() {
            if reached.insert(item.id) {
                waiting.extend(item.texts().filter_map(|word| declarers.remove(word)).flatten());
            }
        }
        tree.root().parts().filter(|item| !reached.contains(&item.id)).collect()
    }

    /// Each variable whose value is never read, with what removes it and the assignments to it.
    fn variables<'t>(&self, tree: &'t Tree) -> Vec<(Node<'t>, Vec<Splice>)> {
        let (mut is_removed, mut found) = (vec![false; tree.nodes.len()], Vec::new());
        for variable in tree.top_down().filter(|node| node.is_variable() && node.is_pure()) {
            let uses = variable.uses().filter(|name| !is_removed[name.id]);
            let stores = uses.map(|name| store(name).filter(|_| variable.is_private_variable()));
            let Some(mut nodes) = stores.collect::<Option<Vec<_>>>() else { continue };
            if !self.0.contains(&identity(variable)) {
                nodes.push(variable);
                nodes.iter().for_each(|node| is_removed[node.first..=node.id].fill(true));
                found.push((variable, nodes.into_iter().map(Node::remove).collect()));
            }
        }
        found
    }
}

fn identity(node: Node) -> u64 {
    let named = node.parts_of_kind(Kind::Declarator).next().unwrap_or(node);
    node.tree.words[named.name.unwrap_or(node.words.start)].id
}

/// The statement that does nothing but change the variable that this names.
fn store(name: Node) -> Option<Node> {
    let statement = name.statement().filter(|statement| statement.kind == Kind::Evaluate)?;
    let change = statement.part(0);
    let is_store =
        matches!(change.kind, Kind::Assign(_) | Kind::Step) && change.parts().all(Node::is_pure);
    let mut names = change.top_down().filter(|it| it.variable == name.variable);
    (is_store && names.any(|it| it.widest_place().id == change.part(0).id)).then_some(statement)
}

fn declared_names(item: Node<'_>) -> impl Iterator<Item = &str> {
    let tree = item.tree;
    let declarators =
        item.parts_of_kind(Kind::Declarator).chain([item]).filter_map(Node::name_text);
    let is_tag = move |word: usize| {
        matches!(tree.text(word - 1), "struct" | "union" | "enum")
            && matches!(tree.text(word + 1), "{" | ";")
    };
    let has_enumerators = item.texts().any(|word| word == "enum");
    let is_enumerator =
        move |word: usize| has_enumerators && matches!(tree.text(word - 1), "{" | ",");
    let others = item.range().skip(1).filter(move |_| item.kind == Kind::Declaration);
    declarators
        .chain(others.filter(move |&it| is_tag(it) || is_enumerator(it)).map(|it| tree.text(it)))
}

/// Removes kernels that are not launched, and what no kernel reaches.
pub fn items(tree: &Tree, launched: &Launched) -> Vec<Edit> {
    let none = Unused(HashSet::new());
    let unused: HashSet<_> = none.items(tree).iter().map(|item| item.id).collect();
    let is_idle = |item: Node| {
        let is_kernel = item.kind == Kind::Function && item.is_kernel();
        is_kernel && item.name_text().is_some_and(|name| !launched.contains_key(name))
    };
    let items =
        tree.root().parts().rev().filter(|&item| unused.contains(&item.id) || is_idle(item));
    items.map(|item| item.edit(0, vec![item.remove()])).collect()
}

/// Removes variables that are never read, keeping what their initialisers do.
pub(super) fn variables(tree: &Tree) -> Vec<Edit> {
    let unread = Unused(HashSet::new()).variables(tree).into_iter();
    let mut edits: Vec<_> = unread.map(|(variable, splices)| variable.edit(0, splices)).collect();
    for variable in tree.top_down().filter(|it| it.is_variable() && it.uses().next().is_none()) {
        if let Some(value) = variable.with_role(Role::Initializer).filter(|it| !it.is_pure()) {
            let head = Splice::delete(variable.up().words.start..value.words.start);
            edits.push(variable.edit(0, vec![head]));
        }
    }
    edits
}
