//! Branches, loops and jumps. Every loop has a counter that its body cannot change.

use super::Generator;
use super::index::SPAN;
use super::scope::{Counter, Place, Scope, UINT};
use super::tree::Node;

impl Generator {
    /// Whether the next construct is steered by uniform values alone.
    fn steer_uniformly(&mut self, scope: &Scope) -> bool {
        self.random.chance(if scope.converged && self.features.barriers { 55 } else { 25 })
    }

    pub(super) fn branch(&mut self, scope: &Scope) -> Option<Node> {
        let uniform = self.steer_uniformly(scope);
        let inner = scope.nested(uniform);
        self.spend(scope, 3);
        let mut parts = vec![self.test(scope, uniform), self.block(&inner)];
        if self.random.chance(50) {
            return Some(Node::fixed("if (@) {\n@\n}", parts));
        }
        parts.push(self.block(&inner));
        Some(Node::fixed("if (@) {\n@\n} else {\n@\n}", parts))
    }

    pub(super) fn leave(&mut self, scope: &Scope) -> Option<Node> {
        let open = scope.exits.iter().filter(|exit| scope.converged || !exit.uniform);
        let exit = self.random.pick_any(open)?;
        // Leaving the function often would keep most of it from running.
        if exit.template.contains("return") && self.random.chance(65) {
            return None;
        }
        let operand = exit.operand.map(|ty| self.value(scope, ty, false));
        let jump = Node::fixed(&exit.template, operand.into_iter().collect());
        let before = self.random.up_to(1);
        let before = self.statements(&scope.nested(exit.uniform), before);
        Some(Node::fixed("if (@) {\n@\n@\n}", vec![self.test(scope, exit.uniform), before, jump]))
    }

    pub(super) fn switch(&mut self, scope: &Scope) -> Option<Node> {
        let uniform = self.steer_uniformly(scope);
        let inner = scope.nested(uniform).with_exit("break;", None);
        let (arms, step) = (self.random.between(2, 4), self.random.pick(&[1, 1, 2, 37]));
        let mut template = format!("switch (@ % {}u * {step}u) {{\n", arms + 1);
        let mut parts = vec![self.value(scope, UINT, uniform)];
        let default = self.random.up_to(arms);
        for arm in 0..arms {
            let label =
                if arm == default { "default".into() } else { format!("case {}", arm * step) };
            let end = if self.random.chance(70) { " break;" } else { "" };
            template += &format!("{label}: {{\n@\n}}{end}\n");
            let count = self.random.between(1, 2);
            parts.push(self.statements(&inner, count));
        }
        Some(Node::fixed(template + "}", parts))
    }

    pub(super) fn repeat(&mut self, scope: &Scope) -> Option<Node> {
        let uniform = self.steer_uniformly(scope);
        let mut inner =
            scope.nested(uniform).with_exit("break;", None).with_exit("continue;", None);
        let (index, i) = (self.index, self.name("i"));
        let mut trips = self.random.pick(&[2, 3, 4, 4, 4, 7]);
        // A loop that only its exits make divergent is as telling as one with a varying bound.
        let uniform_bound = uniform || self.random.chance(40);
        let limit = match self.random.chance(35) {
            true => trips.to_string(),
            false if scope.has_memory && trips >= SPAN && self.random.chance(30) => "stride".into(),
            false => format!("({index})(@ % {}u)", trips + 1),
        };
        let (mut open, mut close) =
            (format!("for ({index} {i} = 0; {i} < {limit}; {i}++) {{"), "}".into());
        let mut counter = Some(Counter { name: i.clone(), bound: trips, uniform: inner.converged });
        let input =
            self.random.pick_any(self.inputs.clone()).filter(|_| scope.has_memory && !uniform);
        match (self.random.up_to(9), input) {
            (0, _) => open = format!("for ({index} {i} = {limit}; {i}-- > 0;) {{"),
            (1, _) => open = format!("for ({index} {i} = {limit}; {i} < {trips}; {i} += 2) {{"),
            (2, _) => {
                open = format!("{{\n{index} {i} = {limit};\nwhile ({i} > 0) {{\n{i}--;");
                close = "}\n}".into();
            }
            (3, _) => {
                open = format!("{{\n{index} {i} = 0, {i}_end = {limit};\ndo {{");
                close = format!("}} while (++{i} < {i}_end);\n}}");
            }
            (4, Some((input, ty))) => {
                let n = self.count();
                open = format!("for ({index} {i} = id; {i} < {SPAN} * {n}; {i} += {n}) {{");
                inner.places.extend(vec![Place::new(format!("{input}[{i}]"), ty); 4]);
                (counter, trips) = (None, SPAN);
            }
            (5, Some((input, ty))) => {
                let (start, end) =
                    (format!("{input} + id * {SPAN}"), format!("({limit}) % {SPAN}"));
                open = format!(
                    "for (global const {ty} *{i} = {start}; {i} <= {start} + {end}; {i}++) {{"
                );
                inner.places.extend(vec![Place::new(format!("(*{i})"), ty); 4]);
                (counter, trips) = (None, SPAN);
            }
            _ => {}
        }
        if let Some(counter) = counter {
            inner.places.extend(vec![Place::new(&i, index.into()).uniform_if(counter.uniform); 2]);
            inner.counters.push(counter);
        }
        inner.trips *= trips;
        self.spend(&inner, 6);
        let site = self.site(scope, uniform_bound);
        let mut parts = self.fill(site, &open, UINT);
        parts.push(self.block(&inner));
        Some(Node::fixed(format!("{open}\n@\n{close}"), parts))
    }

    /// A block that a `goto` may leave from any depth.
    pub(super) fn skip(&mut self, scope: &Scope) -> Option<Node> {
        let (uniform, label) = (self.steer_uniformly(scope), self.name("done"));
        let inner = scope.nested(uniform).with_exit(&format!("goto {label};"), None);
        Some(Node::fixed(format!("{{\n@\n}}\n{label}:;"), vec![self.statements(&inner, 3)]))
    }

    /// Labelled blocks that jump among one another while fuel lasts: often an irreducible loop.
    pub(super) fn tangle(&mut self, scope: &Scope) -> Option<Node> {
        let (uniform, name) = (self.steer_uniformly(scope), self.name("knot"));
        let (blocks, fuel) = (self.random.between(2, 3), self.random.between(1, 4));
        let mut inner = scope.nested(uniform);
        inner.trips *= fuel + 1;
        inner.places.extend(vec![Place::new(&name, UINT).uniform_if(inner.converged); 3]);
        let entry = self.random.between(1, blocks - 1);
        let mut template = format!("{{\nuint {name} = {fuel};\nif (@) goto {name}_{entry};\n");
        let mut parts = vec![self.test(scope, uniform)];
        for block in 0..blocks {
            let next = if block == blocks - 1 { 0 } else { self.random.up_to(blocks - 1) };
            template += &format!("{name}_{block}: {{\n@\n}}\n");
            template += &format!("if ({name} > 0 && @) {{ {name}--; goto {name}_{next}; }}\n");
            let count = self.random.between(1, 2);
            parts.extend([self.statements(&inner, count), self.test(&inner, uniform)]);
        }
        Some(Node::fixed(template + "}", parts))
    }
}
