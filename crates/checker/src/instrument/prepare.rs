//! Reads the marks that describe variables and source, and promotes the slots that need no check.
//!
//! Afterwards `Restore(tag)` stands for a value of that variable that is wholly unset, and an `Unset`
//! mark has taken the place of its `Reset`.

use adamant_ir::cfg::Cfg;
use adamant_ir::mark::Mark;
use adamant_ir::{
    BinaryOp, Builder, CastOp, FuncId, Function, Global, GlobalId, InstData, Module, Op,
    PrimaryMap, SecondaryMap, Slot, Type, Value,
};
use adamant_passes::dead::remove_dead;
use adamant_passes::promote::promote;

use crate::abi::Tag;
use crate::places::Places;
use crate::variables::Variables;

/// Gives the tag of each slot that is left in each function.
pub fn prepare(
    module: &mut Module,
    variables: &mut Variables,
    places: &mut Places,
) -> SecondaryMap<FuncId, SecondaryMap<Slot, Tag>> {
    let marks: PrimaryMap<FuncId, _> = module.functions.values().map(Mark::of).collect();
    let mut tags = SecondaryMap::new();
    for (id, function) in &mut module.functions {
        let mut preparer = Preparer {
            id,
            marks: &marks,
            globals: &module.globals,
            variables,
            places,
            tags: SecondaryMap::new(),
        };
        preparer.run(function);
        tags[id] = preparer.tags;
    }
    tags
}

struct Preparer<'a> {
    id: FuncId,
    marks: &'a PrimaryMap<FuncId, Option<Mark>>,
    globals: &'a PrimaryMap<GlobalId, Global>,
    variables: &'a mut Variables,
    places: &'a mut Places,
    tags: SecondaryMap<Slot, Tag>,
}

/// The offset and type of each access to a slot; none if it has any other use.
type Accesses = SecondaryMap<Slot, Option<Vec<(u64, Type)>>>;

impl<'a> Preparer<'a> {
    fn run(&mut self, function: &mut Function) {
        let cfg = Cfg::new(function);
        let accesses = self.direct_accesses(function, &cfg);
        for &block in cfg.order() {
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                let builder = &mut Builder::new(function, block);
                let mark = self.mark(&builder.function.insts[inst]);
                let is_kept = mark.is_none_or(|mark| {
                    let args = builder.function.insts[inst].args.clone();
                    self.read(builder, mark, &args, &accesses)
                });
                function.blocks[block].insts.extend(is_kept.then_some(inst));
            }
        }
        promote(function);
        remove_harmless(function);
        for inst in function.placed_insts() {
            if let Op::SlotAddress(slot) | Op::Reset(slot) = inst.op {
                let tag = self.tag(function, slot);
                if self.variables[tag].size == 0 {
                    self.variables.give_memory(tag, function.slots[slot].size);
                }
            }
        }
    }

    fn mark(&self, inst: &InstData) -> Option<Mark> {
        if let Op::Call(callee) = inst.op { self.marks[callee] } else { None }
    }

    fn tag(&mut self, function: &Function, slot: Slot) -> Tag {
        if self.tags[slot] == 0 {
            self.tags[slot] = self.variables.add_slot(function, slot);
        }
        self.tags[slot]
    }

    /// The bytes of the global that a mark's operand points to; none if it is null.
    fn table(&self, function: &Function, pointer: Value) -> &'a [u8] {
        match function.producer(pointer).map(|inst| &inst.op) {
            Some(&Op::GlobalAddress(global)) => &self.globals[global].bytes,
            _ => &[],
        }
    }

    /// Returns whether the mark is to stay.
    fn read(&mut self, builder: &mut Builder, mark: Mark, args: &[Value], all: &Accesses) -> bool {
        let function = &mut *builder.function;
        let subject = args.first().and_then(|&arg| Some(function.producer(arg)?.op.clone()));
        match (mark, subject) {
            (Mark::Source, _) => self.places.set_source(self.id, self.table(function, args[0])),
            (Mark::Padding, subject) => {
                let argument = function.params().iter().position(|&param| param == args[0]);
                let tag = match subject {
                    Some(Op::GlobalAddress(global)) => self.variables.global(global),
                    _ => argument.map_or(0, Variables::argument),
                };
                self.variables[tag].padding = self.table(function, args[1]).into();
            }
            (Mark::Unset, Some(Op::SlotAddress(slot))) => {
                let (tag, padding) = (self.tag(function, slot), self.table(function, args[1]));
                let is_payload = |&(offset, ty): &(u64, Type)| {
                    let mut bytes = offset as usize..(offset + ty.bytes()) as usize;
                    padding.is_empty() || bytes.all(|byte| padding[byte % padding.len()] == 0)
                };
                let Some(accesses) = all[slot].as_ref().filter(|all| all.iter().all(is_payload))
                else {
                    self.variables[tag].padding = padding.into();
                    let insts = &function.insts;
                    let is_reset = |inst: &mut _| insts[*inst].op == Op::Reset(slot);
                    function.blocks[builder.block].insts.pop_if(is_reset);
                    return true;
                };
                for &(offset, ty) in accesses {
                    let unset = builder.value(Op::Restore(tag.into()), &[], ty);
                    let pointer = builder.offset_const(args[0], offset as i64);
                    builder.store(pointer, unset);
                }
            }
            _ => return true,
        }
        false
    }

    /// A misaligned access is made volatile, so that it stays to be checked.
    fn direct_accesses(&self, function: &mut Function, cfg: &Cfg) -> Accesses {
        let mut places = SecondaryMap::<Value, Option<(Slot, u64)>>::new();
        let mut accesses = Accesses::with_default(Some(Vec::new()));
        for &block in cfg.order() {
            for index in 0..function.blocks[block].insts.len() {
                let id = function.blocks[block].insts[index];
                let inst = &function.insts[id];
                if let Some(place) = derived_place(function, inst, &places) {
                    places[inst.results[0]] = Some(place);
                    continue;
                }
                let mut others = &inst.args[usize::from(self.mark(inst) == Some(Mark::Unset))..];
                let mut is_direct = true;
                if let Op::Load(memory) | Op::Store(memory) = inst.op
                    && let Some((slot, offset)) = places[inst.args[0]]
                {
                    let ty = function.ty(*inst.args.get(1).unwrap_or_else(|| &inst.results[0]));
                    is_direct = !memory.volatile
                        && offset.is_multiple_of(memory.align.into())
                        && offset.saturating_add(ty.bytes()) <= function.slots[slot].size;
                    others = &inst.args[usize::from(is_direct)..];
                    accesses[slot].iter_mut().for_each(|list| list.push((offset, ty)));
                }
                others.iter().filter_map(|&arg| places[arg]).for_each(|it| accesses[it.0] = None);
                if let Op::Load(memory) | Op::Store(memory) = &mut function.insts[id].op {
                    memory.volatile |= !is_direct;
                }
            }
            let passed = function.blocks[block].terminator.uses().filter_map(|arg| places[arg]);
            passed.for_each(|(slot, _)| accesses[slot] = None);
        }
        for list in accesses.values_mut().flatten() {
            list.sort_by_key(|&(offset, ty)| (offset, ty.bytes()));
            list.dedup_by_key(|&mut (offset, ty)| (offset, ty.bytes()));
        }
        accesses
    }
}

/// Removes what is unused, unless it could be a fault.
fn remove_harmless(function: &mut Function) {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    for block in function.blocks.keys() {
        let insts = function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]);
        let risky =
            insts.filter(|it| matches!(it.op, Op::Load(_) | Op::Binary(SDiv | SRem | UDiv | URem)));
        let results: Vec<_> = risky.map(|inst| inst.results[0]).collect();
        if !results.is_empty() {
            // Any operation with an effect would do, as a use that lasts until the next step.
            Builder::new(function, block).effect(Op::Prefetch, &results);
        }
    }
    remove_dead(function);
    for block in function.blocks.values_mut() {
        block.insts.retain(|&inst| function.insts[inst].op != Op::Prefetch);
    }
}

/// The slot and offset that an instruction's result points to, if those are constant.
fn derived_place(
    function: &Function,
    inst: &InstData,
    places: &SecondaryMap<Value, Option<(Slot, u64)>>,
) -> Option<(Slot, u64)> {
    match inst.op {
        Op::SlotAddress(slot) => Some((slot, 0)),
        Op::Cast(CastOp::Bitcast) if function.ty(inst.results[0]).is_ptr() => places[inst.args[0]],
        Op::Offset => {
            let (slot, offset) = places[inst.args[0]]?;
            Some((slot, offset.wrapping_add(function.as_const(inst.args[1])?)))
        }
        _ => None,
    }
}
