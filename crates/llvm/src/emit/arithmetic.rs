//! Operations without effects.

use adamant_ir::{BinaryOp, CastOp, Compare, Isa, Op, Scalar, Type, UnaryOp};

use super::writer::{Named, Operand, Writer, line, mangled};

impl Writer {
    /// `args` are as held; `types` are their types in the IR.
    pub(super) fn pure(&mut self, op: &Op, args: &[Operand], types: &[Type], ty: Type) -> Operand {
        match (op, args) {
            (Op::Unary(op), [x]) => self.unary(*op, x),
            (Op::Binary(op), [a, b]) => self.arithmetic(*op, a, b),
            (Op::Compare(op), [a, b]) => {
                let truth = self.compare(predicate(*op), a, b);
                self.hold(truth)
            }
            (Op::Cast(op), [x]) => {
                let x = if types[0].is_bool() { self.truth(x) } else { x.clone() };
                self.cast(*op, &x, ty)
            }
            (Op::Fma, _) => self.overloaded("fma", args),
            (Op::Select, [condition, a, b]) => {
                let condition = self.truth(condition);
                self.select(&condition, a, b)
            }
            (Op::Offset, [pointer, bytes]) => self.offset(pointer, bytes, ty),
            (Op::Splat, [x]) => {
                let held = self.held(ty).0;
                let x = self.convert("sext", x, held.lane());
                let (zero, picks) = (
                    Operand::constant(held, 0),
                    Operand::constant(Type::I32.with_lanes(ty.lanes), 0),
                );
                let first = self.assign(held, format_args!("insertelement {zero}, {x}, i32 0"));
                self.assign(held, format_args!("shufflevector {first}, {zero}, {picks}"))
            }
            (Op::LaneIndex, []) => Operand::lanes(ty, 0..ty.lanes.into()),
            (Op::Extract, [vector, lane]) => {
                let lane = self.wrapped(lane, vector.ty.lanes.into());
                let value =
                    self.assign(vector.ty.lane(), format_args!("extractelement {vector}, {lane}"));
                self.convert("trunc", &value, ty)
            }
            (Op::Insert, [vector, lane, value]) => {
                let (lane, value) = (
                    self.wrapped(lane, ty.lanes.into()),
                    self.convert("sext", value, vector.ty.lane()),
                );
                self.assign(vector.ty, format_args!("insertelement {vector}, {value}, {lane}"))
            }
            (Op::Shuffle(picks), [a, b]) => {
                let picks = Operand::lanes(
                    Type::I32.with_lanes(ty.lanes),
                    picks.iter().map(|&pick| pick.into()),
                );
                self.assign(self.held(ty).0, format_args!("shufflevector {a}, {b}, {picks}"))
            }
            (Op::MaskBits, [mask]) => {
                let (mask, bits, lanes) = (self.truth(mask), self.fresh(), mask.ty.lanes);
                line!(self, "{bits} = bitcast {mask} to i{lanes}");
                let widen = if lanes == 64 { "bitcast" } else { "zext" };
                self.assign(ty, format_args!("{widen} i{lanes} {bits} to i64"))
            }
            _ => unreachable!("{op:?} is lowered before code generation"),
        }
    }

    /// An index or a count modulo a power of two.
    fn wrapped(&mut self, index: &Operand, modulus: u64) -> Operand {
        if index.bits.is_some_and(|bits| bits < modulus) {
            return index.clone();
        }
        self.binary("and", index, &Operand::constant(index.ty, modulus - 1))
    }

    /// To LLVM an offset from null points into no object, so that is spelt as a conversion.
    pub(super) fn offset(&mut self, pointer: &Operand, bytes: &Operand, ty: Type) -> Operand {
        if pointer.bits == Some(0) {
            let bytes = self.convert("sext", bytes, Type::I64.with_lanes(ty.lanes));
            return self.convert("inttoptr", &bytes, ty);
        }
        self.assign(ty, format_args!("getelementptr i8, {pointer}, {bytes}"))
    }

    fn unary(&mut self, op: UnaryOp, x: &Operand) -> Operand {
        let zero_is_poison = Operand::constant(Type::BOOL, 0);
        let name = match op {
            UnaryOp::FNeg => return self.assign(x.ty, format_args!("fneg {x}")),
            UnaryOp::Clz => return self.overloaded("ctlz", &[x.clone(), zero_is_poison]),
            UnaryOp::Ctz => return self.overloaded("cttz", &[x.clone(), zero_is_poison]),
            UnaryOp::Popcount => "ctpop",
            UnaryOp::FAbs => "fabs",
            UnaryOp::Sqrt => "sqrt",
            UnaryOp::Floor => "floor",
            UnaryOp::Ceil => "ceil",
            UnaryOp::FTrunc => "trunc",
            UnaryOp::Rint => "rint",
        };
        self.overloaded(name, std::slice::from_ref(x))
    }

    fn arithmetic(&mut self, op: BinaryOp, a: &Operand, b: &Operand) -> Operand {
        use BinaryOp::*;
        let name = op.to_string();
        match op {
            Add | Sub | Mul | And | Or | Xor | FAdd | FSub | FMul | FDiv => {
                self.binary(&name, a, b)
            }
            SMin | SMax | UMin | UMax => self.overloaded(&name, &[a.clone(), b.clone()]),
            RotL => self.overloaded("fshl", &[a.clone(), a.clone(), b.clone()]),
            Shl | LShr | AShr => {
                let count = self.wrapped(b, a.ty.bits().into());
                self.binary(&name, a, &count)
            }
            SMulHi | UMulHi => self.high_product(op == SMulHi, a, b),
            SDiv | UDiv | SRem | URem => {
                let divisor = self.safe_divisor(matches!(op, SDiv | SRem), a, b);
                self.binary(&name, a, &divisor)
            }
        }
    }

    /// One in place of a divisor that would trap, which gives the stated result.
    fn safe_divisor(&mut self, signed: bool, a: &Operand, b: &Operand) -> Operand {
        let constant = |bits| Operand::constant(b.ty, bits);
        if b.bits.is_some_and(|bits| bits != 0 && bits != b.ty.ones()) {
            return b.clone();
        }
        let mut traps = self.compare("icmp eq", b, &constant(0));
        if signed {
            let lowest = self.compare("icmp eq", a, &constant(1 << (a.ty.bits() - 1)));
            let negates = self.compare("icmp eq", b, &constant(u64::MAX));
            let overflows = self.binary("and", &lowest, &negates);
            traps = self.binary("or", &traps, &overflows);
        }
        self.select(&traps, &constant(1), b)
    }

    fn high_product(&mut self, signed: bool, a: &Operand, b: &Operand) -> Operand {
        let (bits, lanes) = (a.ty.bits(), a.ty.lanes);
        let (mut wide, mut count) = (format!("i{}", 2 * bits), bits.to_string());
        if a.ty.is_vector() {
            count = format!("<{}>", vec![format!("{wide} {bits}"); lanes.into()].join(", "));
            wide = format!("<{lanes} x {wide}>");
        }
        let [x, y, product, high] = [(); 4].map(|()| self.fresh());
        let extend = if signed { "sext" } else { "zext" };
        line!(self, "{x} = {extend} {a} to {wide}");
        line!(self, "{y} = {extend} {b} to {wide}");
        line!(self, "{product} = mul {wide} {x}, {y}");
        line!(self, "{high} = lshr {wide} {product}, {count}");
        self.assign(a.ty, format_args!("trunc {wide} {high} to {}", Named(a.ty)))
    }

    fn cast(&mut self, op: CastOp, x: &Operand, to: Type) -> Operand {
        let half = if to.is_vector() { format!("<{} x half>", to.lanes) } else { "half".into() };
        let name = match op {
            CastOp::Trunc => "trunc",
            CastOp::ZExt => "zext",
            CastOp::SExt => "sext",
            CastOp::FloatToFloat if to.scalar == Scalar::F32 => "fptrunc",
            CastOp::FloatToFloat => "fpext",
            CastOp::SIntToFloat => "sitofp",
            CastOp::UIntToFloat => "uitofp",
            CastOp::FloatToSInt | CastOp::FloatToUInt => {
                return self.saturate(op == CastOp::FloatToSInt, x, to);
            }
            CastOp::HalfToFloat | CastOp::FloatToHalf => {
                let (between, steps) = (
                    self.fresh(),
                    if to.is_float() { ["bitcast", "fpext"] } else { ["fptrunc", "bitcast"] },
                );
                line!(self, "{between} = {} {x} to {half}", steps[0]);
                return self
                    .assign(to, format_args!("{} {half} {between} to {}", steps[1], Named(to)));
            }
            CastOp::Bitcast if x.ty.is_ptr() == to.is_ptr() => "bitcast",
            CastOp::Bitcast if to.is_ptr() => "inttoptr",
            CastOp::Bitcast => "ptrtoint",
        };
        self.convert(name, x, to)
    }

    /// LLVM splits its saturating conversions of vectors into scalars on x86, so those are spelt out.
    fn saturate(&mut self, signed: bool, x: &Operand, to: Type) -> Operand {
        let name = if signed { "fptosi" } else { "fptoui" };
        if !to.is_vector() || self.isa == Isa::Neon {
            return self.intrinsic(
                &format!("{name}.sat.{}.{}", mangled(to), mangled(x.ty)),
                to,
                std::slice::from_ref(x),
            );
        }
        let limit = 2_f64.powi((to.bits() - u32::from(signed)) as i32);
        let (lowest, zero) =
            (Operand::float(x.ty, if signed { -limit } else { 0.0 }), Operand::constant(x.ty, 0));
        let mut bounded = x.clone();
        if signed {
            let is_number = self.compare("fcmp ord", x, x);
            bounded = self.select(&is_number, x, &zero);
        }
        let above = self.compare("fcmp ogt", &bounded, &lowest);
        bounded = self.select(&above, &bounded, &lowest);
        if to.bits() < 32 || (to.bits() == 32 && x.ty.scalar == Scalar::F64) {
            let highest = Operand::float(x.ty, limit - 1.0);
            let below = self.compare("fcmp olt", &bounded, &highest);
            bounded = self.select(&below, &bounded, &highest);
            let whole = self.convert(
                if to.bits() < 32 { "fptosi" } else { name },
                &bounded,
                Type::I32.with_lanes(to.lanes),
            );
            return self.convert("trunc", &whole, to);
        }
        // The conversion of too large a number is poison, but a select passes on only what it picks.
        let (whole, fits) = (
            self.convert(name, &bounded, to),
            self.compare("fcmp olt", &bounded, &Operand::float(x.ty, limit)),
        );
        self.select(&fits, &whole, &Operand::constant(to, to.ones() >> u32::from(signed)))
    }
}

pub(super) fn predicate(op: Compare) -> &'static str {
    match op {
        Compare::Eq => "icmp eq",
        Compare::Ne => "icmp ne",
        Compare::SLt => "icmp slt",
        Compare::SLe => "icmp sle",
        Compare::ULt => "icmp ult",
        Compare::ULe => "icmp ule",
        Compare::FEq => "fcmp oeq",
        Compare::FNe => "fcmp une",
        Compare::FLt => "fcmp olt",
        Compare::FLe => "fcmp ole",
    }
}
