//! The checked program: typed expression trees in which every conversion is explicit, joined by
//! labels and jumps.
//!
//! Only a node's [leading operand](ExprKind::leading_operand) can be nested without limit, so a walk
//! must loop along those and may recurse on the rest.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use adamant_ir::mark::Mark;
use adamant_ir::{self as ir, EntityRef, Inlining, Linkage, PrimaryMap};
use adamant_syntax::ast::BinaryOp;
use adamant_syntax::{Span, Symbol};
use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use crate::types::{Qualified, Qualifiers, Type, Types, entities};
use crate::{Prototype, SemaOptions};

entities!(ExprId, VariableId, FunctionId, Label);

pub type Operands = SmallVec<[ExprId; 4]>;

#[derive(Default)]
pub struct Program {
    pub types: Types,
    pub exprs: Exprs,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub functions: PrimaryMap<FunctionId, Function>,
}

#[derive(Default)]
pub struct Exprs(Vec<Expr>);

impl Exprs {
    pub fn push(&mut self, expr: Expr) -> ExprId {
        self.0.push(expr);
        ExprId::new(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }
}

impl Index<ExprId> for Exprs {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.0[id.index()]
    }
}

impl IndexMut<ExprId> for Exprs {
    fn index_mut(&mut self, id: ExprId) -> &mut Expr {
        &mut self.0[id.index()]
    }
}

pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// The address space is present exactly if the expression is a place.
    pub qualifiers: Qualifiers,
    /// Roughly the operations it takes; the greatest value if it may fault or have an effect.
    pub cost: u8,
    /// What went wrong in folding a constant, for the checker to report if it is ever used.
    pub fault: Option<Mark>,
    pub span: Span,
}

impl Expr {
    pub fn is_place(&self) -> bool {
        self.qualifiers.space.is_some()
    }

    pub fn qualified(&self) -> Qualified {
        Qualified { ty: self.ty, qualifiers: self.qualifiers }
    }
}

pub enum ExprKind {
    Variable(VariableId),
    /// A compound literal, which is initialised each time it is reached.
    Literal(VariableId),
    /// A value that is put in memory so that it can be indexed.
    Temporary(ExprId),
    Dereference(ExprId),
    /// What lies at an offset in a struct or union.
    Member(ExprId, u64),
    Components(ExprId, Swizzle),

    /// The bits of each component.
    Constant(SmallVec<[u64; 2]>),
    Pure(Pure, Operands),
    Load(ExprId),
    Address(ExprId),
    Assign {
        place: ExprId,
        value: ExprId,
    },
    /// A compound assignment, an increment or a decrement.
    Update {
        place: ExprId,
        value: ExprId,
        yields_old: bool,
    },
    /// What the place of the enclosing [`Self::Update`] holds.
    Current,
    /// `&&` or `||` that may skip its right operand.
    ShortCircuit(BinaryOp, [ExprId; 2]),
    Conditional([ExprId; 3]),
    Comma([ExprId; 2]),
    /// A function written on scalars is called once for each component of vector operands.
    Call(FunctionId, Operands),
    /// A statement expression.
    Block(Vec<Step>, Option<ExprId>),
    /// One IR operation that is not arithmetic.
    Primitive(ir::Op, Operands),
    Print(Operands),
    /// `memcpy` if the second operand is a pointer, and otherwise `memset`.
    WriteBytes([ExprId; 3]),
}

impl ExprKind {
    /// The operand that a chain of operators passes along.
    pub fn leading_operand(&self) -> Option<ExprId> {
        match self {
            Self::Pure(_, operands) => operands.first().copied(),
            Self::ShortCircuit(_, [left, _]) | Self::Comma([left, _]) => Some(*left),
            _ => None,
        }
    }
}

/// An operation whose result depends only on its operands' values; see [`crate::compute`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pure {
    /// Converts each component, and repeats a scalar to fill a vector.
    Convert,
    Reinterpret,
    /// The components of all the operands, in order.
    Compose,
    Swizzle(Swizzle),
    Negate,
    Complement,
    Not,
    Binary(BinaryOp),
    /// `(c, a, b) -> a * b + c`, with either term perhaps negated.
    MultiplyAdd {
        negate_product: bool,
        negate_addend: bool,
    },
    /// A pointer and a 64-bit index, in either order, with the bytes of one step.
    Advance(i64),
    /// The steps of this many bytes between two pointers.
    Distance(u64),
    /// `(condition, yes, no)`. A vector condition picks by the top bit of each component.
    Select,
    Intrinsic1(ir::UnaryOp),
    Intrinsic2(ir::BinaryOp),
}

/// Indices of components, four bits each. An index past the last component reads as zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Swizzle(u64);

impl Swizzle {
    pub const IDENTITY: Self = Self(0xfedc_ba98_7654_3210);

    pub fn get(self, position: usize) -> usize {
        (self.0 >> (4 * position)) as usize & 15
    }
}

impl FromIterator<usize> for Swizzle {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        Self(
            indices
                .into_iter()
                .zip(0..16)
                .map(|(index, position)| (index as u64) << (4 * position))
                .sum(),
        )
    }
}

pub struct Variable {
    /// Empty for a literal or a temporary.
    pub name: Symbol,
    pub ty: Qualified,
    pub span: Span,
    pub storage: Storage,
    /// What every read gives, if it is a `const` number, vector or sampler with a constant value.
    pub constant: Option<ExprId>,
    /// How many expressions name it.
    pub uses: u32,
}

pub enum Storage {
    Private(Private),
    Static {
        linkage: Linkage,
        /// Present if it has an initialiser.
        data: Option<Data>,
    },
}

#[derive(Default)]
pub struct Private {
    pub initializer: Vec<Part>,
    /// It has no initialiser, which is not the same as an empty one.
    pub is_unset: bool,
    /// Its initialiser names it.
    pub reads_itself: bool,
    /// A jump can enter its scope without passing its declaration.
    pub skippable: bool,
    /// A `constant` copy of a `const` array, which serves the reads that index it directly.
    pub table: Option<VariableId>,
}

/// One piece of an initialiser. Later pieces override earlier ones, and the rest is zero.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: u64,
    pub fill: Fill,
}

#[derive(Clone, Copy)]
pub enum Fill {
    Value(ExprId),
    Zeros(u64),
}

/// The value of a variable with static storage.
#[derive(Clone, Default)]
pub struct Data {
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// The offsets that hold the address of a variable plus some bytes.
    pub addresses: BTreeMap<u64, (VariableId, i64)>,
}

pub struct Function {
    /// Its name in the IR.
    pub symbol: String,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub span: Span,
    pub is_static: bool,
    /// Some declaration of it is `inline`.
    pub is_inline: bool,
    /// Some declaration of it is `extern` or not `inline`, so other units may call it.
    pub is_offered: bool,
    pub inlining: Inlining,
    pub kernel: Option<KernelInfo>,
    /// In library mode, its spelling and prototype, unless it is `static`.
    pub builtin: Option<(String, Prototype)>,
    pub body: Option<Body>,
}

impl Function {
    /// Whether it is needed even if nothing in its unit calls it.
    pub fn is_root(&self, options: &SemaOptions) -> bool {
        self.kernel.is_some()
            || self.builtin.is_some()
            || self.is_offered && !self.is_static && !options.whole_program
    }
}

#[derive(Default)]
pub struct KernelInfo {
    pub name: String,
    pub args: Vec<ir::KernelArg>,
    pub required_local_size: Option<[u32; 3]>,
    pub attributes: Vec<String>,
}

pub struct Body {
    pub parameters: Vec<VariableId>,
    pub steps: Vec<Step>,
    pub labels: PrimaryMap<Label, LabelPlace>,
    /// The closing brace.
    pub end: Span,
    /// It has a `switch`, which may cover every value, or says that some place is not reached.
    pub may_be_exhaustive: bool,
}

#[derive(Clone, Copy, Default)]
pub struct LabelPlace {
    /// How many statement expressions enclose it.
    pub depth: u32,
    /// The index of the step after it, in the list that holds it.
    pub position: u32,
}

pub enum Step {
    Evaluate(ExprId),
    Declare(VariableId),
    Label(Label),
    Jump(Label),
    /// Goes to the first label if the condition holds.
    Branch(ExprId, [Label; 2]),
    Switch(Box<Switch>),
    Return(Option<ExprId>),
}

pub struct Switch {
    pub value: ExprId,
    /// In order, and without overlap.
    pub cases: Vec<Case>,
    pub default: Label,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub first: i128,
    pub last: i128,
    pub label: Label,
    pub span: Span,
}
