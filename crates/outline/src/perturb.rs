//! Copies of a program that do what another implementation is allowed to.
//!
//! This is stochastic arithmetic (Vignes, *A stochastic arithmetic for reliable scientific computation*,
//! 1993), applied to the source and with OpenCL's error bounds in place of one rounding: each inexact
//! operation's result is moved, and how far the outputs follow shows how far they may differ.

use std::collections::BTreeSet;

use adamant_syntax::ast::BinaryOp;

use crate::tree::{Kind, Node, Role};
use crate::word::{self, Piece};
use crate::{Number, Splice, Tree, Word, options};

/// The bounds of the specification's table for `float`, in ulps. Any other inexact function has 16.
const BOUNDS: [(f64, &str); 5] = [
    (
        0.0,
        "ceil copysign fabs fdim floor fma fmax fmin fmod fract frexp ldexp logb maxmag minmag modf nan \
         nextafter remainder remquo rint round trunc clamp max min step sign select bitselect shuffle shuffle2",
    ),
    (2.0, "cbrt log1p rsqrt degrees radians mad"),
    (3.0, "exp exp2 exp10 expm1 log log2 log10 sqrt"),
    (4.0, "acos asin acosh asinh cos cosh cospi hypot sin sincos sinh sinpi dot cross mix"),
    (6.0, "acospi asinpi atan atan2 atanpi atan2pi atanh tan tanh tanpi"),
];

/// Functions that only move or convert numbers.
const EXACT_PREFIXES: [&str; 7] =
    ["as_", "convert_", "vload", "atom", "sub_group_", "work_group_", "__builtin"];

/// The bound of `half_` functions, which is also taken for those that have none.
const ROUGH: f64 = 8192.0;

/// The absolute error of relaxed and native functions near their zeros.
const ROUGH_ABSOLUTE: f64 = 1.0 / 2048.0;

/// A program whose inexact results can be moved.
pub struct Perturbed {
    text: String,
    /// Whether anything in it rounds in a way that the specification leaves open.
    pub is_inexact: bool,
}

impl Perturbed {
    /// Nothing if every implementation must compute the same.
    pub fn new(tree: &Tree, options: &str, filters_images: bool) -> Option<Self> {
        let has = |wanted: &str| options::split(options).contains(&wanted);
        let is_relaxed = options::split(options).into_iter().any(options::is_relaxing);
        let pragma = |state| {
            tree.mentions(|word| {
                word.starts_with("#pragma") && word.contains("FP_CONTRACT") && word.ends_with(state)
            })
        };
        let mut perturber = Perturber {
            is_relaxed,
            contracts: is_relaxed || has("-cl-mad-enable") || !pragma("OFF") || pragma("ON"),
            divides_exactly: has("-cl-fp32-correctly-rounded-divide-sqrt") && !is_relaxed,
            filters_images: filters_images || tree.mentions(|word| word == "CLK_FILTER_LINEAR"),
            before: vec![String::new(); tree.words.len()],
            after: vec![String::new(); tree.words.len()],
            replaced: vec![None; tree.words.len()],
            types: BTreeSet::new(),
            is_inexact: false,
        };
        for node in tree.top_down().rev().filter(|it| !it.is_constant && it.function().is_some()) {
            perturber.visit(node);
        }
        perturber.finish(tree)
    }

    /// Moves every result by `scale` times its bound: up, down, or as `seed` has it if `direction` is 0.
    pub fn source(&self, scale: u32, direction: i32, seed: u32) -> String {
        format!(
            "#define ADAMANT_SCALE {scale}\n#define ADAMANT_DIRECTION {direction}\n#define ADAMANT_SEED {seed}u\n{}",
            self.text
        )
    }
}

struct Perturber {
    is_relaxed: bool,
    contracts: bool,
    divides_exactly: bool,
    filters_images: bool,
    before: Vec<String>,
    after: Vec<String>,
    replaced: Vec<Option<&'static str>>,
    /// Those that need helper functions.
    types: BTreeSet<(Number, u8)>,
    is_inexact: bool,
}

impl Perturber {
    /// Operands come before their operators.
    fn visit(&mut self, node: Node) -> Option<()> {
        use BinaryOp::*;
        match node.kind {
            Kind::Call => self.call(node),
            Kind::Binary(Multiply) if node.is_float() && self.contracts => self.product(node),
            Kind::Binary(Divide) => self.nudge(node, self.division(node)?, 0.0),
            Kind::Assign(Some(Divide)) if node.is_float() => {
                self.nudge_as(node.part(1), node, self.division(node)?, 0.0)
            }
            Kind::Binary(Add | Subtract) if self.is_relaxed => {
                node.parts().try_for_each(|it| self.nudge_as(it, node, 1.0, 0.0))
            }
            Kind::Assign(Some(Add | Subtract | Multiply)) if self.is_relaxed && node.is_float() => {
                self.nudge_as(node.part(1), node, 4.0, 0.0)
            }
            Kind::Cast if node.number()?.1 == 1 => self.convert(node.part(0), node),
            Kind::Assign(None) => self.convert(node.part(1), node),
            Kind::Declarator => self.convert(node.with_role(Role::Initializer)?, node),
            _ => None,
        }
    }

    fn division(&self, node: Node) -> Option<f64> {
        let is_exact = self.divides_exactly || node.number()?.0 == Number::Double;
        (self.is_relaxed || !is_exact).then_some(2.5)
    }

    fn call(&mut self, node: Node) -> Option<()> {
        let name = node.name_text().filter(|name| node.tree.function(name).is_none())?;
        match name {
            "mul24" | "mad24" => {
                let is_signed = node.number()?.0 == Number::Int;
                let (low, high) =
                    if is_signed { ("-0x800000", "0x7fffff") } else { ("0", "0xffffff") };
                return node.parts().take(2).try_for_each(|factor| self.confine(factor, low, high));
            }
            "clamp" => {
                self.replaced[node.name?] = Some("ADAMANT_CLAMP");
                self.types.insert(node.number()?);
                return node.parts().try_for_each(|it| {
                    self.wrap(it, format!("({})(", node.description()?.spelling), ")".into())
                });
            }
            _ if name.starts_with("convert_") && !name.contains("_sat") => {
                return self.convert(node.part(0), node);
            }
            _ if !node.is_float() || EXACT_PREFIXES.iter().any(|it| name.starts_with(it)) => {
                return None;
            }
            _ => {}
        }
        let listed = BOUNDS.iter().find(|(_, names)| names.split(' ').any(|it| it == name));
        let bound = listed.map_or(16.0, |(bound, _)| *bound);
        let is_rough = ["native_", "half_", "fast_"].iter().any(|it| name.starts_with(it))
            || self.is_relaxed
                && ["sin", "cos", "tan", "exp", "log", "pow"].iter().any(|it| name.contains(it));
        match name {
            "sqrt" => self.nudge(node, self.division(node).map(|_| bound)?, 0.0),
            _ if is_rough => {
                let has_zeros = ["sin", "cos", "tan", "log"].iter().any(|it| name.contains(it));
                self.nudge(node, ROUGH, if has_zeros { ROUGH_ABSOLUTE } else { 0.0 })
            }
            "read_imagef" | "read_imageh" if self.filters_images => {
                self.nudge(node, 2.0 * ROUGH, 1.0 / 256.0)
            }
            "read_imagef" | "read_imageh" => self.nudge(node, 2.0, 0.0),
            // These may cancel, so their error is relative to their operands.
            "dot" | "cross" | "mix" | "mad" | "smoothstep" | "distance" => {
                node.parts().for_each(|operand| _ = self.nudge(operand, 2.0, 0.0));
                self.nudge(node, bound, 0.0)
            }
            _ if bound > 0.0 => self.nudge(node, bound, 0.0),
            _ => None,
        }
    }

    /// A product that is not exact may be fused with a sum.
    fn product(&mut self, node: Node) -> Option<()> {
        let ty = self.helper_type(node)?;
        node.parts().try_for_each(|factor| self.wrap(factor, format!("({ty})("), ")".into()))?;
        self.replaced[node.part(0).words.end] = Some(",");
        self.is_inexact = true;
        self.wrap(node, format!("adamant_product_{ty}("), format!(", {}u)", node.id))
    }

    fn nudge(&mut self, node: Node, ulps: f64, absolute: f64) -> Option<()> {
        self.nudge_as(node, node, ulps, absolute)
    }

    fn nudge_as(&mut self, node: Node, like: Node, ulps: f64, absolute: f64) -> Option<()> {
        let ty = self.helper_type(Some(like).filter(|it| it.is_float())?)?;
        self.is_inexact = true;
        self.wrap(
            node,
            format!("adamant_nudge_{ty}(({ty})("),
            format!("), {ulps:?}f, {absolute:?}f, {}u)", node.id),
        )
    }

    /// A conversion to an integer type has no defined result out of that type's range.
    fn convert(&mut self, value: Node, to: Node) -> Option<()> {
        use Number::*;
        let (low, high) = match to.number().filter(|_| value.is_float() && !value.is_constant)?.0 {
            Char => ("-128.9f", "127.9f"),
            UChar => ("-0.9f", "255.9f"),
            Short => ("-32768.9f", "32767.9f"),
            UShort => ("-0.9f", "65535.9f"),
            Int => ("-0x1p31f", "0x1.fffffep30f"),
            UInt => ("-0.9f", "0x1.fffffep31f"),
            Long => ("-0x1p63f", "0x1.fffffep62f"),
            ULong => ("-0.9f", "0x1.fffffep63f"),
            _ => return None,
        };
        self.confine(value, low, high)
    }

    fn confine(&mut self, node: Node, low: &str, high: &str) -> Option<()> {
        let ty = self.helper_type(node)?;
        self.wrap(node, format!("adamant_confine_{ty}(("), format!("), {low}, {high})"))
    }

    fn helper_type(&mut self, node: Node) -> Option<String> {
        self.types.insert(node.number()?);
        Some(node.description()?.spelling.clone())
    }

    fn wrap(&mut self, node: Node, before: String, after: String) -> Option<()> {
        self.before[node.words.start].insert_str(0, &before);
        self.after[node.words.end - 1] += &after;
        Some(())
    }

    fn finish(self, tree: &Tree) -> Option<Perturbed> {
        let mut text = String::from(include_str!("perturb.cl"));
        for (number, width) in Some(&self.types).filter(|types| !types.is_empty())? {
            let element = format!("{number:?}").to_lowercase();
            let ty = if *width == 1 { element.clone() } else { format!("{element}{width}") };
            text += &format!("ADAMANT_CONFINE({ty}, {element}, {width})\n");
            let (epsilon, least) = match number {
                Number::Half => ("0x1p-10", "0"),
                Number::Float => ("0x1p-23", "FLT_MIN"),
                Number::Double => ("0x1p-52", "0"),
                _ => continue,
            };
            text += &format!("ADAMANT_NUDGE({ty}, {element}, {width}, {epsilon}, {least})\n");
        }
        let decorate = |(index, word): (usize, &Word)| {
            let own = self.replaced[index].unwrap_or(&word.text);
            Word::new(&format!("{}{own}{}", self.before[index], self.after[index]), true)
        };
        text += &Word::join(&Vec::from_iter(tree.words.iter().enumerate().map(decorate)));
        Some(Perturbed { text, is_inexact: self.is_inexact })
    }
}

/// The program with its work-items numbered backwards, so that they reach their atomics in the opposite
/// order. Nothing if it has none, or if it can see the numbering in some other way.
pub fn mirrored(tree: &Tree) -> Option<String> {
    let sees_order = |word: &str| {
        word.contains("linear_id")
            || word.starts_with("work_group_") && word != "work_group_barrier"
    };
    if !tree.calls.keys().any(|name| name.starts_with("atom")) || tree.mentions(sees_order) {
        return None;
    }
    let ids = [
        ("get_local_id", "get_local_size(axis)"),
        ("get_group_id", "get_num_groups(axis)"),
        ("get_global_id", "2 * get_global_offset(axis) + get_global_size(axis)"),
    ];
    let (mut helpers, mut splices) = (String::new(), Vec::new());
    for (id, end) in ids {
        helpers += &format!(
            "static size_t adamant_{id}(uint axis) {{ return {end} - 1 - {id}(axis); }}\n"
        );
        let with = vec![Piece::Text(format!("adamant_{id}"))];
        let names = tree.calls_of(id).filter_map(|call| call.name);
        splices.extend(names.map(|word| Splice { words: word..word + 1, with: with.clone() }));
    }
    Some(helpers + &Word::join(&word::apply(&tree.words, &splices)))
}
