//! From the syntax tree and the checker's facts to a [`Tree`].

use std::collections::HashMap;
use std::ops::Range;

use adamant_sema::{Facts, Survey};
use adamant_syntax::Span;
use adamant_syntax::ast::{
    self, Declarator, Derivation, Expr, ExprKind, Initializer, Item, PrefixOp, Specifiers,
    Statement, StatementKind, Suffix, TypeSpecifier,
};

use crate::tree::{Data, Kind, Role, Tree};
use crate::word::{self, Word};

pub(crate) fn tree(survey: Survey) -> Option<Tree> {
    let (items, facts) = survey.checked?;
    let words: Vec<_> = survey.words.iter().map(|it| Word::new(&it.text, it.is_spaced)).collect();
    let tree = Tree {
        places: survey.words.into_iter().map(|word| word.place).collect(),
        partners: word::partners(&words),
        words,
        nodes: Vec::new(),
        uses: HashMap::new(),
        calls: HashMap::new(),
        definitions: HashMap::new(),
    };
    let mut builder = Builder { tree, facts };
    let items = items.iter().filter_map(|item| builder.item(item)).collect();
    builder.add(Kind::Unit, 0..builder.tree.words.len(), items);
    // Our parser takes a declaration for a body, but no other does.
    let is_bare =
        |it: &Data| it.kind == Kind::Declaration && matches!(it.role, Role::Body | Role::Else);
    Some(builder.tree).filter(|tree| !tree.nodes.iter().any(is_bare))
}

struct Builder {
    tree: Tree,
    facts: Facts,
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

impl Builder {
    /// The children must be the nodes last added.
    fn add(&mut self, kind: Kind, words: Range<usize>, children: Vec<usize>) -> usize {
        let nodes = &mut self.tree.nodes;
        let id = nodes.len();
        children.iter().for_each(|&child| nodes[child].parent = id);
        let first = children.first().map_or(id, |&child| nodes[child].first);
        let (role, name, ty, variable) = (Role::Plain, None, None, None);
        nodes.push(Data {
            kind,
            role,
            words,
            name,
            ty,
            is_constant: false,
            variable,
            parent: id,
            children,
            first,
        });
        id
    }

    fn in_role(&mut self, id: usize, role: Role) -> usize {
        self.tree.nodes[id].role = role;
        id
    }

    fn end_of(&self, id: usize) -> usize {
        self.tree.nodes[id].words.end
    }

    /// The first of these words from a position on that is not inside further brackets.
    fn find(&self, mut position: usize, wanted: &[&str]) -> usize {
        while position < self.tree.words.len() && !wanted.contains(&self.tree.text(position)) {
            position = self.tree.partners[position].max(position) + 1;
        }
        position
    }

    fn item(&mut self, item: &Item) -> Option<usize> {
        let function = match item {
            Item::Statement(statement) => return self.listed(statement),
            Item::Function(function) => function,
        };
        let mut children = self.derivations(&function.declarator);
        let end = function.end.start as usize;
        let body = self.block(&function.body, self.tree.partners[end]..end + 1);
        children.push(self.in_role(body, Role::Body));
        let id =
            self.add(Kind::Function, function.specifiers.span.start as usize..end + 1, children);
        let name = self.declares(id, &function.declarator)?;
        self.tree.definitions.insert(self.tree.words[name].text.clone(), id);
        Some(id)
    }

    fn declares(&mut self, id: usize, declarator: &Declarator) -> Option<usize> {
        let (name, node) = (declarator.name?.span.start, &mut self.tree.nodes[id]);
        (node.name, node.ty) = (Some(name as usize), self.facts.variables.get(&name).cloned());
        node.name
    }

    /// The parameters and array lengths, in the order of the source.
    fn derivations(&mut self, declarator: &Declarator) -> Vec<usize> {
        let mut children = Vec::new();
        for derivation in declarator.derivations.iter().rev() {
            match derivation {
                Derivation::Array { length: Some(length), .. } => {
                    children.push(self.operand(length, Role::Length));
                }
                Derivation::Function { parameters, .. } => {
                    for parameter in parameters {
                        let start = parameter.specifiers.span.start as usize;
                        let id = self.add(
                            Kind::Parameter,
                            start..self.find(start, &[",", ")"]),
                            Vec::new(),
                        );
                        self.declares(id, &parameter.declarator);
                        children.push(id);
                    }
                }
                _ => {}
            }
        }
        children
    }

    fn record(&mut self, specifiers: &Specifiers) -> Option<usize> {
        let TypeSpecifier::Record(record) = &specifiers.base else { return None };
        let members = record.members.as_ref()?.iter().filter_map(|it| self.listed(it)).collect();
        let open = self.find(specifiers.span.start as usize, &["{"]);
        Some(self.add(Kind::Record, open..*self.tree.partners.get(open)? + 1, members))
    }

    fn declaration(&mut self, declaration: &ast::Declaration) -> Vec<usize> {
        let mut children = Vec::from_iter(self.record(&declaration.specifiers));
        let mut start = declaration.specifiers.span.end as usize;
        for (declarator, initializer) in &declaration.declarators {
            let mut parts = self.derivations(declarator);
            if let Some(initializer) = initializer {
                let id = self.initializer(initializer);
                parts.push(self.in_role(id, Role::Initializer));
            }
            let end = self.find(start, &[",", ";", "}"]);
            let id = self.add(Kind::Declarator, start..end, parts);
            self.declares(id, declarator);
            children.push(id);
            start = end + 1;
        }
        children
    }

    fn initializer(&mut self, initializer: &Initializer) -> usize {
        match initializer {
            Initializer::Expr(expr) => self.expression(expr),
            Initializer::List(items, span) => {
                let items = items.iter().map(|item| self.initializer(&item.value)).collect();
                self.add(Kind::List, range(*span), items)
            }
        }
    }

    fn block(&mut self, statements: &[Statement], words: Range<usize>) -> usize {
        let statements = statements.iter().filter_map(|it| self.listed(it)).collect();
        self.add(Kind::Block, words, statements)
    }

    /// A pragma is only a word.
    fn listed(&mut self, statement: &Statement) -> Option<usize> {
        let is_pragma = matches!(statement.kind, StatementKind::Contract(_));
        (!is_pragma).then(|| self.statement(statement, Role::Plain))
    }

    fn statement(&mut self, statement: &Statement, role: Role) -> usize {
        let start = statement.span.start as usize;
        let id = match &statement.kind {
            StatementKind::Block(statements) => {
                self.block(statements, start..self.tree.partners[self.find(start, &["{"])] + 1)
            }
            StatementKind::If { arms, otherwise } => self.branches(arms, otherwise.as_deref()),
            StatementKind::Loop(parts) => self.repetition(start, parts),
            StatementKind::Switch(parts) => {
                let parts =
                    vec![self.operand(&parts.0, Role::Plain), self.statement(&parts.1, Role::Body)];
                self.add(Kind::Switch, start..self.end_of(parts[1]), parts)
            }
            StatementKind::Labeled(_, inner) => {
                let inner = self.statement(inner, Role::Plain);
                self.add(Kind::Labeled, start..self.end_of(inner), vec![inner])
            }
            simple => {
                let (kind, children) = match simple {
                    StatementKind::Declaration(it) => (Kind::Declaration, self.declaration(it)),
                    StatementKind::Expr(expr) => (Kind::Evaluate, vec![self.expression(expr)]),
                    StatementKind::Return(value) => {
                        (Kind::Return, value.iter().map(|it| self.expression(it)).collect())
                    }
                    StatementKind::Goto(_) | StatementKind::Break | StatementKind::Continue => {
                        (Kind::Jump, Vec::new())
                    }
                    _ => (Kind::Empty, Vec::new()),
                };
                // A label and a struct's last member may end at a brace.
                let end = self.find(start, &[";", "}"]);
                self.add(kind, start..end + usize::from(self.tree.text(end) == ";"), children)
            }
        };
        self.in_role(id, role)
    }

    /// Each `else if` becomes an `if` inside the one before.
    fn branches(&mut self, arms: &[(Expr, Statement)], otherwise: Option<&Statement>) -> usize {
        let arms: Vec<_> = (arms.iter())
            .map(|(test, body)| {
                [self.operand(test, Role::Condition), self.statement(body, Role::Body)]
            })
            .collect();
        let mut rest = otherwise.map(|statement| self.statement(statement, Role::Else));
        for [test, body] in arms.into_iter().rev() {
            let words = self.tree.nodes[test].words.start - 2..self.end_of(rest.unwrap_or(body));
            let id = self.add(Kind::If, words, [test, body].into_iter().chain(rest).collect());
            rest = Some(self.in_role(id, Role::Else));
        }
        rest.expect("an `if` has an arm")
    }

    /// A loop's words include the pragmas that advise on it.
    fn repetition(&mut self, mut start: usize, parts: &ast::Loop) -> usize {
        let mut children =
            Vec::from_iter(parts.start.as_ref().map(|it| self.statement(it, Role::Start)));
        if !parts.tests_first {
            children.push(self.statement(&parts.body, Role::Body));
        }
        children.extend(parts.condition.as_ref().map(|it| self.operand(it, Role::Condition)));
        children.extend(parts.step.as_ref().map(|it| self.operand(it, Role::Advance)));
        if parts.tests_first {
            children.push(self.statement(&parts.body, Role::Body));
        }
        let end = self.end_of(children[children.len() - 1]) + if parts.tests_first { 0 } else { 2 };
        let is_advice = |it: &Word| it.is_pragma() && !it.text.contains("OPENCL");
        start -= self.tree.words[..start].iter().rev().take_while(|it| is_advice(it)).count();
        self.add(Kind::Loop, start..end, children)
    }

    fn operand(&mut self, expr: &Expr, role: Role) -> usize {
        let id = self.expression(expr);
        self.in_role(id, role)
    }

    fn expression(&mut self, expr: &Expr) -> usize {
        let words = range(expr.span);
        let (kind, operands): (_, Vec<&Expr>) = match &expr.kind {
            ExprKind::Name(_) => (Kind::Name, Vec::new()),
            ExprKind::String(_) => (Kind::Literal, Vec::new()),
            // It may be a predefined macro, whose insides have no words.
            _ if words.len() == 1 => (Kind::Literal, Vec::new()),
            ExprKind::Parenthesized(inner) => (Kind::Group, vec![inner]),
            ExprKind::Prefix(PrefixOp::Increment | PrefixOp::Decrement, it) => {
                (Kind::Step, vec![it])
            }
            ExprKind::Prefix(op, operand) => (Kind::Prefix(*op), vec![operand]),
            ExprKind::Assign(op, operands) => (Kind::Assign(*op), operands.iter().collect()),
            ExprKind::Cast(cast) => (Kind::Cast, vec![&cast.1]),
            ExprKind::Conditional(it) => (
                Kind::Conditional,
                [Some(&it.condition), it.yes.as_ref(), Some(&it.no)]
                    .into_iter()
                    .flatten()
                    .collect(),
            ),
            ExprKind::Postfix(base, suffixes) => return self.postfix(base, suffixes),
            ExprKind::Chain(first, links) => {
                let first = self.expression(first);
                return links.iter().fold(first, |left, link| {
                    let operands = vec![left, self.expression(&link.operand)];
                    self.typed(
                        Kind::Binary(link.op),
                        words.start..self.end_of(operands[1]),
                        operands,
                    )
                });
            }
            ExprKind::Block(statements) => {
                let block = self.block(statements, words.start + 1..words.end - 1);
                return self.typed(Kind::Other, words, vec![block]);
            }
            ExprKind::CompoundLiteral(literal) => {
                let list = self.initializer(&literal.1);
                return self.typed(Kind::Other, words, vec![list]);
            }
            ExprKind::Measure(_, operand) => match &**operand {
                ast::Operand::Expr(operand) => (Kind::Other, vec![operand]),
                ast::Operand::Type(_) => (Kind::Other, Vec::new()),
            },
            ExprKind::Reinterpret(it) | ExprKind::ConvertVector(it) => (Kind::Other, vec![&it.0]),
            _ => (Kind::Other, Vec::new()),
        };
        let operands = operands.into_iter().map(|operand| self.expression(operand)).collect();
        self.typed(kind, words, operands)
    }

    fn postfix(&mut self, base: &Expr, suffixes: &[(Suffix, Span)]) -> usize {
        let is_call = matches!(suffixes[0].0, Suffix::Call(_));
        let mut left = (!is_call).then(|| self.expression(base));
        for (suffix, span) in suffixes {
            let mut operands = Vec::from_iter(left);
            let (kind, name) = match suffix {
                Suffix::Index(index) => {
                    operands.push(self.expression(index));
                    (Kind::Index, None)
                }
                Suffix::Call(arguments) => {
                    operands.extend(arguments.iter().map(|argument| self.expression(argument)));
                    (Kind::Call, range(base.span).find(|&word| self.tree.text(word) != "("))
                }
                Suffix::Member(name) | Suffix::Arrow(name) => {
                    (Kind::Member, Some(name.span.start as usize))
                }
                Suffix::Increment | Suffix::Decrement => (Kind::Step, None),
            };
            let id = self.typed(kind, range(*span), operands);
            self.tree.nodes[id].name = name;
            if let (Kind::Call, Some(name)) = (kind, name) {
                self.tree.calls.entry(self.tree.words[name].text.clone()).or_default().push(id);
            }
            left = Some(id);
        }
        left.expect("a postfix expression has a suffix")
    }

    fn typed(&mut self, kind: Kind, words: Range<usize>, operands: Vec<usize>) -> usize {
        // The checker looks through the parentheses before a suffix.
        let inner = operands
            .first()
            .filter(|_| kind == Kind::Group)
            .and_then(|&id| self.tree.nodes[id].ty.clone());
        let fact = self.facts.expressions.remove(&(words.start as u32, words.end as u32));
        let id = self.add(kind, words, operands);
        let node = &mut self.tree.nodes[id];
        node.ty = inner;
        if let Some(fact) = fact {
            (node.ty, node.is_constant) = (Some(fact.ty), fact.is_constant);
            node.variable = fact.variable.filter(|_| kind == Kind::Name).map(|word| word as usize);
        }
        if let Some(word) = node.variable {
            self.tree.uses.entry(word).or_default().push(id);
        }
        id
    }
}
