//! Which variables statements need, and which they are sure to assign.
//!
//! An array counts as needed wherever it is read: only a declaration ends its life here.

use super::{Expr, ExprKind, Label, Stmt, StmtKind, Use, VarSet, visit};

#[derive(Debug, Default)]
pub struct Flow {
    /// May be read before they are assigned.
    pub exposed: VarSet,
    /// Assigned on every path to the end.
    pub assigned: VarSet,
    /// For each jump out: its target, and what is assigned by then.
    jumps: Vec<(Label, VarSet)>,
    never_ends: bool,
}

impl Flow {
    pub fn of(stmts: &[Stmt]) -> Flow {
        stmts.iter().map(Flow::of_statement).fold(Flow::default(), Flow::then)
    }

    fn then(mut self, next: Flow) -> Flow {
        if self.never_ends {
            return self;
        }
        self.exposed.extend(next.exposed.difference(&self.assigned));
        self.jumps.extend(next.jumps.into_iter().map(|(label, assigned)| (label, &assigned | &self.assigned)));
        self.assigned.extend(next.assigned);
        self.never_ends = next.never_ends;
        self
    }

    fn or(mut self, other: Flow) -> Flow {
        self.assigned = match (self.never_ends, other.never_ends) {
            (true, _) => other.assigned,
            (_, true) => self.assigned,
            _ => &self.assigned & &other.assigned,
        };
        self.exposed.extend(other.exposed);
        self.jumps.extend(other.jumps);
        self.never_ends &= other.never_ends;
        self
    }

    /// Makes the jumps to `label` paths to the end.
    fn landing(mut self, label: Label) -> Flow {
        let (landed, passing) =
            std::mem::take(&mut self.jumps).into_iter().partition::<Vec<_>, _>(|jump| jump.0 == label);
        self.jumps = passing;
        landed.into_iter().fold(self, |flow, (_, assigned)| flow.or(Flow { assigned, ..Flow::default() }))
    }

    fn of_statement(stmt: &Stmt) -> Flow {
        let overwritten =
            |expr: &Expr| matches!(&expr.kind, ExprKind::Reference(_, at, Use::Overwrite) if at.is_empty());
        let (results, operands): (Vec<&Expr>, _) = stmt.exprs().into_iter().partition(|expr| overwritten(expr));
        let own = Flow {
            exposed: operands.into_iter().flat_map(Expr::reads).collect(),
            assigned: results.into_iter().filter_map(Expr::var).collect(),
            ..Flow::default()
        };
        let assigning = |var| Flow { assigned: VarSet::from([var]), ..Flow::default() };
        own.then(match &stmt.kind {
            StmtKind::Declare(var) => assigning(*var),
            StmtKind::Assign(place, _) if place.subscripts.is_empty() => assigning(place.var),
            StmtKind::Assign(..) | StmtKind::Atomic(..) | StmtKind::Launch(..) => Flow::default(),
            StmtKind::Effect(effect) => effect.result.map(assigning).unwrap_or_default(),
            StmtKind::If(_, then, otherwise) => Flow::of(then).or(Flow::of(otherwise)),
            StmtKind::For(counted) => {
                let body = Flow::of(&counted.body);
                let body = if counted.constant_trips() > Some(0) { body } else { body.or(Flow::default()) };
                assigning(counted.index).then(body.landing(counted.label))
            }
            StmtKind::Repeat(label, body) => Flow { never_ends: true, ..Flow::of(body) }.landing(*label),
            StmtKind::Block(label, body) => Flow::of(body).landing(*label),
            StmtKind::Leave(label) => {
                Flow { jumps: vec![(*label, VarSet::new())], never_ends: true, ..Flow::default() }
            }
        })
    }
}

/// The variables whose values matter after some statements.
#[derive(Clone, Debug, Default)]
pub struct Live {
    pub after: VarSet,
    /// At any place that they may jump to.
    after_jumps: VarSet,
}

impl Live {
    pub fn new(after: VarSet) -> Live {
        Live { after, after_jumps: VarSet::new() }
    }

    /// What is live after the statements that come before `rest`.
    pub fn before(&self, rest: &[Stmt]) -> Live {
        let flow = Flow::of(rest);
        let mut after = &flow.exposed | &(&self.after - &flow.assigned);
        if !flow.jumps.is_empty() {
            after.extend(&self.after_jumps);
        }
        Live { after, after_jumps: self.after_jumps.clone() }
    }

    /// What is live after each of `stmts`.
    pub fn after_each(&self, stmts: &[Stmt]) -> Vec<Live> {
        let mut each = vec![self.clone()];
        for stmt in stmts.iter().skip(1).rev() {
            each.push(each[each.len() - 1].before(stmt.alone()));
        }
        each.reverse();
        each
    }

    /// What is live after a body of `stmt`.
    pub fn inside(&self, stmt: &Stmt) -> Live {
        let mut live = self.clone();
        if stmt.label().is_some() {
            live.after_jumps.extend(&self.after);
        }
        match &stmt.kind {
            StmtKind::For(counted) => {
                live.after.extend(live.before(&counted.body).after);
                live.after.extend(counted.bound.reads().into_iter().chain(counted.step.reads()).chain([counted.index]));
            }
            StmtKind::Repeat(_, body) => live.after.extend(live.before(body).after),
            _ => {}
        }
        live
    }

    /// Everything that matters once `stmts` are done, however they end.
    pub fn beyond(&self, stmts: &[Stmt]) -> VarSet {
        if visit::escapes(stmts).is_empty() { self.after.clone() } else { &self.after | &self.after_jumps }
    }
}
