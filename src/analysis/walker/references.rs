//! The accesses that a reference stands for, as a call's argument or as an address.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Walker;
use crate::analysis::accesses::{Access, Route};
use crate::analysis::guards::GuardKind;
use crate::analysis::poly::Poly;
use crate::analysis::solver::at_least;
use crate::ir::{Expr, ExprKind, Function, Place, Use, VarId};
use crate::source::Span;

impl Walker<'_> {
    /// A read for [`Use::Read`], and otherwise a write.
    pub(super) fn record_argument(&mut self, var: VarId, subscripts: &[Expr], how: Use, span: Span) {
        if subscripts.is_empty() {
            // What a call updates it has read, so a write that may not happen leaves it no less defined.
            return self.watch(var, how != Use::Read, span);
        }
        let mut axes = BTreeMap::new();
        for axis in subscripts.iter().flat_map(Expr::axes) {
            if let ExprKind::Call(Function::Axis(dimension), ends) = &axis.kind {
                axes.insert(*dimension, ends.as_slice());
            }
        }
        let is_sure = how == Use::Overwrite && axes.values().all(|ends| !ends.is_empty());
        self.scoped(|walker| {
            if !is_sure {
                walker.guard_by_unknown();
            }
            for (&dimension, ends) in &axes {
                let axis = walker.index(Some(dimension), is_sure, false);
                if let [least, greatest] = ends {
                    walker.guard_between(&axis, least, greatest);
                }
                walker.values.axes.insert(dimension, axis);
            }
            walker.guard_by_declared_bounds(var, subscripts);
            walker.record(Place { var, subscripts: subscripts.to_vec() }, how != Use::Read, span);
        });
        let axes = std::mem::take(&mut self.values.axes).values().filter_map(Poly::as_symbol).collect();
        if let Some(access) = self.found.all.last_mut() {
            (access.route, access.axes) = (Route::Argument, axes);
        }
    }

    pub(super) fn guard_between(&mut self, value: &Poly, least: &Expr, greatest: &Expr) {
        let (least, greatest) = (self.values.value(least), self.values.value(greatest));
        self.enter(GuardKind::Axes, Rc::new(vec![vec![at_least(value, &least), at_least(&greatest, value)]]));
    }

    /// Any element may be read through the pointer, and written if the statements write through one.
    pub(super) fn record_address(&mut self, reference: &Expr, span: Span) {
        let ExprKind::Reference(var, subscripts, _) = &reference.kind else { return };
        subscripts.iter().for_each(|subscript| self.reads(subscript, span));
        if self.vars[*var].is_pointee() {
            return;
        }
        let is_written = self.found.aliases.of(*var).any(|pointee| self.values.written[0].contains(&pointee));
        for is_write in [false].into_iter().chain(is_written.then_some(true)) {
            self.scoped(|walker| {
                walker.guard_by_unknown();
                let anywhere =
                    subscripts.iter().map(|_| walker.values.symbols.unknown(walker.loops.len() + 1)).collect();
                let access =
                    walker.access(Place { var: *var, subscripts: subscripts.clone() }, anywhere, is_write, span);
                walker.add(Access { route: Route::Address, ..access });
            });
        }
    }
}
