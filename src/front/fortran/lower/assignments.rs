//! Assignment, which reads all of its right side before it stores.

use std::rc::Rc;

use super::Lowering;
use super::axes::{Bound, Value, at_least_zero, difference, indices, nest};
use super::expressions::{Actual, with_part};
use super::intrinsics::bits::from_bits;
use super::references::Reference;
use super::types::FType;
use crate::diagnostic::{Diagnostic, Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{Expr, ExprKind, Function, Place, Stmt, Type, VarId, VarSet, visit};

impl Lowering<'_> {
    /// `mask` is that of the `where` constructs around it.
    pub fn assignment(&mut self, statement: &Statement, mask: Option<&Value>) -> Result<()> {
        let [left, right] = statement.sides()?;
        if mask.is_none() && (self.assign_allocatable(&left, &right)? || self.assign_packed(&left, &right)?) {
            return Ok(());
        }
        if let Some((whole, is_imaginary)) = self.complex_part(&left)? {
            let (old, new) = (self.read(&whole)?, self.value(&right)?);
            let value = self.elementwise(vec![old, new], |_, pair| Ok(with_part(&pair[0], is_imaginary, &pair[1])))?;
            return self.assign(&whole, value, mask);
        }
        let target = self.variable(&left)?;
        if target.last.entity.has(Attribute::Parameter) {
            return Err(error(self.builder.span, format!("`{}` is a constant", target.name())));
        }
        if let FType::Derived(_) = target.ty {
            return self.assign_derived(&left, &target, &right, mask);
        }
        let (stmts, source) = self.apart(|lowering| lowering.actual(&right))?;
        if matches!(&source, Actual::Variable(Reference { ty: FType::Derived(_), .. })) {
            return self.assign_derived(&left, &target, &right, mask);
        }
        let lowers = if let Actual::Variable(whole) = &source { whole.lower_bounds() } else { Vec::new() };
        let value = match target.ty.value().and_then(|ty| from_bits(&right, ty)) {
            Some(number) => number.into(),
            None => self.value_of(source)?,
        };
        let may_allocate = self.may_allocate(&left, &target, mask)?;
        let place = self.place(&target)?;
        if place.subscripts.is_empty()
            && value.extents.is_empty()
            && (value.element.ty == Type::Bool) == matches!(target.ty, FType::Logical(_))
        {
            if may_allocate {
                self.reallocate(&target, &[], &[])?;
            }
            self.assign_result(place, stmts, value.element);
            return Ok(());
        }
        self.builder.stmts.extend(stmts);
        if may_allocate {
            self.reallocate(&target, &lowers, &value.extents)?;
        }
        self.assign(&target, value, mask)
    }

    /// Adds `stmts`, and assigns what they compute to a scalar. `s = sum(a)` accumulates in `s` itself.
    pub fn assign_result(&mut self, place: Place, mut stmts: Vec<Stmt>, value: Expr) {
        let vars = &self.builder.vars;
        let is_made_up =
            |total: &VarId| self.variables.results.contains(total) && visit::writes(&stmts).contains(total);
        let total = Place::of(&value).map(|read| read.var).filter(|total| {
            is_made_up(total)
                && value.ty == vars[place.var].ty
                && !vars.may_change(&visit::mentions(&stmts), &VarSet::from([place.var]))
        });
        total.into_iter().for_each(|total| visit::rename(&mut stmts, total, place.var));
        self.builder.stmts.extend(stmts);
        if total.is_none() {
            self.builder.assign(place, value);
        }
    }

    /// An intrinsic assignment, as a declaration or a structure constructor makes it.
    pub fn initialise(&mut self, target: &Reference, term: &Term) -> Result<()> {
        if let Some(number) = target.ty.value().and_then(|ty| from_bits(term, ty)) {
            return self.assign(target, number.into(), None);
        }
        self.actual(term).and_then(|source| self.initialise_from(target, source))
    }

    pub(super) fn initialise_from(&mut self, target: &Reference, source: Actual) -> Result<()> {
        match source {
            source if target.ty.storage().is_none() => self.copy_derived(target, source, None),
            source => self.value_of(source).and_then(|value| self.assign(target, value, None)),
        }
    }

    fn assign_derived(&mut self, left: &Term, target: &Reference, right: &Term, mask: Option<&Value>) -> Result<()> {
        let source = self.actual(right)?;
        if self.defined("assignment(=)", vec![Actual::Variable(target.clone()), source.clone()])?.is_some() {
            return mask.map_or(Ok(()), |_| Err(unsupported(self.builder.span, "a defined assignment inside `where`")));
        }
        if let Actual::Variable(whole) = &source
            && self.may_allocate(left, target, mask)?
        {
            self.reallocate(target, &whole.lower_bounds(), &self.extents(whole)?)?;
        }
        self.copy_derived(target, source, mask)
    }

    fn may_allocate(&self, left: &Term, target: &Reference, mask: Option<&Value>) -> Result<bool> {
        Ok(mask.is_none()
            && self.declaration_of(left, target)?.is_some_and(|entity| entity.has(Attribute::Allocatable)))
    }

    fn copy_derived(&mut self, target: &Reference, source: Actual, mask: Option<&Value>) -> Result<()> {
        let refusal = unsupported(self.builder.span, "this assignment of a derived type")
            .help("assign its components one by one");
        let Actual::Variable(source) = source else { return Err(refusal) };
        if !source.ty.agrees_with(&target.ty)
            || (source.bounds.len() != target.bounds.len() && (mask.is_some() || !source.bounds.is_empty()))
            || target.is_open()
            || !(self.is_plain_data(&target.ty) || (target.bounds.is_empty() && self.is_shallow(&target.ty)))
            || self.calls_when_copied(&target.ty)
        {
            return Err(refusal);
        }
        if source.bounds.len() < target.bounds.len() {
            return self.fill(target, &source);
        }
        self.copy_parts(target, &source, mask)
    }

    /// Whatever chooses the elements on either side is read before the first part is stored.
    pub(super) fn copy_parts(&mut self, target: &Reference, source: &Reference, mask: Option<&Value>) -> Result<()> {
        if !target.bounds.is_empty() || self.is_plain_data(&target.ty) || !self.is_shallow(&target.ty) {
            return self.copy_numbers(target, source, mask);
        }
        let (mut target, mut source) = (target.clone(), source.clone());
        for subscript in target.subscripts.iter_mut().chain(&mut source.subscripts) {
            *subscript = self.builder.snapshot("at", subscript.clone());
        }
        for (to, from) in self.held_members(&target)?.into_iter().zip(self.held_members(&source)?) {
            let [to, from] = [to, from].map(|(base, member)| self.part(base, &member));
            self.point(&to?, &[], Actual::Variable(from?))?;
        }
        self.copy_numbers(&target, &source, mask)
    }

    fn copy_numbers(&mut self, target: &Reference, source: &Reference, mask: Option<&Value>) -> Result<()> {
        if target.bounds.is_empty() && self.parts(target)?.iter().all(|part| part.bounds.is_empty()) {
            let pairs = self.parts(target)?.into_iter().zip(self.parts(source)?);
            let stores =
                pairs.map(|(to, from)| Ok((self.place(&to)?, self.read(&from)?.element))).collect::<Result<_>>()?;
            self.builder.store_whole(stores);
            return Ok(());
        }
        let (mut target, mut source, written) = (target.clone(), source.clone(), self.vars_of(target)?);
        target.exprs_mut().chain(source.exprs_mut()).for_each(|expr| self.read_once(expr, "subscript", &written));
        if target.subscripts.iter().any(|subscript| self.is_changed_by(subscript, &written)) {
            return Err(self.changes_its_subscripts(&target));
        }
        if source.subscripts.iter().any(|subscript| self.is_changed_by(subscript, &written))
            && let Actual::Variable(copy) = self.copy_of(&source)?
        {
            source = copy;
        }
        let mask = mask.cloned().map(|mask| match self.depends_on(&mask, &written) {
            true => self.stored("mask", mask, None, Some(&target)),
            false => Ok(mask),
        });
        let mask = mask.transpose()?;
        for (to, from) in self.parts(&target)?.iter().zip(self.parts(&source)?) {
            let value = self.read(&from)?;
            self.assign(to, value, mask.as_ref())?;
        }
        Ok(())
    }

    /// Whether an intrinsic assignment of the type calls a `final` procedure, or a component's own assignment.
    fn calls_when_copied(&self, ty: &FType) -> bool {
        let FType::Derived(definition) = ty else { return false };
        let library = self.library;
        let is_final = |own: Rc<Scope>| own.specification.iter().any(|statement| statement.keyword == Keyword::Final);
        let assigns_itself = |own: &Rc<Scope>| {
            let procedures =
                library.bindings(own, "assignment(=)").into_iter().filter_map(|binding| library.procedure_of(&binding));
            procedures
                .filter_map(|procedure| library.definition_of(&library.arguments_of(&procedure).pop()?))
                .any(|right| library.extends(own, &right))
        };
        let mut inner =
            library.stored_components(definition).into_iter().filter_map(|member| library.definition_of(&member));
        library.lineage(definition.clone()).any(is_final)
            || inner.any(|own| assigns_itself(&own) || self.calls_when_copied(&FType::Derived(own)))
    }

    /// Gives every element of an array of structures the value of one.
    fn fill(&mut self, target: &Reference, source: &Reference) -> Result<()> {
        let one = self.declare(&source.name(), target.ty.clone(), Vec::new())?;
        self.copy_parts(&one, source, None)?;
        let (mut target, written) = (target.clone(), self.vars_of(target)?);
        target.exprs_mut().for_each(|expr| self.read_once(expr, "subscript", &written));
        let (extents, indices) = (self.extents(&target)?, indices(target.bounds.len(), &mut self.builder.vars));
        let (body, ()) =
            self.apart(|lowering| lowering.copy_parts(&target.element(&indices, &lowering.axes), &one, None))?;
        let nest = nest(&mut self.builder, &indices, &extents, body, false);
        self.builder.stmts.extend(nest);
        Ok(())
    }

    pub(super) fn assign(&mut self, target: &Reference, mut value: Value, mask: Option<&Value>) -> Result<()> {
        let (mut place, mut extents) = (self.place(target)?, self.extents(target)?);
        if (value.element.ty == Type::Bool) != matches!(target.ty, FType::Logical(_))
            || (!value.extents.is_empty() && value.extents.len() != extents.len())
        {
            return Err(unsupported(self.builder.span, "an assignment between these types or shapes"));
        }
        if extents.is_empty() {
            self.builder.assign(place, value.element);
            return Ok(());
        }
        let written = VarSet::from([place.var]);
        place.subscripts.iter_mut().for_each(|subscript| self.read_once(subscript, "subscript", &written));
        if place.subscripts.iter().any(|subscript| self.is_changed_by(subscript, &written)) {
            return Err(self.changes_its_subscripts(target));
        }
        for extent in extents.iter_mut().filter(|extent| extent.has_load()) {
            *extent = self.builder.snapshot("extent", extent.clone());
        }
        let mut fixed = Vec::new();
        value.element.walk(&mut |part| {
            let is_changed = match part.kind {
                ExprKind::Load(var, _) => var == place.var && !self.axes.are_in(part),
                ExprKind::Var(var) => self.builder.vars.may_overlap(var, place.var),
                ExprKind::Call(Function::Procedure(_), _) => {
                    !self.axes.are_in(part) && self.is_changed_by(part, &written)
                }
                _ => false,
            };
            fixed.extend((is_changed && !fixed.contains(part)).then(|| part.clone()))
        });
        for element in fixed
            .into_iter()
            .filter(|element| element.reads().is_disjoint(&visit::writes(&value.before)))
            .collect::<Vec<_>>()
        {
            let old = self.builder.snapshot(&format!("{}_element", target.name()), element.clone());
            value.element.rewrite(&mut |part| (*part == element).then(|| old.clone()));
        }
        let mut mask = mask.cloned();
        if let Some(own) = mask.take_if(|mask| self.reads_elsewhere(mask, &place, &self.axes.vars)) {
            mask = Some(self.stored("mask", own, None, Some(target))?);
        }
        if self.reads_elsewhere(&value, &place, &self.axes.vars) {
            mask = mask.map(|mask| self.without_statements(mask)).transpose()?;
            value = self.stored(
                &format!("{}_new", target.name()),
                Value { extents: extents.clone(), ..value },
                mask.as_ref(),
                Some(target),
            )?;
        }

        let indices = indices(extents.len(), &mut self.builder.vars);
        let (mut body, element) = self.axes.element(&value, &indices);
        let subscripts = place.subscripts.iter().map(|subscript| self.axes.placed(subscript, &indices)).collect();
        body.push(self.builder.assignment(Place { var: place.var, subscripts }, element));
        if let Some((before, chosen)) = mask.map(|mask| self.axes.element(&mask, &indices)) {
            body = [before, vec![Stmt::when(self.builder.span, chosen, body)]].concat();
        }
        let nest = nest(&mut self.builder, &indices, &extents, body, false);
        self.builder.stmts.extend(nest);
        Ok(())
    }

    fn changes_its_subscripts(&self, target: &Reference) -> Box<Diagnostic> {
        unsupported(self.builder.span, format!("an assignment that changes its own subscripts in `{}`", target.name()))
    }

    /// Whether `value` may read an element that `place` stores for other values of the `indices`.
    pub(super) fn reads_elsewhere(&self, value: &Value, place: &Place, indices: &[VarId]) -> bool {
        let vars = &self.builder.vars;
        let varies = |subscript: &Expr| indices.iter().any(|&index| subscript.mentions(index));
        let collides = |part: &Expr| {
            let (ExprKind::Load(var, subscripts) | ExprKind::Reference(var, subscripts, _)) = &part.kind else {
                return part.var().is_some_and(|scalar| vars.may_overlap(scalar, place.var));
            };
            let pairs = || place.subscripts.iter().zip(subscripts);
            let is_apart = pairs()
                .any(|(own, read)| !varies(own) && difference(own, read).is_some_and(|difference| difference != 0));
            let is_same = pairs().all(|(own, read)| !varies(own) || own == read);
            if *var == place.var { !is_apart && !is_same } else { vars.may_overlap(*var, place.var) }
        };
        value.element.any(&collides)
            || visit::all(&value.before).iter().any(|stmt| stmt.exprs().iter().any(|expr| expr.any(&collides)))
    }

    /// The value, computed now into an array of its own. It is no larger than `within`.
    pub(super) fn stored(
        &mut self,
        name: &str,
        value: Value,
        mask: Option<&Value>,
        within: Option<&Reference>,
    ) -> Result<Value> {
        let copy = self.temporary(name, &value, within)?;
        self.assign(&copy, value, mask)?;
        self.read(&copy)
    }

    pub fn temporary(&mut self, name: &str, value: &Value, within: Option<&Reference>) -> Result<Reference> {
        // A size that changes from one iteration to the next would keep the loop off the device's threads.
        let declared = |at: usize| {
            let whole = within.filter(|_| self.frames.is_repeated() && value.extents[at].constant().is_none())?;
            let dim = whole
                .subscripts
                .iter()
                .position(|subscript| subscript.mentions(self.axes.vars[at]) && !subscript.has_load())?;
            whole.declared[dim].extent.clone()
        };
        let room = (0..value.extents.len())
            .map(|at| Bound::from_one(at_least_zero(declared(at).unwrap_or(value.extents[at].clone()))))
            .collect();
        let ty = if value.element.ty == Type::Bool { FType::Logical(1) } else { FType::Number(value.element.ty) };
        let mut copy = self.declare(name, ty, room)?;
        copy.bounds = value.extents.iter().cloned().map(Bound::from_one).collect();
        Ok(copy)
    }

    /// The variable's value as it is now.
    pub(super) fn copy_of(&mut self, variable: &Reference) -> Result<Actual> {
        if variable.ty.storage().is_some() {
            let value = self.read(variable)?;
            return self.value_now(&variable.name(), value).map(Actual::Value);
        }
        let bounds = self.extents(variable)?.into_iter().map(|extent| Bound::from_one(extent).clamped()).collect();
        let copy = self.declare(&format!("{}_copy", variable.name()), variable.ty.clone(), bounds)?;
        self.copy_parts(&copy, variable, None)?;
        Ok(Actual::Variable(copy))
    }

    pub(super) fn value_now(&mut self, name: &str, value: Value) -> Result<Value> {
        if value.extents.is_empty() {
            return Ok(self.builder.snapshot(name, value.element).into());
        }
        self.stored(name, value, None, None)
    }

    pub(super) fn depends_on(&self, value: &Value, written: &VarSet) -> bool {
        let inner = visit::all(&value.before).into_iter().flat_map(Stmt::exprs);
        inner.chain([&value.element]).any(|expr| self.is_changed_by(expr, written))
    }

    /// For a value whose elements are needed more than once.
    pub(super) fn without_statements(&mut self, value: Value) -> Result<Value> {
        if value.before.is_empty() { Ok(value) } else { self.stored("operand", value, None, None) }
    }

    pub(super) fn condition_of(&mut self, statement: &Statement) -> Result<Value> {
        let term = statement.tree()?.named().next().and_then(Term::of).ok_or_else(|| statement.unreadable())?;
        let value = self.value(&term)?;
        if value.element.ty == Type::Bool {
            Ok(value)
        } else {
            Err(error(statement.span(), "this condition is not logical"))
        }
    }
}
