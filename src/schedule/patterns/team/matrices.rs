//! The small matrices of run-time order that a team had better copy, into rows of an odd length.
//!
//! Where neighbouring lanes read different rows of a matrix, an even order makes them meet in few banks of the cache.

use std::collections::BTreeMap;

use super::Teams;
use crate::analysis::accesses::constant_difference;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Label, Stmt, StmtKind, VarId, Vars, requests, visit};
use crate::schedule::calls;
use crate::schedule::model::{Lanes, Length};

/// All that a row reads of an array.
pub struct Matrix {
    pub array: VarId,
    /// The first is one that the row makes whenever its loops have iterations. Together they read nothing else.
    pub reads: Vec<Read>,
}

/// A read whose subscripts follow two loops.
#[derive(Clone)]
pub struct Read {
    pub subscripts: Vec<Expr>,
    /// Without their bodies. The first walks along memory.
    pub loops: [For; 2],
    /// Those around it that its subscripts do not follow.
    others: Vec<For>,
    is_sure: bool,
}

impl Read {
    /// Its subscripts in these trips of its loops.
    pub fn at(&self, trips: [Expr; 2]) -> Vec<Expr> {
        let mut subscripts = self.subscripts.clone();
        let mut index = |part: &Expr| {
            let at = self.loops.iter().position(|counted| part.kind == ExprKind::Var(counted.index))?;
            Some(self.loops[at].first.clone() + trips[at].clone())
        };
        subscripts.iter_mut().for_each(|subscript| subscript.rewrite(&mut index));
        subscripts
    }

    /// The trips that its loops are in.
    pub fn trips(&self, vars: &Vars) -> [Expr; 2] {
        self.loops.each_ref().map(|counted| vars.read(counted.index) - counted.first.clone())
    }

    /// Whether the row makes it at all, provided that its own loops have iterations.
    pub fn condition(&self, vars: &Vars) -> Expr {
        let is_open = |other: &&For| !self.loops.iter().any(|own| have_one_length(own, other, vars));
        let runs = |other: &For| Expr::folded(BinaryOp::Gt, other.known_trips(), Expr::long(0));
        self.others.iter().filter(is_open).map(runs).fold(Expr::bool(true), Expr::and)
    }

    fn reads_as(&self, other: &Read, vars: &Vars) -> bool {
        let theirs = other.at(self.trips(vars));
        self.loops.iter().zip(&other.loops).all(|(a, b)| have_one_length(a, b, vars))
            && self.subscripts.iter().zip(&theirs).all(|(a, b)| constant_difference(a, b, vars) == Some(0))
    }
}

fn have_one_length(a: &For, b: &For, vars: &Vars) -> bool {
    let reach = |counted: &For| counted.limit() - counted.first.clone();
    a.step == b.step && constant_difference(&reach(a), &reach(b), vars) == Some(0)
}

impl Teams {
    pub fn staged_matrices(&self, row: &[Stmt], vars: &Vars) -> Vec<Matrix> {
        let is_plain = !calls::has_pointer_aliases(row, vars) && !requests::any(row) && visit::escapes(row).is_empty();
        if !is_plain || !matches!(self.lanes, Lanes::ByLength(Length::Points(_))) {
            return Vec::new();
        }
        let mut finder = Finder { teams: self, loops: Vec::new(), reads: BTreeMap::new(), vars };
        finder.list(row, true);
        let (along_lanes, written): (Vec<Label>, _) =
            (self.splits.iter().map(|it| it.dealt[0]).collect(), visit::writes(row));
        let matrix = |(array, reads): (VarId, Vec<Option<Read>>)| {
            let mut reads: Vec<Read> = reads.into_iter().collect::<Option<_>>()?;
            reads.sort_by_key(|read| !read.is_sure);
            // A further loop reads each element often enough to repay its copy.
            let gains = |read: &Read| along_lanes.contains(&read.loops[1].label) && !read.others.is_empty();
            let is_input = vars[array].host().is_some_and(|host| host.rows.is_none())
                && !written.contains(&array)
                && !vars.volatile.contains(&array);
            let are_alike = reads[0].is_sure && reads.iter().all(|read| read.reads_as(&reads[0], vars));
            let is_known = |read: &Read| {
                let origin = read.at([Expr::int(0), Expr::int(0)]);
                origin.iter().all(|subscript| subscript.is_harmless() && subscript.reads().is_disjoint(&written))
            };
            (is_input && reads.iter().any(gains) && are_alike && reads.iter().all(is_known))
                .then_some(Matrix { array, reads })
        };
        finder.reads.into_iter().filter_map(matrix).collect()
    }
}

struct Finder<'a> {
    teams: &'a Teams,
    loops: Vec<&'a For>,
    /// `None` for a use of another kind.
    reads: BTreeMap<VarId, Vec<Option<Read>>>,
    vars: &'a Vars,
}

impl<'a> Finder<'a> {
    fn list(&mut self, stmts: &'a [Stmt], is_sure: bool) {
        for stmt in stmts {
            for expr in stmt.exprs() {
                let sure = expr.surely_evaluated();
                expr.walk(&mut |part| {
                    let Some(array) = part.var().filter(|&var| self.vars[var].is_array()) else { return };
                    let read = self.read(part, is_sure && sure.iter().any(|&it| std::ptr::eq(it, part)));
                    self.reads.entry(array).or_default().push(read);
                });
            }
            if let StmtKind::Declare(array) = stmt.kind {
                let bounds = self.vars[array].dims.iter().flat_map(|dim| dim.exprs()).flat_map(Expr::reads);
                bounds.for_each(|var| self.reads.entry(var).or_default().push(None));
            }
            let runs = matches!(stmt.kind, StmtKind::For(_) | StmtKind::Block(..))
                && stmt.label().is_some_and(|label| !visit::leaves(stmt.alone(), label));
            self.loops.extend(stmt.as_for());
            stmt.bodies().into_iter().for_each(|body| self.list(body, is_sure && runs));
            self.loops.truncate(self.loops.len() - usize::from(stmt.as_for().is_some()));
        }
    }

    fn read(&self, load: &Expr, is_sure: bool) -> Option<Read> {
        let ExprKind::Load(array, subscripts) = &load.kind else { return None };
        let is_fixed = |it: &For| {
            it.has_harmless_control()
                && it.control_reads().is_disjoint(&self.teams.changing)
                && !it.bound.ty.is_unsigned()
        };
        let (mut own, others): (Vec<For>, Vec<For>) =
            self.loops.iter().map(|it| it.around(Vec::new())).partition(|it| load.mentions(it.index));
        let along = &subscripts[self.vars[*array].fastest_dim()];
        own.sort_by_key(|counted| {
            let mut next = along.clone();
            next.substitute(counted.index, &(self.vars.read(counted.index) + Expr::int(1)));
            constant_difference(&next, along, self.vars) != Some(1)
        });
        let loops: [For; 2] = own.try_into().ok()?;
        let is_sure = is_sure && others.iter().all(is_fixed);
        let is_plain = loops.iter().all(|it| is_fixed(it) && it.step.constant() == Some(1));
        is_plain.then(|| Read { subscripts: subscripts.clone(), loops, others, is_sure })
    }
}
