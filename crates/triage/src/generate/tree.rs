//! A generated program as a tree of templates, which can be printed and shrunk.
//!
//! Whatever keeps a program well defined (a modulus, a guard, a barrier between a write and a read)
//! is in a template's own text. So dropping statements and simplifying expressions gives a program
//! that is either still well defined or no longer compiles.

use crate::case::Element;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    role: Role,
    /// Text in which each `@` stands for the next child.
    template: String,
    children: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    /// An expression of exactly this type, with no side effect.
    Value(Element),
    /// A scalar that is zero or one.
    Condition,
    /// Statements, of which any may be dropped.
    Block,
    /// A statement that may be replaced by one of its blocks.
    Wrapper,
    /// Anything else.
    Fixed,
}

impl Node {
    fn new(role: Role, template: impl Into<String>, children: Vec<Node>) -> Self {
        let template = template.into();
        debug_assert_eq!(template.matches('@').count(), children.len(), "{template}");
        Self { role, template, children }
    }

    pub fn value(ty: Element, template: impl Into<String>, children: Vec<Node>) -> Self {
        Self::new(Role::Value(ty), template, children)
    }

    pub fn condition(template: impl Into<String>, children: Vec<Node>) -> Self {
        Self::new(Role::Condition, template, children)
    }

    pub fn fixed(template: impl Into<String>, children: Vec<Node>) -> Self {
        Self::new(Role::Fixed, template, children)
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::fixed(text, Vec::new())
    }

    pub fn block(statements: Vec<Node>) -> Self {
        Self { role: Role::Block, template: String::new(), children: statements }
    }

    /// A statement whose blocks are also well defined in its place.
    pub fn wrapper(template: impl Into<String>, children: Vec<Node>) -> Self {
        Self::new(Role::Wrapper, template, children)
    }

    /// A loop or a `switch`, from which a `break` or `continue` must not be lifted.
    pub fn breakable(template: impl Into<String>, children: Vec<Node>) -> Self {
        let role = if children.iter().any(Self::leaves) { Role::Fixed } else { Role::Wrapper };
        Self::new(role, template, children)
    }

    fn leaves(&self) -> bool {
        matches!(&self.template[..], "break;" | "continue;")
            || self.children.iter().any(Self::leaves)
    }

    /// The source text, indented by its braces.
    pub fn print(&self) -> String {
        let mut flat = String::new();
        self.flatten(&mut flat);
        let (mut text, mut depth) = (String::new(), 0);
        for line in flat.lines().filter(|line| !line.is_empty()) {
            depth -= usize::from(line.starts_with('}'));
            text += &format!("{}{line}\n", "    ".repeat(depth));
            depth += usize::from(line.ends_with('{'));
        }
        text
    }

    fn flatten(&self, out: &mut String) {
        let mut pieces = self.template.split('@');
        let between = if self.role == Role::Block { "\n" } else { "" };
        for child in &self.children {
            *out += pieces.next().unwrap_or(between);
            child.flatten(out);
        }
        out.extend(pieces);
    }

    /// Makes every simplification that `accept` allows, until none is left.
    pub fn shrink(&mut self, accept: &mut dyn FnMut(&Node) -> bool) {
        for statements_only in [true, false] {
            loop {
                let before = self.clone();
                self.shrink_at(&mut Vec::new(), statements_only, accept);
                if *self == before {
                    break;
                }
            }
        }
    }

    fn shrink_at(
        &mut self,
        path: &mut Vec<usize>,
        statements_only: bool,
        accept: &mut dyn FnMut(&Node) -> bool,
    ) {
        match self.at(path).role {
            Role::Value(_) | Role::Condition if statements_only => return,
            Role::Block => self.drop_statements(path, accept),
            _ => {
                while self.at(path).simpler().into_iter().any(|node| self.offer(path, node, accept))
                {
                }
            }
        }
        // Last first, so that uses go before what they use.
        for index in (0..self.at(path).children.len()).rev() {
            path.push(index);
            self.shrink_at(path, statements_only, accept);
            path.pop();
        }
    }

    fn drop_statements(&mut self, path: &[usize], accept: &mut dyn FnMut(&Node) -> bool) {
        let mut run = self.at(path).children.len();
        while run > 0 {
            for start in (0..self.at(path).children.len()).step_by(run).rev() {
                let mut block = self.at(path).clone();
                block.children.drain(start..block.children.len().min(start + run));
                self.offer(path, block, accept);
            }
            run = if run == 1 { 0 } else { run.div_ceil(4) };
        }
    }

    /// What may stand in this node's place.
    fn simpler(&self) -> Vec<Node> {
        let (constants, like) = match self.role {
            Role::Value(ty) => (vec![Self::value(ty, format!("({ty})(1)"), vec![])], self.role),
            Role::Condition => (["1", "0"].map(|c| Self::condition(c, vec![])).into(), self.role),
            Role::Wrapper => (Vec::new(), Role::Block),
            Role::Block | Role::Fixed => return Vec::new(),
        };
        if constants.contains(self) {
            return Vec::new();
        }
        let parts = self.children.iter().filter(|child| child.role == like);
        constants.into_iter().chain(parts.cloned()).collect()
    }

    /// Puts a node at a path, if the whole tree is then accepted.
    fn offer(&mut self, path: &[usize], node: Node, accept: &mut dyn FnMut(&Node) -> bool) -> bool {
        let old = std::mem::replace(self.at(path), node);
        let accepted = accept(self);
        if !accepted {
            *self.at(path) = old;
        }
        accepted
    }

    fn at(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(self, |node, &index| &mut node.children[index])
    }
}
