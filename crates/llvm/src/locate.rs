//! Finding libLLVM on Linux.
#![allow(unsafe_code)]

use std::os::unix::fs::MetadataExt;
use std::{env, fs};

use libloading::Library;

use crate::Error;

pub(crate) const OLDEST: u32 = 15;
/// A function that no earlier version has. That version cannot be asked for its number.
const NEW_IN_OLDEST: &str = "LLVMPointerTypeInContext";
/// Many years ahead: a name that is not there costs microseconds.
const NEWEST: u32 = 48;

/// Names the library to use, in place of the newest.
const SETTING: &str = "ADAMANT_LLVM";

/// Opens the newest library that the dynamic linker knows, and gives its name.
pub(crate) fn open() -> Result<(Library, String), Error> {
    // SAFETY: loading libLLVM runs only its own initialisers.
    let open = |name: String| unsafe { Library::new(&name) }.map(|library| (library, name));
    if let Some(name) = env::var(SETTING).ok().filter(|name| !name.is_empty()) {
        let unusable =
            |reason| Error::Unusable { library: format!("{name} (from {SETTING})"), reason };
        let (library, _) = open(name.clone()).map_err(|error| {
            unusable(std::error::Error::source(&error).unwrap_or(&error).to_string())
        })?;
        // SAFETY: the symbol is only looked up.
        if unsafe { library.get::<*const ()>(NEW_IN_OLDEST) }.is_err() {
            return Err(unusable(format!("it is not LLVM {OLDEST} or later")));
        }
        return Ok((library, name));
    }
    let names = |major| {
        let (dotted, dashed) = (format!("libLLVM.so.{major}"), format!("libLLVM-{major}.so"));
        [format!("{dotted}.1"), dotted, format!("{dashed}.1"), dashed]
    };
    (OLDEST..=NEWEST).rev().flat_map(names).find_map(|name| open(name).ok()).ok_or(Error::NotFound)
}

/// Text that changes when another library would be found. It loads nothing: installing or upgrading
/// a library rewrites the dynamic linker's cache.
pub fn fingerprint() -> String {
    let chosen = env::var_os(SETTING).filter(|name| !name.is_empty());
    let file = fs::metadata(chosen.as_deref().unwrap_or("/etc/ld.so.cache".as_ref()));
    let stamp = file.ok().map(|file| (file.mtime(), file.size()));
    format!("{chosen:?} {stamp:?} {:?}", env::var_os("LD_LIBRARY_PATH"))
}
