//! Random kernels that are valid, that end, and that have no race and no undefined behaviour.
//!
//! A seed gives the same case on every machine. Every operation used has one right result, apart
//! from which NaN it gives, and a NaN's bits never reach an integer; so outputs compare exactly.
//!
//! Each kernel draws its own few types and features, as in swarm testing (Groce and others, 2012).
//! Races are ruled out by ownership: a cell is read-only, or belongs to one work-item, or is only
//! changed by one commutative atomic operation, or is shared by a group and written only between
//! two barriers. Each work-item folds what it sees into a hash, `h`.

mod control;
mod expression;
mod function;
mod image;
mod launch;
mod scope;
mod statement;
mod synchronise;
mod tree;

use strum::IntoEnumIterator;

use crate::Case;
use crate::case::{Element, Scalar};
use crate::random::Random;
use function::Callee;
use launch::Shape;
use synchronise::SharedArray;
use tree::Node;

/// A generated case, which can be shrunk without making it ill defined.
#[derive(Clone, Debug)]
pub struct Program {
    /// Everything but the source.
    frame: Case,
    tree: Node,
    /// Whether every platform must give the same results. Sub-group sizes and the precision of
    /// `half` expressions are a platform's own choice.
    pub portable: bool,
}

impl Program {
    pub fn generate(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let tree = generator.program();
        let Features { half, sub_groups, .. } = generator.features;
        Self { frame: generator.case, tree, portable: !half && !sub_groups }
    }

    pub fn case(&self) -> Case {
        Case { source: self.tree.print(), ..self.frame.clone() }
    }

    /// Removes all that it can from the source while `accept` holds. That must refuse a case that
    /// does not compile; any other that it is shown is well defined.
    pub fn shrink(&mut self, mut accept: impl FnMut(&Case) -> bool) {
        self.tree.shrink(&mut |tree| accept(&Case { source: tree.print(), ..self.frame.clone() }));
    }
}

#[derive(Clone, Copy)]
struct Features {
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
    shared: Vec<SharedArray>,
    callees: Vec<Callee>,
    /// The fields of the program's struct: a type, and a length if it is an array.
    fields: Vec<(Element, Option<u64>)>,
    /// The place read last, which is seldom read next: `a < a` tests little.
    last_read: String,
    names: u32,
    statements_left: u64,
    /// A rough count of the operations that one call of the current function may run.
    cost: u64,
}

impl Generator {
    fn new(seed: u64) -> Self {
        // Mixing keeps the streams of neighbouring seeds apart.
        let mut random = Random::new(Random::new(seed).bits());
        let groups = random.chance(60);
        let barriers = groups && random.chance(75);
        let features = Features {
            groups,
            barriers,
            non_uniform_groups: groups && random.chance(12),
            sub_groups: barriers && random.chance(12),
            collectives: barriers && random.chance(12),
            atomics: random.chance(35),
            images: random.chance(15),
            gotos: random.chance(40),
            half: random.chance(6),
        };
        let types = choose_types(&mut random, features.half);
        let mut case = Case { about: format!("generated from seed {seed}"), ..Case::default() };
        for (needed, feature) in [
            (types.iter().any(|ty| ty.scalar == Scalar::Double), "cl_khr_fp64"),
            (features.images, "images"),
            (features.half, "cl_khr_fp16"),
            (features.sub_groups, "cl_khr_subgroups"),
            (features.collectives, "__opencl_c_work_group_collective_functions"),
            (features.non_uniform_groups, "non_uniform_groups"),
        ] {
            case.requires.extend(needed.then(|| feature.into()));
        }
        case.options = "-w -cl-fp32-correctly-rounded-divide-sqrt".into();
        if features.sub_groups || features.collectives || features.non_uniform_groups {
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
            shared: Vec::new(),
            callees: Vec::new(),
            fields: Vec::new(),
            last_read: String::new(),
            names: 0,
            statements_left: 0,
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
}

fn choose_types(random: &mut Random, half: bool) -> Vec<Element> {
    let common = [Scalar::Int, Scalar::UInt, Scalar::Float];
    let all: Vec<_> = Scalar::iter().filter(|&scalar| scalar != Scalar::Half).collect();
    let scalars = if random.chance(30) { &common[..] } else { &all };
    let vectors = random.pick(&[0, 0, 25, 60]);
    let widths = [(6, 2), (4, 3), (6, 4), (2, 8), (1, 16)];
    let mut types = vec![scope::UINT];
    for index in 0..random.between(1, 4) {
        let scalar = if half && index == 0 { Scalar::Half } else { random.pick(scalars) };
        let width = if random.chance(vectors) { random.weighted(&widths) } else { 1 };
        types.push(Element { scalar, width });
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
    fn a_hundred_kernels_reach_every_construct() {
        let all: String = (0..100).map(|seed| Program::generate(seed).case().source).collect();
        let constructs = "break; continue; return; switch goto while barrier( local struct union \
                          atomic_ sub_group_ work_group_ convert_ vload restrict double half char \
                          read_image write_image";
        for construct in constructs.split(' ') {
            assert!(all.contains(construct), "no kernel has `{construct}`");
        }
    }

    #[test]
    fn shrinking_keeps_only_what_is_asked_for() {
        let has_switch = |case: &Case| case.source.contains("switch");
        let mut programs = (0..).map(Program::generate);
        let mut program = programs.find(|program| has_switch(&program.case())).unwrap();
        program.shrink(has_switch);
        let source = program.case().source;
        assert_eq!(source.matches("switch").count(), 1, "{source}");
        assert!(!source.contains("h * 31"), "{source}");
    }
}
