//! Operations that have no effect. Each function gives the last instruction, with `#` for its result.

use adamant_ir::{BinaryOp, CastOp, Compare, InstData, Native, Op, Type, UnaryOp, Value};
use adamant_passes::gpu::abi::Launch;

use super::Writer;
use super::registers::{Part, moved, width};

impl Writer<'_> {
    pub(super) fn pure(&mut self, inst: &InstData, result: &str) {
        let ty = self.ty(inst.results[0]);
        let last = match (&inst.op, &inst.args[..]) {
            (&Op::Unary(op), &[x]) => self.unary(op, x),
            (&Op::Binary(op), &[a, b]) => self.binary(op, a, b),
            (&Op::Compare(op), &[a, b]) => self.compare(op, a, b),
            (&Op::Cast(op), &[x]) => self.cast(op, x, ty),
            (Op::Fma, args) => self.plain(&format!("fma.rn.{}", moved(ty)), args),
            (&Op::Native(op), args) => self.native(op, args),
            (Op::Select, &[condition, a, b]) => self.select(condition, [a, b], Part::Whole),
            (Op::Extract, &[vector, lane]) => {
                let lane = self.function.as_const(lane).expect("a word's place is known");
                format!("mov.{} #, {}", moved(ty), self.lane(vector, lane as u8))
            }
            (&Op::Query(query, axis), _) => self.query(query, axis),
            _ => self.address_or_field(inst),
        };
        self.assign(result, &last);
    }

    fn plain(&mut self, mnemonic: &str, args: &[Value]) -> String {
        args.iter().fold(format!("{mnemonic} #"), |text, &arg| text + ", " + &self.get(arg))
    }

    /// Clears the bits that an instruction may set above a byte or a short.
    fn trimmed(&mut self, ty: Type, instruction: String) -> String {
        match ty.bits() {
            32.. => instruction,
            _ => format!("and.b32 #, {}, {}", self.compute(ty, &instruction), ty.ones()),
        }
    }

    pub(super) fn select(&mut self, condition: Value, choices: [Value; 2], part: Part) -> String {
        let (ty, condition) = (self.part_type(choices[0], part), self.get(condition));
        let [a, b] = choices.map(|choice| self.part(choice, part));
        if !ty.is_bool() {
            return format!("selp.{} #, {a}, {b}, {condition}", moved(ty));
        }
        let differ = self.compute(ty, &format!("xor.pred #, {a}, {b}"));
        let flips = self.compute(ty, &format!("and.pred #, {differ}, {condition}"));
        format!("xor.pred #, {b}, {flips}")
    }

    /// The assembler would work out an estimate of a constant exactly. A kernel's results would then
    /// change once it is specialised on an argument, so such a constant is hidden.
    fn native(&mut self, op: Native, args: &[Value]) -> String {
        let mnemonic = match op {
            Native::Min => return self.plain("min.f32", args),
            Native::Max => return self.plain("max.f32", args),
            Native::Sqrt => "sqrt.approx",
            Native::Rsqrt => "rsqrt.approx",
            Native::Exp2 => "ex2.approx.ftz",
            Native::Log2 => "lg2.approx",
            Native::Sin => "sin.approx",
            Native::Cos => "cos.approx",
            Native::Divide => "div.full",
        };
        let (&last, others) = args.split_last().expect("it has an operand");
        let operand = match self.function.as_const(last) {
            Some(bits) => {
                let zero = self.launch_field(Launch::ZERO, "u32");
                let zero = self.compute(Type::I32, &zero);
                self.compute(Type::I32, &format!("or.b32 #, {zero}, {bits}"))
            }
            None => self.get(last),
        };
        self.plain(&format!("{mnemonic}.f32"), others) + ", " + &operand
    }

    fn unary(&mut self, op: UnaryOp, x: Value) -> String {
        let (ty, x) = (self.ty(x), self.get(x));
        let (float, bits, width) = (moved(ty), ty.bits(), width(ty));
        let mut count = match op {
            UnaryOp::FNeg => return format!("neg.{float} #, {x}"),
            UnaryOp::FAbs => return format!("abs.{float} #, {x}"),
            UnaryOp::Sqrt => return format!("sqrt.rn.{float} #, {x}"),
            UnaryOp::Popcount => format!("popc.b{width} #, {x}"),
            UnaryOp::Clz => format!("clz.b{width} #, {x}"),
            UnaryOp::Ctz => {
                format!("clz.b{width} #, {}", self.compute(ty, &format!("brev.b{width} #, {x}")))
            }
            UnaryOp::Floor => return format!("cvt.rmi.{float}.{float} #, {x}"),
            UnaryOp::Ceil => return format!("cvt.rpi.{float}.{float} #, {x}"),
            UnaryOp::FTrunc => return format!("cvt.rzi.{float}.{float} #, {x}"),
            UnaryOp::Rint => return format!("cvt.rni.{float}.{float} #, {x}"),
        };
        if bits != 32 {
            let word = self.compute(Type::I32, &count);
            count = match op {
                _ if bits == 64 => format!("cvt.u64.u32 #, {word}"),
                UnaryOp::Clz => format!("sub.u32 #, {word}, {}", 32 - bits),
                _ => format!("min.u32 #, {word}, {bits}"),
            };
        }
        count
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> String {
        use BinaryOp::*;
        let (ty, is_signed) = (self.ty(a), matches!(op, SMulHi | SDiv | SRem | AShr | SMin | SMax));
        if let Some(product) = self.widening_product(op, a, b) {
            return product;
        }
        if let Some(byte) = self.byte_of_word(op, a, b) {
            return byte;
        }
        if op == Xor && ty.is_bool() && self.function.as_const(b) == Some(1) {
            return self.plain("not.pred", &[a]);
        }
        let (bits, width) = (ty.bits(), width(ty));
        let (x, number) = match is_signed {
            true => (self.signed(a), format!("s{width}")),
            false => (self.get(a), format!("u{width}")),
        };
        let y = match op {
            Shl | LShr | AShr | RotL => self.shift_count(b),
            SDiv | UDiv | SRem | URem => self.divisor(b, is_signed),
            _ if is_signed => self.signed(b),
            _ => self.get(b),
        };
        let (name, suffix) = match op {
            // Without `rn` the assembler may fuse these.
            FAdd => ("add.rn", moved(ty)),
            FSub => ("sub.rn", moved(ty)),
            FMul => ("mul.rn", moved(ty)),
            FDiv => ("div.rn", moved(ty)),
            And => ("and", moved(ty)),
            Or => ("or", moved(ty)),
            Xor => ("xor", moved(ty)),
            Shl => ("shl", moved(ty)),
            Add => ("add", &*number),
            Sub => ("sub", &*number),
            Mul => ("mul.lo", &*number),
            SDiv | UDiv => ("div", &*number),
            SRem | URem => ("rem", &*number),
            LShr | AShr => ("shr", &*number),
            SMin | UMin => ("min", &*number),
            SMax | UMax => ("max", &*number),
            SMulHi | UMulHi if bits >= 32 => ("mul.hi", &*number),
            SMulHi | UMulHi => {
                let product = self.compute(ty, &format!("mul.lo.{number} #, {x}, {y}"));
                return format!("bfe.u32 #, {product}, {bits}, {bits}");
            }
            RotL if bits == 32 => return format!("shf.l.wrap.b32 #, {x}, {x}, {y}"),
            RotL => {
                let back = self.compute(Type::I32, &format!("sub.u32 #, {bits}, {y}"));
                let high = self.compute(ty, &format!("shl.b{width} #, {x}, {y}"));
                let low = self.compute(ty, &format!("shr.u{width} #, {x}, {back}"));
                return self.trimmed(ty, format!("or.b{width} #, {high}, {low}"));
            }
        };
        let instruction = format!("{name}.{suffix} #, {x}, {y}");
        if is_signed || matches!(op, Add | Sub | Mul | Shl) {
            return self.trimmed(ty, instruction);
        }
        instruction
    }

    /// A 64-bit product of two extended words, which is one instruction.
    fn widening_product(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<String> {
        let function = self.function;
        let word = |value| match function.producer(value)? {
            InstData { op: Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)), args, .. } => {
                (function.ty(args[0]) == Type::I32).then_some((*op, args[0]))
            }
            _ => None,
        };
        let (extension, x) = word(a)?;
        let y = match (op, function.as_const(b)) {
            (BinaryOp::Shl, Some(count @ ..31)) => (1 << count).to_string(),
            (BinaryOp::Mul, Some(factor @ ..0x8000_0000)) => factor.to_string(),
            (BinaryOp::Mul, None) => self.get(word(b).filter(|it| it.0 == extension)?.1),
            _ => return None,
        };
        let sign = if extension == CastOp::SExt { 's' } else { 'u' };
        Some(format!("mul.wide.{sign}32 #, {}, {y}", self.get(x)))
    }

    /// A byte that two shifts pick out of a word, which one instruction can.
    fn byte_of_word(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<String> {
        let function = self.function;
        let raised = function.producer(a).filter(|inst| inst.op == Op::Binary(BinaryOp::Shl))?;
        let counts = (function.as_const(raised.args[1])?, function.as_const(b)?);
        let (BinaryOp::LShr, Type::I32, (up @ (8 | 16 | 24), 24)) = (op, self.ty(a), counts) else {
            return None;
        };
        Some(format!("prmt.b32 #, {}, 0, 0x444{}", self.get(raised.args[0]), 3 - up / 8))
    }

    fn shift_count(&mut self, count: Value) -> String {
        let used = self.ty(count).bits() - 1;
        if let Some(bits) = self.function.as_const(count) {
            return (bits as u32 & used).to_string();
        }
        let word = self.low_word(count);
        self.compute(Type::I32, &format!("and.b32 #, {word}, {used}"))
    }

    /// Zero acts as one.
    fn divisor(&mut self, value: Value, is_signed: bool) -> String {
        let (ty, divisor) =
            (self.ty(value), if is_signed { self.signed(value) } else { self.get(value) });
        self.compute(ty, &format!("max.u{} #, {divisor}, 1", width(ty)))
    }

    fn compare(&mut self, op: Compare, a: Value, b: Value) -> String {
        use Compare::*;
        let (relation, kind) = match op {
            Eq => ("eq", 'u'),
            Ne => ("ne", 'u'),
            SLt => ("lt", 's'),
            SLe => ("le", 's'),
            ULt => ("lt", 'u'),
            ULe => ("le", 'u'),
            FEq => ("eq", 'f'),
            FNe => ("neu", 'f'),
            FLt => ("lt", 'f'),
            FLe => ("le", 'f'),
        };
        let [x, y] = [a, b].map(|it| if kind == 's' { self.signed(it) } else { self.get(it) });
        format!("setp.{relation}.{kind}{} #, {x}, {y}", width(self.ty(a)))
    }

    fn cast(&mut self, op: CastOp, x: Value, to: Type) -> String {
        use CastOp::*;
        let from = self.ty(x);
        let (wide, narrow) = (width(to), width(from));
        match op {
            ZExt | SExt if from.is_bool() => {
                let one = if op == ZExt { 1 } else { to.ones() };
                format!("selp.b{wide} #, {one}, 0, {}", self.get(x))
            }
            Trunc if to == Type::I32 => self.plain("cvt.u32.u64", &[x]),
            Trunc => format!("and.b32 #, {}, {}", self.low_word(x), to.ones()),
            ZExt => format!("cvt.u{wide}.u32 #, {}", self.get(x)),
            SExt => {
                let extended = format!("cvt.s{wide}.s32 #, {}", self.signed(x));
                self.trimmed(to, extended)
            }
            Bitcast => format!("mov.b{wide} #, {}", self.held(x, Part::Whole)),
            FloatToFloat if to == Type::F64 => self.plain("cvt.f64.f32", &[x]),
            FloatToFloat => self.plain("cvt.rn.f32.f64", &[x]),
            SIntToFloat => format!("cvt.rn.f{wide}.s{narrow} #, {}", self.signed(x)),
            UIntToFloat => format!("cvt.rn.f{wide}.u{narrow} #, {}", self.get(x)),
            FloatToSInt | FloatToUInt => self.float_to_integer(x, to, op == FloatToSInt),
            HalfToFloat => format!("cvt.f32.f16 #, {}", self.held(x, Part::Whole)),
            FloatToHalf => {
                let half = self.plain("cvt.rn.f16.f32", &[x]);
                self.trimmed(to, half)
            }
        }
    }

    /// The instruction saturates. Only in 32 bits does a NaN give zero. The assembler fuses a rounding
    /// into it, and would then take `float` to `uint` and back and there again for the last step alone.
    fn float_to_integer(&mut self, x: Value, to: Type, is_signed: bool) -> String {
        let (from, x, sign) = (self.ty(x), self.get(x), if is_signed { 's' } else { 'u' });
        let float = moved(from);
        let mut last = format!("cvt.rzi.{sign}{}.{float} #, {x}", to.bits());
        if from.bits() == 64 || to.bits() == 64 {
            let converted = self.compute(to, &last);
            let is_number = self.compute(Type::BOOL, &format!("setp.num.{float} #, {x}, {x}"));
            last = format!("selp.b{} #, {converted}, 0, {is_number}", width(to));
        }
        if (from, to, is_signed) == (Type::F32, Type::I32, false) {
            let converted = self.compute(to, &last);
            last = format!("mov.b32 #, {}", self.disguise(to, &converted));
        }
        if is_signed { self.trimmed(to, last) } else { last }
    }
}
