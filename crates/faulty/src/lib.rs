//! An OpenCL platform with deliberate faults, so that the tests of the reporting tools need no vendor.
//!
//! It is the library that `ADAMANT_LIBRARY` names, under another name and with another `clBuildProgram`.
//! Each fault is set off by a word in the source.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::sync::{LazyLock, OnceLock};
use std::{env, fs, hint, ptr, thread};

use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

type Raw = *mut c_void;
type Find = unsafe extern "C" fn(*const c_char) -> Raw;

/// Fails, or gives the options that spoil the program.
fn misbehave(source: &str, options: &str) -> String {
    let has = |word| source.contains(word);
    let optimizes = !options.contains("-cl-opt-disable");
    if has("rotate") && has("for") && !has("unroll 1") {
        eprintln!("unroll.cpp:{}: Assertion `trips > 0' failed.", source.len());
        process::abort();
    }
    if has("popcount") {
        // A helper that leaves its process group, as a compile server might.
        let _helper = Command::new("sleep").arg("600").process_group(0).spawn();
        loop {
            thread::park();
        }
    }
    if has("clz") {
        let _hoard = hint::black_box(vec![1_u8; 512 << 20]);
        loop {
            thread::park();
        }
    }
    let spoilers = [
        (has("bitselect"), "-Dbitselect=unselectable"),
        (has("mul_hi") && optimizes && !has("volatile"), "-Dmul_hi=max"),
        (has("hadd") && is_second_time(), "-Dhadd=min"),
        // One ulp off is no fault.
        (has("cbrt"), "-Dcbrt(x)=nextafter(cbrt(x),INFINITY)"),
        (has("exp2"), "-Dexp2(x)=(exp2(x)*1.001f)"),
    ];
    spoilers
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, option)| format!(" {option}"))
        .collect()
}

/// True at every other call, in any process that shares the file `FAULTY_COUNTER`.
fn is_second_time() -> bool {
    let path = env::var_os("FAULTY_COUNTER").expect("a flaky kernel needs FAULTY_COUNTER");
    let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
    file.lock().and_then(|()| file.write_all(b".")).unwrap();
    file.metadata().unwrap().len().is_multiple_of(2)
}

static SOUND: OnceLock<cl_icd_dispatch> = OnceLock::new();

unsafe extern "C" fn build(
    program: Raw,
    count: cl_uint,
    devices: *const Raw,
    options: *const c_char,
    notify: Option<unsafe extern "C" fn(Raw, Raw)>,
    data: Raw,
) -> cl_int {
    let (sound, mut size) = (SOUND.wait(), 0);
    // SAFETY: the arguments are the caller's, and the source is fetched into as many bytes as it has.
    unsafe {
        let query = sound.clGetProgramInfo.unwrap();
        query(program, CL_PROGRAM_SOURCE, 0, ptr::null_mut(), &mut size);
        let mut source = vec![0_u8; size];
        query(program, CL_PROGRAM_SOURCE, size, source.as_mut_ptr().cast(), ptr::null_mut());
        let options =
            if options.is_null() { c"" } else { CStr::from_ptr(options) }.to_string_lossy();
        let spoilers = misbehave(&String::from_utf8_lossy(&source), &options);
        let options = CString::new(format!("{options}{spoilers}")).unwrap();
        sound.clBuildProgram.unwrap()(program, count, devices, options.as_ptr(), notify, data)
    }
}

unsafe extern "C" fn describe(
    platform: Raw,
    name: cl_uint,
    size: usize,
    value: Raw,
    size_out: *mut usize,
) -> cl_int {
    // SAFETY: the arguments are the caller's, and the new name is as long as the one that it replaces.
    unsafe {
        let status = SOUND.wait().clGetPlatformInfo.unwrap()(platform, name, size, value, size_out);
        if status == CL_SUCCESS && name == CL_PLATFORM_NAME && !value.is_null() {
            value.copy_from(c"Brittle".as_ptr().cast(), "Adamant".len());
        }
        status
    }
}

/// Loads the library and changes its dispatch table, which every object points to.
fn load() -> Find {
    // SAFETY: the library is Adamant's and stays loaded. Its table is a static that nothing is using yet.
    unsafe {
        let library =
            Box::leak(Box::new(Library::new(env::var_os("ADAMANT_LIBRARY").unwrap()).unwrap()));
        let list = library.get::<unsafe extern "C" fn(cl_uint, *mut Raw, *mut cl_uint) -> cl_int>(
            b"clIcdGetPlatformIDsKHR",
        );
        let mut platform = ptr::null_mut();
        assert_eq!(list.unwrap()(1, &mut platform, ptr::null_mut()), CL_SUCCESS);
        let table = *platform.cast::<*mut cl_icd_dispatch>();
        let offset = table.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (start, length) =
            (table.byte_sub(offset).cast(), offset + size_of::<cl_icd_dispatch>());
        assert_eq!(libc::mprotect(start, length, libc::PROT_READ | libc::PROT_WRITE), 0);
        let sound = *SOUND.get_or_init(|| *table);
        *table = cl_icd_dispatch {
            clBuildProgram: Some(build),
            clGetPlatformInfo: Some(describe),
            ..sound
        };
        *library.get(b"clGetExtensionFunctionAddress").unwrap()
    }
}

/// # Safety
/// As the specification says.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> Raw {
    static FIND: LazyLock<Find> = LazyLock::new(load);
    // SAFETY: the argument is passed on as it is.
    unsafe { FIND(name) }
}
