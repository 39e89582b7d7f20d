//! Keeps the candidates of a loop's extremes in arrays, for a loop that overwrites what it computes them from.
//!
//! Needs scalars that the loop only accumulates into. All their updates must stand in one innermost loop of a
//! rectangular nest.

use crate::analysis::idioms;
use crate::ir::{
    BinaryOp, Dim, Expr, For, Origin, Place, ReductionOp, Stmt, StmtKind, Type, Var, VarId, VarSet, Vars, visit,
};

pub struct Spill {
    /// To declare before the loop.
    pub arrays: Vec<VarId>,
    /// The loop's body, which also fills them.
    pub body: Vec<Stmt>,
    /// A body for the same loop that only repeats the updates.
    pub replay: Vec<Stmt>,
}

pub fn of(counted: &For, targets: &VarSet, vars: &mut Vars) -> Option<Spill> {
    let mut spiller =
        Spiller { targets, written: visit::writes(&counted.body), loops: Vec::new(), arrays: Vec::new(), vars };
    spiller.written.insert(counted.index);
    let (body, replay) = spiller.inside(counted)?;
    Some(Spill { arrays: spiller.arrays, body, replay })
}

struct Spiller<'a> {
    targets: &'a VarSet,
    written: VarSet,
    /// The headers around this point, innermost first.
    loops: Vec<For>,
    arrays: Vec<VarId>,
    vars: &'a mut Vars,
}

impl Spiller<'_> {
    /// The loop's new body, and that of its replay.
    fn inside(&mut self, counted: &For) -> Option<(Vec<Stmt>, Vec<Stmt>)> {
        let is_even = counted.has_harmless_control() && counted.control_reads().is_disjoint(&self.written);
        let is_regular = is_even && counted.step.constant().is_some() && visit::escapes(&counted.body).is_empty();
        is_regular.then(|| self.loops.insert(0, counted.around(Vec::new())))?;
        let updates = |stmt: &Stmt| !visit::writes(stmt.alone()).is_disjoint(self.targets);
        let (mut body, holders): (_, Vec<usize>) =
            (counted.body.clone(), (0..counted.body.len()).filter(|&at| updates(&counted.body[at])).collect());
        if let [at] = holders[..]
            && let Some(inner) = counted.body[at].as_for()
        {
            let (filling, replay) = self.inside(inner)?;
            body[at] = Stmt::counted(body[at].span, inner.around(filling));
            let replay = vec![Stmt::counted(body[at].span, inner.around(replay))];
            return Some((body, replay));
        }
        let (mut resets, mut replay) = (Vec::new(), Vec::new());
        self.keep_candidates(&mut body, false, &mut resets, &mut replay)?;
        Some(([resets, body].concat(), replay))
    }

    fn keep_candidates(
        &mut self,
        stmts: &mut Vec<Stmt>,
        is_conditional: bool,
        resets: &mut Vec<Stmt>,
        replay: &mut Vec<Stmt>,
    ) -> Option<()> {
        for mut stmt in std::mem::take(stmts) {
            let Some(update) = self.targets.iter().find_map(|&var| idioms::update(&stmt, var)) else {
                if !visit::writes(stmt.alone()).is_disjoint(self.targets) {
                    matches!(stmt.kind, StmtKind::If(..) | StmtKind::Block(..)).then_some(())?;
                    stmt.bodies_mut()
                        .into_iter()
                        .try_for_each(|body| self.keep_candidates(body, true, resets, replay))?;
                }
                stmts.push(stmt);
                continue;
            };
            let (span, var, is_guarded) = (stmt.span, update.place.var, update.guard.constant() != Some(1));
            let (name, ty) = (self.vars[var].name.clone(), self.vars[var].ty);
            let (kept, value) =
                (self.element(&format!("{name}_candidates"), ty), self.vars.local(&format!("{name}_kept"), ty));
            let is_offered =
                (is_conditional || is_guarded).then(|| self.element(&format!("{name}_is_offered"), Type::Bool));
            let vars = &*self.vars;
            let offer = |is_it| is_offered.clone().map(|place| Stmt::assign(span, place, Expr::bool(is_it), vars));
            let again = |candidate: Expr| Stmt::set(span, var, applied(&update, vars.read(var), candidate), vars);
            let filling = [
                Stmt::set(span, value, update.value.clone(), vars),
                Stmt::assign(span, kept.clone(), vars.read(value), vars),
                again(vars.read(value)),
            ];
            let filling: Vec<Stmt> = offer(true).into_iter().chain(filling).collect();
            stmts.extend(if is_guarded { vec![Stmt::when(span, update.guard.clone(), filling)] } else { filling });
            resets.extend(offer(false));
            replay.push(match &is_offered {
                Some(place) => Stmt::when(span, place.read(vars), vec![again(kept.read(vars))]),
                None => again(kept.read(vars)),
            });
        }
        Some(())
    }

    /// The current iteration's element of a new array.
    fn element(&mut self, name: &str, ty: Type) -> Place {
        let bounds = self.loops.iter().map(|counted| {
            let (first, limit) = (counted.first.clone().to(Type::LONG), counted.limit());
            let (low, high) = if counted.rising == Some(true) { (first, limit) } else { (limit, first) };
            let length = high + Expr::long(1) - low.clone();
            (low, Expr::folded(BinaryOp::Max, length, Expr::long(0)))
        });
        let var = self.vars.add(Var {
            name: name.to_owned(),
            ty,
            dims: Dim::packed(bounds),
            origin: Origin::Local,
            member: None,
        });
        self.arrays.push(var);
        Place { var, subscripts: self.loops.iter().map(|counted| self.vars.read(counted.index)).collect() }
    }
}

/// What `update` makes of the extreme so far and another candidate.
fn applied(update: &idioms::Update, extreme: Expr, candidate: Expr) -> Expr {
    let better = match update.op {
        ReductionOp::Min => BinaryOp::Lt,
        ReductionOp::Max => BinaryOp::Gt,
        op => return op.apply(extreme, candidate),
    };
    let (first, second) = if update.takes_nan { (extreme, candidate) } else { (candidate, extreme) };
    let op = if update.last_tie_wins == update.takes_nan { better } else { better.mirrored().negated() };
    Expr::select(Expr::binary(op, first.clone(), second.clone()), first, second)
}
