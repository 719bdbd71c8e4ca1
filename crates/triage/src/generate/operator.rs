//! Operators and built-in functions, with operands that keep them defined.

use super::Generator;
use super::expression::{Site, integer};
use super::tree::Node;
use crate::case::{Element, Scalar};

/// Whether C promotes it to `int`.
fn is_narrow(ty: Element) -> bool {
    ty.width == 1 && ty.scalar.bytes() < 4
}

/// An expression of promoted operands, brought back to their type.
fn exactly(ty: Element, text: &str) -> String {
    if is_narrow(ty) { format!("({ty})({text})") } else { format!("({text})") }
}

impl Generator {
    pub(super) fn operation(&mut self, site: Site, ty: Element) -> Node {
        let template = match ty.scalar.is_float() {
            true if self.features.inexact && self.random.chance(35) => self.inexact_form(ty),
            true => self.float_form(ty),
            false if self.random.chance(10) => return self.division(site, ty),
            false if is_narrow(ty) && self.random.chance(35) => self.pixel_form(ty),
            false => self.integer_form(ty),
        };
        let operands = self.fill(site, &template, ty);
        Node::fixed(template, operands)
    }

    /// `@ op @`, which wraps if it overflows.
    pub(super) fn arithmetic(&self, ty: Element, op: &str) -> String {
        let unsigned = integer(ty, false);
        match ty.width {
            _ if ty.scalar.is_float() => format!("(@ {op} @)"),
            _ if is_narrow(ty) => format!("({ty})((uint)@ {op} (uint)@)"),
            _ if ty == unsigned => format!("(@ {op} @)"),
            1 => format!("({ty})(({unsigned})@ {op} ({unsigned})@)"),
            _ => format!("as_{ty}(as_{unsigned}(@) {op} as_{unsigned}(@))"),
        }
    }

    fn integer_form(&mut self, ty: Element) -> String {
        let pairs = ["min", "max", "min", "max", "rotate", "mul_hi", "add_sat", "sub_sat", "hadd"];
        let count = self.random.between(1, u64::from(ty.scalar.bits()) - 1);
        match self.random.up_to(23) {
            0..=8 => {
                let op = self.random.pick(&["+", "+", "+", "-", "-", "*", "*", "<<"]);
                self.arithmetic(ty, op)
            }
            9..=13 => {
                exactly(ty, &format!("@ {} @", self.random.pick(&["&", "|", "^", "^", ">>"])))
            }
            14 => exactly(ty, &format!("@ >> ({ty})({count})")),
            15 => exactly(ty, "~@"),
            16 => self.random.pick(&[
                format!("rotate(@, ({ty})({count}))"),
                format!("clamp(@, ({ty})(1), ({ty})(100))"),
                exactly(ty, &format!("@ & ({ty})({:#x})", (1_u64 << count) - 1)),
            ]),
            17 if ty.scalar.bytes() == 4 => {
                format!("mad24(@ & ({ty})(0xfff), @ & ({ty})(0xffff), ({ty})({count}))")
            }
            17..=20 => format!("{}(@, @)", self.random.pick(&pairs)),
            21 => self.random.pick(&["clz(@)", "popcount(@)", "rhadd(@, @)"]).into(),
            22 => format!("as_{ty}({})", self.random.pick(&["abs(@)", "abs_diff(@, @)"])),
            _ => format!("{}(@, @, @)", self.random.pick(&["bitselect", "select", "mad_sat"])),
        }
    }

    /// Image processing's arithmetic, whose steps are wider than its operands.
    fn pixel_form(&mut self, ty: Element) -> String {
        let (shift, wide) =
            (self.random.between(1, 16), if ty.scalar.is_signed() { "int" } else { "uint" });
        let text = self.random.pick(&[
            "(@ + @ + 1) >> 1".into(),
            "(@ + 2 * @ + @ + 2) / 4".into(),
            "(77 * @ + 150 * @ + 29 * @) >> 8".into(),
            format!("(({wide})@ * @) >> {shift}"),
            format!("({wide})@ * @ / 255"),
            "@ + @".into(),
            "@ - @".into(),
            "abs(@ - @)".into(),
            "min(@ + @, 255)".into(),
            "clamp(5 * @ - @ - @, 0, 255)".into(),
            "-@".into(),
        ]);
        if self.random.chance(35) {
            format!("convert_{ty}_sat({text})")
        } else {
            exactly(ty, &text)
        }
    }

    /// No divisor is zero, and no signed one is minus one.
    fn division(&mut self, site: Site, ty: Element) -> Node {
        let constant = self.random.pick(&[2, 3, 7, 8, 10, 100, 127]);
        let divisor = match self.random.up_to(6) {
            0 | 1 if site.scope.has_memory && ty.scalar.bytes() >= 4 => {
                format!("({ty})(({})divisor)", ty.scalar)
            }
            0 | 2 => format!("max(@, ({ty})(1))"),
            3 if ty.scalar.is_signed() => format!("min(@, ({ty})(-2))"),
            4 => format!("({ty})(-{constant})"),
            _ => format!("({ty})({constant})"),
        };
        let mut operands = self.fill(site, "@", ty);
        let uniform = site.uniform || self.random.chance(50);
        operands.extend(self.fill(Site { uniform, ..site }, &divisor, ty));
        self.spend(site.scope, u64::from(ty.width) * ty.scalar.bytes() as u64);
        let op = self.random.pick(&["/", "%"]);
        Node::fixed(exactly(ty, &format!("@ {op} {divisor}")), operands)
    }

    fn float_form(&mut self, ty: Element) -> String {
        match self.random.up_to(13) {
            0..=7 => format!("(@ {} @)", self.random.pick(&["+", "+", "-", "-", "*", "*", "/"])),
            8 => "(-@)".into(),
            9 => "fma(@, @, @)".into(),
            // Either zero may come back from these; adding zero makes it positive.
            10 => format!("({}(@, @) + ({ty})(0))", self.random.pick(&["fmin", "fmax"])),
            11 => "sqrt(fabs(@))".into(),
            _ => {
                format!(
                    "{}(@)",
                    self.random.pick(&["fabs", "floor", "ceil", "trunc", "rint", "round"])
                )
            }
        }
    }

    fn inexact_form(&mut self, ty: Element) -> String {
        self.room -= 15 * i64::from(ty.width);
        let any = ["exp(@)", "log(fabs(@))", "sin(@)", "rsqrt(fabs(@))", "mad(@, @, @)", "tanh(@)"];
        let native = ["exp(@)", "log(fabs(@))", "cos(@)", "rsqrt(fabs(@))", "divide(@, @)"];
        match ty.scalar == Scalar::Float && self.random.chance(35) {
            true => format!("native_{}", self.random.pick(&native)),
            false => self.random.pick(&any).into(),
        }
    }

    /// Arithmetic on the results of comparisons.
    pub(super) fn with_truths(&mut self, site: Site, ty: Element) -> Node {
        let first = self.condition(site.deeper());
        let (form, second) = match self.random.chance(50) {
            true => {
                (self.random.pick(&["@ * @", "(bool)@ * @"]), self.expression(site.deeper(), ty))
            }
            false => {
                let forms = ["@ + @", "@ - 2 * @", "-@ & ~@", "(bool)@ + (bool)@", "@ << @"];
                (self.random.pick(&forms), self.condition(site.deeper()))
            }
        };
        Node::fixed(format!("({ty})({form})"), vec![first, second])
    }

    pub(super) fn any_scalar(&mut self, site: Site) -> Node {
        let ty = self.any_type().scalar.into();
        self.expression(site.deeper(), ty)
    }

    /// An operation on scalars of two types, which C converts by its own rules.
    pub(super) fn mixed(&mut self, site: Site, ty: Element) -> Node {
        let mut other = Element::from(self.any_type().scalar);
        if !ty.scalar.is_float() {
            other = integer(other, other.scalar.is_signed());
        }
        let forms: &[&str] = match ty.scalar.is_float() {
            true => &["@ + @", "@ * @", "@ - @"],
            false => &["@ ^ @", "(@ | @) >> 3", "(@ & @) / 5", "(@ >> 1) % (@ & 63 | 1)"],
        };
        let operands = [ty, other].map(|ty| self.expression(site.deeper(), ty));
        Node::fixed(format!("({ty})({})", self.random.pick(forms)), operands.into())
    }
}
