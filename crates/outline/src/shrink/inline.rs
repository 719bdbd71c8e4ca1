//! Putting a function's body in the place of its only call.

use std::collections::HashSet;

use adamant_syntax::ast::PrefixOp;

use super::{Edit, Launched};
use crate::tree::{Kind, Node, Role};
use crate::word::{Piece, pieces};
use crate::{Shape, Splice, Tree};

pub fn inline(tree: &Tree, _: &Launched) -> Vec<Edit> {
    let edit = |function: Node| {
        let [call] = tree.calls_of(function.name_text()?).collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(function.edit(0, inline_call(function, call)?))
    };
    tree.of_kind(Kind::Function).filter(|it| !it.is_kernel()).filter_map(edit).collect()
}

/// The body goes before the statement that holds the call, even if that would not always make it.
fn inline_call(function: Node, call: Node) -> Option<Vec<Splice>> {
    let body = function.with_role(Role::Body)?;
    let statement = call.ancestors().find(|it| it.is_statement() && it.role != Role::Start)?;
    let (mut inside, mut before) = bind(function, call)?;

    let returns: Vec<_> = body.top_down().filter(|node| node.kind == Kind::Return).collect();
    let has_value = !call.has_shape(&Shape::Void);
    let fresh = |suffix| {
        function.tree.fresh_name(&format!("{}_{suffix}", function.name_text().unwrap_or_default()))
    };
    let mut after = Vec::new();
    let value = match returns[..] {
        [last] if has_value && body.children.last() == Some(&last.id) => {
            let value = last.parts().next()?;
            let value = call.replace_by_pieces(pieces(value.range(), &inside), value.fits(call));
            inside.push(last.remove());
            value
        }
        _ => {
            let (result, end) = (fresh("result"), fresh("end"));
            if has_value {
                before.push(Piece::Text(format!("{} {result};", call.description()?.spelling)));
            }
            for exit in &returns {
                let (start, stop) = (exit.words.start, exit.words.end);
                let opening = if has_value { format!("{{ {result} =") } else { "{".into() };
                inside.push(Splice::text(start..start + 1, opening));
                inside.push(Splice::text(stop - 1..stop, format!("; goto {end}; }}")));
            }
            after.extend(returns.first().map(|_| Piece::Text(format!("{end}:;"))));
            Splice::text(call.range(), if has_value { &result } else { "" })
        }
    };
    before.extend(pieces(body.words.start + 1..body.words.end - 1, &inside));
    let mut with = [before, after, pieces(statement.range(), [&value])].concat();
    if statement.up().kind != Kind::Block {
        with = [vec!["{".into()], with, vec!["}".into()]].concat();
    }
    Some(vec![function.remove(), Splice { words: statement.range(), with }])
}

/// Gives the splices that make the function's names fit into the caller, and the declarations of those
/// parameters whose arguments cannot simply stand for them.
fn bind(function: Node, call: Node) -> Option<(Vec<Splice>, Vec<Piece>)> {
    let taken: HashSet<_> = call.function()?.texts().collect();
    let rename = |variable: Node| -> Vec<Splice> {
        let Some(name) = variable.name_text().filter(|name| taken.contains(name)) else {
            return Vec::new();
        };
        let name = function.tree.fresh_name(name);
        let words = variable.uses().map(|it| it.words.start).chain(variable.name);
        words.map(|word| Splice::text(word..word + 1, &name)).collect()
    };
    let mut inside: Vec<_> =
        function.top_down().filter(|it| it.is_variable()).flat_map(rename).collect();
    let mut declarations = Vec::new();
    for (parameter, argument) in function.parameters().zip(call.parts()) {
        let is_simple = argument.words.len() == 1 && !parameter.uses().any(Node::is_written)
            || argument.words.len() == 2 && argument.kind == Kind::Prefix(PrefixOp::AddressOf);
        if is_simple {
            inside.extend(parameter.uses().map(|name| name.replace_by(argument)));
        } else if parameter.name.is_some() {
            let renaming = rename(parameter);
            declarations.extend(pieces(parameter.range(), &renaming));
            declarations.extend([" = ".into(), Piece::Copy(argument.range()), ";".into()]);
            inside.extend(renaming);
        }
    }
    Some((inside, declarations))
}
