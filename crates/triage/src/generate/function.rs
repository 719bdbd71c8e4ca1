//! The kernel, the functions that it calls, and their variables.

use super::Generator;
use super::expression::Site;
use super::launch::{PACKET, Parameter};
use super::scope::{Place, Scope, UINT};
use super::statement::fold;
use super::tree::Node;
use crate::case::{Element, Scalar};

#[derive(Clone, Copy, PartialEq)]
enum Effects {
    /// Its result depends on its arguments alone.
    None,
    /// It uses the kernel's memory.
    Memory,
    /// It also holds barriers, so calls must be converged. Its first argument is uniform.
    Barriers,
}

#[derive(Clone)]
pub(super) struct Callee {
    effects: Effects,
    /// A call, with `@` for each value and then for the pointer.
    template: String,
    values: Vec<Element>,
    /// The type of a private variable that it may change.
    pointee: Option<Element>,
    result: Element,
    cost: u64,
    /// The room that it takes up wherever it is inlined.
    size: i64,
    is_called: bool,
}

impl Callee {
    fn suits(&self, scope: &Scope) -> bool {
        match self.effects {
            Effects::None => true,
            Effects::Memory => scope.has_memory,
            Effects::Barriers => scope.has_memory && scope.converged,
        }
    }
}

impl Generator {
    pub(super) fn program(&mut self) -> Node {
        let (mut parameters, mut scope) = self.arguments();
        let mut passed = parameters.clone();
        let mut items = vec![self.record_type()];
        items.extend(self.words_type());
        items.extend(self.features.packets.then(|| Node::text(PACKET)));
        if self.random.chance(20) {
            items.push(self.table(&mut scope));
        }
        let mut opening = self.declare_ids();
        if self.features.barriers {
            for _ in 0..self.random.weighted(&[(1, 0), (5, 1), (3, 2)]) {
                opening.push(self.share(&mut parameters, &mut scope));
            }
            passed.extend(self.shared.iter().map(|array| array.parameter()));
        } else if self.random.chance(50) {
            opening.push(self.guard());
        }

        let without = if self.features.plain { 20 } else { 4 };
        for _ in 0..self.random.weighted(&[(without, 0), (4, 1), (2, 2), (1, 3)]) {
            items.push(self.function(&passed, &scope));
        }
        self.cost = 0;
        self.room = match self.features.plain {
            true => self.random.pick(&[30, 60, 60, 120]),
            false => self.random.weighted(&[(6, 90), (6, 160), (3, 280), (1, 600)]),
        };
        (scope.converged, scope.outermost) = (true, true);
        let body = self.body(opening, scope, "{ out[id] = h; return; }", None);

        let declare = |Parameter { ty, name }: &Parameter| format!("{ty}{name}");
        let parameters = parameters.iter().map(declare).collect::<Vec<_>>().join(", ");
        let half =
            if self.features.half { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" } else { "" };
        let contraction = if self.features.inexact { "ON" } else { "OFF" };
        let [x, y, z] = [0, 1, 2].map(|axis| self.shape.local.get(axis).unwrap_or(&1));
        let is_fixed = self.features.groups && !self.features.non_uniform_groups;
        let attribute = match is_fixed && self.random.chance(15) {
            true => format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))"),
            false => String::new(),
        };
        let template = format!(
            "#pragma OPENCL FP_CONTRACT {contraction}\n{half}\n@\n{attribute}\n\
             kernel void test({parameters}) {{\nuint h = 0;\n@\nout[id] = h;\n}}"
        );
        Node::fixed(template, vec![Node::block(items), body])
    }

    /// A table of constants, as lookups and filters have.
    fn table(&mut self, scope: &mut Scope) -> Node {
        let (ty, length) = (self.any_type().scalar.into(), self.random.pick(&[4, 8, 16, 20, 32]));
        // Clang's `NAN` is no constant expression, though the specification says that it is.
        let values: Vec<_> = (0..length).map(|_| self.constant(ty).replace("NAN", "0")).collect();
        scope.places.extend(vec![Place::new("table[#]", ty).below(length).uniform_if(true); 3]);
        Node::text(format!("constant {ty} table[{length}] = {{ {} }};", values.join(", ")))
    }

    fn record_type(&mut self) -> Node {
        let mut text = String::from("typedef struct {");
        for field in 0..self.random.between(1, 3) {
            let ty = self.any_type();
            let length =
                (ty.width <= 4 && self.random.chance(30)).then(|| self.random.between(2, 3));
            let brackets = length.map_or(String::new(), |length| format!("[{length}]"));
            text += &format!(" {ty} f{field}{brackets};");
            self.fields.push((ty, length));
        }
        Node::text(text + " } Record;")
    }

    /// `passed` are the parameters that bring the kernel's memory into reach.
    fn function(&mut self, passed: &[Parameter], memory: &Scope) -> Node {
        let barriers = 4 * usize::from(self.features.barriers);
        let kinds = [(2, Effects::None), (2, Effects::Memory), (barriers, Effects::Barriers)];
        let (effects, name, result) =
            (self.random.weighted(&kinds), self.name("f"), self.any_type());
        let pure = effects == Effects::None;
        let mut scope = if pure { Scope { trips: 1, ..Scope::default() } } else { memory.clone() };
        scope.converged = effects == Effects::Barriers;

        let values: Vec<_> = (0..self.random.between(1, 3)).map(|_| self.any_type()).collect();
        let pointee = (!pure && self.random.chance(50)).then(|| self.any_type());
        let mut declared = Vec::new();
        for (index, &ty) in values.iter().enumerate() {
            let place = Place::new(self.name("a"), ty).uniform_if(index == 0 && scope.converged);
            declared.push(format!("{ty} {}", place.template));
            scope.places.extend(vec![place.writable_in("private"); 2]);
        }
        if let Some(ty) = pointee {
            declared.push(format!("private {ty} *pointer"));
            scope.places.extend(vec![Place::new("(*pointer)", ty).writable_in("private"); 3]);
        }
        let mut arguments = vec!["@"; declared.len()];
        for Parameter { ty, name } in passed.iter().filter(|_| !pure) {
            declared.push(format!("{ty}{name}"));
            arguments.push(name);
        }

        self.cost = 0;
        let room = self.random.pick(&[15, 30, 60]);
        self.room = room;
        let hash = format!("({result})(({})(h % 101u))", result.scalar);
        let mix = if result.scalar.is_float() { "+" } else { "^" };
        let opening = if pure { Vec::new() } else { self.declare_ids() };
        let body = self.body(opening, scope, &format!("return {hash} {mix} @;"), Some(result));
        let template = format!("{name}({})", arguments.join(", "));
        let (cost, size) = (self.cost, room - self.room);
        let is_called = false;
        self.callees.push(Callee {
            effects,
            template,
            values,
            pointee,
            result,
            cost,
            size,
            is_called,
        });

        let prefix = self.random.pick(&["", "static ", "__attribute__((noinline)) "]);
        let head = format!("{prefix}{result} {name}({})", declared.join(", "));
        Node::fixed(format!("{head} {{\nuint h = 0;\n@\nreturn {hash};\n}}"), vec![body])
    }

    /// Variables; converged statements; statements that may return at will; then the variables' hash.
    fn body(
        &mut self,
        opening: Vec<Node>,
        mut scope: Scope,
        exit: &str,
        result: Option<Element>,
    ) -> Node {
        let outer = scope.places.len();
        let (room, is_short) = (self.room, result.is_some() || self.features.plain);
        let count = if is_short { self.random.between(0, 2) } else { self.random.between(2, 5) };
        let next = |_| (self.room > room * 2 / 3).then(|| self.variable(&mut scope));
        let variables = (0..count).map_while(next).collect();
        let hashes = scope.places[outer..].iter().map(hash_all).collect();

        let mut main = Vec::new();
        let kept = if self.features.barriers { room / 4 } else { room / 2 };
        self.room = self.room.max(room * 2 / 3) - kept;
        for converged in [scope.converged, false] {
            let scope = Scope { converged, ..scope.clone() }.with_exit(exit, result);
            let most = if converged && self.features.barriers { 6 } else { 4 };
            let count = if result.is_some() { self.random.between(1, most / 2) } else { most };
            main.push(self.statements(&scope, count));
            self.room += if main.len() == 1 { kept } else { 0 };
        }
        let parts = [opening, variables, main, hashes].map(Node::block);
        Node::fixed("@\n@\n@\n@", parts.into())
    }

    /// Declares a variable, and brings its parts into scope.
    fn variable(&mut self, scope: &mut Scope) -> Node {
        let (ty, name) = (self.any_type(), self.name("v"));
        let uniform = scope.converged && self.random.chance(30);
        let private = |template: String, ty| Place::new(template, ty).writable_in("private");
        let (declaration, places) = match self.random.up_to(13) {
            0 | 1 => {
                let lengths = [2, 3, 4, 4, 7, 16, 20, 150];
                let length = self.random.pick(&lengths[..if ty.width > 1 { 3 } else { 8 }]);
                let template = format!("{ty} {name}[{length}] = {{ @, @ }};");
                let values = [(); 2].map(|()| self.value(scope, ty, uniform));
                let place = private(format!("{name}[#]"), ty).below(length).uniform_if(uniform);
                (Node::fixed(template, values.into()), vec![place])
            }
            2 | 3 => self.record(scope, &name),
            4 => {
                let members = "uint word[2]; ushort pair[4]; uchar byte[8];";
                let template = format!("union {{ {members} }} {name} = {{ {{ @, @ }} }};");
                // A pointer to a member could break the rules on aliasing.
                let member = |(member, scalar, length): (&str, Scalar, u64)| Place {
                    space: None,
                    ..private(format!("{name}.{member}[#]"), scalar.into()).below(length)
                };
                let views = [
                    ("word", Scalar::UInt, 2),
                    ("pair", Scalar::UShort, 4),
                    ("byte", Scalar::UChar, 8),
                ];
                (self.with_numbers(scope, template), views.map(member).into())
            }
            5 => {
                let declaration =
                    Node::fixed(format!("bool {name} = @;"), vec![self.test(scope, false)]);
                scope.flags.push(name.clone());
                (declaration, vec![Place::new(format!("(uint){name}"), UINT)])
            }
            _ => {
                let value = self.value(scope, ty, uniform);
                let place = private(name.clone(), ty).uniform_if(uniform);
                (Node::fixed(format!("{ty} {name} = @;"), vec![value]), vec![place])
            }
        };
        self.room -= places.iter().map(|place| 3 * i64::from(place.ty.width)).sum::<i64>();
        scope.places.extend(places);
        declaration
    }

    /// A struct, or an array of two.
    fn record(&mut self, scope: &mut Scope, name: &str) -> (Node, Vec<Place>) {
        let fields = self.fields.clone();
        let values = fields.iter().map(|&(ty, _)| self.value(scope, ty, false)).collect();
        let holes = fields.iter().map(|(_, length)| if length.is_some() { "{ @ }" } else { "@" });
        let first = format!("{{ {} }}", holes.collect::<Vec<_>>().join(", "));
        let (template, whole) = match self.random.chance(40) {
            true => (format!("Record {name}[2] = {{ {first} }};"), format!("{name}[@ % 2u]")),
            false => (format!("Record {name} = {first};"), name.into()),
        };
        let field = |(field, &(ty, length)): (usize, &(Element, Option<u64>))| {
            let index = if length.is_some() { "[#]" } else { "" };
            let place = Place::new(format!("{whole}.f{field}{index}"), ty);
            place.below(length.unwrap_or(1)).writable_in("private")
        };
        let places = fields.iter().enumerate().map(field).collect();
        scope.records.push(whole);
        (Node::fixed(template, values), places)
    }

    /// Whether a function that could be called here has no call yet, and so would test nothing.
    pub(super) fn owes_call(&self, scope: &Scope) -> bool {
        self.callees.iter().any(|callee| !callee.is_called && callee.suits(scope))
    }

    fn pick_callee(&mut self, scope: &Scope, suits: impl Fn(&Callee) -> bool) -> Option<Callee> {
        let affordable = |callee: &Callee| {
            self.cost + callee.cost * scope.trips < 2 * self.cost_limit() && self.room > 0
        };
        let choices: Vec<_> = (self.callees.iter().enumerate())
            .filter(|(_, callee)| affordable(callee) && suits(callee))
            .map(|(index, callee)| (if callee.is_called { 1 } else { 4 }, index))
            .collect();
        (!choices.is_empty()).then_some(())?;
        let callee = &mut self.callees[self.random.weighted(&choices)];
        callee.is_called = true;
        self.cost += callee.cost * scope.trips;
        self.room -= callee.size;
        Some(callee.clone())
    }

    pub(super) fn pure_call(&mut self, site: Site, ty: Element) -> Option<Node> {
        let callee =
            self.pick_callee(site.scope, |c| c.effects == Effects::None && c.result == ty)?;
        let arguments = callee.values.iter().flat_map(|&ty| self.fill(site, "@", ty)).collect();
        Some(Node::fixed(callee.template, arguments))
    }

    pub(super) fn call(&mut self, scope: &Scope) -> Option<Node> {
        let callee = self.pick_callee(scope, |callee| callee.suits(scope))?;
        let mut arguments = Vec::new();
        for (index, &ty) in callee.values.iter().enumerate() {
            arguments.push(self.value(
                scope,
                ty,
                index == 0 && callee.effects == Effects::Barriers,
            ));
        }
        let call = |arguments| fold(Node::fixed(callee.template, arguments), callee.result);
        let Some(ty) = callee.pointee else { return Some(call(arguments)) };
        let suits = |place: &Place| place.ty == ty && place.space == Some("private");
        if let Some((_, address)) = self.address(scope, suits) {
            arguments.push(address);
            return Some(call(arguments));
        }
        let (name, first) = (self.name("v"), self.value(scope, ty, false));
        arguments.push(Node::text(format!("&{name}")));
        let template = format!("{{\n{ty} {name} = @;\n@\n@\n}}");
        Some(Node::fixed(template, vec![first, call(arguments), fold(Node::text(name), ty)]))
    }
}

/// Folds every element of a variable into the hash.
fn hash_all(place: &Place) -> Node {
    let Place { template, bound, ty, .. } = place;
    let element = template.replace('#', &format!("k % {bound}"));
    let statement = fold(Node::text(element.replace("@ % 2u", &format!("k / {bound}"))), *ty);
    match bound * if template.contains('@') { 2 } else { 1 } {
        1 => statement,
        count => Node::fixed(format!("for (int k = 0; k < {count}; k++) @"), vec![statement]),
    }
}
