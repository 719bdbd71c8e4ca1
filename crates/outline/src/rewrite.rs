//! Rewrites that keep a program's meaning and often steer a compiler around its fault. They edit the
//! text as it was written, so they leave alone what macros and headers hold.

use std::collections::BTreeSet;
use std::ops::Range;

use adamant_syntax::ast::{BinaryOp, PrefixOp};

use crate::tree::{Kind, Node};
use crate::{Number, Tree};

/// Deeper expressions are left as they are.
const DEEPEST: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rewrite {
    BoolProduct,
    Mad24,
    EndlessLoop,
    NoUnrolling,
    NoInlining,
    Split,
    VolatileVariable,
    VolatileTemporary,
}

/// Replaces these bytes of the source.
pub type Replacement = (Range<usize>, String);

impl Rewrite {
    /// Those that cost a program least come first.
    pub const ALL: [Self; 8] = {
        use Rewrite::*;
        [
            BoolProduct,
            Mad24,
            EndlessLoop,
            Split,
            NoUnrolling,
            NoInlining,
            VolatileVariable,
            VolatileTemporary,
        ]
    };

    pub fn describe(self) -> &'static str {
        match self {
            Self::BoolProduct => "write a product with a `bool` as a conditional",
            Self::Mad24 => "use `mad24` where the factors fit in 24 bits",
            Self::EndlessLoop => "give an endless loop a `volatile` condition",
            Self::NoUnrolling => "keep a loop from being unrolled",
            Self::NoInlining => "keep a function from being inlined",
            Self::Split => "split an expression",
            Self::VolatileVariable => "make a variable `volatile`",
            Self::VolatileTemporary => "pass a value through a `volatile` temporary",
        }
    }

    /// The places where it applies, in the order of the source.
    pub fn sites(self, tree: &Tree) -> Vec<usize> {
        let nodes = tree.top_down().rev().filter(|&node| self.applies(node).is_some());
        nodes.map(|node| node.id).collect()
    }

    /// What applying it at some of its sites does to the source that the tree came from.
    pub fn apply(self, tree: &Tree, source: &str, sites: &[usize]) -> Vec<Replacement> {
        let sites: BTreeSet<_> = sites.iter().copied().collect();
        let stem = tree.fresh_name(if self == Self::EndlessLoop { "forever" } else { "part" });
        let mut writer =
            Writer { rewrite: self, source, sites: &sites, stem, names: 0, hoisted: Vec::new() };
        let mut replacements = Vec::new();
        for node in sites.iter().map(|&id| tree.node(id)) {
            if !node.is_expression() {
                replacements.extend(writer.mark(node));
            } else if !node.ancestors().any(|it| sites.contains(&it.id)) {
                replacements.extend(bytes(node).zip(writer.spell(node)));
                let start = node.statement().and_then(start_of).unwrap_or_default();
                let line = source[..start].rsplit('\n').next().unwrap_or_default();
                let gap = if line.trim().is_empty() { format!("\n{line}") } else { " ".into() };
                replacements.extend(writer.hoisted.drain(..).map(|it| (start..start, it + &gap)));
            }
        }
        replacements.sort_by_key(|(range, _)| (range.start, range.end));
        replacements
    }

    fn applies(self, node: Node) -> Option<()> {
        let holds = match (self, node.kind) {
            (Self::NoInlining, Kind::Function) => {
                !node.is_kernel() && !node.is_declared(&["always_inline", "noinline"])
            }
            (Self::NoUnrolling, Kind::Loop) => {
                matches!(node.first_word(), "for" | "while" | "do") || is_unrolled(node)
            }
            (Self::EndlessLoop, Kind::Loop) => endless_head(node).is_some(),
            (Self::VolatileVariable, Kind::Declaration) => {
                node.parts().all(|it| {
                    let is_addressed = |name: Node| {
                        name.widest_place().up().kind == Kind::Prefix(PrefixOp::AddressOf)
                    };
                    it.is_private_variable()
                        && it.number().is_some()
                        && !it.is_declared(&["const"])
                        && !it.uses().any(is_addressed)
                }) && !node.children.is_empty()
            }
            _ if !node.is_expression() || node.is_constant || node.id - node.first > DEEPEST => {
                false
            }
            (Self::BoolProduct, _) => bool_product(node).is_some() && is_written_out(node),
            (Self::Mad24, _) => multiply_add(node).is_some() && is_written_out(node),
            (Self::Split | Self::VolatileTemporary, Kind::Binary(_) | Kind::Call) => {
                let is_whole =
                    !node.up().is_expression() || matches!(node.up().kind, Kind::Assign(None));
                (self == Self::VolatileTemporary || !is_whole)
                    && can_hoist(node)
                    && is_written_out(node)
            }
            _ => false,
        };
        (holds && start_of(node).is_some()).then_some(())
    }
}

/// The last word of `for (;;)` or `while (1)`.
fn endless_head(node: Node) -> Option<usize> {
    let start = node.range().find(|&word| !node.tree.words[word].is_pragma())?;
    let end = node.tree.partners[start + 1];
    let head: String = (start..=end).map(|word| node.tree.text(word)).collect();
    matches!(&head[..], "for(;;)" | "while(1)" | "while(true)").then_some(end)
}

fn is_unrolled(node: Node) -> bool {
    node.first_word().starts_with("#pragma unroll")
}

/// Where a node's first word that is not a pragma begins.
fn start_of(node: Node) -> Option<usize> {
    let (tree, word) = (node.tree, node.range().find(|&word| !node.tree.words[word].is_pragma())?);
    let place = tree.places[word].as_ref()?;
    (word == 0 || tree.places[word - 1].as_ref() != Some(place)).then_some(place.start)
}

/// The text of a node, if no macro straddles its ends.
fn bytes(node: Node) -> Option<Range<usize>> {
    let places = &node.tree.places;
    let last = places[node.words.end - 1].as_ref()?;
    let is_end = places.get(node.words.end).is_none_or(|next| next.as_ref() != Some(last));
    Some(start_of(node)?..last.end).filter(|range| is_end && !range.is_empty())
}

/// Whether its words stand in the source in their order, as they would not around a macro's argument.
fn is_written_out(node: Node) -> bool {
    let places = &node.tree.places
        [node.words.start.saturating_sub(1)..node.tree.words.len().min(node.words.end + 1)];
    let starts: Option<Vec<_>> = places.iter().map(|place| Some(place.as_ref()?.start)).collect();
    starts.is_some_and(|starts| starts.is_sorted())
        && bytes(node).is_some()
        && node.parts().all(|it| bytes(it).is_some())
}

/// The truth value and the other factor.
fn bool_product(node: Node) -> Option<[Node; 2]> {
    use BinaryOp::*;
    let is_truth = |it: Node| match (it.ungrouped().kind, it.number()) {
        (
            Kind::Binary(Equal | NotEqual | Less | Greater | LessEqual | GreaterEqual | And | Or)
            | Kind::Prefix(PrefixOp::Not),
            Some((_, 1)),
        ) => true,
        (_, number) => number == Some((Number::Bool, 1)),
    };
    let [left, right] = operands(node, Multiply)?;
    [[left, right], [right, left]]
        .into_iter()
        .find(|[truth, other]| is_truth(*truth) && other.is_pure())
}

fn operands(node: Node, op: BinaryOp) -> Option<[Node; 2]> {
    (node.kind == Kind::Binary(op)).then(|| [node.part(0), node.part(1)])
}

/// The two factors and the addend of a sum of 32-bit integers.
fn multiply_add(node: Node) -> Option<[Node; 3]> {
    let [left, right] = operands(node, BinaryOp::Add)?;
    let is_narrow = matches!(node.number()?, (Number::Int | Number::UInt, 1));
    [[left, right], [right, left]].into_iter().find_map(|[product, addend]| {
        let [a, b] = operands(product.ungrouped(), BinaryOp::Multiply)?;
        let is_plain = product.ty == node.ty && bytes(a).and(bytes(b)).is_some();
        (is_narrow && is_plain && node.is_pure()).then_some([a, b, addend])
    })
}

/// Whether it gives the same when it is evaluated just before its statement.
fn can_hoist(node: Node) -> bool {
    let Some(statement) = node.statement().filter(|it| it.up().kind == Kind::Block) else {
        return false;
    };
    let is_simple = match statement.kind {
        Kind::Declaration => {
            statement.children.len() == 1 && statement.part(0).is_private_variable()
        }
        kind => matches!(kind, Kind::Evaluate | Kind::Return),
    };
    let around: Vec<_> = node.ancestors().take_while(|it| it.id != statement.id).collect();
    let is_sequenced = |it: &Node| {
        let is_comma = it.kind == Kind::Binary(BinaryOp::Comma) && it.ty.is_some();
        is_comma
            || matches!(
                it.kind,
                Kind::Binary(BinaryOp::And | BinaryOp::Or) | Kind::Conditional | Kind::Other
            )
    };
    // The operators around it take effect after it, wherever it stands.
    let is_apart = |it: &Node| {
        !(node.first..=node.id).contains(&it.id) && around.iter().all(|outer| outer.id != it.id)
    };
    is_simple
        && statement.id - statement.first <= DEEPEST
        && node.number().is_some()
        && start_of(statement).is_some()
        && !around.iter().any(is_sequenced)
        && node.is_pure()
        && !statement.top_down().filter(is_apart).any(Node::has_effect)
}

struct Writer<'a> {
    rewrite: Rewrite,
    source: &'a str,
    sites: &'a BTreeSet<usize>,
    stem: String,
    names: usize,
    /// Declarations that must go before the current statement.
    hoisted: Vec<String>,
}

impl Writer<'_> {
    /// Rewrites a function, a loop or a declaration.
    fn mark(&mut self, node: Node) -> Option<Replacement> {
        let start = start_of(node)?;
        let before = &self.source[..start];
        let line = before.rsplit('\n').next()?;
        Some(match self.rewrite {
            Rewrite::NoInlining => (start..start, "__attribute__((noinline)) ".into()),
            Rewrite::VolatileVariable => (start..start, "volatile ".into()),
            Rewrite::EndlessLoop => {
                let end = node.tree.places[endless_head(node)?].as_ref()?.end;
                (start..end, format!("for (volatile int {0} = 1; {0};)", self.stem))
            }
            _ if is_unrolled(node) => {
                let end = before.trim_end().len();
                let pragma = before[..end]
                    .rfind("unroll")
                    .filter(|&it| !before[it..end].contains(['\n', '"']))?;
                (pragma..end, "unroll 1".into())
            }
            _ if line.trim().is_empty() => (start..start, format!("#pragma unroll 1\n{line}")),
            _ => (start..start, "_Pragma(\"unroll 1\") ".into()),
        })
    }

    /// The text of an expression, with every site in it rewritten.
    fn spell(&mut self, node: Node) -> Option<String> {
        if !self.sites.contains(&node.id) {
            return self.spell_parts(node);
        }
        let ty = &node.description()?.spelling;
        Some(match self.rewrite {
            // The product with zero keeps NaNs and the sign of zero.
            Rewrite::BoolProduct => {
                let [truth, other] = bool_product(node)?.map(|it| self.spell_operand(it));
                format!("({} ? {1} : 0 * {1})", truth?, other?)
            }
            Rewrite::Mad24 => {
                let [a, b, c] = multiply_add(node)?.map(|it| self.spell_operand(it));
                let (a, b, c) = (a?, b?, c?);
                format!(
                    "((uint)({a} | {b}) >> 23 ? {a} * {b} + {c} : mad24(({ty}){a}, ({ty}){b}, ({ty}){c}))"
                )
            }
            rewrite => {
                let value = self.spell_parts(node)?;
                let name = loop {
                    self.names += 1;
                    let name = format!("{}_{}", self.stem, self.names);
                    if !node.tree.mentions(|word| word == name) {
                        break name;
                    }
                };
                let qualifier = if rewrite == Rewrite::Split { "const" } else { "volatile" };
                self.hoisted.push(format!("{qualifier} {ty} {name} = {value};"));
                name
            }
        })
    }

    fn spell_operand(&mut self, node: Node) -> Option<String> {
        let is_tight = matches!(
            node.kind,
            Kind::Name | Kind::Group | Kind::Call | Kind::Index | Kind::Member | Kind::Literal
        );
        self.spell(node).map(|text| if is_tight { text } else { format!("({text})") })
    }

    fn spell_parts(&mut self, node: Node) -> Option<String> {
        let Range { start: mut next, end } = bytes(node)?;
        let mut text = String::new();
        let inner = self.sites.range(node.first..node.id).map(|&id| node.tree.node(id));
        let is_outermost = |it: &Node| {
            it.ancestors().take_while(|it| it.id != node.id).all(|it| !self.sites.contains(&it.id))
        };
        for site in inner.filter(is_outermost).collect::<Vec<_>>() {
            let range = bytes(site)?;
            text += self.source.get(next..range.start)?;
            text += &self.spell(site)?;
            next = range.end;
        }
        Some(text + self.source.get(next..end)?)
    }
}
