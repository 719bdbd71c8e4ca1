//! Moves one packet's share of a bundle between memory and vectors.
//!
//! Neighbouring bytes and shorts are first packed into words. Words are then moved by the best
//! means that their addresses allow: whole vectors, whole vectors and shuffles, a 16-byte row from
//! each lane and a transposition, or last of all a gather or scatter.

use std::ops::Range;

use adamant_ir::{BinaryOp, Builder, Compare, Isa, Memory, Op, Space, Type, Value, Values};

use super::bundles::{Bundle, Member};
use super::lanes::LaneOps;
use super::window::Window;
use crate::edit::Structured;
use crate::remarks::Access;

pub const ROW_BYTES: u64 = 16;

/// One or more members that are moved as one scalar.
struct Word {
    offset: i64,
    ty: Type,
    members: Range<usize>,
    /// What is to be stored.
    value: Option<Value>,
}

pub struct Transfer<'a> {
    isa: Isa,
    members: &'a [Member],
    words: Vec<Word>,
    mask: Value,
    lanes: u8,
    memory: Memory,
    is_store: bool,
}

/// The type of a vector that holds the offsets of lanes with this stride.
pub fn offset_type(stride: i64, lanes: u8) -> Type {
    if stride.unsigned_abs() < 1 << 24 { Type::I32 } else { Type::I64 }.with_lanes(lanes)
}

impl<'a> Transfer<'a> {
    /// `stored` has a vector for each member of a bundle of stores.
    pub fn new(
        builder: &mut Builder,
        isa: Isa,
        bundle: &'a Bundle,
        stored: &[Value],
        mask: Value,
        stride: Option<i64>,
    ) -> Self {
        let members = &bundle.members[..];
        let mut words: Vec<Word> = Vec::new();
        while let start = words.last().map_or(0, |word| word.members.end)
            && let Some(first) = members.get(start)
        {
            // Records of three, such as RGB pixels, are best shuffled apart as they are.
            let packs = first.ty.bytes() < 4
                && stride != Some(3 * first.ty.bytes() as i64)
                && !first.memory.volatile;
            let packed =
                packs.then(|| packed_word(&members[start..], bundle.is_store, stride)).flatten();
            let (count, mut ty) = packed.unwrap_or((1, first.ty));
            if let Some(last) =
                words.last().filter(|last| count == 1 && last.ty.bits() == ty.bits())
            {
                ty = last.ty;
            }
            let range = start..start + count;
            let value = bundle
                .is_store
                .then(|| pack(builder, &members[range.clone()], &stored[range.clone()], ty));
            words.push(Word { offset: first.offset, ty, members: range, value });
        }
        let memory = Memory { align: 1, ..members[0].memory };
        Self {
            isa,
            members,
            words,
            mask,
            lanes: builder.ty(mask).lanes,
            memory,
            is_store: bundle.is_store,
        }
    }

    /// Each member's vector, given those of the loaded words.
    pub fn unpack(&self, builder: &mut Builder, loaded: &[Value]) -> Values {
        let mut values = Values::new();
        for (word, &vector) in self.words.iter().zip(loaded) {
            for member in &self.members[word.members.clone()] {
                values.push(if word.ty.bits() == member.ty.bits() {
                    builder.bitcast(vector, member.ty)
                } else {
                    let bits = builder
                        .bitcast(vector, Type::int(word.ty.bytes()).expect("a word is a scalar"));
                    let shifted = builder.binary_const(
                        BinaryOp::LShr,
                        bits,
                        8 * (member.offset - word.offset) as u64,
                    );
                    builder.resize(shifted, member.ty, false)
                });
            }
        }
        values
    }

    /// Whether knowing a stride would save enough to pay for testing it.
    pub fn gains_from(&self, stride: i64) -> bool {
        match stride {
            0 => !self.is_store,
            _ => {
                self.is_contiguous(stride)
                    || self.vectors_spanned(stride).is_some()
                    || self.row_at(0).is_some()
            }
        }
    }

    /// How the lanes' words are moved when all are on, given their stride if they have one.
    pub fn access(&self, stride: Option<i64>) -> Access {
        match stride {
            Some(stride) if self.is_contiguous(stride) => Access::Contiguous,
            Some(stride) if self.vectors_spanned(stride).is_some() => Access::Shuffled,
            _ if self.row_at(0).or(self.pair_at(0)).is_some() => Access::Rows,
            _ => Access::Scattered,
        }
    }

    /// The window for lanes at these distances from `first`, if it beats a gather or a scatter.
    pub fn window(&self, builder: &Builder, first: Value, lanes: &[i64]) -> Option<Window> {
        let ty = self.words[0].ty;
        (!self.memory.volatile && self.words.iter().all(|word| word.ty == ty)).then_some(())?;
        let words: Vec<i64> = self.words.iter().map(|word| word.offset).collect();
        let window = Window::new(ty.with_lanes(self.lanes), &words, lanes)?;
        // Without masked stores of their own, processors can only blend in memory that is theirs.
        let can_skip = self.isa == Isa::Avx512 || builder.ty(first).space() == Some(Space::Local);
        let widest = if self.is_store && !can_skip { 1 } else { 2 };
        (window.spread() <= widest && (!self.is_store || window.is_one_to_one())).then_some(window)
    }

    pub fn through(&self, builder: &mut Builder, window: &Window, first: Value) -> Values {
        if !self.is_store {
            return window.load(builder, self.memory, first, self.mask);
        }
        let values: Values = self.words.iter().filter_map(|word| word.value).collect();
        window.store(builder, self.memory, [first, self.mask], &values);
        Values::new()
    }

    fn is_contiguous(&self, stride: i64) -> bool {
        self.words.iter().all(|word| word.ty.bytes() == stride.unsigned_abs())
    }

    /// How many whole vectors hold all the words, if shuffling those is the best way.
    fn vectors_spanned(&self, stride: i64) -> Option<usize> {
        let (first, last) = (self.words.first()?, self.words.last()?);
        let size = first.ty.bytes() as i64;
        let on_grid = self
            .words
            .iter()
            .all(|word| word.ty == first.ty && (word.offset - first.offset) % size == 0);
        let count = usize::try_from(stride / size)
            .ok()
            .filter(|_| on_grid && stride % size == 0 && last.offset - first.offset < stride)?;
        let rows_are_better = self.isa != Isa::Avx512 && self.row_at(0).is_some();
        let fills_gaps = self.is_store && self.words.len() != count;
        ((2..=4).contains(&count) && !rows_are_better && !fills_gaps).then_some(count)
    }

    /// How many words from this one on make a row.
    fn row_at(&self, index: usize) -> Option<usize> {
        let first = &self.words[index];
        let size = first.ty.bytes();
        let in_row = |(step, word): &(usize, &Word)| {
            word.ty == first.ty && word.offset == first.offset + (*step as u64 * size) as i64
        };
        let full = (ROW_BYTES / size) as usize;
        let count = self.words[index..].iter().take(full).enumerate().take_while(in_row).count();
        // The padding of a three-component vector may be read.
        let padded = count == 3
            && !self.is_store
            && u64::from(self.members[first.members.start].memory.align) >= ROW_BYTES;
        (size >= 4 && usize::from(self.lanes) >= full && (count == full || padded)).then_some(count)
    }

    /// Two if this word and the next make half a row, as a complex number does.
    fn pair_at(&self, index: usize) -> Option<usize> {
        let [first, second] = self.words.get(index..)?.first_chunk()?;
        (first.ty.bytes() == 4 && (second.ty, second.offset) == (first.ty, first.offset + 4))
            .then_some(2)
    }

    fn result_types(&self) -> Vec<Type> {
        self.words
            .iter()
            .filter(|_| !self.is_store)
            .map(|word| word.ty.with_lanes(self.lanes))
            .collect()
    }

    /// One load or store of a scalar or of consecutive lanes.
    fn plain(
        &self,
        builder: &mut Builder,
        (base, offset): (Value, i64),
        ty: Type,
        value: Option<Value>,
        mask: Option<Value>,
    ) -> Values {
        let args: Values =
            [builder.offset_const(base, offset)].into_iter().chain(value).chain(mask).collect();
        match value {
            Some(_) => builder.inst(Op::Store(self.memory), &args, &[]),
            None => builder.inst(Op::Load(self.memory), &args, &[ty]),
        }
    }

    /// `first` is the first lane's address. The result has a vector for each loaded word.
    pub fn strided(&self, builder: &mut Builder, first: Value, stride: i64) -> Values {
        if stride == 0 {
            return builder.if_any(self.mask, &self.result_types(), |builder| {
                let broadcast = |word: &Word| {
                    let value = self.plain(builder, (first, word.offset), word.ty, None, None)[0];
                    builder.splat(value, self.lanes)
                };
                self.words.iter().map(broadcast).collect()
            });
        }
        if self.is_contiguous(stride) {
            return self
                .words
                .iter()
                .flat_map(|word| self.contiguous(builder, word, first, stride < 0))
                .collect();
        }
        let in_part = |builder: &mut Builder| {
            let lanes: Vec<i64> =
                (0..self.lanes.into()).map(|lane: i64| lane.wrapping_mul(stride)).collect();
            let is_near = stride.unsigned_abs() <= 4 * ROW_BYTES && self.row_at(0).is_none();
            if let Some(window) = is_near.then(|| self.window(builder, first, &lanes)).flatten() {
                return self.through(builder, &window, first);
            }
            let offsets = builder.steps(offset_type(stride, self.lanes), stride);
            self.scattered(builder, first, offsets)
        };
        let Some(count) = self.vectors_spanned(stride) else { return in_part(builder) };
        let all = builder.all(self.mask);
        builder.choose(all, |builder| self.interleaved(builder, first, count), in_part)
    }

    fn contiguous(
        &self,
        builder: &mut Builder,
        word: &Word,
        first: Value,
        backwards: bool,
    ) -> Values {
        let lanes = usize::from(self.lanes);
        let turn = |builder: &mut Builder, vector| {
            if backwards { builder.shuffle(vector, vector, (0..lanes).rev()) } else { vector }
        };
        let lowest =
            word.offset - if backwards { (lanes as i64 - 1) * word.ty.bytes() as i64 } else { 0 };
        let (value, mask) =
            (word.value.map(|value| turn(builder, value)), turn(builder, self.mask));
        let is_own = builder.ty(first).space() == Some(Space::Private) && !self.memory.volatile;
        if let Some(value) = value.filter(|_| is_own && !backwards && self.isa != Isa::Avx512)
            && builder.function.as_const(mask).is_none()
        {
            // The other lanes' copies lie there, and masked stores are slow or missing.
            return builder.if_any(mask, &[], |builder| {
                let ty = builder.ty(value);
                let old = self.plain(builder, (first, lowest), ty, None, None)[0];
                let blend = builder.select(mask, value, old);
                self.plain(builder, (first, lowest), ty, Some(blend), None)
            });
        }
        let loaded =
            self.plain(builder, (first, lowest), word.ty.with_lanes(self.lanes), value, Some(mask));
        loaded.into_iter().map(|vector| turn(builder, vector)).collect()
    }

    /// All lanes are on, and their words lie in `count` consecutive vectors.
    fn interleaved(&self, builder: &mut Builder, first: Value, count: usize) -> Values {
        let (lanes, start, ty) = (usize::from(self.lanes), self.words[0].offset, self.words[0].ty);
        let place = |element: usize| (first, start + element as i64 * ty.bytes() as i64);
        let vector_type = ty.with_lanes(self.lanes);
        if self.is_store {
            let values: Values = self.words.iter().filter_map(|word| word.value).collect();
            for from in (0..count).map(|index| index * lanes) {
                let value = builder.permute(
                    &values,
                    (from..from + lanes).map(|element| (element % count, element / count)),
                );
                self.plain(builder, place(from), vector_type, Some(value), None);
            }
            return Values::new();
        }
        // The last vector is moved back so as to end with the last word: nothing beyond is read.
        let column = |word: &Word| (word.offset - start) as usize / ty.bytes() as usize;
        let end = (lanes - 1) * count + self.words.iter().map(column).max().unwrap_or(0) + 1;
        let starts: Vec<usize> = (0..count).map(|index| (index * lanes).min(end - lanes)).collect();
        let vectors: Values = starts
            .iter()
            .flat_map(|&from| self.plain(builder, place(from), vector_type, None, None))
            .collect();
        let find = |element: usize| (element / lanes, element - starts[element / lanes]);
        let pick = |word| {
            builder.permute(&vectors, (0..lanes).map(|lane| find(lane * count + column(word))))
        };
        self.words.iter().map(pick).collect()
    }

    /// Each lane's address is `base` plus its own offset.
    pub fn scattered(&self, builder: &mut Builder, base: Value, offsets: Value) -> Values {
        let mut loaded = Values::new();
        let mut index = 0;
        while let Some(word) = self.words.get(index) {
            let base = builder.offset_const(base, word.offset);
            if word.ty.bytes() < 4 && !self.is_store && !self.memory.volatile {
                let fits = |next: &&Word| next.offset + next.ty.bytes() as i64 <= word.offset + 4;
                let count = self.words[index..].iter().take_while(fits).count();
                loaded.extend(self.small_words(
                    builder,
                    &self.words[index..index + count],
                    base,
                    offsets,
                ));
                index += count;
                continue;
            }
            let count = self.row_at(index).or(self.pair_at(index));
            let ty = word.ty.with_lanes(self.lanes);
            loaded.extend(match (count, word.value) {
                (Some(count), _) => {
                    let (words, types) = (
                        &self.words[index..index + count],
                        vec![ty; if self.is_store { 0 } else { count }],
                    );
                    builder.if_any(self.mask, &types, |builder| {
                        self.rows(builder, words, base, offsets)
                    })
                }
                (None, Some(value)) => {
                    builder.inst(Op::Scatter(self.memory), &[base, offsets, value, self.mask], &[])
                }
                (None, None) => {
                    builder.inst(Op::Gather(self.memory), &[base, offsets, self.mask], &[ty])
                }
            });
            index += count.unwrap_or(1);
        }
        loaded
    }

    /// Gathers words that span at most four bytes, by one 32-bit gather. It starts at the aligned
    /// address below them if they fit from there, so it reads no aligned word that they do not touch.
    fn small_words(
        &self,
        builder: &mut Builder,
        words: &[Word],
        base: Value,
        offsets: Value,
    ) -> Values {
        let (first, last) = (&words[0], &words[words.len() - 1]);
        let span = (last.offset - first.offset) as u64 + last.ty.bytes();
        let (ty, address) = (builder.ty(offsets), builder.bitcast(base, Type::I64));
        let address = builder.resize(address, ty.lane(), false);
        let address = builder.splat(address, self.lanes);
        let addresses = builder.binary(BinaryOp::Add, address, offsets);
        let mut before = builder.binary_const(BinaryOp::And, addresses, 3);
        let (fits, zero) =
            (builder.compare_const(Compare::SLe, before, 4 - span), builder.constant(ty, 0));
        before = builder.select(fits, before, zero);

        let starts = builder.binary(BinaryOp::Sub, offsets, before);
        let whole = builder.value(
            Op::Gather(self.memory),
            &[base, starts, self.mask],
            Type::I32.with_lanes(self.lanes),
        );
        let before = builder.resize(before, Type::I32, false);
        let skipped = builder.binary_const(BinaryOp::Shl, before, 3);
        let wanted = builder.binary(BinaryOp::LShr, whole, skipped);
        let own = |word: &Word| {
            let shifted = builder.binary_const(
                BinaryOp::LShr,
                wanted,
                8 * (word.offset - first.offset) as u64,
            );
            builder.resize(shifted, word.ty, false)
        };
        words.iter().map(own).collect()
    }

    /// Moves 8 or 16 bytes for each lane. Vector `i` of the square holds the rows of lanes `i`,
    /// `i + width`, …, so that the transposition never crosses a 16-byte boundary.
    fn rows(&self, builder: &mut Builder, words: &[Word], base: Value, offsets: Value) -> Values {
        let (lanes, width) = (usize::from(self.lanes), words.len().next_power_of_two());
        let row_type = words[0].ty.with_lanes(width as u8);
        let offsets = builder.fill_inactive(offsets, self.mask);
        if self.is_store {
            let columns = words
                .iter()
                .filter_map(|word| Some(builder.fill_inactive(word.value?, self.mask)))
                .collect();
            let square = transpose(builder, columns);
            for lane in 0..lanes {
                let (vector, from) = (square[lane % width], lane / width * width);
                let (row, pointer) = (
                    builder.shuffle(vector, vector, from..from + width),
                    builder.lane_address(base, offsets, lane),
                );
                self.plain(builder, (pointer, 0), row_type, Some(row), None);
            }
            return Values::new();
        }
        let mut square = Values::new();
        for first in 0..width {
            let load = |lane| {
                let pointer = builder.lane_address(base, offsets, lane);
                self.plain(builder, (pointer, 0), row_type, None, None)[0]
            };
            let mut pieces: Vec<Value> = (first..lanes).step_by(width).map(load).collect();
            while pieces.len() > 1 {
                let length = 2 * usize::from(builder.ty(pieces[0]).lanes);
                pieces = pieces
                    .chunks(2)
                    .map(|pair| builder.shuffle(pair[0], pair[1], 0..length))
                    .collect();
            }
            square.push(pieces[0]);
        }
        transpose(builder, square).into_iter().take(words.len()).collect()
    }
}

/// How many of these small members make the next word, and its type.
fn packed_word(members: &[Member], is_store: bool, stride: Option<i64>) -> Option<(usize, Type)> {
    let first = members[0];
    let word = |ty: Type| {
        let end = first.offset + ty.bytes() as i64;
        let inside =
            members.iter().take_while(|member| member.offset + member.ty.bytes() as i64 <= end);
        let (count, filled) =
            inside.fold((0, 0), |(count, filled), member| (count + 1, filled + member.ty.bytes()));
        // What shares an aligned word with a member may be read, though not written.
        let is_readable = !is_store
            && u64::from(first.memory.align) >= ty.bytes()
            && stride != Some(first.ty.bytes() as i64);
        let straddles = members.get(count).is_some_and(|next| next.offset < end);
        (filled == ty.bytes() || (is_readable && !straddles)).then_some((count, ty))
    };
    word(Type::I32).or_else(|| word(Type::I16))
}

fn pack(builder: &mut Builder, members: &[Member], values: &[Value], ty: Type) -> Value {
    if let [only] = values {
        return builder.bitcast(*only, ty);
    }
    let place = |(member, &value): (&Member, _)| {
        let wide = builder.resize(value, ty, false);
        builder.binary_const(BinaryOp::Shl, wide, 8 * (member.offset - members[0].offset) as u64)
    };
    let placed: Values = members.iter().zip(values).map(place).collect();
    builder.combine(BinaryOp::Or, &placed)
}

/// Transposes each 2 × 2 or 4 × 4 square that the vectors hold side by side.
fn transpose(builder: &mut Builder, vectors: Values) -> Values {
    let (lanes, width) = (usize::from(builder.ty(vectors[0]).lanes), vectors.len());
    // Alternates runs of `run` lanes from the low or the high half of each row of two vectors.
    let mut unpack = |a, b, run: usize| {
        [0, width / 2].map(|half| {
            let pick = |lane: usize| {
                let (row, at) = (lane / width * width, lane % width);
                (at / run % 2) * lanes + row + half + at / (2 * run) * run + at % run
            };
            builder.shuffle(a, b, (0..lanes).map(pick))
        })
    };
    let upper = unpack(vectors[0], vectors[1], 1);
    if width == 2 {
        return upper.into_iter().collect();
    }
    let lower = unpack(vectors[2], vectors[3], 1);
    (0..2).flat_map(|half| unpack(upper[half], lower[half], 2)).collect()
}
