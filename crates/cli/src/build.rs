//! `adamant build`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use adamant_compiler::{Header, Language, Options, Program, Source, Stage};
use anyhow::Result;

use crate::files::{read_case, write_output};

#[derive(clap::Args)]
#[command(
    after_help = "OpenCL's build options (-D, -U, -I, -w, -Werror, -cl-…) may stand anywhere."
)]
pub struct Args {
    /// A kernel file. If it is a case, its options and headers are used too
    file: PathBuf,
    /// Where to write; text goes to standard output without it
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: binary with -o, otherwise nothing]
    #[arg(long, requires_if("binary", "output"))]
    emit: Option<Emit>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// Adamant's portable IR, before optimisation
    Ir,
    /// A program binary for clCreateProgramWithBinary
    Binary,
}

/// Takes OpenCL's options, whose forms the argument parser cannot express, out of a `build` command.
pub fn take_options(mut words: impl Iterator<Item = OsString>) -> (Vec<OsString>, Vec<String>) {
    let mut kept: Vec<_> = words.by_ref().take(2).collect();
    let mut options = Vec::new();
    if kept.get(1).is_some_and(|command| command == "build") {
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
    let (text, case) = read_case(&args.file)?;
    let options: String = options.iter().map(|word| quoted(word)).collect();
    let options = Options::parse(&format!("{}{options}", case.options), Stage::Build)?;
    let header = |(path, text): (String, String)| Header { path, bytes: text.into_bytes() };
    let headers: Vec<_> = case.headers.into_iter().map(header).collect();
    let source = Source { text: &text, file_name: &args.file.to_string_lossy(), headers: &headers };

    let outcome = adamant_compiler::build(&source, &options, &Language::FULL);
    eprint!("{}", outcome.log);
    let Some(program) = outcome.program else { return Ok(ExitCode::FAILURE) };
    match (&args.output, args.emit) {
        (Some(path), emit) => {
            write_output(path, &args.file, &render(&program, emit.unwrap_or(Emit::Binary))?)?;
        }
        (None, Some(emit)) => out.write_all(&render(&program, emit)?)?,
        (None, None) => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// A space, then text that an option string holds as this one word.
fn quoted(word: &str) -> String {
    // A backslash just before the closing quotation mark would escape it.
    let (inside, backslashes) = word.split_at(word.trim_end_matches('\\').len());
    format!(" \"{}\"{backslashes}", inside.replace('"', "\\\""))
}

fn render(program: &Program, emit: Emit) -> Result<Vec<u8>> {
    Ok(match emit {
        Emit::Binary => program.to_binary(),
        Emit::Ir => program.module().to_string().into_bytes(),
    })
}
