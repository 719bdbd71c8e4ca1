//! What the checker learns of each piece of syntax, for tools that rewrite source.

use std::rc::Rc;

use adamant_syntax::ast::Item;
use adamant_syntax::{Diagnostics, Included, Includes, Parser, Span, Written, transcribe};
use rustc_hash::FxHashMap;

use crate::tree::{ExprId, ExprKind, Program};
use crate::types::{Type, Types};
use crate::{Library, Number, SemaOptions, check};

/// A type with more scalars than this has none listed.
const LISTED_SCALARS: u64 = 4096;

/// A translation unit, in which every span counts words.
pub struct Survey {
    pub words: Vec<Written>,
    pub inclusions: Vec<Included>,
    /// Absent if the source has an error.
    pub checked: Option<(Vec<Item>, Facts)>,
}

#[derive(Default)]
pub struct Facts {
    /// By the start and end of the expression.
    pub expressions: FxHashMap<(u32, u32), Fact>,
    /// By the word that declares the variable or parameter.
    pub variables: FxHashMap<u32, Rc<Description>>,
    described: FxHashMap<Type, Rc<Description>>,
}

#[derive(Clone)]
pub struct Fact {
    pub ty: Rc<Description>,
    pub is_constant: bool,
    /// The word that declares the variable that the expression is.
    pub variable: Option<u32>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Description {
    /// As C writes it.
    pub spelling: String,
    pub shape: Shape,
    pub bytes: u64,
    /// The offset and type of each number in it. What they leave out is padding.
    pub scalars: Vec<(u64, Number)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Shape {
    Void,
    /// A scalar, or a vector of this width.
    Number(Number, u8),
    Pointer {
        pointee: Rc<Description>,
        is_local: bool,
    },
    Array,
    Record,
    Image,
    Sampler,
    Other,
}

/// It needs as much stack as [`crate::compile`].
pub fn survey(
    source: &[u8],
    options: &SemaOptions,
    includes: &dyn Includes,
    library: &dyn Library,
) -> Survey {
    let diagnostics = Diagnostics::new(None);
    let path = &options.file_name;
    let text = transcribe(path, source, &options.macros, includes, options, &diagnostics);
    let facts = Some(Facts::default());
    let (program, facts) = check::check(&text.unit, options, Some(library), &diagnostics, facts);
    let checked = facts.filter(|_| !diagnostics.has_errors()).map(|mut facts| {
        for variable in program.variables.values().filter(|it| it.name != Default::default()) {
            let ty = facts.describe(variable.ty.ty, &program.types);
            facts.variables.insert(variable.span.start, ty);
        }
        (Parser::new(&text.unit, options, &diagnostics).collect(), facts)
    });
    Survey { words: text.words, inclusions: text.inclusions, checked }
}

impl Facts {
    pub(crate) fn note(&mut self, span: Span, id: ExprId, program: &Program) {
        let expr = &program.exprs[id];
        let variable = match expr.kind {
            ExprKind::Variable(id) => Some(program.variables[id].span.start),
            _ => None,
        };
        let is_constant = matches!(expr.kind, ExprKind::Constant(_));
        let ty = self.describe(expr.ty, &program.types);
        self.expressions.insert((span.start, span.end), Fact { ty, is_constant, variable });
    }

    fn describe(&mut self, ty: Type, types: &Types) -> Rc<Description> {
        if let Some(known) = self.described.get(&ty) {
            return known.clone();
        }
        let shape = match (ty, types.pointee(ty)) {
            (_, Some(pointee)) => Shape::Pointer {
                pointee: self.describe(pointee.ty, types),
                is_local: pointee.space() == adamant_ir::Space::Local,
            },
            (Type::Void, _) => Shape::Void,
            (Type::Number(number) | Type::Vector(number, _), _) => {
                Shape::Number(number, ty.width())
            }
            (Type::Array(_), _) => Shape::Array,
            (Type::Record(_), _) => Shape::Record,
            (Type::Image(..), _) => Shape::Image,
            (Type::Sampler, _) => Shape::Sampler,
            _ => Shape::Other,
        };
        let mut scalars = Vec::new();
        let mut budget = LISTED_SCALARS;
        if list_scalars(ty, 0, types, &mut scalars, &mut budget).is_none() {
            scalars.clear();
        }
        let description =
            Description { spelling: types.show(ty), shape, bytes: types.size(ty), scalars };
        self.described.entry(ty).or_insert(Rc::new(description)).clone()
    }
}

fn list_scalars(
    ty: Type,
    offset: u64,
    types: &Types,
    list: &mut Vec<(u64, Number)>,
    budget: &mut u64,
) -> Option<()> {
    *budget = budget.checked_sub(1)?;
    if let Some(array) = types.array(ty) {
        let step = types.size(array.element);
        return (0..array.length?).try_for_each(|index| {
            list_scalars(array.element, offset + index * step, types, list, budget)
        });
    }
    if let Type::Record(id) = ty {
        return (types.records[id].fields.iter())
            .try_for_each(|it| list_scalars(it.ty.ty, offset + it.offset, types, list, budget));
    }
    let number = ty.representation();
    list.extend((0..ty.width().into()).map(|lane: u64| (offset + lane * number.bytes(), number)));
    Some(())
}
