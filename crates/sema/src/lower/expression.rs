//! Expressions.

use adamant_ir::{self as ir, CastOp, Edge, Op, Value};
use adamant_syntax::ast::BinaryOp;
use smallvec::{SmallVec, smallvec};

use super::function::Lowerer;
use super::memory::{self, Place};
use crate::Number;
use crate::compute::{Lanes, Machine};
use crate::emit;
use crate::tree::{Expr, ExprId, ExprKind, FunctionId, Pure, Step};
use crate::types::Type;

impl<'a> Lowerer<'_, 'a> {
    fn node(&self, id: ExprId) -> &'a Expr {
        &self.program.exprs[id]
    }

    /// The components of a value. A record is evaluated for its effects, and has none.
    pub fn value(&mut self, mut id: ExprId) -> Lanes<Value> {
        let mut chain = SmallVec::<[ExprId; 8]>::new();
        while let Some(operand) =
            self.node(id).kind.leading_operand().filter(|&operand| !self.is_current(operand))
        {
            chain.push(id);
            id = operand;
        }
        let mut lanes = self.first_in_chain(id);
        while let Some(next) = chain.pop() {
            lanes = self.next_in_chain(next, (self.node(id).ty, lanes));
            id = next;
        }
        lanes
    }

    /// Whether a value is the old contents of an updated place, perhaps converted.
    fn is_current(&self, id: ExprId) -> bool {
        match &self.node(id).kind {
            ExprKind::Pure(Pure::Convert, operands) => {
                matches!(self.node(operands[0]).kind, ExprKind::Current)
            }
            kind => matches!(kind, ExprKind::Current),
        }
    }

    fn next_in_chain(&mut self, id: ExprId, left: (Type, Lanes<Value>)) -> Lanes<Value> {
        let node = self.node(id);
        match node.kind {
            ExprKind::Pure(op, ref operands) => {
                let mut values: SmallVec<[_; 3]> = smallvec![left];
                values.extend(
                    operands[1..]
                        .iter()
                        .map(|&operand| (self.node(operand).ty, self.value(operand))),
                );
                self.apply(op, node, &values)
            }
            ExprKind::ShortCircuit(op, [_, right]) => {
                self.short_circuit(op, left.0, left.1[0], right)
            }
            ExprKind::Comma([_, right]) => self.value(right),
            _ => unreachable!("only these have a leading operand"),
        }
    }

    fn first_in_chain(&mut self, id: ExprId) -> Lanes<Value> {
        let node = self.node(id);
        match node.kind {
            // As in Clang, a compound assignment reads its place after its right operand.
            ExprKind::Pure(op, ref operands) => {
                let mut values: SmallVec<[_; 3]> = operands
                    .iter()
                    .rev()
                    .map(|&operand| (self.node(operand).ty, self.value(operand)))
                    .collect();
                values.reverse();
                self.apply(op, node, &values)
            }
            _ if node.ty.is_aggregate() => {
                self.place(id);
                Lanes::new()
            }
            ExprKind::Constant(ref lanes) => {
                if let Some(fault) = node.fault {
                    self.at(node.span);
                    self.mark(fault, &[]);
                }
                let ty = self.types.ir(node.ty);
                lanes.iter().map(|&bits| self.builder.constant(ty, bits)).collect()
            }
            ExprKind::Load(place) => {
                let place = self.place(place);
                self.at(node.span);
                memory::load(&mut self.builder, self.types, place)
            }
            ExprKind::Address(place) => smallvec![self.place_for(place, false).address],
            ExprKind::Assign { place, value } => {
                let (lanes, place) = (self.value(value), self.place(place));
                self.at(node.span);
                memory::store(&mut self.builder, place, &lanes);
                lanes
            }
            ExprKind::Update { place, value, yields_old } => self.update(place, value, yields_old),
            ExprKind::Current => {
                self.at(node.span);
                let (place, old) = self.updates.last_mut().expect("an update is open");
                *old = memory::load(&mut self.builder, self.types, *place);
                old.clone()
            }
            ExprKind::Conditional(operands) => self.conditional(operands, node.ty, None),
            ExprKind::Call(function, ref arguments) => self.call(node, function, arguments, None),
            ExprKind::Block(ref steps, value) => {
                self.block_steps(steps);
                value.map(|value| self.value(value)).unwrap_or_default()
            }
            ExprKind::Primitive(ref op, ref operands) => self.primitive(node, op, operands),
            ExprKind::Print(ref operands) => self.print(node, operands),
            ExprKind::WriteBytes(operands) => self.write_bytes(node, operands),
            _ => unreachable!("the checker loads from every place whose value is used"),
        }
    }

    /// Where a place lies, or where the value of a record can be read.
    fn place(&mut self, id: ExprId) -> Place {
        self.place_for(id, true)
    }

    /// A place that is not accessed is wanted only for its address.
    pub fn place_for(&mut self, id: ExprId, is_accessed: bool) -> Place {
        let node = self.node(id);
        match node.kind {
            ExprKind::Variable(variable) => self.variable(variable),
            ExprKind::Literal(variable) => {
                self.declare(variable);
                self.variable(variable)
            }
            ExprKind::Temporary(value) => self.copy_of(value),
            ExprKind::Dereference(pointer) => {
                self.element(node, pointer, is_accessed).unwrap_or_else(|| {
                    let address = self.value(pointer)[0];
                    Place::new(self.types, address, node.qualified())
                })
            }
            ExprKind::Member(record, offset) => {
                let whole = self.place_for(record, is_accessed);
                let member = whole.part(&mut self.builder, offset, node.ty);
                Place { volatile: node.qualifiers.is_volatile, ..member }
            }
            ExprKind::Components(vector, swizzle) => {
                let whole = self.place(vector);
                // Only a vector of three has a component that is not there; lane 15 stands for it.
                let lane = |position| {
                    Some(swizzle.get(position)).filter(|&lane| lane < whole.ty.width().into())
                };
                let lanes = (0..node.ty.width().into())
                    .map(|position| lane(position).map_or(15, |lane| whole.lanes.get(lane)))
                    .collect();
                Place { ty: node.ty, lanes, ..whole }
            }
            ExprKind::Load(place) => self.place(place),
            ExprKind::Assign { place, value } => {
                let (source, target) = (self.place(value), self.place(place));
                self.at(node.span);
                self.copy(target, source);
                target
            }
            ExprKind::Comma([left, right]) => {
                self.value(left);
                self.place(right)
            }
            ExprKind::Block(ref steps, Some(value)) => {
                self.block_steps(steps);
                self.place(value)
            }
            ExprKind::Conditional(operands) => {
                let result = self.temporary(node.ty, node.span);
                self.conditional(operands, node.ty, Some(result));
                result
            }
            ExprKind::Call(function, ref arguments) => {
                let result = self.temporary(node.ty, node.span);
                self.call(node, function, arguments, Some(result));
                result
            }
            _ => unreachable!("no other expression gives a place or a record"),
        }
    }

    /// Evaluates an expression into a place, and gives its components.
    pub fn write(&mut self, target: Place, id: ExprId) -> Lanes<Value> {
        if target.ty.is_record() {
            let source = self.place(id);
            self.copy(target, source);
            return Lanes::new();
        }
        let lanes = self.value(id);
        memory::store(&mut self.builder, target, &lanes);
        lanes
    }

    fn copy_of(&mut self, id: ExprId) -> Place {
        let node = self.node(id);
        if let (ExprKind::Call(..), Type::Record(_)) = (&node.kind, node.ty) {
            return self.place(id);
        }
        let copy = self.temporary(node.ty, node.span);
        self.write(copy, id);
        copy
    }

    /// What follows steps that never end goes into a block that nothing reaches.
    fn block_steps(&mut self, steps: &[Step]) {
        if !self.steps(steps) {
            self.builder.block = self.builder.add_block();
        }
    }

    fn update(&mut self, place: ExprId, value: ExprId, yields_old: bool) -> Lanes<Value> {
        let place = self.place(place);
        self.updates.push((place, Lanes::new()));
        let new = self.write(place, value);
        self.updates.pop().filter(|_| yields_old).map_or(new, |update| update.1)
    }

    fn short_circuit(
        &mut self,
        op: BinaryOp,
        left_type: Type,
        left: Value,
        right: ExprId,
    ) -> Lanes<Value> {
        let truth = self.builder.truth(left, left_type.representation());
        let [more, join] = std::array::from_fn(|_| self.builder.add_block());
        let result = self.builder.function.add_param(join, ir::Type::BOOL);
        let decided =
            Edge::new(join, &[self.builder.constant(ir::Type::BOOL, (op == BinaryOp::Or).into())]);
        match op {
            BinaryOp::Or => self.builder.branch(truth, decided, more),
            _ => self.builder.branch(truth, more, decided),
        }
        self.builder.block = more;
        let truth = self.condition(right);
        self.builder.jump(Edge::new(join, &[truth]));
        self.builder.block = join;
        smallvec![self.builder.cast(CastOp::ZExt, result, ir::Type::I32)]
    }

    fn conditional(
        &mut self,
        [condition, yes, no]: [ExprId; 3],
        ty: Type,
        record: Option<Place>,
    ) -> Lanes<Value> {
        let truth = self.condition(condition);
        let [taken, other, join] = std::array::from_fn(|_| self.builder.add_block());
        self.builder.branch(truth, taken, other);
        for (block, arm) in [(taken, yes), (other, no)] {
            self.builder.block = block;
            let lanes = match record {
                Some(place) => self.write(place, arm),
                None => self.value(arm),
            };
            self.builder.jump(Edge::new(join, &lanes));
        }
        self.builder.block = join;
        self.unit.components(ty).map(|ty| self.builder.function.add_param(join, ty)).collect()
    }

    fn call(
        &mut self,
        node: &Expr,
        function: FunctionId,
        arguments: &[ExprId],
        record: Option<Place>,
    ) -> Lanes<Value> {
        let source = &self.program.functions[function];
        let mut values = SmallVec::<[Lanes<Value>; 4]>::new();
        // How many times a function written on scalars is called.
        let mut calls = if source.result == node.ty { 1 } else { node.ty.width() };
        for (&argument, &declared) in arguments.iter().zip(&source.parameters) {
            let ty = self.node(argument).ty;
            values.push(if ty.is_record() {
                smallvec![self.copy_of(argument).address]
            } else {
                self.value(argument)
            });
            if ty != declared {
                calls = self.types.pointee(ty).map_or(ty, |pointee| pointee.ty).width();
            }
        }
        self.at(node.span);
        let callee = self.unit.function(function);
        let result_types: SmallVec<[_; 4]> = self.unit.components(source.result).collect();
        let mut results = Lanes::new();
        for lane in 0..usize::from(calls) {
            let mut args = SmallVec::<[Value; 8]>::from_iter(record.map(|place| place.address));
            for ((&argument, &declared), lanes) in
                arguments.iter().zip(&source.parameters).zip(&values)
            {
                match self.types.pointee(declared) {
                    _ if self.node(argument).ty == declared => args.extend_from_slice(lanes),
                    Some(element) => {
                        args.push(self.builder.offset_const(
                            lanes[0],
                            lane as i64 * self.types.size(element.ty) as i64,
                        ))
                    }
                    None => args.push(lanes[lane]),
                }
            }
            results.extend(self.builder.call(callee, &args, &result_types));
        }
        results
    }

    fn primitive(&mut self, node: &Expr, op: &Op, operands: &[ExprId]) -> Lanes<Value> {
        let mut args: Lanes<Value> =
            operands.iter().map(|&operand| self.value(operand)[0]).collect();
        self.at(node.span);
        let ty = self.types.ir(node.ty);
        match op {
            Op::InSpace(_) => {
                let truth = self.builder.value(op.clone(), &args, ir::Type::BOOL);
                smallvec![self.builder.cast(CastOp::ZExt, truth, ty)]
            }
            Op::Atomic(..) | Op::AtomicLoad(_) | Op::CompareExchange(_) => {
                args[1..].iter_mut().for_each(|arg| *arg = self.builder.bits(*arg));
                let old =
                    self.builder.value(op.clone(), &args, Number::integer(ty.bytes(), false).ir());
                smallvec![self.builder.bitcast(old, ty)]
            }
            _ => {
                self.builder.inst(op.clone(), &args, &Vec::from_iter(self.unit.components(node.ty)))
            }
        }
    }

    fn print(&mut self, node: &Expr, operands: &[ExprId]) -> Lanes<Value> {
        let values: Vec<Value> = operands.iter().flat_map(|&operand| self.value(operand)).collect();
        self.at(node.span);
        self.spend_private(emit::print_bytes(values.len() - 1), node.span);
        smallvec![emit::print(&mut self.builder, values[0], &values[1..])]
    }

    fn write_bytes(&mut self, node: &Expr, operands: [ExprId; 3]) -> Lanes<Value> {
        let [address, source, size] = operands.map(|operand| self.value(operand)[0]);
        self.at(node.span);
        let target = Place::new(self.types, address, Type::CHAR.into());
        if self.builder.ty(source).is_ptr() {
            memory::copy_chunks(
                &mut self.builder,
                self.types,
                target,
                Place { address: source, ..target },
                Type::CHAR,
                size,
            );
        } else {
            memory::fill_bytes(&mut self.builder, target, source, size);
        }
        smallvec![address]
    }
}
