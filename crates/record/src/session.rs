//! What is known of the program's objects, and which of its builds and launches are kept.
//!
//! The session's lock is never held during a call to the platform, which may call the program back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};
use std::{env, io, process};

use adamant_outline::headers::is_relative;
use adamant_triage::case::Launch;
use adamant_triage::recording::{FOLDER_VARIABLE, Index};
use adamant_triage::{Case, Device};
use parking_lot::{Mutex, MutexGuard};

use crate::launch::{Call, Signatures};
use crate::vendor::{self, Handle};

/// Launches that differ only in what their memory holds are looked at this often.
const SAMPLES: u32 = 2;

const NO_ROOM: &str = "the recording had reached its size (--max-size)";

pub struct Program {
    pub case: Case,
    pub signatures: OnceLock<Signatures>,
    digest: u64,
    /// It was loaded from the binary of a program that was built earlier.
    is_binary: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Memory,
    Sampler,
}

/// What an argument was set to.
#[derive(Clone, Hash)]
pub enum Given {
    Bytes(Vec<u8>),
    /// A size and no value.
    Nothing(usize),
    /// A pointer into shared virtual memory.
    Shared,
}

/// A handle that has been released stays until a new object takes its address.
#[derive(Default)]
pub struct Session {
    pub classes: HashMap<Handle, Class>,
    pub arguments: HashMap<Handle, BTreeMap<u32, Given>>,
    /// User events that have not been set.
    pub open_events: HashSet<Handle>,
    programs: HashMap<Handle, Arc<Program>>,
    binaries: HashMap<blake3::Hash, Arc<Program>>,
    /// How often each kernel, and each way of launching one, has been looked at.
    looks: HashMap<u64, u32>,
    hasher: RandomState,
    /// What is not yet in the index.
    skipped: BTreeMap<&'static str, u64>,
    max_launches: Option<u32>,
}

/// The folder, and the process that first saw it.
static FOLDER: LazyLock<Option<(PathBuf, u32)>> =
    LazyLock::new(|| Some((env::var_os(FOLDER_VARIABLE)?.into(), process::id())));

static SESSION: LazyLock<Mutex<Session>> = LazyLock::new(Mutex::default);

pub fn is_wanted() -> bool {
    FOLDER.is_some()
}

pub fn session() -> MutexGuard<'static, Session> {
    SESSION.lock()
}

/// Saves the last counts. A forked child leaves that to its parent.
pub fn finish() {
    let is_own = FOLDER.as_ref().is_some_and(|(_, owner)| *owner == process::id());
    if let Some(mut session) = SESSION.try_lock().filter(|it| is_own && !it.skipped.is_empty()) {
        session.update(|_, _| Ok(()));
    }
}

impl Session {
    pub fn create_program(&mut self, handle: Handle, source: &[u8]) {
        let source = String::from_utf8_lossy(source)
            .trim_start_matches('\u{feff}')
            .trim_end_matches('\0')
            .into();
        let program = self.program(Case { source, ..Case::default() }, false);
        self.programs.insert(handle, program);
    }

    pub fn load_program(&mut self, handle: Handle, binary: &[u8]) {
        let known =
            self.binaries.get(&blake3::hash(binary)).map(|it| self.program(it.case.clone(), true));
        self.note_linked(handle, known.map(|program| (program, Vec::new())));
    }

    pub fn note_binary(&mut self, handle: Handle, binary: &[u8]) {
        if let Some(program) = self.programs.get(&handle).filter(|_| !binary.is_empty()) {
            self.binaries.insert(blake3::hash(binary), program.clone());
        }
    }

    pub fn note_linked(&mut self, handle: Handle, linked: Option<(Arc<Program>, Vec<usize>)>) {
        self.programs.remove(&handle);
        if let Some((program, places)) = linked {
            self.programs.insert(handle, program);
            self.note_built(&places);
        }
    }

    pub fn note_built(&mut self, places: &[usize]) {
        self.update(|index, _| {
            places.iter().for_each(|&place| index.cases[place].is_built = true);
            Ok(())
        });
    }

    fn program(&self, case: Case, is_binary: bool) -> Arc<Program> {
        let digest = self.hasher.hash_one((&case.source, &case.options, &case.headers));
        Arc::new(Program { case, signatures: OnceLock::new(), digest, is_binary })
    }

    fn skip(&mut self, reason: &'static str) {
        // The first of each kind is saved at once, in case the program does not get to exit.
        let is_first = self.looks.insert(self.hasher.hash_one(reason), 1).is_none();
        *self.skipped.entry(reason).or_default() += 1;
        if is_first {
            self.update(|_, _| Ok(()));
        }
    }

    fn update<T>(
        &mut self,
        change: impl FnOnce(&mut Index, &PathBuf) -> io::Result<T>,
    ) -> Option<T> {
        let (folder, _) = FOLDER.as_ref()?;
        let result = Index::update(folder, |index| {
            for (reason, count) in std::mem::take(&mut self.skipped) {
                *index.skipped.entry(reason.into()).or_default() += count;
            }
            self.max_launches = Some(index.max_launches);
            change(index, folder)
        });
        result
            .inspect_err(|error| {
                eprintln!("adamant: cannot record in {}: {error}", folder.display())
            })
            .ok()
    }

    /// Gives the case's place in the index.
    fn save(&mut self, case: &Case, device: Device) -> Option<usize> {
        let kernel = case.launches.first().map(|launch| launch.kernel.as_str());
        let place =
            self.update(|index, folder| index.add(folder, &case.to_text(), kernel, device))?;
        place.ok_or_else(|| self.skip(NO_ROOM)).ok()
    }

    /// Whether to look at a launch, or else why not.
    fn admit(
        &mut self,
        program: &Program,
        launch: &Launch,
        given: &[Given],
    ) -> Result<(), &'static str> {
        let is_object =
            |given: &&Given| matches!(given, Given::Bytes(bytes) if self.class(bytes).is_some());
        let values: Vec<_> = given.iter().filter(|given| !is_object(given)).collect();
        let kernel = self.hasher.hash_one((program.digest, &launch.kernel));
        let way =
            self.hasher.hash_one((kernel, &launch.global, &launch.local, &launch.offset, values));
        let looks = |key| self.looks.get(&key).copied().unwrap_or(0);
        let limit = self.max_launches.unwrap_or(u32::MAX);
        if looks(kernel) >= limit {
            return Err("their kernel had been launched often enough (--max-launches)");
        }
        if looks(way) >= SAMPLES.max(limit / 8) {
            return Err("they repeated an earlier launch in all but their data (--max-launches)");
        }
        if !self.open_events.is_empty() {
            return Err("they might have been waiting for a user event");
        }
        [kernel, way].into_iter().for_each(|key| *self.looks.entry(key).or_default() += 1);
        Ok(())
    }

    /// The object that an argument's bytes are the handle of.
    fn class(&self, bytes: &[u8]) -> Option<(Class, Handle)> {
        let handle = Handle(usize::from_ne_bytes(bytes.try_into().ok()?));
        Some((*self.classes.get(&handle)?, handle))
    }
}

/// Saves a build before the platform sees it, and gives its places in the index.
pub fn build(
    handle: Handle,
    devices: &[Handle],
    options: String,
    headers: &[(String, Handle)],
) -> Vec<usize> {
    let source_of = |handle| {
        session().programs.get(handle).filter(|it| !it.is_binary).map(|it| it.case.source.clone())
    };
    let Some(source) = source_of(&handle) else { return Vec::new() };
    let headers = headers.iter().filter_map(|(name, handle)| {
        Some((name.trim_start_matches("./").to_owned(), source_of(handle)?))
    });
    let mut case = Case { source, options, headers: headers.collect(), ..Case::default() };
    case.gather_headers("");
    case.headers.retain(|name, _| is_relative(name));
    let places = save_build(&case, devices, handle);
    let program = session().program(case, false);
    session().programs.insert(handle, program);
    places
}

/// A case has one source and one set of options, so the units of a link are joined if they agree.
pub fn link(devices: &[Handle], inputs: &[Handle]) -> Option<(Arc<Program>, Vec<usize>)> {
    let units = inputs
        .iter()
        .map(|input| session().programs.get(input).cloned())
        .collect::<Option<Vec<_>>>()?;
    let mut case = units.first()?.case.clone();
    for unit in &units[1..] {
        (unit.case.options == case.options).then_some(())?;
        case.source += &format!("\n{}", unit.case.source);
        case.headers.extend(unit.case.headers.clone());
    }
    (units.len() == 1 || case.unit().tree().is_some()).then_some(())?;
    let places = if units.len() == 1 { Vec::new() } else { save_build(&case, devices, inputs[0]) };
    Some((session().program(case, false), places))
}

fn save_build(case: &Case, devices: &[Handle], program: Handle) -> Vec<usize> {
    let devices =
        if devices.is_empty() { vendor::program_devices(program) } else { devices.into() };
    devices
        .into_iter()
        .filter_map(vendor::device)
        .filter_map(|device| session().save(case, device))
        .collect()
}

/// Saves a launch with its memory as it will find it. Nothing is saved of a call that is invalid.
pub fn launch(queue: Handle, kernel: Handle, mut launch: Launch, events: &[Handle]) -> Option<()> {
    let (program, name, count) = vendor::kernel(kernel)?;
    launch.kernel = name;
    let call = {
        let mut session = session();
        let set = session.arguments.get(&kernel);
        let given =
            (0..count).map(|index| set?.get(&index).cloned()).collect::<Option<Vec<_>>>()?;
        let program = session.programs.get(&program).cloned();
        let program = program.ok_or(
            "their program came as a binary or as SPIR-V, or from units that cannot be joined",
        );
        let admitted =
            program.and_then(|program| session.admit(&program, &launch, &given).map(|()| program));
        let program = admitted.map_err(|reason| session.skip(reason)).ok()?;
        let class = |given: &Given| {
            if let Given::Bytes(bytes) = given { session.class(bytes) } else { None }
        };
        let arguments = given.into_iter().map(|given| (class(&given), given)).collect();
        Call { program, launch, arguments, room: session.update(|index, _| Ok(index.room(true)))? }
    };
    let device = vendor::queue_device(queue)?;
    vendor::settle(queue, events)?;
    let case = call.case(queue).map_err(|reason| session().skip(reason.unwrap_or(NO_ROOM))).ok()?;
    session().save(&case, device).map(drop)
}
