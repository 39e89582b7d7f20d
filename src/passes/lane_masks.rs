//! Gives each shuffle and vote the mask of the lanes that reach it.
//!
//! CUDA Fortran's take no mask, and mean those lanes. A full mask would hang where a warp has diverged, and
//! `__activemask()` leaves out lanes that the card has not yet brought together. So the lanes vote wherever they part.
//! Needs [`inline`](super::inline).

use std::collections::BTreeSet;

use crate::ir::{
    BinaryOp, Builtin, Callee, Cuda, Effect, Expr, ExprKind, Function, Label, Stmt, StmtKind, Type, UnaryOp, VarId,
    VarSet, Vars, visit,
};
use crate::source::Span;

const MASK: Type = Type::Int { bytes: 4, signed: false };

fn needs_mask(stmts: &[Stmt]) -> bool {
    visit::all(stmts).iter().any(|stmt| stmt.as_effect().is_some_and(Effect::is_for_warp))
}

pub fn find(body: &mut Vec<Stmt>, vars: &mut Vars) {
    if !needs_mask(body) {
        return;
    }
    // A lane that has ended counts for nothing in a mask, and `return` leaves the block that ends the kernel.
    let end = body.last().filter(|last| !is_loop(last)).and_then(Stmt::label).unwrap_or_else(|| vars.label());
    let varying = visit::writes(body).into_iter().filter(|&var| vars[var].is_array()).collect();
    let mut divergence = Divergence { end, varying, uneven: BTreeSet::new() };
    let mut known = None;
    while known.replace(divergence.size()) != Some(divergence.size()) {
        divergence.spread(body, false, true);
    }
    *body = Masks { divergence, vars, open: Vec::new() }.list(std::mem::take(body), Expr::all_lanes(), true);
}

/// Where the lanes of a warp may differ.
struct Divergence {
    end: Label,
    varying: VarSet,
    /// The loops and blocks that lanes may leave at different times.
    uneven: BTreeSet<Label>,
}

impl Divergence {
    fn size(&self) -> usize {
        self.varying.len() + self.uneven.len()
    }

    fn varies(&self, stmt: &Stmt) -> bool {
        let is_own = |part: &Expr| match part.kind {
            ExprKind::Call(
                Function::Cuda(Cuda::ThreadX | Cuda::ThreadY | Cuda::ThreadZ) | Function::Procedure(_),
                _,
            ) => true,
            _ => part.var().is_some_and(|var| self.varying.contains(&var)),
        };
        stmt.exprs().iter().any(|expr| expr.any(&is_own))
    }

    /// Whether lanes may take different ways through the statement's own bodies. One that has none of them to run
    /// as the kernel's last act just ends.
    fn parts_lanes(&self, stmt: &Stmt, is_last: bool) -> bool {
        match &stmt.kind {
            StmtKind::If(_, then, otherwise) if is_last && (then.is_empty() || otherwise.is_empty()) => false,
            _ => self.varies(stmt) || stmt.label().is_some_and(|label| self.uneven.contains(&label)),
        }
    }

    /// Whether some lanes may jump out of it while others go on behind it.
    fn loses_lanes(&self, stmt: &Stmt) -> bool {
        visit::escapes(stmt.alone()).iter().any(|(label, _)| self.uneven.contains(label))
    }

    fn spread(&mut self, stmts: &[Stmt], are_parted: bool, ends_kernel: bool) {
        for (at, stmt) in stmts.iter().enumerate() {
            let is_last = ends_kernel && at + 1 == stmts.len();
            let are_parted = are_parted || self.parts_lanes(stmt, is_last);
            self.varying.extend(stmt.target().filter(|_| are_parted || stmt.as_effect().is_some()));
            self.varying.extend(stmt.as_effect().into_iter().flat_map(Effect::changed));
            if let StmtKind::Leave(label) = stmt.kind {
                self.uneven.extend((are_parted && label != self.end).then_some(label));
            }
            stmt.bodies().into_iter().for_each(|body| self.spread(body, are_parted, is_last && !is_loop(stmt)));
        }
    }
}

fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..))
}

/// What lies around a statement.
enum Open {
    Labelled(Label),
    /// A vote of these lanes is still to come. One that jumps past it must first vote against.
    Vote(Expr),
}

struct Masks<'a> {
    divergence: Divergence,
    vars: &'a mut Vars,
    open: Vec<Open>,
}

fn vote(span: Span, lanes: Expr, holds: Expr, result: Option<VarId>) -> Stmt {
    Stmt::call(span, Callee::Builtin(Builtin::Ballot), vec![lanes, holds], result)
}

impl Masks<'_> {
    /// `lanes` begin `stmts` together.
    fn list(&mut self, stmts: Vec<Stmt>, mut lanes: Expr, ends_kernel: bool) -> Vec<Stmt> {
        let (count, mut done) = (stmts.len(), Vec::new());
        let last_needing = stmts.iter().rposition(|stmt| needs_mask(stmt.alone()));
        for (at, stmt) in stmts.into_iter().enumerate() {
            let (span, must_regroup) = (stmt.span, Some(at) < last_needing && self.divergence.loses_lanes(&stmt));
            self.open.extend(must_regroup.then(|| Open::Vote(lanes.clone())));
            done.extend(match needs_mask(stmt.alone()) {
                true => self.statement(stmt, &lanes, ends_kernel && at + 1 == count),
                false => self.voting_before_jumps(stmt),
            });
            if must_regroup {
                self.open.pop();
                let staying = self.vars.local("lanes", MASK);
                done.push(vote(span, lanes, Expr::int(1), Some(staying)));
                lanes = self.vars.read(staying);
            }
        }
        done
    }

    fn voting_before_jumps(&self, stmt: Stmt) -> Vec<Stmt> {
        let skipped = |jump: &Stmt| {
            let StmtKind::Leave(label) = jump.kind else { return &[][..] };
            let is_target = |open: &Open| matches!(open, Open::Labelled(its) if *its == label);
            self.open
                .iter()
                .position(is_target)
                .filter(|_| label != self.divergence.end)
                .map_or(&[][..], |at| &self.open[at..])
        };
        let with_votes = |stmt: Stmt| {
            let votes = skipped(&stmt).iter().rev().filter_map(|open| match open {
                Open::Vote(lanes) => Some(vote(stmt.span, lanes.clone(), Expr::int(0), None)),
                Open::Labelled(_) => None,
            });
            [votes.collect(), vec![stmt]].concat()
        };
        let mut stmts = vec![stmt];
        visit::lists_mut(&mut stmts, &mut |list| {
            *list = std::mem::take(list).into_iter().flat_map(with_votes).collect()
        });
        stmts
    }

    fn statement(&mut self, mut stmt: Stmt, lanes: &Expr, is_last: bool) -> Vec<Stmt> {
        let (span, are_parted) = (stmt.span, self.divergence.parts_lanes(&stmt, is_last));
        if is_loop(&stmt) && (are_parted || self.divergence.loses_lanes(&stmt)) {
            return self.uneven_loop(stmt, lanes);
        }
        let (mut before, mut masks) = (Vec::new(), [lanes.clone(), lanes.clone()]);
        match &mut stmt.kind {
            StmtKind::Effect(effect) => effect.arguments[0] = lanes.clone(),
            StmtKind::If(condition, ..) if are_parted => {
                let (holds, taking) = (self.vars.local("holds", Type::Bool), self.vars.local("lanes", MASK));
                before.push(Stmt::set(span, holds, std::mem::replace(condition, self.vars.read(holds)), self.vars));
                before.push(vote(span, lanes.clone(), self.vars.read(holds), Some(taking)));
                let others = Expr::unary(UnaryOp::Complement, self.vars.read(taking));
                masks = [self.vars.read(taking), Expr::binary(BinaryOp::BitAnd, lanes.clone(), others)];
            }
            _ => {}
        }
        let ends_kernel = is_last && !is_loop(&stmt);
        self.bodies(&mut stmt, masks, ends_kernel);
        [before, vec![stmt]].concat()
    }

    /// Before each iteration, the lanes of the last one vote whether they run it.
    fn uneven_loop(&mut self, mut stmt: Stmt, lanes: &Expr) -> Vec<Stmt> {
        let (span, looping) = (stmt.span, self.vars.local("lanes", MASK));
        let mask = self.vars.read(looping);
        self.open.push(Open::Vote(mask.clone()));
        self.bodies(&mut stmt, [mask.clone()], false);
        self.open.pop();
        stmt.bodies_mut()[0].insert(0, vote(span, mask.clone(), Expr::int(1), Some(looping)));
        vec![Stmt::set(span, looping, lanes.clone(), self.vars), stmt, vote(span, mask, Expr::int(0), None)]
    }

    fn bodies(&mut self, stmt: &mut Stmt, masks: impl IntoIterator<Item = Expr>, ends_kernel: bool) {
        let depth = self.open.len();
        self.open.extend(stmt.label().map(Open::Labelled));
        for (body, lanes) in stmt.bodies_mut().into_iter().zip(masks) {
            *body = self.list(std::mem::take(body), lanes, ends_kernel);
        }
        self.open.truncate(depth);
    }
}
