//! The typed tree, and what can be asked of it.

use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::rc::Rc;

use adamant_sema::{Description, Number, Shape};
use adamant_syntax::ast::{BinaryOp, PrefixOp};

use crate::word::{Piece, Splice, Word};

pub struct Tree {
    pub words: Vec<Word>,
    /// For each word, the bytes of the source that spell it, if that is plain.
    pub(crate) places: Vec<Option<Range<usize>>>,
    pub(crate) partners: Vec<usize>,
    /// In post-order, so that a node's descendants come just before it, and the unit is last.
    pub(crate) nodes: Vec<Data>,
    /// The names of each variable, by the word that declares it.
    pub(crate) uses: HashMap<usize, Vec<usize>>,
    /// The calls of each name.
    pub(crate) calls: HashMap<Rc<str>, Vec<usize>>,
    pub(crate) definitions: HashMap<Rc<str>, usize>,
}

pub(crate) struct Data {
    pub kind: Kind,
    pub role: Role,
    pub words: Range<usize>,
    /// The word that it declares, calls or selects.
    pub name: Option<usize>,
    /// The type of an expression, a variable or a parameter.
    pub ty: Option<Rc<Description>>,
    pub is_constant: bool,
    /// The word that declares the variable that it names.
    pub variable: Option<usize>,
    pub parent: usize,
    pub children: Vec<usize>,
    /// Its first descendant, or itself.
    pub first: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Unit,
    Function,
    Parameter,
    Declarator,
    /// The braces of a struct or a union.
    Record,
    /// The braces of an initialiser.
    List,

    Declaration,
    Block,
    If,
    Loop,
    Switch,
    Labeled,
    Return,
    /// `goto`, `break` or `continue`.
    Jump,
    Evaluate,
    /// A statement that does nothing.
    Empty,

    Name,
    Literal,
    /// Parentheses.
    Group,
    Prefix(PrefixOp),
    Binary(BinaryOp),
    Assign(Option<BinaryOp>),
    Conditional,
    Cast,
    Call,
    Index,
    Member,
    /// `++` or `--`, on either side.
    Step,
    /// Any other expression.
    Other,
}

/// What a node is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    Start,
    Condition,
    Advance,
    Body,
    Else,
    Initializer,
    Length,
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'t> {
    pub tree: &'t Tree,
    pub id: usize,
}

/// A kernel's parameter.
pub struct Parameter {
    pub name: String,
    pub ty: Rc<Description>,
}

const UNARY: u8 = 12;
const POSTFIX: u8 = 13;

impl Tree {
    /// The parameters of a kernel, if there is one of that name.
    pub fn parameters(&self, kernel: &str) -> Option<Vec<Parameter>> {
        let parameters = self.function(kernel).filter(|it| it.is_kernel())?.parameters();
        let named = parameters.filter_map(|it| Some((it.name_text()?, it.ty.clone()?)));
        Some(named.map(|(name, ty)| Parameter { name: name.into(), ty }).collect())
    }

    /// The names of the functions that it defines.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(|name| &**name)
    }

    /// Whether any word is like this.
    pub fn mentions(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.words.iter().any(|word| is_wanted(&word.text))
    }

    /// How many functions it defines, and how often it names a variable.
    pub fn complexity(&self) -> (usize, usize) {
        (self.definitions.len(), self.uses.values().map(Vec::len).sum())
    }

    /// Takes over the identities of the words that its source was joined from.
    pub fn inherit(&mut self, words: &[Word]) {
        if self.words.len() == words.len() {
            self.words.iter_mut().zip(words).for_each(|(word, old)| word.id = old.id);
        }
    }

    pub(crate) fn text(&self, word: usize) -> &str {
        self.words.get(word).map_or("", |word| &word.text)
    }

    pub(crate) fn node(&self, id: usize) -> Node<'_> {
        Node { tree: self, id }
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.node(self.nodes.len() - 1)
    }

    /// Parents come before their children, and later source before earlier.
    pub(crate) fn top_down(&self) -> impl DoubleEndedIterator<Item = Node<'_>> {
        self.root().top_down()
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl DoubleEndedIterator<Item = Node<'_>> {
        self.top_down().filter(move |node| node.kind == kind)
    }

    pub(crate) fn function(&self, name: &str) -> Option<Node<'_>> {
        self.definitions.get(name).map(|&id| self.node(id))
    }

    pub(crate) fn calls_of(&self, name: &str) -> impl Iterator<Item = Node<'_>> {
        self.calls.get(name).into_iter().flatten().map(|&id| self.node(id))
    }

    /// A name like this one that no word is.
    pub(crate) fn fresh_name(&self, stem: &str) -> String {
        let mut names =
            [stem.into()].into_iter().chain((2..).map(|count| format!("{stem}{count}")));
        names.find(|name| !self.mentions(|word| word == name)).unwrap_or_default()
    }
}

impl<'t> Deref for Node<'t> {
    type Target = Data;

    fn deref(&self) -> &Data {
        &self.tree.nodes[self.id]
    }
}

impl<'t> Node<'t> {
    pub fn range(self) -> Range<usize> {
        self.words.clone()
    }

    pub fn texts(self) -> impl Iterator<Item = &'t str> {
        self.tree.words[self.range()].iter().map(|word| &*word.text)
    }

    pub fn first_word(self) -> &'t str {
        self.tree.text(self.words.start)
    }

    pub fn name_text(self) -> Option<&'t str> {
        self.name.map(|word| self.tree.text(word))
    }

    pub fn description(self) -> Option<&'t Description> {
        self.tree.nodes[self.id].ty.as_deref()
    }

    /// The element and width of a scalar or a vector.
    pub fn number(self) -> Option<(Number, u8)> {
        match self.description()?.shape {
            Shape::Number(number, width) => Some((number, width)),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        self.number().is_some_and(|(number, _)| number >= Number::Half)
    }

    pub fn has_shape(self, shape: &Shape) -> bool {
        self.description().is_some_and(|ty| ty.shape == *shape)
    }

    /// The unit is its own.
    pub fn up(self) -> Self {
        self.tree.node(self.parent)
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |it| (it.kind != Kind::Unit).then(|| it.up())).skip(1)
    }

    pub fn parts(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        self.tree.nodes[self.id].children.iter().map(move |&id| self.tree.node(id))
    }

    pub fn part(self, index: usize) -> Self {
        self.tree.node(self.children[index])
    }

    pub fn with_role(self, role: Role) -> Option<Self> {
        self.parts().find(|part| part.role == role)
    }

    pub fn parts_of_kind(self, kind: Kind) -> impl DoubleEndedIterator<Item = Self> {
        self.parts().filter(move |part| part.kind == kind)
    }

    pub fn parameters(self) -> impl DoubleEndedIterator<Item = Self> {
        self.parts_of_kind(Kind::Parameter)
    }

    pub fn is_first_part(self) -> bool {
        self.up().children.first() == Some(&self.id)
    }

    /// Itself and its descendants.
    pub fn top_down(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.first..=self.id).rev().map(move |id| self.tree.node(id))
    }

    /// What is inside any parentheses.
    pub fn ungrouped(mut self) -> Self {
        while self.kind == Kind::Group {
            self = self.part(0);
        }
        self
    }

    pub fn is_statement(self) -> bool {
        use Kind::*;
        matches!(
            self.kind,
            Declaration | Block | If | Loop | Switch | Labeled | Return | Jump | Evaluate | Empty
        )
    }

    pub fn is_expression(self) -> bool {
        use Kind::*;
        !self.is_statement()
            && !matches!(self.kind, Unit | Function | Parameter | Declarator | Record | List)
    }

    /// The innermost statement around it.
    pub fn statement(self) -> Option<Self> {
        self.ancestors().find(|node| node.is_statement())
    }

    pub fn function(self) -> Option<Self> {
        self.ancestors().find(|node| node.kind == Kind::Function)
    }

    /// Whether a word before the name of a function, a parameter or a declarator is one of these.
    pub fn is_declared(self, qualifiers: &[&str]) -> bool {
        let start = if self.kind == Kind::Declarator { self.up() } else { self }.words.start;
        let mut words = (start..self.name.unwrap_or(start)).map(|word| self.tree.text(word));
        words.any(|word| qualifiers.contains(&word.trim_matches('_')))
    }

    pub fn is_kernel(self) -> bool {
        self.is_declared(&["kernel"])
    }

    /// Whether it declares a variable inside a function.
    pub fn is_variable(self) -> bool {
        self.kind == Kind::Declarator
            && self.ty.is_some()
            && !matches!(self.up().up().kind, Kind::Unit | Kind::Record)
    }

    pub fn is_private_variable(self) -> bool {
        // A pointer's qualifiers are mostly those of what it points to.
        let is_pointer =
            self.description().is_some_and(|it| matches!(it.shape, Shape::Pointer { .. }));
        let is_shared = self.is_declared(&["local", "constant", "global", "static", "volatile"]);
        self.is_variable() && (is_pointer || !is_shared)
    }

    /// The names of the variable that it declares, in the order of the source.
    pub fn uses(self) -> impl Iterator<Item = Self> {
        let uses = self.name.and_then(|word| self.tree.uses.get(&word));
        uses.into_iter().flatten().map(move |&id| self.tree.node(id))
    }

    /// The largest expression that is this object or a member or an element of it.
    pub fn widest_place(mut self) -> Self {
        loop {
            self = match self.up().kind {
                Kind::Group => self.up(),
                Kind::Member if self.tree.text(self.words.end) == "." => self.up(),
                Kind::Index if self.is_first_part() && self.has_shape(&Shape::Array) => self.up(),
                _ => return self,
            };
        }
    }

    /// Whether it is assigned to, or has its address taken, wholly or in part.
    pub fn is_written(self) -> bool {
        let place = self.widest_place();
        let writes = matches!(
            place.up().kind,
            Kind::Assign(_) | Kind::Step | Kind::Prefix(PrefixOp::AddressOf)
        );
        writes && place.is_first_part()
    }

    /// Whether evaluating it only gives a value.
    pub fn is_pure(self) -> bool {
        !self.top_down().any(Self::has_effect)
    }

    /// Whether it may have an effect of its own, apart from those of its operands.
    pub fn has_effect(self) -> bool {
        const EFFECTS: [&str; 7] =
            ["barrier", "fence", "printf", "write_image", "_group_", "async", "__builtin"];
        match (self.kind, self.name_text()) {
            (Kind::Call, Some(name)) => {
                let is_pointer = |it: Self| {
                    it.number().is_none()
                        && !it.has_shape(&Shape::Image)
                        && !it.has_shape(&Shape::Sampler)
                };
                self.tree.definitions.contains_key(name)
                    || !name.starts_with("get_") && EFFECTS.iter().any(|it| name.contains(it))
                    || !name.starts_with("vload") && self.parts().any(is_pointer)
            }
            (kind, _) => matches!(kind, Kind::Assign(_) | Kind::Step | Kind::Block),
        }
    }

    fn precedence(self) -> u8 {
        match self.kind {
            Kind::Binary(op) => op.precedence(),
            Kind::Assign(_) | Kind::Conditional => 1,
            Kind::Prefix(_) | Kind::Cast | Kind::Step | Kind::Other => UNARY,
            _ => POSTFIX,
        }
    }

    /// Whether it can stand where another expression does without parentheses.
    pub fn fits(self, place: Self) -> bool {
        self.precedence() >= place.least_precedence()
    }

    pub fn takes_unary(self) -> bool {
        self.least_precedence() <= UNARY
    }

    fn least_precedence(self) -> u8 {
        match (self.up().kind, self.is_first_part()) {
            (Kind::Binary(op), is_left) => op.precedence() + u8::from(!is_left),
            (Kind::Assign(_), true) | (Kind::Prefix(_) | Kind::Cast | Kind::Other, _) => UNARY,
            (Kind::Conditional, true) => 2,
            (Kind::Index, true) | (Kind::Member | Kind::Step, _) => POSTFIX,
            (
                Kind::Assign(_) | Kind::Conditional | Kind::Call | Kind::List | Kind::Declarator,
                _,
            ) => 1,
            _ => 0,
        }
    }

    /// Puts another expression in its place.
    pub fn replace_by(self, other: Self) -> Splice {
        self.replace_by_pieces(vec![Piece::Copy(other.range())], other.fits(self))
    }

    pub fn replace_by_pieces(self, mut with: Vec<Piece>, fits: bool) -> Splice {
        if !fits {
            with.insert(0, "(".into());
            with.push(")".into());
        }
        Splice { words: self.range(), with }
    }

    /// Takes a statement, or an element of a list with its comma, out of its parent.
    pub fn remove(self) -> Splice {
        let Range { start, end } = self.range();
        match self.up().kind {
            _ if self.role == Role::Else => Splice::delete(start - 1..end),
            Kind::Unit | Kind::Block | Kind::Record => Splice::delete(start..end),
            _ if self.is_statement() => Splice::text(start..end, ";"),
            _ if self.tree.text(start - 1) == "," => Splice::delete(start - 1..end),
            _ if self.tree.text(end) == "," => Splice::delete(start..end + 1),
            Kind::Declaration => self.up().remove(),
            _ => Splice::delete(start..end),
        }
    }
}
