//! Which loops nvcc is told to unroll. A small array stays in registers only if all its subscripts become constants.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Expr, ExprKind, Label, Origin, Stmt, StmtKind, VarId, Vars, visit};

/// A thread has 255 registers of 4 bytes.
const MOST_BYTES_IN_REGISTERS: i64 = 640;
/// A nest may grow to so many nodes, each about an instruction.
const MOST_NODES: i64 = 1 << 15;
/// nvcc unrolls a smaller one unasked.
const FEWEST_NODES: i64 = 1 << 10;
const NODES_OF_A_CALL: i64 = 32;

/// For each loop, how often it runs at most.
type Loops = BTreeMap<Label, i64>;

/// The `mapped` loops are dealt out to threads. The `walked` ones gain by unrolling in any case.
pub fn choose(stmts: &[Stmt], mapped: &[Label], walked: &[Label], vars: &Vars) -> BTreeSet<Label> {
    let mut finder = Finder { mapped, vars, constants: BTreeMap::new(), needed: BTreeMap::new() };
    finder.list(stmts);
    let counted = visit::all(stmts).into_iter().filter_map(Stmt::as_for).filter(|it| walked.contains(&it.label));
    let walked: Loops = counted.filter_map(|it| Some((it.label, it.constant_trips()?))).collect();
    let mut chosen = Loops::new();
    let each_walked = walked.iter().map(|(&label, &trips)| Loops::from([(label, trips)]));
    for more in each_walked.chain(finder.needed.into_values().flatten()) {
        if more.keys().all(|label| chosen.contains_key(label)) {
            continue;
        }
        let all: Loops = chosen.clone().into_iter().chain(more).collect();
        if nests(stmts, &all).iter().all(|nest| nodes(nest, &all) <= MOST_NODES) {
            chosen = all;
        }
    }
    let large = nests(stmts, &chosen).into_iter().filter(|nest| nodes(nest, &chosen) >= FEWEST_NODES);
    let inside = large.flat_map(|nest| visit::all(nest.alone())).filter_map(Stmt::label);
    inside.chain(walked.into_keys()).filter(|label| chosen.contains_key(label)).collect()
}

/// The outermost of the `unrolled` loops.
fn nests<'a>(stmts: &'a [Stmt], unrolled: &Loops) -> Vec<&'a Stmt> {
    let of_statement = |stmt: &'a Stmt| match stmt.label().is_some_and(|label| unrolled.contains_key(&label)) {
        true => vec![stmt],
        false => stmt.bodies().into_iter().flat_map(|body| nests(body, unrolled)).collect(),
    };
    stmts.iter().flat_map(of_statement).collect()
}

fn nodes(stmt: &Stmt, unrolled: &Loops) -> i64 {
    let mut own = if stmt.as_effect().is_some() { NODES_OF_A_CALL } else { 1 };
    for expr in stmt.exprs() {
        expr.walk(&mut |part| own += if matches!(part.kind, ExprKind::Call(..)) { NODES_OF_A_CALL } else { 1 });
    }
    let copies = stmt.label().and_then(|label| unrolled.get(&label).copied()).unwrap_or(1);
    let inside = stmt.bodies().into_iter().flatten().map(|inner| nodes(inner, unrolled));
    inside.fold(0, i64::saturating_add).saturating_mul(copies).saturating_add(own)
}

struct Finder<'a> {
    mapped: &'a [Label],
    vars: &'a Vars,
    /// The scalars that are constants here, once those loops are unrolled.
    constants: BTreeMap<VarId, Loops>,
    /// The same for the subscripts of each small array. `None` if no unrolling will do.
    needed: BTreeMap<VarId, Option<Loops>>,
}

impl Finder<'_> {
    fn list(&mut self, stmts: &[Stmt]) {
        for stmt in stmts {
            for expr in stmt.exprs() {
                expr.walk(&mut |part| match &part.kind {
                    ExprKind::Load(array, subscripts) | ExprKind::Reference(array, subscripts, _) => {
                        self.element(*array, subscripts)
                    }
                    _ => {}
                });
            }
            let value = match &stmt.kind {
                StmtKind::Assign(place, _) | StmtKind::Atomic(place, ..) if !place.subscripts.is_empty() => {
                    self.element(place.var, &place.subscripts);
                    None
                }
                StmtKind::Assign(_, value) if value.ty.is_int() => self.loops_for([value]),
                _ => None,
            };
            let written = std::cell::LazyCell::new(|| visit::writes(stmt.alone()));
            for body in stmt.bodies() {
                self.constants.retain(|var, _| !written.contains(var));
                self.enter(stmt);
                self.list(body);
            }
            self.constants.retain(|var, _| !written.contains(var));
            self.constants.extend(stmt.target().zip(value));
        }
    }

    /// A triangular loop is no longer than those that its bounds come from.
    fn enter(&mut self, stmt: &Stmt) {
        let Some(counted) = stmt.as_for().filter(|counted| !self.mapped.contains(&counted.label)) else { return };
        let Some(mut loops) = self.loops_for(stmt.exprs()) else { return };
        let ends = [&counted.first, &counted.bound].into_iter().filter_map(Expr::constant).map(i64::saturating_abs);
        if let Some(trips) = counted.constant_trips().or_else(|| loops.values().copied().chain(ends).max()) {
            loops.insert(counted.label, trips);
            self.constants.insert(counted.index, loops);
        }
    }

    fn element(&mut self, array: VarId, subscripts: &[Expr]) {
        let declared = &self.vars[array];
        let count = declared.element_count().and_then(|count| count.constant());
        let is_small = count.is_some_and(|count| count <= MOST_BYTES_IN_REGISTERS / declared.ty.size().max(1));
        if declared.is_array() && is_small && matches!(declared.origin, Origin::Local | Origin::Parameter) {
            let (more, known) = (self.loops_for(subscripts), self.needed.entry(array).or_insert(Some(Loops::new())));
            *known = known.take().zip(more).map(|(known, more)| known.into_iter().chain(more).collect());
        }
    }

    fn loops_for<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Loops> {
        let each = exprs.into_iter().flat_map(Expr::reads).map(|var| self.constants.get(&var).cloned());
        Some(each.collect::<Option<Vec<Loops>>>()?.into_iter().flatten().collect())
    }
}
