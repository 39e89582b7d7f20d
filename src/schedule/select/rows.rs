//! What it would take to give the loops inside a band's rows kernels of their own: for all rows at once, or with the
//! launcher running one row after another.

use crate::ir::{BinaryOp, Expr, For, Label, Order, Stmt, StmtKind, Vars, visit};
use crate::passes::extremes::is_recovery;
use crate::passes::interchange::perfect_nest;
use crate::schedule::band::Band;
use crate::schedule::cost::{Case, Effort, Layout, Offer, Share, WARP, Work};
use crate::schedule::local_arrays;
use crate::schedule::patterns::strides;

/// Each has a kernel of its own, which a reader must get past.
const MOST_NESTS_IN_A_HOSTED_ROW: usize = 4;
const THREADS: f64 = 256.0;
/// The card drains while the blocks hand in their results, the last merges them, and the total goes to the host.
const ROUND_TRIPS_OF_A_TOTAL: f64 = 16.0;
/// With fewer rows than a warp has threads, and this many steps in each, allocating costs less on the host.
const FEWEST_ROWS_THAT_ALLOCATE: i64 = 32;
const FEWEST_STEPS_OF_A_ROW_THAT_ALLOCATES: i64 = 1 << 12;

/// The kernels into which a row falls.
pub struct Pieces {
    rows: Vec<Label>,
    nests: Vec<InnerNest>,
    /// Statements beside the nests touch arrays, which takes one more.
    has_rest: bool,
}

/// Parallel loops, each the whole body of the one before.
struct InnerNest {
    loops: Vec<Label>,
    along_warp: Label,
    has_totals: bool,
    /// It would bring versions of its own.
    has_inner_loops: bool,
}

impl Pieces {
    /// `None` unless all the outermost loops of a row may be parallel, and the launcher knows their bounds. It runs
    /// a loop around them itself.
    pub fn of(band: &Band, vars: &Vars) -> Option<Pieces> {
        let verdict = |label| band.inner.iter().find(|inner| inner.stmt.label() == Some(label)).map(|it| &it.verdict);
        let nest = |stmt: &&Stmt| {
            let levels = perfect_nest(stmt).into_iter().map(|level| level.counted);
            let is_parallel = |label| verdict(label).is_some_and(|verdict| verdict.is_parallel());
            // A loop without others in it may be a scan.
            let may_be_scan = |it: &For| {
                it.hints.order != Order::Sequential && stmt.label() == Some(it.label) && !visit::has_loop(&it.body)
            };
            let loops: Vec<&For> = levels
                .take_while(|it| (is_parallel(it.label) || may_be_scan(it)) && band.has_known_bounds(it))
                .collect();
            Some(InnerNest {
                along_warp: loops.iter().max_by_key(|counted| strides::score(counted, band, vars))?.label,
                has_totals: verdict(loops[0].label).is_some_and(|it| !it.reductions.is_empty() || !it.is_parallel()),
                has_inner_loops: visit::has_loop(&loops[loops.len() - 1].body),
                loops: loops.iter().map(|counted| counted.label).collect(),
            })
        };
        let (mut loops, mut rest) = (Vec::new(), Vec::new());
        let is_for_launcher = |it: &For| {
            let is_in_order = verdict(it.label).is_some_and(|verdict| !verdict.is_parallel());
            is_in_order && it.body.len() > 1 && visit::has_loop(&it.body) && band.has_known_bounds(it)
        };
        sort_statements(band.body(), &is_for_launcher, &mut loops, &mut rest);
        let touches_arrays = |stmt: &&Stmt| visit::mentions(stmt.alone()).iter().any(|&var| vars[var].is_array());
        Some(Pieces {
            rows: band.loops.iter().map(|member| member.counted.label).collect(),
            nests: loops.iter().map(nest).collect::<Option<_>>().filter(|_| !loops.is_empty())?,
            has_rest: rest.iter().any(touches_arrays),
        })
    }

    pub fn distributed(&self) -> Offer<'_> {
        Offer::of_several("a kernel for each inner loop", |case| self.kernels(self.row_count(case), 1.0, case))
    }

    /// `None` if the rows need what only threads can give them, or if slices spread their one loop as well.
    pub fn row_by_row(&self, band: &Band, has_slices: bool, vars: &Vars) -> Option<Offer<'_>> {
        if has_slices && matches!(&self.nests[..], [only] if only.loops.len() == 1) {
            return None;
        }
        let has_workspaces = !local_arrays::too_large_for_stack(band.body(), vars).is_empty();
        let is_simple =
            self.nests.len() <= MOST_NESTS_IN_A_HOSTED_ROW && !self.nests.iter().any(|it| it.has_inner_loops);
        (may_be_hosted(band) && !has_workspaces && is_simple)
            .then(|| Offer::of_several("row by row", |case| self.kernels(1.0, self.row_count(case), case)).in_reserve())
    }

    fn row_count(&self, case: &Case) -> f64 {
        self.rows.iter().map(|&label| case.trips(label)).product()
    }

    /// Each is launched so many times, for so many rows.
    fn kernels(&self, rows: f64, launches: f64, case: &Case) -> Vec<Work> {
        let memory_bytes = case.footprint() / launches / self.nests.len() as f64;
        let of_nest = |nest: &InnerNest| {
            let points = rows * nest.loops.iter().map(|&label| case.trips(label)).product::<f64>();
            let warp = vec![Share { label: nest.along_warp, ways: case.trips(nest.along_warp).min(WARP) }];
            Work {
                launches: launches * case.starts(nest.loops[0], self.rows[self.rows.len() - 1]),
                blocks: (points / THREADS).ceil(),
                threads: points.min(THREADS),
                each_thread: case.effort(nest.loops[nest.loops.len() - 1], &Layout { warp, ..Layout::default() }),
                memory_bytes,
                chain_cycles: if nest.has_totals { ROUND_TRIPS_OF_A_TOTAL * Effort::round_trip().cycles } else { 0.0 },
                ..Work::new(case)
            }
        };
        let rest = self.has_rest.then(|| Work { launches, memory_bytes: 0.0, ..Work::new(case) });
        self.nests.iter().map(of_nest).chain(rest).collect()
    }
}

/// Into the outermost loops, also under conditions and in loops that the launcher `may_run`, and the statements that have none.
fn sort_statements<'a>(
    stmts: &'a [Stmt],
    may_run: &impl Fn(&For) -> bool,
    loops: &mut Vec<&'a Stmt>,
    rest: &mut Vec<&'a Stmt>,
) {
    for stmt in stmts.iter().filter(|stmt| !is_recovery(stmt)) {
        let is_around_loop = stmt.as_for().is_none_or(may_run) && stmt.bodies().into_iter().any(visit::has_loop);
        match visit::has_loop(stmt.alone()) {
            true if is_around_loop && !matches!(stmt.kind, StmtKind::Repeat(..)) => {
                stmt.bodies().into_iter().for_each(|body| sort_statements(body, may_run, loops, rest))
            }
            true => loops.push(stmt),
            false => rest.push(stmt),
        }
    }
}

fn may_be_hosted(band: &Band) -> bool {
    let [root] = band.loops.as_slice() else { return false };
    let hints = &root.counted.hints;
    root.verdict.private_arrays.is_empty()
        && root.verdict.copied_in.is_empty()
        && !hints.is_reproducible
        && !hints.innermost
}

/// When the launcher should run a band whose local arrays change their size. The cost model cannot tell, since rows of
/// a length that data decide may be long.
pub fn when_few_rows_allocate(band: &Band) -> Option<Expr> {
    let is_open = !band.varying_arrays.unbounded.is_empty() && band.iterations().constant().is_none();
    let are_long =
        Expr::folded(BinaryOp::Ge, band.steps(band.body()), Expr::long(FEWEST_STEPS_OF_A_ROW_THAT_ALLOCATES));
    let are_few = Expr::binary(BinaryOp::Lt, band.iterations(), Expr::long(FEWEST_ROWS_THAT_ALLOCATE));
    let is_free = may_be_hosted(band) && band.root().counted.hints.span.is_none() && !band.varying_arrays.is_empty();
    Some(are_few.and(Expr::bool(is_open).or(are_long))).filter(|test| is_free && test.constant() != Some(0))
}
