//! Attributes. Unknown ones are ignored.

use adamant_ir::Inlining;
use adamant_syntax::ast::{Attribute, Operand};

use super::call::wrong_count;
use super::{Checked, Checker, all};
use crate::types::{Type, WIDTHS};
use crate::{Widths, limits};

/// The alignment that `aligned` gives with no argument: that of `long16`.
const GREATEST_NATURAL_ALIGNMENT: u64 = 128;

pub fn has_attribute(name: &str) -> bool {
    matches!(
        name.trim_matches('_'),
        "aligned"
            | "packed"
            | "always_inline"
            | "noinline"
            | "overloadable"
            | "ext_vector_type"
            | "vector_size"
            | "reqd_work_group_size"
            | "work_group_size_hint"
            | "vec_type_hint"
            | "opencl_unroll_hint"
            | "unused"
            | "fallthrough"
            | "const"
            | "pure"
    )
}

/// What the attributes of one declaration say.
#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub align: Option<u64>,
    pub packed: bool,
    pub inlining: Option<Inlining>,
    pub overloadable: bool,
    pub required_local_size: Option<[u32; 3]>,
    /// The kernel attributes, as the host is told them.
    pub kernel_texts: Vec<String>,
    // The rest are for the built-in library alone.
    pub widths: Widths,
    pub spelling: Option<String>,
    pub since: u16,
    pub gives_way: bool,
    pub scalar: bool,
}

impl Checker<'_> {
    fn attribute_name(&self, attribute: &Attribute) -> &'_ str {
        self.text(attribute.name.symbol).trim_matches('_')
    }

    pub(super) fn attributes(&mut self, list: &[Attribute]) -> Checked<Attributes> {
        self.more_attributes(&Attributes::default(), list)
    }

    pub(super) fn more_attributes(
        &mut self,
        shared: &Attributes,
        list: &[Attribute],
    ) -> Checked<Attributes> {
        let mut result = shared.clone();
        for attribute in list {
            let name = self.text(attribute.name.symbol).trim_matches('_');
            match (name, &attribute.arguments[..]) {
                ("aligned" | "Alignas", _) => {
                    result.align = result.align.max(self.alignment(attribute)?)
                }
                ("packed", _) => result.packed = true,
                ("always_inline", _) => result.inlining = Some(Inlining::Always),
                ("noinline", _) => result.inlining = Some(Inlining::Never),
                ("overloadable", _) => result.overloadable = true,
                ("reqd_work_group_size" | "work_group_size_hint", _) => {
                    let [x, y, z] = self.positive_arguments(attribute)?;
                    result.kernel_texts.push(format!("{name}({x},{y},{z})"));
                    if name == "reqd_work_group_size" {
                        result.required_local_size = Some([x, y, z]);
                    }
                }
                ("vec_type_hint", [operand]) => {
                    let ty = self.operand_type(operand)?.ty;
                    result.kernel_texts.push(format!("{name}({})", self.show(ty)));
                }
                _ if !self.is_library() => {}
                ("widths", _) => {
                    let widths = self.positive_list(attribute)?;
                    result.widths = Widths(widths.iter().map(|&width| 1 << width.min(31)).sum());
                }
                ("spelled", [Operand::Expr(text)]) => {
                    result.spelling = Some(self.string_operand(text)?)
                }
                ("since", _) => result.since = self.positive_arguments::<1>(attribute)?[0] as u16,
                ("gives_way", _) => result.gives_way = true,
                ("scalar", _) => result.scalar = true,
                _ => {}
            }
        }
        Ok(result)
    }

    fn alignment(&mut self, attribute: &Attribute) -> Checked<Option<u64>> {
        let bytes = match attribute.arguments.first() {
            None => GREATEST_NATURAL_ALIGNMENT,
            Some(Operand::Type(ty)) => self.type_name(ty).map(|ty| self.program.types.align(ty))?,
            Some(Operand::Expr(expr)) => self.integer_constant(expr, "an alignment")? as u64,
        };
        if bytes > limits::ALIGNMENT || bytes.count_ones() > 1 {
            let message =
                format!("an alignment must be a power of two, up to {}", limits::ALIGNMENT);
            return self.fail(attribute.name.span, message);
        }
        Ok((bytes != 0).then_some(bytes))
    }

    fn positive_list(&mut self, attribute: &Attribute) -> Checked<Vec<u32>> {
        all(attribute.arguments.iter().map(|argument| {
            let value = match argument {
                Operand::Expr(expr) => self.integer_constant(expr, "an attribute's argument")?,
                Operand::Type(_) => 0,
            };
            u32::try_from(value).ok().filter(|&value| value > 0).map_or_else(
                || {
                    self.fail(
                        attribute.name.span,
                        format!("'{}' takes positive integers", self.attribute_name(attribute)),
                    )
                },
                Ok,
            )
        }))
    }

    fn positive_arguments<const N: usize>(&mut self, attribute: &Attribute) -> Checked<[u32; N]> {
        self.positive_list(attribute)?.try_into().or_else(|given: Vec<_>| {
            self.report(wrong_count(
                self.attribute_name(attribute),
                N,
                given.len(),
                attribute.name.span,
            ))
        })
    }

    /// Applies any `ext_vector_type` or `vector_size` to a declaration's base type.
    pub(super) fn vectorized(&mut self, mut ty: Type, attributes: &[Attribute]) -> Checked<Type> {
        for attribute in attributes {
            let unit = match self.attribute_name(attribute) {
                "ext_vector_type" => 1,
                "vector_size" => self.program.types.size(ty),
                _ => continue,
            };
            let [amount] = self.positive_arguments(attribute)?;
            ty = match (
                ty,
                WIDTHS.into_iter().find(|&width| u64::from(width) * unit == amount.into()),
            ) {
                (Type::Number(element), Some(width)) if ty != Type::BOOL => {
                    Type::Vector(element, width)
                }
                _ => {
                    return self
                        .fail(attribute.name.span, "a vector holds 2, 3, 4, 8 or 16 numbers");
                }
            };
        }
        Ok(ty)
    }
}
