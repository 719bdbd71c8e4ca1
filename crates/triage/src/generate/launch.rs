//! The shape of the launch, the kernel's arguments, and the ways to index them.

use super::scope::{Place, Scope, UINT};
use super::tree::Node;
use super::{Features, Generator};
use crate::case::{Argument, Data, Element, Launch, Object, Scalar};
use crate::random::Random;

/// Launches stay near this many work-items, so that the reference interpreter is quick.
const MOST_ITEMS: u64 = 320;

/// The most elements of an input for each work-item.
pub(super) const SPAN: u64 = 4;

/// The cells that each kind of atomic operation has to itself.
const ATOMIC_CELLS: u64 = 4;

pub(super) const ATOMIC_OPERATIONS: [&str; 7] = ["add", "sub", "min", "max", "and", "or", "xor"];

pub(super) struct Shape {
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    offset: Option<Vec<u64>>,
}

impl Shape {
    pub fn new(random: &mut Random, features: Features) -> Self {
        let axes = random.weighted(&[(5, 1), (3, 2), (2, 3)]);
        let (mut global, mut local) = (Vec::<u64>::new(), Vec::new());
        for axis in 0..axes {
            let room = (MOST_ITEMS / global.iter().product::<u64>()).max(1);
            let size = match (axis, random.chance(50)) {
                (0, true) => random.pick(&[1, 4, 8, 16, 16, 32, 32, 64, 128]),
                (0, false) => random.between(2, 70),
                _ => random.pick(&[1, 2, 2, 3, 4, 5, 8, 16]),
            };
            let size = size.min(room).min(256 / local.iter().product::<u64>());
            let groups = random.between(1, (room / size).min(3));
            let cut = if features.non_uniform_groups { random.up_to(size - 1) } else { 0 };
            global.push(size * groups - cut);
            local.push(size);
        }
        // The far offsets make ids cross 2^31 and 2^32.
        let offsets = [(4, 0), (4, 3), (4, 16), (2, 1000), (1, (1 << 31) - 9), (1, (1 << 32) - 9)];
        let offset =
            random.chance(35).then(|| (0..axes).map(|_| random.weighted(&offsets)).collect());
        Self { global, local, offset }
    }

    pub fn items(&self) -> u64 {
        self.global.iter().product()
    }

    pub fn group_size(&self) -> u64 {
        self.local.iter().product()
    }

    pub fn groups(&self) -> Vec<u64> {
        self.global.iter().zip(&self.local).map(|(global, &local)| global.div_ceil(local)).collect()
    }

    /// The length of every input: enough for any 8-bit index too.
    pub fn input_length(&self) -> u64 {
        (self.items() * SPAN).max(256)
    }
}

/// A parameter of the kernel, and of each function that shares its memory.
#[derive(Clone)]
pub(super) struct Parameter {
    /// The declaration up to the name.
    pub ty: String,
    pub name: String,
}

/// `coordinate(0) + size(0) * (coordinate(1) + …)`
pub(super) fn linear(
    axes: usize,
    coordinate: impl Fn(usize) -> String,
    size: impl Fn(usize) -> String,
) -> String {
    let outer = |inner, axis| format!("{} + {} * ({inner})", coordinate(axis), size(axis));
    (0..axes - 1).rev().fold(coordinate(axes - 1), outer)
}

impl Generator {
    /// Sets up the launch and its memory, and gives the parameters and what they make reachable.
    pub(super) fn arguments(&mut self) -> (Vec<Parameter>, Scope) {
        let keeps_local = self.features.groups || self.random.chance(50);
        self.case.launches.push(Launch {
            kernel: "test".into(),
            global: self.shape.global.clone(),
            local: keeps_local.then(|| self.shape.local.clone()),
            offset: self.shape.offset.clone(),
            args: Vec::new(),
        });
        let mut parameters = Vec::new();
        let mut scope = Scope { has_memory: true, trips: 1, ..Scope::default() };
        let items = self.shape.items();

        let out = self.buffer("out", UINT, items);
        self.pass(&mut parameters, "global uint *", "out", out);
        let count = Argument::Value(self.index.into(), vec![items]);
        self.pass(&mut parameters, &format!("{} ", self.index), "count", count);
        for _ in 0..self.random.between(1, 3) {
            let (ty, name) = (self.any_type(), self.name("arg"));
            let values =
                self.data(ty.scalar).cells(ty.scalar).flatten().take(ty.width.into()).collect();
            self.pass(&mut parameters, &format!("{ty} "), &name, Argument::Value(ty, values));
            scope.places.push(Place::new(name, ty).uniform_if(true));
        }
        for _ in 0..self.random.between(1, 3) {
            let (ty, name) = (self.any_type(), self.name("in"));
            let twin = self.inputs.iter().find(|input| input.1 == ty).map(|input| input.0.clone());
            let buffer = match twin.filter(|twin| self.case.memory.contains_key(twin)) {
                Some(twin) if self.random.chance(50) => Argument::Memory(twin),
                _ => self.buffer(&name, ty, self.shape.input_length()),
            };
            let space = if ty.width == 1 && self.random.chance(15) { "constant" } else { "global" };
            self.pass(&mut parameters, &format!("{space} const {ty} *"), &name, buffer);
            for _ in 0..4 {
                scope.places.push(self.input_place(&name, ty));
            }
            if space == "global" {
                self.inputs.push((name, ty));
            }
        }
        for _ in 0..self.random.between(0, 2) {
            self.owned_buffer(&mut parameters, &mut scope);
        }
        if self.features.atomics {
            self.atomic_buffer(&mut parameters, &mut scope);
        }
        if self.features.images {
            self.source_image(&mut parameters, &mut scope);
            self.target_image(&mut parameters, &mut scope);
        }
        self.id_places(&mut scope);
        (parameters, scope)
    }

    pub(super) fn pass(&mut self, list: &mut Vec<Parameter>, ty: &str, name: &str, arg: Argument) {
        self.case.launches[0].args.push(arg);
        list.push(Parameter { ty: ty.into(), name: name.into() });
    }

    pub(super) fn buffer(&mut self, name: &str, ty: Element, count: u64) -> Argument {
        let data = self.data(ty.scalar);
        self.case.memory.insert(name.into(), Object::buffer(ty, count, data));
        Argument::Memory(name.into())
    }

    fn data(&mut self, scalar: Scalar) -> Data {
        let low = if scalar.is_float() || scalar.is_signed() { -8.0 } else { 0.0 };
        let small = scalar.is_float() || self.random.chance(40);
        let bounds = small.then(|| [scalar.round(low), scalar.round(8.0)]);
        Data::Random { seed: self.random.up_to(9999), bounds }
    }

    /// The work-items' number, as a constant or as the argument that holds it.
    pub(super) fn count(&mut self) -> String {
        if self.random.chance(50) { "count".into() } else { self.shape.items().to_string() }
    }

    fn input_place(&mut self, name: &str, ty: Element) -> Place {
        let (length, n) = (self.shape.input_length(), self.count());
        let (k, stride) = (self.random.between(1, 40), self.random.between(2, SPAN));
        let element = |index: String| Place::new(format!("{name}[{index}]"), ty).below(SPAN);
        let guarded = |test: String, index: String| {
            Place::new(format!("({ty})({test} ? {name}[{index}] : ({ty})(0))"), ty).below(SPAN)
        };
        let width = self.random.pick(&[2, 3, 4]);
        match self.random.up_to(19) {
            0..=2 => element("id".into()),
            3 => element("id + #".into()),
            4 => element(format!("id + # * {n}")),
            5 => element(format!("id * {stride} + #")).below(stride),
            6 => element(format!("{n} - 1 - id")),
            7 => element(format!("clamp((int)id + (int)# - {}, 0, (int){n} - 1)", k % 5)),
            8 => element(format!("min((uint)id + {k}u, (uint){n} - 1u)")),
            9 => element(format!("(id + {k}) % {n}")),
            10 => element(format!("(id + {k}) & {}", self.random.pick(&[7, 15, 31, 63, 255]))),
            11 => element(self.random.pick(&[
                format!("(uchar)(id + {})", 256 - k),
                format!("(char)(id + {}) + 128", 128 - k),
                format!("(ushort)(id + {}) % 256", 65536 - k),
                format!("((ulong)((uint)id - {k}u) + {k}) % {length}"),
                format!("((long)(int)((uint)id + {}u) + 0x80000000L) % {length}", (1 << 31) - k),
            ])),
            12 => element(self.random.pick(&["id / 2", "id >> 2", "id ^ 1", "x", "x + #"]).into()),
            13 | 14 => element(format!("@ % {length}u")).uniform_if(true),
            15 => element("#".into()).uniform_if(true),
            16 => guarded(format!("id >= {k}"), format!("id - {k}")),
            // Where the guard fails, the address is far outside the buffer.
            17 => {
                guarded(format!("id < {}", k % 3 + 1), format!("id + id / {} * 999999", k % 3 + 1))
            }
            18 if ty.width == 1 => {
                Place::new(format!("vload{width}(id, {name})"), Element { width, ..ty })
            }
            _ => guarded(format!("id + {k} < {n}"), format!("id + {k}")),
        }
    }

    /// A buffer in which each work-item has cells of its own, perhaps passed twice.
    fn owned_buffer(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let (ty, name, each) = (self.any_type(), self.name("io"), self.random.between(1, 4));
        let (n, k) = (self.count(), self.random.between(1, 40));
        let buffer = self.buffer(&name, ty, self.shape.items() * each);
        let index = self.random.weighted(&[
            (4, format!("id + # * {n}")),
            (3, format!("id * {each} + #")),
            (1, format!("{n} - 1 - id + # * {n}")),
            (1, format!("(id + {k}) % {n} + # * {n}")),
            // The factor is a prime above any count, so this is a permutation.
            (1, format!("id * 1009 % {n} * {each} + #")),
        ]);
        let aliased = self.random.chance(35);
        let restrict = if !aliased && self.random.chance(30) { "restrict " } else { "" };
        for name in [Some(name), aliased.then(|| self.name("alias"))].into_iter().flatten() {
            self.pass(parameters, &format!("global {ty} *{restrict}"), &name, buffer.clone());
            let place =
                Place::new(format!("{name}[{index}]"), ty).below(each).writable_in("global");
            scope.places.extend([place.clone(), place]);
        }
    }

    fn atomic_buffer(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let ty = Element::from(self.random.pick(&[Scalar::Int, Scalar::UInt]));
        let rest = ATOMIC_OPERATIONS.len() as u64 * ATOMIC_CELLS;
        let (ticket, retried, marks, own) = (rest, rest + 1, rest + 2, rest + 18);
        let buffer = self.buffer("cells", ty, own + self.shape.items());
        self.pass(parameters, &format!("global {ty} *"), "cells", buffer);
        for (first, operation) in (0..).step_by(ATOMIC_CELLS as usize).zip(ATOMIC_OPERATIONS) {
            let spread = if self.random.chance(50) { " + @ % 4u" } else { "" };
            scope.effects.push(format!("atomic_{operation}(&cells[{first}{spread}], ({ty})@);"));
        }
        let operation = self.random.pick(&["add", "xchg", "max", "xor"]);
        scope.effects.extend([
            // The tickets that are drawn are the same, whoever draws each.
            format!("atomic_inc(&cells[{marks} + (uint)atomic_inc(&cells[{ticket}]) % 16u]);"),
            format!("h += (uint)atomic_{operation}(&cells[{own} + id], ({ty})@);"),
            format!(
                "for ({ty} add = ({ty})@, old = 0, seen; \
                 (seen = atomic_cmpxchg(&cells[{retried}], old, ({ty})((uint)old + (uint)add))) != old;) \
                 old = seen;"
            ),
        ]);
    }

    fn id_places(&mut self, scope: &mut Scope) {
        let index = Element::from(self.index);
        let mut queries =
            vec![("global_id", false), ("global_size", true), ("global_offset", true)];
        scope.places.extend(["id", "id", "x"].map(|name| Place::new(name, index)));
        scope.places.push(Place::new("count", index).uniform_if(true));
        if self.features.groups {
            scope
                .places
                .extend([Place::new("lid", index), Place::new("n", index).uniform_if(true)]);
            queries.extend([("local_id", false), ("group_id", true)]);
            queries.extend([("local_size", true), ("num_groups", true)]);
        }
        if self.features.sub_groups {
            let names = ["get_sub_group_id()", "get_sub_group_local_id()", "get_sub_group_size()"];
            scope.places.extend(names.map(|name| Place::new(name, UINT)));
        }
        for _ in 0..2 {
            let ((query, uniform), axis) = (self.random.pick(&queries), self.random.up_to(2));
            let place = Place::new(format!("(ulong)get_{query}({axis})"), Scalar::ULong.into());
            scope.places.push(place.uniform_if(uniform));
        }
    }

    /// Declares `x` and `id`, the work-item's column and its number in the launch; and with groups
    /// `lid` and `n`, its number in the group and the group's size.
    pub(super) fn declare_ids(&mut self) -> Vec<Node> {
        let (index, axes) = (self.index, self.shape.global.len());
        let constant = self.random.chance(50);
        let position = |axis: usize| match &self.shape.offset {
            None => format!("({index})get_global_id({axis})"),
            Some(offset) if constant => {
                format!("({index})(get_global_id({axis}) - {})", offset[axis])
            }
            Some(_) => format!("({index})(get_global_id({axis}) - get_global_offset({axis}))"),
        };
        let size = |axis: usize| match constant {
            true => self.shape.global[axis].to_string(),
            false => format!("({index})get_global_size({axis})"),
        };
        let mut lines = vec![("x", position(0)), ("id", linear(axes, position, size))];
        if self.features.groups {
            let size = |axis: usize| match constant && !self.features.non_uniform_groups {
                true => self.shape.local[axis].to_string(),
                false => format!("({index})get_local_size({axis})"),
            };
            lines
                .push(("lid", linear(axes, |axis| format!("({index})get_local_id({axis})"), size)));
            lines.push(("n", (0..axes).map(size).collect::<Vec<_>>().join(" * ")));
        }
        let declare = |(name, value)| Node::text(format!("const {index} {name} = {value};"));
        lines.into_iter().map(declare).collect()
    }
}
