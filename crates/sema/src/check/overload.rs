//! The functions that share a name, and the choice among them.

use std::rc::Rc;

use adamant_ir::Inlining;
use adamant_syntax::{Span, Symbol};
use smallvec::SmallVec;

use super::Checker;
use super::convert::Fit;
use crate::tree::{ExprId, Function, FunctionId};
use crate::types::{Qualified, Qualifiers, Type};
use crate::{BaseType, LibraryType, Pointee, Prototype, Widths};

#[derive(Clone)]
pub(super) enum Callee {
    Declared(FunctionId),
    Builtin(Rc<Prototype>),
}

/// A function at one of its widths.
#[derive(Clone)]
pub(super) struct Candidate {
    pub parameters: SmallVec<[Type; 3]>,
    pub result: Type,
    pub callee: Callee,
}

#[derive(Default)]
pub(super) struct OverloadSet {
    pub candidates: Vec<Candidate>,
    has_builtins: bool,
}

impl OverloadSet {
    pub fn is_empty(&self) -> bool {
        self.candidates.is_empty()
    }
}

pub(super) enum Choice {
    Found(Candidate),
    Ambiguous([Candidate; 2]),
    None,
}

impl Checker<'_> {
    /// Adds the library's overloads of a name to the program's, the first time it is called.
    pub(super) fn load_builtins(&mut self, name: Symbol) {
        let Some(library) = self.library else { return };
        if std::mem::replace(&mut self.overloads[name].has_builtins, true) {
            return;
        }
        for prototype in library.overloads(self.text(name)) {
            if prototype.since <= self.options.version as u16 {
                let prototype = Rc::new(prototype);
                self.offer(name, &prototype, prototype.widths, &Callee::Builtin(prototype.clone()));
            }
        }
    }

    /// Makes a function of the library a candidate at each of some widths.
    pub(super) fn offer(
        &mut self,
        name: Symbol,
        prototype: &Prototype,
        widths: Widths,
        callee: &Callee,
    ) {
        for width in widths.served() {
            let parameters = prototype.params.iter().map(|&ty| self.widened(ty, width)).collect();
            let result = self.widened(prototype.result, width);
            self.overloads[name].candidates.push(Candidate {
                parameters,
                result,
                callee: callee.clone(),
            });
        }
    }

    fn widened(&mut self, ty: LibraryType, width: u8) -> Type {
        let base = match ty.at_width(width) {
            BaseType::Void => Type::Void,
            BaseType::Vector(number, width) => Type::of(number, width),
            BaseType::Atomic(number) => Type::Atomic(number),
            BaseType::Image(kind, access) => Type::Image(kind, access),
            BaseType::Sampler => Type::Sampler,
            BaseType::Event => Type::Event,
        };
        let Some(Pointee { space, is_const, is_volatile }) = ty.pointer else { return base };
        let qualifiers =
            Qualifiers { is_const, is_volatile, space: Some(space), ..Qualifiers::default() };
        self.program.types.pointer_to(Qualified { ty: base, qualifiers })
    }

    /// A type as a prototype holds it, if it can.
    pub(super) fn library_type(&self, ty: Type, scalar: bool) -> Option<LibraryType> {
        let pointee = self.program.types.pointee(ty);
        let base = match pointee.map_or(ty, |pointee| pointee.ty) {
            Type::Void => BaseType::Void,
            Type::Number(number) => BaseType::Vector(number, 1),
            Type::Vector(number, width) => BaseType::Vector(number, width),
            Type::Atomic(number) => BaseType::Atomic(number),
            Type::Image(kind, access) => BaseType::Image(kind, access),
            Type::Sampler => BaseType::Sampler,
            Type::Event => BaseType::Event,
            Type::Pointer(_) | Type::Array(_) | Type::Record(_) => return None,
        };
        let pointer = pointee.map(|pointee| {
            let Qualifiers { is_const, is_volatile, .. } = pointee.qualifiers;
            Pointee { space: pointee.space(), is_const, is_volatile }
        });
        Some(LibraryType { base, pointer, scalar })
    }

    /// The function to call. A built-in is declared when first called.
    pub(super) fn callee_function(&mut self, callee: &Callee, span: Span) -> FunctionId {
        let prototype = match callee {
            Callee::Declared(function) => return *function,
            Callee::Builtin(prototype) => prototype,
        };
        if let Some(&function) = self.functions.get(&prototype.symbol) {
            return function;
        }
        let parameters = prototype.params.iter().map(|&ty| self.widened(ty, 1)).collect();
        let result = self.widened(prototype.result, 1);
        self.add_function(prototype.symbol.clone(), parameters, result, span)
    }

    pub(super) fn add_function(
        &mut self,
        symbol: String,
        parameters: Vec<Type>,
        result: Type,
        span: Span,
    ) -> FunctionId {
        let function = self.program.functions.push(Function {
            symbol: symbol.clone(),
            parameters,
            result,
            span,
            is_static: false,
            is_inline: false,
            is_offered: false,
            inlining: Inlining::Auto,
            kernel: None,
            builtin: None,
            body: None,
        });
        self.functions.insert(symbol, function);
        function
    }

    pub(super) fn argument_fit(
        &self,
        candidate: &Candidate,
        index: usize,
        argument: ExprId,
    ) -> Option<Fit> {
        let for_builtin = self.is_library() || matches!(candidate.callee, Callee::Builtin(_));
        self.fit(argument, candidate.parameters[index], for_builtin)
    }

    /// The candidate that fits every argument at least as well as any other does.
    pub(super) fn choose(&self, name: Symbol, arguments: &[ExprId]) -> Choice {
        let is_declared = |candidate: &Candidate| matches!(candidate.callee, Callee::Declared(_));
        let all = &self.overloads[name].candidates;
        let has_own = all.iter().any(is_declared);
        let candidates = || {
            all.iter().filter(|candidate| match &candidate.callee {
                Callee::Builtin(prototype) if has_own && prototype.gives_way => false,
                _ => candidate.parameters.len() == arguments.len(),
            })
        };
        let types: SmallVec<[Type; 4]> =
            arguments.iter().map(|&argument| self.ty(argument)).collect();
        let exact = candidates().filter(|candidate| candidate.parameters == types);
        if let Some(exact) = exact.min_by_key(|candidate| !is_declared(candidate)) {
            return Choice::Found(exact.clone());
        }
        let fits = |candidate| {
            let fits = arguments
                .iter()
                .enumerate()
                .map(|(index, &argument)| self.argument_fit(candidate, index, argument));
            Some((candidate, fits.collect::<Option<SmallVec<[Fit; 8]>>>()?))
        };
        let mut viable: Vec<_> = candidates().filter_map(fits).collect();
        // A conversion that earns a warning is a last resort.
        let worst = |fits: &[Fit]| fits.iter().copied().fold(Fit::Splat, Fit::max);
        let mildest = viable.iter().map(|(_, fits)| worst(fits)).min();
        viable.retain(|(_, fits)| Some(worst(fits)) == mildest);
        let total = |fits: &[Fit]| fits.iter().map(|&fit| fit as usize).sum::<usize>();
        let Some((best, best_fits)) =
            viable.iter().min_by_key(|(candidate, fits)| (total(fits), !is_declared(candidate)))
        else {
            return Choice::None;
        };
        let rival = viable.iter().find(|(other, fits)| {
            let loses = fits != best_fits
                && fits.iter().zip(best_fits).all(|(theirs, ours)| theirs >= ours);
            !loses && other.parameters != best.parameters
        });
        // In doubt, the program's own function hides the built-ins of its name.
        let mut declared =
            viable.iter().map(|entry| entry.0).filter(|candidate| is_declared(candidate));
        match (rival, declared.next(), declared.next()) {
            (None, ..) => Choice::Found((*best).clone()),
            (_, Some(only), None) => Choice::Found(only.clone()),
            (Some(rival), ..) => Choice::Ambiguous([(*best).clone(), rival.0.clone()]),
        }
    }
}
