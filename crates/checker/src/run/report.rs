//! The wording of each finding.

use adamant_findings::{Finding, Kind, STEPS_VARIABLE, Severity, Side, WorkItem};
use adamant_ir::Space;
use adamant_runtime::device::Rule;

use super::access::Attempt;
use super::group::{Group, State};
use super::ordering::Conflicting;
use super::races::{Class, LOCAL, Record};
use super::unflatten;
use crate::abi::{self, Fault, Origin, PAYLOAD, Place, Site, Tag};
use crate::variables::Variable;

/// Tells a thread cheaply that it has made a finding before: a kind, a place, an object's index, and
/// whatever else sets it apart.
pub type Repeat = (Kind, Place, usize, u64);

/// What an unset value was used for.
#[derive(Clone, Copy)]
pub enum Use {
    Branch,
    Address,
    Print,
    /// With the index of an object in global memory.
    Store(usize),
}

/// The parts of a finding that its kind, place and object do not give.
#[derive(Default)]
struct Words {
    message: String,
    action: &'static str,
    is_note: bool,
    /// The work-item concerned, if it is not the running one.
    item: Option<usize>,
    other: Option<Side>,
    help: Option<String>,
}

fn words(action: &'static str, message: String) -> Words {
    Words { message, action, ..Words::default() }
}

impl Words {
    fn help(self, help: &str) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl Class {
    fn action(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::AtomicRead => "reads atomically",
            Self::Update => "updates atomically",
            Self::Write => "writes",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Read => "a read",
            Self::AtomicRead => "an atomic read",
            Self::Update => "an atomic update",
            Self::Write => "a write",
        }
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

impl<'a> Group<'a> {
    fn variable(&self, index: usize) -> &'a Variable {
        let all = &self.launch.request.kernel.variables.all;
        all.get(index).unwrap_or(&all[0])
    }

    fn side(&self, group: u64, item: u64, place: Place, action: &str) -> Side {
        let (group, size) = self.launch.group(group);
        let local = unflatten(item, size);
        let work_item = WorkItem { global: self.launch.global_id(group, local), local, group };
        Side { work_item, ..self.launch.request.kernel.places.describe(place, action) }
    }

    /// Makes a finding, unless it is a repeat. `describe` is given the title of the object.
    fn report(&mut self, repeat: Repeat, describe: impl FnOnce(&Self, &str) -> Words) {
        self.charge();
        if !self.kept.reported.insert(repeat) {
            return;
        }
        let (kind, place, object, _) = repeat;
        let variable = self.variable(object);
        let Words { message, action, is_note, item, other, help } = describe(self, &variable.title);
        let finding = Finding {
            kind,
            severity: if is_note { Severity::Note } else { Severity::Error },
            message,
            kernel: self.launch.request.kernel.signature.name.clone(),
            variable: Some(variable.name.clone()).filter(|name| !name.is_empty()),
            at: self.side(self.number, item.unwrap_or(self.current) as u64, place, action),
            other,
            help,
        };
        let checker = self.launch.checker;
        if let Err(error) = checker.record(&finding) {
            let file = checker.file.display();
            self.launch
                .abandon(|| format!("has a finding that {file} cannot take ({error}):\n{finding}"));
        }
    }

    #[cold]
    pub fn report_unset(&mut self, place: Place, origin: Origin, used: Use) {
        let (action, extra) = match used {
            Use::Branch => ("branches", 0),
            Use::Address => ("uses the address", 1),
            Use::Print => ("prints", 2),
            Use::Store(object) => ("writes", 3 + object as u64),
        };
        self.report(
            (Kind::Uninitialized, place, (origin & !PAYLOAD).into(), extra),
            |this, title| {
                let what = if origin & PAYLOAD == 0 { "padding" } else { "an uninitialised value" };
                let fate = match used {
                    Use::Branch => "decides a branch".into(),
                    Use::Address => "is used in an address".into(),
                    Use::Print => "is printed".into(),
                    Use::Store(object) => format!("is written to {}", this.variable(object).title),
                };
                words(action, format!("{what} from {title} {fate}"))
            },
        );
    }

    pub fn report_bounds(&mut self, attempt: Attempt, object: usize, offset: i64) {
        let Attempt { class, place, .. } = attempt;
        // Only a wild pointer strays from one of those.
        let object = if self.variable(object).is_library { 0 } else { object };
        self.report((Kind::OutOfBounds, place, object, class as u64), |this, title| {
            let (access, address) = (class.noun(), abi::untagged(attempt.pointer));
            let (size, whole) = (bytes(attempt.size), &this.launch.objects.all[object]);
            let message = match object {
                0 if address < 1 << 16 => format!("{access} of {size} through a null pointer"),
                0 => format!("{access} of {size} at {address:#x}, which lies in no object"),
                _ if whole.start == 0 => {
                    format!("{access} of {size} through {title}, which is null")
                }
                _ => format!(
                    "{access} of {size} at offset {offset} is outside {title}, which has {}",
                    bytes(whole.size)
                ),
            };
            words(class.action(), message)
        });
    }

    pub fn report_texel(
        &mut self,
        place: Place,
        class: Class,
        image: Tag,
        at: &[f64],
        sizes: &[u32],
    ) {
        self.report((Kind::OutOfBounds, place, image.into(), class as u64), |_, title| {
            let message =
                format!("{} at {at:?} is outside {title}, whose size is {sizes:?}", class.noun());
            let words = words(class.action(), message.replace(".0,", ",").replace(".0]", "]"));
            match class {
                Class::Read => {
                    words.help("only a sampler that clamps or repeats may read outside an image")
                }
                _ => words,
            }
        });
    }

    pub fn report_alignment(&mut self, place: Place, object: usize, offset: u64, align: u64) {
        self.report((Kind::Misaligned, place, object, 0), |_, title| {
            let message =
                format!("an access at offset {offset} of {title} must be aligned to {align} bytes");
            words("accesses it", message)
        });
    }

    pub fn report_rule(&mut self, attempt: Attempt, object: usize, rule: Rule) {
        let is_constant = self.variable(object).space == Space::Constant;
        let (kind, why) = match rule {
            Rule::ReadOnly if is_constant => (Kind::WriteToReadOnly, "is read-only"),
            Rule::ReadOnly => (Kind::WriteToReadOnly, "was created with CL_MEM_READ_ONLY"),
            Rule::WriteOnly => (Kind::ReadFromWriteOnly, "was created with CL_MEM_WRITE_ONLY"),
            Rule::MappedForReading => (Kind::MappedMemory, "the host has mapped for reading"),
            Rule::MappedForWriting => (Kind::MappedMemory, "the host has mapped for writing"),
        };
        let class = attempt.class;
        self.report((kind, attempt.place, object, class as u64), |_, title| {
            words(class.action(), format!("{} accesses {title}, which {why}", class.noun()))
        });
    }

    pub fn report_race(&mut self, access: Conflicting, (earlier, record): (Class, Record)) {
        let (group, item, place) = self.view.stamps.fields(record);
        let is_note = access.changes_nothing && earlier == Class::Write;
        let extra = u64::from(place) << 8 | (access.class as u64) << 4 | (earlier as u64) << 1;
        let repeat = (Kind::DataRace, access.place, access.object, extra | u64::from(is_note));
        self.report(repeat, |this, title| {
            let offset = access.address - this.launch.objects.all[access.object].start;
            let what = match is_note {
                true => "two writes of the same value".into(),
                false => format!("{} and {}", access.class.noun(), earlier.noun()),
            };
            let help = match (group == this.number, access.space) {
                (true, LOCAL) => "no barrier with CLK_LOCAL_MEM_FENCE lies between them",
                (true, _) => "no barrier with CLK_GLOBAL_MEM_FENCE lies between them",
                (false, _) => {
                    "only an atomic after a fence, or a second launch, orders two work-groups"
                }
            };
            let message = format!("{what} race at offset {offset} of {title}");
            let other = Some(this.side(group, item, place, earlier.action()));
            Words { is_note, other, ..words(access.class.action(), message).help(help) }
        });
    }

    /// The first work-item waits, and the other is not at the same place.
    pub fn report_divergence(&mut self, first: usize, other: usize) {
        let heading = self.launch.request.kernel.heading;
        let [(place, action), (other_place, other_action)] =
            [first, other].map(|index| match self.items[index].state {
                State::AtBarrier(meeting) | State::AtShuffle(meeting) => (meeting.place, "waits"),
                State::Ready | State::Done => (heading, "has returned"),
            });
        self.report((Kind::BarrierDivergence, place, 0, other_place.into()), |this, _| {
            let message = match this.items[first].state {
                _ if place == other_place => "work-items give one barrier different fence flags",
                State::AtShuffle(_) => "only part of a sub-group reaches a sub-group function",
                _ => "only part of a work-group reaches a barrier",
            };
            let other = Some(this.side(this.number, other as u64, other_place, other_action));
            Words { item: Some(first), other, ..words(action, message.into()) }
        });
    }

    /// Each side is a work-item, and the place of its last copy if it has made any.
    pub fn report_differing_copies(&mut self, mut sides: [(usize, Option<Place>); 2]) {
        sides.sort_by_key(|side| side.1.is_none());
        let heading = self.launch.request.kernel.heading;
        let [(first, place, action), (other, other_place, other_action)] =
            sides.map(|(item, place)| {
                (
                    item,
                    place.unwrap_or(heading),
                    if place.is_some() { "copies" } else { "makes no copy" },
                )
            });
        self.report((Kind::BarrierDivergence, place, 0, u64::MAX), |this, _| {
            let message = "the work-items of a group do not all make the same asynchronous copies";
            let other = Some(this.side(this.number, other as u64, other_place, other_action));
            Words { item: Some(first), other, ..words(action, message.into()) }
        });
    }

    pub fn report_unfinished_copy(&mut self, place: Place) {
        self.report((Kind::UnfinishedCopy, place, 0, 0), |_, _| {
            let message = "a work-item returns without waiting for an asynchronous copy";
            words("copies", message.into()).help("call `wait_group_events` first")
        });
    }

    pub fn report_budget(&mut self, place: Place) {
        self.report((Kind::StepBudget, place, 0, 0), |this, _| {
            let steps = this.launch.checker.steps;
            let help = format!(
                "if the kernel does end, raise the budget with --steps or {STEPS_VARIABLE}"
            );
            words("is still running", format!("a work-group has not ended after {steps} steps"))
                .help(&help)
        });
    }

    #[cold]
    pub fn report_fault(&mut self, site: Site, [a, b, c]: [u64; 3]) {
        let (place, objects) = (site.place(), &self.launch.objects);
        let Some(fault) = Fault::from_repr(site.detail()) else { return };
        let (kind, sign) = match fault {
            Fault::Branch => return self.report_unset(place, a as Origin, Use::Branch),
            Fault::Index => {
                return self.report(
                    (Kind::OutOfBounds, place, objects.find(a), u64::MAX),
                    |_, title| {
                        let index = b as i64;
                        words(
                            "indexes",
                            format!("index {index} is outside an array of {c} in {title}"),
                        )
                    },
                );
            }
            Fault::Alignment => {
                let object = objects.find(a);
                let offset = abi::untagged(a).wrapping_sub(objects.all[object].start);
                if !offset.is_multiple_of(b) {
                    self.report_alignment(place, object, offset, b);
                }
                return;
            }
            Fault::DivisionByZero => (Kind::DivisionByZero, ' '),
            Fault::ConstantOverflow => (Kind::SignedOverflow, ' '),
            Fault::Add => (Kind::SignedOverflow, '+'),
            Fault::Subtract => (Kind::SignedOverflow, '-'),
            Fault::Multiply => (Kind::SignedOverflow, '*'),
            Fault::Divide => (Kind::SignedOverflow, '/'),
        };
        self.report((kind, place, 0, 0), |_, _| {
            let ty = if c == 64 { "long" } else { "int" };
            let message = match fault {
                Fault::DivisionByZero => "an integer is divided by zero".into(),
                Fault::ConstantOverflow => "a constant expression overflows its signed type".into(),
                _ => format!("{} {sign} {} overflows `{ty}`", a as i64, b as i64),
            };
            words("computes", message)
        });
    }
}
