//! Moves words that lie close together, at known places, by a few masked vectors and shuffles.

use adamant_ir::{BinaryOp, Builder, Memory, Op, Type, Value, Values};

use super::lanes::LaneOps;

/// The consecutive elements of memory that hold every lane's words.
pub struct Window {
    ty: Type,
    /// The bytes from the first lane's address to the first element.
    start: i64,
    /// For each word, each lane's element.
    places: Vec<Vec<usize>>,
    vectors: usize,
}

impl Window {
    const MOST_VECTORS: usize = 4;

    /// `ty` is the type of each word's vector. Words and lanes are given by their byte offsets.
    pub fn new(ty: Type, words: &[i64], lanes: &[i64]) -> Option<Self> {
        let size = ty.bytes() as i64;
        let start = words.iter().min()? + lanes.iter().min()?;
        let element = |bytes: i64| (bytes % size == 0).then_some((bytes / size) as usize);
        let places = |word: &i64| lanes.iter().map(|lane| element(word + lane - start)).collect();
        let places: Vec<Vec<usize>> = words.iter().map(places).collect::<Option<_>>()?;
        let vectors = places.iter().flatten().max()? / lanes.len() + 1;
        (vectors <= Self::MOST_VECTORS).then_some(Self { ty, start, places, vectors })
    }

    /// The vectors that it moves for each word.
    pub fn spread(&self) -> usize {
        self.vectors.div_ceil(self.places.len())
    }

    /// Whether no two lanes or words share an element.
    pub fn is_one_to_one(&self) -> bool {
        (0..self.vectors * self.lanes()).all(|element| self.users(element).count() <= 1)
    }

    fn lanes(&self) -> usize {
        self.ty.lanes.into()
    }

    /// The words and lanes that lie at an element.
    fn users(&self, element: usize) -> impl Iterator<Item = (usize, usize)> {
        self.places.iter().enumerate().flat_map(move |(word, places)| {
            let lanes = places.iter().enumerate().filter(move |&(_, &place)| place == element);
            lanes.map(move |(lane, _)| (word, lane))
        })
    }

    fn elements(&self, vector: usize) -> std::ops::Range<usize> {
        vector * self.lanes()..(vector + 1) * self.lanes()
    }

    /// A vector's address, and the mask of its elements that some lane that is on uses.
    fn place(&self, builder: &mut Builder, first: Value, mask: Value, vector: usize) -> [Value; 2] {
        let none = builder.constant(builder.ty(mask), 0);
        let deepest = self.elements(vector).map(|element| self.users(element).count()).max();
        let layers = (0..deepest.unwrap_or(0)).map(|layer| {
            let pick = |element| self.users(element).nth(layer).map_or(self.lanes(), |user| user.1);
            builder.shuffle(mask, none, self.elements(vector).map(pick))
        });
        let layers: Values = layers.chain([none]).collect();
        let bytes = self.start + (self.elements(vector).start as u64 * self.ty.bytes()) as i64;
        [builder.offset_const(first, bytes), builder.combine(BinaryOp::Or, &layers)]
    }

    /// Gives a vector for each word.
    pub fn load(&self, builder: &mut Builder, memory: Memory, first: Value, mask: Value) -> Values {
        let load = |vector| {
            let place = self.place(builder, first, mask, vector);
            builder.value(Op::Load(memory), &place, self.ty)
        };
        let (vectors, lanes): (Values, _) = ((0..self.vectors).map(load).collect(), self.lanes());
        let pick = |places: &Vec<usize>| {
            builder.permute(&vectors, places.iter().map(|place| (place / lanes, place % lanes)))
        };
        self.places.iter().map(pick).collect()
    }

    /// The window must be one to one.
    pub fn store(
        &self,
        builder: &mut Builder,
        memory: Memory,
        [first, mask]: [Value; 2],
        words: &[Value],
    ) {
        for vector in 0..self.vectors {
            let [pointer, mask] = self.place(builder, first, mask, vector);
            let pick = |element| self.users(element).next().unwrap_or((0, 0));
            let value = builder.permute(words, self.elements(vector).map(pick));
            builder.effect(Op::Store(memory), &[pointer, value, mask]);
        }
    }
}
