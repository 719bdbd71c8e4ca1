//! Arithmetic, logic and comparisons.

use adamant_ir::mark::Mark;
use adamant_ir::{self as ir, BinaryOp, Compare, UnaryOp, Value};
use adamant_sema::Number;
use adamant_sema::emit::{Lanes, Machine, reinterpret};
use rspirv::spirv::Op;
use smallvec::smallvec;

use super::function::{ANY, BOOLEAN, Class, INTEGER, Lowerer, POINTER, REAL};
use super::library::Argument;
use crate::annotations::Note;
use crate::error::{Result, ensure};
use crate::module::Instruction;
use crate::types::Scalar;

const ORDERED: Class = (|it| it.is_integer() || it.is_pointer(), "an integer or a pointer");
const WHOLE: Class = (|it| it.is_integer() && it.has_whole_bytes(), "a usual integer");

/// The operation, and whether it reads its operands as signed.
fn integer_operation(op: Op) -> Option<(BinaryOp, bool)> {
    Some(match op {
        Op::IAdd => (BinaryOp::Add, false),
        Op::ISub => (BinaryOp::Sub, false),
        Op::IMul => (BinaryOp::Mul, false),
        Op::UDiv => (BinaryOp::UDiv, false),
        Op::SDiv => (BinaryOp::SDiv, true),
        Op::UMod => (BinaryOp::URem, false),
        Op::SRem => (BinaryOp::SRem, true),
        Op::BitwiseAnd => (BinaryOp::And, false),
        Op::BitwiseOr => (BinaryOp::Or, false),
        Op::BitwiseXor => (BinaryOp::Xor, false),
        _ => return None,
    })
}

fn real_operation(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::FAdd => BinaryOp::FAdd,
        Op::FSub => BinaryOp::FSub,
        Op::FMul => BinaryOp::FMul,
        Op::FDiv => BinaryOp::FDiv,
        _ => return None,
    })
}

/// The IR's comparison, whether its operands are exchanged, and whether its result is negated.
fn comparison(op: Op) -> Option<(Compare, bool, bool)> {
    Some(match op {
        Op::IEqual | Op::PtrEqual => (Compare::Eq, false, false),
        Op::INotEqual | Op::PtrNotEqual => (Compare::Ne, false, false),
        Op::ULessThan => (Compare::ULt, false, false),
        Op::ULessThanEqual => (Compare::ULe, false, false),
        Op::UGreaterThan => (Compare::ULt, true, false),
        Op::UGreaterThanEqual => (Compare::ULe, true, false),
        Op::SLessThan => (Compare::SLt, false, false),
        Op::SLessThanEqual => (Compare::SLe, false, false),
        Op::SGreaterThan => (Compare::SLt, true, false),
        Op::SGreaterThanEqual => (Compare::SLe, true, false),
        Op::FOrdEqual => (Compare::FEq, false, false),
        Op::FUnordNotEqual => (Compare::FNe, false, false),
        Op::FOrdLessThan => (Compare::FLt, false, false),
        Op::FOrdLessThanEqual => (Compare::FLe, false, false),
        Op::FOrdGreaterThan => (Compare::FLt, true, false),
        Op::FOrdGreaterThanEqual => (Compare::FLe, true, false),
        Op::FUnordLessThan => (Compare::FLe, true, true),
        Op::FUnordLessThanEqual => (Compare::FLt, true, true),
        Op::FUnordGreaterThan => (Compare::FLe, false, true),
        Op::FUnordGreaterThanEqual => (Compare::FLt, false, true),
        _ => return None,
    })
}

impl Lowerer<'_, '_> {
    pub fn arithmetic(&mut self, it: Instruction) -> Result<Option<Lanes<Value>>> {
        let lanes = match it.op {
            _ if let Some((op, signed)) = integer_operation(it.op) => {
                self.each(it, INTEGER, |this, scalar, operands: [_; 2]| {
                    let [a, b] = operands.map(|x| this.extend(x, scalar, signed));
                    Ok(this.integer_binary(it, scalar, op, a, b))
                })
            }
            _ if let Some(op) = real_operation(it.op) => {
                self.each(it, REAL, |this, scalar, [a, b]| Ok(this.real_binary(scalar, op, a, b)))
            }
            Op::IEqual | Op::INotEqual if let Some(same) = self.booleans_match(it)? => {
                Ok(smallvec![if it.op == Op::IEqual { same } else { self.not(same) }])
            }
            _ if let Some((op, swaps, negates)) = comparison(it.op) => {
                let signed = matches!(op, Compare::SLt | Compare::SLe);
                self.each(it, if op.is_float() { REAL } else { ORDERED }, |this, scalar, pair| {
                    let [a, b]: [_; 2] = pair.map(|x| {
                        let x = this.extend(x, scalar, signed);
                        this.widen(x, scalar.number(false))
                    });
                    let truth = if swaps { this.compare(op, b, a) } else { this.compare(op, a, b) };
                    Ok(if negates { this.not(truth) } else { truth })
                })
            }
            Op::SNegate => self.each(it, INTEGER, |this, scalar, [x]| {
                let zero = this.constant(scalar.ir(), 0);
                Ok(this.integer_binary(it, scalar, BinaryOp::Sub, zero, x))
            }),
            Op::FNegate => {
                self.each(it, REAL, |this, scalar, [x]| Ok(this.negate(x, scalar.number(false))))
            }
            Op::Not => self.each(it, INTEGER, |this, _, [x]| Ok(this.not(x))),
            Op::ShiftLeftLogical => self.shift(it, BinaryOp::Shl),
            Op::ShiftRightLogical => self.shift(it, BinaryOp::LShr),
            Op::ShiftRightArithmetic => self.shift(it, BinaryOp::AShr),
            Op::SMod => self.each(it, INTEGER, Self::integer_modulus),
            Op::FMod => self.each(it, REAL, Self::real_modulus),
            Op::FRem => self.call_with("fmod", it.operands, false),
            Op::FmaKHR => self.call_with("fma", it.operands, false),
            Op::VectorTimesScalar => {
                let (scalar, lanes) = self.components(it.word(0)?, REAL)?;
                let (other, factor) = self.scalar(it.word(1)?, REAL)?;
                ensure!(other == scalar, "its operands differ in type");
                Ok(lanes
                    .iter()
                    .map(|&x| self.real_binary(scalar, BinaryOp::FMul, x, factor))
                    .collect())
            }
            Op::Dot => self.real_dot(it),
            Op::SDot | Op::SDotAccSat => self.integer_dot(it, [true, true]),
            Op::UDot | Op::UDotAccSat => self.integer_dot(it, [false, false]),
            Op::SUDot | Op::SUDotAccSat => self.integer_dot(it, [true, false]),
            Op::IAddCarry => self.double_width(it, BinaryOp::Add),
            Op::ISubBorrow => self.double_width(it, BinaryOp::Sub),
            Op::UMulExtended => self.double_width(it, BinaryOp::UMulHi),
            Op::SMulExtended => self.double_width(it, BinaryOp::SMulHi),
            Op::BitCount => {
                let to = self.result(it, INTEGER)?.0.ir();
                self.each(it, INTEGER, |this, _, [x]| {
                    let count = this.unary(UnaryOp::Popcount, x);
                    Ok(this.resize(count, to, false))
                })
            }
            Op::BitReverse => self.call_with("bit_reverse", it.operands, false),
            Op::BitFieldInsert => self.bit_field(it, "bitfield_insert", 2),
            Op::BitFieldSExtract => self.bit_field(it, "bitfield_extract_signed", 1),
            Op::BitFieldUExtract => self.bit_field(it, "bitfield_extract_unsigned", 1),
            Op::PtrDiff => self.distance(it),
            _ => return self.logic(it),
        };
        lanes.map(Some)
    }

    /// LLVM makes of `a && b && c && d` one comparison of an integer with a bit for each.
    /// The passes know a test of bounds only by its separate conditions.
    fn booleans_match(&mut self, it: Instruction) -> Result<Option<Value>> {
        let cast = self.unit.source.definition(it.word(0)?)?;
        if cast.op != Op::Bitcast {
            return Ok(None);
        }
        let (from, truths) = self.components(cast.word(0)?, ANY)?;
        let (_, [_, pattern]) = self.alike(it, ORDERED)?;
        let bits = self.builder.function.as_const(pattern[0]);
        let Some(bits) = bits.filter(|_| from.is_bool() && pattern.len() == 1) else {
            return Ok(None);
        };
        let wanted = |(bit, truth)| if bits >> bit & 1 == 1 { truth } else { self.not(truth) };
        let wanted: Lanes<Value> = truths.into_iter().enumerate().map(wanted).collect();
        Ok(wanted.into_iter().reduce(|a, b| self.binary(BinaryOp::And, a, b)))
    }

    fn logic(&mut self, it: Instruction) -> Result<Option<Lanes<Value>>> {
        let both = |op| move |this: &mut Self, _, [a, b]: [_; 2]| Ok(this.binary(op, a, b));
        let lanes = match it.op {
            Op::LogicalAnd => self.each(it, BOOLEAN, both(BinaryOp::And)),
            Op::LogicalOr => self.each(it, BOOLEAN, both(BinaryOp::Or)),
            Op::LogicalNotEqual | Op::LogicalEqual => self.each(it, BOOLEAN, both(BinaryOp::Xor)),
            Op::LogicalNot => self.each(it, BOOLEAN, |this, _, [x]| Ok(this.not(x))),
            Op::Any | Op::All => {
                let op = if it.op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
                let (_, lanes) = self.components(it.word(0)?, BOOLEAN)?;
                Ok(lanes.into_iter().reduce(|a, b| self.binary(op, a, b)).into_iter().collect())
            }
            Op::IsNan => self.test::<1>(it, "isnan"),
            Op::IsInf => self.test::<1>(it, "isinf"),
            Op::IsFinite => self.test::<1>(it, "isfinite"),
            Op::IsNormal => self.test::<1>(it, "isnormal"),
            Op::SignBitSet => self.test::<1>(it, "signbit"),
            Op::Ordered => self.test::<2>(it, "isordered"),
            Op::Unordered => self.test::<2>(it, "isunordered"),
            Op::LessOrGreater | Op::FOrdNotEqual | Op::FUnordEqual => {
                self.test::<2>(it, "islessgreater")
            }
            _ => return Ok(None),
        }?;
        let negates = matches!(it.op, Op::LogicalEqual | Op::FUnordEqual);
        Ok(Some(if negates { lanes.into_iter().map(|x| self.not(x)).collect() } else { lanes }))
    }

    /// The first operands, which must have one type.
    fn alike<const N: usize>(
        &mut self,
        instruction: Instruction,
        class: Class,
    ) -> Result<(Scalar, [Lanes<Value>; N])> {
        let mut all: [Lanes<Value>; N] = std::array::from_fn(|_| Lanes::new());
        let mut first = None;
        for (lanes, id) in all.iter_mut().zip(instruction.words::<N>()?) {
            let scalar;
            (scalar, *lanes) = self.components(id, class)?;
            let (wanted, width) = *first.get_or_insert((scalar, lanes.len()));
            ensure!(
                (scalar.ir(), lanes.len()) == (wanted.ir(), width),
                "its operands differ in type"
            );
        }
        Ok((first.expect("there is an operand").0, all))
    }

    /// Works on such operands component by component.
    fn each<const N: usize>(
        &mut self,
        instruction: Instruction,
        class: Class,
        mut compute: impl FnMut(&mut Self, Scalar, [Value; N]) -> Result<Value>,
    ) -> Result<Lanes<Value>> {
        let (scalar, all) = self.alike::<N>(instruction, class)?;
        (0..all[0].len())
            .map(|lane| compute(self, scalar, all.each_ref().map(|it| it[lane])))
            .collect()
    }

    fn not(&mut self, x: Value) -> Value {
        self.binary_const(BinaryOp::Xor, x, u64::MAX)
    }

    fn integer_binary(
        &mut self,
        it: Instruction,
        scalar: Scalar,
        op: BinaryOp,
        a: Value,
        b: Value,
    ) -> Value {
        let mark = match op {
            BinaryOp::Add => Some(Mark::Add),
            BinaryOp::Sub => Some(Mark::Subtract),
            BinaryOp::Mul => Some(Mark::Multiply),
            _ => None,
        };
        if let (Some(mark), Scalar::Integer(32 | 64), true) =
            (mark, scalar, self.unit.options.checked)
            && self.unit.source.has(it.id, Note::NoSignedWrap)
        {
            self.mark(mark, &[a, b]);
        }
        self.binary(op, a, b)
    }

    fn real_binary(&mut self, scalar: Scalar, op: BinaryOp, a: Value, b: Value) -> Value {
        let number = scalar.number(false);
        let [a, b] = [a, b].map(|x| self.widen(x, number));
        let result = self.binary(op, a, b);
        self.narrow(result, number)
    }

    fn shift(&mut self, instruction: Instruction, op: BinaryOp) -> Result<Lanes<Value>> {
        let (scalar, lanes) = self.components(instruction.word(0)?, INTEGER)?;
        let (_, counts) = self.components(instruction.word(1)?, INTEGER)?;
        ensure!(lanes.len() == counts.len(), "its operands differ in width");
        let shift = |(x, count)| {
            let x = self.extend(x, scalar, op == BinaryOp::AShr);
            let count = self.resize(count, scalar.ir(), false);
            self.binary(op, x, count)
        };
        Ok(lanes.into_iter().zip(counts).map(shift).collect())
    }

    /// The remainder that has the sign of the divisor.
    fn integer_modulus(&mut self, scalar: Scalar, operands: [Value; 2]) -> Result<Value> {
        let [a, b] = operands.map(|x| self.extend(x, scalar, true));
        let rest = self.binary(BinaryOp::SRem, a, b);
        let signs = self.binary(BinaryOp::Xor, rest, b);
        let differs = self.compare_const(Compare::SLt, signs, 0);
        let is_some = self.compare_const(Compare::Ne, rest, 0);
        let is_wrong = self.binary(BinaryOp::And, differs, is_some);
        let moved = self.binary(BinaryOp::Add, rest, b);
        Ok(self.select(is_wrong, moved, rest))
    }

    fn real_modulus(&mut self, scalar: Scalar, [a, b]: [Value; 2]) -> Result<Value> {
        let number = scalar.number(false);
        let with_divisor = |x| [x, b].map(|x| Argument::scalar(number, x));
        let rest = self.call_library("fmod", &with_divisor(a))?[0];
        let signed = self.call_library("copysign", &with_divisor(rest))?[0];
        let [wide_rest, wide_signed] = [rest, signed].map(|x| self.widen(x, number));
        let is_wrong = self.compare(Compare::FNe, wide_rest, wide_signed);
        let moved = self.real_binary(scalar, BinaryOp::FAdd, rest, b);
        Ok(self.select(is_wrong, moved, signed))
    }

    /// Calls a relational function for each component.
    fn test<const N: usize>(
        &mut self,
        instruction: Instruction,
        name: &str,
    ) -> Result<Lanes<Value>> {
        self.each(instruction, REAL, |this, scalar, operands: [Value; N]| {
            let arguments = operands.map(|x| Argument::scalar(scalar.number(false), x));
            let truth = this.call_library(name, &arguments)?[0];
            Ok(this.compare_const(Compare::Ne, truth, 0))
        })
    }

    /// The library takes four components at most.
    fn real_dot(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let (scalar, [a, b]) = self.alike(instruction, REAL)?;
        let mut sum = None;
        for (a, b) in a.chunks(4).zip(b.chunks(4)) {
            let arguments = [a, b].map(|lanes| Argument::vector(scalar.number(false), lanes));
            let part = self.call_library("dot", &arguments)?[0];
            sum = Some(sum.map_or(part, |sum| self.real_binary(scalar, BinaryOp::FAdd, sum, part)));
        }
        Ok(sum.into_iter().collect())
    }

    fn integer_dot(&mut self, instruction: Instruction, signs: [bool; 2]) -> Result<Lanes<Value>> {
        let (scalar, mut operands) = self.alike::<2>(instruction, WHOLE)?;
        let (result, _) = self.result(instruction, WHOLE)?;
        if operands[0].len() == 1 {
            ensure!(scalar == Scalar::Integer(32), "a packed vector must have 32 bits");
            operands = operands.map(|word| reinterpret(self, &word, ir::Type::I8, 4));
        }
        let mut sum = self.constant(result.ir(), 0);
        for (&a, &b) in operands[0].iter().zip(&operands[1]) {
            let a = self.resize(a, result.ir(), signs[0]);
            let b = self.resize(b, result.ir(), signs[1]);
            let product = self.binary(BinaryOp::Mul, a, b);
            sum = self.binary(BinaryOp::Add, sum, product);
        }
        if matches!(instruction.op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(smallvec![sum]);
        }
        let accumulator = self.argument(instruction.word(2)?, signs[0])?;
        self.call_library("add_sat", &[Argument::scalar(result.number(signs[0]), sum), accumulator])
    }

    /// The low halves of a result, and then its high halves.
    fn double_width(&mut self, instruction: Instruction, op: BinaryOp) -> Result<Lanes<Value>> {
        let low_op = if matches!(op, BinaryOp::Add | BinaryOp::Sub) { op } else { BinaryOp::Mul };
        let mut lows = Lanes::new();
        let highs = self.each(instruction, WHOLE, |this, scalar, [a, b]| {
            let low = this.binary(low_op, a, b);
            lows.push(low);
            let carry = match op {
                BinaryOp::Add => this.compare(Compare::ULt, low, a),
                BinaryOp::Sub => this.compare(Compare::ULt, a, b),
                _ => return Ok(this.binary(op, a, b)),
            };
            Ok(this.resize(carry, scalar.ir(), false))
        })?;
        lows.extend(highs);
        Ok(lows)
    }

    /// An offset and a count follow so many values.
    fn bit_field(&mut self, it: Instruction, name: &str, values: usize) -> Result<Lanes<Value>> {
        let mut arguments = Vec::new();
        for index in 0..values + 2 {
            arguments.push(if index < values {
                self.argument(it.word(index)?, false)?
            } else {
                Argument::scalar(Number::UInt, self.integer(it.word(index)?, ir::Type::I32, false)?)
            });
        }
        self.call_library(name, &arguments)
    }

    fn distance(&mut self, instruction: Instruction) -> Result<Lanes<Value>> {
        let pointer = self.operand(instruction.word(0)?)?.ty;
        let step = self.unit.pointee(&pointer)?.size.max(1);
        let to = self.result(instruction, INTEGER)?.0.ir();
        self.each(instruction, POINTER, |this, _, [a, b]| {
            let steps = this.distance_between(a, b, step);
            Ok(this.resize(steps, to, true))
        })
    }
}
