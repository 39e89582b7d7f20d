//! The dependence graph of a loop nest: statements, joined where they may touch the same element.

use std::cmp::Ordering;

use petgraph::graph::{DiGraph, NodeIndex};

use super::accesses::{Access, Accesses, Route};
use super::poly::{Poly, Symbol};
use super::solver::{self, Cases, Constraint, System, above, at_least, equal, with};
use crate::ir::{Expr, ExprKind, For, Label, Stmt, Type, VarId, Vars, visit};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    Output,
}

#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: Kind,
    /// Indices into [`Accesses::all`]. The source runs first.
    pub source: usize,
    pub sink: usize,
    /// The loop between whose iterations it runs. `None` is within one iteration of the outermost.
    pub carrier: Option<Label>,
    pub conflict: Conflict,
}

/// What is known of two accesses that may meet.
#[derive(Clone, Debug, Default)]
pub struct Conflict {
    /// In iterations, where it is constant.
    pub distance: Option<i64>,
    /// They do meet, if the loops run long enough.
    pub is_certain: bool,
    /// Tests for the launcher that together rule it out. Empty if there are none.
    pub unless: Vec<Expr>,
    /// They meet only if a row of a linearised array runs into the next.
    pub needs_overrun: bool,
}

#[derive(Debug)]
pub struct Statement {
    pub span: Span,
    /// Which statement of the outermost loop's body holds it. `None` for that loop itself.
    pub part: Option<usize>,
}

#[derive(Debug)]
pub struct Nest {
    pub accesses: Accesses,
    /// A node's index is [`Access::statement`].
    pub graph: DiGraph<Statement, Dependence>,
}

impl Nest {
    pub fn of(root: &Stmt, vars: &Vars, enclosing: &[For]) -> Nest {
        let accesses = Accesses::of(root.alone(), vars, enclosing);
        let mut graph = DiGraph::new();
        graph.add_node(Statement { span: root.span, part: None });
        for (part, top) in root.bodies().into_iter().flatten().enumerate() {
            visit::walk(top.alone(), &mut |stmt| _ = graph.add_node(Statement { span: stmt.span, part: Some(part) }));
        }

        for (source, a) in accesses.all.iter().enumerate() {
            for (sink, b) in accesses.all.iter().enumerate() {
                let kind = match (a.is_write, b.is_write) {
                    _ if a.place.var != b.place.var && !accesses.aliases.relates(a.place.var, b.place.var) => continue,
                    _ if a.route == Route::Address || b.route == Route::Address => continue,
                    (true, false) => Kind::Flow,
                    (false, true) => Kind::Anti,
                    (true, true) => Kind::Output,
                    (false, false) => continue,
                };
                let (from, to) = (NodeIndex::new(a.statement), NodeIndex::new(b.statement));
                let shared_loops = a.loops.iter().zip(&b.loops).take_while(|(x, y)| x == y).count();
                let carried = (1..=shared_loops)
                    .filter_map(|depth| Some((Some(a.loops[depth - 1]), carried(&accesses, a, b, depth)?)));
                let within =
                    shared_loops > 0 && graph[from].part < graph[to].part && may_meet(&accesses, a, b, 2, None);
                for (carrier, conflict) in carried.chain(within.then(|| (None, Conflict::default()))) {
                    graph.add_edge(from, to, Dependence { kind, source, sink, carrier, conflict });
                }
            }
        }
        Nest { accesses, graph }
    }

    pub fn carried_by(&self, label: Label) -> impl Iterator<Item = &Dependence> {
        self.graph.edge_weights().filter(move |dependence| dependence.carrier == Some(label))
    }

    /// Whether no loop of the nest carries a dependence.
    pub fn carries_none(&self) -> bool {
        self.graph.edge_weights().all(|dependence| dependence.carrier.is_none())
    }

    /// Edges between the statements of the outermost loop's body, with a path wherever there is a dependence.
    pub fn part_edges(&self) -> Vec<(usize, usize)> {
        let part = |node| self.graph[node as NodeIndex].part;
        self.graph.raw_edges().iter().filter_map(|edge| part(edge.source()).zip(part(edge.target()))).collect()
    }

    /// Every dependence, for a picture of the graph.
    pub fn dependences(&self) -> Vec<Dependence> {
        self.graph.edge_weights().cloned().collect()
    }

    /// The array that is written. The other access names the same one, unless a pointer may join the two.
    pub fn array(&self, dependence: &Dependence) -> VarId {
        self.accesses.all[if dependence.kind == Kind::Anti { dependence.sink } else { dependence.source }].place.var
    }

    pub fn joins_two_arrays(&self, dependence: &Dependence) -> bool {
        self.accesses.all[dependence.source].place.var != self.accesses.all[dependence.sink].place.var
    }

    /// For each loop around both accesses, outermost first: how the source's iteration may stand to the sink's.
    pub fn directions(&self, dependence: &Dependence) -> Vec<(Label, Vec<Ordering>)> {
        let (a, b) = (&self.accesses.all[dependence.source], &self.accesses.all[dependence.sink]);
        let shared: Vec<Label> = a.loops.iter().zip(&b.loops).take_while(|(x, y)| x == y).map(|pair| *pair.0).collect();
        let carrier = shared.iter().position(|&label| Some(label) == dependence.carrier);
        let depth = carrier.map_or(2, |at| at + 1);
        let ordered = |label: Label, order: Ordering| {
            let counter = self.accesses.counters.get(&label).filter(|counter| counter.sign != 0)?;
            let here = &Poly::from(counter.symbol) * counter.sign;
            let there = self.accesses.symbols.primed(&here, depth);
            Some([above(&there, &here), equal(&here, &there), above(&here, &there)][(order as i8 + 1) as usize].clone())
        };
        let possible = |at: usize| {
            let is_possible = |&order: &Ordering| {
                let constraints = dependence
                    .carrier
                    .and_then(|carrier| ordered(carrier, Ordering::Less))
                    .into_iter()
                    .chain(ordered(shared[at], order));
                may_meet(&self.accesses, a, b, depth, Some(vec![constraints.collect()]))
            };
            match at + 1 {
                _ if Some(at) == carrier => vec![Ordering::Less],
                outside if outside < depth => vec![Ordering::Equal],
                _ => [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter().filter(is_possible).collect(),
            }
        };
        (0..shared.len()).map(|at| (shared[at], possible(at))).collect()
    }

    /// Whether a dependence may join different iterations of `inner`.
    pub fn crosses(&self, dependence: &Dependence, inner: Label) -> bool {
        let directions = self.directions(dependence);
        directions
            .iter()
            .find(|found| found.0 == inner)
            .is_none_or(|(_, possible)| possible.iter().any(|order| order.is_ne()))
    }

    /// Whether two accesses may touch one element at any time.
    pub fn may_meet(&self, a: &Access, b: &Access) -> bool {
        may_meet(&self.accesses, a, b, 1, None)
    }
}

/// The situations in which `a` and `b` both run, with the loops outside `depth` in one iteration.
fn situations(accesses: &Accesses, a: &Access, b: &Access, depth: usize, extra: Option<Cases>) -> Cases {
    let symbols = &accesses.symbols;
    let primed = |cases: Cases| -> Cases {
        cases.iter().map(|case| case.iter().map(|c| c.map(|poly| symbols.primed(poly, depth))).collect()).collect()
    };
    let mut choices: Vec<Cases> = extra.into_iter().chain(a.domain(symbols, |_| true)).collect();
    for cases in b.domain(symbols, |_| true).into_iter().map(primed) {
        if !choices.contains(&cases) {
            choices.push(cases);
        }
    }
    solver::expand(&choices)
}

/// What must be zero if the two are to touch one element. Empty if they do not count from the same address.
fn differences(accesses: &Accesses, a: &Access, b: &Access, depth: usize) -> Vec<Poly> {
    let difference = |(x, y)| x - &accesses.symbols.primed(y, depth);
    let differences: Vec<Poly> = a.subscripts.iter().zip(&b.subscripts).map(difference).collect();
    let is_pointee = accesses.aliases.relates(a.place.var, a.place.var);
    let is_comparable = a.place.var == b.place.var && (!is_pointee || differences[0] == Poly::default());
    if is_comparable { differences } else { Vec::new() }
}

fn may_meet(accesses: &Accesses, a: &Access, b: &Access, depth: usize, extra: Option<Cases>) -> bool {
    let differences = differences(accesses, a, b, depth);
    let is_ruled_out = differences.iter().any(|difference| difference.constant().is_some_and(|gap| gap != 0));
    !is_ruled_out
        && situations(accesses, a, b, depth, extra)
            .into_iter()
            .any(|situation| !witnesses(accesses, situation, &differences).is_empty())
}

/// Whether `b` may touch, in a later iteration of the loop at `depth`, what `a` did.
fn carried(accesses: &Accesses, a: &Access, b: &Access, depth: usize) -> Option<Conflict> {
    let symbols = &accesses.symbols;
    let differences = differences(accesses, a, b, depth);
    let counter = accesses.counters.get(&a.loops[depth - 1]);
    let advance = counter.map(|counter| {
        let here = Poly::from(counter.symbol);
        (&symbols.primed(&here, depth) - &here, counter.sign)
    });
    let zero = Poly::default();
    let later: Option<Cases> = advance.as_ref().map(|(change, sign)| {
        [1, -1].iter().filter(|&&way| way != -sign).map(|&way| vec![above(&(change * way), &zero)]).collect()
    });

    // Most pairs are settled by their subscripts alone, which is far cheaper than with every guard.
    let bare: System = differences.iter().map(|difference| equal(difference, &zero)).collect();
    if solver::expand(&later.iter().cloned().chain([vec![bare]]).collect::<Vec<_>>()).is_empty() {
        return None;
    }

    let situations = situations(accesses, a, b, depth, later);
    let found: Vec<(&System, Witness)> = situations
        .iter()
        .flat_map(|situation| {
            witnesses(accesses, situation.clone(), &differences).into_iter().map(move |found| (situation, found))
        })
        .collect();
    if found.is_empty() {
        return None;
    }

    if differences.is_empty() {
        return Some(Conflict::default());
    }

    let long_loops = long_loops(accesses, a, depth);
    let tests: Option<Vec<Expr>> = found
        .iter()
        .map(|(situation, witness)| launch_test(accesses, &with(situation, long_loops.clone()), &witness.system))
        .collect();
    let mut unless: Vec<Expr> = Vec::new();
    for test in tests.unwrap_or_default() {
        if !unless.contains(&test) {
            unless.push(test);
        }
    }
    let needs_overrun = found.iter().all(|(_, witness)| witness.overruns);
    let distance = advance.filter(|(_, sign)| *sign != 0).and_then(|(change, sign)| {
        let direct = found.iter().filter(|(_, witness)| !witness.overruns);
        let mut distances = direct.map(|(_, witness)| only_value(&witness.system, &(&change * sign)));
        let first = distances.next()?;
        if distances.all(|other| other == first) { first } else { None }
    });
    let is_certain = unless.is_empty() && !needs_overrun && accesses.is_exact(a) && accesses.is_exact(b);
    Some(Conflict { distance, is_certain, unless, needs_overrun })
}

struct Witness {
    system: System,
    overruns: bool,
}

/// The feasible ways for every one of `differences` to be zero.
fn witnesses(accesses: &Accesses, system: System, differences: &[Poly]) -> Vec<Witness> {
    let Some((difference, others)) = differences.split_first() else {
        return if solver::feasible(&system) { vec![Witness { system, overruns: false }] } else { Vec::new() };
    };
    let zero = Poly::default();
    let system = with(&system, [equal(difference, &zero)]);
    let Some(stride) = row_stride(accesses, difference).filter(|_| solver::feasible(&system)) else {
        return witnesses(accesses, system, others);
    };

    // stride × rows + columns = 0 is not linear. It is for each fixed `rows`, and far rows have a linear bound.
    let (rows, columns) = difference.divide(&stride);
    let mut found = Vec::new();
    let mut explore = |constraints: Vec<Constraint>, zeros: &[Poly], overruns: bool| {
        let below = witnesses(accesses, with(&system, constraints), &[zeros, others].concat());
        found.extend(below.into_iter().map(|witness| Witness { overruns: overruns || witness.overruns, ..witness }));
    };
    let positive = above(&stride, &zero);
    explore(vec![positive.clone()], &[rows.clone(), columns.clone()], false);
    for way in [1, -1] {
        let (rows, columns) = (&rows * way, &columns * way);
        explore(vec![positive.clone()], &[&rows + -1, &columns + &stride], true);
        explore(vec![positive.clone(), above(&rows, &1.into()), at_least(&-&columns, &(&stride * 2))], &[], true);
    }
    explore(vec![at_least(&zero, &stride)], &[], true);
    found
}

/// The length of a row, if `difference` is one between linearised subscripts.
fn row_stride(accesses: &Accesses, difference: &Poly) -> Option<Poly> {
    let depth = |poly: &Poly| accesses.symbols.depth(poly);
    let factors: Vec<Poly> = difference
        .symbols()
        .into_iter()
        .filter(|&symbol| matches!(symbol, Symbol::Primed(_)))
        .filter_map(|symbol| {
            let (factor, _) = difference.linear_in(symbol)?;
            let is_negative = factor.terms().max_by_key(|term| term.0.len())?.1 < 0;
            (depth(&factor) < depth(&symbol.into())).then(|| if is_negative { -&factor } else { factor })
        })
        .collect();
    let size = |factor: &&Poly| factor.terms().map(|(monomial, coefficient)| (monomial.len(), coefficient)).max();
    let symbolic = factors.iter().filter(|factor| factor.constant().is_none()).min_by_key(size);
    let has_columns = factors.iter().any(|factor| factor.constant() == Some(1));
    symbolic.or(factors.iter().filter(|factor| has_columns && factor.constant() > Some(2)).min_by_key(size)).cloned()
}

/// The loops around `access` as long as they are in programs worth a GPU.
fn long_loops(accesses: &Accesses, access: &Access, depth: usize) -> System {
    let counters =
        access.loops.iter().enumerate().filter_map(|(at, label)| Some((at + 1, accesses.counters.get(label)?)));
    let long = |at| Poly::from(if at == depth { 1 << 20 } else { 3 });
    let symbolic = counters.filter(|(_, counter)| counter.reach.constant().is_none());
    symbolic.map(|(at, counter)| at_least(&counter.reach, &long(at))).collect()
}

/// A test under which `witness` cannot happen, if one can hold in the `usual` situation.
fn launch_test(accesses: &Accesses, usual: &System, witness: &System) -> Option<Expr> {
    let needed = solver::project(witness, &|symbol| accesses.symbols.is_parameter(symbol))?;
    let mut escapes: System = needed.iter().flat_map(Constraint::violations).collect();
    escapes.retain(|escape| solver::feasible(&with(usual, [escape.clone()])));
    let mut test = escapes.iter().filter_map(|escape| accesses.symbols.test(escape)).reduce(Expr::or)?;
    // An unsigned offset of two thousand million or more stands for a negative one.
    test.rewrite(&mut |part| match &part.kind {
        ExprKind::Convert(offset) if offset.ty == (Type::Int { bytes: 4, signed: false }) && part.ty == Type::LONG => {
            Some((**offset).clone().to(Type::INT))
        }
        _ => None,
    });
    Some(test)
}

fn only_value(system: &System, poly: &Poly) -> Option<i64> {
    let value = Symbol::Unknown(0);
    let bounds = solver::project(&with(system, [equal(&value.into(), poly)]), &|symbol| symbol == value)?;
    let [first, second] = bounds.as_slice() else { return None };
    let (sign, rest) = first.poly.linear_in(value)?;
    (&first.poly + &second.poly == Poly::default()).then(|| (-rest.constant()? * sign.constant()?).try_into().ok())?
}
