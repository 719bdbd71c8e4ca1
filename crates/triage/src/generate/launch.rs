//! The kernel's arguments, and the launches that give them values.

use super::Generator;
use super::index::{DEPTH, SHORTEST_INPUT, SPAN};
use super::scope::{Place, Scope, UINT};
use super::shape::{USUAL_ITEMS, offsets};
use super::sweep::LONGEST_ROW;
use crate::case::{Argument, Data, Element, Launch, Object, Scalar};

/// The cells that each kind of atomic operation has to itself.
const ATOMIC_CELLS: u64 = 4;

pub(super) const ATOMIC_OPERATIONS: [&str; 7] = ["add", "sub", "min", "max", "and", "or", "xor"];

/// Cells past the end of what work-items own, in which a stray write shows.
pub(super) const MARGIN: u64 = 16;

/// The size of an unused buffer, which makes a launch look too large for the processor's caches.
const BALLAST_BYTES: u64 = 17 << 20;

/// A struct with fields of mixed sizes and no padding, so that any 12 bytes are one.
pub(super) const PACKET: &str =
    "typedef struct { int a; short b[2]; uchar c; char d; ushort e; } Packet;";

/// A parameter of the kernel, and of each function that shares its memory.
#[derive(Clone)]
pub(super) struct Parameter {
    /// The declaration up to the name.
    pub ty: String,
    pub name: String,
}

impl Generator {
    /// Sets up the launches and their memory, and gives the parameters and what they make reachable.
    pub(super) fn arguments(&mut self) -> (Vec<Parameter>, Scope) {
        self.add_launches();
        let mut parameters = Vec::new();
        let mut scope = Scope { has_memory: true, trips: 1, ..Scope::default() };
        let (items, plain) = (self.shape.items(), self.features.plain);

        let mut names = ["out", "later_out"].into_iter();
        self.pass_each(&mut parameters, "global uint *", "out", |this| {
            this.buffer(names.next().expect("two launches at most"), UINT, items + MARGIN)
        });
        if self.random.chance(40) {
            // One work-item writes a result of its own to an address that all know.
            let leader = self.random.up_to(items - 1);
            scope.effects.push(format!("if (id == {leader}) out[count] = h + @;"));
        }
        self.scalar_arguments(&mut parameters, &mut scope);
        for _ in 0..self.random.between(1, 3) {
            self.input_buffer(&mut parameters, &mut scope);
        }
        for _ in 0..self.random.between(plain.into(), 2) {
            self.owned_buffer(&mut parameters, &mut scope);
        }
        if self.random.chance(if plain { 65 } else { 15 }) {
            self.matrix_buffers(&mut parameters, &mut scope);
        }
        if self.random.chance(18) {
            self.words_buffer(&mut parameters);
        }
        if self.features.packets {
            self.packets(&mut parameters, &mut scope);
        }
        if self.features.atomics {
            self.atomic_buffer(&mut parameters, &mut scope);
        }
        if self.features.images {
            self.source_image(&mut parameters, &mut scope);
            self.target_image(&mut parameters, &mut scope);
        }
        if plain && self.random.chance(if self.matrix.is_some() { 12 } else { 4 }) {
            let ballast = Object::buffer(Scalar::ULong.into(), BALLAST_BYTES / 8, Data::default());
            self.case.memory.insert("ballast".into(), ballast);
            self.pass(
                &mut parameters,
                "global ulong *",
                "ballast",
                Argument::Memory("ballast".into()),
            );
        }
        self.id_places(&mut scope);
        (parameters, scope)
    }

    /// A second launch differs in what code may have been specialised on.
    fn add_launches(&mut self) {
        for later in 0..=u8::from(self.features.second_launch) {
            let keeps_local = self.features.groups || self.random.chance(50);
            let moved = |first: &Vec<u64>| match later {
                0 => first.clone(),
                _ => offsets(&mut self.random, first.len()),
            };
            self.case.launches.push(Launch {
                kernel: "test".into(),
                global: self.shape.global.clone(),
                local: keeps_local.then(|| self.shape.local.clone()),
                offset: self.shape.offset.as_ref().map(moved),
                args: Vec::new(),
            });
        }
    }

    pub(super) fn pass(&mut self, list: &mut Vec<Parameter>, ty: &str, name: &str, arg: Argument) {
        self.pass_each(list, ty, name, |_| arg.clone());
    }

    /// Adds a parameter, and draws its argument for each launch.
    fn pass_each(
        &mut self,
        list: &mut Vec<Parameter>,
        ty: &str,
        name: &str,
        mut draw: impl FnMut(&mut Self) -> Argument,
    ) {
        for launch in 0..self.case.launches.len() {
            let argument = draw(self);
            self.case.launches[launch].args.push(argument);
        }
        list.push(Parameter { ty: ty.into(), name: name.into() });
    }

    pub(super) fn buffer(&mut self, name: &str, ty: Element, count: u64) -> Argument {
        let data = self.data(ty.scalar);
        self.buffer_of(name, ty, count, data)
    }

    fn buffer_of(&mut self, name: &str, ty: Element, count: u64, data: Data) -> Argument {
        self.case.memory.insert(name.into(), Object::buffer(ty, count, data));
        Argument::Memory(name.into())
    }

    fn data(&mut self, scalar: Scalar) -> Data {
        let low = if scalar.is_float() || scalar.is_signed() { -8.0 } else { 0.0 };
        let small = scalar.is_float() || self.random.chance(35);
        let bounds = small.then(|| [scalar.round(low), scalar.round(8.0)]);
        Data::Random { seed: self.random.up_to(9999), bounds }
    }

    /// The launch's sizes; `trips`, up to [`DEPTH`]; `stride`, from 1 to [`SPAN`]; `divisor`, which
    /// is neither zero nor minus one; and some that may be anything.
    fn scalar_arguments(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let (items, width, index) = (self.shape.items(), self.shape.global[0], self.index);
        let divisors = [1, 2, 3, 7, 10, 64, 255, 641, 65537, 0x7fff_ffff, 1 << 31, 0xffff_fffd];
        for (name, scalar, values) in [
            ("count", index, &[items][..]),
            ("width", index, &[width]),
            ("height", index, &[items / width]),
            ("trips", index, &[0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, DEPTH, DEPTH]),
            ("stride", index, &[1, 1, 2, 3, SPAN]),
            ("divisor", Scalar::Int, &divisors),
        ] {
            self.pass_each(parameters, &format!("{scalar} "), name, |this| {
                Argument::Value(scalar.into(), vec![this.random.pick(values)])
            });
        }
        for _ in 0..self.random.between(1, 3) {
            let (ty, name) = (self.any_type(), self.name("arg"));
            self.pass_each(parameters, &format!("{ty} "), &name, |this| {
                let data = this.data(ty.scalar);
                Argument::Value(ty, data.cells(ty.scalar).flatten().take(ty.width.into()).collect())
            });
            scope.places.push(Place::new(name, ty).uniform_if(true));
        }
    }

    fn input_buffer(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let (ty, name, length) = (self.any_type(), self.name("in"), self.input_length(SPAN));
        let twin = self.inputs.iter().find(|input| input.1 == ty).map(|input| input.0.clone());
        let buffer = match twin.filter(|twin| self.case.memory.contains_key(twin)) {
            Some(twin) if self.random.chance(30) => Argument::Memory(twin),
            _ => self.buffer(&name, ty, length),
        };
        // Constant buffers may be limited to 64 KiB.
        let is_constant = ty.width == 1 && length <= 4096 && self.random.chance(15);
        let space = if is_constant { "constant" } else { "global" };
        self.pass(parameters, &format!("{space} const {ty} *"), &name, buffer);
        for _ in 0..4 {
            scope.places.push(self.input_place(&name, ty));
        }
        if ty.width == 1 && self.shape.global.len() > 1 && self.random.chance(40) {
            scope.places.push(self.gapped_pair(&name, ty));
        }
        if !is_constant {
            self.inputs.push((name, ty));
        }
    }

    /// A buffer in which each work-item has cells of its own. A second parameter may be the same
    /// buffer in one launch and not in another.
    fn owned_buffer(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let (ty, name) = (self.any_type(), self.name("io"));
        let deep = usize::from(self.shape.items() <= USUAL_ITEMS && ty.width <= 2);
        let each = self.random.weighted(&[(4, 1), (2, 2), (1, 3), (2, 4), (deep, DEPTH)]);
        let length = self.shape.items() * each + MARGIN;
        let (buffer, index) = (self.buffer(&name, ty, length), self.owned_index(each));
        let cell = |name: &str| Place::new(format!("{name}[{index}]"), ty).below(each);
        let aliased = self.random.chance(25);
        let restrict = if !aliased && self.random.chance(30) { "restrict " } else { "" };
        self.pass(parameters, &format!("global {ty} *{restrict}"), &name, buffer.clone());
        scope.places.extend(vec![cell(&name).writable_in("global"); 2]);
        if ty.width == 1 && (2..=4).contains(&each) && index == format!("id * {each} + #") {
            let parts = vec!["@ % 100u"; each as usize].join(", ");
            let vector = format!("convert_{ty}{each}((uint{each})({parts}))");
            scope.effects.push(format!("vstore{each}({vector}, id, {name});"));
        }
        if aliased {
            let (alias, is_written) = (self.name("alias"), self.random.chance(60));
            let declared = format!("global {}{ty} *", if is_written { "" } else { "const " });
            self.pass_each(parameters, &declared, &alias, |this| match this.random.chance(70) {
                true => buffer.clone(),
                false => this.buffer(&alias, ty, length),
            });
            let place = if is_written { cell(&alias).writable_in("global") } else { cell(&alias) };
            scope.places.extend(vec![place; 2]);
        }
    }

    /// `matrix`, for loops to walk; `starts`, which cuts it into sparse rows; and `links` into it.
    fn matrix_buffers(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let (ty, items) = (self.any_type(), self.shape.items());
        let ty = if ty.width > 4 && items > USUAL_ITEMS { ty.scalar.into() } else { ty };
        let length = self.input_length(DEPTH) + SHORTEST_INPUT;
        let matrix = self.buffer("matrix", ty, length);
        self.pass(parameters, &format!("global const {ty} *"), "matrix", matrix);

        let (mut start, shortest) = (0, self.random.pick(&[0, 0, 3, LONGEST_ROW]));
        let starts = Data::list((0..=items).map(|_| {
            start += self.random.between(shortest, LONGEST_ROW);
            Some(start)
        }));
        let links = Data::Random { seed: self.random.up_to(9999), bounds: Some([0, length - 1]) };
        for (name, count, data) in [("starts", items + 1, starts), ("links", length, links)] {
            let buffer = self.buffer_of(name, self.index.into(), count, data);
            self.pass(parameters, &format!("global const {} *", self.index), name, buffer);
        }
        self.matrix = Some(ty);
        scope.places.push(self.matrix_place(ty));
    }

    /// A struct passed by value, and an array with one for each work-item.
    fn packets(&mut self, parameters: &mut Vec<Parameter>, scope: &mut Scope) {
        let buffer = self.buffer("packets", UINT, 3 * self.shape.items() + MARGIN);
        self.pass(parameters, "global Packet *", "packets", buffer);
        self.pass_each(parameters, "Packet ", "given", |this| {
            Argument::Bytes((0..12).map(|_| this.random.bits() as u8).collect())
        });
        use Scalar::{Char, Int, Short, UChar, UShort};
        for (field, scalar) in
            [("a", Int), ("b[#]", Short), ("c", UChar), ("d", Char), ("e", UShort)]
        {
            let of = |whole: &str| Place::new(format!("{whole}.{field}"), scalar.into()).below(2);
            scope.places.push(of("packets[id]").writable_in("global"));
            scope.places.extend(self.random.chance(40).then(|| of("given").uniform_if(true)));
        }
        let copy = "{ Packet copy = packets[id]; copy.e ^= copy.c + @; packets[id] = copy; }";
        scope.effects.extend([copy.into(), "packets[id] = given;".into()]);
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
}
