//! Getting machine code: from the cache, or from a worker that holds NVIDIA's assembler.

use std::path::PathBuf;
use std::time::Instant;

use adamant_compiler::cache::{self, Cache, KernelHash};
use adamant_compiler::gpu::{GpuKernel, Sm};
use adamant_compiler::worker::{Limits, Tool, Worker, WorkerError, find_program};
use adamant_device::Settings;
use adamant_passes::gpu::GpuVariant;
use adamant_runtime::device::DeviceError;
use adamant_runtime::log;
use adamant_runtime::sync::{Condvar, Mutex};

use crate::Result;

/// The most workers that one build uses, and that all work in the background does.
const MOST_WORKERS: usize = 8;
/// One for a build, and one for the background.
const MOST_IDLE: usize = 2;

pub struct Assembly {
    chip: Sm,
    program: Option<PathBuf>,
    limits: Limits,
    cache: Option<Cache>,
    idle: Mutex<Vec<Worker>>,
    in_background: Mutex<usize>,
    vacancy: Condvar,
}

impl Assembly {
    pub fn new(settings: &Settings, chip: Sm, driver_version: i32) -> Self {
        let assembler = format!("CUDA {driver_version}");
        let open = |folder| Cache::new(folder, cache::DEFAULT_LIMIT, &assembler);
        let (idle, in_background, vacancy) = Default::default();
        let (program, limits) = (settings.worker.clone(), settings.worker_limits);
        let cache = settings.cache_folder.clone().map(open);
        Self { chip, program, limits, cache, idle, in_background, vacancy }
    }

    pub fn most_workers() -> usize {
        std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_WORKERS))
    }

    /// Starts a worker before it is needed. If that fails, the first build says why.
    pub fn prepare(&self) {
        let worker = self.start();
        self.idle.lock().extend(worker);
    }

    /// In the child of a `fork`, lets go of the parent's workers without ending them.
    pub fn abandon(&self) {
        let workers = self.idle.try_lock().map(|mut idle| std::mem::take(&mut *idle));
        workers.into_iter().flatten().for_each(Worker::disown);
    }

    fn start(&self) -> std::result::Result<Worker, WorkerError> {
        let program = self.program.clone().map_or_else(find_program, Ok).map_err(|error| {
            WorkerError::Unavailable(format!("the compile worker cannot be found: {error}"))
        })?;
        Worker::start(&program, Tool::Nvidia, self.limits)
    }

    /// One cubin for some kernels; none if one cannot be coarsened as its variant asks.
    pub fn cubin(
        &self,
        kernels: &[(&GpuKernel, &GpuVariant)],
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<u8>>> {
        let entry =
            self.cache.as_ref().map(|it| (it, it.key(KernelHash::of(&kernels), &(), self.chip)));
        if let Some(cubin) = entry.and_then(|(cache, key)| cache.load(key)) {
            return Ok(cubin);
        }
        let (start, names) =
            (Instant::now(), kernels.iter().map(|it| it.0.signature().name.as_str()));
        let names = format!("`{}`", Vec::from_iter(names).join("`, `"));
        let cubin = self.ask_worker(kernels, is_wanted).map_err(|error| {
            DeviceError::Failed(format!(
                "no code for {} can be made of {names}: {error}",
                self.chip
            ))
        })?;
        log::explain(&names, &format_args!("assembled in {:.1?}", start.elapsed()));
        if let Some((cache, key)) = entry
            && let Err(error) = cache.store(key, &cubin)
        {
            log::explain("the cache cannot be written to", &error);
        }
        Ok(cubin)
    }

    /// The same, once few enough others are being made that nobody waits for.
    pub fn cubin_in_background(
        &self,
        kernel: (&GpuKernel, &GpuVariant),
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<u8>>> {
        let (most, mut busy) = (Self::most_workers(), self.in_background.lock());
        while *busy >= most {
            busy = self.vacancy.wait(busy);
        }
        *busy += 1;
        drop(busy);
        let cubin = if is_wanted() { self.cubin(&[kernel], is_wanted) } else { Ok(None) };
        *self.in_background.lock() -= 1;
        self.vacancy.notify_all();
        cubin
    }

    fn ask_worker(
        &self,
        kernels: &[(&GpuKernel, &GpuVariant)],
        is_wanted: &dyn Fn() -> bool,
    ) -> std::result::Result<Option<Vec<u8>>, WorkerError> {
        let reused = self.idle.lock().pop();
        let is_reused = reused.is_some();
        let mut worker = reused.map_or_else(|| self.start(), Ok)?;
        let reply = worker.assemble(kernels, self.chip, is_wanted);
        match reply {
            // It may have been killed while it was idle.
            Err(WorkerError::Crashed) if is_reused => return self.ask_worker(kernels, is_wanted),
            Ok(_) => {
                let mut idle = self.idle.lock();
                if idle.len() < MOST_IDLE {
                    idle.push(worker);
                }
            }
            Err(_) => {}
        }
        reply
    }
}
