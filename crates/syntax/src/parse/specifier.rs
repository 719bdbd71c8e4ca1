//! Declaration specifiers: types, qualifiers and attributes.

use super::{Parsed, Parser};
use crate::ast::{
    Access, AddressSpace, Attribute, Enum, Expr, Name, Operand, Qualifiers, Record, Specifiers,
    Storage, TypeSpecifier,
};
use crate::{Kind, Token};

/// The keywords that spell an arithmetic type, which may come in any order.
#[derive(Default, PartialEq)]
struct TypeWords {
    noun: Option<Kind>,
    sign: Option<Kind>,
    shorts: usize,
    longs: usize,
    clash: bool,
}

impl TypeWords {
    fn add(&mut self, word: Kind) {
        match word {
            Kind::Short => self.shorts += 1,
            Kind::Long => self.longs += 1,
            Kind::Signed | Kind::Unsigned => {
                self.clash |= self.sign.replace(word).is_some_and(|old| old != word)
            }
            _ => self.clash |= self.noun.replace(word).is_some(),
        }
    }

    fn resolve(&self) -> Option<TypeSpecifier> {
        let integer =
            |bytes| TypeSpecifier::Integer { bytes, unsigned: self.sign == Some(Kind::Unsigned) };
        Some(match (self.noun.unwrap_or(Kind::Int), self.shorts, self.longs) {
            _ if self.clash => return None,
            (Kind::Char, 0, 0) => integer(1),
            (Kind::Int, 1, 0) => integer(2),
            (Kind::Int, 0, 0) => integer(4),
            (Kind::Int, 0, 1 | 2) => integer(8),
            _ if self.sign.is_some() => return None,
            (Kind::Void, 0, 0) => TypeSpecifier::Void,
            (Kind::Bool, 0, 0) => TypeSpecifier::Bool,
            (Kind::Half, 0, 0) => TypeSpecifier::Float { bytes: 2 },
            (Kind::Float, 0, 0) => TypeSpecifier::Float { bytes: 4 },
            (Kind::Double, 0, 0 | 1) => TypeSpecifier::Float { bytes: 8 },
            _ => return None,
        })
    }
}

fn is_type_word(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        Void | Bool | Char | Short | Int | Long | Half | Float | Double | Signed | Unsigned
    )
}

impl Parser<'_> {
    /// Whether the token this far ahead begins declaration specifiers.
    pub(super) fn begins_specifiers(&mut self, distance: usize) -> bool {
        use Kind::*;
        let token = self.ahead(distance);
        match token.kind {
            Identifier => self.names_type(token.symbol) || self.is_plain_typeof(distance),
            Struct | Union | Enum | Typeof | AutoType | Typedef | Extern | Static | Auto
            | Register | Inline | Noreturn | Kernel | Const | Volatile | Restrict | Global
            | Local | Constant | Private | Generic | ReadOnly | WriteOnly | ReadWrite
            | Attribute | Alignas | Pipe | Complex | Atomic => true,
            LeftBracket => self.is_bracketed_attribute(distance),
            kind => is_type_word(kind),
        }
    }

    /// `typeof` is not reserved, so it counts only before a parenthesis.
    fn is_plain_typeof(&self, distance: usize) -> bool {
        self.ahead(distance + 1).kind == Kind::LeftParen
            && self.ahead(distance).text(self.symbols) == "typeof"
    }

    /// Whether a name that is not known as a type can only have been meant as one.
    pub(super) fn is_unknown_type(&self, in_block: bool) -> bool {
        let next = self.ahead(1);
        self.kind() == Kind::Identifier
            && match next.kind {
                Kind::Identifier | Kind::Const => !(in_block && next.has(Token::FIRST)),
                Kind::Star | Kind::Global | Kind::Local | Kind::Constant | Kind::Private => {
                    !in_block
                }
                kind => !in_block && is_type_word(kind),
            }
    }

    /// specifiers: (storage class | type specifier | qualifier | function specifier | attribute)*
    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let mut specifiers = Specifiers { span: self.span(), ..Specifiers::default() };
        let mut words = TypeWords::default();
        loop {
            let token = self.token();
            let has_base = !matches!(specifiers.base, TypeSpecifier::Missing);
            let mut storage = None;
            match token.kind {
                Kind::Typedef => storage = Some(Storage::Typedef),
                Kind::Extern => storage = Some(Storage::Extern),
                Kind::Static => storage = Some(Storage::Static),
                Kind::Inline => specifiers.is_inline = true,
                Kind::Kernel => specifiers.is_kernel = true,
                Kind::Auto | Kind::Register | Kind::Noreturn | Kind::Extension => {}
                Kind::Attribute | Kind::Alignas => {
                    self.attributes(&mut specifiers.attributes)?;
                    continue;
                }
                Kind::LeftBracket if self.is_bracketed_attribute(0) => {
                    self.attributes(&mut specifiers.attributes)?;
                    continue;
                }
                Kind::Pipe => return self.refuse_pipes(),
                Kind::Complex | Kind::Atomic => {
                    return self.fail(
                        token.span(),
                        format!("OpenCL C has no '{}'", token.text(self.symbols)),
                    );
                }
                Kind::Identifier if has_base || words != TypeWords::default() => break,
                // Before 2.0 the word is not reserved.
                Kind::Identifier
                    if self.is_unknown_type(false)
                        && token.text(self.symbols) == "pipe"
                        && self.begins_specifiers(1) =>
                {
                    return self.refuse_pipes();
                }
                Kind::Identifier if !self.begins_specifiers(0) && !self.is_unknown_type(false) => {
                    break;
                }
                Kind::Identifier
                | Kind::Struct
                | Kind::Union
                | Kind::Enum
                | Kind::Typeof
                | Kind::AutoType => {
                    words.clash |= has_base;
                    specifiers.base = self.type_specifier()?;
                    continue;
                }
                word if is_type_word(word) => words.add(word),
                _ if self.qualifier(&mut specifiers.qualifiers) => continue,
                _ => break,
            }
            if storage.is_some() && specifiers.storage.is_some_and(|old| Some(old) != storage) {
                self.diagnostics.error(token.span(), "more than one storage class");
            }
            specifiers.storage = specifiers.storage.or(storage);
            self.advance();
        }
        specifiers.span = self.since(specifiers.span);
        if words != TypeWords::default() {
            words.clash |= !matches!(specifiers.base, TypeSpecifier::Missing);
            specifiers.base = words.resolve().unwrap_or_else(|| {
                self.diagnostics.error(specifiers.span, "these type specifiers cannot be combined");
                TypeSpecifier::Invalid
            });
        }
        Ok(specifiers)
    }

    /// Reads one qualifier, if there is one.
    pub(super) fn qualifier(&mut self, qualifiers: &mut Qualifiers) -> bool {
        let old = *qualifiers;
        match self.kind() {
            Kind::Const => qualifiers.is_const = true,
            Kind::Volatile => qualifiers.is_volatile = true,
            Kind::Restrict => qualifiers.is_restrict = true,
            Kind::Private => qualifiers.space = Some(AddressSpace::Private),
            Kind::Local => qualifiers.space = Some(AddressSpace::Local),
            Kind::Global => qualifiers.space = Some(AddressSpace::Global),
            Kind::Constant => qualifiers.space = Some(AddressSpace::Constant),
            Kind::Generic => qualifiers.space = Some(AddressSpace::Generic),
            Kind::ReadOnly => qualifiers.access = Some(Access::ReadOnly),
            Kind::WriteOnly => qualifiers.access = Some(Access::WriteOnly),
            Kind::ReadWrite => qualifiers.access = Some(Access::ReadWrite),
            _ => return false,
        }
        if old.space.is_some() && old.space != qualifiers.space {
            self.diagnostics.error(self.span(), "multiple address spaces specified for type");
        }
        if old.access.is_some() && old.access != qualifiers.access {
            self.diagnostics.error(self.span(), "multiple access qualifiers");
        }
        self.advance();
        true
    }

    /// type specifier: record | enum | `typeof` `(` operand `)` | `__auto_type` | typedef name
    fn type_specifier(&mut self) -> Parsed<TypeSpecifier> {
        self.nested(|this| {
            Ok(match this.kind() {
                Kind::Struct | Kind::Union => TypeSpecifier::Record(Box::new(this.record()?)),
                Kind::Enum => TypeSpecifier::Enum(Box::new(this.enumeration()?)),
                Kind::Identifier if !this.is_plain_typeof(0) => TypeSpecifier::Named(this.name()?),
                _ if this.advance().kind == Kind::AutoType => TypeSpecifier::Inferred,
                _ => TypeSpecifier::Typeof(Box::new(
                    this.parenthesized(|this| this.operand(Self::expression))?,
                )),
            })
        })
    }

    /// record: (`struct` | `union`) attributes [tag] [`{` declaration* `}` attributes]
    fn record(&mut self) -> Parsed<Record> {
        self.pass_pragmas();
        let (keyword, pack) = (self.advance(), self.pack);
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.optional_name();
        let mut members = None;
        if self.eat(Kind::LeftBrace) {
            members = Some(self.until_brace(Self::member)?);
            self.attributes(&mut attributes)?;
        } else if tag.is_none() {
            return self.expected("a name or '{'");
        }
        let span = tag.map_or(keyword.span(), |tag| tag.span);
        Ok(Record { is_union: keyword.kind == Kind::Union, tag, members, attributes, pack, span })
    }

    /// enum: `enum` attributes [tag] [`:` type name] [`{` (name [`=` constant] `,`)* `}` attributes]
    fn enumeration(&mut self) -> Parsed<Enum> {
        let span = self.advance().span();
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.optional_name();
        let has_underlying =
            self.kind() == Kind::Colon && self.begins_specifiers(1) && self.eat(Kind::Colon);
        let underlying = has_underlying.then(|| self.type_name()).transpose()?;
        let mut enumerators = None;
        if self.eat(Kind::LeftBrace) {
            enumerators = Some(self.list(Kind::RightBrace, |this| {
                let name = this.name()?;
                this.attributes(&mut Vec::new())?;
                let value = this.eat(Kind::Equal).then(|| this.assignment()).transpose()?;
                this.declare(Some(name), false);
                Ok((name, value))
            })?);
            self.attributes(&mut attributes)?;
        } else if tag.is_none() {
            return self.expected("a name or '{'");
        }
        Ok(Enum { tag, underlying, enumerators, attributes, span })
    }

    /// attributes: (`__attribute__` `((` [word [`(` operands `)`]] `,` … `))` | `_Alignas` `(` operand `)`)*
    pub(super) fn attributes(&mut self, attributes: &mut Vec<Attribute>) -> Parsed<()> {
        loop {
            if self.kind() == Kind::Alignas {
                attributes.extend(self.attribute()?);
            } else if self.eat(Kind::Attribute) {
                let list = self.parenthesized(|this| {
                    this.expect(Kind::LeftParen)?;
                    this.list(Kind::RightParen, Self::attribute)
                })?;
                attributes.extend(list.into_iter().flatten());
            } else if self.is_bracketed_attribute(0) {
                self.advance();
                self.skip_past(Kind::LeftBracket, Kind::RightBracket)?;
            } else {
                return Ok(());
            }
        }
    }

    /// C23's `[[…]]`, which holds only hints.
    fn is_bracketed_attribute(&self, distance: usize) -> bool {
        [distance, distance + 1]
            .iter()
            .all(|&distance| self.ahead(distance).kind == Kind::LeftBracket)
    }

    fn attribute(&mut self) -> Parsed<Option<Attribute>> {
        if self.kind().punctuation().is_some() {
            return Ok(None);
        }
        let word = self.advance();
        let mut arguments = Vec::new();
        if self.eat(Kind::LeftParen) {
            arguments = self.nested(|this| {
                this.list(Kind::RightParen, |this| this.operand(Self::assignment))
            })?;
        }
        Ok(Some(Attribute { name: Name { symbol: word.symbol, span: word.span() }, arguments }))
    }

    /// operand: type name | expression
    fn operand(&mut self, expression: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Operand> {
        match self.begins_specifiers(0) {
            true => self.type_name().map(Operand::Type),
            false => expression(self).map(Operand::Expr),
        }
    }
}
