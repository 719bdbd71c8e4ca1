//! Building, compiling and linking. Each is done by the time that its call returns.
//!
//! An empty list of devices stands for all that the program, or the context, has.

use std::sync::Arc;

use adamant_compiler::{
    self as compiler, Header, Il, Language, Options, Outcome, ProgramKind, Source, Stage,
};
use opencl_sys::*;

use super::{Binary, Build, Executable, Intermediate, Origin, Program};
use crate::{Context, Error, LogicalDevice, Result, ensure, error};

/// Code, unless there was an error, and the log.
type Made = (Option<Arc<Binary>>, String);

fn made(Outcome { program, log }: Outcome) -> Made {
    (program.map(Binary::new), log)
}

fn language(device: &LogicalDevice) -> Language<'_> {
    let description = device.description();
    Language { extensions: &description.extensions, features: &description.features }
}

fn parse(text: &str, stage: Stage) -> Result<Options> {
    Options::parse(text, stage).map_err(|why| match stage {
        Stage::Build => error!(CL_INVALID_BUILD_OPTIONS, "{why}"),
        Stage::Compile => error!(CL_INVALID_COMPILER_OPTIONS, "{why}"),
        Stage::Link => error!(CL_INVALID_LINKER_OPTIONS, "{why}"),
    })
}

fn failure(stage: Stage, log: &str) -> Error {
    let log = log.trim_end();
    match stage {
        Stage::Build => error!(CL_BUILD_PROGRAM_FAILURE, "the build log is:\n{log}"),
        Stage::Compile => error!(CL_COMPILE_PROGRAM_FAILURE, "the build log is:\n{log}"),
        Stage::Link => error!(CL_LINK_PROGRAM_FAILURE, "the build log is:\n{log}"),
    }
}

impl Program {
    pub fn build(&self, devices: &[Arc<LogicalDevice>], options: &str) -> Result {
        let linked = matches!(self.origin, Origin::Link);
        ensure!(!linked, CL_INVALID_OPERATION, "a linked program cannot be built");
        if let Some(il) = self.intermediate() {
            return self.translate(il, devices, options, Stage::Build, compiler::build_il);
        }
        let binaries = self.binaries();
        self.run(&self.with_sub_devices(devices), options, Stage::Build, |index, options| {
            match (self.source(), &binaries[index]) {
                (None, Some(binary)) if binary.code.kind() != ProgramKind::Executable => {
                    made(compiler::link(&[&binary.code], options))
                }
                (None, binary) => (binary.clone(), String::new()),
                (Some(text), _) => made(compiler::build(
                    &Source::new(text),
                    options,
                    &language(&self.devices[index]),
                )),
            }
        })
    }

    /// Each header is a name to include and the program that holds its text.
    pub fn compile(
        &self,
        devices: &[Arc<LogicalDevice>],
        options: &str,
        headers: &[(String, Arc<Self>)],
    ) -> Result {
        if let Some(il) = self.intermediate() {
            return self.translate(il, devices, options, Stage::Compile, compiler::compile_il);
        }
        let no_source = || error!(CL_INVALID_OPERATION, "a program was not made from source");
        let text = self.source().ok_or_else(no_source)?;
        let header = |(path, program): &(String, Arc<Self>)| {
            self.context.check_same(&program.context, "a header")?;
            Ok(Header {
                path: path.clone(),
                bytes: program.source().ok_or_else(no_source)?.to_vec(),
            })
        };
        let headers = headers.iter().map(header).collect::<Result<Vec<_>>>()?;
        let source = Source { headers: &headers, ..Source::new(text) };
        self.run(&self.with_sub_devices(devices), options, Stage::Compile, |index, options| {
            made(compiler::compile(&source, options, &language(&self.devices[index])))
        })
    }

    fn translate(
        &self,
        il: &Intermediate,
        devices: &[Arc<LogicalDevice>],
        options: &str,
        stage: Stage,
        make: fn(Il, &Options) -> Outcome,
    ) -> Result {
        let constants = il.constants.lock().clone();
        let il = Il { module: &il.module, constants: &constants, file_name: "" };
        self.run(&self.with_sub_devices(devices), options, stage, |_, it| made(make(il, it)))
    }

    /// A link that can begin gives a program, to hold its log, as well as its outcome.
    pub fn link(
        context: &Arc<Context>,
        devices: &[Arc<LogicalDevice>],
        options: &str,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result)> {
        ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "there are no programs to link");
        inputs.iter().try_for_each(|input| context.check_same(&input.context, "a program"))?;
        let devices = if devices.is_empty() { context.devices() } else { devices };
        devices.iter().try_for_each(|device| context.check_device(device))?;
        parse(options, Stage::Link)?;

        let (mut objects, mut targets) = (Vec::new(), Vec::new());
        for device in devices {
            let found: Vec<_> = inputs.iter().filter_map(|input| input.linkable(device)).collect();
            if !found.is_empty() {
                let all = found.len() == inputs.len();
                ensure!(all, CL_INVALID_OPERATION, "not every input is an object or a library");
                targets.push(device.clone());
            }
            objects.push(found);
        }
        ensure!(!targets.is_empty(), CL_INVALID_OPERATION, "no input is an object or a library");

        let program = Self::new(context, Origin::Link, devices.iter().map(|it| (it.clone(), None)));
        let outcome = program.run(&targets, options, Stage::Link, |index, options| {
            let objects: Vec<_> = objects[index].iter().map(|binary| &*binary.code).collect();
            made(compiler::link(&objects, options))
        });
        Ok((program, outcome))
    }

    fn linkable(&self, device: &LogicalDevice) -> Option<Arc<Binary>> {
        let build = &self.state.lock().builds[self.index_of(device).ok()?];
        let binary = build.binary.clone().filter(|_| build.status != CL_BUILD_IN_PROGRESS)?;
        (binary.code.kind() != ProgramKind::Executable).then_some(binary)
    }

    /// Replaces these devices' builds with what `make` gives for the index of each.
    fn run(
        &self,
        devices: &[Arc<LogicalDevice>],
        options_text: &str,
        stage: Stage,
        make: impl Fn(usize, &Options) -> Made,
    ) -> Result {
        let indices = self.begin(devices)?;
        let options = parse(options_text, stage);
        let mut outcome = options.as_ref().map(drop).map_err(Error::clone);
        let mut previous = None::<(usize, Build)>;
        for index in indices {
            let reusable = previous.filter(|(other, build)| self.can_share(build, *other, index));
            let build = match (reusable, &options) {
                (Some((_, build)), _) => build,
                (None, Ok(options)) if self.devices[index].is_checked() => {
                    self.load(index, make(index, &options.clone().checked()))
                }
                (None, Ok(options)) => self.load(index, make(index, options)),
                (None, Err(bad)) => self.load(index, (None, format!("error: {}\n", bad.reason))),
            };
            if build.status == CL_BUILD_ERROR && outcome.is_ok() {
                outcome = Err(failure(stage, &build.log));
            }
            self.record(index, Build { options: options_text.into(), ..build.clone() });
            previous = Some((index, build));
        }
        outcome
    }

    /// Sub-devices of one device need only one build, unless each must have variables of its own.
    fn can_share(&self, build: &Build, owner: usize, other: usize) -> bool {
        matches!(self.origin, Origin::Source(_) | Origin::Il(_))
            && Arc::ptr_eq(&self.devices[owner].driver, &self.devices[other].driver)
            && build.executable.as_ref().is_none_or(|it| it.code.global_variable_bytes() == 0)
    }

    /// Completes a build by loading its code, if that is an executable.
    fn load(&self, index: usize, (mut binary, mut log): Made) -> Build {
        let runnable = binary.as_ref().filter(|it| it.code.kind() == ProgramKind::Executable);
        let loaded = runnable.map(|binary| Executable::load(&self.devices[index], &binary.code));
        let executable = loaded.transpose().unwrap_or_else(|message| {
            log += &message;
            binary = None;
            None
        });
        let status = if binary.is_some() { CL_BUILD_SUCCESS } else { CL_BUILD_ERROR };
        Build { status, options: String::new(), log, binary, executable }
    }

    /// These devices, and those of the program's that were divided from them.
    fn with_sub_devices(&self, devices: &[Arc<LogicalDevice>]) -> Vec<Arc<LogicalDevice>> {
        let derived = self.devices.iter().filter(|device| device.position_in(devices).is_some());
        devices.iter().chain(derived).cloned().collect()
    }

    /// Marks these devices' builds as in progress, and gives their indices.
    fn begin(&self, devices: &[Arc<LogicalDevice>]) -> Result<Vec<usize>> {
        let devices = if devices.is_empty() { &self.devices } else { devices };
        let mut indices = devices.iter().map(|it| self.index_of(it)).collect::<Result<Vec<_>>>()?;
        indices.sort_unstable();
        indices.dedup();

        let mut state = self.state.lock();
        ensure!(
            state.attached_kernels == 0,
            CL_INVALID_OPERATION,
            "the program has kernel objects"
        );
        let busy = indices.iter().any(|&index| state.builds[index].status == CL_BUILD_IN_PROGRESS);
        ensure!(!busy, CL_INVALID_OPERATION, "another thread is building the program");
        let mut outdated = Vec::new();
        for &index in &indices {
            state.builds[index].status = CL_BUILD_IN_PROGRESS;
            outdated.push(state.builds[index].executable.take());
        }
        drop(state);
        Ok(indices)
    }

    fn record(&self, index: usize, mut build: Build) {
        let slot = &mut self.state.lock().builds[index];
        if matches!(self.origin, Origin::Binaries) {
            // A failed build leaves the binary that the application gave.
            build.binary = build.binary.or(slot.binary.take());
        }
        *slot = build;
    }
}
