//! What a procedure's variables stand for in one inlined copy of it.

use std::collections::BTreeMap;

use crate::ir::{
    BinaryOp, Dim, Expr, ExprKind, Function, MOST_NODES_TO_REPEAT, Order, Origin, Place, ProcedureId, Stmt, StmtKind,
    Type, Var, VarId, VarSet, Vars, visit,
};
use crate::source::Span;

enum Bound {
    Value(Expr),
    /// The subscripts hold the axes of an array parameter.
    Place(Place),
    /// A variable with the same dimensions.
    Variable(VarId),
}

#[derive(Default)]
pub struct Binding {
    bound: BTreeMap<VarId, Bound>,
    /// Elements that a variable stands in for, and that get its value at the end.
    copied: Vec<(Place, VarId)>,
}

/// A scalar has no address to take, once it is the caller's own again.
pub fn is_possible(id: ProcedureId, arguments: &[Expr], vars: &Vars) -> bool {
    let mut pairs = arguments.iter().zip(&vars[id].parameters);
    pairs.all(|(argument, parameter)| !vars.addressed.contains(&parameter.var) || argument.is_load())
}

impl Binding {
    pub fn of_formula(id: ProcedureId, arguments: &[Expr], vars: &Vars) -> Binding {
        let bind = |argument: &Expr| match &argument.kind {
            ExprKind::Reference(var, subscripts, _) => {
                Bound::Place(Place { var: *var, subscripts: subscripts.clone() })
            }
            _ => Bound::Value(argument.clone()),
        };
        let parameters = vars[id].parameters.iter().map(|parameter| parameter.var);
        let mut binding = Binding { bound: parameters.zip(arguments.iter().map(bind)).collect(), copied: Vec::new() };
        binding.bound.retain(|&var, _| matches!(vars[var].origin, Origin::Parameter));
        binding
    }

    /// Also gives the statements that evaluate the arguments.
    pub fn of_statement(
        id: ProcedureId,
        arguments: &[Expr],
        result: Option<VarId>,
        span: Span,
        vars: &mut Vars,
    ) -> (Binding, Vec<Stmt>) {
        let (procedure, mut binding) = (vars.procedures[id.0].clone(), Binding::default());
        let changed = arguments.iter().filter(|argument| argument.is_written()).filter_map(Expr::var).collect();
        let mut entry = Entry { changed, span, stmts: Vec::new() };
        let (assigned, need_names) = (visit::writes(&procedure.body), named_scalars(&procedure.body));
        for (argument, parameter) in arguments.iter().zip(&procedure.parameters) {
            let (var, own) = (parameter.var, vars[parameter.var].clone());
            let is_copy = parameter.reference.is_none() && assigned.contains(&var);
            let bound = match &argument.kind {
                _ if !matches!(own.origin, Origin::Parameter) => continue,
                ExprKind::Reference(actual, subscripts, _) if !is_copy => {
                    let mut place = Place { var: *actual, subscripts: subscripts.clone() };
                    place.subscripts.iter_mut().for_each(|at| entry.fix(at, &format!("{}_at", own.name), vars));
                    if need_names.contains(&var) && (vars[*actual].is_array() || vars[*actual].ty != own.ty) {
                        let copy = entry.local(&own.name, place.read(vars).to(own.ty), vars);
                        binding.copied.push((place, copy));
                        Bound::Variable(copy)
                    } else {
                        Bound::Place(place)
                    }
                }
                _ if !is_copy && entry.can_repeat(argument, vars) => Bound::Value(argument.clone()),
                _ => Bound::Variable(entry.local(&own.name, argument.as_value(vars).to(own.ty), vars)),
            };
            binding.bound.insert(var, bound);
        }
        binding.bound.extend(procedure.result.zip(result).map(|(own, result)| (own, Bound::Variable(result))));
        let copies: Vec<VarId> = procedure.locals.iter().map(|&local| binding.copy_of(local, vars)).collect();
        for copy in copies {
            let mut dims = std::mem::take(&mut vars[copy].dims);
            dims.iter_mut().flat_map(Dim::exprs_mut).for_each(|bound| binding.apply_to(bound, vars));
            vars[copy].dims = dims;
        }
        (binding, entry.stmts)
    }

    /// The local's own variable in this copy, and that of the struct that it lies in.
    fn copy_of(&mut self, local: VarId, vars: &mut Vars) -> VarId {
        if let Some(&Bound::Variable(copy)) = self.bound.get(&local) {
            return copy;
        }
        let mut own: Var = vars[local].clone();
        own.member.iter_mut().for_each(|member| member.of = self.copy_of(member.of, vars));
        let copy = vars.add(own);
        vars.inherit(copy, local);
        self.bound.insert(local, Bound::Variable(copy));
        copy
    }

    pub fn apply(&self, mut body: Vec<Stmt>, span: Span, vars: &Vars) -> Vec<Stmt> {
        visit::walk_mut(&mut body, &mut |stmt| {
            stmt.exprs_mut().into_iter().for_each(|expr| self.apply_to(expr, vars));
            let name = |var: &mut VarId| *var = self.place(*var, Vec::new(), vars).var;
            match &mut stmt.kind {
                StmtKind::Assign(place, value) | StmtKind::Atomic(place, _, value) => {
                    *place = self.place(place.var, std::mem::take(&mut place.subscripts), vars);
                    *value = std::mem::replace(value, Expr::int(0)).to(vars[place.var].ty);
                }
                StmtKind::Declare(var) => name(var),
                StmtKind::Effect(effect) => effect.result.iter_mut().for_each(name),
                StmtKind::For(counted) => {
                    name(&mut counted.index);
                    let hints = &mut counted.hints;
                    hints.most_blocks.take_if(|most| most.constant().is_none());
                    hints.reductions.iter_mut().for_each(|(var, _)| name(var));
                    // As for any reduction of an array, the analysis decides.
                    if hints.reductions.extract_if(.., |(var, _)| vars[*var].is_array()).count() > 0
                        && hints.order == Order::Independent
                    {
                        hints.order = Order::Analysed;
                    }
                }
                _ => {}
            }
        });
        body.extend(self.copied.iter().map(|(place, copy)| Stmt::assign(span, place.clone(), vars.read(*copy), vars)));
        body
    }

    pub fn apply_to(&self, expr: &mut Expr, vars: &Vars) {
        expr.operands_mut().into_iter().for_each(|operand| self.apply_to(operand, vars));
        let Some((var, bound)) = expr.var().and_then(|var| Some((var, self.bound.get(&var)?))) else { return };
        *expr = match (bound, std::mem::replace(&mut expr.kind, ExprKind::Int(0))) {
            (Bound::Value(value), _) => value.clone().to(expr.ty),
            (_, ExprKind::Reference(_, subscripts, how)) => {
                let Place { var, subscripts } = self.place(var, subscripts, vars);
                Expr { ty: vars[var].ty, kind: ExprKind::Reference(var, subscripts, how) }
            }
            (_, ExprKind::Load(_, subscripts)) => self.place(var, subscripts, vars).read(vars).to(expr.ty),
            _ => self.place(var, Vec::new(), vars).read(vars).to(expr.ty),
        };
    }

    /// `subscripts` are the caller's expressions already.
    fn place(&self, var: VarId, subscripts: Vec<Expr>, vars: &Vars) -> Place {
        let actual = match self.bound.get(&var) {
            Some(Bound::Place(actual)) => actual,
            Some(Bound::Variable(own)) => return Place { var: *own, subscripts },
            _ => return Place { var, subscripts },
        };
        let lower = |dim: &Dim| {
            let mut lower = dim.lower.clone();
            self.apply_to(&mut lower, vars);
            lower
        };
        let lowers: Vec<Expr> = vars[var].dims.iter().map(lower).collect();
        let distance = |(at, lower): (&Expr, &Expr)| match lower.is_literal(0) {
            true => at.clone().to(Type::LONG),
            false => Expr::binary(BinaryOp::Sub, at.clone().to(Type::LONG), lower.clone().to(Type::LONG)),
        };
        let distances: Vec<Expr> = subscripts.iter().zip(&lowers).map(distance).collect();
        let placed = |at: &Expr| match at.has_axis() {
            true => narrowest(at.at_axes(&distances).simplified(), &subscripts),
            false => at.clone(),
        };
        Place { var: actual.var, subscripts: actual.subscripts.iter().map(placed).collect() }
    }
}

/// The procedure's own subscript, if all that binding has done is to widen it.
fn narrowest(placed: Expr, own: &[Expr]) -> Expr {
    own.iter().find(|&at| at.clone().to(Type::LONG) == placed).cloned().unwrap_or(placed)
}

/// The scalars that an element cannot stand for.
fn named_scalars(body: &[Stmt]) -> VarSet {
    let named = visit::all(body).into_iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Assign(..)));
    named.filter_map(Stmt::target).collect()
}

/// Evaluates arguments once, before the procedure's statements.
struct Entry {
    /// What the call may write.
    changed: VarSet,
    span: Span,
    stmts: Vec<Stmt>,
}

impl Entry {
    fn can_repeat(&self, value: &Expr, vars: &Vars) -> bool {
        let is_cheap = value.size() == 1 || (!value.ty.rounds() && value.size() <= MOST_NODES_TO_REPEAT);
        is_cheap && value.is_harmless() && !vars.may_change(&value.reads(), &self.changed)
    }

    fn local(&mut self, name: &str, value: Expr, vars: &mut Vars) -> VarId {
        let var = vars.local(name, value.ty);
        vars.temporaries.insert(var);
        self.stmts.push(Stmt::set(self.span, var, value, vars));
        var
    }

    /// Makes a subscript keep its value throughout the call. The bounds of its axes are not needed any more.
    fn fix(&mut self, subscript: &mut Expr, name: &str, vars: &mut Vars) {
        if let ExprKind::Call(Function::Axis(_), bounds) = &mut subscript.kind {
            bounds.clear();
        } else if subscript.has_axis() {
            subscript.operands_mut().into_iter().for_each(|operand| self.fix(operand, name, vars));
        } else if vars.may_change(&subscript.reads(), &self.changed)
            || !subscript.is_harmless()
            || subscript.size() > 4 * MOST_NODES_TO_REPEAT
        {
            let var = self.local(name, subscript.clone(), vars);
            *subscript = vars.read(var);
        }
    }
}
