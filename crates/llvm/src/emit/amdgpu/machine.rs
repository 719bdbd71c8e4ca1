//! What the hardware provides: ids, barriers, shuffles and texture units.

use adamant_ir::{InstData, MemoryScope, Op, Query, Type};

use super::super::writer::line;
use super::KernelWriter;
use super::memory::scope;

const CONSTANT: &str = "ptr addrspace(4)";

/// Whether a function of the built-in library is one instruction of a texture unit.
pub fn is_texture_function(symbol: &str) -> bool {
    let name = symbol.split('.').next().unwrap_or_default();
    let suffix = name.strip_prefix("read_image").or(name.strip_prefix("write_image"));
    matches!(suffix, Some("f" | "i" | "ui"))
}

impl KernelWriter<'_> {
    /// The expression that gives the result, if there is one.
    pub(super) fn machine(&mut self, inst: &InstData) -> Option<String> {
        match inst.op {
            Op::Query(query, axis) => {
                return Some(format!("add i64 {}, 0", self.query(query, axis)));
            }
            Op::SubGroupShuffle => return Some(self.shuffle(inst)),
            // Drivers format the text on the host, so only the arguments need be computed.
            Op::Print => {
                line!(
                    self.out,
                    "call void asm sideeffect \"\", \"v,~{{memory}}\"({})",
                    self.typed(inst.args[1])
                );
                return Some("add i32 0, 0".into());
            }
            Op::Fence(within) => line!(self.out, "fence {} acq_rel", scope(within)),
            _ => {
                let (within, wait) = (
                    scope(MemoryScope::WorkGroup),
                    self.intrinsic("amdgcn.s.barrier", "void", &[]),
                );
                line!(self.out, "fence {within} release\n  {wait}\n  fence {within} acquire");
            }
        }
        None
    }

    /// The name of an `i64`. Sizes lie in HSA's dispatch packet, and offsets in the implicit arguments.
    fn query(&mut self, query: Query, axis: u8) -> String {
        let (letter, index) = (char::from(b'x' + axis), u32::from(axis));
        let required = self.module.kernels[0].required_local_size;
        match query {
            Query::LocalId | Query::GroupId => {
                let owner = if query == Query::LocalId { "workitem" } else { "workgroup" };
                let id = self.intrinsic(&format!("amdgcn.{owner}.id.{letter}"), "i32", &[]);
                let id = self.temporary(id);
                self.temporary(format!("zext i32 {id} to i64"))
            }
            Query::LocalSize | Query::EnqueuedLocalSize => match required {
                Some(size) => size[usize::from(axis)].to_string(),
                None => self.field("dispatch", 4 + 2 * index, 16),
            },
            Query::GlobalSize => self.field("dispatch", 12 + 4 * index, 32),
            Query::WorkDim => self.field("dispatch", 2, 16),
            Query::NumGroups => self.field("implicitarg", 4 * index, 32),
            Query::GlobalOffset => self.field("implicitarg", 40 + 8 * index, 64),
            Query::MaxSubGroupSize => self.chip.wave_size().to_string(),
            Query::GlobalId => {
                let [group, size, local, offset] =
                    [Query::GroupId, Query::EnqueuedLocalSize, Query::LocalId, Query::GlobalOffset]
                        .map(|part| self.query(part, axis));
                let first = self.temporary(format!("mul i64 {group}, {size}"));
                let first = self.temporary(format!("add i64 {first}, {offset}"));
                self.temporary(format!("add i64 {first}, {local}"))
            }
        }
    }

    fn field(&mut self, table: &str, offset: u32, bits: u32) -> String {
        let start = self.intrinsic(&format!("amdgcn.{table}.ptr"), CONSTANT, &[]);
        let start = self.temporary(start);
        let place = self.temporary(format!("getelementptr i8, {CONSTANT} {start}, i64 {offset}"));
        let value = self.temporary(format!("load i{bits}, {CONSTANT} {place}, align {}", bits / 8));
        if bits == 64 { value } else { self.temporary(format!("zext i{bits} {value} to i64")) }
    }

    /// The hardware moves 32 bits at a time.
    fn shuffle(&mut self, inst: &InstData) -> String {
        let (value, lane) = (self.operand(inst.args[0]), self.typed(inst.args[1]));
        let (ty, bits) = (super::spelled(value.ty), value.ty.bits());
        let address = self.temporary(format!("shl {lane}, 2"));
        let whole = self.temporary(format!("bitcast {value} to i{bits}"));
        let whole = self.temporary(format!("zext i{bits} {whole} to i128"));
        let mut moved = "0".to_owned();
        for shift in (0..bits).step_by(32) {
            let word = self.temporary(format!("lshr i128 {whole}, {shift}"));
            let word = self.temporary(format!("trunc i128 {word} to i32"));
            let word =
                self.intrinsic("amdgcn.ds.bpermute", "i32", &[("i32", &address), ("i32", &word)]);
            let word = self.temporary(word);
            let word = self.temporary(format!("zext i32 {word} to i128"));
            let word = self.temporary(format!("shl i128 {word}, {shift}"));
            moved = self.temporary(format!("or i128 {moved}, {word}"));
        }
        format!(
            "bitcast i{bits} {} to {ty}",
            self.temporary(format!("trunc i128 {moved} to i{bits}"))
        )
    }

    /// A call of a function for which [`is_texture_function`] holds. Its symbol names its parameters.
    pub(super) fn texture(&mut self, symbol: &str, inst: &InstData) {
        let shapes = [
            ("1d_array", "1darray", 2),
            ("1d", "1d", 1),
            ("2d_array", "2darray", 3),
            ("2d", "2d", 2),
        ];
        let shape =
            shapes.into_iter().find(|shape| symbol.contains(&format!("_image{}_", shape.0)));
        let (_, shape, axes) = shape.unwrap_or(("3d", "3d", 3));
        let has_sampler = symbol.contains(".sampler_t.");
        let rest = &inst.args[1 + usize::from(has_sampler)..];
        let (coordinates, colour) = (&rest[..axes], &rest[axes.next_power_of_two()..]);
        let is_sampled = self.function.ty(coordinates[0]) == Type::F32;

        let image =
            self.temporary(format!("load <8 x i32>, {}, align 32", self.typed(inst.args[0])));
        let coordinates: Vec<_> = coordinates.iter().map(|&at| self.operand(at).name).collect();
        let mut args = vec![("i32", "15")];
        args.extend(coordinates.iter().map(|at| (if is_sampled { "float" } else { "i32" }, &**at)));
        args.push(("<8 x i32>", &image));
        let sampler = is_sampled.then(|| {
            self.temporary(format!(
                "insertelement <4 x i32> zeroinitializer, {}, i32 0",
                self.typed(inst.args[1])
            ))
        });
        args.extend(sampler.iter().flat_map(|sampler| [("<4 x i32>", &**sampler), ("i1", "0")]));
        args.extend([("i32", "0"); 2]);

        if inst.results.is_empty() {
            let texel = colour.iter().enumerate().fold(
                "zeroinitializer".into(),
                |texel: String, (index, &channel)| {
                    let channel =
                        self.temporary(format!("bitcast {} to float", self.typed(channel)));
                    self.temporary(format!(
                        "insertelement <4 x float> {texel}, float {channel}, i32 {index}"
                    ))
                },
            );
            args.insert(0, ("<4 x float>", &texel));
            let call =
                self.intrinsic(&format!("amdgcn.image.store.{shape}.v4f32.i32"), "void", &args);
            return line!(self.out, "{call}");
        }
        let (action, coordinate) = if is_sampled { ("sample.lz", "f32") } else { ("load", "i32") };
        let name = format!("amdgcn.image.{action}.{shape}.v4f32.{coordinate}");
        let call = self.intrinsic(&name, "<4 x float>", &args);
        let texel = self.temporary(call);
        for (index, &result) in inst.results.iter().enumerate() {
            let channel =
                self.temporary(format!("extractelement <4 x float> {texel}, i32 {index}"));
            line!(
                self.out,
                "%{result} = bitcast float {channel} to {}",
                super::spelled(self.function.ty(result))
            );
        }
    }
}
