use adamant_ir::{
    AtomicOp, BinaryOp, Builder, Compare, Edge, Fence, FuncId, Function, Global, Kernel, Linkage,
    Loc, MemoryScope, Module, Op, Query, Relocation, Space, Type, Value,
};

use crate::{FaultKind, Geometry, Sandbox};

const POINTER: Type = Type::ptr(Space::Global);
const BARRIER: Op = Op::Barrier(Fence { local: true, global: true });

fn define(
    module: &mut Module,
    params: &[Type],
    results: &[Type],
    body: impl FnOnce(&mut Builder, &[Value]),
) -> FuncId {
    let mut function = Function::new("f", params, results);
    let params = function.params().to_vec();
    body(&mut Builder::new(&mut function, Function::ENTRY), &params);
    module.functions.push(function)
}

/// Runs a kernel of one argument over `count` zeroed `i64`s, and gives what it leaves in them.
fn run(
    count: usize,
    geometry: Geometry,
    body: impl FnOnce(&mut Builder, Value),
) -> Result<Vec<u64>, FaultKind> {
    let mut module = Module::default();
    let function = define(&mut module, &[POINTER], &[], |b, params| body(b, params[0]));
    module.kernels.push(Kernel {
        name: "k".into(),
        function,
        args: Vec::new(),
        required_local_size: None,
        attributes: String::new(),
        required_sub_group_size: None,
        required_sub_groups: None,
        uniform_groups: false,
    });
    let mut sandbox = Sandbox::new(&module);
    sandbox.budget = Some(1_000_000);
    let buffer = sandbox.buffer(&vec![0; count * 8]);
    sandbox.run("k", &[buffer], geometry).map_err(|fault| fault.kind)?;
    Ok(sandbox.bytes(buffer).as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect())
}

fn query(b: &mut Builder, query: Query) -> Value {
    b.value(Op::Query(query, 0), &[], Type::I64)
}

fn element(b: &mut Builder, base: Value, index: Value) -> Value {
    let bytes = b.binary_const(BinaryOp::Mul, index, 8);
    b.offset(base, bytes)
}

#[test]
fn edge_groups_are_smaller() {
    let sizes = run(5, Geometry::new(&[5], &[3]), |b, out| {
        let (id, size) = (query(b, Query::GlobalId), query(b, Query::LocalSize));
        let own = element(b, out, id);
        b.store(own, size);
    });
    assert_eq!(sizes.unwrap(), [3, 3, 3, 2, 2]);
}

#[test]
fn a_barrier_waits_for_all_that_have_not_returned() {
    let counts = run(4, Geometry::new(&[4], &[4]), |b, out| {
        let (stay, leave) = (b.add_block(), b.add_block());
        let id = query(b, Query::LocalId);
        let is_first = b.compare_const(Compare::Eq, id, 0);
        b.branch(is_first, leave, stay);
        b.block = stay;
        let one = b.constant(Type::I64, 1);
        b.value(Op::Atomic(AtomicOp::Add, MemoryScope::System), &[out, one], Type::I64);
        b.effect(BARRIER, &[]);
        let (own, count) = (element(b, out, id), b.load(Type::I64, out));
        b.store(own, count);
    });
    assert_eq!(counts.unwrap(), [3; 4]);
}

#[test]
fn spinning_on_a_later_work_item_ends() {
    let turns = run(1, Geometry::new(&[4], &[4]), |b, turn| {
        let (spin, done) = (b.add_block(), b.add_block());
        let id = query(b, Query::LocalId);
        let mine = b.binary_const(BinaryOp::Xor, id, 3);
        let next = b.binary_const(BinaryOp::Add, mine, 1);
        b.jump(spin);
        b.block = spin;
        let old = b.value(Op::CompareExchange(MemoryScope::System), &[turn, mine, next], Type::I64);
        let won = b.compare(Compare::Eq, old, mine);
        b.branch(won, done, spin);
    });
    assert_eq!(turns.unwrap(), [4]);
}

#[test]
fn a_shuffle_wraps_and_reads_zero_from_an_absent_lane() {
    let values = run(18, Geometry::new(&[18], &[18]), |b, out| {
        let id = query(b, Query::LocalId);
        let next = b.binary_const(BinaryOp::Add, id, 1);
        let lane = b.resize(next, Type::I32, false);
        let value = b.value(Op::SubGroupShuffle, &[next, lane], Type::I64);
        let own = element(b, out, id);
        b.store(own, value);
    });
    assert_eq!(values.unwrap(), (2..=16).chain([1, 18, 0]).collect::<Vec<_>>());
}

#[test]
fn diverged_lanes_meet_again_at_a_later_shuffle() {
    let values = run(2, Geometry::new(&[2], &[2]), |b, out| {
        let (join, aside) = (b.add_block(), b.add_block());
        let (id, lane) = (query(b, Query::LocalId), b.constant(Type::I32, 1));
        let is_first = b.compare_const(Compare::Eq, id, 0);
        b.branch(is_first, join, aside);
        b.block = aside;
        b.value(Op::SubGroupShuffle, &[id, lane], Type::I64);
        b.jump(join);
        b.block = join;
        let value = b.value(Op::SubGroupShuffle, &[id, lane], Type::I64);
        let own = element(b, out, id);
        b.store(own, value);
    });
    assert_eq!(values.unwrap(), [1, 1]);
}

#[test]
fn stray_accesses_and_endless_loops_are_faults() {
    let stray = run(1, Geometry::new(&[1], &[1]), |b, out| {
        let straddling = b.offset_const(out, 1);
        b.load(Type::I64, straddling);
    });
    assert!(matches!(stray, Err(FaultKind::OutOfBounds { bytes: 8, .. })));
    let endless = run(1, Geometry::new(&[1], &[1]), |b, _| {
        let again = b.add_block();
        b.jump(again);
        b.block = again;
        b.jump(again);
    });
    assert_eq!(endless, Err(FaultKind::OutOfSteps));
}

#[test]
fn block_parameters_are_assigned_together() {
    let mut module = Module::default();
    let swap = define(&mut module, &[Type::I32; 2], &[Type::I32; 2], |b, params| {
        let (head, exit) = (b.add_block(), b.add_block());
        let [x, y] = [(); 2].map(|()| b.function.add_param(head, Type::I32));
        b.jump(Edge::new(head, params));
        b.block = head;
        let ordered = b.compare(Compare::ULt, x, y);
        b.branch(ordered, exit, Edge::new(head, &[y, x]));
        b.block = exit;
        b.ret(&[x, y]);
    });
    assert_eq!(Sandbox::new(&module).call(swap, &[9, 4]).unwrap(), [4, 9]);
}

#[test]
fn deep_calls_do_not_use_the_host_stack() {
    let mut module = Module::default();
    let mut top = define(&mut module, &[Type::I32], &[Type::I32], |b, params| b.ret(params));
    for _ in 0..20_000 {
        top = define(&mut module, &[Type::I32], &[Type::I32], |b, params| {
            let inner = b.call(top, params, &[Type::I32])[0];
            let sum = b.binary_const(BinaryOp::Add, inner, 1);
            b.ret(&[sum]);
        });
    }
    assert_eq!(Sandbox::new(&module).call(top, &[1]).unwrap(), [20_001]);
}

#[test]
fn globals_are_relocated_and_spaces_told_apart() {
    let mut module = Module::default();
    let global = |space, bytes: &[u8], relocations| Global {
        name: String::new(),
        linkage: Linkage::Internal,
        space,
        size: 8,
        align: 8,
        bytes: bytes.to_vec(),
        relocations,
        loc: Loc::NONE,
    };
    let text = module.globals.push(global(Space::Constant, b"xhi", vec![]));
    let relocation = Relocation { offset: 0, target: text, addend: 1 };
    let pointer = module.globals.push(global(Space::Global, &[], vec![relocation]));
    let shared = module.globals.push(global(Space::Local, &[], vec![]));
    let function = define(&mut module, &[], &[Type::BOOL; 4], |b, _| {
        let slot = b.function.add_slot(8, 8);
        let private = b.slot_address(slot);
        let global = b.value(Op::GlobalAddress(pointer), &[], POINTER);
        let local = b.value(Op::GlobalAddress(shared), &[], Type::ptr(Space::Local));
        let format = b.load(Type::ptr(Space::Constant), global);
        b.value(Op::Print, &[format, private], Type::I32);
        let asked = [
            (private, Space::Private),
            (local, Space::Local),
            (global, Space::Global),
            (local, Space::Global),
        ];
        let answers = asked.map(|(pointer, space)| {
            let generic = b.bitcast(pointer, Type::ptr(Space::Generic));
            b.value(Op::InSpace(space), &[generic], Type::BOOL)
        });
        b.ret(&answers);
    });
    let mut sandbox = Sandbox::new(&module);
    assert_eq!(sandbox.call(function, &[]).unwrap(), [1, 1, 1, 0]);
    assert_eq!(sandbox.printed, ["hi"]);
}
