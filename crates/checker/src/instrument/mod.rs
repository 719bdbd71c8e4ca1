//! From a kernel's portable IR to machine code that calls the hooks of [`crate::abi`].
//!
//! | module | its job |
//! |---|---|
//! | `prepare` | reads the marks, and puts what variables it can in registers |
//! | `library` | chooses the built-in functions that run as they are |
//! | `flow` | finds the values that may be unset, and how each object may be accessed |
//! | `function`, `calls` | rewrites a function |
//! | `shadow` | says which bits of a result are unset |

mod calls;
mod flow;
mod function;
mod library;
mod prepare;
mod shadow;

use std::mem::offset_of;

use adamant_compiler::guarded;
use adamant_compiler::optimize::stack_bytes;
use adamant_cranelift::MachineCode;
use adamant_ir::link::{callees_first, prune};
use adamant_ir::{
    Builder, EntityRef, FuncId, Function, Isa, Kernel, Linkage, Module, SecondaryMap, Slot, Space,
    Type,
};
use adamant_passes::canonical::make_reducible;
use adamant_passes::inline::{self, Policy};
use adamant_passes::simplify::{Settings, simplify};
use strum::IntoEnumIterator;

use self::flow::Flow;
use self::library::Library;
use crate::abi::{ENTRY, Hook, LAST_TAG, Place, Registers, Tag};
use crate::places::Places;
use crate::run::hook_address;
use crate::variables::Variables;

const INLINING: Policy = Policy { largest_callee: 32, growth: 4_000 };

/// The type of the pointer to the group, whose state begins with [`Registers`].
const GROUP: Type = Type::ptr(Space::Global);

/// A kernel that is ready to be checked.
pub struct Instrumented {
    /// Its entry is an `extern "C" fn(group)`.
    pub code: MachineCode,
    pub(crate) stack_bytes: u64,
    pub(crate) signature: Kernel,
    pub(crate) variables: Variables,
    pub(crate) places: Places,
    /// The place of the kernel's heading.
    pub(crate) heading: Place,
}

/// What the rewriting of every function shares.
struct Unit<'a> {
    module: &'a Module,
    library: &'a Library,
    flow: &'a Flow,
    variables: &'a Variables,
    tags: &'a SecondaryMap<FuncId, SecondaryMap<Slot, Tag>>,
    places: &'a mut Places,
}

/// The result holds the original functions, then their rewritten forms, then the hooks.
impl Unit<'_> {
    fn rewritten(&self, id: FuncId) -> FuncId {
        FuncId::new(self.module.functions.len() + id.index())
    }

    fn hook(&self, hook: Hook) -> FuncId {
        FuncId::new(2 * self.module.functions.len() + hook as usize)
    }
}

/// Compiles an extracted kernel. `addresses` are those of its globals, but for `local` ones.
pub fn instrument(kernel: &Module, addresses: &[u64], isa: Isa) -> Result<Instrumented, String> {
    guarded(|| compile(kernel.clone(), addresses, isa)).map_err(|error| error.to_string())?
}

fn compile(mut module: Module, addresses: &[u64], isa: Isa) -> Result<Instrumented, String> {
    let signature = module.kernels[0].clone();
    let mut variables = Variables::new(&module, addresses);
    let mut places = Places::default();
    places.files = module.files.clone();
    let tags = prepare::prepare(&mut module, &mut variables, &mut places);
    if variables.are_too_many() {
        return Err(format!("it has more than {LAST_TAG} variables"));
    }
    let library = Library::new(&module);
    let flow = Flow::new(&module, &library, &mut variables);

    let mut unit = Unit {
        module: &module,
        library: &library,
        flow: &flow,
        variables: &variables,
        tags: &tags,
        places: &mut places,
    };
    let mut rewritten = vec![Function::import("", &[], &[]); module.functions.len()];
    for id in callees_first(&module).into_iter().filter(|&id| library.is_rewritten(id)) {
        rewritten[id.index()] = function::rewrite(&mut unit, id);
    }
    let heading = unit.places.root(signature.function);
    let entry = entry(&unit, heading);
    if places.count > Place::MAX.into() {
        return Err("its calls nest in too many ways".into());
    }

    library.keep_as_they_are(&mut module, addresses);
    let hooks = Hook::iter().map(|hook| {
        let params: Vec<_> =
            [GROUP].into_iter().chain(vec![Type::I64; 1 + hook.operands()]).collect();
        Function::import(hook.to_string(), &params, &[Type::I64])
    });
    for function in rewritten.into_iter().chain(hooks).chain([entry]) {
        module.kernels[0].function = module.functions.push(function);
    }
    tidy(&mut module);
    let import = |name: &str| name.parse().ok().map(hook_address);
    let code = adamant_cranelift::compile(&module, ENTRY, isa, &import);
    Ok(Instrumented {
        code: code.map_err(|error| error.to_string())?,
        stack_bytes: stack_bytes(&module),
        signature,
        variables,
        places,
        heading: heading as Place,
    })
}

/// A function that calls the kernel with the launch's arguments, all of which are set.
fn entry(unit: &Unit, base: u64) -> Function {
    let kernel = unit.module.kernels[0].function;
    let source = &unit.module.functions[kernel];
    let mut entry = Function::new(ENTRY, &[GROUP], &[]);
    let group = entry.params()[0];
    let builder = &mut Builder::new(&mut entry, Function::ENTRY);
    let cells = builder.offset_const(group, offset_of!(Registers, arguments) as i64);
    let cells = builder.load(GROUP, cells);
    let mut args = vec![group, builder.constant(Type::I64, base)];
    for (&param, offset) in source.params().iter().zip((0..).step_by(8)) {
        let cell = builder.offset_const(cells, offset);
        let types = function::carriers(source.ty(param), unit.flow.may_be_unset(kernel, param));
        args.push(builder.load(types[0], cell));
        args.extend(types[1..].iter().map(|&ty| builder.constant(ty, 0)));
    }
    builder.call(unit.rewritten(kernel), &args, &[]);
    builder.ret(&[]);
    entry
}

/// Inlines and folds. Hooks are calls, so none is moved or lost.
fn tidy(module: &mut Module) {
    prune(module);
    module.functions.values_mut().for_each(make_reducible);
    let inlined = inline::choose(module, INLINING).inlined;
    for id in module.functions.keys() {
        let is_kept = !inlined[id] || id == module.kernels[0].function;
        if is_kept && module.functions[id].linkage != Linkage::Import {
            simplify(module, id, Settings { inline: Some(&inlined), ..Settings::default() });
        }
    }
    prune(module);
    if cfg!(debug_assertions) {
        for function in module.functions.values() {
            adamant_ir::verify_function(module, function).unwrap_or_else(|error| panic!("{error}"));
        }
    }
}
