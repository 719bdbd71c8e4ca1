//! The disk cache, from one process to the next.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::support::{Finish, Ran, Scratch};

/// Runs, on the optimised tier, a kernel that must give `value`.
fn run(scratch: &Scratch, value: u32) -> Command {
    let case = format!(
        "/* adamant case 1\noptions = '-DVALUE={value}'\n\
         [memory.x]\ntype = 'int'\nsize = 64\nexpect = 'repeat {value}'\n\
         [[launch]]\nkernel = 'k'\nglobal = 64\nargs = ['x']\n*/\n\
         kernel void k(global int *x) {{ x[get_global_id(0)] = VALUE; }}"
    );
    scratch.write("case.cl", case);
    let mut command = scratch.adamant(&["run", "case.cl"]);
    command.env("ADAMANT_TIER", "optimized");
    command
}

/// The same, in a process that can succeed only by the cache.
fn run_without_worker(scratch: &Scratch, value: u32) -> Command {
    let mut command = run(scratch, value);
    command.env("ADAMANT_WORKER", scratch.path("absent"));
    command
}

fn entries(scratch: &Scratch) -> Vec<PathBuf> {
    let list =
        |folder| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    list(scratch.path("cache/adamant")).flat_map(list).collect()
}

#[test]
fn code_is_reused_only_for_the_same_kernel_and_instructions() {
    let scratch = Scratch::new();
    run_without_worker(&scratch, 1).exits(1);
    run(&scratch, 1).exits(0);
    run_without_worker(&scratch, 1).exits(0).says("passed");
    run_without_worker(&scratch, 2).exits(1).says("cannot start");
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        run_without_worker(&scratch, 1).env("ADAMANT_ISA", "sse2").exits(1).says("cannot start");
    }
}

#[test]
fn turned_off_it_is_neither_written_nor_read() {
    let scratch = Scratch::new();
    run(&scratch, 1).env("ADAMANT_CACHE", "off").exits(0);
    assert!(!scratch.path("cache").exists());
    run(&scratch, 1).exits(0);
    run_without_worker(&scratch, 1).env("ADAMANT_CACHE", "off").exits(1).says("cannot start");
}

#[test]
fn damaged_and_truncated_entries_are_replaced() {
    let scratch = Scratch::new();
    run(&scratch, 1).exits(0);
    assert!(!entries(&scratch).is_empty());
    for truncates in [false, true] {
        for entry in entries(&scratch) {
            let mut bytes = fs::read(&entry).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 0xff;
            fs::write(entry, if truncates { &bytes[..middle] } else { &bytes }).unwrap();
        }
        run_without_worker(&scratch, 1).exits(1).says("cannot start");
        run(&scratch, 1).exits(0);
        run_without_worker(&scratch, 1).exits(0);
    }
}

#[test]
fn thirty_two_processes_fill_it_at_once() {
    let scratch = Scratch::new();
    let commands: Vec<_> = (0..32).map(|_| run(&scratch, 1)).collect();
    let start =
        |mut command: Command| command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    for host in commands.into_iter().map(start).collect::<Vec<_>>() {
        assert_eq!(Ran::from(host.unwrap().wait_with_output().unwrap()).exited(0).err, "");
    }
    let is_temporary =
        |entry: &PathBuf| entry.file_name().unwrap().to_string_lossy().starts_with('.');
    assert!(!entries(&scratch).iter().any(is_temporary));
    run_without_worker(&scratch, 1).exits(0).says("passed");
}

#[test]
fn a_folder_that_cannot_be_made_costs_only_time() {
    let scratch = Scratch::new();
    scratch.write("cache", "a file is in the way");
    assert_eq!(run(&scratch, 1).exits(0).says("passed").err, "");
}
