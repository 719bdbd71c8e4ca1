//! What a thread asks of its launch, its block and its warp.

use adamant_ir::{InstData, Op, Query, Type, Value};
use adamant_passes::gpu::abi::{Launch, PRINT_BYTES, PRINT_HEADER};

use super::flow::LAUNCH;
use super::memory::reach;
use super::registers::{Part, width};
use super::{ARGUMENTS, Writer, put};

impl Writer<'_> {
    /// The instruction that loads from the kernel's parameter.
    pub(super) fn launch_field(&self, offset: usize, ty: &str) -> String {
        match self.is_kernel {
            true => format!("ld.param.{ty} #, [{ARGUMENTS}+{offset}]"),
            false => format!("ld.{ty} #, [{LAUNCH}+{offset}]"),
        }
    }

    /// A register with the generic address of the kernel's parameter.
    pub(super) fn launch_address(&mut self) -> String {
        match self.is_kernel {
            true => self.compute(Type::I64, &format!("cvta.param.u64 #, {ARGUMENTS}")),
            false => LAUNCH.into(),
        }
    }

    pub(super) fn query(&mut self, query: Query, axis: u8) -> String {
        let special = |this: &mut Self, name| {
            let register = format!("mov.u32 #, %{name}.{}", ['x', 'y', 'z'][usize::from(axis)]);
            this.compute(Type::I32, &register)
        };
        let word = match (query, Launch::offset(query, axis)) {
            (Query::LocalId, _) => special(self, "tid"),
            (Query::LocalSize, _) => special(self, "ntid"),
            (Query::GroupId, Some(first)) if self.entry.variant.facts.small_ids => {
                let first = self.compute(Type::I32, &self.launch_field(first, "u32"));
                let block = special(self, "ctaid");
                self.compute(Type::I32, &format!("add.u32 #, {first}, {block}"))
            }
            (Query::GroupId, Some(first)) => {
                let first = self.compute(Type::I64, &self.launch_field(first, "u64"));
                return format!("mad.wide.u32 #, {}, 1, {first}", special(self, "ctaid"));
            }
            (_, Some(offset)) => return self.launch_field(offset, "u64"),
            (_, None) => unreachable!("{query} has been lowered"),
        };
        format!("cvt.u64.u32 #, {word}")
    }

    pub(super) fn machine(&mut self, inst: &InstData) {
        match (&inst.op, &inst.args[..]) {
            (Op::Barrier(_), _) => put!(self, "bar.sync 0"),
            (&Op::Fence(scope), _) => put!(self, "fence.sc.{}", reach(scope)),
            (Op::SubGroupShuffle, &[value, lane]) => {
                self.shuffle(inst.results[0], value, lane, "-1")
            }
            (Op::ActiveShuffle, &[value, lane]) => {
                let members = self.compute(Type::I32, "activemask.b32 #");
                self.shuffle(inst.results[0], value, lane, &members);
            }
            (_, args) => self.print(inst.results[0], args[0], args[1]),
        }
    }

    /// Threads that have ended, or that a last warp lacks, are not waited for.
    fn shuffle(&mut self, result: Value, value: Value, lane: Value, members: &str) {
        if self.wanted(result, Part::Whole).is_none() {
            return put!(self, "bar.warp.sync {members}");
        }
        let (ty, result) = (self.ty(value), self.get(result));
        let (value, lane) = (self.held(value, Part::Whole), self.get(lane));
        let shuffle = |word: &str| format!("shfl.sync.idx.b32 #, {word}, {lane}, 31, {members}");
        if width(ty) == 32 {
            return self.assign(&result, &shuffle(&value));
        }
        let words = [Type::I32; 2].map(|ty| self.registers.fresh(ty));
        put!(self, "mov.b64 {{{}}}, {value}", words.join(", "));
        let words = words.map(|word| self.compute(Type::I32, &shuffle(&word)));
        put!(self, "mov.b64 {result}, {{{}}}", words.join(", "));
    }

    /// Appends a record to the print buffer, if there is room.
    fn print(&mut self, result: Value, format: Value, cells: Value) {
        let count = match self.function.producer(cells).map(|inst| &inst.op) {
            Some(&Op::SlotAddress(slot)) => self.function.slots[slot].size / 8,
            _ => 0,
        };
        let size = 8 * (2 + count);
        let buffer = self.compute(Type::I64, &self.launch_field(Launch::PRINT_BUFFER, "u64"));
        let start = self.compute(Type::I64, &format!("atom.global.add.u64 #, [{buffer}], {size}"));
        let end = self.compute(Type::I64, &format!("add.u64 #, {start}, {size}"));
        let fits = self.compute(Type::BOOL, &format!("setp.le.u64 #, {end}, {PRINT_BYTES}"));
        put!(self, "@{fits} red.global.max.u64 [{buffer}+8], {end}");

        let mut words = vec![count.to_string(), self.get(format)];
        for index in 0..count {
            let cell =
                format!("ld.local.u64 #, [{}+{}]", self.part(cells, Part::Window), 8 * index);
            words.push(self.compute(Type::I64, &cell));
        }
        let record = self.compute(Type::I64, &format!("add.u64 #, {buffer}, {start}"));
        for (word, index) in words.iter().zip(0..) {
            put!(self, "@{fits} st.global.u64 [{record}+{}], {word}", PRINT_HEADER + 8 * index);
        }
        put!(self, "selp.b32 {}, 0, -1, {fits}", self.get(result));
    }
}
