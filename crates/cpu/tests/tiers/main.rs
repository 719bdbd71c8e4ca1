//! Moving from the baseline to optimised code, and what happens when that fails.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../../cranelift/tests/edges/mod.rs"]
mod edges;
mod operations;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, thread};

use adamant_compiler::worker::{self, Limits};
use adamant_cpu::{CpuDevice, Settings, Tier};
use adamant_runtime::device::Argument;
use common::{Loaded, TRIPLE, line, pointer, settings};

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some("worker") {
        return worker::serve(worker::Tool::Llvm);
    }
    only_a_kernel_that_keeps_running_is_optimised();
    a_warm_cache_needs_no_worker();
    a_hot_kernel_is_tuned_for_each_integer_and_stays_right();
    a_crashed_worker_is_started_again();
    a_broken_worker_costs_only_speed();
    operations::each_gives_the_evaluators_bits_at_each_width();
    println!("test result: ok. 6 passed");
    ExitCode::SUCCESS
}

/// A folder with a cache, and a worker that notes each start and runs some shell commands first.
struct Bench(tempfile::TempDir);

impl Bench {
    fn new(commands: &str) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        let this = env::current_exe().unwrap();
        let script = format!(
            "#!/bin/sh\ncd \"${{0%/*}}\"\necho >> starts\n{commands}\nexec '{}' worker\n",
            this.display()
        );
        fs::write(bench.path("adamant"), script).unwrap();
        fs::set_permissions(bench.path("adamant"), PermissionsExt::from_mode(0o700)).unwrap();
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn settings(&self, tier: Option<Tier>) -> Settings {
        Settings {
            worker: Some(self.path("adamant")),
            cache_folder: Some(self.path("cache")),
            ..settings(tier)
        }
    }

    fn load(&self, tier: Option<Tier>) -> Loaded {
        Loaded::new(&CpuDevice::with_settings(self.settings(tier)), TRIPLE).unwrap()
    }

    fn starts(&self) -> usize {
        fs::read(self.path("starts")).map_or(0, |lines| lines.len())
    }
}

fn launch_until(loaded: &mut Loaded, is_done: impl Fn() -> bool) {
    while !is_done() {
        loaded.check_triple(100);
        thread::sleep(Duration::from_millis(2));
    }
    loaded.check_triple(100);
}

fn only_a_kernel_that_keeps_running_is_optimised() {
    let bench = Bench::new("");
    let mut loaded = bench.load(None);
    assert_eq!(bench.starts(), 0);
    launch_until(&mut loaded, || bench.path("cache").exists());
    assert_eq!(bench.starts(), 1);
}

fn a_warm_cache_needs_no_worker() {
    let bench = Bench::new("");
    for _ in 0..2 {
        let mut loaded = bench.load(Some(Tier::Optimized));
        [1, 100, 10_007].into_iter().for_each(|count| loaded.check_triple(count));
        assert_eq!(bench.starts(), 1);
    }
}

fn a_hot_kernel_is_tuned_for_each_integer_and_stays_right() {
    const DIVIDE: &str =
        "func @divide(out: global, by: i32, plus: i32) {; id: i64 = query.globalid.0;
        bytes: i64 = shl id, 2; p: global = offset out, bytes; x: i32 = trunc id;
        q: i32 = udiv x, by; sum: i32 = add q, plus; store p, sum; return; }; kernel @divide";
    let bench = Bench::new("");
    let device = CpuDevice::with_settings(bench.settings(Some(Tier::Optimized)));
    let (mut loaded, mut out) = (Loaded::new(&device, DIVIDE).unwrap(), vec![0_u32; 1 << 18]);
    let cached = || {
        let shards = fs::read_dir(bench.path("cache")).unwrap().flatten();
        shards.flat_map(|shard| fs::read_dir(shard.path()).unwrap()).count()
    };
    // The code for any launch, that for these launches, and one for each divisor; none for `plus`.
    for plus in (0_u32..).take_while(|_| cached() < 4) {
        let by = [7, 1000][plus as usize % 2];
        let [by_bytes, plus_bytes] =
            [by, plus].map(|x| Argument::Value(x.to_ne_bytes()[..].into()));
        loaded.launch(0, line(1 << 18, None), &[pointer(&mut out), by_bytes, plus_bytes]).unwrap();
        assert!((0..1 << 18).step_by(997).all(|id| out[id as usize] == id / by + plus));
    }
}

fn a_crashed_worker_is_started_again() {
    let bench = Bench::new("[ -e crashed ] || { touch crashed; kill -KILL $$; }");
    bench.load(Some(Tier::Optimized)).check_triple(100);
    assert_eq!(bench.starts(), 2);
}

fn a_broken_worker_costs_only_speed() {
    let worker_limits = Limits { time: Duration::from_millis(300), ..Limits::default() };
    for (commands, reason, worker_limits) in [
        ("kill -KILL $$", "crashed", Limits::default()),
        ("export ADAMANT_LLVM=libnone.so", "libnone.so (from ADAMANT_LLVM)", Limits::default()),
        ("exec sleep 1000", "did not answer", worker_limits),
    ] {
        let bench = Bench::new(commands);
        let device =
            |tier| CpuDevice::with_settings(Settings { worker_limits, ..bench.settings(tier) });
        let adaptive = device(None);
        launch_until(&mut Loaded::new(&adaptive, TRIPLE).unwrap(), || {
            bench.starts() > 0 && adaptive.status().last_failure.is_some()
        });
        let status = adaptive.status().to_string();
        assert!(status.starts_with("tier: baseline only") && status.contains(reason), "{status}");
        assert!(status.contains("last failure: kernel `triple` stays on the baseline"), "{status}");

        let log = Loaded::new(&device(Some(Tier::Optimized)), TRIPLE).err().unwrap();
        assert!(log.contains("cannot be optimised") && log.contains(reason), "{log}");
    }
}
