//! A generated program as a tree of templates.

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    /// Text in which each `@` stands for the next child. Without one, each child gets a line.
    template: String,
    children: Vec<Node>,
}

impl Node {
    pub fn fixed(template: impl Into<String>, children: Vec<Node>) -> Self {
        let template = template.into();
        debug_assert_eq!(template.matches('@').count(), children.len(), "{template}");
        Self { template, children }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::fixed(text, Vec::new())
    }

    pub fn block(statements: Vec<Node>) -> Self {
        Self { template: String::new(), children: statements }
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
        for child in &self.children {
            *out += pieces.next().unwrap_or("\n");
            child.flatten(out);
        }
        out.extend(pieces);
    }
}
