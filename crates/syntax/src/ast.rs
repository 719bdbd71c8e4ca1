//! The syntax tree.
//!
//! Its depth is bounded by [`crate::limits::NESTING`]. What real programs repeat without end (binary
//! operators, `else if`, labels) is held in lists.

use crate::{Kind, Span, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

/// What stands at file scope.
#[derive(Clone, Debug)]
pub enum Item {
    Function(Box<FunctionDefinition>),
    /// A declaration, a static assertion or a pragma.
    Statement(Statement),
}

#[derive(Clone, Debug)]
pub struct FunctionDefinition {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
    pub body: Vec<Statement>,
    /// The closing brace.
    pub end: Span,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<(Declarator, Option<Initializer>)>,
}

/// The part of a declaration that all its names share.
#[derive(Clone, Debug, Default)]
pub struct Specifiers {
    pub base: TypeSpecifier,
    pub qualifiers: Qualifiers,
    pub storage: Option<Storage>,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Extern,
    Static,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub space: Option<AddressSpace>,
    pub access: Option<Access>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Debug, Default)]
pub enum TypeSpecifier {
    #[default]
    Missing,
    /// A type that has been reported as wrong.
    Invalid,
    Void,
    Bool,
    Integer {
        bytes: u8,
        unsigned: bool,
    },
    Float {
        bytes: u8,
    },
    Named(Name),
    Record(Box<Record>),
    Enum(Box<Enum>),
    Typeof(Box<Operand>),
    /// `__auto_type`
    Inferred,
}

/// A struct or a union.
#[derive(Clone, Debug)]
pub struct Record {
    pub is_union: bool,
    pub tag: Option<Name>,
    /// Declarations and static assertions, if this is a definition.
    pub members: Option<Vec<Statement>>,
    pub attributes: Vec<Attribute>,
    /// The `#pragma pack` in force.
    pub pack: Option<u32>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub tag: Option<Name>,
    pub underlying: Option<TypeName>,
    pub enumerators: Option<Vec<(Name, Option<Expr>)>>,
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// `_Alignas` appears as an attribute of that name.
    pub name: Name,
    pub arguments: Vec<Operand>,
}

/// What `sizeof`, `typeof` or an attribute is given.
#[derive(Clone, Debug)]
pub enum Operand {
    Type(TypeName),
    Expr(Expr),
}

#[derive(Clone, Debug, Default)]
pub struct Declarator {
    pub name: Option<Name>,
    /// In the order in which they apply to the specifiers' type.
    pub derivations: Vec<Derivation>,
    pub attributes: Vec<Attribute>,
    /// The name, or where it would be.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Derivation {
    Pointer(Qualifiers),
    Array { length: Option<Expr>, qualifiers: Qualifiers },
    Function { parameters: Vec<TypeName>, variadic: bool },
}

/// A type as a cast writes it, or a parameter, which may also have a name.
#[derive(Clone, Debug)]
pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    Expr(Expr),
    List(Vec<ListItem>, Span),
}

impl Initializer {
    pub fn span(&self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::List(_, span) => *span,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ListItem {
    pub designators: Vec<Designator>,
    pub value: Initializer,
}

#[derive(Clone, Debug)]
pub enum Designator {
    Member(Name),
    Index(Range),
}

/// `first`, or GNU's `first ... last`.
#[derive(Clone, Debug)]
pub struct Range {
    pub first: Expr,
    pub last: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// Its first token.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Empty,
    /// A statement that has been reported as wrong.
    Invalid,
    Expr(Expr),
    Declaration(Box<Declaration>),
    StaticAssert(Box<(Expr, Option<Expr>)>),
    /// `#pragma OPENCL FP_CONTRACT`
    Contract(bool),
    Block(Vec<Statement>),
    /// An `if` and each `else if` after it.
    If {
        arms: Vec<(Expr, Statement)>,
        otherwise: Option<Box<Statement>>,
    },
    Switch(Box<(Expr, Statement)>),
    Loop(Box<Loop>),
    Labeled(Vec<(Label, Span)>, Box<Statement>),
    /// GNU's `__label__`.
    LocalLabels(Vec<Name>),
    Goto(Name),
    Break,
    Continue,
    Return(Option<Expr>),
}

/// A `for`, `while` or `do`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub start: Option<Statement>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Statement,
    /// False of a `do`.
    pub tests_first: bool,
}

#[derive(Clone, Debug)]
pub enum Label {
    Named(Name),
    Case(Range),
    Default,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An expression that has been reported as wrong.
    Invalid,
    Name(Symbol),
    Number(Symbol),
    Character(Symbol),
    /// Adjacent literals, each with its quotes.
    String(Vec<Symbol>),
    Bool(bool),
    Parenthesized(Box<Expr>),
    Prefix(PrefixOp, Box<Expr>),
    Postfix(Box<Expr>, Vec<(Suffix, Span)>),
    /// Binary operators, which apply in order from the left.
    Chain(Box<Expr>, Vec<Link>),
    /// With an operator, a compound assignment.
    Assign(Option<BinaryOp>, Box<[Expr; 2]>),
    Conditional(Box<Conditional>),
    /// Also a vector literal, if the type turns out to be a vector.
    Cast(Box<(TypeName, Expr)>),
    CompoundLiteral(Box<(TypeName, Initializer)>),
    Measure(Measure, Box<Operand>),
    /// GNU's `({ … })`.
    Block(Vec<Statement>),
    /// `_Generic`; the default association has no type.
    Selection(Box<Expr>, Vec<(Option<TypeName>, Expr)>),
    Offsetof(Box<TypeName>, Vec<Designator>),
    TypesCompatible(Box<[TypeName; 2]>),
    /// `__builtin_astype`
    Reinterpret(Box<(Expr, TypeName)>),
    /// `__builtin_convertvector`
    ConvertVector(Box<(Expr, TypeName)>),
}

#[derive(Clone, Debug)]
pub struct Conditional {
    pub condition: Expr,
    /// Absent from GNU's `a ?: b`.
    pub yes: Option<Expr>,
    pub no: Expr,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub op: BinaryOp,
    /// The operator.
    pub span: Span,
    pub operand: Expr,
}

#[derive(Clone, Debug)]
pub enum Suffix {
    Index(Expr),
    Call(Vec<Expr>),
    Member(Name),
    Arrow(Name),
    Increment,
    Decrement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Size,
    Alignment,
    VecStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrefixOp {
    Plus,
    Minus,
    Complement,
    Not,
    Dereference,
    AddressOf,
    Increment,
    Decrement,
}

/// Declares [`BinaryOp`] from rows of precedence, name, token and compound assignment's token.
macro_rules! binary_operators {
    ($($precedence:literal $name:ident $token:ident $($assign:ident)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum BinaryOp { $($name,)* }

        impl BinaryOp {
            pub(crate) fn of(kind: Kind) -> Option<Self> {
                match kind { $(Kind::$token => Some(Self::$name),)* _ => None }
            }

            pub(crate) fn of_assignment(kind: Kind) -> Option<Self> {
                match kind { $($(Kind::$assign => Some(Self::$name),)?)* _ => None }
            }

            /// Higher binds tighter. Assignment and `?:` have precedence 1.
            pub fn precedence(self) -> u8 {
                match self { $(Self::$name => $precedence,)* }
            }

            pub fn text(self) -> &'static str {
                match self { $(Self::$name => Kind::$token,)* }.punctuation().unwrap_or_default()
            }
        }
    };
}

binary_operators! {
    0 Comma Comma,
    2 Or BarBar,
    3 And AmpAmp,
    4 BitOr Bar BarEqual,
    5 BitXor Caret CaretEqual,
    6 BitAnd Amp AmpEqual,
    7 Equal EqualEqual,
    7 NotEqual BangEqual,
    8 Less Less,
    8 Greater Greater,
    8 LessEqual LessEqual,
    8 GreaterEqual GreaterEqual,
    9 ShiftLeft ShiftLeft ShiftLeftEqual,
    9 ShiftRight ShiftRight ShiftRightEqual,
    10 Add Plus PlusEqual,
    10 Subtract Minus MinusEqual,
    11 Multiply Star StarEqual,
    11 Divide Slash SlashEqual,
    11 Remainder Percent PercentEqual,
}
