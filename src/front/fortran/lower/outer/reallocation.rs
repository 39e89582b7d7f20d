//! An assignment in a region may give an allocatable its shape. Only the host can allocate, so it does that first.

use crate::diagnostic::Result;
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::{Bound, at_least_zero};
use crate::front::fortran::lower::references::{HostVariable, Inquiry, Reference};
use crate::ir::{BinaryOp, Expr, ExprKind, Host, Origin, Stmt, StmtKind, Type, UnaryOp, VarId, VarSet, Vars, visit};

/// An assignment to a whole allocatable.
pub struct Reallocation {
    /// The host's name for it.
    designator: String,
    /// What the region reads of it: its parts, its bounds, and whether it is allocated.
    vars: VarSet,
    /// The lower bound and the extent that each dimension must have.
    bounds: Vec<(Expr, Expr)>,
    /// The condition under which the region stops, since it would have to allocate.
    misfit: Expr,
    /// It has a device copy for as long as it is allocated.
    is_mirrored: bool,
}

/// In the host's words.
pub struct Allocation {
    pub designator: String,
    /// `None` if the assignment always runs.
    pub guard: Option<String>,
    /// The lower bound and the extent of each dimension.
    pub bounds: Vec<(String, String)>,
    pub is_mirrored: bool,
}

/// What the host does for the assignments of one region.
#[derive(Default)]
pub struct Preparation {
    pub allocations: Vec<Allocation>,
    /// Whether those that it cannot prepare need no new storage.
    pub fits: Vec<Expr>,
}

/// Stops the region unless `target` has these extents. Those of a scalar value are empty.
pub fn reallocate(lowering: &mut Lowering, target: &Reference, lowers: &[Expr], extents: &[Expr]) -> Result<()> {
    let options = lowering.library.environment.options;
    if options.keeps_allocations || extents.len() != target.bounds.len() {
        return Ok(());
    }
    let own = lowering.extents(target)?;
    let differing: Vec<_> = own.iter().zip(extents).filter(|(own, new)| own != new).collect();
    if differing.is_empty() && !own.is_empty() {
        return Ok(());
    }
    // Only the host's own variable can be allocated before the region.
    lowering.instances.need_variable(target);
    let has_storage =
        if lowering.site.is_kernel { Expr::bool(true) } else { lowering.inquire(target, Inquiry::HasStorage)? };
    let fits = differing.into_iter().fold(has_storage.clone(), |all, (own, new)| {
        all.and(Expr::binary(BinaryOp::Eq, own.clone(), at_least_zero(new.clone())))
    });
    let designator = target.text();
    let message =
        format!("this assignment would allocate '{designator}' anew, which a region cannot do; allocate it first");
    lowering.builder.require(fits.clone(), message);
    if let Some(HostVariable { import: None, symbol, .. }) = target.host()
        && target.address.is_none()
        && !target.on_device
        && target.row.is_none()
    {
        let described = target.bounds.iter().flat_map(Bound::exprs);
        let mut vars = lowering.vars_of(target)?;
        vars.extend(described.chain([&has_storage]).flat_map(Expr::reads));
        let lower = |at: usize| lowers.get(at).cloned().unwrap_or(Expr::int(1));
        let bounds = extents.iter().enumerate().map(|(at, extent)| (lower(at), extent.clone())).collect();
        let is_mirrored = target.members.is_empty() && symbol.is_mirrored() && !options.managed;
        lowering.outer.reallocations.push(Reallocation { designator, vars, bounds, misfit: !fits, is_mirrored });
    }
    Ok(())
}

/// The host can allocate for an assignment that is the first use of its variable, if what decides the shape and
/// whether the assignment runs is known before the region.
pub fn prepare_allocations(lowering: &Lowering) -> Preparation {
    let (body, vars) = (&lowering.builder.stmts, &lowering.builder.vars);
    // The host's value of a scalar is stale too if the device has a copy of it.
    let clauses = || lowering.site.placing.iter().flat_map(|directive| &directive.clauses);
    let is_placed = |host: &Host| {
        host.is_declared
            || clauses().flat_map(|clause| &clause.variables).any(|named| named.designator == host.designator)
    };
    let mut written = visit::writes(body);
    written.extend(vars.ids().filter(|&var| !vars[var].is_array() && vars[var].host().is_some_and(is_placed)));
    let text = |expr: &Expr| (!lowering.is_changed_by(expr, &written)).then(|| host_text(expr, vars))?;
    let mut preparation = Preparation::default();
    for assignment in &lowering.outer.reallocations {
        let bounds =
            assignment.bounds.iter().map(|(lower, extent)| Some((text(lower)?, text(&at_least_zero(extent.clone()))?)));
        let is_own = assignment.bounds.iter().any(|(_, extent)| !extent.reads().is_disjoint(&assignment.vars));
        let guard = assignment
            .guard(body, vars)
            .filter(|_| !is_own)
            .and_then(|guard| if guard.is_literal(1) { Some(None) } else { text(&guard).map(Some) });
        match (guard, bounds.collect::<Option<Vec<_>>>()) {
            (Some(guard), Some(bounds)) => {
                let (designator, is_mirrored) = (assignment.designator.clone(), assignment.is_mirrored);
                preparation.allocations.push(Allocation { designator, guard, bounds, is_mirrored });
            }
            _ => preparation.fits.extend(text(&assignment.misfit).map(|_| !assignment.misfit.clone())),
        }
    }
    preparation
}

impl Reallocation {
    /// The condition under which `stmts` reach the assignment. `None` if the old value may be needed before or by it.
    fn guard(&self, stmts: &[Stmt], vars: &Vars) -> Option<Expr> {
        let at = stmts.iter().position(|stmt| !visit::mentions(stmt.alone()).is_disjoint(&self.vars))?;
        visit::escapes(&stmts[..at]).is_empty().then_some(())?;
        match &stmts[at].kind {
            StmtKind::If(condition, ..) if *condition == self.misfit => {
                let own = stmts[at + 1..].iter().take_while(|stmt| stmt.span == stmts[at].span).count();
                let stored = &visit::writes(&stmts[at + 1..=at + own]) & &self.vars;
                // A scalar keeps the storage that it has.
                let is_fresh = self.bounds.is_empty() || visit::reads(&stmts[at + 1..=at + own]).is_disjoint(&stored);
                is_fresh.then(|| Expr::bool(true))
            }
            StmtKind::If(condition, then, otherwise) if condition.reads().is_disjoint(&self.vars) => {
                let taken = self.guard(then, vars).map(|inner| condition.clone().and(inner));
                taken.or_else(|| Some((!condition.clone()).and(self.guard(otherwise, vars)?)))
            }
            StmtKind::For(counted) if counted.control_reads().is_disjoint(&self.vars) => {
                Some(counted.test(counted.first.clone()).and(self.guard(&counted.body, vars)?))
            }
            StmtKind::Effect(call) => {
                let procedure = call.procedure().map(|id| &vars[id]).filter(|procedure| !procedure.is_recursive)?;
                self.guard(&procedure.body, vars)
            }
            _ => None,
        }
    }
}

/// An integer or logical expression as Fortran, if the host can evaluate it at the directive.
fn host_text(expr: &Expr, vars: &Vars) -> Option<String> {
    use BinaryOp::*;
    let named =
        |var: VarId| vars[var].host().filter(|host| host.import.is_none() && !host.on_device && !host.is_optional);
    let text = |operand: &Expr| host_text(operand, vars);
    Some(match (&expr.kind, expr.constant()) {
        _ if expr.ty.limits().is_none() => return None,
        (_, Some(value)) if expr.ty == Type::Bool => if value == 0 { ".false." } else { ".true." }.to_owned(),
        (_, Some(value @ 0..=0x7fff_ffff)) => value.to_string(),
        (_, Some(value)) => format!("({value}_8)"),
        (ExprKind::Var(var), _) => match vars[*var].origin {
            Origin::Extent(array, at) => format!("size({}, {}, 8)", named(array)?.designator, at + 1),
            _ if named(*var)?.has_no_address => format!("({})", named(*var)?.designator),
            _ => named(*var)?.designator.clone(),
        },
        (ExprKind::Convert(inner), _) if inner.ty == Type::Bool => format!("merge(1, 0, {})", text(inner)?),
        (ExprKind::Convert(inner), _) if expr.ty != Type::Bool || inner.var().is_some() => text(inner)?,
        (ExprKind::Unary(UnaryOp::Negate, inner), _) => format!("(-{})", text(inner)?),
        (ExprKind::Unary(UnaryOp::Not, inner), _) => format!("(.not. {})", text(inner)?),
        (ExprKind::Binary(op @ (Min | Max), left, right), _) => {
            format!("{}(int({}, 8), int({}, 8))", if *op == Min { "min" } else { "max" }, text(left)?, text(right)?)
        }
        (ExprKind::Binary(op, left, right), _) if left.ty != Type::Bool || matches!(op, And | Or) => {
            let ops = [Add, Sub, Mul, Div, Eq, Ne, Lt, Le, Gt, Ge, And, Or];
            let (_, sign) =
                ops.iter().zip("+ - * / == /= < <= > >= .and. .or.".split(' ')).find(|&(known, _)| known == op)?;
            format!("({} {sign} {})", text(left)?, text(right)?)
        }
        _ => return None,
    })
}
