//! The long loops of numerical kernels: products, filters, sparse rows and searches.

use super::Generator;
use super::index::DEPTH;
use super::scope::{Counter, Place, Scope};
use super::statement::fold;
use super::tree::Node;
use crate::case::Element;

/// The most elements in a row of the sparse matrix.
pub(super) const LONGEST_ROW: u64 = 9;

impl Generator {
    /// A loop with few other ways out, which gathers a result from `matrix`.
    pub(super) fn sweep(&mut self, scope: &Scope) -> Option<Node> {
        let matrix = self.matrix.filter(|_| scope.has_memory)?;
        if scope.trips * DEPTH * self.shape.items() > 150_000 {
            return None;
        }
        let (index, k) = (self.index, self.name("k"));
        let (is_sparse, escapes) = (self.random.chance(20), self.random.chance(15));
        let mut inner = scope.nested(!is_sparse && !escapes);
        inner = inner.with_exit("break;", None).with_exit("continue;", None);
        inner.trips *= if is_sparse { LONGEST_ROW } else { DEPTH };

        let also = if escapes { " && @" } else { "" };
        let (head, terms) = if is_sparse {
            let row = self.random.pick(&["id", "id", "x", "id / 2"]);
            let head = format!("{k} = starts[{row}]; {k} < starts[{row} + 1]{also}; {k}++");
            let terms = [format!("matrix[{k}]"), format!("matrix[links[{k}]]")];
            (head, terms.map(|term| Place::new(term, matrix)))
        } else {
            let constant = self.random.pick(&[3, 5, 8, 16, DEPTH]).to_string();
            let bound = self.random.weighted(&[(7, "trips".into()), (3, constant)]);
            let head = self.random.weighted(&[
                (8, format!("{k} = 0; {k} < {bound}{also}; {k}++")),
                (2, format!("{k} = 0; {k} < {bound}{also}; {k} += stride")),
                (1, format!("{k} = stride; {k} < {bound}{also}; {k} += 2")),
                (1, format!("{k} = 1; {k} < {bound}{also}; {k} <<= 1")),
                (1, format!("{k} = 0; {k} != {bound}{also}; ++{k}")),
                (1, format!("{k} = {bound}; {k}-- > 0{also};")),
            ]);
            inner.counters.push(Counter {
                name: k.clone(),
                bound: DEPTH,
                uniform: inner.converged,
            });
            let terms = [(); 2].map(|()| self.matrix_place(matrix));
            let at = |term: Place| Place::new(term.template.replace('#', &k), term.ty);
            (head, terms.map(at))
        };
        inner.places.push(Place::new(&k, index.into()).uniform_if(inner.converged));

        let (ty, sum) = (self.result_type(matrix), self.name("sum"));
        let mut parts = vec![self.value(scope, ty, false)];
        let with_sum = scope.with_places([Place::new(&sum, ty)], 6);
        parts.extend(escapes.then(|| self.test(&with_sum, false)));
        let mut body = vec![self.accumulate(&inner, &sum, ty, &terms)];
        // Programs also gather results straight into memory.
        if let Some(cell) = self.output(scope, ty).filter(|_| self.random.chance(30)) {
            body.push(self.accumulate(&inner, &cell.template.replace('#', "0"), ty, &terms));
        }
        let more = self.random.weighted(&[(5, 0), (3, 1), (1, 2)]);
        let inner = inner.with_places(terms.into_iter().chain([Place::new(&sum, ty)]), 5);
        body.push(self.statements(&inner, more));
        parts.extend([Node::block(body), self.deliver(scope, &sum, ty)]);
        Some(Node::fixed(
            format!("{{\n{ty} {sum} = @;\nfor ({index} {head}) {{\n@\n}}\n@\n}}"),
            parts,
        ))
    }

    /// A binary search, whose trips differ from lane to lane.
    pub(super) fn search(&mut self, scope: &Scope) -> Option<Node> {
        let matrix = self.matrix.filter(|ty| scope.has_memory && ty.width == 1)?;
        let (index, low) = (self.index, self.name("low"));
        let end = self.random.pick(&["count", "trips", "id", "x + 7"]);
        let template = format!(
            "{{\n{index} {low} = 0, high = {end};\n{matrix} key = @;\nwhile ({low} < high) {{\n\
             {index} middle = ({low} + high) / 2;\n\
             if (matrix[middle] < key) {low} = middle + 1; else high = middle;\n}}\n@\n}}"
        );
        self.spend(scope, 20);
        let parts = vec![self.value(scope, matrix, false), self.deliver(scope, &low, index.into())];
        Some(Node::fixed(template, parts))
    }

    pub(super) fn result_type(&mut self, terms: Element) -> Element {
        if self.random.chance(70) { terms } else { self.any_type() }
    }

    /// A statement that takes two terms into a running result.
    pub(super) fn accumulate(
        &mut self,
        scope: &Scope,
        sum: &str,
        ty: Element,
        terms: &[Place; 2],
    ) -> Node {
        let [first, second] = terms.each_ref().map(|term| self.read(scope, term, ty));
        let term = match self.random.up_to(5) {
            0 => first,
            1 => {
                let varied = scope.with_places(terms.clone(), 8);
                self.value(&varied, ty, false)
            }
            _ => Node::fixed(self.arithmetic(ty, "*"), vec![first, second]),
        };
        let update = self.combine(ty, sum, "@");
        Node::fixed(update, vec![term])
    }

    /// A statement that combines an operand into a target, and cannot overflow.
    pub(super) fn combine(&mut self, ty: Element, target: &str, operand: &str) -> String {
        match self.random.up_to(5) {
            0 if !ty.scalar.is_float() => {
                format!("{target} = {}({target}, {operand});", self.random.pick(&["min", "max"]))
            }
            _ if ty.scalar.is_signed() => {
                let sum = self.arithmetic(ty, "+").replacen('@', target, 1);
                format!("{target} = {};", sum.replace('@', operand))
            }
            _ => format!("{target} += {operand};"),
        }
    }

    /// One of the work-item's own cells of global memory.
    fn output<'s>(&mut self, scope: &'s Scope, ty: Element) -> Option<&'s Place> {
        let suits = |place: &&Place| {
            place.space == Some("global") && place.ty == ty && !place.template.contains('@')
        };
        self.random.pick_any(scope.places.iter().filter(suits))
    }

    /// Stores a result in one of the work-item's own cells, or folds it into the hash.
    pub(super) fn deliver(&mut self, scope: &Scope, name: &str, ty: Element) -> Node {
        match self.output(scope, ty) {
            Some(place) if self.random.chance(60) => {
                let site = self.site(scope, false);
                let (target, indices) = self.locate(site, place);
                Node::fixed(format!("{target} = {name};"), indices)
            }
            _ => fold(Node::text(name), ty),
        }
    }
}
