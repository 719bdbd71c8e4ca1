//! What the library brings into a host process.

use std::fs;

use object::elf::DT_NEEDED;
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSymbol};

use crate::support::library;

#[test]
fn it_needs_only_the_c_runtime() {
    let bytes = fs::read(library()).unwrap();
    let file = ElfFile64::<Endianness>::parse(&*bytes).unwrap();
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, link) = sections.dynamic(endian, &*bytes).unwrap().unwrap();
    let strings = sections.strings(endian, &*bytes, link).unwrap();
    let needed = entries.iter().filter(|entry| entry.d_tag(endian) == DT_NEEDED);
    let names: Vec<_> = needed
        .map(|entry| String::from_utf8_lossy(entry.string(endian, strings).unwrap()))
        .collect();

    let allowed = ["libc.", "libm.", "libdl.", "libpthread.", "libgcc_s.", "ld-linux"];
    assert!(!names.is_empty());
    for name in names {
        assert!(allowed.iter().any(|start| name.starts_with(start)), "it needs {name}");
    }
}

/// An exported API function could bind back to the loader's own.
#[test]
fn it_exports_only_what_loaders_look_up() {
    let bytes = fs::read(library()).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let defined = file.dynamic_symbols().filter(|symbol| symbol.is_definition());
    let mut names: Vec<_> = defined.map(|symbol| symbol.name().unwrap()).collect();
    assert!(names.contains(&"clGetExtensionFunctionAddress"));
    let looked_up = ["clGetExtensionFunctionAddress", "clGetPlatformInfo", "clIcd"];
    names.retain(|name| !looked_up.iter().any(|start| name.starts_with(start)));
    assert_eq!(names, [""; 0]);
}
