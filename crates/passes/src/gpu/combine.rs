//! Gives each access a size that the GPU has: up to 16 bytes, at a multiple of that size.
//!
//! Neighbouring loads become one at the place of the first, and neighbouring stores one at the place
//! of the last. Here alone the lanes of a vector are words of memory, not work-items.

use adamant_ir::{BinaryOp, Block, Builder, Function, Inst, Memory, Op, Type, Value, Values};

use super::abi::WIDEST_ACCESS;
use super::alignment::Alignments;
use crate::analysis::pointers::{access, may_overlap, may_share_object, split_constant};
use crate::edit::{Substitution, becomes, expand_insts};

/// These bound the time that a long block takes.
const MOST_OPEN_RUNS: usize = 64;
const LONGEST_RUN: usize = 256;

/// Splits each access that the source does not promise to be aligned, as in a packed struct.
pub fn split_unaligned(function: &mut Function) {
    expand_insts(function, |builder, inst| {
        let (Op::Load(memory) | Op::Store(memory)) = inst.op else { return None };
        let (pointer, ty) = access(builder.function, inst)?;
        let step = u64::from(memory.align).max(1);
        let (whole, piece) =
            (Type::int(ty.bytes())?, Type::int(step).filter(|_| step < ty.bytes())?);
        let offsets = (0..ty.bytes()).step_by(step as usize);
        let mut args = inst.args.clone();
        if let Op::Store(_) = inst.op {
            let bits = builder.bitcast(inst.args[1], whole);
            for offset in offsets {
                args[0] = builder.offset_const(pointer, offset as i64);
                args[1] = take_bytes(builder, bits, offset, piece);
                builder.effect(inst.op.clone(), &args);
            }
            return Some(Values::new());
        }
        let mut bits = builder.constant(whole, 0);
        for offset in offsets {
            args[0] = builder.offset_const(pointer, offset as i64);
            let loaded = builder.value(inst.op.clone(), &args, piece);
            bits = put_bytes(builder, bits, offset, loaded);
        }
        becomes(builder.bitcast(bits, ty))
    });
}

fn take_bytes(builder: &mut Builder, mut word: Value, offset: u64, ty: Type) -> Value {
    if offset > 0 {
        word = builder.binary_const(BinaryOp::LShr, word, 8 * offset);
    }
    let bits = builder.resize(word, Type::int(ty.bytes()).expect("it has a size"), false);
    builder.bitcast(bits, ty)
}

/// Those bytes of `word` are zero so far.
fn put_bytes(builder: &mut Builder, word: Value, offset: u64, value: Value) -> Value {
    let bits = builder.bitcast(value, Type::int(builder.ty(value).bytes()).expect("it has a size"));
    let mut bits = builder.resize(bits, builder.ty(word), false);
    if offset > 0 {
        bits = builder.binary_const(BinaryOp::Shl, bits, 8 * offset);
    }
    if builder.function.as_const(word).is_some_and(|word| word == 0) {
        return bits;
    }
    builder.binary(BinaryOp::Or, word, bits)
}

/// What the accesses of a run have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Kind {
    base: Value,
    pointer_type: Type,
    mask: Option<Value>,
    is_store: bool,
    is_long: bool,
}

#[derive(Clone, Copy)]
struct Member {
    inst: Inst,
    offset: i64,
    bytes: i64,
    align: u8,
}

/// Accesses that may all move to the place of any one of them, in the order in which they came.
struct Run {
    kind: Kind,
    members: Vec<Member>,
}

/// The members of a run that become one access.
struct Chunk {
    run: Run,
    offset: i64,
    bytes: i64,
}

/// The arguments are those of [`Alignments::new`].
pub fn combine(function: &mut Function, of_param: impl Fn(usize) -> u32, image_zeros: u32) {
    let alignments = Alignments::new(function, of_param, image_zeros);
    let mut substitution = Substitution::default();
    for block in function.blocks.keys() {
        let runs = find_runs(function, block).into_iter().filter(|run| run.members.len() > 1);
        let chunks: Vec<_> = runs.flat_map(|run| cut(function, &alignments, run)).collect();
        let mut chunk_of = rustc_hash::FxHashMap::default();
        for chunk in &chunks {
            chunk_of.extend(chunk.run.members.iter().map(|member| (member.inst, chunk)));
        }
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let Some(chunk) = chunk_of.get(&inst) else {
                function.blocks[block].insts.push(inst);
                continue;
            };
            let builder = &mut Builder { loc: function.insts[inst].loc, function, block };
            let Run { kind, members } = &chunk.run;
            if kind.is_store && inst == members[members.len() - 1].inst {
                chunk.store(builder);
            } else if !kind.is_store && inst == members[0].inst {
                chunk.load(builder, &mut substitution);
            }
        }
    }
    substitution.apply(function);
}

fn describe(function: &Function, id: Inst) -> Option<(Kind, Member)> {
    let inst = &function.insts[id];
    let (Op::Load(memory) | Op::Store(memory)) = inst.op else { return None };
    let (pointer, ty) = access(function, inst).filter(|_| !memory.volatile)?;
    let (base, offset) = split_constant(function, pointer);
    let is_store = matches!(inst.op, Op::Store(_));
    let mask = inst.args.get(1 + usize::from(is_store)).copied();
    let kind =
        Kind { base, pointer_type: function.ty(pointer), mask, is_store, is_long: ty.bytes() == 8 };
    let member = Member { inst: id, offset, bytes: ty.bytes() as i64, align: memory.align };
    (offset.unsigned_abs() < 1 << 32).then_some((kind, member))
}

fn find_runs(function: &Function, block: Block) -> Vec<Run> {
    let (mut open, mut closed) = (Vec::<Run>::new(), Vec::new());
    let extent = |inst: Inst| {
        let (pointer, ty) = access(function, &function.insts[inst]).expect("it is an access");
        (pointer, ty.bytes())
    };
    for &inst in &function.blocks[block].insts {
        let Some((kind, member)) = describe(function, inst) else {
            if !function.insts[inst].op.is_pure() {
                closed.append(&mut open);
            }
            continue;
        };
        let this = extent(inst);
        let is_disturbed = |run: &mut Run| match run.kind.is_store {
            // Its stores so far are to pass this access.
            true => run.members.iter().any(|other| may_overlap(function, extent(other.inst), this)),
            // Any load that joins it later is to.
            false => {
                kind.is_store && may_share_object(function, extent(run.members[0].inst).0, this.0)
            }
        };
        closed.extend(
            open.extract_if(.., |run| run.members.len() == LONGEST_RUN || is_disturbed(run)),
        );
        match open.iter_mut().find(|run| run.kind == kind) {
            Some(run) => run.members.push(member),
            None => open.push(Run { kind, members: vec![member] }),
        }
        if open.len() > MOST_OPEN_RUNS {
            closed.push(open.remove(0));
        }
    }
    closed.append(&mut open);
    closed
}

/// Takes the largest aligned chunks first.
fn cut(function: &Function, alignments: &Alignments, run: Run) -> Vec<Chunk> {
    let Run { kind, mut members } = run;
    let proven = (1 << alignments.zeros(function, kind.base), 0);
    let promised = members.iter().map(|member| (i64::from(member.align), member.offset));
    let (alignment, origin) =
        promised.fold(proven, |best, it| if it.0 > best.0 { it } else { best });

    let mut chunks = Vec::new();
    let sizes = [WIDEST_ACCESS.into(), 8, 4, 2].into_iter().filter(|&bytes| bytes <= alignment);
    for bytes in sizes {
        let mut starts: Vec<i64> =
            members.iter().map(|it| it.offset - (it.offset - origin).rem_euclid(bytes)).collect();
        starts.sort_unstable();
        starts.dedup();
        for offset in starts {
            let fits = |it: &Member| {
                let within = it.offset - offset;
                (0..=bytes - it.bytes).contains(&within) && within % it.bytes == 0
            };
            let inside = members.iter().filter(|it| fits(it));
            let covered = inside
                .fold(0_u32, |covered, it| covered | ((1 << it.bytes) - 1) << (it.offset - offset));
            let (used, largest) = (
                i64::from(covered.count_ones()),
                members.iter().filter(|it| fits(it)).map(|it| it.bytes).max(),
            );
            // A load may take in bytes that nobody wants, which lie in the same page as the others.
            let is_full = if kind.is_store { used == bytes } else { 2 * used > bytes };
            if is_full && largest.is_some_and(|largest| largest < used) {
                let members = members.extract_if(.., |it| fits(it)).collect();
                chunks.push(Chunk { run: Run { kind, members }, offset, bytes });
            }
        }
    }
    chunks
}

impl Chunk {
    fn ty(&self) -> Type {
        let word = if self.run.kind.is_long { 8 } else { self.bytes.min(4) };
        Type::int(word as u64).expect("a word is an integer").with_lanes((self.bytes / word) as u8)
    }

    /// A member's lane, and its offset within that.
    fn place(&self, member: &Member) -> (u64, u64) {
        let (within, word) = ((member.offset - self.offset) as u64, self.ty().bytes());
        (within / word, within % word)
    }

    fn access(&self, builder: &mut Builder, stored: Option<Value>) -> (Memory, Values) {
        let Kind { base, pointer_type, mask, .. } = self.run.kind;
        let base = builder.bitcast(base, pointer_type);
        let pointer = builder.offset_const(base, self.offset);
        let mask = mask.map(|mask| match self.ty().lanes {
            1 => mask,
            lanes => builder.value(Op::Splat, &[mask], Type::BOOL.with_lanes(lanes)),
        });
        (
            Memory::aligned(self.bytes as u64),
            [pointer].into_iter().chain(stored).chain(mask).collect(),
        )
    }

    fn load(&self, builder: &mut Builder, substitution: &mut Substitution) {
        let (ty, (memory, args)) = (self.ty(), self.access(builder, None));
        let loaded = builder.value(Op::Load(memory), &args, ty);
        for member in &self.run.members {
            let ((lane, offset), old) =
                (self.place(member), builder.function.insts[member.inst].results[0]);
            let lane = builder.constant(Type::I32, lane);
            let word = match ty.is_vector() {
                true => builder.value(Op::Extract, &[loaded, lane], ty.lane()),
                false => loaded,
            };
            substitution.insert(old, take_bytes(builder, word, offset, builder.ty(old)));
        }
    }

    fn store(&self, builder: &mut Builder) {
        let ty = self.ty();
        let mut words = vec![builder.constant(ty.lane(), 0); ty.lanes.into()];
        for member in &self.run.members {
            let ((lane, offset), value) =
                (self.place(member), builder.function.insts[member.inst].args[1]);
            words[lane as usize] = put_bytes(builder, words[lane as usize], offset, value);
        }
        let mut stored = words[0];
        if ty.is_vector() {
            stored = builder.constant(ty, 0);
            for (word, lane) in words.into_iter().zip(0..) {
                let lane = builder.constant(Type::I32, lane);
                stored = builder.value(Op::Insert, &[stored, lane, word], ty);
            }
        }
        let (memory, args) = self.access(builder, Some(stored));
        builder.effect(Op::Store(memory), &args);
    }
}
