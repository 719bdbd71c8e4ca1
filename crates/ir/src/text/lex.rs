//! Lines of tokens.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Token<'a> {
    /// A name or a number.
    Word(&'a str),
    Text(String),
    Mark(&'a str),
}

pub(super) type Parsed<T> = Result<T, String>;

pub(super) fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '-' | '+' | '$')
}

/// Text between quotation marks, on one line.
pub(super) fn quote(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() => character.escape_unicode().to_string(),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Reads what follows an opening quotation mark, and gives the rest of the line too.
fn unquote(line: &str) -> Option<(String, &str)> {
    let mut text = String::new();
    let mut characters = line.chars();
    loop {
        text.push(match characters.next()? {
            '"' => return Some((text, characters.as_str())),
            '\\' if let Some(escape) = characters.as_str().strip_prefix("u{") => {
                let (digits, rest) = escape.split_once('}')?;
                characters = rest.chars();
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            '\\' => characters.next()?,
            character => character,
        });
    }
}

/// The tokens of one line that have not been read yet.
#[derive(Clone, Debug)]
pub(super) struct Line<'a> {
    pub number: usize,
    /// Last first.
    tokens: Vec<Token<'a>>,
}

impl<'a> Line<'a> {
    pub fn new(number: usize, text: &'a str) -> Parsed<Self> {
        let mut tokens = Vec::new();
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
            let (token, after) = if let Some(after) = rest.strip_prefix("->") {
                (Token::Mark("->"), after)
            } else if first == '"' {
                let (text, after) = unquote(&rest[1..]).ok_or("a string is malformed")?;
                (Token::Text(text), after)
            } else if is_word_character(first) {
                let length = rest.find(|next| !is_word_character(next)).unwrap_or(rest.len());
                (Token::Word(&rest[..length]), &rest[length..])
            } else {
                (Token::Mark(&rest[..first.len_utf8()]), &rest[first.len_utf8()..])
            };
            tokens.push(token);
            rest = after.trim_start();
        }
        tokens.reverse();
        Ok(Self { number, tokens })
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn has_mark(&self, mark: &str) -> bool {
        self.tokens.contains(&Token::Mark(mark))
    }

    pub fn ends_with(&self, mark: &str) -> bool {
        self.tokens.first() == Some(&Token::Mark(mark))
    }

    /// Whether this word or mark comes next.
    pub fn sees(&self, wanted: &str) -> bool {
        matches!(self.tokens.last(), Some(Token::Word(next) | Token::Mark(next)) if *next == wanted)
    }

    pub fn eat(&mut self, wanted: &str) -> bool {
        self.sees(wanted) && self.tokens.pop().is_some()
    }

    fn unexpected<T>(&self, wanted: &str) -> Parsed<T> {
        Err(match self.tokens.last() {
            Some(Token::Word(next) | Token::Mark(next)) => format!("expected {wanted} at `{next}`"),
            Some(Token::Text(_)) => format!("expected {wanted}, not a string"),
            None => format!("expected {wanted} at the end of the line"),
        })
    }

    pub fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.eat(wanted) { Ok(()) } else { self.unexpected(&format!("`{wanted}`")) }
    }

    pub fn finish(&self) -> Parsed<()> {
        if self.is_empty() { Ok(()) } else { self.unexpected("the end of the line") }
    }

    /// Takes the next word if `read` makes sense of it.
    pub fn eat_with<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let &Token::Word(word) = self.tokens.last()? else { return None };
        read(word).inspect(|_| _ = self.tokens.pop())
    }

    pub fn read<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.eat_with(read).map_or_else(|| self.unexpected(what), Ok)
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        self.read("a name", Some)
    }

    pub fn parse<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        self.read(what, |word| word.parse().ok())
    }

    /// A keyword, then a number.
    pub fn field<T: FromStr>(&mut self, keyword: &str) -> Parsed<T> {
        self.expect(keyword)?;
        self.parse("a number")
    }

    pub fn eat_text(&mut self) -> Option<String> {
        match self.tokens.pop_if(|token| matches!(token, Token::Text(_)))? {
            Token::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&mut self) -> Parsed<String> {
        self.eat_text().map_or_else(|| self.unexpected("a string"), Ok)
    }

    /// One or more items, parted by commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be empty or left out.
    pub fn group<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.expect(")")?;
        Ok(items)
    }
}
