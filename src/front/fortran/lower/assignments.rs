//! Assignment, which reads all of its right side before it stores.

use super::axes::{Value, difference, indices, nest};
use super::expressions::{Actual, with_part};
use super::intrinsics::bits::from_bits;
use super::intrinsics::packing;
use super::outer::reallocation;
use super::references::Reference;
use super::types::FType;
use super::{Lowering, allocatables, copies, designators, temporaries};
use crate::diagnostic::{Diagnostic, Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::Vars;
use crate::ir::{Expr, ExprKind, Function, Place, Stmt, Type, VarId, VarSet, visit};
use crate::source::Span;

impl Lowering<'_> {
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
            return Err(changes_its_subscripts(self.builder.span, target));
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
        if let Some(own) = mask.take_if(|mask| reads_elsewhere(&self.builder.vars, mask, &place, &self.axes.vars)) {
            mask = Some(temporaries::stored_now(self, "mask", own, None, Some(target))?);
        }
        if reads_elsewhere(&self.builder.vars, &value, &place, &self.axes.vars) {
            mask = mask.map(|mask| temporaries::without_statements(self, mask)).transpose()?;
            value = temporaries::stored_now(
                self,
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
}

/// `mask` is that of the `where` constructs around it.
pub fn assignment(lowering: &mut Lowering, statement: &Statement, mask: Option<&Value>) -> Result<()> {
    let [left, right] = statement.sides()?;
    if mask.is_none()
        && (allocatables::assign_allocatable(lowering, &left, &right)?
            || packing::assign_packed(lowering, &left, &right)?)
    {
        return Ok(());
    }
    if let Some((whole, is_imaginary)) = designators::complex_part(lowering, &left)? {
        let (old, new) = (lowering.read(&whole)?, lowering.value(&right)?);
        let value = lowering.elementwise(vec![old, new], |_, pair| Ok(with_part(&pair[0], is_imaginary, &pair[1])))?;
        return lowering.assign(&whole, value, mask);
    }
    let target = lowering.variable(&left)?;
    if target.last.entity.has(Attribute::Parameter) {
        return Err(error(lowering.builder.span, format!("`{}` is a constant", target.name())));
    }
    if let FType::Derived(_) = target.ty {
        return copies::assign_derived(lowering, &left, &target, &right, mask);
    }
    let (stmts, source) = lowering.apart(|lowering| lowering.actual(&right))?;
    if matches!(&source, Actual::Variable(Reference { ty: FType::Derived(_), .. })) {
        return copies::assign_derived(lowering, &left, &target, &right, mask);
    }
    let lowers = if let Actual::Variable(whole) = &source { whole.lower_bounds() } else { Vec::new() };
    let value = match target.ty.value().and_then(|ty| from_bits(&right, ty)) {
        Some(number) => number.into(),
        None => lowering.value_of(source)?,
    };
    let may_allocate = may_allocate(lowering, &left, &target, mask)?;
    let place = lowering.place(&target)?;
    if place.subscripts.is_empty()
        && value.extents.is_empty()
        && (value.element.ty == Type::Bool) == matches!(target.ty, FType::Logical(_))
    {
        if may_allocate {
            reallocation::reallocate(lowering, &target, &[], &[])?;
        }
        assign_result(lowering, place, stmts, value.element);
        return Ok(());
    }
    lowering.builder.stmts.extend(stmts);
    if may_allocate {
        reallocation::reallocate(lowering, &target, &lowers, &value.extents)?;
    }
    lowering.assign(&target, value, mask)
}

/// Adds `stmts`, and assigns what they compute to a scalar. `s = sum(a)` accumulates in `s` itself.
pub fn assign_result(lowering: &mut Lowering, place: Place, mut stmts: Vec<Stmt>, value: Expr) {
    let vars = &lowering.builder.vars;
    let is_made_up =
        |total: &VarId| lowering.variables.results.contains(total) && visit::writes(&stmts).contains(total);
    let total = Place::of(&value).map(|read| read.var).filter(|total| {
        is_made_up(total)
            && value.ty == vars[place.var].ty
            && !vars.may_change(&visit::mentions(&stmts), &VarSet::from([place.var]))
    });
    total.into_iter().for_each(|total| visit::rename(&mut stmts, total, place.var));
    lowering.builder.stmts.extend(stmts);
    if total.is_none() {
        lowering.builder.assign(place, value);
    }
}

/// An intrinsic assignment, as a declaration or a structure constructor makes it.
pub fn initialise(lowering: &mut Lowering, target: &Reference, term: &Term) -> Result<()> {
    if let Some(number) = target.ty.value().and_then(|ty| from_bits(term, ty)) {
        return lowering.assign(target, number.into(), None);
    }
    lowering.actual(term).and_then(|source| initialise_from(lowering, target, source))
}

pub fn initialise_from(lowering: &mut Lowering, target: &Reference, source: Actual) -> Result<()> {
    match source {
        source if target.ty.storage().is_none() => copies::copy_derived(lowering, target, source, None),
        source => lowering.value_of(source).and_then(|value| lowering.assign(target, value, None)),
    }
}

pub fn may_allocate(lowering: &Lowering, left: &Term, target: &Reference, mask: Option<&Value>) -> Result<bool> {
    Ok(mask.is_none()
        && designators::declaration_of(lowering, left, target)?
            .is_some_and(|entity| entity.has(Attribute::Allocatable)))
}

pub fn changes_its_subscripts(span: Span, target: &Reference) -> Box<Diagnostic> {
    unsupported(span, format!("an assignment that changes its own subscripts in `{}`", target.name()))
}

/// Whether `value` may read an element that `place` stores for other values of the `indices`.
pub fn reads_elsewhere(vars: &Vars, value: &Value, place: &Place, indices: &[VarId]) -> bool {
    let varies = |subscript: &Expr| indices.iter().any(|&index| subscript.mentions(index));
    let collides = |part: &Expr| {
        let (ExprKind::Load(var, subscripts) | ExprKind::Reference(var, subscripts, _)) = &part.kind else {
            return part.var().is_some_and(|scalar| vars.may_overlap(scalar, place.var));
        };
        let pairs = || place.subscripts.iter().zip(subscripts);
        let is_apart =
            pairs().any(|(own, read)| !varies(own) && difference(own, read).is_some_and(|difference| difference != 0));
        let is_same = pairs().all(|(own, read)| !varies(own) || own == read);
        if *var == place.var { !is_apart && !is_same } else { vars.may_overlap(*var, place.var) }
    };
    value.element.any(&collides)
        || visit::all(&value.before).iter().any(|stmt| stmt.exprs().iter().any(|expr| expr.any(&collides)))
}

pub fn depends_on(lowering: &Lowering, value: &Value, written: &VarSet) -> bool {
    let inner = visit::all(&value.before).into_iter().flat_map(Stmt::exprs);
    inner.chain([&value.element]).any(|expr| lowering.is_changed_by(expr, written))
}

pub fn condition_of(lowering: &mut Lowering, statement: &Statement) -> Result<Value> {
    let term = statement.tree()?.named().next().and_then(Term::of).ok_or_else(|| statement.unreadable())?;
    let value = lowering.value(&term)?;
    if value.element.ty == Type::Bool {
        Ok(value)
    } else {
        Err(error(statement.span(), "this condition is not logical"))
    }
}
