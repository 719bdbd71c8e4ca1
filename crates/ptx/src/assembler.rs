//! NVIDIA's assembler: the library that comes with the driver, or the toolkit's `ptxas`.
//!
//! The library runs in the calling process, which should therefore be a worker.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::process::Command;
use std::{fs, ptr};

use libloading::Library;
use serde::{Deserialize, Serialize};

use crate::Sm;

const LIBRARY: &str = "libnvidia-ptxjitcompiler.so.1";
const PROGRAM: &str = "ptxas";

type Handle = *mut c_void;

pub enum Assembler {
    Driver(Library),
    Toolkit,
}

pub struct Assembled {
    pub cubin: Vec<u8>,
    log: String,
}

/// What a kernel and the functions that it calls need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub registers: u64,
    pub stack_bytes: u64,
    pub spilled_bytes: u64,
}

impl Assembler {
    /// The driver's, and with none, the toolkit's. Gives its name too.
    pub fn find() -> Result<(Self, String), String> {
        // SAFETY: the library's initialisers are NVIDIA's, and ask nothing of their caller.
        if let Ok(library) = unsafe { Library::new(LIBRARY) } {
            return Ok((Self::Driver(library), LIBRARY.into()));
        }
        Command::new(PROGRAM).arg("--version").output().map_err(|_| {
            format!("there is neither an NVIDIA driver ({LIBRARY}) nor a {PROGRAM} on the PATH")
        })?;
        Ok((Self::Toolkit, PROGRAM.into()))
    }

    /// Pays for the library's first use, which doubles the time of a small kernel.
    pub fn warm_up(&self) {
        const TINY: &str = ".version 8.1 .target sm_75 .address_size 64 .entry k() { ret; }";
        if let Self::Driver(_) = self {
            _ = self.assemble(TINY, Sm::NEWEST_PTX);
        }
    }

    pub fn assemble(&self, ptx: &str, chip: Sm) -> Result<Assembled, String> {
        let options = [format!("--gpu-name={chip}"), "--verbose".into()];
        let outcome = match self {
            // SAFETY: the library is NVIDIA's.
            Self::Driver(library) => unsafe { call_library(library, ptx, options) },
            Self::Toolkit => run_program(ptx, options),
        };
        match outcome.map_err(|error| format!("NVIDIA's assembler cannot be run: {error}"))? {
            (Some(cubin), log) => Ok(Assembled { cubin, log }),
            (None, log) => Err(format!("NVIDIA's assembler failed: {}", log.trim())),
        }
    }
}

/// The machine code, unless there was an error, and the log.
type Outcome = Result<(Option<Vec<u8>>, String), Box<dyn std::error::Error>>;

/// # Safety
/// The library's functions must be those of NVIDIA's `nvPTXCompiler.h`.
unsafe fn call_library(library: &Library, ptx: &str, options: [String; 2]) -> Outcome {
    type Create = unsafe extern "C" fn(*mut Handle, usize, *const c_char) -> c_int;
    type Compile = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;
    type Get<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;
    type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;

    let text = CString::new(ptx)?;
    let options = options.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: the types are the header's. Each result gets the room that the library asks for, and a
    // byte for the zero that ends a log.
    unsafe {
        let mut handle = ptr::null_mut();
        if library.get::<Create>("nvPTXCompilerCreate")?(&mut handle, ptx.len(), text.as_ptr()) != 0
        {
            return Err("it is out of memory".into());
        }
        let compile = library.get::<Compile>("nvPTXCompilerCompile")?;
        let is_done = compile(handle, pointers.len() as c_int, pointers.as_ptr()) == 0;
        let fetch = |what: &str| -> Result<Vec<u8>, libloading::Error> {
            let mut size = 0;
            library.get::<Get<usize>>(&format!("nvPTXCompilerGet{what}Size"))?(handle, &mut size);
            let mut bytes = vec![0; size + 1];
            library.get::<Get<u8>>(&format!("nvPTXCompilerGet{what}"))?(handle, bytes.as_mut_ptr());
            bytes.truncate(size);
            Ok(bytes)
        };
        let log = fetch(if is_done { "InfoLog" } else { "ErrorLog" })?;
        let cubin = is_done.then(|| fetch("CompiledProgram")).transpose()?;
        library.get::<Destroy>("nvPTXCompilerDestroy")?(&mut handle);
        Ok((cubin, String::from_utf8_lossy(&log).into_owned()))
    }
}

fn run_program(ptx: &str, options: [String; 2]) -> Outcome {
    let folder = tempfile::tempdir()?;
    let [input, output] = ["kernel.ptx", "kernel.cubin"].map(|name| folder.path().join(name));
    fs::write(&input, ptx)?;
    let ran = Command::new(PROGRAM).args(options).arg(input).arg("-o").arg(&output).output()?;
    let log = String::from_utf8_lossy(&ran.stderr);
    Ok(match ran.status.success() {
        true => (Some(fs::read(output)?), log.into_owned()),
        false => (None, format!("{log}({})", ran.status)),
    })
}

impl Assembled {
    /// For code with one kernel.
    pub fn usage(&self) -> Option<Usage> {
        let before = |words: &'static str| {
            let numbers = self.log.match_indices(words).map(|(place, _)| &self.log[..place]);
            numbers.filter_map(|text| text.rsplit(' ').next()?.parse::<u64>().ok())
        };
        let stack = before(" bytes stack frame").chain(before(" bytes cumulative stack size"));
        Some(Usage {
            registers: before(" registers").next()?,
            stack_bytes: stack.max()?,
            spilled_bytes: before(" bytes spill stores").sum(),
        })
    }
}
