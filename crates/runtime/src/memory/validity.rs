//! Which copies of an object hold the latest value of each of its bytes.

use std::collections::BTreeMap;
use std::ops::Range;

/// One bit for each place. None is set for bytes that have never been written.
pub type Holders = u64;

/// The holders of the bytes from each offset up to the next. Neighbours differ.
pub struct Validity(BTreeMap<u64, Holders>);

impl Validity {
    pub fn new(holders: Holders) -> Self {
        Self([(0, holders)].into())
    }

    fn at(&self, offset: u64) -> Holders {
        self.0.range(..=offset).next_back().map_or(0, |(_, &holders)| holders)
    }

    /// Cuts a range, which is not empty, into pieces that each have the same holders throughout.
    pub fn pieces(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, Holders)> {
        let inner = self.0.range(range.start + 1..range.end).map(|(&start, _)| start);
        let starts = [range.start].into_iter().chain(inner.clone());
        starts.zip(inner.chain([range.end])).map(|(start, end)| (start..end, self.at(start)))
    }

    pub fn set(&mut self, range: Range<u64>, holders: Holders) {
        if self.pieces(range.clone()).all(|piece| piece.1 == holders) {
            return;
        }
        let (before, after) =
            (range.start.checked_sub(1).map(|it| self.at(it)), self.at(range.end));
        self.0.extract_if(range.start..=range.end, |_, _| true).for_each(drop);
        self.0.extend((before != Some(holders)).then_some((range.start, holders)));
        self.0.extend((after != holders).then_some((range.end, after)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_table_of_every_byte() {
        let (mut random, mut validity, mut bytes) =
            (fastrand::Rng::with_seed(1), Validity::new(1), [1; 24]);
        for _ in 0..500 {
            let (start, holders) = (random.usize(..24), random.u64(..3));
            let end = random.usize(start + 1..=24);
            validity.set(start as u64..end as u64, holders);
            bytes[start..end].fill(holders);
            let pieces = validity.pieces(3..24).map(|(it, holders)| vec![holders; it.count()]);
            assert!(pieces.eq(bytes[3..].chunk_by(|a, b| a == b)));
        }
    }
}
