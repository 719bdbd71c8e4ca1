//! Text to preprocessing tokens: translation phases 2 and 3.

use std::rc::Rc;

use crate::{Diagnostics, Kind, Span, Symbol, Symbols, Token};

pub(crate) struct Lexer<'d> {
    text: Rc<str>,
    /// The position of the text's first byte.
    base: u32,
    offset: usize,
    /// The flags that the next token has earned so far.
    flags: u8,
    /// Whether a line splice has been passed since the current token began.
    spliced: bool,
    diagnostics: &'d Diagnostics,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'d> Lexer<'d> {
    pub fn new(text: Rc<str>, base: u32, diagnostics: &'d Diagnostics) -> Self {
        Self { text, base, offset: 0, flags: Token::FIRST, spliced: false, diagnostics }
    }

    pub fn position(&self) -> u32 {
        self.base + self.offset as u32
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// The next byte that is not part of a line splice.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        match self.text.as_bytes().get(self.offset) {
            Some(b'\\') => self.skip_splices(),
            byte => byte.copied(),
        }
    }

    fn skip_splices(&mut self) -> Option<u8> {
        while let [b'\\', after @ ..] = self.rest() {
            let blanks = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            if after.get(blanks) != Some(&b'\n') {
                break;
            }
            self.offset += blanks + 2;
            self.spliced = true;
        }
        self.rest().first().copied()
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.offset += usize::from(found);
        found
    }

    /// Passes both bytes or neither.
    fn eat_pair(&mut self, first: u8, second: u8) -> bool {
        let start = self.offset;
        let found = self.eat(first) && self.eat(second);
        if !found {
            self.offset = start;
        }
        found
    }

    /// Moves to the next byte that `stop` accepts, with no regard for splices.
    #[inline]
    fn skip_until(&mut self, stop: impl Fn(u8) -> bool) {
        let rest = self.rest();
        self.offset += rest.iter().position(|&byte| stop(byte)).unwrap_or(rest.len());
    }

    /// Passes white space and comments, but no line's end in a directive.
    fn skip_blanks(&mut self, in_directive: bool) {
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\x0b' | b'\x0c' | 0) => self.offset += 1,
                Some(b'\n') if !in_directive => {
                    self.offset += 1;
                    self.flags |= Token::FIRST;
                }
                Some(b'/') if self.skip_comment() => {}
                Some(0x80..) => match self.next_char() {
                    blank if blank.is_whitespace() || blank == '\u{feff}' => {
                        self.offset += blank.len_utf8();
                    }
                    _ => return,
                },
                _ => return,
            }
            self.flags |= Token::SPACED;
        }
    }

    fn next_char(&self) -> char {
        self.text[self.offset..].chars().next().unwrap_or('\0')
    }

    fn skip_comment(&mut self) -> bool {
        let start = self.position();
        if self.eat_pair(b'/', b'/') {
            loop {
                self.skip_until(|byte| byte == b'\n' || byte == b'\\');
                if matches!(self.peek(), None | Some(b'\n')) {
                    return true;
                }
                self.offset += 1;
            }
        }
        if !self.eat_pair(b'/', b'*') {
            return false;
        }
        loop {
            self.skip_until(|byte| byte == b'*');
            if !self.eat(b'*') {
                let span = Span { start, end: start + 2, expansion: 0 };
                self.diagnostics.fatal(span, "unterminated /* comment");
                return true;
            }
            if self.eat(b'/') {
                return true;
            }
        }
    }

    /// The next token. In a directive, the end of the line gives [`Kind::End`] and is not passed.
    pub fn next(&mut self, symbols: &mut Symbols, in_directive: bool) -> Token {
        self.skip_blanks(in_directive);
        let start = self.offset;
        self.spliced = false;
        let kind = self.scan();
        let text = &self.text[start..self.offset];
        let symbol = match kind {
            Kind::Identifier | Kind::Number | Kind::Character | Kind::String | Kind::Stray => {
                if self.spliced {
                    symbols.intern(&unsplice(text))
                } else {
                    symbols.intern(text)
                }
            }
            _ => Symbol::default(),
        };
        Token {
            kind,
            flags: std::mem::take(&mut self.flags),
            length: u16::try_from(text.len()).unwrap_or(u16::MAX),
            symbol,
            start: self.base + start as u32,
            expansion: 0,
        }
    }

    fn scan(&mut self) -> Kind {
        let first = match self.peek() {
            None | Some(b'\n') => return Kind::End,
            Some(0x80..) => {
                let character = self.next_char();
                self.offset += character.len_utf8();
                return if character.is_alphabetic() { self.word() } else { Kind::Stray };
            }
            Some(byte) => byte,
        };
        self.offset += 1;
        match first {
            b'0'..=b'9' => self.number(),
            b'L' if self.eat(b'\'') => self.quoted(b'\''),
            _ if is_word_byte(first) => self.word(),
            b'"' | b'\'' => self.quoted(first),
            b'(' => Kind::LeftParen,
            b')' => Kind::RightParen,
            b'[' => Kind::LeftBracket,
            b']' => Kind::RightBracket,
            b'{' => Kind::LeftBrace,
            b'}' => Kind::RightBrace,
            b',' => Kind::Comma,
            b';' => Kind::Semicolon,
            b'?' => Kind::Question,
            b'~' => Kind::Tilde,
            b'.' if self.peek().is_some_and(|byte| byte.is_ascii_digit()) => self.number(),
            b'.' if self.eat_pair(b'.', b'.') => Kind::Ellipsis,
            b'.' => Kind::Dot,
            b':' if self.eat(b'>') => Kind::RightBracket,
            b':' => Kind::Colon,
            b'#' if self.eat(b'#') => Kind::HashHash,
            b'#' => Kind::Hash,
            b'+' if self.eat(b'+') => Kind::PlusPlus,
            b'+' => self.or_equal(Kind::Plus, Kind::PlusEqual),
            b'-' if self.eat(b'-') => Kind::MinusMinus,
            b'-' if self.eat(b'>') => Kind::Arrow,
            b'-' => self.or_equal(Kind::Minus, Kind::MinusEqual),
            b'*' => self.or_equal(Kind::Star, Kind::StarEqual),
            b'/' => self.or_equal(Kind::Slash, Kind::SlashEqual),
            b'%' if self.eat(b'>') => Kind::RightBrace,
            b'%' if self.eat(b':') => match self.eat_pair(b'%', b':') {
                true => Kind::HashHash,
                false => Kind::Hash,
            },
            b'%' => self.or_equal(Kind::Percent, Kind::PercentEqual),
            b'&' if self.eat(b'&') => Kind::AmpAmp,
            b'&' => self.or_equal(Kind::Amp, Kind::AmpEqual),
            b'|' if self.eat(b'|') => Kind::BarBar,
            b'|' => self.or_equal(Kind::Bar, Kind::BarEqual),
            b'^' => self.or_equal(Kind::Caret, Kind::CaretEqual),
            b'!' => self.or_equal(Kind::Bang, Kind::BangEqual),
            b'=' => self.or_equal(Kind::Equal, Kind::EqualEqual),
            b'<' if self.eat(b'<') => self.or_equal(Kind::ShiftLeft, Kind::ShiftLeftEqual),
            b'<' if self.eat(b':') => Kind::LeftBracket,
            b'<' if self.eat(b'%') => Kind::LeftBrace,
            b'<' => self.or_equal(Kind::Less, Kind::LessEqual),
            b'>' if self.eat(b'>') => self.or_equal(Kind::ShiftRight, Kind::ShiftRightEqual),
            b'>' => self.or_equal(Kind::Greater, Kind::GreaterEqual),
            _ => Kind::Stray,
        }
    }

    fn or_equal(&mut self, plain: Kind, with_equal: Kind) -> Kind {
        if self.eat(b'=') { with_equal } else { plain }
    }

    fn word(&mut self) -> Kind {
        loop {
            self.skip_until(|byte| !is_word_byte(byte));
            match self.peek() {
                Some(0x80..) if self.next_char().is_alphanumeric() => {
                    self.offset += self.next_char().len_utf8();
                }
                Some(byte) if is_word_byte(byte) => {}
                _ => return Kind::Identifier,
            }
        }
    }

    fn number(&mut self) -> Kind {
        while let Some(byte) = self.peek().filter(|&byte| is_word_byte(byte) || byte == b'.') {
            self.offset += 1;
            if matches!(byte, b'e' | b'E' | b'p' | b'P') && !self.eat(b'+') {
                self.eat(b'-');
            }
        }
        Kind::Number
    }

    /// The rest of a literal, or of the line if the literal is not closed.
    fn quoted(&mut self, quote: u8) -> Kind {
        let mut escaped = false;
        while let Some(byte) = self.peek().filter(|&byte| byte != b'\n') {
            self.offset += 1;
            if byte == quote && !escaped {
                return if quote == b'"' { Kind::String } else { Kind::Character };
            }
            escaped = byte == b'\\' && !escaped;
        }
        Kind::Stray
    }

    /// Moves to the end of the line without making tokens.
    pub fn skip_line(&mut self) {
        loop {
            self.skip_until(|byte| matches!(byte, b'\n' | b'/' | b'\\' | b'"' | b'\''));
            match self.peek() {
                None | Some(b'\n') => return,
                Some(b'/') if self.skip_comment() => {}
                Some(byte) => {
                    self.offset += 1;
                    if matches!(byte, b'"' | b'\'') {
                        self.quoted(byte);
                    }
                }
            }
        }
    }

    /// Moves past the `#` of the next directive after this line; false at the end of the text.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_line();
            self.skip_blanks(false);
            if self.eat(b'#') || self.eat_pair(b'%', b':') {
                return true;
            }
            if self.rest().is_empty() {
                return false;
            }
        }
    }

    /// A name in angle brackets, in which `//` and quotes mean nothing.
    pub fn bracketed_name(&mut self) -> Option<String> {
        self.skip_blanks(true);
        let line = self.text[self.offset..].strip_prefix('<')?.lines().next()?;
        let name = unsplice(line.split_once('>')?.0);
        self.skip_until(|byte| byte == b'>');
        self.offset += 1;
        Some(name)
    }
}

fn unsplice(text: &str) -> String {
    let without_splice = |line| match str::strip_suffix(line, '\n') {
        Some(line) => line.trim_end().strip_suffix('\\').unwrap_or(line),
        None => line,
    };
    text.split_inclusive('\n').map(without_splice).collect()
}
