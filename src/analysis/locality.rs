//! How accesses move through memory, for the schedule's choice of threads and tiles.

use std::collections::HashSet;

use super::accesses::{Access, Accesses, Counter, Stride};
use super::guards;
use super::poly::{Poly, Symbol, Term};
use crate::ir::{For, Label, VarId, Vars};

impl Accesses {
    /// Whether a subscript moves only in steps of more than one.
    pub fn skips_elements(&self, access: &Access) -> bool {
        let varies = |term: &&Term| term.monomial.iter().any(|&symbol| self.symbols.depth(&symbol.into()) > 0);
        access.subscripts.iter().any(|subscript| {
            let mut varying = subscript.terms().iter().filter(varies).peekable();
            varying.peek().is_some() && varying.all(|term| term.coefficient.abs() > 1)
        })
    }

    /// Whether the elements that the access reaches in each iteration of a loop start at one place, or end at one.
    pub fn starts_alike(&self, access: &Access, label: Label) -> bool {
        let depth = self.bodies[&label].depth;
        let is_pinned = |symbol: Symbol| {
            let is_own = |counter: &&Counter| counter.symbol == symbol;
            let is_fixed = |bound: &Poly| self.symbols.depth(&bound.substitute(symbol, &Poly::default())) < depth;
            let inner = access.loops[depth..].iter().filter_map(|inner| self.counters.get(inner)).find(is_own);
            inner.is_some_and(|counter| guards::polys(&counter.bounds).any(is_fixed))
        };
        let mut symbols = access.subscripts.iter().flat_map(Poly::occurrences);
        symbols.all(|symbol| {
            self.symbols.depth(&symbol.into()) < depth || access.axes.contains(&symbol) || is_pinned(symbol)
        })
    }

    /// Whether `read` names what `write` did one iteration of the outermost loop earlier.
    pub fn reads_previous(&self, write: &Access, read: &Access) -> bool {
        let Some(counter) = write.loops.first().and_then(|label| self.counters.get(label)) else { return false };
        let earlier = &Poly::from(counter.symbol) + -counter.sign;
        let moved = write.subscripts.iter().map(|subscript| subscript.substitute(counter.symbol, &earlier));
        counter.is_dense && self.is_affine(write) && !self.is_fixed(write) && moved.eq(read.subscripts.iter().cloned())
    }

    /// Whether an iteration reads elements that one of the two before it has read.
    pub fn is_reread_along(&self, label: Label) -> bool {
        let Some(counter) = self.counters.get(&label) else { return false };
        let reads = || self.inside(label).iter().filter(|access| !access.is_write);
        let elements: HashSet<(VarId, &[Poly])> = reads().map(|read| (read.place.var, &read.subscripts[..])).collect();
        reads().flat_map(|read| [(read, 1), (read, 2)]).any(|(read, later)| {
            let advanced = |symbol: Symbol| -> Vec<Poly> {
                let next = &Poly::from(symbol) + later;
                read.subscripts.iter().map(|subscript| subscript.substitute(symbol, &next)).collect()
            };
            let moved = advanced(counter.symbol);
            let inner_loops = read.loops.iter().skip_while(|&&outer| outer != label).skip(1);
            moved != read.subscripts
                && (elements.contains(&(read.place.var, &moved[..]))
                    || inner_loops
                        .filter_map(|inner| self.counters.get(inner))
                        .any(|inner| advanced(inner.symbol) == moved))
        })
    }

    /// How far into its row a loop's first store lies. Bounds that are unknown are taken to start at 1.
    pub fn first_column(&self, counted: &For, vars: &Vars) -> Option<i128> {
        let symbol = self.counters.get(&counted.label)?.symbol;
        let first = counted.first.constant().filter(|_| counted.step.constant() == Some(1))?;
        let walks = |access: &&Access| access.is_write && self.stride(access, counted.label, vars) == Stride::Unit;
        let store = self.inside(counted.label).iter().find(walks)?;
        let (array, dim) = (&vars[store.place.var], vars[store.place.var].fastest_dim());
        let at_first = store.by_dimensions().subscripts[dim].substitute(symbol, &i128::from(first).into());
        let fixed_part = at_first.offset();
        Some(fixed_part - i128::from(array.dims[dim].lower.constant().unwrap_or(1)))
    }

    /// Whether the access touches the same columns in every row, the first `outer` subscripts choosing the row.
    pub fn is_rectangular(&self, access: &Access, outer: usize) -> bool {
        let varying = |polys: &[Poly]| -> Vec<Symbol> {
            polys.iter().flat_map(Poly::symbols).filter(|&symbol| !self.symbols.is_parameter(symbol)).collect()
        };
        let (rows, columns) = access.subscripts.split_at(outer);
        let domain = self.guards.domain(access.guard);
        self.is_exact(access)
            && varying(columns).iter().all(|symbol| !varying(rows).contains(symbol))
            && domain
                .iter()
                .flat_map(|cases| guards::polys(cases))
                .all(|guard| varying(std::slice::from_ref(guard)).len() <= 1)
    }

    /// A loop that walks along a dimension cannot be longer than it.
    pub fn most_trips(&self, counted: &For, vars: &Vars) -> Option<i64> {
        let counter = self.counters.get(&counted.label)?;
        let every_trip = self
            .inside(counted.label)
            .iter()
            .filter(|access| access.loops.last() == Some(&counted.label) && !access.is_conditional);
        let dims =
            every_trip.flat_map(|access| access.by_dimensions().subscripts.iter().zip(&vars[access.place.var].dims));
        let walked =
            dims.filter(|(subscript, _)| subscript.coefficient(counter.symbol).is_some_and(|factor| factor != 0));
        walked.filter_map(|(_, dim)| dim.extent.as_ref()?.constant()).chain(counted.constant_trips()).min()
    }

    /// How far the access moves in memory from one iteration of a loop to the next.
    pub fn stride(&self, access: &Access, label: Label, vars: &Vars) -> Stride {
        let Some(counter) = self.counters.get(&label) else { return Stride::Far };
        if !access.loops.contains(&label) {
            return Stride::Zero;
        }
        let fastest = vars[access.place.var].fastest_dim();
        let (mut stride, trends) = (Stride::Zero, access.subscripts.iter().map(|it| self.symbols.trend(it)));
        for (dim, subscript) in trends.enumerate().filter(|(_, subscript)| subscript.has(counter.symbol)) {
            let factor = subscript.coefficient(counter.symbol);
            stride = stride.max(match factor.map(i128::abs) {
                Some(1) if dim == fastest => Stride::Unit,
                Some(factor) if dim == fastest && factor <= 4.max(counter.scale.abs()) => Stride::Near,
                _ => Stride::Far,
            });
        }
        stride
    }
}
