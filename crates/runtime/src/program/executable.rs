//! A program that is loaded on one device.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use adamant_compiler::Program as Code;

use crate::device::{DeviceError, LoadedKernel, LoadedProgram};
use crate::{LogicalDevice, Result};

type Loaded = std::result::Result<Box<dyn LoadedKernel>, DeviceError>;

pub struct Executable {
    pub code: Arc<Code>,
    indices: HashMap<String, usize>,
    /// Before `loaded`, which must outlive them.
    kernels: Vec<OnceLock<Loaded>>,
    loaded: Box<dyn LoadedProgram>,
}

impl Executable {
    /// An error is text for the build log.
    pub fn load(
        device: &LogicalDevice,
        code: &Arc<Code>,
    ) -> std::result::Result<Arc<Self>, String> {
        let loaded = catch_unwind(AssertUnwindSafe(|| device.driver.load(code)))
            .map_err(|_| "error: the device met an internal error\n")??;
        Ok(Arc::new(Self {
            code: code.clone(),
            indices: code.kernels().iter().map(|kernel| kernel.name.clone()).zip(0..).collect(),
            kernels: code.kernels().iter().map(|_| OnceLock::new()).collect(),
            loaded,
        }))
    }

    pub fn find(self: &Arc<Self>, name: &str) -> Option<EntryPoint> {
        Some(EntryPoint { index: *self.indices.get(name)?, executable: self.clone() })
    }
}

/// One kernel of an executable, which it keeps alive.
#[derive(Clone)]
pub struct EntryPoint {
    executable: Arc<Executable>,
    index: usize,
}

impl EntryPoint {
    pub fn signature(&self) -> &adamant_ir::Kernel {
        &self.executable.code.kernels()[self.index]
    }

    pub fn loaded(&self) -> Result<&dyn LoadedKernel> {
        let Executable { kernels, loaded, .. } = &*self.executable;
        let kernel = kernels[self.index].get_or_init(|| loaded.kernel(self.index));
        kernel.as_deref().map_err(|failure| failure.clone().into())
    }
}
