//! Memory that a work-group shares, barriers and collective functions.
//!
//! A shared array has a cell for each work-item. Anyone may read it, except during a *phase*: code
//! between two barriers, in which it is written under one rule that excludes races.

use super::Generator;
use super::launch::{ATOMIC_OPERATIONS, Parameter};
use super::scope::{Place, Scope, UINT};
use super::shape::linear;
use super::statement::fold;
use super::tree::Node;
use crate::case::{Argument, Element, Scalar};

/// The work-item's number in its group, counting down the columns.
const TRANSPOSED: &str = "lx * (n / get_local_size(0)) + ly";

#[derive(Clone)]
pub(super) struct SharedArray {
    pub name: String,
    pub ty: Element,
    space: &'static str,
}

impl SharedArray {
    pub fn parameter(&self) -> Parameter {
        Parameter { ty: format!("{} {} *", self.space, self.ty), name: self.name.clone() }
    }

    pub fn barrier(&self) -> String {
        format!("barrier(CLK_{}_MEM_FENCE);", self.space.to_uppercase())
    }
}

impl Generator {
    /// Adds a shared array, and gives the kernel's statement that declares and fills it.
    pub(super) fn share(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) -> Node {
        let (ty, name, size) = (self.any_type(), self.name("shared"), self.shape.group_size());
        let room = format!("{name}_room");
        let (space, declaration) = match self.random.up_to(4) {
            0 => {
                let groups = self.shape.groups();
                let buffer = self.buffer(&room, ty, size * groups.iter().product::<u64>());
                self.pass(parameters, &format!("global {ty} *"), &room, buffer);
                let id = |axis| format!("get_group_id({axis})");
                let group = linear(0..groups.len(), id, |axis| groups[axis].to_string());
                ("global", format!("*{name} = {room} + {size} * ({group})"))
            }
            1 => {
                let bytes = Argument::Local(size * ty.cells() * ty.scalar.bytes() as u64);
                self.pass(parameters, &format!("local {ty} *"), &room, bytes);
                ("local", format!("*{name} = {room}"))
            }
            _ => ("local", format!("{name}[{size}]")),
        };
        let array = SharedArray { name: name.clone(), ty, space };
        let template =
            format!("{space} {ty} {declaration};\n{name}[lid] = @;\n{}", array.barrier());
        let statement = Node::fixed(template, vec![self.value(scope, ty, false)]);

        let shared = Some(self.shared.len());
        let cell = |index: &str| Place { shared, ..Place::new(format!("{name}[{index}]"), ty) };
        let indices = ["n - 1 - lid", "(lid + #) % n", "lid / 2", "x % n", "lid", "lx", "ly"];
        let wrap = if self.has_round_groups() { "& (n - 1)" } else { "% n" };
        let nearby = format!("({}) {wrap}", self.nearby("lid"));
        scope.places.extend([
            cell(self.random.pick(&indices)).below(4),
            cell(self.random.pick(&[&nearby[..], &nearby, TRANSPOSED])).below(4),
            cell("min((int)(lid + #), (int)n - 1)").below(4),
            cell("@ % (uint)n").uniform_if(true),
            cell("0").uniform_if(true),
        ]);
        self.shared.push(array);
        statement
    }

    pub(super) fn barrier(&mut self, _: &Scope) -> Option<Node> {
        Some(Node::text("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"))
    }

    pub(super) fn phase(&mut self, scope: &Scope) -> Option<Node> {
        let (number, array) = self.random.pick_any(self.shared.iter().cloned().enumerate())?;
        let (SharedArray { name, ty, space }, barrier) = (&array, array.barrier());
        let mut inner = Scope { exits: Vec::new(), has_memory: false, ..scope.nested(false) };
        inner.places.retain(|place| place.shared != Some(number));
        let cell = |index: &str| Place::new(format!("{name}[{index}]"), *ty).writable_in(space);

        let (template, parts) = match self.random.up_to(12) {
            0..=2 => (self.reduction(&array), vec![]),
            3 | 4 => (self.scan(&array), vec![]),
            5 if ty.width == 1 && scope.trips <= 4 => (self.sort(&array), vec![]),
            6 => {
                let writer = self.value(&inner, UINT, true);
                let body = self.writes(inner, cell("@ % (uint)n"));
                (format!("if ((uint)lid == @ % (uint)n) {{\n@\n}}\n{barrier}"), vec![writer, body])
            }
            7..=9 if [Scalar::Int, Scalar::UInt].map(Element::from).contains(ty) => {
                let operation = self.random.pick(&ATOMIC_OPERATIONS);
                let target = self.random.pick(&["0", "@ % (uint)n", "lid / 4"]);
                let atomic = format!("atomic_{operation}(&{name}[{target}], ({ty})@);");
                inner.effects = vec![atomic.clone()];
                let body = vec![self.block(&inner), self.with_numbers(&inner, atomic)];
                (format!("@\n{barrier}"), vec![Node::block(body)])
            }
            _ => {
                let owned = ["lid", "lid", "n - 1 - lid", "(lid + 5) % n", TRANSPOSED];
                let own = cell(self.random.pick(&owned));
                (format!("@\n{barrier}"), vec![self.writes(inner, own)])
            }
        };
        self.spend(scope, 16 + 8 * u64::from(ty.width));
        let (test, seen) = self.random.pick(&[("", "lid"), ("", "lid"), ("if (lid == 0) ", "0")]);
        let seen = fold(Node::text(format!("{name}[{seen}]")), *ty);
        let parts = [Node::fixed(template, parts), Node::block(vec![seen])];
        Some(Node::fixed(format!("{barrier}\n@\n{test}{{\n@\n}}"), parts.into()))
    }

    /// A block that is sure to assign to a place.
    fn writes(&mut self, mut scope: Scope, place: Place) -> Node {
        scope.places.extend(vec![place.clone(); 6]);
        let count = self.random.up_to(2);
        Node::block(vec![self.assign_to(&scope, &place), self.statements(&scope, count)])
    }

    pub(super) fn collective(&mut self, scope: &Scope) -> Option<Node> {
        let levels = [("sub", self.features.sub_groups), ("work", self.features.collectives)];
        let (level, _) = self.random.pick_any(levels.into_iter().filter(|(_, used)| *used))?;
        let call = self.random.pick(&[
            "reduce_add(@)",
            "reduce_max(@)",
            "scan_inclusive_add(@)",
            "scan_exclusive_min(@)",
            "broadcast(@, 0)",
            "reduce_min((int)@)",
            "scan_inclusive_max((long)(int)@)",
            "scan_exclusive_add((ulong)@ << 20) >> 24",
            "reduce_max((float)(@ % 1000u))",
            "any(@ % 16u == 0) != 0",
            "all(@ % 16u != 0) != 0",
        ]);
        let call = match self.random.up_to(5) {
            0 if level == "sub" => {
                "shuffle(@, (get_sub_group_local_id() + 3) % get_sub_group_size())"
            }
            1 if level == "sub" => "shuffle(@, @ % get_sub_group_size()) + get_sub_group_id()",
            2 => "reduce_add(@ + (uint)(lid & 7)) + (uint)(lid >> 4)",
            _ => call,
        };
        let origin = vec!["0"; if level == "work" { self.shape.local.len() } else { 1 }].join(", ");
        let call = call.replace(", 0", &format!(", {origin}"));
        self.spend(scope, 40);
        Some(fold(self.with_numbers(scope, format!("(uint)({level}_group_{call})")), UINT))
    }
}
