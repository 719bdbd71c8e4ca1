//! LLVM's syntax for types, constants, instructions and intrinsics.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use adamant_ir::{CastOp, Isa, Scalar, Type, Value, eval};

/// Appends one instruction.
macro_rules! line {
    ($writer:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $writer.text.extend(["  ", &text, "\n"]);
    }};
}
pub(super) use line;

/// Displays a type as LLVM writes it.
#[derive(Clone, Copy)]
pub struct Named(pub Type);

impl Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.scalar {
            _ if self.0.is_vector() => write!(f, "<{} x {}>", self.0.lanes, Named(self.0.lane())),
            Scalar::F32 => f.write_str("float"),
            Scalar::F64 => f.write_str("double"),
            Scalar::Ptr(_) => f.write_str("ptr"),
            _ => write!(f, "i{}", self.0.bits()),
        }
    }
}

/// A type as it appears in an intrinsic's name.
pub fn mangled(ty: Type) -> String {
    let lanes = if ty.is_vector() { format!("v{}", ty.lanes) } else { String::new() };
    match ty.scalar {
        Scalar::Ptr(_) => format!("{lanes}p0"),
        _ => format!("{lanes}{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits()),
    }
}

/// Displays as its type and name.
#[derive(Clone)]
pub struct Operand {
    pub ty: Type,
    pub name: String,
    /// What every lane holds, if that is one constant.
    pub bits: Option<u64>,
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Named(self.ty), self.name)
    }
}

impl Operand {
    pub fn named(ty: Type, name: String) -> Self {
        Self { ty, name, bits: None }
    }

    pub fn constant(ty: Type, bits: u64) -> Self {
        let bits = bits & ty.ones();
        let name = match ty.scalar {
            _ if bits == 0 => "zeroinitializer".into(),
            _ if ty.is_vector() => Self::lanes(ty, std::iter::repeat_n(bits, ty.lanes.into())).name,
            // A float is written as a double, which would lose a signalling NaN's bits.
            Scalar::F32 if f32::from_bits(bits as u32).is_nan() => {
                format!("bitcast (i32 {bits} to float)")
            }
            Scalar::F32 => {
                format!("0x{:016X}", eval::cast(CastOp::FloatToFloat, ty, Type::F64, bits))
            }
            Scalar::F64 => format!("0x{bits:016X}"),
            Scalar::Ptr(_) => format!("inttoptr (i64 {} to ptr)", bits as i64),
            _ => ty.signed(bits).to_string(),
        };
        Self { ty, name, bits: Some(bits) }
    }

    pub fn float(ty: Type, value: f64) -> Self {
        Self::constant(ty, eval::cast(CastOp::FloatToFloat, Type::F64, ty, value.to_bits()))
    }

    pub fn lanes(ty: Type, bits: impl Iterator<Item = u64>) -> Self {
        let lanes: Vec<Self> = bits.map(|bits| Self::constant(ty.lane(), bits)).collect();
        Self::named(ty, format!("<{}>", list(&lanes)))
    }
}

pub fn list(operands: &[Operand]) -> String {
    operands.iter().map(Operand::to_string).collect::<Vec<_>>().join(", ")
}

pub struct Writer {
    pub isa: Isa,
    pub text: String,
    pub declarations: BTreeSet<String>,
    temporaries: u32,
    /// Where the last temporary's name stands in the text.
    last_name: std::ops::Range<usize>,
}

impl Writer {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            text: String::new(),
            declarations: BTreeSet::new(),
            temporaries: 0,
            last_name: 0..0,
        }
    }

    /// Without mask registers, LLVM packs a vector of `i1` into 16-bit lanes between blocks. So
    /// there a mask is held as 32-bit lanes of all ones or all zeros.
    pub fn held(&self, ty: Type) -> Named {
        let widened = ty.is_bool() && ty.is_vector() && self.isa != Isa::Avx512;
        Named(if widened { Type::I32.with_lanes(ty.lanes) } else { ty })
    }

    /// A held truth value as `i1`.
    pub fn truth(&mut self, held: &Operand) -> Operand {
        if held.ty.is_bool() {
            return held.clone();
        }
        match held.bits {
            Some(bits) => Operand::constant(Type::BOOL.with_lanes(held.ty.lanes), bits),
            None => self.compare("icmp slt", held, &Operand::constant(held.ty, 0)),
        }
    }

    /// The inverse of [`Self::truth`].
    pub fn hold(&mut self, truth: Operand) -> Operand {
        let held = self.held(truth.ty).0;
        self.convert("sext", &truth, held)
    }

    pub fn fresh(&mut self) -> String {
        self.temporaries += 1;
        format!("%t{}", self.temporaries)
    }

    pub fn assign(&mut self, ty: Type, expression: fmt::Arguments) -> Operand {
        let name = self.fresh();
        self.last_name = self.text.len() + 2..self.text.len() + 2 + name.len();
        line!(self, "{name} = {expression}");
        Operand::named(ty, name)
    }

    /// Gives an instruction's result the name by which the IR's value is known.
    pub fn name_as(&mut self, result: Operand, value: Value) {
        if self.text[self.last_name.clone()] == result.name {
            self.text.replace_range(std::mem::take(&mut self.last_name), &format!("%{value}"));
        } else {
            line!(self, "%{value} = bitcast {result} to {}", Named(result.ty));
        }
    }

    pub fn binary(&mut self, op: &str, a: &Operand, b: &Operand) -> Operand {
        self.assign(a.ty, format_args!("{op} {a}, {}", b.name))
    }

    pub fn compare(&mut self, op: &str, a: &Operand, b: &Operand) -> Operand {
        self.assign(Type::BOOL.with_lanes(a.ty.lanes), format_args!("{op} {a}, {}", b.name))
    }

    pub fn select(&mut self, condition: &Operand, a: &Operand, b: &Operand) -> Operand {
        self.assign(a.ty, format_args!("select {condition}, {a}, {b}"))
    }

    /// A conversion, unless `x` has that type already.
    pub fn convert(&mut self, op: &str, x: &Operand, to: Type) -> Operand {
        if x.ty == to {
            x.clone()
        } else {
            self.assign(to, format_args!("{op} {x} to {}", Named(to)))
        }
    }

    /// Declares an intrinsic, and gives the text of a call of it.
    pub fn call_text(&mut self, name: &str, result: Option<Type>, args: &[Operand]) -> String {
        let result = result.map_or("void".into(), |ty| Named(ty).to_string());
        let types: Vec<String> = args.iter().map(|arg| Named(arg.ty).to_string()).collect();
        self.declarations.insert(format!("declare {result} @llvm.{name}({})\n", types.join(", ")));
        format!("call {result} @llvm.{name}({})", list(args))
    }

    pub fn intrinsic(&mut self, name: &str, result: Type, args: &[Operand]) -> Operand {
        let call = self.call_text(name, Some(result), args);
        self.assign(result, format_args!("{call}"))
    }

    /// An intrinsic whose result has the type of its first operand.
    pub fn overloaded(&mut self, name: &str, args: &[Operand]) -> Operand {
        self.intrinsic(&format!("{name}.{}", mangled(args[0].ty)), args[0].ty, args)
    }
}
