//! Numbers the iterations of counted loops.

use std::rc::Rc;

use super::Walker;
use crate::analysis::accesses::Counter;
use crate::analysis::guards::GuardKind;
use crate::analysis::poly::Poly;
use crate::analysis::solver::{Cases, above, at_least};
use crate::ir::{BinaryOp, Expr, For, Type};

impl Walker<'_> {
    /// Gives the loop a counter, guards what follows by its bounds, and returns the index's value.
    pub(super) fn count(&mut self, counted: &For) -> Poly {
        let (first, limit) = (self.values.value(&counted.first), self.values.value(&counted.limit()));
        let any_step = self.values.value(&counted.step);
        let step = any_step.constant().filter(|&step| step != 0);
        let from_data = self.values.symbols.meanings_in(&first).any(|meaning| meaning.from_data);
        let counter = self.index(None, step.is_some(), from_data);
        let direction = counted.rising.map_or(0, |rising| if rising { 1 } else { -1 });

        let scale = step.filter(|step| step.abs() > 1);
        let index = scale.map_or(counter.clone(), |step| &first + &(&counter * step));
        let mut bounds = self.bounds(counted, &index);
        if let Some(step) = scale {
            // The last trip's number, so that a range ends at an element that is really reached.
            let steps = (counted.limit() - counted.first.clone().to(Type::LONG)) * Expr::long(step.signum() as i64);
            let last = self.values.value(&Expr::binary(BinaryOp::Div, steps, Expr::long(step.abs() as i64)));
            if self.values.symbols.depth(&last) == 0 {
                bounds.iter_mut().for_each(|case| case.push(at_least(&last, &counter)));
            }
        }
        let bounds = Rc::new(bounds);
        self.enter(GuardKind::Bounds(counted.label), bounds.clone());
        if let Some(symbol) = counter.as_symbol() {
            let sign = if scale.is_some() { 1 } else { direction };
            let (reach, scale, is_dense) =
                (&(&limit - &first) * direction, scale.unwrap_or(1), step.is_some() && sign != 0);
            let step = step.is_none().then_some(any_step);
            self.values.divisions.ends.insert(symbol, &(if direction < 0 { first } else { limit }) + 1);
            self.found.counters.insert(counted.label, Counter { symbol, sign, reach, scale, step, is_dense, bounds });
        }
        index
    }

    pub(super) fn bounds(&mut self, counted: &For, index: &Poly) -> Cases {
        let (first, limit) = (self.values.value(&counted.first), self.values.value(&counted.limit()));
        let between = |low, high| vec![at_least(index, low), at_least(high, index)];
        match counted.rising {
            Some(true) => vec![between(&first, &limit)],
            Some(false) => vec![between(&limit, &first)],
            None => {
                let (step, zero) = (self.values.value(&counted.step), Poly::default());
                let case = |bounds: Vec<_>, sign| [bounds, vec![sign]].concat();
                vec![
                    case(between(&first, &limit), above(&step, &zero)),
                    case(between(&limit, &first), above(&zero, &step)),
                ]
            }
        }
    }
}
