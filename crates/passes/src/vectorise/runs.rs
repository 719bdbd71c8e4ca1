//! Finds, by scalar tests at run time, when the lanes of a varying value lie at known distances.
//!
//! `min(x + 1, last)`, `x % n` and `x ^ 2` vary, yet in nearly every packet each is its first lane
//! plus constants. Testing that takes a few scalar instructions. It makes gathers plain accesses,
//! and the vector is then not needed at all.

use adamant_ir::{BinaryOp, CastOp, Compare, InstData, Op, Type, UnaryOp, Value, Values, eval};
use rustc_hash::FxHashMap;

use super::lanes::LaneOps;
use super::values::Widener;
use super::{Lanes, Shape};

/// How many instructions back a value is followed.
const DEPTH: u32 = 16;
/// Lanes are no further from the first than this, so an offset that is valid in one cannot wrap.
const FURTHEST: u64 = 1 << 26;

/// If `holds`, each lane that is on is `first` plus its own step, wrapping.
#[derive(Clone)]
pub struct Run {
    pub first: Value,
    pub steps: Vec<i64>,
    pub holds: Value,
}

impl Run {
    pub fn stride(&self) -> Option<i64> {
        let stride = self.steps[1];
        self.steps.iter().zip(0..).all(|(&step, lane)| step == lane * stride).then_some(stride)
    }

    fn is_uniform(&self) -> bool {
        self.stride() == Some(0)
    }

    /// Whether this runs backwards and the other forwards.
    fn reflects(&self, other: &Self) -> bool {
        self.steps[1] < 0 && other.steps[1] > 0
    }

    fn extremes(&self) -> [i64; 2] {
        self.steps.iter().fold([0, 0], |[low, high], &step| [low.min(step), high.max(step)])
    }
}

pub struct Finder<'a, 'w> {
    out: &'a mut Widener<'w>,
    part: usize,
    lanes: u8,
    /// With this, a value that cannot be followed is tested as a vector.
    mask: Option<Value>,
    runs: FxHashMap<Value, Option<Run>>,
    /// The varying results that runs stand in for, each after its operands.
    pub replaced: Vec<Value>,
}

impl<'a, 'w> Finder<'a, 'w> {
    /// For `lanes` work-items from the start of a part, which may go on into the parts that follow.
    pub fn new(out: &'a mut Widener<'w>, part: usize, lanes: u8, mask: Option<Value>) -> Self {
        Self { out, part, lanes, mask, runs: FxHashMap::default(), replaced: Vec::new() }
    }

    pub fn find(&mut self, value: Value) -> Option<Run> {
        self.follow(value, DEPTH)
    }

    /// A test that passes only if a condition has this truth in every lane, and nearly always then.
    pub fn is_certainly(&mut self, condition: Value, truth: bool) -> Option<Value> {
        self.throughout(condition, truth, DEPTH)
    }

    fn follow(&mut self, value: Value, depth: u32) -> Option<Run> {
        if let Some(known) = self.runs.get(&value) {
            return known.clone();
        }
        let shape = self.out.shapes.of(value);
        let run = match shape.lanes {
            Lanes::Stride(stride) => self.strided(value, shape, stride),
            Lanes::Varying(likely) => {
                let producer = self.out.source.producer(value);
                let derived = producer
                    .filter(|inst| depth > 0 && inst.op.is_pure())
                    .and_then(|inst| self.derive(inst, likely, depth - 1));
                self.replaced.extend(derived.is_some().then_some(value));
                derived.or_else(|| self.tested(value, likely?))
            }
        };
        let run = run.filter(|run| run.steps.iter().all(|step| step.unsigned_abs() <= FURTHEST));
        self.runs.insert(value, run.clone());
        run
    }

    fn steps_by(&self, stride: i64) -> Vec<i64> {
        (0..self.lanes.into()).map(|lane: i64| lane.wrapping_mul(stride)).collect()
    }

    fn strided(&mut self, value: Value, shape: Shape, stride: i64) -> Option<Run> {
        if self.lanes > self.out.packing.lanes && self.out.packing.held_per_part(shape) {
            return None;
        }
        let (first, holds) = (self.out.scalar(value, self.part), self.constant(Type::BOOL, 1));
        Some(Run { first, steps: self.steps_by(stride), holds })
    }

    fn tested(&mut self, value: Value, stride: i64) -> Option<Run> {
        let (mask, vector) = (self.mask?, self.out.vector(value, self.part));
        let builder = &mut self.out.builder;
        let ty = builder.ty(vector);
        let bits = if ty.is_ptr() { builder.bitcast(vector, Type::I64) } else { vector };
        let first = builder.extract_at(bits, 0);
        let (everywhere, steps) =
            (builder.splat(first, ty.lanes), builder.steps(builder.ty(bits), stride));
        let expected = builder.binary(BinaryOp::Add, everywhere, steps);
        let (agrees, off) = (builder.compare(Compare::Eq, bits, expected), builder.not(mask));
        let harmless = builder.binary(BinaryOp::Or, agrees, off);
        let (first, holds) = (builder.bitcast(first, ty), builder.all(harmless));
        Some(Run { first, steps: self.steps_by(stride), holds })
    }

    fn derive(&mut self, inst: &InstData, likely: Option<i64>, depth: u32) -> Option<Run> {
        if inst.op == Op::Select {
            return self.select(inst, depth);
        }
        let args: Vec<Run> =
            inst.args.iter().map(|&arg| self.follow(arg, depth)).collect::<Option<_>>()?;
        let source = self.out.source;
        let mut tests: Values = args.iter().map(|arg| arg.holds).collect();
        let operand = source.ty(inst.args[0]);
        let steps = match (&inst.op, &args[..]) {
            _ if args.iter().all(Run::is_uniform) => self.steps_by(0),
            _ if operand.is_float() || source.ty(inst.results[0]).is_float() => return None,
            (&Op::Binary(op), [a, b]) => {
                let constant = source.as_const(inst.args[1]);
                let swaps = op.is_commutative() && (a.is_uniform() || a.reflects(b));
                let [a, b] = if swaps { [b, a] } else { [a, b] };
                self.binary(op, a, b, constant, likely, &mut tests)?
            }
            (Op::Offset, [pointer, bytes]) => combined(pointer, bytes, 1),
            (Op::Cast(CastOp::Trunc | CastOp::Bitcast), [x]) => x.steps.clone(),
            (&Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)), [x]) => {
                self.ends(x, op == CastOp::SExt, &mut tests)?;
                x.steps.clone()
            }
            _ => return None,
        };
        let (builder, ty) = (&mut self.out.builder, source.ty(inst.results[0]));
        let firsts: Values = args.iter().map(|arg| arg.first).collect();
        Some(Run {
            first: builder.value(inst.op.clone(), &firsts, ty),
            steps: steps.into_iter().map(|step| ty.signed(step as u64)).collect(),
            holds: builder.combine(BinaryOp::And, &tests),
        })
    }

    /// Of two arms with different steps, the one that is not a limit, a filler or a reflection is tested for.
    fn select(&mut self, inst: &InstData, depth: u32) -> Option<Run> {
        let condition = self.follow(inst.args[0], depth);
        let (arm, tests) =
            match ([1, 2].map(|index| self.follow(inst.args[index], depth)), condition) {
                ([Some(a), Some(b)], Some(condition)) if a.steps == b.steps => {
                    let first = self.out.builder.select(condition.first, a.first, b.first);
                    (Run { first, ..a }, vec![condition.holds, b.holds])
                }
                ([Some(a), Some(b)], None) if a.steps == b.steps => {
                    let all = self.throughout(inst.args[0], true, depth / 2)?;
                    let none = self.throughout(inst.args[0], false, depth / 2)?;
                    let builder = &mut self.out.builder;
                    let first = builder.select(all, a.first, b.first);
                    (Run { first, ..a }, vec![builder.binary(BinaryOp::Or, all, none), b.holds])
                }
                ([Some(a), b], _)
                    if !a.is_uniform() && !b.as_ref().is_some_and(|b| a.reflects(b)) =>
                {
                    (a, vec![self.throughout(inst.args[0], true, depth)?])
                }
                ([_, Some(b)], _) if !b.is_uniform() => {
                    (b, vec![self.throughout(inst.args[0], false, depth)?])
                }
                _ => return None,
            };
        let tests = self.out.builder.combine(BinaryOp::And, &tests);
        Some(Run { holds: self.out.builder.binary(BinaryOp::And, arm.holds, tests), ..arm })
    }

    /// The steps of `a op b`, provided that what is added to `tests` is true.
    fn binary(
        &mut self,
        op: BinaryOp,
        a: &Run,
        b: &Run,
        constant: Option<u64>,
        likely: Option<i64>,
        tests: &mut Values,
    ) -> Option<Vec<i64>> {
        use BinaryOp::*;
        let ty = self.out.builder.ty(a.first);
        let scaled = |factor: i64| a.steps.iter().map(|step| step.wrapping_mul(factor)).collect();
        match (op, constant) {
            (Add, _) => return Some(combined(a, b, 1)),
            (Sub, _) => return Some(combined(a, b, -1)),
            (Mul, Some(factor)) => return Some(scaled(factor as i64)),
            (Shl, Some(count)) => return Some(scaled(1 << (count % u64::from(ty.bits())))),
            (Xor, Some(bits)) if bits == ty.ones() => return Some(scaled(-1)),
            (SMin | SMax | UMin | UMax, _) if b.is_uniform() || b.reflects(a) => {
                let signed = matches!(op, SMin | SMax);
                let [low, high] = self.ends(a, signed, tests)?;
                let [floor, ceiling] = self.ends(b, signed, tests)?;
                let [less, more] =
                    if matches!(op, SMin | UMin) { [high, floor] } else { [ceiling, low] };
                let order = if signed { Compare::SLe } else { Compare::ULe };
                tests.push(self.out.builder.compare(order, less, more));
                return Some(a.steps.clone());
            }
            _ if !b.is_uniform() || a.stride() != Some(1) => return None,
            _ => {}
        }
        match likely {
            Some(stride @ (0 | 1)) => {
                self.stays_linear(op, a, b.first, stride == 1, tests)?;
                Some(self.steps_by(stride))
            }
            _ => self.repeating(op, a, constant?, tests),
        }
    }

    /// Tests that an operation on consecutive numbers gives consecutive ones, or else equal ones.
    fn stays_linear(
        &mut self,
        op: BinaryOp,
        counter: &Run,
        operand: Value,
        counts: bool,
        tests: &mut Values,
    ) -> Option<()> {
        use BinaryOp::*;
        let [first, last] = self.ends(counter, matches!(op, SDiv | SRem | AShr), tests)?;
        let (builder, span) = (&mut self.out.builder, u64::from(self.lanes) - 1);
        match (op, counts) {
            (And, _) | (Or | Xor, true) => {
                let differing = builder.binary(Xor, first, last);
                let (above, ones) = (
                    builder.unary(UnaryOp::Clz, differing),
                    builder.constant(builder.ty(first), !0),
                );
                let changing = builder.binary(LShr, ones, above);
                let upsetting = if op == And && counts { builder.not(operand) } else { operand };
                let upset = builder.binary(And, changing, upsetting);
                tests.push(builder.compare_const(Compare::Eq, upset, 0));
            }
            (SRem | URem, true) | (SDiv | UDiv, false) => {
                let signed = matches!(op, SRem | SDiv);
                let rest = builder.binary(if signed { SRem } else { URem }, first, operand);
                let furthest = builder.binary_const(Add, rest, span);
                let order = if signed { Compare::SLt } else { Compare::ULt };
                tests.push(builder.compare(order, furthest, operand));
                tests.extend(signed.then(|| self.is_natural(first)));
            }
            (LShr | AShr, false) => {
                let [low, high] = [first, last].map(|end| builder.binary(op, end, operand));
                tests.push(builder.compare(Compare::Eq, low, high));
            }
            _ => return None,
        }
        Some(())
    }

    /// The steps of an operation that treats the low bits alike in every aligned packet.
    fn repeating(
        &mut self,
        op: BinaryOp,
        counter: &Run,
        constant: u64,
        tests: &mut Values,
    ) -> Option<Vec<i64>> {
        use BinaryOp::*;
        match op {
            And | Or | Xor | LShr | AShr => {}
            SDiv | SRem | UDiv | URem if constant.is_power_of_two() && constant <= 64 => {
                tests.push(self.is_natural(counter.first));
            }
            _ => return None,
        }
        let (builder, lanes) = (&mut self.out.builder, u64::from(self.lanes));
        let (ty, low) =
            (builder.ty(counter.first), builder.binary_const(And, counter.first, lanes - 1));
        tests.push(builder.compare_const(Compare::Eq, low, 0));
        let at = |lane| ty.signed(eval::binary(op, ty, lane, constant));
        Some((0..lanes).map(|lane| at(lane).wrapping_sub(at(0))).collect())
    }

    fn throughout(&mut self, condition: Value, truth: bool, depth: u32) -> Option<Value> {
        let is_varying = self.out.shapes.of(condition).is_varying();
        let inst = self.out.source.producer(condition).filter(|_| is_varying && depth > 0);
        match inst.map(|inst| (&inst.op, &inst.args[..])) {
            Some((&Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b])) => {
                let [a, b] = [a, b].map(|operand| self.throughout(operand, truth, depth / 2));
                let needs_both = (op == BinaryOp::And) == truth;
                Some(self.out.builder.binary(
                    if needs_both { BinaryOp::And } else { BinaryOp::Or },
                    a?,
                    b?,
                ))
            }
            Some((Op::Binary(BinaryOp::Xor), &[a, b]))
                if self.out.source.as_const(b) == Some(1) =>
            {
                self.throughout(a, !truth, depth - 1)
            }
            Some((&Op::Compare(op), &[a, b])) if self.out.source.ty(a).is_int() => {
                let (a, b) = (self.follow(a, depth - 1)?, self.follow(b, depth - 1)?);
                self.compare(op, [a, b], truth)
            }
            _ => {
                let run = self.follow(condition, depth)?;
                let builder = &mut self.out.builder;
                let first = if truth { run.first } else { builder.not(run.first) };
                Some(builder.binary(BinaryOp::And, run.holds, first))
            }
        }
    }

    /// Compares the two lanes that are the most likely to give the other answer.
    fn compare(&mut self, op: Compare, [a, b]: [Run; 2], truth: bool) -> Option<Value> {
        let mut tests = Values::from_slice(&[a.holds, b.holds]);
        let builder = &mut self.out.builder;
        let answer = if matches!(op, Compare::Eq | Compare::Ne) {
            let first = builder.binary(BinaryOp::Sub, a.first, b.first);
            let [below, above] = Run { first, steps: combined(&a, &b, -1), ..a }.extremes();
            let (span, highest) =
                (above.abs_diff(below), builder.binary_const(BinaryOp::Add, first, above as u64));
            (span <= builder.ty(first).ones()).then_some(())?;
            let some_equal = builder.compare_const(Compare::ULe, highest, span);
            if truth == (op == Compare::Eq) {
                tests.push(builder.constant(Type::BOOL, (span == 0).into()));
            }
            if op == Compare::Eq { some_equal } else { builder.not(some_equal) }
        } else {
            let signed = matches!(op, Compare::SLt | Compare::SLe);
            let (a, b) = (self.ends(&a, signed, &mut tests)?, self.ends(&b, signed, &mut tests)?);
            self.out.builder.compare(op, a[usize::from(truth)], b[usize::from(!truth)])
        };
        let builder = &mut self.out.builder;
        tests.push(if truth { answer } else { builder.not(answer) });
        Some(builder.combine(BinaryOp::And, &tests))
    }

    /// The least and the greatest lane, provided that the lanes do not wrap round.
    fn ends(&mut self, run: &Run, signed: bool, tests: &mut Values) -> Option<[Value; 2]> {
        let (builder, [below, above]) = (&mut self.out.builder, run.extremes());
        let ty = builder.ty(run.first);
        if above.abs_diff(below) > ty.ones() / 2 {
            return None;
        }
        let (order, greatest) =
            if signed { (Compare::SLe, ty.ones() / 2) } else { (Compare::ULe, ty.ones()) };
        if above > 0 {
            tests.push(builder.compare_const(order, run.first, greatest - above as u64));
        }
        if below < 0 {
            let least = builder.constant(ty, greatest.wrapping_add(1 + below.unsigned_abs()));
            tests.push(builder.compare(order, least, run.first));
        }
        Some([below, above].map(|step| builder.binary_const(BinaryOp::Add, run.first, step as u64)))
    }

    fn is_natural(&mut self, value: Value) -> Value {
        let zero = self.constant(self.out.builder.ty(value), 0);
        self.out.builder.compare(Compare::SLe, zero, value)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.out.builder.constant(ty, bits)
    }
}

/// The steps of `a + sign × b`.
fn combined(a: &Run, b: &Run, sign: i64) -> Vec<i64> {
    a.steps.iter().zip(&b.steps).map(|(a, b)| a + sign * b).collect()
}
