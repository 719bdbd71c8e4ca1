//! One queue's work on a GPU.
#![allow(unsafe_code)]

use std::any::Any;
use std::array;
use std::collections::VecDeque;
use std::ops::Range;

use adamant_device::arguments::ArgumentBlock;
use adamant_passes::gpu::abi::{Launch, WIDEST_ACCESS};
use adamant_runtime::device::{Argument, LoadedKernel, NdRange, Pipeline, Stream, Strided};

use crate::device::Gpu;
use crate::driver::{self, Event};
use crate::printing::PrintBuffer;
use crate::program::{Code, CudaKernel};
use crate::tuning::Choice;
use crate::variants::Request;
use crate::{Result, shape, transfer};

pub struct CudaStream {
    gpu: &'static Gpu,
    stream: driver::Stream,
    block: ArgumentBlock,
    /// The kernel's one parameter.
    parameter: Vec<u8>,
    print_buffer: Option<PrintBuffer>,
    timer: Option<Event>,
    /// Each with the start of its timer, if it has one.
    marks: VecDeque<(Event, Option<Event>)>,
    /// The marks after those, which need no event for as long as no work follows them.
    open_marks: usize,
    /// Events to use again: those that do not keep time, and those that do.
    spare_events: [Vec<Event>; 2],
}

impl CudaStream {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let stream = driver::Stream::new(gpu.context()?)?;
        let (block, parameter, print_buffer, timer, marks, open_marks, spare_events) =
            Default::default();
        Ok(Self {
            gpu,
            stream,
            block,
            parameter,
            print_buffer,
            timer,
            marks,
            open_marks,
            spare_events,
        })
    }

    fn record(&mut self, is_timed: bool) -> Result<Event> {
        let spare = self.spare_events[usize::from(is_timed)].pop();
        let event = spare.map_or_else(|| Event::new(self.stream.context, is_timed), Ok)?;
        self.stream.record(&event)?;
        Ok(event)
    }

    /// To be called before any work is added.
    fn close_marks(&mut self) -> Result {
        while self.open_marks > 0 {
            let mark = self.record(false)?;
            self.marks.push_back((mark, None));
            self.open_marks -= 1;
        }
        Ok(())
    }

    /// What the oldest mark has measured, if it has been reached.
    fn measure_mark(&self) -> Result<Option<u64>> {
        Ok(match self.marks.front() {
            None => (self.open_marks > 0 && self.stream.is_idle()?).then_some(0),
            Some((mark, _)) if !mark.is_reached()? => None,
            Some((mark, start)) => Some(start.as_ref().map_or(Ok(0), |it| mark.nanos_since(it))?),
        })
    }

    /// Launches the work-items in `part`. The parameter has the arguments already.
    fn launch_part(&mut self, launch: &Prepared, code: &Code, part: &[Range<u64>; 3]) -> Result {
        let local = code.variant.facts.local_size.map_or(launch.local, |size| size.map(u64::from));
        let mut header = Launch {
            num_groups: array::from_fn(|axis| {
                launch.header.global_size[axis].div_ceil(local[axis])
            }),
            enqueued_local_size: local,
            ..launch.header
        };
        for grid in shape::grids(part, local, launch.is_regrouped) {
            header.first_group = grid.first_group;
            for (bytes, word) in self.parameter.chunks_exact_mut(8).zip(header.words()) {
                bytes.copy_from_slice(&word.to_ne_bytes());
            }
            let threads = code.variant.threads(grid.group_size);
            // SAFETY: the parameter has the kernel's own layout, and the runtime has checked the
            // arguments. What a kernel does with them is its author's responsibility.
            unsafe {
                self.stream.launch(
                    &code.function,
                    grid.groups,
                    threads,
                    launch.shared_bytes,
                    &self.parameter,
                )?;
            }
        }
        Ok(())
    }
}

/// What the grids of one launch have in common.
struct Prepared {
    header: Launch,
    local: [u64; 3],
    is_regrouped: bool,
    shared_bytes: u32,
}

impl Stream for CudaStream {
    fn pipeline(&mut self) -> Option<&mut dyn Pipeline> {
        Some(self)
    }

    fn finish(&mut self) -> Result {
        self.stream.finish()
    }

    fn copy(&mut self, from: Strided, to: Strided, size: [u64; 3]) -> Result {
        self.close_marks()?;
        // SAFETY: the runtime passes only memory that stays valid, and no byte is read and written.
        unsafe { transfer::copy(self.gpu, &self.stream, from, to, size) }
    }

    fn fill(&mut self, to: Strided, size: [u64; 3], pattern: &[u8]) -> Result {
        self.close_marks()?;
        // SAFETY: likewise.
        unsafe { transfer::fill(self.gpu, &self.stream, to, size, pattern) }
    }

    fn launch(
        &mut self,
        kernel: &dyn LoadedKernel,
        range: &NdRange,
        arguments: &[Argument],
    ) -> Result {
        let kernel: &CudaKernel = (kernel as &dyn Any).downcast_ref().expect("it is this device's");
        let (source, units) = (&kernel.source, self.gpu.description.compute_units);
        let local = match range.local {
            _ if source.is_regrouped => shape::regroup(range, units.into()),
            Some(local) => local,
            None => kernel.choose_local(range.global, units),
        };
        let choice = kernel.variants.lock().choose(source, &Request { range, local, arguments })?;

        self.close_marks()?;
        let local_bytes = self.block.fill(&source.layout, arguments, source.kernel.local_bytes);
        self.parameter.resize(Launch::BYTES, 0);
        self.parameter.extend_from_slice(self.block.bytes());
        let mut header = Launch {
            variables: source.variables.address(),
            work_dim: range.dimensions.into(),
            global_offset: range.offset,
            global_size: range.global,
            ..Launch::default()
        };
        if source.traits.prints {
            let buffer =
                self.print_buffer.take().map_or_else(|| PrintBuffer::new(&self.stream), Ok)?;
            header.print_buffer = self.print_buffer.insert(buffer).clear(&self.stream)?;
        }
        let shared_bytes = (local_bytes as u32).next_multiple_of(WIDEST_ACCESS);
        let launch = Prepared { header, local, is_regrouped: source.is_regrouped, shared_bytes };

        match choice {
            Choice::One(code) => {
                self.launch_part(&launch, &code, &range.global.map(|size| 0..size))?
            }
            Choice::Race { codes, halves, events } => {
                self.stream.record(&events[0])?;
                for ((code, half), event) in codes.iter().zip(&halves).zip(&events[1..]) {
                    self.launch_part(&launch, code, half)?;
                    self.stream.record(event)?;
                }
            }
        }
        match self.print_buffer.as_ref().filter(|_| source.traits.prints) {
            Some(buffer) => buffer.write_out(&self.stream, &source.variables),
            None => Ok(()),
        }
    }
}

impl Pipeline for CudaStream {
    fn start_timer(&mut self) -> Result {
        self.close_marks()?;
        self.timer = Some(self.record(true)?);
        Ok(())
    }

    fn mark(&mut self) -> Result {
        let Some(start) = self.timer.take() else {
            self.open_marks += 1;
            return Ok(());
        };
        let mark = self.record(true)?;
        self.marks.push_back((mark, Some(start)));
        Ok(())
    }

    fn pass_mark(&mut self) -> Result<Option<u64>> {
        let nanos = self
            .measure_mark()
            .inspect_err(|_| (self.marks, self.open_marks) = Default::default())?;
        match self.marks.pop_front_if(|_| nanos.is_some()) {
            Some((mark, start)) => {
                self.spare_events[usize::from(start.is_some())]
                    .extend([mark].into_iter().chain(start));
            }
            None => self.open_marks -= usize::from(nanos.is_some()),
        }
        Ok(nanos)
    }
}
