//! Derives the build id from the sources of every crate.
//!
//! It is computed here, as high in the crate graph as it can be, so that an edit rebuilds only this
//! crate and the few above it. The library and the command both take it from here.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rustc-check-cfg=cfg(fuzzing)");
    let mut hasher = DefaultHasher::new();
    env::var_os("TARGET").hash(&mut hasher);
    let mut inputs = vec![PathBuf::from("../../Cargo.lock")];
    for package in entries(Path::new(".."))?.iter().filter(|path| path.is_dir()) {
        inputs.extend(entries(package)?.into_iter().filter(|path| !path.ends_with("tests")));
    }
    for input in inputs {
        println!("cargo::rerun-if-changed={}", input.display());
        hash_tree(&input, &mut hasher)?;
    }
    println!("cargo::rustc-env=ADAMANT_BUILD_ID={:016x}", hasher.finish());
    Ok(())
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.sort();
    Ok(paths)
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        return entries(path)?.iter().try_for_each(|entry| hash_tree(entry, hasher));
    }
    (path, fs::read(path)?).hash(hasher);
    Ok(())
}
