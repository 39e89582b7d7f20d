//! The iterations of two nested loops as a polygon, from which other loops over the same iterations get their bounds.

use super::accesses::constant_difference;
use super::symbolic::Values;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Stmt, Type, UnaryOp, VarId, VarSet, Vars};

/// Projection pairs the edges with each other.
const MOST_EDGES: usize = 12;
const STEEPEST_EDGE: i64 = 64;
/// Bounds that differ by no more are not worth a comparison at run time.
const FEW_ITERATIONS: i128 = 64;

pub const OUTER: usize = 0;
pub const INNER: usize = 1;

#[derive(Clone)]
pub struct Polygon {
    indices: [VarId; 2],
    /// What the nest writes, beside those.
    changing: VarSet,
    edges: Vec<Edge>,
    /// They come first.
    edges_of_outer_loop: usize,
}

/// Iterations lie where `form` is not negative. `test` says the same in the source's words.
#[derive(Clone)]
struct Edge {
    form: Affine,
    test: Expr,
}

/// A sum of multiples: of each coordinate, of values that the nest does not change, and of one.
#[derive(Clone, Default)]
struct Affine {
    rates: [i64; 2],
    terms: Vec<(Expr, i64)>,
    constant: i128,
}

/// A coordinate lies between the greatest of `lower` and the least of `upper`.
pub struct Extent {
    lower: Vec<Affine>,
    upper: Vec<Affine>,
}

impl Polygon {
    /// `between` stands before the inner loop, whose step must be 1 or -1. The nest assigns what is `written`.
    pub fn of(outer: &For, between: &[Stmt], inner: &For, written: &VarSet, vars: &Vars) -> Option<Polygon> {
        let is_plain = |counted: &For| {
            let is_wide = |ty: Type| ty.is_int() && ty.size() >= 4 && ty != Type::Int { bytes: 4, signed: false };
            is_wide(vars[counted.index].ty)
                && is_wide(counted.bound.ty)
                && !counted.may_misread_first()
                && !counted.changes_its_control()
        };
        let are_suited = is_plain(outer) && is_plain(inner) && outer.control_reads().is_disjoint(written);
        if !are_suited || inner.step.constant()?.abs() != 1 || inner.control_reads().contains(&inner.index) {
            return None;
        }
        let indices = [outer.index, inner.index];
        let mut polygon =
            Polygon { indices, changing: written - &indices.into(), edges: Vec::new(), edges_of_outer_loop: 0 };
        for (counted, values) in [(outer, Values::default()), (inner, Values::after(between))] {
            polygon.edges_of_outer_loop = polygon.edges.len();
            let (index, rises) = (vars.read(counted.index), counted.step.constant()? > 0);
            let (first, bound) = (values.of(&counted.first)?, values.of(&counted.bound)?);
            if first.mentions(counted.index) || bound.mentions(counted.index) {
                return None;
            }
            let from = if rises { BinaryOp::Ge } else { BinaryOp::Le };
            let to = if counted.inclusive { from.mirrored() } else { from.negated() };
            polygon.cut(from, &index, &first, vars)?;
            polygon.cut(to, &index, &bound, vars)?;
        }
        Some(polygon)
    }

    /// Takes what it can of a condition for further edges, and returns the rest. `values` hold where it stands.
    pub fn absorb(&mut self, test: &Expr, values: &Values, vars: &Vars) -> Expr {
        let ExprKind::Binary(op, left, right) = &test.kind else { return test.clone() };
        if *op == BinaryOp::And {
            return self.absorb(left, values, vars).and(self.absorb(right, values, vars));
        }
        let sides = values.of(left).zip(values.of(right)).filter(|_| left.ty.is_int() && !left.ty.is_unsigned());
        sides.and_then(|(left, right)| self.cut(*op, &left, &right, vars)).map_or(test.clone(), |()| Expr::bool(true))
    }

    /// Keeps the iterations for which `left op right`. `None` changes nothing.
    fn cut(&mut self, op: BinaryOp, left: &Expr, right: &Expr, vars: &Vars) -> Option<()> {
        let (sign, margin) = match op {
            BinaryOp::Ge => (1, 0),
            BinaryOp::Gt => (1, 1),
            BinaryOp::Le => (-1, 0),
            BinaryOp::Lt => (-1, 1),
            _ => return None,
        };
        let edge = |end: Expr| {
            let mut form = self.affine(left)?.times(sign).plus(self.affine(&end)?.times(-sign));
            form.constant -= margin;
            Some(Edge { form, test: Expr::binary(op, left.clone(), end) })
        };
        let extreme = if sign > 0 { BinaryOp::Max } else { BinaryOp::Min };
        let edges: Vec<Edge> =
            operands_of(extreme, right, self.indices, vars).into_iter().map(edge).collect::<Option<_>>()?;
        (self.edges.len() + edges.len() <= MOST_EDGES).then(|| self.edges.extend(edges))
    }

    fn moves(&self, expr: &Expr) -> bool {
        self.indices.iter().any(|&index| expr.mentions(index))
    }

    fn affine(&self, expr: &Expr) -> Option<Affine> {
        let is_sum = matches!(expr.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..)) && !expr.ty.is_unsigned();
        let found = match &expr.kind {
            _ if !expr.ty.is_int() => return None,
            &ExprKind::Int(constant) if i32::try_from(constant).is_ok() => Affine { constant, ..Affine::default() },
            ExprKind::Convert(inner) if inner.ty.is_int() && inner.ty.fits_in(expr.ty) => self.affine(inner)?,
            _ if !self.moves(expr) && !is_sum => {
                let is_known = expr.is_harmless() && expr.reads().is_disjoint(&self.changing);
                is_known.then(|| Affine::of_term(expr))?
            }
            ExprKind::Var(var) => Affine { rates: self.indices.map(|it| (it == *var).into()), ..Affine::default() },
            ExprKind::Convert(inner) if expr.ty.size() >= 4 => self.affine(inner)?,
            ExprKind::Unary(UnaryOp::Negate, operand) => self.affine(operand)?.times(-1),
            ExprKind::Binary(BinaryOp::Add, left, right) => self.affine(left)?.plus(self.affine(right)?),
            ExprKind::Binary(BinaryOp::Sub, left, right) => self.affine(left)?.plus(self.affine(right)?.times(-1)),
            ExprKind::Binary(BinaryOp::Mul, left, right) => {
                let (factor, other) = if self.moves(left) { (right, left) } else { (left, right) };
                self.affine(other)?.times(factor.constant().filter(|it| it.unsigned_abs() <= STEEPEST_EDGE as u64)?)
            }
            _ => return None,
        };
        let is_gentle = |factor: &i64| factor.abs() <= STEEPEST_EDGE;
        let are_gentle = found.rates.iter().chain(found.terms.iter().map(|(_, factor)| factor)).all(is_gentle);
        are_gentle.then_some(found).filter(|found| found.constant.abs() < 1 << 40)
    }

    /// The slope of two parallel edges on both sides of the rows, if it is not zero: the polygon lies in that band.
    pub fn slope_of_band(&self) -> Option<i64> {
        let slopes = |side: i64| {
            self.forms().filter(move |form| form.rates[INNER] == side).map(move |form| -form.rates[OUTER] * side)
        };
        slopes(1).find(|&slope| slope != 0 && slopes(-1).any(|other| other == slope))
    }

    /// With `inner - slope × outer` for its second coordinate.
    pub fn sheared(mut self, slope: i64) -> Polygon {
        self.edges.iter_mut().for_each(|Edge { form, .. }| form.rates[OUTER] += slope * form.rates[INNER]);
        self
    }

    /// Over the whole polygon, by Fourier and Motzkin's elimination of the other coordinate.
    pub fn extent(&self, axis: usize) -> Option<Extent> {
        let other = 1 - axis;
        let with_sign = |sign: i64| self.forms().filter(move |form| form.rates[other].signum() == sign);
        let combined = with_sign(1).flat_map(|low| {
            with_sign(-1)
                .map(move |high| low.clone().times(-high.rates[other]).plus(high.clone().times(low.rates[other])))
        });
        let is_like = |own: &Affine, form: &Affine| {
            own.rates == form.rates
                && own.constant.abs() <= FEW_ITERATIONS
                && own.terms.iter().all(|(term, _)| form.terms.iter().any(|(its, _)| its == term))
        };
        let further = combined.filter(|form| !with_sign(0).any(|own| is_like(own, form)));
        Extent::of(with_sign(0).cloned().chain(further), axis)
    }

    /// Where the other coordinate has that value.
    pub fn section(&self, axis: usize, other: &Expr) -> Option<Extent> {
        Extent::of(self.forms().map(|form| form.at(1 - axis, &Affine::of_term(other))), axis)
    }

    fn forms(&self) -> impl Iterator<Item = &Affine> {
        self.edges.iter().map(|edge| &edge.form)
    }

    /// What an iteration must still test, if the outer loop stays and the inner coordinate runs over `columns`.
    pub fn test_within(&self, columns: &Extent) -> Expr {
        let rows = Extent::of(self.forms().take(self.edges_of_outer_loop).cloned(), OUTER);
        self.test_of(|form| {
            let rows = rows.iter().flat_map(|rows| rows.ends_against(form.rates[OUTER]));
            let corners = rows.flat_map(|row| {
                columns.ends_against(form.rates[INNER]).iter().map(move |column| form.at(OUTER, row).at(INNER, column))
            });
            !corners.into_iter().any(|least| least.is_never_negative())
        })
    }

    /// The same, if this coordinate runs over its section.
    pub fn test_in_sections(&self, axis: usize) -> Expr {
        self.test_of(|form| form.rates[axis].abs() != 1 && (form.rates[axis] != 0 || form.rates[1 - axis].abs() != 1))
    }

    fn test_of(&self, is_needed: impl Fn(&Affine) -> bool) -> Expr {
        let needed = self.edges.iter().filter(|edge| is_needed(&edge.form));
        needed.fold(Expr::bool(true), |all, edge| all.and(edge.test.clone()))
    }
}

/// The inner index, from the coordinates of a polygon that was [sheared](Polygon::sheared) by `slope`.
pub fn unsheared([outer, inner]: [VarId; 2], slope: i64, vars: &Vars) -> Expr {
    Affine::of_term(&vars.read(outer)).times(slope).plus(Affine::of_term(&vars.read(inner))).value()
}

/// The expressions of which `expr` is that extreme, in any spelling that moves with the `indices`.
pub fn operands_of(extreme: BinaryOp, expr: &Expr, indices: [VarId; 2], vars: &Vars) -> Vec<Expr> {
    let of = |part: &Expr| operands_of(extreme, part, indices, vars);
    let moves = |part: &Expr| indices.iter().any(|&index| part.mentions(index));
    match &expr.kind {
        _ if !expr.ty.is_int() || expr.ty.is_unsigned() => vec![expr.clone()],
        ExprKind::Binary(op, left, right) if *op == extreme => [of(left), of(right)].concat(),
        ExprKind::Select(test, then, otherwise)
            if moves(expr) && chosen_extreme(test, then, otherwise, vars) == Some(extreme) =>
        {
            [of(then), of(otherwise)].concat()
        }
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) if !moves(right) => {
            of(left).into_iter().map(|part| Expr::binary(*op, part, (**right).clone())).collect()
        }
        // Only the extreme itself is sure to fit a narrower type.
        ExprKind::Convert(inner) if inner.ty.is_int() && !inner.ty.is_unsigned() && expr.ty.size() >= 4 => {
            of(inner).into_iter().map(|part| part.to(inner.ty.common(expr.ty))).collect()
        }
        _ => vec![expr.clone()],
    }
}

/// `Min` or `Max`, if `test ? then : otherwise` is that.
fn chosen_extreme(test: &Expr, then: &Expr, otherwise: &Expr, vars: &Vars) -> Option<BinaryOp> {
    let ExprKind::Binary(op, left, right) = &test.kind else { return None };
    let (greater, less, ties) = match op {
        _ if !left.ty.is_int() || left.ty.is_unsigned() => return None,
        BinaryOp::Gt => (left, right, -1..=0),
        BinaryOp::Ge => (left, right, 0..=1),
        BinaryOp::Lt => (right, left, -1..=0),
        BinaryOp::Le => (right, left, 0..=1),
        _ => return None,
    };
    let gap = |a: &Expr, b: &Expr| a.clone().to(Type::LONG) - b.clone().to(Type::LONG);
    let follows = |chosen| constant_difference(&chosen, &gap(greater, less), vars).is_some_and(|by| ties.contains(&by));
    [(BinaryOp::Max, gap(then, otherwise)), (BinaryOp::Min, gap(otherwise, then))]
        .into_iter()
        .find_map(|(extreme, chosen)| follows(chosen).then_some(extreme))
}

impl Affine {
    fn of_term(term: &Expr) -> Affine {
        Affine { terms: vec![(term.clone(), 1)], ..Affine::default() }
    }

    fn plus(mut self, other: Affine) -> Affine {
        for (term, factor) in other.terms {
            match self.terms.iter_mut().find(|(known, _)| *known == term) {
                Some((_, known)) => *known += factor,
                None => self.terms.push((term, factor)),
            }
        }
        self.terms.retain(|(_, factor)| *factor != 0);
        let rates = [OUTER, INNER].map(|axis| self.rates[axis] + other.rates[axis]);
        Affine { rates, constant: self.constant + other.constant, ..self }
    }

    fn times(self, by: i64) -> Affine {
        let terms = self.terms.into_iter().filter(|_| by != 0).map(|(term, factor)| (term, factor * by)).collect();
        Affine { rates: self.rates.map(|rate| rate * by), terms, constant: self.constant * i128::from(by) }
    }

    /// With that value for one coordinate.
    fn at(&self, axis: usize, value: &Affine) -> Affine {
        let mut rest = self.clone();
        let rate = std::mem::take(&mut rest.rates[axis]);
        rest.plus(value.clone().times(rate))
    }

    fn is_never_negative(&self) -> bool {
        self.terms.is_empty() && self.constant >= 0
    }

    /// As a `long`. It must not move with a coordinate.
    fn value(&self) -> Expr {
        let (added, subtracted): (Vec<_>, Vec<_>) = self.terms.iter().partition(|(_, factor)| *factor > 0);
        let multiple = |(term, factor): &(Expr, i64)| Expr::long(factor.abs()) * term.clone().to(Type::LONG);
        let (constant, zero) = (Expr::literal(self.constant, Type::LONG), Expr::long(0));
        let (first, last) = if added.is_empty() { (constant, zero) } else { (zero, constant) };
        let sum = added.into_iter().fold(first, |sum, term| sum + multiple(term));
        subtracted
            .into_iter()
            .fold(sum, |sum, term| if sum.is_literal(0) { -multiple(term) } else { sum - multiple(term) })
            + last
    }
}

impl Extent {
    /// Steeper edges would need a division, and are left to a test.
    fn of(forms: impl Iterator<Item = Affine>, axis: usize) -> Option<Extent> {
        let (mut lower, mut upper) = (Vec::<Affine>::new(), Vec::new());
        for form in forms.filter(|form| form.rates[axis].abs() == 1) {
            let (side, ends) = (form.rates[axis], if form.rates[axis] > 0 { &mut lower } else { &mut upper });
            let end = form.at(axis, &Affine::default()).times(-side);
            let implies = |a: &Affine, b: &Affine| a.clone().plus(b.clone().times(-1)).times(side).is_never_negative();
            if !ends.iter().any(|known| implies(known, &end)) {
                ends.retain(|known| !implies(&end, known));
                ends.push(end);
            }
        }
        (!lower.is_empty() && !upper.is_empty()).then_some(Extent { lower, upper })
    }

    /// Those at which a multiple of the coordinate is least.
    fn ends_against(&self, rate: i64) -> &[Affine] {
        if rate > 0 { &self.lower } else { &self.upper }
    }

    /// A loop over it, with the label and the directives of `model`.
    pub fn counted(&self, model: &For, index: VarId, rises: bool, body: Vec<Stmt>, vars: &Vars) -> For {
        let [lower, upper] = [(&self.lower, BinaryOp::Max), (&self.upper, BinaryOp::Min)].map(|(ends, extreme)| {
            ends[1..].iter().fold(ends[0].value(), |all, end| Expr::binary(extreme, all, end.value()))
        });
        let (first, bound, step) = if rises { (lower, upper, 1) } else { (upper, lower, -1) };
        let (first, step) = (first.to(vars[index].ty), Expr::literal(step, vars[index].ty));
        For { index, first, bound, inclusive: true, step, rising: Some(rises), ..model.around(body) }
    }
}
