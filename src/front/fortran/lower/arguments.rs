//! Binds the dummies of an expanded call, and the names of an `associate`, to what they stand for.

use std::rc::Rc;

use super::calls::Actual;
use super::expressions::{delinearised, linearised};
use super::references::{Presence, Reference, at_least_zero};
use super::types::FType;
use super::{Lowering, Value};
use crate::analysis::accesses::constant_difference;
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::structure::{self, Item};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{Expr, ExprKind, Stmt, Type, VarId, VarSet, visit};

/// Scalars that are fixed on entry, for [`crate::front::builder::Builder::inline`].
pub type Entry = Vec<(VarId, Expr)>;

impl Lowering<'_> {
    pub fn fixed_scalar(&mut self, name: &str, ty: FType, value: Expr, entry: &mut Entry) -> Result<Reference> {
        let (_, local) = self.apart(|lowering| lowering.declare(name, ty, Vec::new()))?;
        let var = self.var(&local)?;
        entry.push((var, value.to(self.builder.vars[var].ty)));
        Ok(local)
    }

    /// `expr` as it is on entry, whatever the procedure assigns.
    fn fixed(&mut self, name: &str, mut expr: Expr, entry: &mut Entry) -> Expr {
        entry.iter().for_each(|(var, value)| expr.substitute(*var, value));
        if self.has_axis(&expr) {
            expr.operands_mut().into_iter().for_each(|operand| *operand = self.fixed(name, operand.clone(), entry));
        } else if !expr.reads().is_empty() {
            let var = self.builder.vars.local(name, expr.ty);
            entry.push((var, std::mem::replace(&mut expr, self.builder.vars.read(var))));
        }
        expr
    }

    fn fix_reference(&mut self, name: &str, reference: &mut Reference, entry: &mut Entry) {
        reference.exprs_mut().for_each(|expr| *expr = self.fixed(&format!("{name}_at"), expr.clone(), entry));
    }

    /// An actual argument, with what is known of its presence.
    pub fn argument(&mut self, term: &Term) -> Result<Actual> {
        let is_given = self.presence(term).unwrap_or(Expr::bool(true));
        if is_given.constant() == Some(0) {
            return Ok(Actual::Absent);
        }
        Ok(match self.actual(term)? {
            Actual::Variable(variable) => {
                let needs_storage = self.declaration_of(term, &variable)?.is_some_and(|entity| entity.is_held_apart());
                Actual::Variable(Reference {
                    presence: Some(Rc::new(Presence { is_given, needs_storage })),
                    ..variable
                })
            }
            other => other,
        })
    }

    /// If `term` is a whole variable or component, which `reference` stands for.
    pub fn declaration_of(&self, term: &Term, reference: &Reference) -> Result<Option<Rc<Entity>>> {
        Ok(match term {
            Term::Name(name) if !self.is_associated(name) => self.symbol(name)?.map(|symbol| symbol.entity),
            Term::Member(..) => Some(reference.last.entity.clone()),
            _ => None,
        })
    }

    /// Whether the optional `dummy` is present.
    fn presence_for(&mut self, dummy: &Entity, actual: &Actual) -> Expr {
        let Actual::Variable(variable @ Reference { presence: Some(presence), .. }) = actual else {
            return Expr::bool(!matches!(actual, Actual::Absent));
        };
        let has_storage =
            (presence.needs_storage && !dummy.is_held_apart()).then(|| self.has_storage(variable)).flatten();
        presence.is_given.clone().and(has_storage.unwrap_or(Expr::bool(true)))
    }

    /// The variable's value as it is now.
    pub fn copy_of(&mut self, variable: &Reference) -> Result<Actual> {
        if variable.ty.storage().is_some() {
            let value = self.read(variable)?;
            return self.value_now(&variable.name(), value).map(Actual::Value);
        }
        let bounds = self.extents(variable)?.into_iter().map(|extent| (Expr::int(1), at_least_zero(extent))).collect();
        let copy = self.declare(&format!("{}_copy", variable.name()), variable.ty.clone(), bounds)?;
        self.copy_parts(&copy, variable, None)?;
        Ok(Actual::Variable(copy))
    }

    fn value_now(&mut self, name: &str, value: Value) -> Result<Value> {
        if value.extents.is_empty() {
            return Ok(self.builder.snapshot(name, value.element).into());
        }
        self.stored(name, value, None, None)
    }

    /// The IR's variables for what it holds in itself.
    pub fn vars_of(&mut self, variable: &Reference) -> Result<VarSet> {
        // A part that a region cannot use is reported where it is used.
        Ok(self.parts(variable)?.iter().filter_map(|part| self.var(part).ok()).collect())
    }

    /// Whether a store to `left` may change the value of `right`.
    pub fn may_share_memory(&mut self, left: &Reference, right: &Reference) -> Result<bool> {
        let written = self.vars_of(left)?;
        let mut read = self.vars_of(right)?;
        read.extend(right.subscripts.iter().flat_map(Expr::reads));
        Ok(self.builder.vars.may_change(&read, &written))
    }

    /// For an elemental subroutine, whose first elements must not change the expressions for the later ones.
    pub fn evaluated_first(&mut self, actuals: Vec<Actual>) -> Result<Vec<Actual>> {
        let mut written = VarSet::new();
        for actual in &actuals {
            if let Actual::Variable(variable) = actual {
                written.extend(self.vars_of(variable)?);
            }
        }
        let mut settled = |actual| match actual {
            Actual::Value(value) if self.depends_on(&value, &written) => {
                self.value_now("argument", value).map(Actual::Value)
            }
            Actual::Variable(mut variable) => {
                variable.exprs_mut().for_each(|expr| self.read_once(expr, "subscript", &written));
                Ok(Actual::Variable(variable))
            }
            other => Ok(other),
        };
        actuals.into_iter().map(&mut settled).collect()
    }

    pub fn depends_on(&self, value: &Value, written: &VarSet) -> bool {
        let inner = visit::all(&value.before).into_iter().flat_map(Stmt::exprs);
        inner.chain([&value.element]).any(|expr| self.is_changed_by(expr, written))
    }

    /// With a vector subscript it is a value, and no variable.
    fn is_gathered(&self, variable: &Reference) -> bool {
        let is_vector = |part: &Expr| matches!(part.kind, ExprKind::Load(..)) && self.has_axis(part);
        variable.subscripts.iter().any(|subscript| subscript.any(&is_vector))
    }

    /// Copies each argument with a vector subscript that the procedure may change through another.
    pub fn gather(&mut self, pairs: &mut [(Symbol, Actual)]) -> Result<()> {
        for at in 0..pairs.len() {
            let (_, Actual::Variable(variable)) = &pairs[at] else { continue };
            let mut is_changed = false;
            for (other, (dummy, actual)) in
                pairs.iter().enumerate().filter(|_| self.is_gathered(variable)).collect::<Vec<_>>()
            {
                if let Actual::Variable(changed) = actual
                    && other != at
                    && !dummy.entity.has(Attribute::IntentIn)
                {
                    is_changed |= self.may_share_memory(changed, variable)?;
                }
            }
            if is_changed {
                pairs[at].1 = self.copy_of(&variable.clone())?;
            }
        }
        Ok(())
    }

    /// What an `associate` name stands for in `body`.
    pub fn associated(&mut self, name: &str, selector: &Term, body: &[Item]) -> Result<Reference> {
        let (mut entry, mut actual) = (Entry::new(), self.actual(selector)?);
        if let Actual::Variable(variable) = &actual
            && self.is_gathered(variable)
        {
            let mut may_change = false;
            structure::statements(body, &mut |statement| {
                may_change |= statement.keyword == Keyword::Call
                    || statement.names().next().is_some_and(|first| selector.mentions(first));
            });
            if may_change {
                actual = self.copy_of(&variable.clone())?;
            }
        }
        let mut reference = match actual {
            Actual::Variable(reference) => reference,
            Actual::Value(value) => self.holder(name, value, &mut entry)?,
            Actual::Absent => return Err(unsupported(self.builder.span, "an absent argument as a selector")),
        };
        self.fix_reference(name, &mut reference, &mut entry);
        entry.into_iter().for_each(|(var, value)| self.builder.set(var, value));
        Ok(Reference { open_axis: Some(0), ..reference })
    }

    fn holder(&mut self, name: &str, value: Value, entry: &mut Entry) -> Result<Reference> {
        if value.extents.is_empty() {
            return self.fixed_scalar(name, FType::of_value(value.element.ty), value.element, entry);
        }
        let copy = self.temporary(name, &value, None)?;
        self.assign(&copy, value, None).map(|()| copy)
    }

    pub fn bind(&mut self, symbol: &Symbol, actual: Actual, entry: &mut Entry) -> Result<Option<Reference>> {
        let (entity, name) = (&symbol.entity, symbol.entity.name.as_str());
        if entity.has(Attribute::Optional) {
            let presence = self.presence_for(entity, &actual);
            self.frame_mut().presences.push((symbol.clone(), presence));
        }
        let mut reference = match actual {
            Actual::Absent => return Ok(None),
            Actual::Variable(reference) if !entity.has(Attribute::Value) => reference,
            Actual::Variable(source @ Reference { ty: FType::Derived(_), .. }) => {
                let copy = self.declare(name, source.ty.clone(), Vec::new())?;
                self.copy_parts(&copy, &source, None).map(|()| copy)?
            }
            Actual::Variable(reference) => self.read(&reference).and_then(|value| self.holder(name, value, entry))?,
            Actual::Value(value) => self.holder(name, value, entry)?,
        };
        let mut declared = self.explicit_bounds(symbol)?;
        for expr in declared.iter_mut().flat_map(|(lower, extent)| extent.iter_mut().chain([lower])) {
            entry.iter().for_each(|(var, value)| expr.substitute(*var, value));
        }
        let is_assumed_shape =
            entity.shape.iter().all(|extent| matches!(extent, Term::Range(range) if range[1].is_none()));
        if is_assumed_shape && declared.len() != reference.bounds.len() {
            return Err(error(self.builder.span, format!("the argument for `{name}` has another rank")));
        } else if !is_assumed_shape {
            reference.subscripts = self
                .in_sequence(&reference, &declared)
                .ok_or_else(|| unsupported(self.builder.span, format!("this argument for the array `{name}`")))?;
            reference.bounds = declared;
        } else if !entity.is_held_apart() {
            reference.bounds.iter_mut().zip(declared).for_each(|(bounds, (lower, _))| bounds.0 = lower);
        }
        self.fix_reference(name, &mut reference, entry);
        Ok(Some(Reference { open_axis: Some(0), taken_from: None, presence: None, ..reference }))
    }

    /// The actual's subscripts for an explicit-shape dummy, which takes its elements in array element order.
    fn in_sequence(&self, actual: &Reference, dummy: &[(Expr, Option<Expr>)]) -> Option<Vec<Expr>> {
        let long = |expr: &Expr| expr.clone().to(Type::LONG);
        // An element stands for its array from there on.
        let (actual, start) = match &actual.taken_from {
            Some(taken) if actual.bounds.is_empty() => (&taken.0, taken.1.clone()),
            _ => (actual, vec![Expr::long(1); actual.bounds.len()]),
        };
        let source = &actual.bounds;
        let spare = |at: usize| {
            constant_difference(
                &(long(source[at].1.as_ref()?) - start[at].clone() + Expr::long(1)),
                &long(dummy[at].1.as_ref()?),
                &self.builder.vars,
            )
        };
        let last = dummy.len() - 1;
        let fits = last < source.len()
            && (0..last).all(|at| spare(at) == Some(0) && start[at].is_literal(1))
            && (last + 1 == source.len() || spare(last) >= Some(0));
        let extents = |bounds: &[(Expr, Option<Expr>)]| {
            bounds.iter().map(|(_, extent)| extent.as_ref().map_or(Expr::long(1), long)).collect::<Vec<_>>()
        };
        let position: Vec<Expr> = match fits {
            _ if source.is_empty() => return None,
            true => start
                .iter()
                .enumerate()
                .map(
                    |(at, start)| {
                        if at <= last { self.axis(at) + (start.clone() - Expr::long(1)) } else { start.clone() }
                    },
                )
                .collect(),
            false => delinearised(
                linearised((0..dummy.len()).map(|at| self.axis(at)), &extents(dummy))
                    + linearised(start.iter().cloned(), &extents(source)),
                &extents(source),
            ),
        };
        Some(actual.subscripts.iter().map(|subscript| self.placed(subscript, &position)).collect())
    }
}
