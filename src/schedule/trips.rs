//! Normalises a loop: its iterations are numbered from zero, so that threads can find theirs.

use std::ops::Add;

use super::model::{MappedLoop, Shape};
use crate::ir::{BinaryOp, Expr, ExprKind, For, Stmt, Type, VarId, VarSet, Vars, visit};
use crate::source::Span;

#[derive(Clone)]
pub struct Trips {
    pub span: Span,
    /// The loop without its body.
    pub header: For,
    /// The number of the current iteration.
    pub trip: VarId,
    pub count: Expr,
    /// Computes `count`.
    pub setup: Vec<Stmt>,
}

impl Trips {
    pub fn of(span: Span, counted: &For, vars: &mut Vars) -> Trips {
        let (name, mut header) = (vars[counted.index].name.clone(), counted.around(Vec::new()));
        let trip = vars.local(&format!("{name}_trip"), Type::LONG);
        let mut setup = Vec::new();
        // Threads keep their own copies of what the body assigns, so the start is fixed beforehand. An extreme reads better
        // by name.
        if counted.first.has_load()
            || counted.first.any(&|part| matches!(part.kind, ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..)))
            || counted.first.mentions(counted.index)
            || !counted.first.reads().is_disjoint(&visit::writes(&counted.body))
        {
            let first = vars.local(&format!("{name}_first"), counted.first.ty);
            setup.push(Stmt::set(span, first, std::mem::replace(&mut header.first, vars.read(first)), vars));
        }
        let count = header.constant_trips().map(|count| Expr::int(count).to(Type::LONG)).unwrap_or_else(|| {
            let count = vars.local(&format!("{name}_trips"), Type::LONG);
            setup.push(Stmt::set(span, count, header.trips(), vars));
            vars.read(count)
        });
        Trips { span, header, trip, count, setup }
    }

    pub fn any(&self) -> Expr {
        Expr::folded(BinaryOp::Gt, self.count.clone(), Expr::long(0))
    }

    pub fn is_last(&self, vars: &Vars) -> Expr {
        Expr::binary(BinaryOp::Eq, vars.read(self.trip), self.count.clone() - Expr::long(1))
    }

    /// Gives the user's index its value in the current iteration.
    pub fn set_index(&self, span: Span, vars: &Vars) -> Stmt {
        Stmt::set(span, self.header.index, self.header.index_after(vars.read(self.trip)), vars)
    }

    /// Gives the user's index the value that the loop leaves.
    pub fn set_final_index(&self, span: Span, vars: &Vars) -> Stmt {
        Stmt::set(span, self.header.index, self.header.index_after(self.count.clone()), vars)
    }

    /// One iteration: `body`, after the assignment of the index if it reads that.
    pub fn iteration(&self, body: Vec<Stmt>, vars: &Vars) -> Vec<Stmt> {
        let read = &visit::reads(&body) | &vars.bound_reads(&body);
        read.contains(&self.header.index).then(|| self.set_index(self.span, vars)).into_iter().chain(body).collect()
    }

    /// The loop over the trips, around `body`.
    pub fn wrap(&self, body: Vec<Stmt>, vars: &Vars) -> Stmt {
        let body = self.iteration(body, vars);
        let counting = For::counting(self.header.label, self.trip, Expr::long(0), self.count.clone(), body);
        Stmt::counted(self.span, For { inclusive: false, ..counting })
    }

    pub fn mapped(&self, shape: Shape) -> MappedLoop {
        let For { label, index, ref hints, .. } = self.header;
        let spans = std::iter::once(self.span).chain(hints.fused.iter().copied()).collect();
        MappedLoop { label, spans, index, trip: self.trip, trips: self.count.clone(), collapsed: Vec::new(), shape }
    }
}

/// About how often the innermost loops of `stmts` run their bodies, for a launcher that does not know what is
/// `written`. A loop that needs any of that counts as one trip.
pub fn steps(stmts: &[Stmt], written: &VarSet) -> Expr {
    let of_statement = |stmt: &Stmt| {
        let is_known = |it: &&For| it.has_harmless_control() && it.control_reads().is_disjoint(written);
        let bodies = stmt.bodies().into_iter().filter(|body| visit::has_loop(body));
        let inside = bodies.map(|body| steps(body, written)).reduce(Expr::add).unwrap_or(Expr::long(1));
        stmt.as_for().filter(is_known).map_or(Expr::long(1), For::known_trips) * inside
    };
    let loops = stmts.iter().filter(|stmt| visit::has_loop(stmt.alone()));
    loops.map(of_statement).reduce(Expr::add).unwrap_or(Expr::long(1))
}
