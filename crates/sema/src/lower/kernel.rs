//! Kernel entry points.

use adamant_ir::{self as ir, ArgKind, Builder, FuncId, Inlining, Kernel};

use super::Unit;
use super::memory::{self, Place};
use crate::tree::{Function, KernelInfo};
use crate::{SemaOptions, Version};

impl Unit<'_> {
    pub(super) fn add_kernel(
        &mut self,
        source: &Function,
        kernel: &KernelInfo,
        callable: FuncId,
        options: &SemaOptions,
    ) {
        let takes_bytes = kernel.args.iter().any(|arg| matches!(arg.kind, ArgKind::Bytes { .. }));
        let needs_entry = takes_bytes || options.checked;
        let function = if needs_entry { self.entry(source, kernel, callable) } else { callable };
        self.module.kernels.push(Kernel {
            name: kernel.name.clone(),
            function,
            args: kernel.args.clone(),
            required_local_size: kernel.required_local_size,
            required_sub_group_size: None,
            required_sub_groups: None,
            attributes: kernel.attributes.join(" "),
            uniform_groups: options.uniform_work_group_size || options.version < Version::V2_0,
        });
    }

    /// A function that reads the vector and struct arguments, and calls the kernel with them.
    fn entry(&mut self, source: &Function, kernel: &KernelInfo, callable: FuncId) -> FuncId {
        let types = &self.program.types;
        let params: Vec<_> = kernel.args.iter().map(|arg| arg.kind.param_type()).collect();
        let mut entry = ir::Function::new(format!("{}.entry", source.symbol), &params, &[]);
        entry.loc = self.module.functions[callable].loc;
        let mut builder =
            Builder { loc: entry.loc, function: &mut entry, block: ir::Function::ENTRY };
        let mut arguments = Vec::new();
        for (&ty, param) in source.parameters.iter().zip(builder.function.params().to_vec()) {
            let given = Place::new(types, param, ty.into());
            if ty.is_record() {
                let copy = memory::temporary(&mut builder, types, ty);
                memory::copy(&mut builder, types, copy, given);
                arguments.push(copy.address);
            } else if ty.is_vector() {
                arguments.extend(memory::load(&mut builder, types, given));
            } else {
                if let Some(pointee) = types.pointee(ty) {
                    self.mark_padding(&mut builder, param, pointee.ty);
                }
                arguments.push(param);
            }
        }
        builder.call(callable, &arguments, &[]);
        builder.ret(&[]);
        self.module.functions[callable].inlining = Inlining::Always;
        self.module.functions.push(entry)
    }
}
