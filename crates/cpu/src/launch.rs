//! Running a kernel over a range of work-items.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr;

use adamant_passes::abi::Launch;
use adamant_runtime::device::{Argument, DeviceError, LoadedKernel, NdRange};

use crate::Tier;
use crate::arguments;
use crate::code::Code;
use crate::description::MAX_THREAD_BYTES;
use crate::grid::{self, Grid};
use crate::linux::Fault;
use crate::pool::{Crew, Work};
use crate::program::CpuKernel;
use crate::reference::Reference;
use crate::scratch::{Needs, Scratch};
use adamant_device::arguments::{ArgumentBlock, integers};
use adamant_device::printf::Printer;

/// What the threads of one launch share.
pub(crate) struct Running<'a> {
    pub kernel: &'a CpuKernel,
    pub grid: Grid,
    pub block: &'a ArgumentBlock,
    pub local_bytes: u64,
    pub printer: Printer,
}

/// # Safety
/// The arguments must suit the kernel, and it must keep within the memory that they lead to.
pub(crate) unsafe fn launch(
    crew: &mut Crew,
    block: &mut ArgumentBlock,
    kernel: &CpuKernel,
    range: &NdRange,
    arguments: &[Argument],
) -> Result<(), DeviceError> {
    kernel.check_size()?;
    let (tiers, threads) = (&*kernel.tiers, crew.threads());
    let is_reference = tiers.forced() == Some(Tier::Reference);
    let is_regrouped = tiers.traits.ignores_groups && !is_reference;
    let local = match range.local {
        // Tiles are chosen once the code is known.
        _ if is_regrouped => [1; 3],
        Some(local) => local,
        None => kernel.choose_local(range.global, threads as u32),
    };
    let grid = Grid::new(range, local);
    let local_bytes = block.fill(&kernel.layout, arguments, tiers.traits.local_bytes);
    let mut running = Running { kernel, grid, block, local_bytes, printer: Printer::default() };

    if is_reference {
        // SAFETY: the caller vouches for the kernel and its arguments.
        return unsafe { running.interpret(crew) };
    }
    let variant = arguments::variant(&grid, is_regrouped, arguments, threads);
    let integers = integers(kernel.signature(), arguments);
    let items_each = grid.items() / threads.min(grid.count());
    let choice = tiers.choose(&variant, &integers, items_each).map_err(DeviceError::Failed)?;
    let Some(choice) = choice else {
        // The interpreter keeps every value of every work-item in a group.
        let each = 8 * tiers.traits.size + tiers.traits.private_bytes;
        if each.saturating_mul(grid.group_items()) > MAX_THREAD_BYTES {
            return Err(
                running.failure("has no code, and is too large to interpret in such groups")
            );
        }
        // SAFETY: as above.
        return unsafe { running.interpret(crew) };
    };
    let code = choice.code();
    // A rival that needs too much room never gets to run.
    let race = choice.race().filter(|(rival, _)| is_regrouped || running.needs(rival).is_ok());
    if is_regrouped {
        let codes = [code, race.map_or(code, |(rival, _)| rival)];
        running.grid =
            Grid::new(range, grid::tile(range.global, codes, &variant, &tiers.traits, threads));
    }
    // Making room would otherwise be timed as part of the first groups.
    crew.scratch.reserve(running.needs(code)?)?;
    // SAFETY: as above, and each code was made for this kernel and holds for this launch.
    let run =
        |code: &Code, groups, scratch: &mut Scratch| unsafe { running.run(code, groups, scratch) };
    let each = running.grid.groups_in_piece(threads);
    let can_race = running.grid.count() >= 2 * each;
    let nanos = match race.filter(|_| can_race) {
        None => running.share_out(crew, each, &|groups, scratch| {
            if threads > 1 {
                choice.give_way();
            }
            run(choice.code(), groups, scratch)
        }),
        Some((rival, race)) => running.share_out(crew, 2 * each, &|groups, scratch| {
            race.run(groups, each, |is_rival, half| {
                run(if is_rival { rival } else { code }, half, scratch)
            })
        }),
    }?;
    choice.record(nanos, can_race);
    Ok(())
}

impl Running<'_> {
    /// # Safety
    /// As for [`launch`].
    unsafe fn interpret(&self, crew: &mut Crew) -> Result<(), DeviceError> {
        let reference = Reference::new(self);
        // SAFETY: the caller's promise is the same.
        let run = |groups, scratch: &mut Scratch| unsafe { reference.run(groups, scratch) };
        self.share_out(crew, self.grid.groups_in_piece(crew.threads()), &run).map(drop)
    }

    /// Runs the groups in pieces of `each`, and gives about the nanoseconds that this took.
    fn share_out(&self, crew: &mut Crew, each: u64, work: &Work) -> Result<u64, DeviceError> {
        let (tiers, count) = (&self.kernel.tiers, self.grid.count());
        let run_pieces = |pieces: Range<u64>, scratch: &mut Scratch| {
            work(pieces.start * each..count.min(pieces.end * each), scratch)
        };
        let pieces = count.div_ceil(each);
        let pace = crew.run(pieces, tiers.group_pace(&self.grid).saturating_mul(each), &run_pieces);
        if tiers.traits.prints {
            self.printer.flush();
        }
        let pace = pace?;
        tiers.record_group_pace(&self.grid, pace.div_ceil(each));
        Ok(pace.saturating_mul(pieces.div_ceil(crew.threads())))
    }

    fn needs(&self, code: &Code) -> Result<Needs, DeviceError> {
        let frames = code.frames.bytes(self.grid.local);
        if frames > MAX_THREAD_BYTES {
            return Err(self.failure(format_args!("needs {frames} bytes for each work-group")));
        }
        Ok(Needs { stack: code.stack_bytes, local: self.local_bytes, frames })
    }

    /// # Safety
    /// As for [`launch`], and the code must be for this kernel and this launch.
    unsafe fn run(
        &self,
        code: &Code,
        groups: Range<u64>,
        scratch: &mut Scratch,
    ) -> Result<(), DeviceError> {
        let room = scratch.reserve(self.needs(code)?)?;
        let (local, frames) = (room.local as *mut u8, room.frames.start as *mut u8);
        let mut launch = Launch {
            arguments: self.block.address(),
            globals: self.kernel.globals.as_ptr().expose_provenance() as u64,
            printer: ptr::from_ref(&self.printer).expose_provenance() as u64,
            local_bytes: self.local_bytes,
            work_dim: self.grid.range.dimensions.into(),
            global_offset: self.grid.range.offset,
            global_size: self.grid.range.global,
            num_groups: self.grid.groups,
            enqueued_local_size: self.grid.local,
            local_size: self.grid.local,
        };
        // SAFETY: the caller vouches for the code and arguments, and the room is what the code needs.
        // Only `printf` takes a lock, and it reads no memory of the kernel's while it holds that.
        let outcome = unsafe {
            room.run(|| {
                for run in self.grid.runs(groups) {
                    launch.local_size = run.size;
                    (code.entry)(&launch, local, frames, run.x.start, run.x.end, run.y, run.z);
                }
            })
        };
        outcome.map_err(|fault| self.faulted(fault))
    }

    pub fn faulted(&self, Fault { address }: Fault) -> DeviceError {
        self.failure(format_args!("accessed memory that does not exist, at {address:#x}"))
    }

    pub fn failure(&self, what: impl std::fmt::Display) -> DeviceError {
        DeviceError::Failed(format!("kernel `{}` {what}", self.kernel.signature().name))
    }
}
