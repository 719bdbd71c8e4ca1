//! What work-groups do together in real kernels: reductions, scans, sorts and tiles.
//!
//! Each of these starts after a barrier, and ends with one.

use super::Generator;
use super::index::DEPTH;
use super::scope::{Counter, Place, Scope};
use super::synchronise::SharedArray;
use super::tree::Node;

impl Generator {
    /// Whether every group has the same size, and that is a power of two.
    pub(super) fn has_round_groups(&self) -> bool {
        self.shape.group_size().is_power_of_two() && !self.features.non_uniform_groups
    }

    pub(super) fn reduction(&mut self, array: &SharedArray) -> String {
        let (SharedArray { name, ty, .. }, barrier, index) = (array, array.barrier(), self.index);
        let half = self.shape.group_size().next_power_of_two() / 2;
        let is_round = self.has_round_groups();
        let inside = |at: &str| if is_round { String::new() } else { format!(" && {at} + s < n") };
        let at = self.random.weighted(&[(4, "lid"), (1, "2 * s * lid")]);
        let update = self.combine(*ty, &format!("{name}[{at}]"), &format!("{name}[{at} + s]"));
        let step = |test: String| format!("{{\nif ({test}) {update}\n{barrier}\n}}");
        let upwards = format!("for ({index} s = 1; s < n; s *= 2)");
        let halving = step(format!("lid < s{}", inside(at)));
        match self.random.up_to(5) {
            _ if at != "lid" => format!("{upwards} {}", step(format!("{at} + s < n"))),
            0 => format!("{upwards} {}", step(format!("lid % (2 * s) == 0{}", inside(at)))),
            1 if half <= 16 => {
                let unrolled = |s| format!("{{\nconst {index} s = {s};\n{halving}\n}}\n");
                (0..half.max(1).ilog2() + 1)
                    .rev()
                    .map(|step| unrolled(half.min(1 << step)))
                    .collect()
            }
            2 | 3 if is_round => format!("for ({index} s = n / 2; s > 0; s /= 2) {halving}"),
            _ => format!("for ({index} s = {half}; s > 0; s >>= 1) {halving}"),
        }
    }

    /// Hillis and Steele's scan, or Blelloch's.
    pub(super) fn scan(&mut self, array: &SharedArray) -> String {
        let (SharedArray { name, ty, .. }, barrier, index) = (array, array.barrier(), self.index);
        if !self.has_round_groups() || self.random.chance(50) {
            let update = self.combine(*ty, &format!("{name}[lid]"), "before");
            let (read, guard) = self.random.pick(&[
                (format!("{ty} before = lid >= s ? {name}[lid - s] : ({ty})(0);"), ""),
                (
                    format!("{ty} before;\nif (lid >= s) before = {name}[lid - s];"),
                    "if (lid >= s) ",
                ),
            ]);
            let step = format!("{read}\n{barrier}\n{guard}{update}\n{barrier}");
            return format!("for ({index} s = 1; s < n; s *= 2) {{\n{step}\n}}");
        }
        let update = self.combine(*ty, &format!("{name}[right]"), "kept");
        let pair = format!(
            "if (lid < s) {{\n{index} left = gap * (2 * lid + 1) - 1, right = left + gap;\n\
             {ty} kept = {name}[left];"
        );
        format!(
            "{{\n{index} gap = 1;\nfor ({index} s = n >> 1; s > 0; s >>= 1) {{\n\
             {pair}\n{update}\n}}\ngap *= 2;\n{barrier}\n}}\n\
             if (lid == 0) {name}[n - 1] = ({ty})(0);\n\
             for ({index} s = 1; s < n; s *= 2) {{\ngap >>= 1;\n{barrier}\n\
             {pair}\n{name}[left] = {name}[right];\n{update}\n}}\n}}\n}}\n{barrier}"
        )
    }

    /// A bitonic sort of scalars.
    pub(super) fn sort(&mut self, array: &SharedArray) -> String {
        let (SharedArray { name, ty, .. }, barrier, index) = (array, array.barrier(), self.index);
        let read = format!("{ty} a = {name}[one], b = {name}[other];");
        let swap = format!(
            "{read}\nif ((a > b) == ((one & run) == 0)) {{ {name}[one] = b; {name}[other] = a; }}"
        );
        let step = match self.random.up_to(2) {
            0 if self.has_round_groups() => format!(
                "{index} one = lid, other = lid ^ s;\n{read}\n{barrier}\n\
                 {name}[lid] = ((a > b) ^ (other < one) ^ ((one & run) != 0)) ? b : a;"
            ),
            1 => format!(
                "{index} one = 2 * lid - (lid & (s - 1)), other = one + s;\n\
                 if (other < n) {{\n{swap}\n}}"
            ),
            _ => format!(
                "{index} one = lid, other = lid ^ s;\nif (other > one && other < n) {{\n{swap}\n}}"
            ),
        };
        format!(
            "for ({index} run = 2; run <= n; run <<= 1) {{\n\
             for ({index} s = run >> 1; s > 0; s >>= 1) {{\n{step}\n{barrier}\n}}\n}}"
        )
    }

    /// A loop that fills a tile of local memory, and gathers a result from it.
    pub(super) fn tile(&mut self, scope: &Scope) -> Option<Node> {
        let ty = self.matrix.filter(|_| scope.outermost && !self.features.non_uniform_groups)?;
        let (index, size, columns) = (self.index, self.shape.group_size(), self.shape.local[0]);
        let [name, t, k, sum] = ["tile", "t", "k", "sum"].map(|prefix| self.name(prefix));
        let mut inner = scope.nested(true);
        inner.trips *= 3;
        inner.counters.push(Counter { name: t.clone(), bound: DEPTH, uniform: true });
        let (rows, halo) = (size / columns, self.random.between(1, size.min(4)));

        let (dimensions, fill, trips, cells) = if rows > 1 && self.random.chance(75) {
            let padded = columns + self.random.up_to(1);
            let cells = vec![
                format!("[ly][{k}]"),
                format!("[{k}][lx]"),
                format!("[{k}][ly % {columns}]"),
                format!("[lx % {rows}][ly % {columns}]"),
            ];
            (
                format!("[{rows}][{padded}]"),
                format!("{name}[ly][lx] = @;"),
                rows.min(columns),
                cells,
            )
        } else {
            let length = size + 2 * halo;
            let fill = self.random.pick(&[
                format!(
                    "for ({index} at = lid; at < {length}; at += n) {name}[at] = matrix[at + {t}];"
                ),
                format!(
                    "{name}[lid + {halo}] = @;\nif (lid < {halo}) {{\n{name}[lid] = @;\n\
                     {name}[lid + n + {halo}] = ({ty})(0);\n}}"
                ),
                format!(
                    "event_t copied = async_work_group_copy({name}, matrix + {t}, {length}, 0);\n\
                     wait_group_events(1, &copied);"
                ),
            ]);
            let cells = ["[lid + K]", "[lid + K]", "[K]", "[lid]", "[n - 1 - lid + K]"];
            let cells = cells.map(|cell| cell.replace('K', &k)).into();
            (format!("[{length}]"), fill, 2 * halo + 1, cells)
        };
        let mut parts = Vec::new();
        for _ in fill.matches('@') {
            let source = self.matrix_place(ty);
            parts.push(self.read(&inner, &source, ty));
        }
        inner.trips *= trips;
        let terms = [(); 2].map(|()| Place::new(format!("{name}{}", self.random.pick(&cells)), ty));
        let result = self.result_type(ty);
        parts.push(self.accumulate(&inner, &sum, result, &terms));
        parts.push(self.deliver(scope, &sum, result));
        self.spend(scope, 20);

        let tiles = self.random.pick(&["1", "3", "stride", "stride", "trips / 6"]);
        let barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
        let template = format!(
            "local {ty} {name}{dimensions};\n{result} {sum} = ({result})(0);\n\
             for ({index} {t} = 0; {t} < {tiles}; {t}++) {{\n{fill}\n{barrier}\n\
             for ({index} {k} = 0; {k} < {trips}; {k}++) @\n{barrier}\n}}\n@"
        );
        Some(Node::fixed(template, parts))
    }
}
