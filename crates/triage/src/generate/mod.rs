//! Random kernels that are valid, that end, and that have no race and no undefined behaviour.
//!
//! A seed gives the same case on every machine. Outputs compare exactly, since a NaN's bits never
//! reach an integer, and every operation in a portable kernel has one right result.
//!
//! Each kernel draws its own few types and features, as in swarm testing (Groce and others, 2012).
//! Races are ruled out by ownership: a cell is read-only, or belongs to one work-item, or is only
//! changed by one commutative atomic operation, or is shared by a group and written only between
//! two barriers. Each work-item folds what it sees into a hash, `h`.

mod control;
mod cooperate;
mod expression;
mod fields;
mod function;
mod image;
mod index;
mod launch;
mod operator;
mod scope;
mod shape;
mod statement;
mod sweep;
mod synchronise;
mod tree;

use strum::IntoEnumIterator;

use crate::Case;
use crate::case::{Element, Scalar};
use crate::random::Random;
use function::Callee;
use scope::Scope;
use shape::{Shape, USUAL_ITEMS};
use synchronise::SharedArray;
use tree::Node;

/// A generated case, which can be shrunk without making it ill defined.
#[derive(Clone, Debug)]
pub struct Program {
    /// Everything but the source.
    frame: Case,
    tree: Node,
    /// Whether every platform must give the same results. Sub-group sizes, and the precision of
    /// `half` expressions and of most mathematical functions, are a platform's own choice.
    pub portable: bool,
}

impl Program {
    pub fn generate(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let tree = generator.program();
        let Features { half, sub_groups, inexact, .. } = generator.features;
        Self { frame: generator.case, tree, portable: !(half || sub_groups || inexact) }
    }

    pub fn case(&self) -> Case {
        Case { source: self.tree.print(), ..self.frame.clone() }
    }
}

#[derive(Clone, Copy)]
struct Features {
    /// The kernel is like those that people write: short, with regular loops and few jumps.
    plain: bool,
    second_launch: bool,
    /// The kernel asks about its work-group. Without that, none of the next four is used.
    groups: bool,
    barriers: bool,
    non_uniform_groups: bool,
    sub_groups: bool,
    collectives: bool,
    atomics: bool,
    images: bool,
    gotos: bool,
    half: bool,
    /// Mathematical functions, contraction and filtered images.
    inexact: bool,
    generic_pointers: bool,
    packets: bool,
}

struct Generator {
    random: Random,
    features: Features,
    /// The types of this program's variables and buffers.
    types: Vec<Element>,
    /// The type of its ids and loop counters.
    index: Scalar,
    shape: Shape,
    case: Case,
    /// Each buffer that is only read, with its type.
    inputs: Vec<(String, Element)>,
    /// The type of the buffer `matrix`, if there is one.
    matrix: Option<Element>,
    /// The size of each work-item's record in the buffer `words`, if there is one.
    record_bytes: Option<u64>,
    shared: Vec<SharedArray>,
    callees: Vec<Callee>,
    /// The fields of the program's struct: a type, and a length if it is an array.
    fields: Vec<(Element, Option<u64>)>,
    /// The place read last, which is seldom read next: `a < a` tests little.
    last_read: String,
    names: u32,
    /// How much more code the current function may have, in scalar operations. Compiling takes most
    /// of a campaign's time, and that grows faster than the code.
    room: i64,
    /// A rough count of the operations that one call of the current function may run.
    cost: u64,
}

impl Generator {
    fn new(seed: u64) -> Self {
        // Mixing keeps the streams of neighbouring seeds apart.
        let mut random = Random::new(Random::new(seed).bits());
        let (plain, groups) = (random.chance(50), random.chance(55));
        let inexact = random.chance(10);
        let barriers = groups && random.chance(80);
        let features = Features {
            plain,
            second_launch: random.chance(15),
            groups,
            barriers,
            non_uniform_groups: groups && random.chance(12),
            sub_groups: barriers && random.chance(12),
            collectives: barriers && random.chance(12),
            atomics: random.chance(25),
            images: random.chance(if inexact { 35 } else { 10 }),
            gotos: !plain && random.chance(50),
            half: random.chance(4),
            inexact,
            generic_pointers: !plain && random.chance(15),
            packets: random.chance(10),
        };
        let types = choose_types(&mut random, features);
        let mut case = Case { about: format!("generated from seed {seed}"), ..Case::default() };
        for (needed, feature) in [
            (types.iter().any(|ty| ty.scalar == Scalar::Double), "cl_khr_fp64"),
            (features.images, "images"),
            (features.half, "cl_khr_fp16"),
            (features.sub_groups, "cl_khr_subgroups"),
            (features.collectives, "__opencl_c_work_group_collective_functions"),
            (features.non_uniform_groups, "non_uniform_groups"),
            (features.generic_pointers, "__opencl_c_generic_address_space"),
        ] {
            case.requires.extend(needed.then(|| feature.into()));
        }
        case.options = "-w -cl-fp32-correctly-rounded-divide-sqrt".into();
        let Features { sub_groups, collectives, non_uniform_groups, generic_pointers, .. } =
            features;
        if sub_groups || collectives || non_uniform_groups || generic_pointers {
            case.options += " -cl-std=CL3.0";
        }
        let index = [(5, Scalar::Int), (3, Scalar::UInt), (3, Scalar::ULong), (1, Scalar::Long)];
        Self {
            index: random.weighted(&index),
            shape: Shape::new(&mut random, features),
            random,
            features,
            types,
            case,
            inputs: Vec::new(),
            matrix: None,
            record_bytes: None,
            shared: Vec::new(),
            callees: Vec::new(),
            fields: Vec::new(),
            last_read: String::new(),
            names: 0,
            room: 0,
            cost: 0,
        }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn any_type(&mut self) -> Element {
        self.random.pick(&self.types)
    }

    /// Accounts for so many operations in a scope.
    fn spend(&mut self, scope: &Scope, operations: u64) {
        self.cost += scope.trips * operations;
        self.room -= operations as i64;
    }

    /// Past this many operations for each work-item, no more loops or calls are made.
    fn cost_limit(&self) -> u64 {
        1500 * USUAL_ITEMS / self.shape.items().max(USUAL_ITEMS)
    }
}

fn choose_types(random: &mut Random, features: Features) -> Vec<Element> {
    use Scalar::{Char, Double, Float, Half, Int, Short, UChar, UInt, UShort};
    let all: Vec<_> = Scalar::iter().filter(|&scalar| scalar != Half).collect();
    let scalars = random.weighted(&[
        (5, &[Int, UInt, Float, Float][..]),
        (3, &[Char, UChar, UChar, Short, UShort]),
        (1, &[Float, Double]),
        (8, &all),
    ]);
    let vectors = random.pick(&[0, 0, 0, 25, 70]);
    let widths = [(6, 2), (4, 3), (8, 4), (2, 8), (2, 16)];
    let mut types = vec![scope::UINT];
    for index in 0..random.between(1, if features.plain { 2 } else { 4 }) {
        let scalar = match index {
            0 if features.half => Half,
            0 if features.inexact => random.pick(&[Float, Float, Double]),
            _ => random.pick(scalars),
        };
        let width = if random.chance(vectors) { random.weighted(&widths) } else { 1 };
        types.extend(vec![Element { scalar, width }; if features.plain { 3 } else { 1 }]);
    }
    types
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_one_case_which_can_be_saved() {
        for seed in 0..100 {
            let case = Program::generate(seed).case();
            assert_eq!(Program::generate(seed).case(), case);
            assert_eq!(Case::read(case.to_text().as_bytes()).as_ref(), Ok(&case));
        }
    }

    #[test]
    fn most_functions_with_a_barrier_are_called() {
        let (mut defined, mut called) = (0, 0);
        for source in (0..300).map(|seed| Program::generate(seed).case().source) {
            let (functions, _) = source.split_once("kernel void").unwrap();
            for function in functions.split("\n}\n").filter(|text| text.contains("barrier(")) {
                let name = function.split(' ').find_map(|word| {
                    let (name, _) = word.split_once('(')?;
                    name.strip_prefix('f')?.parse::<u32>().ok().map(|_| format!("{name}("))
                });
                defined += 1;
                called += usize::from(source.matches(&name.unwrap()).count() > 1);
            }
        }
        assert!(defined >= 10 && 2 * called > defined, "{called} of {defined}");
    }

    #[test]
    fn three_hundred_kernels_reach_every_construct() {
        let all: String = (0..300).map(|seed| Program::generate(seed).case().source).collect();
        let constructs = "break; continue; return; switch goto while barrier( local struct union \
                          atomic_ sub_group_ work_group_ convert_ vload restrict double half char \
                          read_image write_image tile starts[ middle async_ vstore packets[ ->b[ table \
                          divisor) .odd exp( ++; other";
        for construct in constructs.split(' ') {
            assert!(all.contains(construct), "no kernel has `{construct}`");
        }
    }
}
