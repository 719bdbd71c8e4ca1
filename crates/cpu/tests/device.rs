//! The device through its trait, on the tiers that need no worker.

mod common;

use adamant_cpu::{CpuDevice, Tier};
use adamant_runtime::device::{Argument, Device, DeviceError, NdRange, Strided};
use common::{Loaded, TRIPLE, line, pointer, settings};

fn on_each_tier(text: &str, check: impl Fn(&mut Loaded)) {
    for tier in [Tier::Reference, Tier::Baseline] {
        check(&mut Loaded::new(&CpuDevice::with_settings(settings(Some(tier))), text).unwrap());
    }
}

#[test]
fn regrouped_launches_run_each_work_item_once() {
    on_each_tier(TRIPLE, |loaded| {
        [1, 17, 2048, 10_007].into_iter().for_each(|n| loaded.check_triple(n))
    });
}

#[test]
fn edge_groups_are_smaller() {
    let text = "func @k(out: global) {; x: i64 = query.globalid.0; y: i64 = query.globalid.1;
        w: i64 = query.localsize.0; h: i64 = query.localsize.1; row: i64 = mul y, 16;
        cell: i64 = add row, x; p: global = offset out, cell; tens: i64 = mul h, 10;
        both: i64 = add tens, w; byte: i8 = trunc both; store p, byte; return; }; kernel @k";
    on_each_tier(text, |loaded| {
        let mut out = [[0_u8; 16]; 8];
        let range = NdRange {
            dimensions: 2,
            offset: [2, 1, 0],
            global: [11, 5, 1],
            local: Some([4, 3, 1]),
        };
        loaded.launch(0, range, &[pointer(&mut out)]).unwrap();
        let extent = |id: usize, axis: usize| {
            let (size, local) = (range.global[axis], range.local.unwrap()[axis]);
            let id = (id as u64).checked_sub(range.offset[axis]).filter(|&id| id < size)?;
            Some(local.min(size - id / local * local) as u8)
        };
        let cell = |x, y| extent(x, 0).zip(extent(y, 1)).map_or(0, |(w, h)| 10 * h + w);
        assert_eq!(out, std::array::from_fn(|y| std::array::from_fn(|x| cell(x, y))));
    });
}

#[test]
fn local_memory_and_values_survive_a_barrier() {
    let text = "local @own size 512 align 8; func @k(out: global, given: local, step: i64) {;
        id: i64 = query.globalid.0; lid: i64 = query.localid.0; bytes: i64 = shl lid, 3;
        base: local = globaladdress @own; a: local = offset base, bytes; b: local = offset given, bytes;
        store a, id; store b, step; place: i64 = shl id, 3; p: global = offset out, place;
        kept: i64 = load p; barrier.local; mirror: i64 = sub 504, bytes;
        c: local = offset base, mirror; d: local = offset given, mirror; x: i64 = load c; y: i64 = load d;
        sum: i64 = add x, y; all: i64 = add sum, kept; store p, all; return; }; kernel @k";
    on_each_tier(text, |loaded| {
        let mut out = vec![7_u64; 64 * 50];
        let step = Argument::Value(1000_u64.to_ne_bytes()[..].into());
        let arguments = [pointer(&mut out), Argument::Local(512), step];
        loaded.launch(0, line(64 * 50, Some(64)), &arguments).unwrap();
        assert!(out.iter().zip(0..).all(|(&got, id)| got == (id ^ 63) + 1007));
    });
}

#[test]
fn kernels_share_their_programs_variables() {
    let text = "constant @steps size 16 align 8 bytes \"000000000000000005\";
        constant @step size 8 align 8 reloc 0 @steps +8; global @total size 8 align 8;
        func @add() {; a: constant = globaladdress @step; b: constant = load a; x: i64 = load b;
        p: global = globaladdress @total; old: i64 = atomic.add.system p, x; return; };
        func @read(out: global) {; p: global = globaladdress @total; x: i64 = load p; store out, x; return; };
        kernel @add; kernel @read";
    on_each_tier(text, |loaded| {
        let mut out = [0_u64];
        loaded.launch(0, line(5000, None), &[]).unwrap();
        loaded.launch(1, line(1, None), &[pointer(&mut out)]).unwrap();
        assert_eq!(out, [25_000]);
    });
}

#[test]
fn a_faulting_kernel_fails_and_the_next_runs() {
    on_each_tier(TRIPLE, |loaded| {
        let null = [Argument::Pointer { address: 0, object: 0..0 }];
        let error = loaded.launch(0, line(1, None), &null).unwrap_err().to_string();
        assert!(error.starts_with("kernel `triple`") && error.contains("at 0x0"), "{error}");

        let buffer = CpuDevice::with_settings(settings(None)).allocate(1 << 20, 4096).unwrap();
        let address = buffer.address();
        let overrun = [Argument::Pointer { address, object: address..address + (1 << 20) }];
        assert!(loaded.launch(0, line((1 << 17) + 1024, None), &overrun).is_err());
        loaded.check_triple(5000);
    });
}

#[test]
fn private_memory_may_exceed_any_threads_stack_but_has_a_limit() {
    let text = |size: u64| {
        format!(
            "func @k(out: global) {{; big = slot size {size} align 8; base: private = slotaddress big;
            index: i64 = load out; p: private = offset base, index; store.volatile p, 9:i64;
            x: i64 = load.volatile p; store out, x; return; }}; kernel @k"
        )
    };
    on_each_tier(&text(20 << 20), |loaded| {
        let mut out = [64_u64];
        loaded.launch(0, line(1, None), &[pointer(&mut out)]).unwrap();
        assert_eq!(out, [9]);
    });
    on_each_tier(&text(1 << 40), |loaded| {
        let error = loaded.launch(0, line(1, None), &[pointer(&mut [0_u64])]).unwrap_err();
        assert!(error.to_string().contains("bytes of private memory, and the limit is"));
    });
}

#[test]
fn allocations_are_aligned_or_refused() {
    let device = CpuDevice::with_settings(settings(None));
    for (size, alignment) in [(1, 128), (5000, 4096), (1 << 20, 128), (5 << 20, 1 << 22)] {
        let buffers = [(); 3].map(|()| device.allocate(size, alignment).unwrap());
        assert!(buffers.iter().all(|buffer| buffer.address().is_multiple_of(alignment)));
    }
    for size in [1 << 60, u64::MAX] {
        assert_eq!(device.allocate(size, 128).err(), Some(DeviceError::OutOfMemory));
    }
}

#[test]
fn fills_and_copies_touch_only_their_rows() {
    let mut stream = CpuDevice::with_settings(settings(None)).open_stream(0..3).unwrap();
    for (size, pattern) in [
        ([12, 2, 2], &[5, 5][..]),
        ([60_000, 7, 3], &[1, 2, 3]),
        ([1_500_000, 1, 1], &[1, 2, 3, 4, 5]),
    ] {
        let [width, rows, slices] = size;
        let mut padded = vec![0_u8; ((width + 5) * (rows + 1) * slices) as usize];
        let mut packed = vec![0_u8; (width * rows * slices) as usize];
        let side = |bytes: &mut [u8], row_pitch, rows| Strided {
            address: bytes.as_mut_ptr() as u64,
            row_pitch,
            slice_pitch: row_pitch * rows,
        };
        let wide = side(&mut padded, width + 5, rows + 1);
        stream.fill(wide, size, pattern).unwrap();
        stream.copy(wide, side(&mut packed, width, rows), size).unwrap();
        assert!(packed == pattern.repeat(packed.len() / pattern.len()));
        assert_eq!(padded.iter().filter(|&&byte| byte != 0).count(), packed.len());
    }
}

#[test]
fn a_slip_in_the_settings_fails_the_build() {
    let settings = adamant_cpu::Settings { mistake: Some("a slip".into()), ..settings(None) };
    assert_eq!(
        Loaded::new(&CpuDevice::with_settings(settings), TRIPLE).err().unwrap(),
        "error: a slip\n"
    );
}
