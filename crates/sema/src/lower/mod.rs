//! Lowering: from the checked [`Program`] to portable IR.
//!
//! A vector is its components. A struct parameter is a pointer to the caller's copy, and a struct
//! result is written through a pointer that comes before the other parameters.

mod control;
mod expression;
mod function;
mod kernel;
mod marks;
mod memory;

use adamant_ir::budget;
use adamant_ir::{self as ir, FileId, FuncId, GlobalId, Linkage, Loc, Module, Relocation, Space};
use adamant_syntax::{Diagnostic, Diagnostics, Sources, Span, Symbols};
use rustc_hash::FxHashMap;

use self::marks::Marks;
pub use self::marks::overflow_mark;
use crate::tree::{Function, FunctionId, Program, Storage, VariableId};
use crate::types::Type;
use crate::{Builtin, LibraryUnit, SemaOptions, limits};

/// The module being made. Functions and variables enter it when they are first named.
struct Unit<'a> {
    program: &'a Program,
    symbols: &'a Symbols,
    /// Absent if the IR is to have no locations.
    sources: Option<&'a Sources>,
    diagnostics: &'a Diagnostics,
    module: Module,
    functions: FxHashMap<FunctionId, FuncId>,
    globals: FxHashMap<VariableId, GlobalId>,
    unfinished_functions: Vec<FunctionId>,
    unfinished_globals: Vec<VariableId>,
    files: FxHashMap<&'a str, FileId>,
    /// The last position that was located. Everything that one macro call produces shares one.
    last_located: Option<(u32, Loc)>,
    /// The text that is being lowered.
    reached: Span,
    /// Present in a build for the checker.
    marks: Option<Marks<'a>>,
}

pub fn lower(
    program: &Program,
    symbols: &Symbols,
    sources: Option<&Sources>,
    options: &SemaOptions,
    diagnostics: &Diagnostics,
) -> LibraryUnit {
    let mut unit = Unit {
        program,
        symbols,
        sources,
        diagnostics,
        module: Module::default(),
        functions: FxHashMap::default(),
        globals: FxHashMap::default(),
        unfinished_functions: Vec::new(),
        unfinished_globals: Vec::new(),
        files: FxHashMap::default(),
        last_located: None,
        reached: Span::default(),
        marks: options.checked.then(Marks::default),
    };
    let mut builtins = Vec::new();
    let mut kernels = Vec::new();
    for (id, source) in &program.functions {
        if source.body.is_some() && source.is_root(options) {
            let function = unit.function(id);
            builtins.extend(source.builtin.clone().map(|(spelling, prototype)| Builtin {
                spelling,
                prototype,
                function,
            }));
            kernels.extend(source.kernel.as_ref().map(|kernel| (source, kernel, function)));
        }
    }
    for (id, variable) in &program.variables {
        // The host can ask for the total size of the `global` variables, used or not.
        let is_wanted = !options.whole_program || variable.ty.space() == Space::Global;
        if is_wanted && matches!(variable.storage, Storage::Static { linkage: Linkage::Export, .. })
        {
            unit.global(id);
        }
    }
    let defined = budget::within(limits::STEPS, || {
        while let Some(id) = unit.unfinished_functions.pop() {
            function::define(&mut unit, id);
        }
    });
    if defined.is_none() {
        let message = format!("the program has more than {} instructions", limits::INSTRUCTIONS);
        let error = Diagnostic::error(unit.reached, message);
        diagnostics.report(error.help("use loops or functions in place of repeated text"));
        kernels.clear();
    }
    while let Some(id) = unit.unfinished_globals.pop() {
        unit.relocate(id);
    }
    for (function, kernel, callable) in kernels {
        unit.add_kernel(function, kernel, callable, options);
    }
    LibraryUnit { module: unit.module, builtins }
}

impl Unit<'_> {
    fn locate(&mut self, span: Span) -> Loc {
        self.reached = span;
        let Some(sources) = self.sources else { return Loc::NONE };
        let origin = sources.origin(span);
        if let Some((_, loc)) = self.last_located.filter(|last| last.0 == origin) {
            return loc;
        }
        let location = sources.locate(span);
        let file = *self
            .files
            .entry(location.file)
            .or_insert_with(|| self.module.files.push(location.file.into()));
        let loc = Loc { file, line: location.line, column: location.column };
        match &mut self.marks {
            Some(marks) => {
                marks.lines.insert((file, loc.line), sources.text_from_line(span));
            }
            None => self.last_located = Some((origin, loc)),
        }
        loc
    }

    /// The IR types that carry a parameter or a result, other than a record.
    fn components(&self, ty: Type) -> impl Iterator<Item = ir::Type> + use<> {
        std::iter::repeat_n(self.program.types.ir(ty), ty.width().into())
    }

    fn function(&mut self, id: FunctionId) -> FuncId {
        if let Some(&known) = self.functions.get(&id) {
            return known;
        }
        let source: &Function = &self.program.functions[id];
        let by_address = ir::Type::ptr(Space::Private);
        let mut params = Vec::from_iter(source.result.is_record().then_some(by_address));
        for &ty in &source.parameters {
            params.extend(self.components(ty).chain(ty.is_record().then_some(by_address)));
        }
        let mut function = ir::Function::new(
            &source.symbol,
            &params,
            &Vec::from_iter(self.components(source.result)),
        );
        function.linkage = match source {
            Function { body: None, .. } => Linkage::Import,
            Function { is_static: true, .. } => Linkage::Internal,
            Function { is_inline: true, builtin: None, .. } => Linkage::Weak,
            _ => Linkage::Export,
        };
        (function.inlining, function.loc) = (source.inlining, self.locate(source.span));
        let lowered = self.module.functions.push(function);
        self.functions.insert(id, lowered);
        self.unfinished_functions.push(id);
        lowered
    }

    fn global(&mut self, id: VariableId) -> GlobalId {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let (types, variable) = (&self.program.types, &self.program.variables[id]);
        let Storage::Static { linkage, data } = &variable.storage else {
            unreachable!("a private variable has a slot")
        };
        let name = &self.symbols[variable.name];
        let global = ir::Global {
            name: if name.is_empty() { "literal" } else { name }.into(),
            linkage: *linkage,
            space: variable.ty.space(),
            size: types.size(variable.ty.ty),
            align: types.align(variable.ty) as u32,
            bytes: data.as_ref().map(|data| data.bytes.clone()).unwrap_or_default(),
            relocations: Vec::new(),
            loc: self.locate(variable.span),
        };
        let lowered = self.module.globals.push(global);
        self.globals.insert(id, lowered);
        self.unfinished_globals.push(id);
        lowered
    }

    fn relocate(&mut self, id: VariableId) {
        if let Storage::Static { data: Some(data), .. } = &self.program.variables[id].storage {
            let relocation = |(&offset, &(target, addend))| Relocation {
                offset,
                target: self.global(target),
                addend,
            };
            let relocations = data.addresses.iter().map(relocation).collect();
            self.module.globals[self.globals[&id]].relocations = relocations;
        }
    }
}
