//! Arrays whose elements are known now. The device's code holds them, so they never move and nvcc can fold them.

use super::axes::{Axes, Bound, Value, element_count};
use super::constants::Part;
use super::references::{Home, Reference};
use super::types::FType;
use super::{Lowering, intrinsics, locals};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{BinaryOp, Dim, Expr, ExprKind, Function, Math, Origin, StmtKind, UnaryOp, Var, Vars};

/// A larger constant is an array like any other.
const MOST_ELEMENTS: i64 = 4096;

/// As gfortran works it out, which rounds each operation once. `None` for anything but arithmetic on constants.
fn literal(expr: &Expr, vars: &Vars) -> Option<Expr> {
    let real = |operand: &Expr| match literal(operand, vars)?.to(expr.ty).kind {
        ExprKind::Real(bits) => Some(f64::from_bits(bits)),
        _ => None,
    };
    let value = match &expr.kind {
        ExprKind::Load(table, subscripts) => {
            let Var { origin: Origin::Table(elements), dims, .. } = &vars[*table] else { return None };
            let term =
                |(at, dim): (&Expr, &Dim)| ((literal(at, vars)? - dim.lower.clone()) * dim.stride.clone()).constant();
            let offset: i64 = subscripts.iter().zip(dims).map(term).sum::<Option<i64>>()?;
            return elements.get(usize::try_from(offset).ok()?).cloned();
        }
        ExprKind::Select(condition, then, otherwise) => {
            return literal(if literal(condition, vars)?.is_literal(0) { otherwise } else { then }, vars);
        }
        _ if !expr.ty.is_real() => {
            let mut folded = expr.clone();
            folded
                .operands_mut()
                .into_iter()
                .try_for_each(|operand| literal(operand, vars).map(|known| *operand = known))?;
            return Some(Expr::literal(folded.constant()?.into(), expr.ty));
        }
        ExprKind::Real(bits) => f64::from_bits(*bits),
        ExprKind::Convert(inner) => match literal(inner, vars)? {
            Expr { kind: ExprKind::Real(bits), .. } => f64::from_bits(bits),
            whole => real(&whole)?,
        },
        ExprKind::Unary(UnaryOp::Negate, operand) => -real(operand)?,
        ExprKind::Call(Function::Math(Math::Sqrt), operand) => real(&operand[0])?.sqrt(),
        ExprKind::Binary(BinaryOp::Add, left, right) => real(left)? + real(right)?,
        ExprKind::Binary(BinaryOp::Sub, left, right) => real(left)? - real(right)?,
        ExprKind::Binary(BinaryOp::Mul, left, right) => real(left)? * real(right)?,
        ExprKind::Binary(BinaryOp::Div, left, right) => real(left)? / real(right)?,
        _ => return None,
    };
    value.is_finite().then(|| Expr::real(value, expr.ty))
}

/// In array element order. A scalar gives one.
pub fn known_elements(value: &Value, axes: &Axes, vars: &Vars) -> Option<Vec<Expr>> {
    let count = literal(&element_count(&value.extents), vars)?.constant().filter(|&count| count <= MOST_ELEMENTS)?;
    let flat = axes.flattened(value.clone());
    let element = |at: i64| {
        let (before, mut element) = axes.element(&flat, &[Expr::long(at)]);
        // These set the indices of implied loops.
        for stmt in before.iter().rev() {
            let StmtKind::Assign(place, value) = &stmt.kind else { return None };
            place.subscripts.is_empty().then(|| element.substitute(place.var, value))?;
        }
        literal(&element, vars)
    };
    (1..=count).map(element).collect()
}

/// A variable that has no storage until [`fill`] gives it some.
fn unfilled(lowering: &mut Lowering, name: &str, ty: FType, bounds: Vec<Bound>) -> Option<Reference> {
    let whole =
        Reference::of(name, Home::Local(lowering.variables.number()), ty, Symbol::unnamed(&lowering.site.scope));
    lowering.with_dimensions(whole, bounds).ok()
}

/// `None` unless there are as many `elements` as the bounds of `part` ask for.
fn fill(lowering: &mut Lowering, part: &Reference, elements: &[Expr]) -> Option<()> {
    let count = element_count(&lowering.extents(part).ok()?).constant()?;
    let (stored, vars) = (part.ty.storage()?, &mut lowering.builder.vars);
    (count == elements.len() as i64 && (1..=MOST_ELEMENTS).contains(&count)).then_some(())?;
    let elements = elements.iter().map(|element| literal(&element.clone().to(stored), vars)).collect::<Option<_>>()?;
    let var = vars.add(Var::new(part.name(), stored, Bound::packed(&part.declared), Origin::Table(elements)));
    lowering.variables.insert(part, var);
    Some(())
}

pub fn list_of(lowering: &mut Lowering, ty: FType, elements: &[Expr]) -> Option<Reference> {
    let list = unfilled(lowering, "list", ty, vec![Bound::from_one(Expr::int(elements.len() as i64))])?;
    fill(lowering, &list, elements).map(|()| list)
}

/// `None` unless it is a `parameter` that can be one.
pub fn table_for(lowering: &mut Lowering, symbol: &Symbol) -> Option<Reference> {
    let is_constant = symbol.entity.has(Attribute::Parameter) && !symbol.entity.shape.is_empty();
    lowering.builder.construct.filter(|_| is_constant)?;
    if !lowering.constants.tables.contains_key(symbol) {
        let outer = std::mem::replace(&mut lowering.constants.needs_values, true);
        let table = lowering.in_frame(&symbol.scope, None, |lowering| evaluated_table(lowering, symbol));
        lowering.constants.needs_values = outer;
        lowering.constants.tables.insert(symbol.clone(), table);
    }
    lowering.constants.tables[symbol].clone()
}

fn evaluated_table(lowering: &mut Lowering, symbol: &Symbol) -> Option<Reference> {
    let (ty, initial) = (lowering.symbol_type(symbol).ok()?, symbol.entity.initial.as_ref()?);
    let mut bounds = lowering.apart(|lowering| locals::explicit_bounds(lowering, symbol)).ok()?.1;
    let structures = match (&ty, initial) {
        (FType::Derived(_), Term::Constructor(_, items)) => Some(items),
        _ => None,
    };
    let shape = match structures {
        Some(items) => vec![Expr::int(items.len() as i64)],
        None => lowering.apart(|lowering| lowering.value(initial)).ok()?.1.extents,
    };
    for (at, bound) in bounds.iter_mut().enumerate() {
        bound.extent = bound.extent.take().or(shape.get(at).cloned());
    }
    let whole = unfilled(lowering, &symbol.entity.name, ty, bounds)?;
    for part in lowering.parts(&whole).ok()? {
        let extents = lowering.extents(&part).ok()?;
        let Some(items) = structures else {
            return elements_of(lowering, initial, &[], &extents)
                .and_then(|all| fill(lowering, &part, &all))
                .map(|()| whole);
        };
        let own = |item| elements_of(lowering, item, &part.members, &extents[whole.bounds.len()..]);
        let each: Vec<Vec<Expr>> = items.iter().map(own).collect::<Option<_>>()?;
        let interleaved = (0..each.first()?.len()).flat_map(|at| each.iter().map(move |own| own[at].clone()));
        fill(lowering, &part, &Vec::from_iter(interleaved))?;
    }
    Some(whole)
}

/// Of the component of a constant that `members` lead to, which has these extents.
fn elements_of(lowering: &mut Lowering, constant: &Term, members: &[Symbol], extents: &[Expr]) -> Option<Vec<Expr>> {
    let Some((member, further)) = members.split_first() else {
        let (stmts, value) = lowering.apart(|lowering| lowering.value(constant)).ok()?;
        let value = Value { extents: extents.to_vec(), ..value };
        return known_elements(&value, &lowering.axes, &lowering.builder.vars).filter(|_| stmts.is_empty());
    };
    let elsewhere = |lowering: &mut Lowering, Symbol { scope, entity }: &Symbol, members| {
        lowering.in_scope(scope, |lowering| elements_of(lowering, entity.initial.as_ref()?, members, extents))
    };
    match constant {
        Term::Name(name) => {
            let named = lowering.declared_symbol(name).filter(|named| named.entity.shape.is_empty())?;
            lowering.reading(Part::Value, &named, |lowering| Ok(elsewhere(lowering, &named, members))).ok()?
        }
        Term::Apply(ty, arguments) => {
            let Meaning::Type(definition) = lowering.library.resolve_type(lowering.scope(), ty.root()?)? else {
                return None;
            };
            let components = lowering.library.components(&definition);
            let names = Vec::from_iter(components.iter().map(|component| component.entity.name.as_str()));
            let given = intrinsics::in_order(lowering, &definition.name, &names, arguments).ok()?;
            match given[components.iter().position(|component| component == member)?] {
                Some(term) => elements_of(lowering, term, further, extents),
                None => elsewhere(lowering, member, further),
            }
        }
        _ => None,
    }
}

/// An integer that is read from a table at constant subscripts may decide bounds and dependences.
pub fn folded_if_known(vars: &Vars, element: Expr) -> Expr {
    let is_looked_up = element.ty.is_int() && element.var().is_some_and(|var| vars[var].is_table());
    is_looked_up.then(|| literal(&element, vars)).flatten().unwrap_or(element)
}
