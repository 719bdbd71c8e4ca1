//! Straight runs of loads and stores of mixed widths, within a record that one work-item owns.
//!
//! A compiler may gather neighbouring accesses into wide ones, and must not move any past another
//! that shares a byte with it.

use super::Generator;
use super::launch::{MARGIN, Parameter};
use super::scope::{Scope, UINT};
use super::tree::Node;

/// The members of `Words`, with the type and the size of their elements.
const VIEWS: [(&str, &str, u64); 4] =
    [("b", "uchar", 1), ("s", "ushort", 2), ("w", "uint", 4), ("l", "ulong", 8)];

impl Generator {
    pub(super) fn words_buffer(&mut self, parameters: &mut Vec<Parameter>) {
        let bytes = self.random.pick(&[8, 16, 24, 32]);
        let buffer = self.buffer("words", UINT, self.shape.items() * bytes / 4 + MARGIN);
        self.pass(parameters, "global Words *", "words", buffer);
        self.record_bytes = Some(bytes);
    }

    pub(super) fn words_type(&self) -> Option<Node> {
        let bytes = self.record_bytes?;
        let members = VIEWS.map(|(name, ty, size)| format!("{ty} {name}[{}];", bytes / size));
        Some(Node::text(format!("typedef union {{ {} }} Words;", members.join(" "))))
    }

    pub(super) fn field_run(&mut self, scope: &Scope) -> Option<Node> {
        let bytes = self.record_bytes.filter(|_| scope.has_memory)?;
        let (room, own) = (self.name("room"), self.name("own"));
        let copied = |space: &str, length: u64, index: &str| {
            let start = format!(
                "{space} Words {room}[{length}];\n{space} Words *{own} = &{room}[{index}];\n\
                 *{own} = words[id];"
            );
            (start, format!("words[id] = *{own};"))
        };
        let (start, end) = match self.random.up_to(5) {
            0 => copied("private", 2, "id & 1"),
            1 | 2 if scope.outermost && self.features.groups => {
                copied("local", self.shape.group_size(), "lid")
            }
            _ => (format!("global Words *{own} = &words[id];"), String::new()),
        };

        let (mut lines, mut values) = (vec![start], vec!["(uint)id".to_owned()]);
        let count = self.random.between(4, 9);
        for _ in 0..count {
            let (view, ty, size) = VIEWS[self.random.weighted(&[(3, 0), (2, 1), (6, 2), (1, 3)])];
            let field = format!("{own}->{view}[{}]", self.random.up_to(bytes / size - 1));
            if self.random.chance(50) {
                let (value, step) = (self.random.pick(&values), self.random.bits() as u32);
                lines.push(format!("{field} = ({ty})({value} + {step}u);"));
            } else {
                let name = self.name("field");
                lines.push(format!("uint {name} = (uint){field};"));
                values.push(name);
            }
        }
        lines.extend(values[1..].iter().map(|value| format!("h = h * 31u + {value};")));
        lines.push(end);
        self.spend(scope, 3 * count);
        Some(Node::block(lines.into_iter().map(Node::text).collect()))
    }
}
