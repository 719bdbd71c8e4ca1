//! `adamant analyze`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, thread};

use adamant_compiler::analyze::{Analysis, Figures, Peak, Target, Variable};
use adamant_compiler::gpu::GpuKernel;
use adamant_compiler::worker::{Limits, Tool, Worker, WorkerError};
use anyhow::{Error, Result, ensure};
use serde::Serialize;

use crate::build::{compile, wanted_kernels};
use crate::units::parse_time;

#[derive(clap::Args)]
#[command(
    after_help = "OpenCL's build options (-D, -U, -I, -w, -Werror, -cl-…) may stand anywhere."
)]
pub struct Args {
    /// A kernel file or a SPIR-V module. If it is a case, its options and headers are used too
    file: PathBuf,
    /// cpu, sse2, avx2, avx512, neon, or chips such as tahiti, hawaii, gfx90a, gfx1100, sm_90
    #[arg(long, value_delimiter = ',', value_name = "TARGET,…")]
    #[arg(default_value = "cpu,tahiti,pitcairn,verde,gfx90a,gfx1100")]
    target: Vec<Target>,
    /// Only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Show the code as well
    #[arg(long)]
    emit: Option<Emit>,
    /// Give up on one kernel and target after this long
    #[arg(long, default_value = "2m", value_name = "TIME", value_parser = parse_time)]
    timeout: Duration,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// Assembly with LLVM's comments, or PTX
    Asm,
}

/// One kernel on one target.
#[derive(Default, Serialize)]
struct Row {
    kernel: String,
    target: String,
    #[serde(flatten)]
    figures: Option<Figures>,
    /// Why there are no figures.
    error: Option<String>,
    warnings: Vec<String>,
    peak: Option<Peak>,
    in_memory: Vec<Variable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assembly: Option<String>,
}

#[derive(Serialize)]
struct Report {
    note: String,
    rows: Vec<Row>,
}

pub fn main(args: &Args, options: &[String], out: &mut impl Write) -> Result<ExitCode> {
    let Some(program) = compile(&args.file, options)? else { return Ok(ExitCode::FAILURE) };
    let (all, _) = GpuKernel::all_of(&program).map_err(Error::msg)?;
    let wanted = wanted_kernels(&program, args.kernel.as_deref())?;
    let kernels: Vec<_> = wanted.into_iter().map(|index| &all[index]).collect();
    ensure!(!kernels.is_empty(), "the file has no kernel");

    let (command, limits) =
        (env::current_exe()?, Limits { time: args.timeout, ..Limits::default() });
    let command =
        env::var_os("ADAMANT_WORKER").filter(|it| !it.is_empty()).map_or(command, Into::into);
    let mut makers = Vec::new();
    for (tool, whose) in [(Tool::Llvm, "LLVM's"), (Tool::Nvidia, "those of NVIDIA's assembler")] {
        if args.target.iter().any(|target| target.tool() == tool) {
            let worker = Worker::start(&command, tool, Limits::default())?;
            makers.push(format!("{whose} ({})", worker.tool()));
        }
    }
    let jobs: Vec<_> =
        kernels.iter().flat_map(|&it| args.target.iter().map(move |target| (it, target))).collect();
    let analyses = analyze_all(&jobs, &command, limits)?;
    let rows = jobs.iter().zip(analyses).map(|(&(kernel, target), analysis)| {
        let row = Row {
            kernel: kernel.signature().name.clone(),
            target: target.to_string(),
            ..Row::default()
        };
        row.with(analysis, args.emit)
    });
    let note = format!(
        "These figures are {}, not those of a vendor's driver, which may differ.",
        makers.join(" and ")
    );
    let report = Report { note, rows: rows.collect() };
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        show(&report, out)?;
    }
    let has_figures = report.rows.iter().any(|row| row.figures.is_some());
    Ok(if has_figures { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Each job has a worker of its own, so that no target's crash or settings reach another.
fn analyze_all(
    jobs: &[(&GpuKernel, &Target)],
    command: &Path,
    limits: Limits,
) -> Result<Vec<Result<Analysis, WorkerError>>> {
    let results: Vec<_> = jobs.iter().map(|_| OnceLock::new()).collect();
    let (next, threads) = (AtomicUsize::new(0), thread::available_parallelism()?.get());
    let work = || loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let Some((kernel, target)) = jobs.get(index) else { break };
        results[index]
            .get_or_init(|| Worker::start(command, target.tool(), limits)?.analyze(kernel, target));
    };
    thread::scope(|scope| (0..threads.min(jobs.len())).for_each(|_| _ = scope.spawn(work)));
    Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
}

impl Row {
    fn with(mut self, analysis: Result<Analysis, WorkerError>, emit: Option<Emit>) -> Self {
        let Analysis { figures, peak, in_memory, assembly } = match analysis {
            Ok(analysis) => analysis,
            Err(error) => return Self { error: Some(error.to_string()), ..self },
        };
        if figures.spills > 0 {
            let cause =
                peak.as_ref().map_or(String::new(), |Peak { place, bytes, count, variables }| {
                    let more = if *count > variables.len() {
                        format!(" and {} more", count - variables.len())
                    } else {
                        String::new()
                    };
                    format!("; {bytes} bytes are live at {place}, in {}{more}", list(variables))
                });
            self.warnings.push(format!("registers spill{cause}"));
        }
        if !in_memory.is_empty() {
            self.warnings.push(format!("slow private memory holds {}", list(&in_memory)));
        }
        Self {
            figures: Some(figures),
            peak,
            in_memory,
            assembly: emit.map(|Emit::Asm| assembly),
            ..self
        }
    }
}

fn list(variables: &[Variable]) -> String {
    let show = |Variable { name, bytes, .. }: &Variable| format!("`{name}` ({bytes} bytes)");
    variables.iter().map(show).collect::<Vec<_>>().join(", ")
}

const HEADINGS: [&str; 9] = [
    "vector regs",
    "scalar regs",
    "spills",
    "scalar spills",
    "private B",
    "local B",
    "code B",
    "occupancy",
    "lanes",
];

fn cells(figures: &Figures) -> [String; 9] {
    let Figures { vector_registers, scalar_registers, spills, scalar_spills, .. } = *figures;
    let Figures { private_bytes, local_bytes, code_bytes, occupancy, lanes, .. } = *figures;
    let numbers = [
        vector_registers,
        scalar_registers,
        spills,
        scalar_spills,
        private_bytes,
        local_bytes,
        code_bytes,
    ];
    let mut numbers = numbers.into_iter().map(Some).chain([occupancy, Some(lanes)]);
    [(); 9].map(|()| numbers.next().flatten().map_or("-".into(), |number| number.to_string()))
}

fn show(report: &Report, out: &mut impl Write) -> Result<()> {
    for Row { kernel, target, assembly, .. } in &report.rows {
        assembly
            .iter()
            .try_for_each(|code| writeln!(out, "// kernel {kernel} on {target}\n{code}"))?;
    }
    for rows in report.rows.chunk_by(|a, b| a.kernel == b.kernel) {
        writeln!(out, "kernel {}\n  {:<9}  {}", rows[0].kernel, "target", HEADINGS.join("  "))?;
        let mut warnings = Vec::<(&String, Vec<&str>)>::new();
        for row in rows {
            let aligned = |(cell, heading): (String, &str)| format!("{cell:>0$}", heading.len());
            let cells =
                row.figures.iter().flat_map(|figures| cells(figures).into_iter().zip(HEADINGS));
            let cells: Vec<_> = cells.map(aligned).chain(row.error.clone()).collect();
            writeln!(out, "  {:<9}  {}", row.target, cells.join("  "))?;
            for warning in &row.warnings {
                match warnings.iter_mut().find(|known| known.0 == warning) {
                    Some((_, targets)) => targets.push(&row.target),
                    None => warnings.push((warning, vec![&row.target])),
                }
            }
        }
        for (warning, targets) in warnings {
            writeln!(out, "  warning: on {}: {warning}", targets.join(", "))?;
        }
        writeln!(out)?;
    }
    Ok(writeln!(out, "{}", report.note)?)
}
