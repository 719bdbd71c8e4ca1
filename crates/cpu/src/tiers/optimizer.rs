//! Getting optimised code in the background: from the disk cache, or else from a worker.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use adamant_compiler::cache::{self, Cache, KernelHash, Key};
use adamant_compiler::guarded;
use adamant_compiler::optimize::Optimized;
use adamant_compiler::worker::{self, Tool, Worker, WorkerError};
use adamant_ir::Module;
use adamant_passes::plan::{Change, Plan, Planned};
use adamant_passes::variant::Variant;
use adamant_runtime::log::explain;
use adamant_runtime::sync::{Condvar, Mutex};

use super::policy;
use crate::code::Code;
use crate::{Settings, Status, linux};

/// A worker that has had nothing to do for this long gives back its memory.
const WORKER_IDLE_LIMIT: Duration = Duration::from_secs(30);

/// What a worker that starts early compiles, so that the parts of LLVM for vectors are paged in.
const WARM_UP: &str = "
func @adamant_warm_up(v0: global) {
    v1: i64 = query.globalid.0
    v2: i64 = mul v1, 4
    v3: global = offset v0, v2
    v4: f32 = load v3
    v5: f32 = fma v4, v4, 1.0
    store v3, v5
    return
}
kernel @adamant_warm_up {
    \"p\" \"float*\" global
}";

const NO_SOCKET: i32 = -1;

/// The optimised code for one variant of a kernel, once there is any. Dropping it cancels the compile.
pub(super) struct Version {
    module: Arc<Module>,
    pub variant: Variant,
    key: Option<Key>,
    is_requested: AtomicBool,
    /// Whether the kernel has other optimised code, should this fail. It is cached only if it wins a race.
    is_spare: bool,
    outcome: OnceLock<Result<Code, String>>,
    /// What the code was loaded from; it is set before the outcome.
    object: OnceLock<Optimized>,
}

impl Version {
    fn new(module: Arc<Module>, variant: Variant, key: Option<Key>) -> Self {
        let (outcome, object) = (OnceLock::new(), OnceLock::new());
        Self { module, variant, key, is_requested: false.into(), is_spare: false, outcome, object }
    }

    pub fn into_spare(self) -> Self {
        Self { is_spare: true, ..self }
    }

    /// A version for the same launches.
    pub fn with_plan(&self, plan: Plan) -> Self {
        Self::new(self.module.clone(), Variant { plan, ..self.variant.clone() }, None).into_spare()
    }

    pub fn outcome(&self) -> Option<&Result<Code, String>> {
        self.outcome.get()
    }

    pub fn code(&self) -> Option<&Code> {
        self.outcome()?.as_ref().ok()
    }

    pub fn planned(&self) -> Option<&Planned> {
        Some(&self.object.get()?.planned)
    }

    /// A guess at the time that a like version will take to compile.
    pub fn compile_nanos(&self) -> u64 {
        policy::recompile_nanos(self.object.get().map_or(0, |object| object.object.len()))
    }

    pub fn describe(&self) -> String {
        let Some(object) = self.object.get() else { return "no code".into() };
        let mut text = match object.packing {
            Ok(packing) => format!("vectorised, {packing}"),
            Err(reason) => format!("scalar, because {reason}"),
        };
        text.extend(object.planned.tactics.iter().map(|tactic| format!(", {tactic}")));
        text
    }

    pub fn name(&self) -> &str {
        &self.module.kernels[0].name
    }
}

/// What suggests that optimised code will be wanted. It takes both bits to start a worker.
#[derive(Clone, Copy)]
pub(crate) enum Sign {
    Program = 1,
    LargeBuffer = 2,
    BaselineLaunch = 3,
}

pub(crate) struct Optimizer {
    pub settings: Settings,
    processor: String,
    cache: OnceLock<Option<Cache>>,
    state: Mutex<State>,
    has_requests: Condvar,
    has_outcomes: Condvar,
    /// For each thread that may be started, its worker's socket.
    sockets: Box<[AtomicI32]>,
    /// Why no worker can ever start.
    unavailable: OnceLock<String>,
    signs: AtomicU8,
}

#[derive(Default)]
struct State {
    requests: VecDeque<Weak<Version>>,
    threads: usize,
    idle_threads: usize,
    last_failure: Option<String>,
}

impl Optimizer {
    /// Starts nothing, and touches no file.
    pub fn new(settings: Settings, processor: String, compute_units: u32) -> Self {
        let most_workers = (compute_units / 4).clamp(1, 4);
        Self {
            settings,
            processor,
            cache: OnceLock::new(),
            state: Mutex::default(),
            has_requests: Condvar::default(),
            has_outcomes: Condvar::default(),
            sockets: (0..most_workers).map(|_| NO_SOCKET.into()).collect(),
            unavailable: OnceLock::new(),
            signs: AtomicU8::new(0),
        }
    }

    pub fn status(&self) -> Status {
        let usable = |cache: &Cache| match cache.check_folder() {
            Ok(()) => Ok(cache.folder().to_owned()),
            Err(error) => Err(format!("{} is not used: {error}", cache.folder().display())),
        };
        let llvm = self.start_worker().map(|worker| worker.tool().to_owned());
        Status {
            settings: self.settings.clone(),
            llvm: llvm.map_err(|error| error.to_string()),
            cache: self.cache().map_or(Err("off".into()), usable),
            last_failure: self.state.lock().last_failure.clone(),
        }
    }

    /// For the child of a `fork`, which must never use this value again. If it kept the sockets, the
    /// workers would outlive their host.
    pub fn close_inherited_sockets(&self) {
        for socket in self.sockets.iter().map(|socket| socket.swap(NO_SOCKET, Relaxed)) {
            if socket != NO_SOCKET {
                // SAFETY: the thread that owns it does not exist in this process.
                unsafe { linux::close_abandoned(socket) };
            }
        }
    }

    /// A version that has its code already if the disk cache does.
    pub(super) fn new_version(
        &self,
        module: Arc<Module>,
        hash: impl FnOnce() -> KernelHash,
        variant: Variant,
    ) -> Version {
        let key = self.cache().map(|cache| cache.key(hash(), &variant, self.settings.isa));
        let version = Version::new(module, variant, key);
        if let Some(object) = key.and_then(|key| self.cache()?.load(key))
            && let Ok(code) = Code::optimized(&object, version.name())
        {
            version.is_requested.store(true, Relaxed);
            _ = version.object.set(object);
            _ = version.outcome.set(Ok(code));
            explain(version.name(), &"optimised code found in the cache");
        }
        version
    }

    /// Caches the best code so far in place of `origin`'s, with the changes that are yet to be tried.
    pub(super) fn store_best(&self, origin: &Version, best: &Version, changes: Vec<Change>) {
        if let Some(object) = best.object.get().filter(|_| origin.key.is_some()) {
            let planned = Planned { changes, ..object.planned.clone() };
            self.store(origin, &Optimized { planned, ..object.clone() });
        }
    }

    /// With signs enough a worker starts, so that it loads LLVM while the host is busy with its data.
    pub fn foresee(&'static self, sign: Sign) {
        const BOTH: u8 = Sign::Program as u8 | Sign::LargeBuffer as u8;
        let earlier = self.signs.fetch_or(sign as u8, Relaxed);
        if earlier == BOTH || earlier | sign as u8 != BOTH || self.settings.tier.is_some() {
            return;
        }
        let mut state = self.state.lock();
        let warm_up = || {
            let mut seat = Seat { worker: None, socket: &self.sockets[0] };
            let kernel = adamant_ir::text::parse(WARM_UP).expect("it is valid");
            let version = Arc::new(Version::new(kernel.into(), Variant::default(), None));
            // A version with a single owner counts as released.
            _ = guarded(|| {
                if self.worker(&mut seat).is_ok() && self.state.lock().requests.is_empty() {
                    _ = self.compile(&mut seat, &version.clone());
                }
            });
            self.serve(seat);
        };
        if state.threads == 0 && linux::spawn("adamant-compile", warm_up).is_ok() {
            state.threads = 1;
        }
    }

    /// Queues a compile, unless that has been done.
    pub(super) fn request(&'static self, version: &Arc<Version>) {
        if version.is_requested.load(Relaxed) || version.is_requested.swap(true, Relaxed) {
            return;
        }
        let mut state = self.state.lock();
        if state.requests.len() >= state.idle_threads && state.threads < self.sockets.len() {
            let socket = &self.sockets[state.threads];
            match linux::spawn("adamant-compile", || self.serve(Seat { worker: None, socket })) {
                Ok(_) => state.threads += 1,
                Err(error) if state.threads == 0 => {
                    drop(state);
                    return self.settle(version, Err(format!("no thread can be started: {error}")));
                }
                Err(_) => {}
            }
        }
        state.requests.push_back(Arc::downgrade(version));
        self.has_requests.notify_all();
    }

    /// Puts a compile first in the queue, and waits for it, at most for `limit`.
    pub(super) fn wait_for<'v>(
        &'static self,
        version: &'v Arc<Version>,
        limit: Option<Duration>,
    ) -> Option<&'v Result<Code, String>> {
        if version.outcome().is_none() {
            self.request(version);
            let start = Instant::now();
            let mut state = self.state.lock();
            let is_this = |queued: &Weak<Version>| queued.as_ptr() == Arc::as_ptr(version);
            if let Some(index) = state.requests.iter().position(is_this) {
                state.requests.swap(0, index);
            }
            while version.outcome().is_none() {
                state = match limit {
                    None => self.has_outcomes.wait(state),
                    Some(limit) => {
                        self.has_outcomes.wait_at_most(state, limit.checked_sub(start.elapsed())?)
                    }
                };
            }
        }
        version.outcome()
    }

    fn cache(&self) -> Option<&Cache> {
        let open = |folder| Cache::new(folder, cache::DEFAULT_LIMIT, &self.processor);
        self.cache.get_or_init(|| self.settings.cache_folder.clone().map(open)).as_ref()
    }

    fn start_worker(&self) -> Result<Worker, WorkerError> {
        let program = self.settings.worker.clone().map_or_else(worker::find_program, Ok);
        let program = program.map_err(|error| {
            WorkerError::Unavailable(format!("the compile worker cannot be found: {error}"))
        })?;
        Worker::start(&program, Tool::Llvm, self.settings.worker_limits)
    }

    fn serve(&self, mut seat: Seat) {
        loop {
            let Some(version) = self.next_request(seat.worker.is_some()) else {
                seat.set(None);
                continue;
            };
            // A panic must not leave launches waiting for ever.
            match guarded(|| self.produce(&mut seat, &version)) {
                Ok(Some(outcome)) => self.settle(&version, outcome),
                Ok(None) => explain(version.name(), &"released, so its compile is cancelled"),
                Err(error) => {
                    seat.set(None);
                    self.settle(&version, Err(error.to_string()));
                }
            }
        }
    }

    /// Compiles, loads and caches a version. It gives nothing if the version is no longer wanted.
    fn produce(&self, seat: &mut Seat, version: &Arc<Version>) -> Option<Result<Code, String>> {
        let start = Instant::now();
        let mut compiled = self.compile(seat, version);
        // It may have been killed from outside, or have died while it was idle.
        if let Err(crash @ WorkerError::Crashed) = &compiled {
            explain(version.name(), &format_args!("{crash}; trying once more"));
            compiled = self.compile(seat, version);
        }
        let optimized = match compiled {
            Ok(optimized) => optimized,
            Err(WorkerError::Cancelled) => return None,
            Err(error) => return Some(Err(error.to_string())),
        };
        let optimized = version.object.get_or_init(|| optimized);
        Some(Code::optimized(optimized, version.name()).inspect(|_| {
            if !version.is_spare {
                self.store(version, optimized);
            }
            let (time, code) = (start.elapsed(), version.describe());
            let what = if version.is_spare { "further" } else { "optimised" };
            explain(version.name(), &format_args!("{what} code made in {time:.1?}: {code}"));
        }))
    }

    /// Waits for a version that is still wanted. A thread with a worker gives up after a while.
    fn next_request(&self, has_worker: bool) -> Option<Arc<Version>> {
        let start = Instant::now();
        let mut state = self.state.lock();
        loop {
            while let Some(request) = state.requests.pop_front() {
                if let Some(version) = request.upgrade() {
                    return Some(version);
                }
            }
            let limit = if has_worker {
                Some(WORKER_IDLE_LIMIT.checked_sub(start.elapsed())?)
            } else {
                None
            };
            state.idle_threads += 1;
            state = match limit {
                Some(limit) => self.has_requests.wait_at_most(state, limit),
                None => self.has_requests.wait(state),
            };
            state.idle_threads -= 1;
        }
    }

    /// The seat's worker, which is started if there is none.
    fn worker<'s>(&self, seat: &'s mut Seat) -> Result<&'s mut Worker, WorkerError> {
        if let Some(reason) = self.unavailable.get() {
            return Err(WorkerError::Unavailable(reason.clone()));
        }
        if seat.worker.is_none() {
            let start = Instant::now();
            let worker = self.start_worker().inspect_err(|error| {
                if *error != WorkerError::Crashed {
                    _ = self.unavailable.set(error.to_string());
                }
            })?;
            let (process, llvm, time) = (worker.process_id(), worker.tool(), start.elapsed());
            explain("worker", &format_args!("process {process} started with {llvm} in {time:.1?}"));
            seat.set(Some(worker));
        }
        Ok(seat.worker.as_mut().expect("it has been set"))
    }

    fn compile(&self, seat: &mut Seat, version: &Arc<Version>) -> Result<Optimized, WorkerError> {
        let worker = self.worker(seat)?;
        let is_wanted = || Arc::strong_count(version) > 1;
        let result =
            worker.compile(&version.module, &version.variant, self.settings.isa, &is_wanted);
        if !matches!(result, Ok(_) | Err(WorkerError::Refused(_))) {
            seat.set(None);
        }
        result
    }

    fn store(&self, version: &Version, code: &Optimized) {
        if let (Some(cache), Some(key)) = (self.cache(), version.key)
            && let Err(error) = cache.store(key, code)
        {
            explain("cache", &format_args!("{} is not written: {error}", cache.folder().display()));
        }
    }

    fn settle(&self, version: &Version, outcome: Result<Code, String>) {
        let failure = outcome.as_ref().err().map(|reason| {
            let fate = match self.settings.tier {
                _ if version.is_spare => "keeps the optimised code that it has",
                None => "stays on the baseline",
                Some(_) => "cannot run",
            };
            explain(version.name(), &format_args!("{fate}: {reason}"));
            format!("kernel `{}` {fate}: {reason}", version.name())
        });
        let mut state = self.state.lock();
        state.last_failure = failure.or(state.last_failure.take());
        _ = version.outcome.set(outcome);
        self.has_outcomes.notify_all();
    }
}

/// One thread's worker, with its socket kept where a forked child can find it.
struct Seat<'a> {
    worker: Option<Worker>,
    socket: &'a AtomicI32,
}

impl Seat<'_> {
    fn set(&mut self, worker: Option<Worker>) {
        self.socket.store(worker.as_ref().map_or(NO_SOCKET, Worker::descriptor), Relaxed);
        self.worker = worker;
    }
}
