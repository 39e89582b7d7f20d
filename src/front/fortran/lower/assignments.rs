//! Assignment, `where` and `forall`. Each reads all of its right side before it stores.

use super::bits::from_bits;
use super::calls::Actual;
use super::references::{Reference, at_least_zero};
use super::types::FType;
use super::{Lowering, Value};
use crate::analysis::accesses::constant_difference;
use crate::diagnostic::{Diagnostic, Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::Item;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::front::syntax::fortran::Field;
use crate::ir::{Expr, ExprKind, Place, Stmt, StmtKind, Type, VarId, VarSet, visit};

impl Lowering<'_> {
    /// `mask` is that of the `where` constructs around it.
    pub fn assignment(&mut self, statement: &Statement, mask: Option<&Value>) -> Result<()> {
        let tree = statement.tree()?;
        let [left, right] = [Field::Left, Field::Right]
            .map(|side| tree.field(side).and_then(Term::of).ok_or_else(|| statement.unreadable()));
        let (left, right) = (left?, right?);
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
        let is_made_up = |total: &VarId| {
            visit::writes(&stmts).contains(total)
                && vars[*total].name.ends_with("_result")
                && vars[*total].host().is_none()
        };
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
        match self.actual(term)? {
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
            || source.bounds.len() != target.bounds.len()
            || !self.is_plain(&target.ty)
        {
            return Err(refusal);
        }
        self.copy_parts(target, &source, mask)
    }

    /// Whatever chooses the elements on either side is read before the first part is stored.
    pub fn copy_parts(&mut self, target: &Reference, source: &Reference, mask: Option<&Value>) -> Result<()> {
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

    /// Whether copying its components of intrinsic type copies all of it.
    fn is_plain(&mut self, ty: &FType) -> bool {
        let FType::Derived(definition) = ty else { return ty.storage().is_some() };
        let is_bound = self.library.lineage(definition.clone()).any(|ancestor| {
            let binds =
                |statement: &Statement| statement.keyword == Keyword::Final || statement.rest.contains("assignment(=)");
            ancestor.specification.iter().any(binds)
        });
        !is_bound
            && self.library.components(definition).iter().all(|member| {
                !member.entity.has(Attribute::Pointer)
                    && !member.entity.has(Attribute::Allocatable)
                    && self.symbol_type(member).is_ok_and(|ty| self.is_plain(&ty))
            })
    }

    pub fn assign(&mut self, target: &Reference, mut value: Value, mask: Option<&Value>) -> Result<()> {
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
                ExprKind::Load(var, _) => var == place.var && !self.has_axis(part),
                ExprKind::Var(var) => self.builder.vars.may_overlap(var, place.var),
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
        if let Some(own) = mask.take_if(|mask| self.reads_elsewhere(mask, &place, &self.axes)) {
            mask = Some(self.stored("mask", own, None, Some(target))?);
        }
        if self.reads_elsewhere(&value, &place, &self.axes) {
            mask = mask.map(|mask| self.without_statements(mask)).transpose()?;
            value = self.stored(
                &format!("{}_new", target.name()),
                Value { extents: extents.clone(), ..value },
                mask.as_ref(),
                Some(target),
            )?;
        }

        let indices = self.indices(extents.len());
        let (mut body, element) = self.element(&value, &indices);
        let subscripts = place.subscripts.iter().map(|subscript| self.placed(subscript, &indices)).collect();
        body.push(self.builder.assignment(Place { var: place.var, subscripts }, element));
        if let Some((before, chosen)) = mask.map(|mask| self.element(&mask, &indices)) {
            body = [before, vec![Stmt::when(self.builder.span, chosen, body)]].concat();
        }
        let nest = self.nest(&indices, &extents, body, false);
        self.builder.stmts.extend(nest);
        Ok(())
    }

    fn changes_its_subscripts(&self, target: &Reference) -> Box<Diagnostic> {
        unsupported(self.builder.span, format!("an assignment that changes its own subscripts in `{}`", target.name()))
    }

    /// Whether `value` may read an element that `place` stores for other values of the `indices`.
    fn reads_elsewhere(&self, value: &Value, place: &Place, indices: &[VarId]) -> bool {
        let vars = &self.builder.vars;
        let varies = |subscript: &Expr| indices.iter().any(|&index| subscript.mentions(index));
        let collides = |part: &Expr| {
            let ExprKind::Load(var, subscripts) = &part.kind else {
                return part.var().is_some_and(|scalar| vars.may_overlap(scalar, place.var));
            };
            let pairs = || place.subscripts.iter().zip(subscripts);
            let is_apart = pairs().any(|(own, read)| {
                !varies(own) && constant_difference(own, read, vars).is_some_and(|difference| difference != 0)
            });
            let is_same = pairs().all(|(own, read)| !varies(own) || own == read);
            if *var == place.var { !is_apart && !is_same } else { vars.may_overlap(*var, place.var) }
        };
        value.element.any(&collides)
            || visit::all(&value.before).iter().any(|stmt| stmt.exprs().iter().any(|expr| expr.any(&collides)))
    }

    /// The value, computed now into an array of its own. It is no larger than `within`.
    pub fn stored(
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
            let whole = within.filter(|_| self.loop_depth > 0 && value.extents[at].constant().is_none())?;
            let dim = whole
                .subscripts
                .iter()
                .position(|subscript| subscript.mentions(self.axes[at]) && !subscript.has_load())?;
            whole.declared[dim].1.clone()
        };
        let room = (0..value.extents.len())
            .map(|at| (Expr::int(1), at_least_zero(declared(at).unwrap_or(value.extents[at].clone()))))
            .collect();
        let ty = if value.element.ty == Type::Bool { FType::Logical(1) } else { FType::Number(value.element.ty) };
        let mut copy = self.declare(name, ty, room)?;
        copy.bounds = value.extents.iter().map(|extent| (Expr::int(1), Some(extent.clone()))).collect();
        Ok(copy)
    }

    /// For a value whose elements are needed more than once.
    pub fn without_statements(&mut self, value: Value) -> Result<Value> {
        if value.before.is_empty() { Ok(value) } else { self.stored("operand", value, None, None) }
    }

    pub fn condition_of(&mut self, statement: &Statement) -> Result<Value> {
        let term = statement.tree()?.named().next().and_then(Term::of).ok_or_else(|| statement.unreadable())?;
        let value = self.value(&term)?;
        if value.element.ty == Type::Bool {
            Ok(value)
        } else {
            Err(error(statement.span(), "this condition is not logical"))
        }
    }

    /// `arms` are those of a `where` construct, which `outer` limits.
    pub fn masked(&mut self, arms: &[(Statement, Vec<Item>)], outer: Option<&Value>) -> Result<()> {
        let mut pending = outer.cloned();
        let both = |outer: &Option<Value>, own: Value| Value {
            element: outer.iter().fold(own.element.clone(), |own, outer| outer.element.clone().and(own)),
            ..own
        };
        for (opening, body) in arms {
            self.builder.span = opening.span();
            let own = (!opening.rest.is_empty())
                .then(|| self.condition_of(opening).and_then(|own| self.stored("mask", own, pending.as_ref(), None)))
                .transpose()?;
            let mask = own.clone().map(|own| both(&pending, own)).or(pending.clone());
            for item in body {
                self.builder.span = item.first().map_or(opening.span(), Statement::span);
                match item {
                    Item::Statement(statement) => self.masked_statement(statement, mask.as_ref())?,
                    Item::Construct(inner) if inner.arms[0].0.keyword == Keyword::Where => {
                        self.masked(&inner.arms, mask.as_ref())?
                    }
                    _ => return Err(unsupported(self.builder.span, "this statement inside `where`")),
                }
            }
            pending = own.map(|own| both(&pending, Value { element: !own.element.clone(), ..own }));
        }
        Ok(())
    }

    pub fn masked_statement(&mut self, statement: &Statement, outer: Option<&Value>) -> Result<()> {
        match (statement.keyword, &statement.action) {
            (Keyword::Assignment, _) => self.assignment(statement, outer),
            (Keyword::Where, Some(action)) => {
                let own = self.condition_of(statement)?;
                let mask = Value {
                    element: outer.iter().fold(own.element.clone(), |own, outer| outer.element.clone().and(own)),
                    ..own
                };
                self.masked_statement(action, Some(&mask))
            }
            _ => Err(unsupported(statement.span(), "this statement inside `where`")),
        }
    }

    /// Each of `statements` runs for all indices before the next starts.
    pub fn forall(&mut self, header: &Statement, statements: &[&Statement]) -> Result<()> {
        let names = self.frame().construct_names.len();
        let (loops, mask) = self.concurrent_header(header)?;
        let indices: Vec<VarId> = loops.iter().map(|counted| counted.index).collect();
        self.loop_depth += 1;
        let bodies = statements.iter().map(|statement| match statement.keyword {
            Keyword::Assignment => {
                self.apart(|lowering| lowering.assignment(statement, None)).map(|lowered| (statement.span(), lowered.0))
            }
            _ => Err(unsupported(statement.span(), "this statement inside `forall`")
                .help("write a `forall` for each assignment")),
        });
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        self.loop_depth -= 1;
        self.frame_mut().construct_names.truncate(names);

        let mut guard = vec![Stmt::when(header.span(), mask, Vec::new())];
        let written: VarSet = bodies.iter().flat_map(|(_, body)| visit::writes(body)).collect();
        for array in visit::reads(&guard) {
            if self.builder.vars.may_change(&VarSet::from([array]), &written) {
                self.read_from_copy(array, &mut guard)?;
            }
        }
        for (span, mut body) in bodies {
            self.builder.span = span;
            let stores: Vec<Place> = visit::all(&body)
                .iter()
                .filter_map(|stmt| if let StmtKind::Assign(place, _) = &stmt.kind { Some(place.clone()) } else { None })
                .collect();
            let own = visit::declared(&body);
            for place in stores.iter().filter(|place| !place.subscripts.is_empty() && !own.contains(&place.var)) {
                let inner = visit::writes(&body).into_iter().filter(|&var| !self.builder.vars[var].is_array());
                let varying: Vec<VarId> = indices.iter().copied().chain(inner).collect();
                if self.reads_elsewhere(
                    &Value { extents: Vec::new(), before: body.clone(), element: Expr::int(0) },
                    place,
                    &varying,
                ) {
                    let sources: Vec<VarId> = visit::reads(&body)
                        .into_iter()
                        .filter(|&var| var == place.var || self.builder.vars.may_overlap(var, place.var))
                        .collect();
                    sources.into_iter().try_for_each(|array| self.read_from_copy(array, &mut body))?;
                }
            }
            let chosen = guard[0].exprs()[0].clone();
            let body = if chosen.constant() == Some(1) { body } else { vec![Stmt::when(span, chosen, body)] };
            let nest = loops.iter().fold(body, |body, counted| {
                vec![Stmt::counted(span, crate::ir::For { label: self.builder.vars.label(), ..counted.around(body) })]
            });
            self.builder.stmts.extend(nest);
        }
        Ok(())
    }

    /// Copies `array` now, and makes `stmts` read the copy.
    fn read_from_copy(&mut self, array: VarId, stmts: &mut [Stmt]) -> Result<()> {
        let source = self.builder.vars[array].clone();
        if !source.is_array() {
            let old = self.builder.snapshot(&format!("{}_old", source.name), self.builder.vars.read(array));
            visit::rewrite_exprs(stmts, &mut |part| (part.kind == ExprKind::Var(array)).then(|| old.clone()));
            return Ok(());
        }
        let Some(bounds) =
            source.dims.iter().map(|dim| Some((dim.lower.clone(), dim.extent.clone()?))).collect::<Option<Vec<_>>>()
        else {
            return Err(unsupported(
                self.builder.span,
                format!("a `forall` that reads what it assigns of `{}`, whose size is unknown,", source.name),
            ));
        };
        let copy = self.declare(&format!("{}_old", source.name), FType::Number(source.ty), bounds)?;
        let value = Value { element: self.builder.vars.load(array, copy.subscripts.clone()), ..self.read(&copy)? };
        self.assign(&copy, value, None)?;
        fn redirect(expr: &mut Expr, from: VarId, to: VarId) {
            if let ExprKind::Load(var, _) = &mut expr.kind {
                *var = if *var == from { to } else { *var };
            }
            expr.operands_mut().into_iter().for_each(|operand| redirect(operand, from, to));
        }
        let copy = self.var(&copy)?;
        visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| redirect(expr, array, copy)));
        Ok(())
    }
}
