//! The ways in which kernels index their buffers.

use super::Generator;
use super::scope::Place;
use crate::case::Element;

/// The least elements of an input for each work-item.
pub(super) const SPAN: u64 = 4;

/// The elements of `matrix` for each work-item, and so the most trips of a loop over it.
pub(super) const DEPTH: u64 = 20;

/// The least length of an input: enough for any 8-bit index.
pub(super) const SHORTEST_INPUT: u64 = 256;

impl Generator {
    pub(super) fn input_length(&self, each: u64) -> u64 {
        (self.shape.items() * each).max(SHORTEST_INPUT)
    }

    /// An element of a buffer that is only read.
    pub(super) fn input_place(&mut self, name: &str, ty: Element) -> Place {
        let (length, n) = (self.input_length(SPAN), self.count());
        let (k, stride) = (self.random.between(1, 40), self.random.between(2, SPAN));
        let element = |index: String| Place::new(format!("{name}[{index}]"), ty).below(SPAN);
        let guarded = |test: String, index: String| {
            Place::new(format!("({ty})({test} ? {name}[{index}] : ({ty})(0))"), ty).below(SPAN)
        };
        let width = self.random.pick(&[2, 3, 4]);
        let mask = self.random.pick(&[7, 15, 31, 63, 255]);
        match self.random.up_to(29) {
            0..=3 => element("id".into()),
            4 => element(format!("x + {} == 2 * x ? 0 : id", k % 8)),
            5 => element("id + #".into()),
            6 => element(format!("id + # * {n}")),
            7 => element(format!("id * {stride} + #")).below(stride),
            8 => element(self.random.pick(&["id * stride", "id * stride + # % stride"]).into()),
            9 => element(format!("{n} - 1 - id")),
            10 => element(format!("clamp((int)id + (int)# - {}, 0, (int){n} - 1)", k % 5)),
            11 => element(self.random.pick(&[
                format!("min((uint)id + {k}u, (uint){n} - 1u)"),
                format!("max((int)id - {k}, 0)"),
                format!("id > 0 ? id - 1 : {n} - 1"),
                format!("id + 1 < {n} ? id + 1 : id"),
            ])),
            12 => element(self.random.pick(&[format!("(id + {k}) % {n}"), "id % stride".into()])),
            13 => element(format!("(id + {k}) & {mask}")),
            14 => element(self.random.pick(&[
                format!("(uchar)(id + {})", 256 - k),
                format!("(char)(id + {}) + 128", 128 - k),
                format!("(ushort)(id + {}) % 256", 65536 - k),
                format!("((ulong)((uint)id - {k}u) + {k}) % {length}"),
                format!("((long)(int)((uint)id + {}u) + 0x80000000L) % {length}", (1 << 31) - k),
            ])),
            15 => element(self.random.pick(&["id / 2", "id >> 2", "id / stride", "x", "y"]).into()),
            16 | 17 => element(self.nearby("id")),
            18 | 19 => element(self.neighbour()),
            20 => element(self.transposed()),
            21 => element(format!("@ % {length}u")).uniform_if(true),
            22 | 23 => element(format!("@ & {mask}u")).uniform_if(true),
            24 => element("#".into()).uniform_if(true),
            25 => guarded(format!("id >= {k}"), format!("id - {k}")),
            // Where the guard fails, the address is far outside the buffer.
            26 => {
                guarded(format!("id < {}", k % 3 + 1), format!("id + id / {} * 99999", k % 3 + 1))
            }
            27 if ty.width == 1 => {
                Place::new(format!("vload{width}(id, {name})"), Element { width, ..ty })
            }
            28 if ty.width == 1 => {
                Place::new(format!("vload{width}(0, {name} + id)"), Element { width, ..ty })
            }
            _ => guarded(format!("id + {k} < {n}"), format!("id + {k}")),
        }
    }

    /// Two scalars with a gap between them, where the records of neighbouring rows interleave.
    pub(super) fn gapped_pair(&mut self, name: &str, ty: Element) -> Place {
        let pair = self.random.pick(&["xz", "xw", "xw"]);
        let template = format!("vload4(0, {name} + 2 * ({})).{pair}", self.transposed());
        Place::new(template, Element { width: 2, ..ty })
    }

    /// An index in the same aligned block of at most 64 as `id`, or of `2 * id`, as butterflies have.
    pub(super) fn nearby(&mut self, id: &str) -> String {
        let block = 2 << self.random.up_to(4);
        let (mask, k) = (block - 1, self.random.between(1, block - 1));
        self.random.pick(&[
            format!("{id} ^ {k}"),
            format!("{id} ^ {}", block / 2),
            format!("{id} ^ (1 << #)"),
            format!("{id} ^ stride"),
            format!("{id} & ~{mask}"),
            format!("{id} | {mask}"),
            format!("({id} & ~{mask}) + (({id} + {k}) & {mask})"),
            format!("{id} / {block} * {block} + {mask} - {id} % {block}"),
            format!("2 * {id} - ({id} & {mask})"),
            format!("2 * {id} - ({id} & {mask}) + {block}"),
            format!("({id} >> 1) + ({id} & 1) * {block}"),
        ])
    }

    /// A cell of a stencil, whose edges are clamped, reflected or wrap round.
    fn neighbour(&mut self) -> String {
        let [width, height] = [self.width(), self.height()];
        let [column, row] = [("x", &width), ("y", &height)].map(|(at, size)| {
            self.random.pick(&[
                at.into(),
                format!("max((int){at} - 1, 0)"),
                format!("min((int){at} + 1, (int){size} - 1)"),
                format!("clamp((int){at} + (int)# - 1, 0, (int){size} - 1)"),
                format!("({at} + 1) % {size}"),
                format!("({at} + {size} - 1) % {size}"),
                format!("({at} < 1 ? {at} - 1 + {size} : {at} - 1)"),
                format!("({at} + 1 >= {size} ? {at} + 1 - {size} : {at} + 1)"),
                format!("({at} < {size} / 4 ? {size} / 4 - {at} : {at} - {size} / 4)"),
                format!("(int)abs((int){at} - (int){size} / 4)"),
                format!("min((int){at} + (int){size} / 4, 2 * (int){size} - 2 - (int){at} - (int){size} / 4)"),
            ])
        });
        format!("{row} * {width} + {column}")
    }

    fn transposed(&mut self) -> String {
        format!("x * {} + y", self.height())
    }

    /// An element of `matrix`, at an index that a loop can walk.
    pub(super) fn matrix_place(&mut self, ty: Element) -> Place {
        let [n, width] = [self.count(), self.width()];
        let row = self.random.pick(&["trips".into(), DEPTH.to_string()]);
        let index = self.random.weighted(&[
            (5, format!("# * {n} + id")),
            (3, format!("# * {width} + x")),
            (3, format!("y * {row} + #")),
            (1, format!("x * {row} + #")),
            (2, format!("id * {row} + #")),
            (2, "id + #".into()),
            (2, "#".into()),
            (1, "id + # * stride".into()),
            (1, "id ^ #".into()),
            (1, format!("(id + #) % {n}")),
            (1, format!("clamp((int)id + (int)# - 4, 0, (int){n} - 1)")),
            (1, format!("links[# * {n} + id]")),
        ]);
        if ty.width == 1 && self.random.chance(8) {
            let width = self.random.pick(&[4, 8, 16]);
            return Place::new(format!("vload{width}(id, matrix)"), Element { width, ..ty });
        }
        Place::new(format!("matrix[{index}]"), ty).below(DEPTH).uniform_if(index == "#")
    }

    /// An index that gives each work-item so many cells of its own.
    pub(super) fn owned_index(&mut self, each: u64) -> String {
        let (n, k) = (self.count(), self.random.between(1, 40));
        let block = 1 << self.shape.items().trailing_zeros().min(5);
        let transposed = self.transposed();
        self.random.weighted(&[
            (6, format!("id + # * {n}")),
            (4, format!("id * {each} + #")),
            (1, format!("{n} - 1 - id + # * {n}")),
            (1, format!("(id + {k}) % {n} + # * {n}")),
            (1, format!("(id ^ {}) + # * {n}", k % block)),
            (2, format!("{transposed} + # * {n}")),
            // The factor is a prime above any count, so this is a permutation.
            (1, format!("id * 10007 % {n} * {each} + #")),
        ])
    }
}
