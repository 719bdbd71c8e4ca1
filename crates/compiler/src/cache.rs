//! Optimised code on disk, shared by every process of one user.
//!
//! An entry is written under a temporary name and then renamed, so no reader sees part of one. The
//! cache holds code that will run, so a file or folder that another user could write is never used.
//! Whatever goes wrong in reading is a miss.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::BUILD_ID;
use crate::seal::{seal, unseal};

pub const DEFAULT_LIMIT: u64 = 512 << 20;

/// Entries are spread over this many folders, each with its share of the limit, so that keeping to
/// the limit never means listing them all.
const SHARDS: u8 = 32;

/// How closely an entry's time follows its last use.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

/// A hash of an extracted kernel, which is worth keeping while its variants are looked up.
#[derive(Clone, Copy, Debug)]
pub struct KernelHash([u8; 32]);

impl KernelHash {
    pub fn of(kernel: &impl Serialize) -> Self {
        Self(hash(kernel))
    }
}

/// A hash of all that affects a piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key([u8; 32]);

fn hash(value: &impl Serialize) -> [u8; 32] {
    blake3::hash(&postcard::to_stdvec(value).expect("every sequence has a length")).into()
}

#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
    /// A hash of the build, the processor and the LLVM.
    environment: [u8; 32],
}

impl Cache {
    /// `adamant` in the user's XDG cache folder, if the user has one.
    pub fn default_folder() -> Option<PathBuf> {
        let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let usual = || Some(std::env::home_dir()?.join(".cache")).filter(|path| path.is_absolute());
        Some(chosen.filter(|path| path.is_absolute()).or_else(usual)?.join("adamant"))
    }

    /// `processor` must differ between processors that get different code. Nothing is created yet.
    pub fn new(folder: PathBuf, limit: u64, processor: &str) -> Self {
        Self {
            folder,
            limit,
            environment: hash(&(BUILD_ID, processor, adamant_llvm::fingerprint())),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn key(&self, kernel: KernelHash, variant: &impl Serialize, target: impl Serialize) -> Key {
        Key(hash(&(self.environment, kernel.0, variant, target)))
    }

    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        // Without the flag, a pipe in an entry's place would block for ever.
        let mut file =
            File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(key)).ok()?;
        let metadata = file.metadata().ok().filter(|data| data.is_file() && is_private(data))?;
        self.check_folder().ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (stored_key, code): ([u8; 32], _) = unseal(&bytes).ok()?;
        if metadata.modified().ok()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
            _ = file.set_modified(SystemTime::now());
        }
        (stored_key == key.0).then_some(code)
    }

    /// Stores code, and drops the entries longest unused to make room for it.
    pub fn store(&self, key: Key, code: &impl Serialize) -> io::Result<()> {
        let bytes = seal(&(key.0, code));
        let room = (self.limit / u64::from(SHARDS)).checked_sub(bytes.len() as u64);
        let room = room.ok_or(io::ErrorKind::FileTooLarge)?;
        let (path, shard) = (self.path(key), self.shard(key));
        self.check_folder()?;
        DirBuilder::new().recursive(true).mode(0o700).create(&shard)?;
        trim(&shard, room)?;
        let mut file = tempfile::NamedTempFile::new_in(shard)?;
        file.write_all(&bytes)?;
        file.persist(path)?;
        Ok(())
    }

    /// Fails if the folder exists and is not the user's alone.
    pub fn check_folder(&self) -> io::Result<()> {
        match fs::metadata(&self.folder) {
            Ok(metadata) if !is_private(&metadata) => {
                Err(io::Error::other("other users can write to the folder"))
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn shard(&self, key: Key) -> PathBuf {
        self.folder.join(format!("{:02x}", key.0[0] % SHARDS))
    }

    fn path(&self, key: Key) -> PathBuf {
        self.shard(key).join(blake3::Hash::from(key.0).to_string())
    }
}

fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: it takes nothing and cannot fail.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

/// Removes a folder's oldest files until the rest fit. Other processes may be doing the same.
fn trim(folder: &Path, limit: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.file_name()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort_unstable();
    let mut total = 0;
    for (_, size, name) in files.into_iter().rev() {
        total += size;
        if total > limit {
            _ = fs::remove_file(folder.join(name));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use adamant_ir::Isa;
    use adamant_passes::variant::Variant;

    use super::*;

    type Code = Vec<u8>;

    fn code(byte: u8) -> Code {
        vec![byte; 1000]
    }

    /// Keys that all fall in one shard.
    fn key(number: u8) -> Key {
        Key(std::array::from_fn(|index| if index == 0 { 0 } else { number }))
    }

    fn cache(limit: u64) -> (tempfile::TempDir, Cache) {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path().join("a cache/adamant"), limit, "processor");
        (root, cache)
    }

    #[test]
    fn the_key_covers_kernel_variant_isa_and_processor() {
        let (_root, cache) = cache(DEFAULT_LIMIT);
        let other_processor = Cache::new(cache.folder.clone(), DEFAULT_LIMIT, "another");
        let kernel = |text| KernelHash::of(&adamant_ir::text::parse(text).unwrap());
        let (first, second) = (kernel("import func @a()"), kernel("import func @b()"));
        let plain = Variant::default();
        let key = cache.key(first, &plain, Isa::Avx2);
        assert_eq!(key, cache.key(kernel("import func @a()"), &plain, Isa::Avx2));
        assert_ne!(key, cache.key(second, &plain, Isa::Avx2));
        assert_ne!(key, cache.key(first, &Variant { small_ids: true, ..plain.clone() }, Isa::Avx2));
        assert_ne!(key, cache.key(first, &plain, Isa::Sse2));
        assert_ne!(key, other_processor.key(first, &plain, Isa::Avx2));
    }

    #[test]
    fn damaged_and_misplaced_entries_are_misses_until_replaced() {
        let (_root, cache) = cache(DEFAULT_LIMIT);
        assert_eq!(cache.load::<Code>(key(1)), None);
        cache.store(key(1), &code(1)).unwrap();
        assert_eq!(cache.load::<Code>(key(1)), Some(code(1)));
        fs::copy(cache.path(key(1)), cache.path(key(2))).unwrap();
        assert_eq!(cache.load::<Code>(key(2)), None);

        let mut bytes = fs::read(cache.path(key(1))).unwrap();
        bytes[500] ^= 1;
        for damaged in [&bytes[..], &bytes[..400], &[]] {
            fs::write(cache.path(key(1)), damaged).unwrap();
            assert_eq!(cache.load::<Code>(key(1)), None);
        }
        cache.store(key(1), &code(1)).unwrap();
        assert_eq!(cache.load::<Code>(key(1)), Some(code(1)));
    }

    #[test]
    fn what_others_can_write_is_not_used() {
        let (_root, cache) = cache(DEFAULT_LIMIT);
        let allow = |path: &Path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode));
        cache.store(key(1), &code(1)).unwrap();
        cache.store(key(2), &code(2)).unwrap();
        allow(&cache.path(key(1)), 0o666).unwrap();
        assert_eq!(cache.load::<Code>(key(1)), None);
        allow(&cache.folder, 0o777).unwrap();
        assert_eq!(cache.load::<Code>(key(2)), None);
        assert!(cache.store(key(3), &code(3)).is_err());
    }

    #[test]
    fn the_entries_longest_unused_make_room() {
        let (_root, cache) = cache(u64::from(SHARDS) * 3500);
        for number in 1..=3 {
            cache.store(key(number), &code(number)).unwrap();
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(number.into());
            File::open(cache.path(key(number))).unwrap().set_modified(long_ago).unwrap();
        }
        cache.load::<Code>(key(1)).unwrap();
        cache.store(key(4), &code(4)).unwrap();
        assert_eq!(
            [1, 2, 3, 4].map(|n| cache.load::<Code>(key(n)).is_some()),
            [true, false, true, true]
        );
    }

    #[test]
    fn readers_never_see_part_of_an_entry() {
        let (_root, cache) = cache(DEFAULT_LIMIT);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    for _ in 0..20 {
                        cache.store(key(1), &code(1)).unwrap();
                        assert_eq!(cache.load::<Code>(key(1)), Some(code(1)));
                    }
                });
            }
        });
    }
}
