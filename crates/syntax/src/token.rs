//! Tokens.

use crate::{Span, Symbol, Symbols};

/// Declares [`Kind`]: plain kinds, punctuators, and keywords with their other spellings.
macro_rules! kinds {
    (
        { $($(#[$doc:meta])* $plain:ident,)* }
        { $($punctuator:ident $text:literal)* }
        { $($keyword:ident $($word:literal)|+,)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($(#[$doc])* $plain,)* $($punctuator,)* $($keyword,)* }

        impl Kind {
            /// The spelling of a punctuator.
            pub fn punctuation(self) -> Option<&'static str> {
                match self { $(Self::$punctuator => Some($text),)* _ => None }
            }

            pub(crate) fn of_word(word: &str) -> Self {
                match word { $($($word)|+ => Self::$keyword,)* _ => Self::Identifier }
            }
        }
    };
}

kinds! {
    {
        /// The end of a file, of a directive or of a macro argument.
        End,
        /// In the preprocessor, a keyword too.
        Identifier,
        Number,
        Character,
        String,
        /// A character that begins no token, or a quote that is not closed.
        Stray,
        /// In a macro's definition, the parameter whose index is the token's symbol.
        Parameter,
    }
    {
        LeftParen "(" RightParen ")" LeftBracket "[" RightBracket "]" LeftBrace "{" RightBrace "}"
        Dot "." Arrow "->" Ellipsis "..." Comma "," Colon ":" Semicolon ";" Question "?"
        Hash "#" HashHash "##" PlusPlus "++" MinusMinus "--" Tilde "~" Bang "!"
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Amp "&" Bar "|" Caret "^"
        ShiftLeft "<<" ShiftRight ">>" AmpAmp "&&" BarBar "||"
        Less "<" Greater ">" LessEqual "<=" GreaterEqual ">=" EqualEqual "==" BangEqual "!="
        Equal "=" PlusEqual "+=" MinusEqual "-=" StarEqual "*=" SlashEqual "/=" PercentEqual "%="
        AmpEqual "&=" BarEqual "|=" CaretEqual "^=" ShiftLeftEqual "<<=" ShiftRightEqual ">>="
    }
    {
        Void "void", Bool "bool" | "_Bool", Char "char", Short "short", Int "int", Long "long",
        Half "half" | "_Float16" | "__fp16", Float "float", Double "double",
        Signed "signed" | "__signed" | "__signed__", Unsigned "unsigned",
        Struct "struct", Union "union", Enum "enum",
        Typeof "__typeof" | "__typeof__", AutoType "__auto_type",
        Typedef "typedef", Extern "extern", Static "static", Auto "auto", Register "register",
        Inline "inline" | "__inline" | "__inline__", Noreturn "_Noreturn",
        Kernel "kernel" | "__kernel",
        Const "const" | "__const" | "__const__", Volatile "volatile" | "__volatile" | "__volatile__",
        Restrict "restrict" | "__restrict" | "__restrict__",
        Global "global" | "__global", Local "local" | "__local", Constant "constant" | "__constant",
        Private "private" | "__private", Generic "generic" | "__generic",
        ReadOnly "read_only" | "__read_only", WriteOnly "write_only" | "__write_only",
        ReadWrite "read_write" | "__read_write",
        Attribute "__attribute__" | "__attribute", Alignas "_Alignas", Extension "__extension__",
        Pipe "pipe", Complex "_Complex" | "__complex__" | "_Imaginary", Atomic "_Atomic",
        Asm "__asm" | "__asm__", LocalLabels "__label__", StaticAssert "_Static_assert",
        If "if", Else "else", Switch "switch", Case "case", Default "default",
        While "while", Do "do", For "for",
        Goto "goto", Break "break", Continue "continue", Return "return",
        True "true", False "false", Sizeof "sizeof", VecStep "vec_step",
        Alignof "_Alignof" | "__alignof" | "__alignof__", GenericSelection "_Generic",
        Offsetof "__builtin_offsetof", TypesCompatible "__builtin_types_compatible_p",
        AsType "__builtin_astype", ConvertVector "__builtin_convertvector",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub(crate) flags: u8,
    /// The bytes that it covers, or as many as fit.
    pub(crate) length: u16,
    /// The spelling of anything but a punctuator.
    pub symbol: Symbol,
    pub(crate) start: u32,
    pub(crate) expansion: u32,
}

impl Token {
    /// White space comes before it.
    pub(crate) const SPACED: u8 = 1;
    /// It is the first on its line.
    pub(crate) const FIRST: u8 = 2;
    /// It named a macro in its own hide set, and is never expanded.
    pub(crate) const HIDDEN: u8 = 4;

    pub(crate) fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// This token with the spacing of another.
    pub(crate) fn spaced_like(self, other: Token) -> Token {
        Token { flags: self.flags & Self::HIDDEN | other.flags & Self::SPACED, ..self }
    }

    pub fn span(self) -> Span {
        let end = self.start + u32::from(self.length);
        Span { start: self.start, end, expansion: self.expansion }
    }

    pub fn text(self, symbols: &Symbols) -> &str {
        self.kind.punctuation().unwrap_or(&symbols[self.symbol])
    }
}

/// The text of some tokens, with one space wherever the source had any.
pub(crate) fn spell(tokens: &[Token], symbols: &Symbols) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.has(Token::SPACED) && !text.is_empty() {
            text.push(' ');
        }
        text += token.text(symbols);
    }
    text
}
