//! Blocks, and the statements that hold no control flow.

use super::Generator;
use super::expression::digest;
use super::scope::{Place, Scope, UINT};
use super::tree::Node;
use crate::case::Element;

/// The deepest nesting of blocks.
const DEEPEST: u32 = 5;

/// Makes one kind of statement, if the scope allows it.
type Maker = fn(&mut Generator, &Scope) -> Option<Node>;

impl Generator {
    pub(super) fn block(&mut self, scope: &Scope) -> Node {
        let count = self.random.between(1, if scope.depth < 2 { 4 } else { 2 });
        self.statements(scope, count)
    }

    pub(super) fn statements(&mut self, scope: &Scope, count: u64) -> Node {
        let next = |made| (made == 0 || self.room > 0).then(|| self.statement(scope));
        Node::block((0..count).map_while(next).collect())
    }

    fn statement(&mut self, scope: &Scope) -> Node {
        let (plain, wild) = (usize::from(self.features.plain), usize::from(!self.features.plain));
        let nests = usize::from(scope.depth < DEEPEST && self.room > 0);
        let loops = nests * usize::from(scope.trips <= 16 && self.cost < self.cost_limit());
        let gotos = usize::from(self.features.gotos);
        let together = usize::from(self.features.barriers && scope.converged && scope.has_memory);
        let makers: [(usize, Maker); 21] = [
            (12, Self::assign),
            (5, Self::observe),
            (1, Self::set_flag),
            (1, Self::copy_record),
            (3, Self::effect),
            (16, Self::field_run),
            (if self.owes_call(scope) { 80 } else { 3 }, Self::call),
            (1 + 4 * wild, Self::leave),
            (nests, Self::bind),
            (2 * nests * wild, Self::point),
            ((4 + 4 * wild) * nests, Self::branch),
            (2 * nests * wild, Self::switch),
            ((3 + 4 * wild) * loops, Self::repeat),
            ((4 + 14 * plain) * nests, Self::sweep),
            (loops, Self::search),
            (2 * nests * gotos, Self::skip),
            (3 * loops * gotos, Self::tangle),
            ((1 + 2 * wild) * together, Self::barrier),
            ((9 + 9 * plain) * together * nests, Self::phase),
            (14 * together * nests, Self::tile),
            (12 * together, Self::collective),
        ];
        loop {
            if let Some(statement) = self.random.weighted(&makers)(self, scope) {
                return statement;
            }
        }
    }

    fn assign(&mut self, scope: &Scope) -> Option<Node> {
        let free = |place: &&Place| place.writable && (scope.converged || !place.uniform);
        let place = self.random.pick_any(scope.places.iter().filter(free))?;
        Some(self.assign_to(scope, place))
    }

    pub(super) fn assign_to(&mut self, scope: &Scope, place: &Place) -> Node {
        let site = self.site(scope, place.uniform);
        let (mut target, mut operands) = self.locate(site, place);
        let mut ty = place.ty;
        if ty.width > 1 && self.random.chance(40) {
            let (all, first) = (u64::from(ty.width), self.random.up_to(15));
            ty.width = self.random.between(1, all.min(4)) as u8;
            target += ".s";
            target.extend(
                (0..ty.width.into()).rev().map(|at: u64| format!("{:x}", (first + at) % all)),
            );
        }
        let operators: &[&str] = match ty.scalar {
            scalar if scalar.is_float() => &["=", "=", "+=", "-=", "*="],
            scalar if scalar.is_signed() => &["=", "=", "=", "^=", "^=", "|=", ">>="],
            _ => &["=", "=", "=", "+=", "+=", "-=", "^=", "&="],
        };
        if !ty.scalar.is_float() && !ty.scalar.is_signed() && self.random.chance(6) {
            return Node::fixed(format!("{target}{};", self.random.pick(&["++", "--"])), operands);
        }
        operands.push(self.value(scope, ty, place.uniform));
        Node::fixed(format!("{target} {} @;", self.random.pick(operators)), operands)
    }

    fn observe(&mut self, scope: &Scope) -> Option<Node> {
        let ty = self.any_type();
        let value = self.value(scope, ty, false);
        self.spend(scope, 3 * u64::from(ty.width));
        Some(fold(value, ty))
    }

    fn set_flag(&mut self, scope: &Scope) -> Option<Node> {
        let flag = self.random.pick_any(&scope.flags)?;
        let operator = self.random.pick(&["=", "=", "|=", "&=", "^="]);
        Some(Node::fixed(format!("{flag} {operator} @;"), vec![self.test(scope, false)]))
    }

    fn copy_record(&mut self, scope: &Scope) -> Option<Node> {
        let (to, from) = (self.random.pick_any(&scope.records)?, self.random.pick(&scope.records));
        let template = format!("{to} = {from};");
        Some(self.with_numbers(scope, template))
    }

    fn effect(&mut self, scope: &Scope) -> Option<Node> {
        let template = self.random.pick_any(&scope.effects)?;
        Some(self.with_numbers(scope, template.clone()))
    }

    /// A statement in which each `@` is any `uint`.
    pub(super) fn with_numbers(&mut self, scope: &Scope, template: String) -> Node {
        let operands = template.matches('@').map(|_| self.value(scope, UINT, false)).collect();
        Node::fixed(template, operands)
    }

    /// A block with a variable of its own.
    fn bind(&mut self, scope: &Scope) -> Option<Node> {
        let (ty, name) = (self.any_type(), self.name("t"));
        let value = self.value(scope, ty, false);
        let mut inner = scope.nested(true);
        inner.places.extend(vec![Place::new(&name, ty).writable_in("private"); 3]);
        Some(Node::fixed(format!("{{\n{ty} {name} = @;\n@\n}}"), vec![value, self.block(&inner)]))
    }

    /// A block with a pointer to one of two places.
    fn point(&mut self, scope: &Scope) -> Option<Node> {
        let (first, first_address) = self.address(scope, |_| true)?;
        let generic = self.features.generic_pointers;
        let like = |other: &Place| other.ty == first.ty && (generic || other.space == first.space);
        let (_, second_address) = self.address(scope, like)?;
        let (ty, space, name) =
            (first.ty, if generic { "generic" } else { first.space? }, self.name("p"));
        let mut inner = scope.nested(true);
        let target = Place::new(format!("(*{name})"), ty);
        inner.places.extend(vec![target.writable_in(space); 4]);
        let operands =
            vec![self.test(scope, false), first_address, second_address, self.block(&inner)];
        let choice = self.random.pick(&[
            format!(" = @ ? ({space} {ty} *)@ : ({space} {ty} *)@;"),
            format!(";\nif (@) {name} = @; else {name} = @;"),
        ]);
        Some(Node::fixed(format!("{{\n{space} {ty} *{name}{choice}\n@\n}}"), operands))
    }

    /// A varying place that may be assigned, and its address.
    pub(super) fn address<'s>(
        &mut self,
        scope: &'s Scope,
        suits: impl Fn(&Place) -> bool,
    ) -> Option<(&'s Place, Node)> {
        let free = |place: &&Place| place.space.is_some() && !place.uniform && suits(place);
        let place = self.random.pick_any(scope.places.iter().filter(free))?;
        let site = self.site(scope, false);
        let (template, indices) = self.locate(site, place);
        Some((place, Node::fixed(format!("&{template}"), indices)))
    }
}

/// The statement that folds a value into the hash.
pub(super) fn fold(value: Node, ty: Element) -> Node {
    if ty == UINT {
        return Node::fixed("h = h * 31u + @;", vec![value]);
    }
    Node::fixed(format!("{{ {ty} seen = @; h = h * 31u + {}; }}", digest("seen", ty)), vec![value])
}
