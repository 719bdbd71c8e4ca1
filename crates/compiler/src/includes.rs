//! Where `#include` looks.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use adamant_sema::{Header, Includes, SOURCE_BYTES};

/// Searches the headers given to `clCompileProgram`, the including file's folder, the `-I` folders
/// and the current folder, in that order.
pub(crate) struct SearchPath<'a> {
    pub embedded: &'a [Header],
    pub folders: &'a [PathBuf],
}

impl Includes for SearchPath<'_> {
    fn find(&self, name: &str, includer: Option<&str>) -> Option<Header> {
        let beside = includer.and_then(|path| Path::new(path).parent());
        let here = Path::new("");
        let embedded = beside.into_iter().chain([here]).find_map(|folder| {
            let wanted = plain(&folder.join(name));
            self.embedded.iter().find(|header| plain(Path::new(&header.path)) == wanted).cloned()
        });
        // A source that is not a file has no folder, and must not put the current one first.
        let beside = beside.filter(|folder| {
            *folder != here || includer.is_some_and(|path| Path::new(path).is_file())
        });
        let folders = self.folders.iter().map(PathBuf::as_path);
        let mut folders = beside.into_iter().chain(folders).chain([here]);
        embedded.or_else(|| folders.find_map(|folder| read(&folder.join(name))))
    }

    fn find_next(&self, name: &str, includer: &str) -> Option<Header> {
        let holds = |place: &Path| {
            self.folders.iter().position(|it| fs::canonicalize(it).is_ok_and(|it| it == place))
        };
        let passed = Path::new(includer).ancestors().find_map(holds).map_or(0, |index| index + 1);
        let folders = self.folders[passed..].iter().map(PathBuf::as_path).chain([Path::new("")]);
        folders.filter_map(|folder| read(&folder.join(name))).find(|header| header.path != includer)
    }
}

/// Reads a regular file. A pipe or a device might never end.
fn read(path: &Path) -> Option<Header> {
    // One file has one name, whichever way it was reached, so that `#pragma once` holds.
    let path = fs::canonicalize(path).ok().filter(|path| path.is_file())?;
    // One byte over the limit is enough for the preprocessor to refuse the file.
    let mut bytes = Vec::new();
    fs::File::open(&path).ok()?.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    Some(Header { bytes, path: path.to_string_lossy().into_owned() })
}

/// A path without `.` and `..`, for names that are not on any disk.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            other => plain.push(other),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_found_in_order() {
        let root = tempfile::tempdir().unwrap();
        let folders = ["first one", "second"].map(|name| root.path().join(name));
        for (folder, text) in folders.iter().zip(["1", "2"]) {
            fs::create_dir_all(folder.join("folder.h")).unwrap();
            fs::write(folder.join("both.h"), text).unwrap();
            fs::write(folder.join("given.h"), text).unwrap();
        }
        let embedded = [("given.h", "g"), ("api/inner.h", "i")]
            .map(|(path, text)| Header { path: path.into(), bytes: text.into() });
        let search = SearchPath { embedded: &embedded, folders: &folders };
        let text = |name, includer| search.find(name, includer).map(|header| header.bytes);
        let in_second = folders[1].join("main.cl");

        assert_eq!(text("both.h", Some("<source>")).unwrap(), b"1");
        assert_eq!(text("both.h", in_second.to_str()).unwrap(), b"2");
        assert_eq!(text("./given.h", in_second.to_str()).unwrap(), b"g");
        assert_eq!(text("inner.h", Some("api/outer.h")).unwrap(), b"i");
        assert_eq!(text("../given.h", Some("api/outer.h")).unwrap(), b"g");
        assert_eq!(text("folder.h", None), None);
        assert_eq!(text("/dev/zero", None), None);
    }
}
