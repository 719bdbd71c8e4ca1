//! Statements, which become labels and jumps.

use adamant_ir::{EntityRef, PrimaryMap};
use adamant_syntax::ast::{self, Name, Statement, StatementKind};
use adamant_syntax::{Diagnostic, Span, Symbol};
use rustc_hash::FxHashMap;

use super::{Checked, Checker, Reported};
use crate::Number;
use crate::tree::{
    Body, Case, ExprId, ExprKind, FunctionId, Label, LabelPlace, Step, Storage, Switch, VariableId,
};
use crate::types::Type;

/// What is known while a function's body is checked.
pub(super) struct BodyState {
    pub name: Symbol,
    pub is_kernel: bool,
    pub may_be_exhaustive: bool,
    result: Type,
    steps: Vec<Step>,
    labels: PrimaryMap<Label, LabelPlace>,
    named_labels: FxHashMap<Symbol, Label>,
    /// What the `__label__` declarations of the open blocks replaced.
    shadowed_labels: Vec<(Symbol, Option<Label>)>,
    /// Where each named label is defined, and in which region.
    definitions: FxHashMap<Label, (Span, usize)>,
    /// Each `goto`, with its region.
    gotos: Vec<(Name, Label, usize)>,
    break_label: Option<Label>,
    /// The label is made when a `continue` first needs it.
    continue_label: Option<Option<Label>>,
    switch: Option<OpenSwitch>,
    /// The body is region 0, and statement expressions are numbered as they begin. This holds, for
    /// each, the number of the first that is not inside it.
    region_ends: Vec<usize>,
    region: usize,
    region_depth: u32,
    /// The variables in scope that no jump is known to skip.
    unskipped: Vec<VariableId>,
    /// No `goto` can skip a variable that was declared before this one.
    first_skippable: Option<VariableId>,
}

struct OpenSwitch {
    number: Number,
    cases: Vec<Case>,
    default: Option<(Label, Span)>,
    region: usize,
    first_variable: VariableId,
}

impl Checker<'_> {
    pub(super) fn function_body(
        &mut self,
        id: FunctionId,
        name: Symbol,
        parameters: Vec<VariableId>,
        statements: &[Statement],
        end: Span,
    ) -> Body {
        let function = &self.program.functions[id];
        self.body = Some(BodyState {
            name,
            is_kernel: function.kernel.is_some(),
            may_be_exhaustive: false,
            result: function.result,
            steps: Vec::new(),
            labels: PrimaryMap::new(),
            named_labels: FxHashMap::default(),
            shadowed_labels: Vec::new(),
            definitions: FxHashMap::default(),
            gotos: Vec::new(),
            break_label: None,
            continue_label: None,
            switch: None,
            region_ends: vec![usize::MAX],
            region: 0,
            region_depth: 0,
            unskipped: Vec::new(),
            first_skippable: None,
        });
        let contract = self.contract;
        statements.iter().for_each(|statement| self.statement(statement));
        self.contract = contract;
        let state = self.body.take().expect("the body is still open");
        for &(name, label, from) in &state.gotos {
            match state.definitions.get(&label).copied() {
                None => self.diagnostics.error(
                    name.span,
                    format!("use of undeclared label '{}'", self.text(name.symbol)),
                ),
                Some((_, region)) if !(region..state.region_ends[region]).contains(&from) => {
                    self.diagnostics.error(name.span, "cannot jump into a statement expression");
                }
                Some(_) => {}
            }
        }
        Body {
            parameters,
            steps: state.steps,
            labels: state.labels,
            end,
            may_be_exhaustive: state.may_be_exhaustive,
        }
    }

    fn state(&mut self) -> &mut BodyState {
        self.body.as_mut().expect("the parser gives such statements only inside functions")
    }

    pub(super) fn push_step(&mut self, step: Step) {
        let state = self.state();
        if let Step::Declare(variable) = step {
            state.unskipped.push(variable);
        }
        state.steps.push(step);
    }

    fn new_label(&mut self) -> Label {
        self.state().labels.push(LabelPlace::default())
    }

    fn place_label(&mut self, label: Label) {
        let state = self.state();
        state.steps.push(Step::Label(label));
        state.labels[label] =
            LabelPlace { depth: state.region_depth, position: state.steps.len() as u32 };
    }

    fn next_variable(&self) -> VariableId {
        VariableId::new(self.program.variables.len())
    }

    /// Takes from `unskipped` the variables declared since `first`.
    fn variables_since(&mut self, first: VariableId) -> Vec<VariableId> {
        let unskipped = &mut self.state().unskipped;
        unskipped.split_off(unskipped.partition_point(|&variable| variable < first))
    }

    fn mark_skippable(&mut self, first: VariableId) {
        for variable in self.variables_since(first) {
            if let Storage::Private(private) = &mut self.program.variables[variable].storage {
                private.skippable = true;
            }
        }
    }

    fn block<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let (contract, first) = (self.contract, self.next_variable());
        // A later `goto` can enter this block, but cannot skip what the function declared before it.
        let (was_skippable, gotos) = (self.state().first_skippable, self.state().gotos.len());
        self.state().first_skippable.get_or_insert(first);
        let shadowed = self.state().shadowed_labels.len();
        let result = self.scoped(inner);
        let state = self.state();
        for (name, outer) in state.shadowed_labels.drain(shadowed..).rev() {
            state.named_labels.remove(&name);
            state.named_labels.extend(outer.map(|label| (name, label)));
        }
        if self.state().gotos.len() == gotos {
            self.state().first_skippable = was_skippable;
        }
        self.variables_since(first);
        self.contract = contract;
        result
    }

    /// Checks a statement. An error in it stops nothing else.
    pub(super) fn statement(&mut self, statement: &Statement) {
        self.try_statement(statement).unwrap_or_default();
    }

    fn try_statement(&mut self, statement: &Statement) -> Checked<()> {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Empty | StatementKind::Invalid => {}
            StatementKind::Expr(expr) => self.evaluate_expression(expr)?,
            StatementKind::Declaration(declaration) => self.declaration(declaration),
            StatementKind::StaticAssert(assertion) => {
                self.static_assertion(&assertion.0, assertion.1.as_ref())?
            }
            &StatementKind::Contract(contract) => self.contract = contract,
            StatementKind::Block(statements) => {
                self.block(|this| statements.iter().for_each(|statement| this.statement(statement)))
            }
            StatementKind::If { arms, otherwise } => self.if_statement(arms, otherwise.as_deref()),
            StatementKind::Switch(switch) => self.switch_statement(&switch.0, &switch.1)?,
            StatementKind::Loop(syntax) => self.block(|this| this.loop_statement(syntax)),
            StatementKind::Labeled(labels, statement) => {
                self.labels(labels);
                self.statement(statement);
            }
            StatementKind::LocalLabels(names) => {
                for name in names {
                    let (label, state) = (self.new_label(), self.state());
                    state
                        .shadowed_labels
                        .push((name.symbol, state.named_labels.insert(name.symbol, label)));
                }
            }
            &StatementKind::Goto(name) => self.goto(name),
            StatementKind::Break => match self.state().break_label {
                Some(label) => self.push_step(Step::Jump(label)),
                None => return self.fail(span, "'break' is not in a loop or a switch"),
            },
            StatementKind::Continue => {
                let Some(label) = self.state().continue_label else {
                    return self.fail(span, "'continue' is not in a loop");
                };
                let label = label.unwrap_or_else(|| self.new_label());
                self.state().continue_label = Some(Some(label));
                self.push_step(Step::Jump(label));
            }
            StatementKind::Return(value) => self.return_statement(value.as_ref(), span)?,
        }
        Ok(())
    }

    fn evaluate_expression(&mut self, expr: &ast::Expr) -> Checked<()> {
        self.value(expr).map(|value| self.push_step(Step::Evaluate(value)))
    }

    fn static_assertion(
        &mut self,
        condition: &ast::Expr,
        message: Option<&ast::Expr>,
    ) -> Checked<()> {
        if self.integer_constant(condition, "a static assertion")? != 0 {
            return Ok(());
        }
        let reason = message.map(|message| self.string_operand(message)).transpose()?;
        self.fail(
            condition.span,
            format!(
                "static assertion failed{}",
                reason.map_or(String::new(), |text| format!(": {text}"))
            ),
        )
    }

    fn branch(&mut self, condition: &ast::Expr, labels: [Label; 2]) {
        if let Ok(condition) = self.value(condition).and_then(|value| self.require_scalar(value)) {
            let known =
                self.as_truth(condition).map(|truth| Step::Jump(labels[usize::from(!truth)]));
            self.push_step(known.unwrap_or(Step::Branch(condition, labels)));
        }
    }

    fn if_statement(&mut self, arms: &[(ast::Expr, Statement)], otherwise: Option<&Statement>) {
        let end = self.new_label();
        for (index, (condition, body)) in arms.iter().enumerate() {
            let is_last = index + 1 == arms.len() && otherwise.is_none();
            let (taken, next) = (self.new_label(), if is_last { end } else { self.new_label() });
            self.branch(condition, [taken, next]);
            self.place_label(taken);
            self.statement(body);
            if !is_last {
                self.push_step(Step::Jump(end));
                self.place_label(next);
            }
        }
        if let Some(otherwise) = otherwise {
            self.statement(otherwise);
        }
        self.place_label(end);
    }

    fn loop_statement(&mut self, syntax: &ast::Loop) {
        if let Some(start) = &syntax.start {
            self.statement(start);
        }
        let (head, exit) = (self.new_label(), self.new_label());
        self.place_label(head);
        if let Some(condition) = syntax.condition.as_ref().filter(|_| syntax.tests_first) {
            let body = self.new_label();
            self.branch(condition, [body, exit]);
            self.place_label(body);
        }
        let state = self.state();
        let outer = (state.break_label.replace(exit), state.continue_label.replace(None));
        self.statement(&syntax.body);
        let state = self.state();
        let continued = state.continue_label.flatten();
        (state.break_label, state.continue_label) = outer;
        if let Some(label) = continued {
            self.place_label(label);
        }
        if let Some(step) = &syntax.step {
            self.evaluate_expression(step).unwrap_or_default();
        }
        match &syntax.condition {
            Some(condition) if !syntax.tests_first => self.branch(condition, [head, exit]),
            _ => self.push_step(Step::Jump(head)),
        }
        self.place_label(exit);
    }

    fn switch_statement(&mut self, value: &ast::Expr, body: &Statement) -> Checked<()> {
        let value = self.value(value).and_then(|id| match self.ty(id) {
            ty if ty.is_integer() => Ok(self.promote(id)),
            ty => {
                self.fail(value.span, format!("a switch needs an integer, not '{}'", self.show(ty)))
            }
        });
        let number = value.map_or(Number::Long, |value| self.ty(value).representation());
        let (exit, first_variable) = (self.new_label(), self.next_variable());
        let state = self.state();
        state.may_be_exhaustive = true;
        let position = state.steps.len();
        state.steps.push(Step::Jump(exit));
        let open = OpenSwitch {
            number,
            cases: Vec::new(),
            default: None,
            region: state.region,
            first_variable,
        };
        let outer = (state.break_label.replace(exit), state.switch.replace(open));
        self.statement(body);
        self.place_label(exit);
        let state = self.state();
        state.break_label = outer.0;
        let OpenSwitch { mut cases, default, .. } =
            std::mem::replace(&mut state.switch, outer.1).ok_or(Reported)?;
        cases.sort_by_key(|case| case.first);
        if let Some([earlier, later]) = cases.array_windows().find(|[a, b]| b.first <= a.last) {
            let error =
                Diagnostic::error(later.span, format!("duplicate case value {}", later.first));
            return self.report(error.note(earlier.span, "the other case is here"));
        }
        cases.dedup_by(|next, run| {
            let joins = next.label == run.label && next.first == run.last + 1;
            run.last = if joins { next.last } else { run.last };
            joins
        });
        let switch =
            Switch { value: value?, cases, default: default.map_or(exit, |default| default.0) };
        self.state().steps[position] = Step::Switch(Box::new(switch));
        Ok(())
    }

    /// The `case` and `default` labels of one statement share a [`Label`].
    fn labels(&mut self, labels: &[(ast::Label, Span)]) {
        let shared = self.new_label();
        for &(ref label, span) in labels {
            match label {
                &ast::Label::Named(name) => self.define_label(name),
                ast::Label::Case(range) => self.case(Some(range), shared, span),
                ast::Label::Default => self.case(None, shared, span),
            }
            .unwrap_or_default();
        }
        if labels.iter().any(|label| !matches!(label.0, ast::Label::Named(_))) {
            self.place_label(shared);
        }
    }

    fn case(&mut self, range: Option<&ast::Range>, label: Label, span: Span) -> Checked<()> {
        let mut bound = |expr| self.integer_constant(expr, "a case value");
        let bounds = match range {
            Some(range) => {
                Some((bound(&range.first)?, range.last.as_ref().map(bound).transpose()?))
            }
            None => None,
        };
        let state = self.state();
        let Some(switch) = state.switch.as_mut().filter(|switch| switch.region == state.region)
        else {
            return self.fail(span, "this label is not in a switch");
        };
        let first_variable = switch.first_variable;
        if let Some((first, last)) = bounds {
            let [first, last] = [first, last.unwrap_or(first)]
                .map(|value| switch.number.value(value as u64 & switch.number.ir().ones()));
            switch.cases.extend((first <= last).then_some(Case { first, last, label, span }));
        } else if let Some((_, earlier)) = switch.default.replace((label, span)) {
            return self.report(
                Diagnostic::error(span, "a switch has only one default")
                    .note(earlier, "the other is here"),
            );
        }
        self.mark_skippable(first_variable);
        Ok(())
    }

    fn named_label(&mut self, name: Symbol) -> Label {
        let BodyState { named_labels, labels, .. } = self.state();
        *named_labels.entry(name).or_insert_with(|| labels.push(LabelPlace::default()))
    }

    fn define_label(&mut self, name: Name) -> Checked<()> {
        let region = self.state().region;
        let label = self.named_label(name.symbol);
        if let Some((earlier, _)) = self.state().definitions.insert(label, (name.span, region)) {
            return self.redefinition(name, earlier);
        }
        if let Some(first) = self.state().first_skippable {
            self.mark_skippable(first);
        }
        self.place_label(label);
        Ok(())
    }

    fn goto(&mut self, name: Name) {
        let (label, next) = (self.named_label(name.symbol), self.next_variable());
        let state = self.state();
        state.first_skippable.get_or_insert(next);
        state.gotos.push((name, label, state.region));
        state.steps.push(Step::Jump(label));
    }

    fn return_statement(&mut self, value: Option<&ast::Expr>, span: Span) -> Checked<()> {
        let (result, name) = (self.state().result, self.state().name);
        let value = match value.map(|value| self.value(value)).transpose()? {
            Some(value) if result == Type::Void && self.ty(value) != Type::Void => {
                return self.fail(
                    span,
                    format!("the void function '{}' cannot return a value", self.text(name)),
                );
            }
            Some(value) => Some(self.assign_to(value, result, "a return")?),
            None if result == Type::Void => None,
            None => {
                return self
                    .fail(span, format!("the function '{}' must return a value", self.text(name)));
            }
        };
        self.push_step(Step::Return(value));
        Ok(())
    }

    /// GNU's `({ … })`, whose value is that of its last statement.
    pub(super) fn statement_expression(
        &mut self,
        statements: &[Statement],
        span: Span,
    ) -> Checked<ExprId> {
        let Some(state) = &mut self.body else {
            return self.fail(span, "a statement expression is allowed only in a function");
        };
        let region = state.region_ends.len();
        let outer =
            (std::mem::take(&mut state.steps), std::mem::replace(&mut state.region, region));
        state.region_ends.push(region);
        state.region_depth += 1;
        let value = self.block(|this| {
            let count = statements
                .iter()
                .rposition(|statement| !matches!(statement.kind, StatementKind::Empty));
            let (last, earlier) = statements[..=count?].split_last()?;
            earlier.iter().for_each(|statement| this.statement(statement));
            let last = match &last.kind {
                StatementKind::Labeled(labels, inner) => {
                    this.labels(labels);
                    inner
                }
                _ => last,
            };
            match &last.kind {
                StatementKind::Expr(expr) => Some(this.value(expr)),
                StatementKind::Invalid => Some(Err(Reported)),
                _ => {
                    this.statement(last);
                    None
                }
            }
        });
        let state = self.state();
        state.region_ends[region] = state.region_ends.len();
        state.region_depth -= 1;
        state.region = outer.1;
        let (steps, value) = (std::mem::replace(&mut state.steps, outer.0), value.transpose()?);
        Ok(self.add(
            ExprKind::Block(steps, value),
            value.map_or(Type::Void, |value| self.ty(value)),
            span,
        ))
    }
}
