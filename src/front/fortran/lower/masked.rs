//! `where` and `forall`. Each reads all of its right side before it stores.

use super::Lowering;
use super::axes::{Bound, Value};
use super::types::FType;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Arm, Item};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Expr, ExprKind, For, Place, Stmt, StmtKind, Use, VarId, VarSet, visit};

impl Lowering<'_> {
    /// `arms` are those of a `where` construct, which `outer` limits.
    pub(super) fn masked(&mut self, arms: &[Arm], outer: Option<&Value>) -> Result<()> {
        let mut pending = outer.cloned();
        let both = |outer: &Option<Value>, own: Value| Value {
            element: outer.iter().fold(own.element.clone(), |own, outer| outer.element.clone().and(own)),
            ..own
        };
        for Arm { opening, body } in arms {
            self.builder.span = opening.span();
            let own = (!opening.rest.is_empty())
                .then(|| self.condition_of(opening).and_then(|own| self.stored("mask", own, pending.as_ref(), None)))
                .transpose()?;
            let mask = own.clone().map(|own| both(&pending, own)).or(pending.clone());
            for item in body {
                self.builder.span = item.first().map_or(opening.span(), Statement::span);
                match item {
                    Item::Statement(statement) => self.masked_statement(statement, mask.as_ref())?,
                    Item::Construct(inner) if inner.opening().keyword == Keyword::Where => {
                        self.masked(&inner.arms, mask.as_ref())?
                    }
                    _ => return Err(unsupported(self.builder.span, "this statement inside `where`")),
                }
            }
            pending = own.map(|own| both(&pending, Value { element: !own.element.clone(), ..own }));
        }
        Ok(())
    }

    pub(super) fn masked_statement(&mut self, statement: &Statement, outer: Option<&Value>) -> Result<()> {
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
    pub(super) fn forall(&mut self, header: &Statement, statements: &[&Statement]) -> Result<()> {
        let names = self.frames.top().construct_names.len();
        let (loops, mut mask) = self.concurrent_header(header)?;
        let indices: Vec<VarId> = loops.iter().map(|counted| counted.index).collect();
        self.frames.top_mut().foralls += 1;
        let bodies = statements.iter().map(|statement| match statement.keyword {
            Keyword::Assignment | Keyword::Where => self
                .apart(|lowering| lowering.masked_statement(statement, None))
                .map(|(body, ())| (statement.span(), body)),
            _ => Err(unsupported(statement.span(), "this statement inside `forall`")
                .help("write a `forall` for each assignment")),
        });
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        self.frames.top_mut().foralls -= 1;
        self.frames.top_mut().construct_names.truncate(names);

        let written: VarSet = bodies.iter().flat_map(|(_, body)| visit::writes(body)).collect();
        if !mask.before.is_empty() || self.is_changed_by(&mask.element, &written) {
            mask = self.stored_for_each(mask, &loops)?;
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
            self.repeat_for_each(&loops, mask.clone().governing(span, body));
        }
        Ok(())
    }

    fn repeat_for_each(&mut self, loops: &[For], body: Vec<Stmt>) {
        let (span, vars) = (self.builder.span, &mut self.builder.vars);
        let around =
            |body, counted: &For| vec![Stmt::counted(span, For { label: vars.label(), ..counted.around(body) })];
        let nest = loops.iter().fold(body, around);
        self.builder.stmts.extend(nest);
    }

    /// The mask of a `forall`, evaluated now for all its indices.
    fn stored_for_each(&mut self, mask: Value, loops: &[For]) -> Result<Value> {
        let bounds = loops.iter().map(|counted| Bound::from_one(counted.known_trips())).collect();
        let position = |counted: &For| {
            (self.builder.vars.read(counted.index) - counted.first.clone()) / counted.step.clone() + Expr::int(1)
        };
        let position: Vec<Expr> = loops.iter().map(position).collect();
        let element = self.declare("mask", FType::Logical(1), bounds)?.element(&position, &self.axes);
        let (store, ()) = self.apart(|lowering| lowering.assign(&element, mask.element.into(), None))?;
        self.repeat_for_each(loops, [mask.before, store].concat());
        self.read(&element)
    }

    /// Copies `array` now, and makes `stmts` read the copy.
    fn read_from_copy(&mut self, array: VarId, stmts: &mut [Stmt]) -> Result<()> {
        let source = self.builder.vars[array].clone();
        if !source.is_array() {
            let old = self.builder.snapshot(&format!("{}_old", source.name), self.builder.vars.read(array));
            visit::rewrite_exprs(stmts, &mut |part| (part.kind == ExprKind::Var(array)).then(|| old.clone()));
            return Ok(());
        }
        let Some(bounds) = source
            .dims
            .iter()
            .map(|dim| Some(Bound { lower: dim.lower.clone(), extent: Some(dim.extent.clone()?) }))
            .collect::<Option<Vec<_>>>()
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
            if let ExprKind::Load(var, _) | ExprKind::Reference(var, _, Use::Read) = &mut expr.kind {
                *var = if *var == from { to } else { *var };
            }
            expr.operands_mut().into_iter().for_each(|operand| redirect(operand, from, to));
        }
        let copy = self.var(&copy)?;
        visit::walk_mut(stmts, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| redirect(expr, array, copy)));
        Ok(())
    }
}
