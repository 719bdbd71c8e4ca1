//! `adamant run`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use adamant_triage::case::{Access, Object};
use adamant_triage::{Case, Outcome, Report, Results, Runner, check, picture};
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::files::{read_case, write_output};
use crate::installation;
use crate::units::{milliseconds, parse_time};

/// The status when the device lacks something that the case requires.
const NOT_RUN: u8 = 3;

/// The cells shown of each object, unless all are asked for.
const PREVIEW: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// A case file
    file: PathBuf,
    /// adamant, a tier (reference, baseline, optimized, avx2, sse2), an .icd file, a folder of
    /// them, or part of an installed platform's name
    #[arg(long, default_value = "adamant", value_name = "P")]
    platform: String,
    /// Run the launches this many times, each on fresh memory
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Give up after this long
    #[arg(long, default_value = "10m", value_name = "TIME", value_parser = parse_time)]
    timeout: Duration,
    /// Print every value of this buffer or image
    #[arg(long, value_name = "NAME")]
    print: Vec<String>,
    /// Save a two-dimensional buffer or image as a picture
    #[arg(long, value_name = "OUT")]
    png: Option<PathBuf>,
    /// The one to save, if there are several
    #[arg(long, value_name = "NAME", requires = "png")]
    picture: Option<String>,
    /// Save a copy of the case that expects this run's results
    #[arg(long, value_name = "OUT")]
    save_expected: Option<PathBuf>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args, out: &mut impl Write) -> Result<ExitCode> {
    let (text, case) = read_case(&args.file)?;
    for name in args.print.iter().chain(&args.picture) {
        case.memory.get(name).with_context(|| format!("the case has no `[memory.{name}]`"))?;
    }
    let picture = args.png.as_ref().map(|_| choose_picture(&case, args)).transpose()?;

    let runner =
        Runner { time_limit: args.timeout, rounds: args.repeat, ..installation::runner()? };
    let report = runner.run_from(&args.file, &text, &installation::target(&args.platform)?)?;
    eprint!("{}", report.messages);
    if let Some(reason) = report.missing_device() {
        bail!("{reason}");
    }
    let mut silence = io::sink();
    let text: &mut dyn Write = if args.json { &mut silence } else { out };
    text.write_all(report.output.as_bytes())?;
    if let Some(results) = report.results() {
        eprint!("{}", results.build_log);
        show(&case, results, args, text)?;
        if let (Some(path), Some(name)) = (&args.png, picture) {
            let file = picture::encode_png(&case.memory[name], &results.memory[name])?;
            write_output(path, &args.file, &file)?;
            writeln!(text, "saved   {name} as {}", path.display())?;
        }
        if let Some(path) = &args.save_expected {
            let expect_output = Some(report.output.clone()).filter(|text| !text.is_empty());
            let mut case = Case { expect_output, expect_build_error: None, ..case.clone() };
            case.expect_memory(&results.memory);
            write_output(path, &args.file, case.to_text().as_bytes())?;
        }
    }

    let (verdict, status, failures) = match &report.outcome {
        Outcome::Unsupported(_) => ("not run", NOT_RUN, vec![report.outcome.to_string()]),
        _ => match check::failures(&case, &report) {
            failures if failures.is_empty() => (success(&case), 0, failures),
            failures => ("FAILED", 1, failures),
        },
    };
    if args.json {
        writeln!(out, "{:#}", to_json(&case, &report, &failures, args))?;
    } else if failures.is_empty() {
        writeln!(out, "{verdict}")?;
    } else {
        failures.iter().try_for_each(|failure| writeln!(out, "{verdict}: {failure}"))?;
    }
    Ok(status.into())
}

fn success(case: &Case) -> &'static str {
    let expects = case.expect_build_error.is_some()
        || case.expect_output.is_some()
        || case.memory.values().any(|object| object.expect.is_some());
    match (expects, case.launches.is_empty()) {
        (true, _) => "passed",
        (false, true) => "built; the file has no launch",
        (false, false) => "ran; the case expects nothing",
    }
}

/// Cells are text, as in a case file, since JSON has no NaN and its readers round large integers.
fn to_json(case: &Case, report: &Report, failures: &[String], args: &Args) -> Value {
    let mut json =
        json!({ "failures": failures, "device": report.device, "output": report.output });
    let Some(results) = report.results() else { return json };
    let number = |time: Duration| time.as_secs_f64() * 1e3;
    let launches = case.launches.iter().zip(&results.launch_times).map(|(launch, rounds)| {
        let times: Vec<_> = rounds.iter().map(|time| number(time.wall)).collect();
        json!({ "kernel": launch.kernel, "milliseconds": times })
    });
    json["build_milliseconds"] = number(results.build_time).into();
    json["launches"] = launches.collect();
    json["memory"] =
        case.memory.keys().map(|name| (name, cells(case, results, name, args))).collect();
    json
}

/// Those of an object that are shown.
fn cells(case: &Case, results: &Results, name: &String, args: &Args) -> Vec<String> {
    let scalar = case.memory[name].scalar();
    let count = if args.print.contains(name) { usize::MAX } else { PREVIEW };
    scalar.decode(&results.memory[name]).take(count).map(|bits| scalar.show(bits)).collect()
}

fn choose_picture<'a>(case: &'a Case, args: &'a Args) -> Result<&'a String> {
    if let Some(name) = &args.picture {
        return Ok(name);
    }
    let suits = |object: &Object| picture::is_picture(object) && object.access != Access::ReadOnly;
    let names = case.memory.iter().filter(|(_, object)| suits(object)).map(|(name, _)| name);
    match names.collect::<Vec<_>>()[..] {
        [name] => Ok(name),
        [] => bail!("--png needs a writable buffer or image with `size = [WIDTH, HEIGHT]`"),
        ref names => bail!("choose one of {names:?} with --picture"),
    }
}

fn show(case: &Case, results: &Results, args: &Args, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "device  {}: {}", results.device.platform, results.device.name)?;
    writeln!(out, "build   {}", milliseconds(results.build_time))?;
    for (launch, times) in case.launches.iter().zip(&results.launch_times) {
        let mut line =
            format!("{} {:?}: {}", launch.kernel, launch.global, milliseconds(times[0].wall));
        if let Some(best) = times[1..].iter().min_by_key(|time| time.wall) {
            let (wall, device) = (milliseconds(best.wall), milliseconds(best.device));
            line += &format!(" at first, then at best {wall} ({device} on the device)");
        }
        writeln!(out, "launch  {line}")?;
    }
    for (name, object) in &case.memory {
        let cells = cells(case, results, name, args);
        let more = if (cells.len() as u64) < object.cells() { " …" } else { "" };
        writeln!(out, "memory  {name}: {} = {}{more}", object.describe(), cells.join(" "))?;
    }
    Ok(())
}
