//! Memory that a work-group shares, barriers and collective functions.
//!
//! A shared array has a cell for each work-item. Anyone may read it, except during a *phase*: code
//! between two barriers, in which it is written under one rule that excludes races.

use super::Generator;
use super::launch::{ATOMIC_OPERATIONS, Parameter, linear};
use super::scope::{Place, Scope, UINT};
use super::statement::fold;
use super::tree::Node;
use crate::case::{Argument, Element, Scalar};

#[derive(Clone)]
pub(super) struct SharedArray {
    name: String,
    ty: Element,
    space: &'static str,
}

impl SharedArray {
    pub fn parameter(&self) -> Parameter {
        Parameter { ty: format!("{} {} *", self.space, self.ty), name: self.name.clone() }
    }

    fn barrier(&self) -> String {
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
                let group = linear(groups.len(), id, |axis| groups[axis].to_string());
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
        let indices = ["n - 1 - lid", "(lid + #) % n", "(lid ^ 1) % n", "lid / 2", "x % n", "lid"];
        scope.places.extend([
            cell(self.random.pick(&indices)).below(4),
            cell(self.random.pick(&indices)).below(4),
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
        let combine = if ty.scalar.is_signed() { "^=" } else { "+=" };
        let index = self.index;

        let (template, parts) = match self.random.up_to(8) {
            0 => {
                let half = self.shape.group_size().next_power_of_two() / 2;
                let guard =
                    if 2 * half == self.shape.group_size() && !self.features.non_uniform_groups {
                        "lid < s"
                    } else {
                        "lid < s && lid + s < n"
                    };
                let step = format!("if ({guard}) {name}[lid] {combine} {name}[lid + s];");
                (
                    format!("for ({index} s = {half}; s > 0; s >>= 1) {{\n{step}\n{barrier}\n}}"),
                    vec![],
                )
            }
            1 => {
                let read = format!("{ty} before = lid >= s ? {name}[lid - s] : ({ty})(0);");
                let step = format!("{read}\n{barrier}\n{name}[lid] {combine} before;\n{barrier}");
                (format!("for ({index} s = 1; s < n; s *= 2) {{\n{step}\n}}"), vec![])
            }
            2 => {
                let writer = self.value(&inner, UINT, true);
                let body = self.writes(inner, cell("@ % (uint)n"));
                (format!("if ((uint)lid == @ % (uint)n) {{\n@\n}}\n{barrier}"), vec![writer, body])
            }
            3..=5 if [Scalar::Int, Scalar::UInt].map(Element::from).contains(ty) => {
                let operation = self.random.pick(&ATOMIC_OPERATIONS);
                let target = self.random.pick(&["0", "@ % (uint)n", "lid / 4"]);
                let atomic = format!("atomic_{operation}(&{name}[{target}], ({ty})@);");
                inner.effects = vec![atomic.clone()];
                let body = vec![self.block(&inner), self.with_numbers(&inner, atomic)];
                (format!("@\n{barrier}"), vec![Node::block(body)])
            }
            _ => {
                let own = cell(self.random.pick(&["lid", "lid", "n - 1 - lid", "(lid + 5) % n"]));
                (format!("@\n{barrier}"), vec![self.writes(inner, own)])
            }
        };
        self.cost += scope.trips * 30;
        Some(Node::fixed(format!("{barrier}\n{template}"), parts))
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
            "any(@ % 16u == 0) != 0",
            "all(@ % 16u != 0) != 0",
        ]);
        let origin = vec!["0"; if level == "work" { self.shape.local.len() } else { 1 }].join(", ");
        let call = call.replace(", 0", &format!(", {origin}"));
        self.cost += scope.trips * 50;
        Some(fold(self.with_numbers(scope, format!("(uint)({level}_group_{call})")), UINT))
    }
}
