//! The maps that the build script prepares. They hold offsets rather than pointers, so loading the
//! program costs nothing for them, and only the value asked for is decoded.

use std::marker::PhantomData;

use adamant_ir::{FuncId, Function, Global};
use adamant_sema::Prototype;
use serde::de::DeserializeOwned;

pub struct Table<V> {
    /// For each entry, in the order of the keys: where its key starts, its key's length, and where
    /// its value starts, as little-endian words.
    index: &'static [[[u8; 4]; 3]],
    keys: &'static [u8],
    values: &'static [u8],
    value_type: PhantomData<fn() -> V>,
}

macro_rules! table {
    ($name:literal) => {
        Table {
            index: table!($name, "index").as_chunks().0.as_chunks().0,
            keys: table!($name, "keys"),
            values: table!($name, "values"),
            value_type: PhantomData,
        }
    };
    ($name:literal, $part:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".", $part))
    };
}

/// By the name that a program uses.
pub static OVERLOADS: Table<Vec<Prototype>> = table!("overloads");
/// By the symbol of a prototype.
pub static SYMBOLS: Table<FuncId> = table!("symbols");
/// These two go by the little-endian id that the library's own code uses.
pub static FUNCTIONS: Table<Function> = table!("functions");
pub static GLOBALS: Table<Global> = table!("globals");

impl<V: DeserializeOwned> Table<V> {
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<V> {
        let word = |bytes| u32::from_le_bytes(bytes) as usize;
        let found = self.index.binary_search_by(|&[start, length, _]| {
            self.keys[word(start)..][..word(length)].cmp(key.as_ref())
        });
        let [.., value_start] = self.index[found.ok()?];
        let value = postcard::from_bytes(&self.values[word(value_start)..]);
        Some(value.expect("the build script wrote this value"))
    }
}
