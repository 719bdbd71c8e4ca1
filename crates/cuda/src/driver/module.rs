//! Machine code that the driver has loaded.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute::*};

use super::{Context, Handle};
use crate::Result;

pub struct Module(Context, Handle<sys::CUmodule>);

pub struct Function {
    _module: Arc<Module>,
    pub(super) handle: Handle<sys::CUfunction>,
    /// The most threads in a block that its registers allow.
    pub most_threads: u64,
    pub private_bytes: u64,
}

impl Module {
    /// `cubin` must come from NVIDIA's assembler.
    pub fn load(context: Context, cubin: &[u8]) -> Result<Arc<Self>> {
        // SAFETY: the image states its own size, and the driver copies it.
        let load = |it| unsafe { sys::cuModuleLoadData(it, cubin.as_ptr().cast()) };
        Ok(Arc::new(Self(context, Handle(context.answer(null_mut(), load)?))))
    }

    /// A kernel, which may then be launched with so much shared memory.
    pub fn function(self: &Arc<Self>, name: &str, shared_bytes: u32) -> Result<Function> {
        let (context, name) = (self.0, CString::new(name).expect("a name in PTX is plain"));
        // SAFETY: the handles are live, and so is what each pointer points to.
        unsafe {
            let handle = context
                .answer(null_mut(), |it| sys::cuModuleGetFunction(it, self.1.0, name.as_ptr()))?;
            let most_shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            context.call(|| sys::cuFuncSetAttribute(handle, most_shared, shared_bytes as i32))?;
            let get = |asked| context.answer(0, |it| sys::cuFuncGetAttribute(it, asked, handle));
            Ok(Function {
                _module: self.clone(),
                handle: Handle(handle),
                most_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u64,
                private_bytes: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as u64,
            })
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: none of its functions is left, and the runtime keeps a kernel until it has run.
        _ = self.0.call(|| unsafe { sys::cuModuleUnload(self.1.0) });
    }
}
