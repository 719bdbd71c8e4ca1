//! `ADAMANT_DUMP`: each stage of an optimised compile, as files.

use std::path::PathBuf;
use std::{env, fs};

use adamant_ir::Module;

pub struct Dump {
    folder: PathBuf,
    kernel: String,
    stages: u32,
}

impl Dump {
    /// None unless a folder has been asked for.
    pub fn of(module: &Module) -> Option<Self> {
        let folder = env::var_os("ADAMANT_DUMP").filter(|folder| !folder.is_empty())?.into();
        let kernel = module.kernels[0].name.replace(std::path::is_separator, "_");
        Some(Self { folder, kernel, stages: 0 })
    }

    /// Writes the next stage. A folder that cannot be written to must not fail the compile.
    pub fn stage(&mut self, name: &str, contents: impl AsRef<[u8]>) {
        self.stages += 1;
        let path = self.folder.join(format!("{}.{:02}.{name}", self.kernel, self.stages));
        _ = fs::create_dir_all(&self.folder).and_then(|()| fs::write(path, contents));
    }
}
