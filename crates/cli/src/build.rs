//! `adamant build`

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use adamant_compiler::gpu::{self, GpuKernel, Sm};
use adamant_compiler::{
    Header, Il, Language, Options, Outcome, Program, Source, Stage, build_il, optimize, spirv,
};
use adamant_ir::Isa;
use adamant_triage::Case;
use anyhow::{Error, Result, bail};

use crate::files::{Input, read_input, write_output};

#[derive(clap::Args)]
#[command(
    after_help = "OpenCL's build options (-D, -U, -I, -w, -Werror, -cl-…) may stand anywhere."
)]
pub struct Args {
    /// A kernel file or a SPIR-V module. If it is a case, its options and headers are used too
    file: PathBuf,
    /// Where to write; text goes to standard output without it
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: binary with -o, otherwise nothing]
    #[arg(long, requires_if("binary", "output"))]
    emit: Option<Emit>,
    /// Say, by source line, what is vectorised, what is not, and why
    #[arg(long, conflicts_with = "emit")]
    remarks: bool,
    /// For remarks, llvm, asm and ptx: only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// For remarks, llvm and asm: sse2, avx2, avx512 or neon [default: this machine's]
    #[arg(long, value_parser = |text: &str| text.parse::<Isa>().or(Err("expected sse2, avx2, avx512 or neon")))]
    isa: Option<Isa>,
    /// For ptx: the NVIDIA chip
    #[arg(long, default_value_t = Sm::NEWEST_PTX, value_name = "sm_NN")]
    target: Sm,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// Adamant's portable IR, before optimisation
    Ir,
    /// Each kernel as vectorised LLVM IR
    Llvm,
    /// Each kernel as assembly
    Asm,
    /// The kernels as one module of NVIDIA's PTX
    Ptx,
    /// A program binary for clCreateProgramWithBinary
    Binary,
}

/// Takes OpenCL's options, whose forms the argument parser cannot express, out of a command that
/// builds.
pub fn take_options(mut words: impl Iterator<Item = OsString>) -> (Vec<OsString>, Vec<String>) {
    let mut kept: Vec<_> = words.by_ref().take(2).collect();
    let mut options = Vec::new();
    if kept.get(1).is_some_and(|command| command == "build" || command == "analyze") {
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let is_option = ["-D", "-U", "-I", "-W", "-cl-"].iter().any(|p| text.starts_with(p));
            match text.as_str() {
                "--" => kept.extend([word].into_iter().chain(words.by_ref())),
                "-D" | "-U" | "-I" => {
                    options.push(text);
                    options.extend(words.next().map(|value| value.to_string_lossy().into_owned()));
                }
                _ if is_option || text == "-w" || text == "-g" => options.push(text),
                _ => kept.push(word),
            }
        }
    }
    kept.extend(words);
    (kept, options)
}

pub fn main(args: &Args, options: &[String], out: &mut impl Write) -> Result<ExitCode> {
    let Some(program) = compile(&args.file, options)? else { return Ok(ExitCode::FAILURE) };
    if args.remarks {
        out.write_all(remarks(&program, args)?.as_bytes())?;
    }
    match (&args.output, args.emit) {
        (Some(path), emit) => {
            write_output(path, &args.file, &render(&program, emit.unwrap_or(Emit::Binary), args)?)?;
        }
        (None, Some(emit)) => out.write_all(&render(&program, emit, args)?)?,
        (None, None) => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Builds a file with its own options and these, and shows the log.
pub fn compile(file: &Path, options: &[String]) -> Result<Option<Program>> {
    let options: String = options.iter().map(|word| quoted(word)).collect();
    let outcome = match read_input(file)? {
        Input::Source(text, case) => build_source(file, &text, *case, &options)?,
        Input::Spirv(bytes) => build_spirv(file, &bytes, &options)?,
    };
    eprint!("{}", outcome.log);
    Ok(outcome.program)
}

fn build_spirv(file: &Path, bytes: &[u8], options: &str) -> Result<Outcome> {
    let (options, file_name) = (Options::parse(options, Stage::Build)?, &file.to_string_lossy());
    Ok(match &spirv::Module::read(bytes) {
        Ok(module) => build_il(Il { module, constants: &Default::default(), file_name }, &options),
        Err(error) => Outcome { program: None, log: format!("{file_name}: error: {error}\n") },
    })
}

fn build_source(file: &Path, text: &[u8], case: Case, options: &str) -> Result<Outcome> {
    let options = Options::parse(&format!("{}{options}", case.options), Stage::Build)?;
    let header = |(path, text): (String, String)| Header { path, bytes: text.into_bytes() };
    let headers: Vec<_> = case.headers.into_iter().map(header).collect();
    let source = Source { text, file_name: &file.to_string_lossy(), headers: &headers };
    Ok(adamant_compiler::build(&source, &options, &Language::FULL))
}

/// A space, then text that an option string holds as this one word.
fn quoted(word: &str) -> String {
    // A backslash just before the closing quotation mark would escape it.
    let (inside, backslashes) = word.split_at(word.trim_end_matches('\\').len());
    format!(" \"{}\"{backslashes}", inside.replace('"', "\\\""))
}

fn render(program: &Program, emit: Emit, args: &Args) -> Result<Vec<u8>> {
    let (translate, comment): (fn(_, _, _) -> _, _) = match emit {
        Emit::Binary => return Ok(program.to_binary()),
        Emit::Ir => return Ok(program.module().to_string().into_bytes()),
        Emit::Ptx => return ptx(program, args).map(String::into_bytes),
        Emit::Llvm => (optimize::llvm_ir, ";"),
        Emit::Asm => (optimize::assembly, "//"),
    };
    let text = each_kernel(program, args, |index, isa| {
        let code = translate(program.module(), index, isa).map_err(Error::msg)?;
        Ok(format!("{comment} kernel {}\n{code}", program.kernels()[index].name))
    })?;
    Ok(text.into_bytes())
}

fn ptx(program: &Program, args: &Args) -> Result<String> {
    let (kernels, _) = GpuKernel::all_of(program).map_err(Error::msg)?;
    let wanted = wanted_kernels(program, args.kernel.as_deref())?;
    let variants: Vec<_> = wanted.iter().map(|&index| kernels[index].general()).collect();
    let pairs: Vec<_> = wanted.iter().map(|&index| &kernels[index]).zip(&variants).collect();
    Ok(gpu::ptx(&pairs, args.target).map_err(Error::msg)?.expect("none is coarsened"))
}

/// A case's own launches give the size of the groups.
fn remarks(program: &Program, args: &Args) -> Result<String> {
    let launches = match read_input(&args.file)? {
        Input::Source(_, case) => case.launches,
        Input::Spirv(_) => Vec::new(),
    };
    each_kernel(program, args, |index, isa| {
        let launch = launches.iter().find(|launch| launch.kernel == program.kernels()[index].name);
        let size = launch.and_then(|launch| launch.local.as_ref()).map(|local| {
            [0, 1, 2].map(|axis| local.get(axis).map_or(1, |&size| size.clamp(1, 4096) as u32))
        });
        Ok(adamant_compiler::remarks::remarks(program.module(), index, size, isa)?)
    })
}

/// Joins the texts for the kernels that were asked for.
fn each_kernel(
    program: &Program,
    args: &Args,
    text: impl Fn(usize, Isa) -> Result<String>,
) -> Result<String> {
    let isa = args.isa.unwrap_or_else(adamant_compiler::host_isa);
    wanted_kernels(program, args.kernel.as_deref())?
        .into_iter()
        .map(|index| text(index, isa))
        .collect()
}

/// The index of the kernel with this name, or with none, of each.
pub fn wanted_kernels(program: &Program, name: Option<&str>) -> Result<Vec<usize>> {
    let is_wanted = |&index: &usize| name.is_none_or(|name| name == program.kernels()[index].name);
    let wanted: Vec<usize> = (0..program.kernels().len()).filter(is_wanted).collect();
    match name {
        Some(name) if wanted.is_empty() => bail!("the file has no kernel named `{name}`"),
        _ => Ok(wanted),
    }
}
