//! Structs, unions and enums.

use adamant_syntax::Span;
use adamant_syntax::ast::{self, Declaration, Name, StatementKind, TypeSpecifier};

use super::attribute::Attributes;
use super::scope::{Meaning, Tag};
use super::specifier::Shared;
use super::{Checked, Checker, all};
use crate::types::{Field, Layout, Qualified, Record, RecordId, Type};
use crate::{Number, limits};

/// A record whose members are being placed.
struct Draft {
    record: Record,
    layout: Layout,
    packed: bool,
    pack: Option<u64>,
}

impl Checker<'_> {
    /// A record that is `alone` or has members belongs to the current scope.
    pub(super) fn record(&mut self, syntax: &ast::Record, alone: bool) -> Checked<Type> {
        let id = self.record_named(syntax, alone || syntax.members.is_some())?;
        let Some(members) = &syntax.members else { return Ok(Type::Record(id)) };
        let attributes = self.attributes(&syntax.attributes)?;
        let mut draft = Draft {
            record: Record {
                name: self.program.types.records[id].name.clone(),
                is_union: syntax.is_union,
                ..Record::default()
            },
            layout: Layout { align: attributes.align.unwrap_or(1), widest: 1, ..Layout::default() },
            packed: attributes.packed,
            pack: syntax.pack.map(u64::from),
        };
        let outcome = all(members.iter().map(|member| match &member.kind {
            StatementKind::Declaration(declaration) => self.members(declaration, &mut draft),
            _ => {
                self.statement(member);
                Ok(())
            }
        }));
        let Draft { record, mut layout, .. } = draft;
        layout.size = layout.size.next_multiple_of(layout.align);
        layout.depth += 1;
        if record.is_union {
            layout.widest = layout.widest.min(layout.align);
            (layout.payload, layout.scalars) = (layout.size, layout.size / layout.widest);
        }
        if let (Some(tag), Some(_)) = (syntax.tag, self.program.types.records[id].layout) {
            return self.redefinition(
                tag,
                self.tags.in_this_scope(tag.symbol).map_or(tag.span, |old| old.span),
            );
        }
        self.program.types.records[id] = Record { layout: Some(layout), ..record };
        self.require_within_limits(Type::Record(id), syntax.span)?;
        outcome.map(|()| Type::Record(id))
    }

    fn record_named(&mut self, syntax: &ast::Record, declares: bool) -> Checked<RecordId> {
        let known = syntax.tag.and_then(|tag| match declares {
            true => self.tags.in_this_scope(tag.symbol).map(|binding| binding.meaning),
            false => self.tags.get(tag.symbol),
        });
        let keyword = if syntax.is_union { "union" } else { "struct" };
        let name =
            || format!("{keyword} {}", syntax.tag.map_or("(unnamed)", |tag| self.text(tag.symbol)));
        match known {
            Some(Tag::Record(id)) if self.program.types.records[id].is_union == syntax.is_union => {
                Ok(id)
            }
            Some(_) => {
                self.fail(syntax.span, format!("'{}' was declared as another kind of type", name()))
            }
            None => {
                let record =
                    Record { name: name(), is_union: syntax.is_union, ..Record::default() };
                let id = self.program.types.records.push(record);
                if let Some(tag) = syntax.tag {
                    self.tags.bind(tag, Tag::Record(id));
                }
                Ok(id)
            }
        }
    }

    fn members(&mut self, declaration: &Declaration, draft: &mut Draft) -> Checked<()> {
        let Shared { specifiers, base, attributes } =
            self.shared(&declaration.specifiers, false)?;
        if declaration.declarators.is_empty()
            && matches!(&specifiers.base, TypeSpecifier::Record(inner) if inner.tag.is_none())
        {
            return self.place_member(draft, None, base, &attributes, specifiers.span);
        }
        all(declaration.declarators.iter().map(|(declarator, _)| {
            let ty = self.declared_type(base, declarator, &declarator.derivations)?;
            let attributes = self.more_attributes(&attributes, &declarator.attributes)?;
            self.place_member(draft, declarator.name, ty, &attributes, declarator.span)
        }))
    }

    fn place_member(
        &self,
        draft: &mut Draft,
        name: Option<Name>,
        ty: Qualified,
        attributes: &Attributes,
        span: Span,
    ) -> Checked<()> {
        let types = &self.program.types;
        if ty.qualifiers.space.is_some() {
            return self.fail(span, "a member cannot have an address space");
        }
        if let Type::Image(..) | Type::Sampler | Type::Event = types.innermost(ty.ty) {
            return self
                .fail(span, format!("a member cannot have the type '{}'", self.show(ty.ty)));
        }
        if types.array(ty.ty).is_none() {
            self.require_complete(ty.ty, span)?;
        }
        self.require_within_limits(ty.ty, span)?;
        let Draft { record, layout, packed, pack } = draft;
        let names = match (name, ty.ty) {
            (None, Type::Record(inner)) => types.records[inner].by_name.keys().copied().collect(),
            _ => Vec::from_iter(name.map(|name| name.symbol)),
        };
        if let Some(&twice) = names.iter().find(|name| record.by_name.contains_key(name)) {
            return self.fail(span, format!("duplicate member '{}'", self.text(twice)));
        }
        record.by_name.extend(names.into_iter().map(|name| (name, record.fields.len())));

        record.has_const |= ty.qualifiers.is_const || types.has_const_member(ty.ty);
        let natural = if *packed || attributes.packed { 1 } else { types.align(ty) };
        let align = natural.max(attributes.align.unwrap_or(1)).min(pack.unwrap_or(u64::MAX));
        let offset = if record.is_union { 0 } else { layout.size.next_multiple_of(align) };
        let own = types.layout(ty.ty);
        // Sizes stop just past the limit, which is then reported, so that sums cannot overflow.
        let bounded = |amount: u64| amount.min(limits::TYPE_BYTES + 1);
        *layout = Layout {
            size: bounded(layout.size.max(offset + own.size)),
            align: layout.align.max(align),
            payload: bounded(layout.payload + own.payload),
            widest: layout.widest.max(own.widest),
            scalars: bounded(layout.scalars + own.scalars),
            depth: layout.depth.max(own.depth),
        };
        let ty = Qualified { qualifiers: ty.qualifiers.aligned(align), ..ty };
        record.fields.push(Field { name: name.map(|name| name.symbol), ty, offset });
        Ok(())
    }

    /// Declares the enumerators, and gives the integer type that holds them.
    pub(super) fn enumeration(&mut self, syntax: &ast::Enum) -> Checked<Number> {
        let fixed = match syntax.underlying.as_ref().map(|ty| self.type_name(ty)).transpose()? {
            Some(ty) if !ty.ty.is_integer() => {
                return self.fail(syntax.span, "an enum's type must be an integer");
            }
            ty => ty.map(|ty| ty.ty.representation()),
        };
        let Some(enumerators) = &syntax.enumerators else {
            return match syntax.tag.and_then(|tag| self.tags.get(tag.symbol)) {
                Some(Tag::Enum(number)) => Ok(number),
                Some(Tag::Record(_)) => {
                    self.fail(syntax.span, "this name was not declared as an enum")
                }
                None => Ok(fixed.unwrap_or(Number::UInt)),
            };
        };
        let mut values = Vec::new();
        for (name, written) in enumerators {
            let next = values.last().map_or(0, |last| last + 1);
            let value = written.as_ref().map_or(next, |expr| {
                self.integer_constant(expr, "an enumerator's value").unwrap_or(next)
            });
            let number = fixed.or([Number::Int, Number::UInt, Number::Long]
                .into_iter()
                .find(|number| number.holds(value)));
            self.declare(*name, Meaning::Enumerator(number.unwrap_or(Number::ULong), value as u64))
                .unwrap_or_default();
            values.push(value);
        }
        let least_bytes = if self.attributes(&syntax.attributes)?.packed { 1 } else { 4 };
        let signed = values.iter().any(|&value| value < 0);
        let sizes = [1, 2, 4].into_iter().filter(|&bytes| bytes >= least_bytes);
        let fitting = sizes
            .map(|bytes| Number::integer(bytes, signed))
            .find(|number| values.iter().all(|&value| number.holds(value)));
        let number = fixed.or(fitting).unwrap_or(Number::integer(8, signed));
        for ((name, _), value) in enumerators.iter().zip(values) {
            if !Number::Int.holds(value) {
                self.names.bind(*name, Meaning::Enumerator(number, value as u64));
            }
        }
        if let Some(tag) = syntax.tag {
            if let Some(old) = self.tags.in_this_scope(tag.symbol) {
                return self.redefinition(tag, old.span);
            }
            self.tags.bind(tag, Tag::Enum(number));
        }
        Ok(number)
    }
}
