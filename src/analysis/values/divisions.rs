//! Quotients and remainders that vary with a loop, as `row = at / n` and `column = at % n` do.
//!
//! Each is a symbol of its own, so that a flattened subscript has them as its row and its column. An *identity* ties
//! the two to the dividend.

use std::collections::HashMap;
use std::rc::Rc;

use super::facts::remainder_facts;
use super::{Evaluator, has_order};
use crate::analysis::poly::{Poly, Symbol};
use crate::analysis::solver::{Cases, System, above, at_least, equal, with};
use crate::analysis::symbols::Meaning;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Runtime, Type, VarSet};

#[derive(Default)]
pub struct Divisions {
    results: HashMap<Operands, Results>,
    /// Of each quotient that is rounded towards zero.
    operands: HashMap<Symbol, Operands>,
    /// What a symbol probably stays below. It only guides which facts are stated.
    pub ends: HashMap<Symbol, Poly>,
    /// Those of the loops around this point.
    pub indices: VarSet,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Operands {
    dividend: Poly,
    divisor: Poly,
    rounds_down: bool,
    ty: Type,
}

#[derive(Clone)]
struct Results {
    quotient: Poly,
    remainder: Poly,
}

impl Evaluator<'_> {
    /// `None` unless `expr` is a quotient or a remainder of something that varies with the loops alone.
    pub(super) fn division(&mut self, expr: &Expr) -> Option<Poly> {
        let operands = self.operands_of(expr)?;
        let Operands { dividend, divisor, .. } = &operands;
        let is_from_data = [dividend, divisor].iter().any(|it| self.symbols.meanings_in(it).any(|it| it.from_data));
        if is_from_data || self.symbols.depth(dividend) == 0 || divisor.constant().is_some_and(|by| by <= 0) {
            return None;
        }
        let Results { quotient, remainder } = self.divided(operands);
        Some(if matches!(expr.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Shr, ..)) {
            quotient
        } else {
            remainder
        })
    }

    fn operands_of(&mut self, expr: &Expr) -> Option<Operands> {
        use BinaryOp::{BitAnd, Div, Rem, Shr};
        let (op, left, right) = match &expr.kind {
            ExprKind::Binary(op @ (BitAnd | Div | Rem | Shr), left, right) => (Some(*op), &**left, &**right),
            ExprKind::Call(Function::Runtime(Runtime::Modulo), pair) => (None, &pair[0], &pair[1]),
            _ => return None,
        };
        if expr.has_load() {
            return None;
        }
        let is_modulus = |value: i64| (2..1 << 24).contains(&value) && value.count_ones() == 1;
        let is_whole = !expr.ty.is_unsigned() || self.has_not_wrapped(left);
        let (divisor, rounds_down) = match (op, right.constant()) {
            (None, _) => (self.value(right), true),
            (Some(BitAnd), Some(mask)) if is_modulus(mask.saturating_add(1)) && self.has_true_low_bits(left) => {
                (i128::from(mask + 1).into(), true)
            }
            (Some(Shr), Some(count @ 1..24)) if is_whole => ((1i128 << count).into(), true),
            (Some(Div | Rem), _) if is_whole && has_order(right) => (self.value(right), false),
            (Some(Rem), Some(by)) if is_modulus(by) && self.has_true_low_bits(left) => (i128::from(by).into(), true),
            _ => return None,
        };
        Some(Operands { dividend: self.value(left), divisor, rounds_down, ty: expr.ty })
    }

    /// Sums and products keep those even where they wrap, which the facts of a quotient or a minimum do not allow for.
    fn has_true_low_bits(&mut self, operand: &Expr) -> bool {
        let is_variable = |meaning: &Meaning| meaning.value.as_ref().is_some_and(|value| value.var().is_some());
        let value = self.value(operand);
        self.symbols.meanings_in(&value).all(|meaning| meaning.facts.is_empty() || is_variable(meaning))
    }

    /// A sum with fewer varying symbols, where an identity gives one: `row * n + column` is `at` again.
    pub(super) fn by_identities(&self, sum: Poly) -> Poly {
        let varying = |poly: &Poly| poly.symbols().into_iter().filter(|&it| self.symbols.depth(&it.into()) > 0).count();
        let without = |symbol: Symbol| {
            let identity = self.symbols.meaning(symbol)?.identity.as_ref()?;
            let times = sum.linear_in(symbol)?.quotient.divide(&identity.linear_in(symbol)?.quotient).quotient;
            Some(&sum - &(identity * &times)).filter(|simpler| varying(simpler) < varying(&sum))
        };
        let simpler = sum.occurrences().find_map(without);
        simpler.unwrap_or(sum)
    }

    /// No obligation covers an unsigned dividend, since many are hashes.
    fn has_not_wrapped(&mut self, dividend: &Expr) -> bool {
        let is_result = |meaning: &Meaning| meaning.identity.is_some() && meaning.ty == Some(dividend.ty);
        matches!(dividend.unwidened().kind, ExprKind::Var(var) if self.divisions.indices.contains(&var))
            || self.value(dividend).as_symbol().and_then(|symbol| self.symbols.meaning(symbol)).is_some_and(is_result)
    }

    fn divided(&mut self, operands: Operands) -> Results {
        if let Some(known) = self.divisions.results.get(&operands) {
            return known.clone();
        }
        let Operands { dividend, divisor, rounds_down, ty } = &operands;
        let depth = self.symbols.depth(dividend).max(self.symbols.depth(divisor));
        let common = Meaning {
            depth,
            ty: Some(*ty),
            divisor: divisor.constant().is_none().then(|| divisor.clone()),
            ..Meaning::default()
        };
        let known_quotient = self.as_one_division(&operands).map(|whole| self.divided(whole).quotient);
        let quotient = known_quotient.clone().unwrap_or_else(|| self.symbols.add(|_| common.clone()));
        let trend = self.symbols.common_trend(std::slice::from_ref(dividend));
        let results = Results { quotient, remainder: self.symbols.add(|_| Meaning { trend, ..common }) };

        let quotients_end = self.quotients_end(dividend, divisor).filter(|_| !rounds_down);
        let identity = &(&(&results.quotient * divisor) + &results.remainder) - dividend;
        let facts = Rc::new(results.facts(&operands, &identity, quotients_end.as_ref()));
        let new_quotient = results.quotient.as_symbol().filter(|_| known_quotient.is_none());
        for symbol in results.remainder.as_symbol().into_iter().chain(new_quotient) {
            self.symbols
                .amend(symbol, |meaning| (meaning.facts, meaning.identity) = (facts.clone(), Some(identity.clone())));
        }
        let Divisions { ends, operands: operands_of, .. } = &mut self.divisions;
        ends.extend(
            results.remainder.as_symbol().zip(Some(divisor.clone())).into_iter().chain(new_quotient.zip(quotients_end)),
        );
        operands_of.extend(new_quotient.filter(|_| !rounds_down).zip(Some(operands.clone())));
        self.divisions.results.insert(operands, results.clone());
        results
    }

    /// `at / n / m` is `at / (n * m)`.
    fn as_one_division(&self, outer: &Operands) -> Option<Operands> {
        let inner = self.divisions.operands.get(&outer.dividend.as_symbol()?)?;
        let divisor = Some(&inner.divisor * &outer.divisor).filter(|it| it.is_small() && !outer.rounds_down)?;
        Some(Operands { divisor, ..inner.clone() })
    }

    /// For a dividend that runs up to a multiple of the divisor: that multiple.
    fn quotients_end(&self, dividend: &Poly, divisor: &Poly) -> Option<Poly> {
        let varying = dividend.occurrences().find(|&symbol| self.symbols.depth(&symbol.into()) > 0)?;
        let end = self.divisions.ends.get(&varying).filter(|_| dividend.coefficient(varying) == Some(1))?;
        let whole = dividend.substitute(varying, end).divide(divisor);
        (divisor.constant().is_none() && whole.rest == Poly::default()).then_some(whole.quotient)
    }
}

impl Results {
    fn facts(&self, operands: &Operands, identity: &Poly, quotients_end: Option<&Poly>) -> Cases {
        let (Operands { dividend, divisor, rounds_down, .. }, zero) = (operands, Poly::default());
        let is_constant = divisor.constant().is_some();
        let for_sign = |sign: i128| -> Cases {
            let (size, remainder) = (divisor * sign, &self.remainder * sign);
            if *rounds_down {
                return vec![vec![at_least(&remainder, &zero), above(&size, &remainder)]];
            }
            let [positive, negative] = remainder_facts(&self.remainder, dividend, &size);
            let quotient = &self.quotient * sign;
            let positive: System = with(&positive, [at_least(&quotient, &zero)]);
            match quotients_end.map(|end| (end * sign, end * divisor)) {
                Some((end, dividends_end)) => vec![
                    with(&positive, [above(&dividends_end, dividend), above(&end, &quotient)]),
                    with(&positive, [at_least(dividend, &dividends_end)]),
                    negative,
                ],
                None => vec![positive, negative],
            }
        };
        match is_constant {
            true => for_sign(1).iter().map(|case| with(case, [equal(identity, &zero)])).collect(),
            false => [for_sign(1), for_sign(-1)].concat(),
        }
    }
}
