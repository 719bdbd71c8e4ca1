//! Expressions without side effects. Each has exactly the type that is asked for, and is written so
//! that it may stand as the operand of any operator.

use super::Generator;
use super::scope::{Place, Scope, UINT};
use super::tree::Node;
use crate::case::{Element, Scalar};

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(super) struct Site<'s> {
    pub scope: &'s Scope,
    /// Whether it must be uniform.
    pub uniform: bool,
    /// The levels of operators that it may still have.
    pub depth: u64,
}

impl Site<'_> {
    pub fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }
}

/// The integer type of the same size and width.
pub(super) fn integer(ty: Element, signed: bool) -> Element {
    use Scalar::*;
    let row = if signed { [Char, Short, Int, Long] } else { [UChar, UShort, UInt, ULong] };
    Element { scalar: row[ty.scalar.bytes().ilog2() as usize], ..ty }
}

/// A `uint` that depends on every bit of a named value, but not on which NaN it holds.
pub(super) fn digest(name: &str, ty: Element) -> String {
    let component = |part: u8| {
        let x = if ty.width == 1 { name.into() } else { format!("{name}.s{part:x}") };
        let bits = format!("as_{}({x})", integer(ty.scalar.into(), false));
        let bits =
            if ty.scalar.bytes() == 8 { format!("(uint)({bits} ^ {bits} >> 32)") } else { bits };
        let bits = if ty.scalar.is_float() { format!("({x} != {x} ? 1u : {bits})") } else { bits };
        if part == 0 { bits } else { format!("{}u * {bits}", 2 * part + 1) }
    };
    (0..ty.width).map(component).collect::<Vec<_>>().join(" + ")
}

impl Generator {
    pub(super) fn site<'s>(&mut self, scope: &'s Scope, uniform: bool) -> Site<'s> {
        let depth = self.random.weighted(&[(2, 0), (4, 1), (4, 2), (1, 3)]);
        let depth = if self.room > 0 { depth } else { depth.min(1) };
        Site { scope, uniform: uniform || self.random.chance(12), depth }
    }

    pub(super) fn value(&mut self, scope: &Scope, ty: Element, uniform: bool) -> Node {
        let site = self.site(scope, uniform);
        self.expression(site, ty)
    }

    pub(super) fn test(&mut self, scope: &Scope, uniform: bool) -> Node {
        let site = self.site(scope, uniform);
        self.condition(site)
    }

    /// A value of the given type for each `@` of a template.
    pub(super) fn fill(&mut self, site: Site, template: &str, ty: Element) -> Vec<Node> {
        template.matches('@').map(|_| self.expression(site.deeper(), ty)).collect()
    }

    pub(super) fn expression(&mut self, site: Site, ty: Element) -> Node {
        self.spend(site.scope, ty.width.into());
        if site.depth == 0 {
            return self.leaf(site, ty);
        }
        match self.random.up_to(19) {
            0 | 1 => self.leaf(site, ty),
            2..=4 => {
                let from = Element { width: ty.width, ..self.any_type() };
                let operand = self.expression(site.deeper(), from);
                self.convert(operand, from, ty)
            }
            5 | 6 => {
                let mut operands = vec![self.condition(site.deeper())];
                operands.extend(self.fill(site, "@@", ty));
                Node::fixed(format!("({ty})(@ ? @ : @)"), operands)
            }
            7 if ty.width == 1 => self.with_truths(site, ty),
            8 if ty.width == 1 => self.mixed(site, ty),
            7..=9 if ty.width > 1 => self.vector(site, ty),
            10 => self.pure_call(site.deeper(), ty).unwrap_or_else(|| self.leaf(site, ty)),
            _ => self.operation(site, ty),
        }
    }

    fn leaf(&mut self, site: Site, ty: Element) -> Node {
        let usable = site.scope.places.iter().filter(|place| place.uniform || !site.uniform);
        // Indices are leaves too, so at the bottom they grow rare.
        let indexed = site.depth > 0 || self.random.chance(30);
        let usable = usable.filter(|place| indexed || !place.template.contains('@'));
        let avoided = if self.random.chance(90) { self.last_read.clone() } else { String::new() };
        let usable = usable.filter(|place| place.template != avoided);
        let exact = self.random.chance(70) && usable.clone().any(|place| place.ty == ty);
        match self.random.pick_any(usable.filter(|place| !exact || place.ty == ty)) {
            Some(place) if self.random.chance(85) => self.read_at(site, place, ty),
            _ => Node::fixed(self.constant(ty), Vec::new()),
        }
    }

    /// The value of a place, as another type.
    pub(super) fn read(&mut self, scope: &Scope, place: &Place, ty: Element) -> Node {
        self.read_at(Site { scope, uniform: false, depth: 0 }, place, ty)
    }

    fn read_at(&mut self, site: Site, place: &Place, ty: Element) -> Node {
        let (template, indices) = self.locate(site, place);
        self.last_read.clone_from(&place.template);
        let read = Node::fixed(template, indices);
        let from = Element { width: ty.width, ..place.ty };
        let resized = self.resize(read, place.ty, ty.width);
        self.convert(resized, from, ty)
    }

    /// A place's template with its indices chosen.
    pub(super) fn locate(&mut self, site: Site, place: &Place) -> (String, Vec<Node>) {
        let counters = site.scope.counters.iter();
        let fitting = counters.filter(|c| c.bound <= place.bound && (c.uniform || !site.uniform));
        let index = match self.random.pick_any(fitting) {
            Some(counter) if self.random.chance(70) => counter.name.clone(),
            _ if place.bound > 1 && self.random.chance(if site.depth > 0 { 50 } else { 15 }) => {
                format!("({})(@ % {}u)", self.index, place.bound)
            }
            _ => self.random.up_to(place.bound - 1).to_string(),
        };
        let template = place.template.replace('#', &index);
        if place.template.contains('[') {
            self.spend(site.scope, 2 * u64::from(place.ty.width));
        }
        let indices = self.fill(site, &template, UINT);
        (template, indices)
    }

    pub(super) fn constant(&mut self, ty: Element) -> String {
        let parts = if self.random.chance(50) { ty.width } else { 1 };
        let parts: Vec<_> = (0..parts).map(|_| self.number(ty.scalar)).collect();
        if ty.width == 1 { parts.concat() } else { format!("({ty})({})", parts.join(", ")) }
    }

    fn number(&mut self, scalar: Scalar) -> String {
        if scalar.is_float() {
            let odd = ["-0.0f", "0.1f", "1e-40f", "3e9f", "-1e19f", "1e38f", "INFINITY", "NAN"];
            return match self.random.chance(10) {
                true => format!("({scalar}){}", self.random.pick(&odd)),
                false => format!("({scalar}){:?}f", self.random.up_to(64) as f32 / 4.0 - 8.0),
            };
        }
        let bits = match self.random.up_to(9) {
            0..=4 => self.random.up_to(9),
            5 => self.random.up_to(9).wrapping_neg(),
            6 | 7 => {
                (1_u64 << self.random.up_to((scalar.bits() - 1).into())) - self.random.up_to(1)
            }
            _ => self.random.bits(),
        } & scalar.ones();
        match scalar {
            Scalar::UInt => format!("{bits}u"),
            Scalar::Int if bits < 1 << 31 => bits.to_string(),
            _ if bits < 1000 => format!("({scalar}){bits}"),
            _ => format!("({scalar}){bits:#x}"),
        }
    }

    /// The same scalar type at another width.
    fn resize(&mut self, operand: Node, from: Element, width: u8) -> Node {
        let to = Element { width, ..from };
        if from.width == width {
            operand
        } else if from.width == 1 {
            Node::fixed(format!("({to})(@)"), vec![operand])
        } else if from.width == 2 * width && self.random.chance(50) {
            let half = self.random.pick(&["lo", "hi", "even", "odd"]);
            Node::fixed(format!("(@).{half}"), vec![operand])
        } else {
            let last = u64::from(from.width) - 1;
            let parts: String =
                (0..width).map(|_| format!("{:x}", self.random.up_to(last))).collect();
            Node::fixed(format!("(@).s{parts}"), vec![operand])
        }
    }

    /// Another scalar type at the same width.
    fn convert(&mut self, operand: Node, from: Element, to: Element) -> Node {
        if from == to {
            return operand;
        }
        let roundings = [(12, ""), (1, "_rte"), (1, "_rtz"), (1, "_rtp"), (1, "_rtn")];
        let rounding = self.random.weighted(&roundings);
        let is_long = from.scalar.is_float() != to.scalar.is_float() || !rounding.is_empty();
        self.room -= i64::from(to.width) * if is_long { 3 } else { 1 };
        let cast = if to.width == 1 { format!("({to})") } else { format!("convert_{to}") };
        let same_size = from.scalar.bytes() == to.scalar.bytes();
        let template = match (from.scalar.is_float(), to.scalar.is_float(), self.random.up_to(3)) {
            (false, false, 0) => format!("convert_{to}_sat(@)"),
            (false, false, 1) if same_size => format!("as_{to}(@)"),
            (true, false, 0) if same_size => format!("as_{to}(fmax(@, ({from})(-INFINITY)))"),
            (true, false, 1) => format!("{cast}(fmin(fmax(@, ({from})(0)), ({from})(127)))"),
            (true, false, _) => format!("convert_{to}_sat{rounding}(@)"),
            (_, true, 0) => format!("convert_{to}{rounding}(@)"),
            _ => format!("{cast}(@)"),
        };
        Node::fixed(template, vec![operand])
    }

    fn vector(&mut self, site: Site, ty: Element) -> Node {
        let relation = self.relation();
        let template = match self.random.up_to(4) {
            0 => format!("convert_{ty}(@ {relation} @)"),
            1 => format!("(@ {relation} @ ? @ : @)"),
            2 if ty.width != 3 => {
                let mask = integer(ty, false);
                let operands =
                    vec![self.expression(site.deeper(), ty), self.leaf(site.deeper(), mask)];
                self.spend(site.scope, u64::from(ty.width).pow(2));
                return Node::fixed("shuffle(@, @)", operands);
            }
            _ => {
                let low = ty.width / 2;
                let part = |width| self.expression(site.deeper(), Element { width, ..ty });
                return Node::fixed(
                    format!("({ty})(@, @)"),
                    [low, ty.width - low].map(part).into(),
                );
            }
        };
        let operands = self.fill(site, &template, ty);
        Node::fixed(template, operands)
    }

    pub(super) fn relation(&mut self) -> &'static str {
        self.random.pick(&["<", "<", "<=", ">", ">", ">=", "==", "!="])
    }

    pub(super) fn condition(&mut self, site: Site) -> Node {
        let varying = !site.uniform;
        let flag = self.random.pick_any(&site.scope.flags).filter(|_| varying);
        let (template, ty) = match (self.random.up_to(13), flag) {
            (0..=2, _) if site.depth > 0 => {
                let template = self.random.pick(&["(@ && @)", "(@ || @)", "(@ != @)", "(!@ & @)"]);
                return Node::fixed(
                    template,
                    [(); 2].map(|()| self.condition(site.deeper())).into(),
                );
            }
            (3, Some(flag)) => (flag.clone(), UINT),
            (4 | 5, _) if varying && site.scope.has_memory => (self.id_condition(), UINT),
            (6 | 7, _) => (format!("((@ & {}u) != 0)", 1 << self.random.up_to(4)), UINT),
            (8, _) => (format!("(@ % {}u == 0)", self.random.between(2, 9)), UINT),
            (9, _) => {
                let operands = [(); 2].map(|()| self.any_scalar(site));
                let form =
                    self.random.pick(&["(@ < @)", "(@ >= @)", "(@ && @)", "((bool)@ == !@)"]);
                return Node::fixed(form, operands.into());
            }
            _ => {
                let (ty, relation) = (self.any_type(), self.relation());
                let reduce = if ty.width == 1 { "" } else { self.random.pick(&["any", "all"]) };
                (format!("{reduce}(@ {relation} @)"), ty)
            }
        };
        let operands = self.fill(site, &template, ty);
        Node::fixed(template, operands)
    }
}
