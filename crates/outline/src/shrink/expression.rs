//! Simplifying expressions.

use adamant_syntax::ast::{BinaryOp, PrefixOp};

use super::{Edit, Launched, statement};
use crate::tree::{Kind, Node, Role};
use crate::word::Piece;
use crate::{Number, Shape, Splice, Tree};

/// Replaces an expression by a constant, or by an operand that could stand in its place.
pub fn expressions(tree: &Tree, _: &Launched) -> Vec<Edit> {
    let mut edits = Vec::new();
    for node in tree.top_down() {
        if node.kind == Kind::List && node.words.len() > 3 {
            edits.push(node.edit(1, vec![Splice::text(node.range(), "{0}")]));
        }
        if !node.is_expression() || node.kind == Kind::Group {
            continue;
        }
        let mut place = node;
        while place.up().kind == Kind::Group && place.up().up().kind != Kind::Cast {
            place = place.up();
        }
        let is_discarded = place.up().kind == Kind::Evaluate || place.role == Role::Advance;
        if place.role == Role::Advance {
            edits.push(node.edit(1, vec![Splice::delete(place.range())]));
        } else if !is_discarded && !node.is_written() {
            edits.extend(constant(node, place).map(|splice| node.edit(1, vec![splice])));
        }
        let suits = |inner: Node| match is_discarded {
            true => {
                inner.has_effect()
                    || inner.kind == Kind::Call && !inner.first_word().starts_with("get_")
            }
            false => inner.kind != Kind::Literal && can_replace(inner, node),
        };
        for inner in nearest(node, suits) {
            edits.push(node.edit_with(inner, vec![place.replace_by(inner)]));
        }
        edits.extend(shorten(node).map(|splices| node.edit(2, splices)));
    }
    edits
}

/// The outermost expressions inside one that are suitable.
fn nearest<'t>(node: Node<'t>, suits: impl Fn(Node) -> bool) -> Vec<Node<'t>> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(node.parts().rev()));
    while let Some(inner) = waiting.pop() {
        if inner.is_expression() && inner.kind != Kind::Group && suits(inner) {
            found.push(inner);
        } else if inner.up().kind != Kind::Index || inner.is_first_part() {
            waiting.extend(inner.parts().rev());
        }
    }
    found
}

fn can_replace(inner: Node, node: Node) -> bool {
    match (inner.number(), node.number()) {
        (Some((_, 1)), Some((_, 1))) => true,
        (Some((inner, 1)), Some((outer, _))) => inner == outer,
        _ => inner.ty.is_some() && inner.ty == node.ty,
    }
}

/// The constant that is least likely to hide what the rest of the expression does.
fn constant(node: Node, place: Node) -> Option<Splice> {
    use BinaryOp::*;
    let parent = place.up();
    let is_simple = node.kind == Kind::Literal
        || node.is_constant && node.number().is_some_and(|it| it.1 > 1) && node.words.len() <= 6;
    if node.kind == Kind::Literal && node.first_word().starts_with('"') {
        return (node.first_word() != "\"\"").then(|| Splice::text(node.range(), "\"\""));
    }
    if is_simple || (parent.kind, place.role) == (Kind::If, Role::Condition) {
        return None;
    }
    if place.role == Role::Condition && parent.with_role(Role::Start).is_some() {
        return Some(Splice::delete(place.range()));
    }
    let (number, width) = node.number()?;
    let annihilates = |op| matches!(op, Multiply | Divide | Remainder | And | BitAnd);
    let is_factor =
        matches!(parent.kind, Kind::Binary(op) | Kind::Assign(Some(op)) if annihilates(op));
    let value = match number {
        Number::Double => "1.0",
        Number::Float => "1.0f",
        _ if is_factor || matches!(place.role, Role::Length | Role::Condition) => "1",
        _ => "0",
    };
    let (text, fits) = match (width, parent.kind) {
        (1, _) | (_, Kind::Declarator | Kind::Return | Kind::Assign(_)) => (value.into(), true),
        _ => (format!("({}){value}", node.description()?.spelling), place.takes_unary()),
    };
    Some(place.replace_by_pieces(vec![Piece::Text(text)], fits))
}

/// Shorter forms that keep the operands.
fn shorten(node: Node) -> Option<Vec<Splice>> {
    match node.kind {
        Kind::Index if node.part(1).is_constant => {
            let with = vec!["*".into(), Piece::Copy(node.part(0).range())];
            node.takes_unary().then(|| vec![node.replace_by_pieces(with, true)])
        }
        Kind::Assign(Some(_)) => {
            let operator = node.part(0).words.end;
            Some(vec![Splice::text(operator..operator + 1, "=")])
        }
        Kind::Call if node.name_text() == Some("printf") && node.children.len() > 1 => {
            Some(vec![Splice::text(node.part(0).words.start..node.words.end - 1, "\"\"")])
        }
        _ => None,
    }
}

/// Removes parentheses, braces and the like, which changes no meaning.
pub fn tidy(tree: &Tree, _: &Launched) -> Vec<Edit> {
    let splices = |node: Node| {
        if node.is_statement() { statement::tidy(node) } else { tidy_expression(node) }
    };
    tree.top_down().filter_map(|node| Some(node.edit(0, splices(node)?))).collect()
}

fn tidy_expression(node: Node) -> Option<Vec<Splice>> {
    let inner = node.parts().next()?;
    let addressed =
        Some(inner.ungrouped()).filter(|it| it.kind == Kind::Prefix(PrefixOp::AddressOf));
    let (start, end) = (node.words.start, node.words.end);
    match (node.kind, addressed.map(|address| address.part(0))) {
        (Kind::Prefix(PrefixOp::Dereference), Some(object)) => Some(vec![node.replace_by(object)]),
        (Kind::Member, Some(object)) if object.has_shape(&Shape::Record) => {
            Some(vec![inner.replace_by(object), Splice::text(end - 2..end - 1, ".")])
        }
        (Kind::Group, _)
            if inner.fits(node) && (node.up().kind != Kind::Member || node.ty.is_some()) =>
        {
            Some(vec![Splice::delete(start..start + 1), Splice::delete(end - 1..end)])
        }
        _ => None,
    }
}
