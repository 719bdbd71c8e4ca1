//! Removing and simplifying variables, parameters, fields and types.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use adamant_syntax::ast::PrefixOp;

use super::{Edit, Launched, unused};
use crate::tree::{Kind, Node, Role};
use crate::word::Piece;
use crate::{Shape, Splice, Tree};

/// Puts values in the place of the variables that hold them, and takes arrays and structs apart.
pub fn variables(tree: &Tree, launched: &Launched) -> Vec<Edit> {
    let mut edits = unused::variables(tree);
    for node in tree.top_down().filter(|node| node.uses().next().is_some()) {
        let forms = match node.kind {
            Kind::Parameter => vec![launched_value(node, launched)],
            _ => vec![substitute(node), unarray(node), split_record(node), uninitialize(node)],
        };
        edits
            .extend((1..).zip(forms).filter_map(|(variant, form)| Some(node.edit(variant, form?))));
        if node.is_variable() {
            edits.extend(node.uses().filter_map(|name| Some(name.edit(0, forward(node, name)?))));
        }
    }
    edits
}

fn launched_value(parameter: Node, launched: &Launched) -> Option<Vec<Splice>> {
    let value = launched.get(parameter.up().name_text()?)?.get(parameter.name_text()?)?;
    let replace =
        |name: Node| name.replace_by_pieces(vec![value.as_str().into()], name.takes_unary());
    Some(parameter.uses().map(replace).chain([parameter.remove()]).collect())
}

fn substitute(variable: Node) -> Option<Vec<Splice>> {
    let value = variable.with_role(Role::Initializer).filter(|it| it.is_expression())?;
    let is_copy = value.kind == Kind::Name && value.ty == variable.ty;
    let grows = (variable.uses().count() - 1) * (value.words.len() - 1) > 4;
    if grows || variable.uses().any(Node::is_written) && !is_copy {
        return None;
    }
    // A scalar that fills a vector must stay a vector.
    let cast = variable.number().filter(|it| it.1 > 1 && value.ty != variable.ty);
    let cast = cast.and(variable.description()).map(|ty| format!("({})(", ty.spelling));
    let replace = |name: Node| match &cast {
        Some(cast) => {
            let with = vec![cast.as_str().into(), Piece::Copy(value.range()), ")".into()];
            name.replace_by_pieces(with, name.takes_unary())
        }
        None => name.replace_by(value),
    };
    Some(variable.uses().map(replace).chain([variable.remove()]).collect())
}

/// Moves what a statement assigns to the next place where it is read. The first assignment to a
/// variable that has no initialiser becomes one.
fn forward(variable: Node, name: Node) -> Option<Vec<Splice>> {
    let (place, statement) = (name.widest_place(), name.statement()?);
    let assignment = place.up();
    if assignment.kind != Kind::Assign(None)
        || !place.is_first_part()
        || assignment.up().kind != Kind::Evaluate
    {
        return None;
    }
    let is_first = variable.uses().next()?.id == name.id && variable.up().children.len() == 1;
    if is_first && place.id == name.id && variable.with_role(Role::Initializer).is_none() {
        let head = Piece::Copy(variable.up().words.start..variable.words.end);
        return Some(vec![
            variable.up().remove(),
            Splice { words: name.range(), with: vec![head] },
        ]);
    }
    let later = variable.uses().filter(|it| it.words.start >= statement.words.end);
    let mut places =
        later.flat_map(|it| [it].into_iter().chain(it.ancestors().take(place.words.len())));
    let read = places.find(|it| it.is_expression() && it.texts().eq(place.texts()))?;
    (!read.is_written()).then(|| vec![statement.remove(), read.replace_by(assignment.part(1))])
}

fn uninitialize(variable: Node) -> Option<Vec<Splice>> {
    let value = variable.with_role(Role::Initializer)?;
    Some(vec![Splice::delete(value.words.start - 1..value.words.end)])
}

/// Makes an array a single element.
fn unarray(variable: Node) -> Option<Vec<Splice>> {
    let length = variable.with_role(Role::Length)?;
    let mut splices = vec![Splice::delete(length.words.start - 1..length.words.end + 1)];
    if let Some(list) = variable.with_role(Role::Initializer) {
        splices.push(list.replace_by_pieces(vec![Piece::Copy(list.parts().next()?.range())], true));
    }
    for name in variable.uses() {
        splices.push(match name.up().kind {
            Kind::Index if name.is_first_part() => name.up().replace_by(name),
            Kind::Prefix(PrefixOp::Dereference) => name.up().replace_by(name),
            _ => name
                .replace_by_pieces(vec!["&".into(), Piece::Copy(name.range())], name.takes_unary()),
        });
    }
    Some(splices)
}

/// Makes a variable of each member of a struct that is used only through its members.
fn split_record(variable: Node) -> Option<Vec<Splice>> {
    if !variable.is_variable()
        || !variable.has_shape(&Shape::Record)
        || variable.up().children.len() > 1
    {
        return None;
    }
    let value = variable.with_role(Role::Initializer);
    let (mut members, mut splices) = (BTreeMap::new(), Vec::new());
    for member in variable.uses().map(Node::up) {
        let field = member.name_text().filter(|_| member.kind == Kind::Member)?;
        let name = variable.tree.fresh_name(&format!("{}_{field}", variable.name_text()?));
        splices.push(Splice::text(member.range(), &name));
        members.insert(field, format!("{} {name}", member.description()?.spelling));
    }
    let mut with = Vec::new();
    for (field, declaration) in members {
        with.push(Piece::Text(declaration));
        if let Some(value) = value {
            with.extend([
                " = ".into(),
                Piece::Copy(value.range()),
                Piece::Text(format!(".{field}")),
            ]);
        }
        with.push(";".into());
    }
    splices.push(Splice { words: variable.up().range(), with });
    Some(splices)
}

/// Removes unused parameters, with their arguments.
pub fn parameters(tree: &Tree, _: &Launched) -> Vec<Edit> {
    let prototypes = tree.root().parts().flat_map(|item| item.parts_of_kind(Kind::Declarator));
    let prototypes: Vec<_> = prototypes.filter(|it| it.parameters().next().is_some()).collect();
    let mut edits = Vec::new();
    for function in tree.of_kind(Kind::Function) {
        let name = function.name_text().unwrap_or_default();
        let parameters: Vec<_> = function.parameters().enumerate().collect();
        for (index, parameter) in
            parameters.into_iter().rev().filter(|(_, it)| it.uses().next().is_none())
        {
            let prototypes = prototypes.iter().copied().filter(|it| it.name_text() == Some(name));
            let others =
                prototypes.chain(tree.calls_of(name)).filter_map(|it| it.parts().nth(index));
            edits.push(parameter.edit(0, others.chain([parameter]).map(Node::remove).collect()));
        }
    }
    edits
}

/// Removes unused fields, and replaces a struct of one field by that field.
pub fn fields(tree: &Tree, _: &Launched) -> Vec<Edit> {
    let selected: HashSet<_> = tree.of_kind(Kind::Member).filter_map(Node::name_text).collect();
    let mut edits = Vec::new();
    for record in tree.of_kind(Kind::Record) {
        let fields: Vec<_> =
            record.parts().flat_map(|it| it.parts_of_kind(Kind::Declarator)).collect();
        if let [field] = fields[..] {
            edits.extend(dissolve(record, field).map(|splices| field.edit(1, splices)));
            continue;
        }
        let unused =
            fields.iter().rev().filter(|it| !selected.contains(it.name_text().unwrap_or_default()));
        edits.extend(unused.map(|field| field.edit(0, vec![field.remove()])));
    }
    edits
}

fn dissolve(record: Node, field: Node) -> Option<Vec<Splice>> {
    let tree = record.tree;
    let keyword =
        record.up().range().find(|&word| matches!(tree.text(word), "struct" | "union"))?;
    let ty = vec![Piece::Copy(field.up().words.start..field.name?)];
    let mut splices = vec![Splice { words: keyword..record.words.end, with: ty.clone() }];
    let is_tagged = |word| {
        tree.text(word) == tree.text(keyword) && tree.text(word + 1) == tree.text(keyword + 1)
    };
    let tagged = (record.words.end..tree.words.len())
        .filter(|&word| is_tagged(word) && tree.text(word + 1) != "{");
    splices.extend(tagged.map(|word| Splice { words: word..word + 2, with: ty.clone() }));
    for member in tree.of_kind(Kind::Member).filter(|it| it.name_text() == field.name_text()) {
        let selection = member.part(0).words.end..member.words.end;
        let is_arrow = tree.text(selection.start) == "->";
        splices.push(Splice::text(selection, if is_arrow { "[0]" } else { "" }));
    }
    Some(splices)
}

/// Removes qualifiers, attributes and pragmas.
pub fn qualifiers(tree: &Tree, _: &Launched) -> Vec<Edit> {
    const OPTIONAL: [&str; 9] = [
        "const",
        "volatile",
        "restrict",
        "static",
        "inline",
        "private",
        "register",
        "signed",
        "read_only",
    ];
    let variables: HashSet<_> = tree.of_kind(Kind::Declaration).map(|it| it.words.start).collect();
    let extent = |start: usize| match tree.text(start).trim_matches('_') {
        "local" if variables.contains(&start) => Some(start..start + 1),
        "attribute" if tree.text(start + 1) == "(" => Some(start..tree.partners[start + 1] + 1),
        word => {
            (OPTIONAL.contains(&word) || tree.words[start].is_pragma()).then_some(start..start + 1)
        }
    };
    let edit = |words: Range<usize>| Edit {
        key: [tree.words[words.start].id, 0, 0],
        splices: vec![Splice::delete(words)],
    };
    (0..tree.words.len()).rev().filter_map(extent).map(edit).collect()
}

/// Spells typedefs out, makes vectors scalars, and makes other numbers `int`.
pub fn types(tree: &Tree, launched: &Launched) -> Vec<Edit> {
    let mut edits = Vec::from_iter(tree.of_kind(Kind::Declarator).filter_map(spell_typedef));
    // A launch's arguments must still fit.
    let kernels = launched.keys().filter_map(|name| tree.function(name));
    let fixed: HashSet<_> = kernels.flat_map(Node::parameters).flat_map(Node::range).collect();
    let mut spellings = BTreeMap::<&str, Vec<usize>>::new();
    for word in (0..tree.words.len()).filter(|word| !fixed.contains(word)) {
        spellings.entry(tree.text(word)).or_default().push(word);
    }
    for (spelling, words) in spellings {
        const NUMBERS: &str =
            "bool char uchar short ushort uint long ulong size_t half float double";
        let element = spelling.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_vector = element != spelling;
        if !(NUMBERS.split(' ').any(|it| it == element) || is_vector && element == "int") {
            continue;
        }
        let simpler = if is_vector { element } else { "int" };
        let mut splices: Vec<_> =
            words.iter().map(|&word| Splice::text(word..word + 1, simpler)).collect();
        let swizzles = tree
            .of_kind(Kind::Member)
            .filter(|it| it.part(0).description().is_some_and(|ty| ty.spelling == spelling));
        splices.extend(swizzles.map(|it| Splice::delete(it.words.end - 2..it.words.end)));
        edits.push(Edit { key: [tree.words[words[0]].id, 1, 0], splices });
    }
    edits
}

fn spell_typedef(declarator: Node) -> Option<Edit> {
    let (tree, declaration, name) = (declarator.tree, declarator.up(), declarator.name?);
    if declaration.first_word() != "typedef" || name + 2 != declaration.words.end {
        return None;
    }
    let uses = (name + 1..tree.words.len()).filter(|&word| tree.text(word) == tree.text(name));
    let with = vec![Piece::Copy(declaration.words.start + 1..name)];
    let splices = uses.map(|word| Splice { words: word..word + 1, with: with.clone() });
    Some(declarator.edit(0, splices.chain([declaration.remove()]).collect()))
}
