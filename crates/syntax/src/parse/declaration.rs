//! Declarations, declarators and initialisers.

use super::{Parsed, Parser, Reported};
use crate::ast::{
    Declaration, Declarator, Derivation, Designator, Expr, ExprKind, FunctionDefinition,
    Initializer, Item, ListItem, Qualifiers, Range, Specifiers, Statement, StatementKind, Storage,
    TypeName,
};
use crate::{Diagnostic, Kind};

/// Whether a declarator has a name.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Required,
    Optional,
    Forbidden,
}

impl Parser<'_> {
    /// item: function definition | declaration | static assertion | `;`
    pub(super) fn item(&mut self) -> Parsed<Item> {
        let span = self.span();
        if let Some(kind) = self.contract_pragma().map(Ok).or_else(|| self.assertion_or_nothing()) {
            return Ok(Item::Statement(Statement { kind: kind?, span }));
        }
        self.eat(Kind::Extension);
        if self.kind() != Kind::Identifier && !self.begins_specifiers(0) {
            return self.expected("a declaration");
        }
        let specifiers = self.specifiers()?;
        let first = self.first_declarator()?;
        let kind = match first {
            Some(declarator) if self.kind() == Kind::LeftBrace => {
                return self.function_definition(specifiers, declarator);
            }
            first => self.declarators(specifiers, first)?,
        };
        Ok(Item::Statement(Statement { kind, span }))
    }

    /// `;` | `_Static_assert` `(` constant [`,` string] `)` `;`
    pub(super) fn assertion_or_nothing(&mut self) -> Option<Parsed<StatementKind>> {
        if self.eat(Kind::Semicolon) {
            return Some(Ok(StatementKind::Empty));
        }
        self.eat(Kind::StaticAssert).then(|| {
            let assertion = self.parenthesized(|this| {
                Ok((
                    this.assignment()?,
                    this.eat(Kind::Comma).then(|| this.assignment()).transpose()?,
                ))
            })?;
            self.semicolon("static assertion")?;
            Ok(StatementKind::StaticAssert(Box::new(assertion)))
        })
    }

    fn function_definition(
        &mut self,
        specifiers: Specifiers,
        declarator: Declarator,
    ) -> Parsed<Item> {
        let Some(Derivation::Function { parameters, .. }) = declarator.derivations.last() else {
            return self.expected("'=' or ';'");
        };
        self.declare(declarator.name, false);
        let body = self.scoped(|this| {
            for parameter in parameters {
                this.declare(parameter.declarator.name, false);
            }
            this.block()
        })?;
        let end = self.previous_span();
        Ok(Item::Function(Box::new(FunctionDefinition { specifiers, declarator, body, end })))
    }

    /// declaration: specifiers [declarator [`=` initializer] `,` …] `;`
    pub(super) fn declaration(&mut self) -> Parsed<StatementKind> {
        let specifiers = self.specifiers()?;
        let first = self.first_declarator()?;
        if self.kind() == Kind::LeftBrace
            && let Some(Declarator { derivations, span, .. }) = &first
            && let Some(Derivation::Function { .. }) = derivations.last()
        {
            let error = Diagnostic::error(*span, "a function cannot be defined inside another");
            self.diagnostics.report(error.help("a '}' may be missing before it"));
            return Err(Reported);
        }
        self.declarators(specifiers, first)
    }

    fn first_declarator(&mut self) -> Parsed<Option<Declarator>> {
        (self.kind() != Kind::Semicolon).then(|| self.declarator(Naming::Required)).transpose()
    }

    fn declarators(
        &mut self,
        specifiers: Specifiers,
        mut next: Option<Declarator>,
    ) -> Parsed<StatementKind> {
        let mut declarators = Vec::with_capacity(1);
        while let Some(declarator) = next {
            self.declare(declarator.name, specifiers.storage == Some(Storage::Typedef));
            let start = self.position;
            let Ok(initializer) = self.eat(Kind::Equal).then(|| self.initializer()).transpose()
            else {
                // Keeping the name spares an error at each use of it.
                let invalid = Expr { kind: ExprKind::Invalid, span: declarator.span };
                declarators.push((declarator, Some(Initializer::Expr(invalid))));
                self.recover(start);
                return Ok(StatementKind::Declaration(Box::new(Declaration {
                    specifiers,
                    declarators,
                })));
            };
            declarators.push((declarator, initializer));
            next = self.eat(Kind::Comma).then(|| self.declarator(Naming::Required)).transpose()?;
        }
        self.semicolon("declaration")?;
        Ok(StatementKind::Declaration(Box::new(Declaration { specifiers, declarators })))
    }

    /// member: specifiers [declarator `,` …] `;` | static assertion | `;`
    pub(super) fn member(&mut self) -> Parsed<StatementKind> {
        if let Some(kind) = self.assertion_or_nothing() {
            return kind;
        }
        let specifiers = self.specifiers()?;
        let mut declarators = Vec::new();
        while !matches!(self.kind(), Kind::Semicolon | Kind::Colon) {
            declarators.push((self.declarator(Naming::Required)?, None));
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        match self.kind() {
            Kind::Colon => return self.fail(self.span(), "bit-fields are not supported in OpenCL"),
            Kind::RightBrace => {
                self.diagnostics.warning(self.span(), "expected ';' at end of declaration list")
            }
            _ => self.semicolon("member")?,
        }
        Ok(StatementKind::Declaration(Box::new(Declaration { specifiers, declarators })))
    }

    /// type name: specifiers abstract declarator
    pub(super) fn type_name(&mut self) -> Parsed<TypeName> {
        if !self.begins_specifiers(0) {
            return self.expected("a type");
        }
        Ok(TypeName {
            specifiers: self.specifiers()?,
            declarator: self.declarator(Naming::Forbidden)?,
        })
    }

    /// declarator: (`*` qualifiers)* [name | `(` declarator `)`] (array | parameters)* attributes
    fn declarator(&mut self, naming: Naming) -> Parsed<Declarator> {
        self.nested(|this| {
            let (mut derivations, mut attributes) = (Vec::new(), Vec::new());
            this.attributes(&mut attributes)?;
            while this.eat(Kind::Star) {
                let mut qualifiers = Qualifiers::default();
                while this.qualifier(&mut qualifiers) || this.kind() == Kind::Attribute {
                    this.attributes(&mut attributes)?;
                }
                derivations.push(Derivation::Pointer(qualifiers));
            }
            let mut inner = this.innermost_declarator(naming)?;
            let pointers = derivations.len();
            loop {
                if this.eat(Kind::LeftBracket) {
                    derivations.push(this.array()?);
                } else if this.eat(Kind::LeftParen) {
                    derivations.push(this.scoped(Self::parameters)?);
                } else {
                    break;
                }
            }
            derivations[pointers..].reverse();
            derivations.append(&mut inner.derivations);
            attributes.append(&mut inner.attributes);
            this.attributes(&mut attributes)?;
            Ok(Declarator { derivations, attributes, ..inner })
        })
    }

    fn innermost_declarator(&mut self, naming: Naming) -> Parsed<Declarator> {
        let span = self.span();
        let name = match self.kind() {
            Kind::Caret => return self.refuse_blocks(),
            Kind::LeftParen
                if naming == Naming::Required
                    || !(self.ahead(1).kind == Kind::RightParen || self.begins_specifiers(1)) =>
            {
                return self.parenthesized(|this| this.declarator(naming));
            }
            _ if naming == Naming::Required => Some(self.name()?),
            _ if naming == Naming::Optional => self.optional_name(),
            _ => None,
        };
        Ok(Declarator { name, span, ..Declarator::default() })
    }

    /// array: `[` (qualifier | `static`)* [length] `]`
    fn array(&mut self) -> Parsed<Derivation> {
        let mut qualifiers = Qualifiers::default();
        while self.qualifier(&mut qualifiers) || self.eat(Kind::Static) {}
        let length = (self.kind() != Kind::RightBracket).then(|| self.assignment()).transpose()?;
        self.expect(Kind::RightBracket)?;
        Ok(Derivation::Array { length, qualifiers })
    }

    /// parameters: `(` [specifiers declarator `,` …] [`...`] `)`
    fn parameters(&mut self) -> Parsed<Derivation> {
        let mut variadic = false;
        let parameters = self.list(Kind::RightParen, |this| {
            if this.eat(Kind::Ellipsis) {
                variadic = true;
                return Ok(None);
            }
            if !this.begins_specifiers(0) && !this.is_unknown_type(false) {
                return this.expected("a parameter's type");
            }
            let parameter = TypeName {
                specifiers: this.specifiers()?,
                declarator: this.declarator(Naming::Optional)?,
            };
            this.declare(parameter.declarator.name, false);
            Ok(Some(parameter))
        })?;
        Ok(Derivation::Function {
            parameters: parameters.into_iter().flatten().collect(),
            variadic,
        })
    }

    /// initializer: assignment | `{` ([designators `=`] initializer `,`)* `}`
    pub(super) fn initializer(&mut self) -> Parsed<Initializer> {
        let span = self.span();
        if !self.eat(Kind::LeftBrace) {
            return self.assignment().map(Initializer::Expr);
        }
        let items = self.nested(|this| this.list(Kind::RightBrace, Self::list_item))?;
        Ok(Initializer::List(items, self.since(span)))
    }

    fn list_item(&mut self) -> Parsed<ListItem> {
        let mut designators = Vec::new();
        if self.kind() == Kind::Identifier && self.ahead(1).kind == Kind::Colon {
            // GNU's old `member: value`.
            designators.push(Designator::Member(self.name()?));
            self.advance();
        } else {
            self.designators(&mut designators)?;
            if !designators.is_empty() {
                self.eat(Kind::Equal);
            }
        }
        Ok(ListItem { designators, value: self.initializer()? })
    }

    /// designators: (`.` name | `[` range `]`)*
    pub(super) fn designators(&mut self, designators: &mut Vec<Designator>) -> Parsed<()> {
        loop {
            if self.eat(Kind::Dot) {
                designators.push(Designator::Member(self.name()?));
            } else if self.eat(Kind::LeftBracket) {
                designators.push(Designator::Index(self.range()?));
                self.expect(Kind::RightBracket)?;
            } else {
                return Ok(());
            }
        }
    }

    /// range: constant [`...` constant]
    pub(super) fn range(&mut self) -> Parsed<Range> {
        let first = self.assignment()?;
        Ok(Range { first, last: self.eat(Kind::Ellipsis).then(|| self.assignment()).transpose()? })
    }
}
