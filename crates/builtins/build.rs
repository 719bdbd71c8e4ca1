//! Compiles the library, and stores its overloads, functions and variables as `src/table.rs` reads
//! them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, process, thread};

use adamant_sema::{Header, Includes, LibraryUnit, Prototype, STACK_BYTES};
use serde::Serialize;

const ROOT: &str = "library/library.cl";

/// Finds headers beside the file that includes them.
struct Sources;

impl Includes for Sources {
    fn find(&self, name: &str, includer: Option<&str>) -> Option<Header> {
        let path = Path::new(includer?).with_file_name(name);
        Some(Header { bytes: fs::read(&path).ok()?, path: path.to_str()?.to_owned() })
    }
}

fn main() {
    println!("cargo::rerun-if-changed=library");
    let LibraryUnit { module, builtins } = compile().unwrap_or_else(|log| {
        eprintln!("{log}");
        process::exit(1)
    });

    let mut overloads = BTreeMap::<String, Vec<Prototype>>::new();
    for (names, prototype) in builtins.iter().flat_map(|builtin| builtin.overloads()) {
        for name in names.split_whitespace() {
            overloads.entry(name.to_owned()).or_default().push(prototype.clone());
        }
    }
    write_table("overloads", overloads);
    write_table("symbols", builtins.iter().map(|one| (&one.prototype.symbol, one.function)));
    write_table("functions", module.functions.iter().map(|(id, f)| (id.as_u32().to_le_bytes(), f)));
    write_table("globals", module.globals.iter().map(|(id, g)| (id.as_u32().to_le_bytes(), g)));
}

fn compile() -> Result<LibraryUnit, String> {
    let source = fs::read(ROOT).expect("the library's source is readable");
    let compiler = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || adamant_sema::compile_library(ROOT, &source, &Sources));
    compiler.expect("a thread starts").join().expect("the front end does not panic")
}

fn write_table(name: &str, entries: impl IntoIterator<Item = (impl AsRef<[u8]>, impl Serialize)>) {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));

    let (mut index, mut keys, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (key, value) in &entries {
        let key = key.as_ref();
        index.extend([keys.len(), key.len(), values.len()].map(|n| (n as u32).to_le_bytes()));
        keys.extend_from_slice(key);
        values = postcard::to_extend(value, values).expect("IR can be serialised");
    }

    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for (part, bytes) in [("index", index.as_flattened()), ("keys", &keys), ("values", &values)] {
        fs::write(folder.join(format!("{name}.{part}")), bytes).expect("OUT_DIR is writable");
    }
}
