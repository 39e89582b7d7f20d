//! `private` and `firstprivate`: the variable gives way to a local copy.

use super::{Directive, sites};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::{Builder, Lowering};
use crate::ir::flow::Flow;
use crate::ir::{BinaryOp, Bounds, Dim, Expr, Order, Origin, Stmt, StmtKind, Type, Var, VarId, visit};

pub struct Copy {
    pub shared: VarId,
    /// The first and last subscript of each dimension.
    section: Vec<(Expr, Expr)>,
}

pub fn copies(lowering: &mut impl Lowering, directive: &Directive, clause: &str) -> Result<Vec<Copy>> {
    let mut copies = Vec::new();
    for variable in directive.variables(clause) {
        for shared in lowering.variables(variable)? {
            if matches!(lowering.builder().vars[shared].ty, Type::Struct { .. }) {
                let what = format!("a private copy of `{}`, whose address the region keeps,", variable.designator);
                return Err(unsupported(directive.span, what)
                    .at(&variable.designator)
                    .help("declare it inside the loop"));
            }
            let section = sites::section(lowering, variable, shared)?;
            match section.into_iter().map(|Bounds { first, last }| Some((first, last?))).collect() {
                Some(section) => copies.push(Copy { shared, section }),
                // A C pointer without a section: the clause is about the pointer, which regions never change.
                None if variable.section.is_empty() && lowering.builder().spelling.c_sections.is_some() => {}
                None => {
                    let message = format!("the size of `{}` is unknown, so it cannot be private", variable.designator);
                    return Err(error(directive.span, message)
                        .at(&variable.designator)
                        .help("name a section of it in the clause"));
                }
            }
        }
    }
    // The section of a private array is read before any private scalar has a value.
    copies.sort_by_key(|copy| !copy.section.is_empty());
    Ok(copies)
}

impl Copy {
    /// Gives each run of `body` its own.
    pub fn give_to(&self, body: &mut Vec<Stmt>, builder: &mut Builder) -> Option<VarId> {
        let is_addressed =
            builder.vars.addressed.contains(&self.shared) && visit::mentions(body).contains(&self.shared);
        if !is_addressed && !visit::writes(body).contains(&self.shared) {
            return None;
        }
        let shared = &builder.vars[self.shared];
        let extent = |(first, last): &(Expr, Expr)| {
            let length = last.clone() + Expr::int(1) - first.clone();
            length
                .constant()
                .map_or_else(|| Expr::binary(BinaryOp::Max, length, Expr::int(0)), |length| Expr::int(length.max(0)))
        };
        let bounds = self.section.iter().map(|bounds| (bounds.0.clone(), extent(bounds)));
        let own = Var {
            dims: Dim::packed_like(shared, bounds.collect()),
            origin: Origin::Local,
            member: None,
            ..shared.clone()
        };
        let own = builder.vars.add(own);
        builder.vars.addressed.extend(is_addressed.then_some(own));
        visit::rename(body, self.shared, own);
        builder.vars.rename_in_bounds(body, self.shared, own);
        for (choosers, _) in builder.invariants.iter_mut().filter(|(choosers, _)| choosers.contains(&self.shared)) {
            choosers.insert(own);
        }
        if builder.vars[own].is_array() || Flow::of(body).exposed.contains(&own) {
            body.insert(0, Stmt::new(builder.span, StmtKind::Declare(own)));
        }
        Some(own)
    }

    /// For a construct's clause. Gangs are not modelled, so where one loop alone uses the variable, each
    /// of its iterations gets a copy. Otherwise the region has one, and the analysis decides.
    pub fn give_to_region(&self, body: &mut Vec<Stmt>, is_initialised: bool, builder: &mut Builder) {
        let mut users = body.iter_mut().filter(|stmt| visit::mentions(stmt.alone()).contains(&self.shared));
        if let (Some(Stmt { kind: StmtKind::For(counted), .. }), None, false) =
            (users.next(), users.next(), is_initialised)
            && (counted.hints.blocks || !counted.hints.threads)
            && counted.hints.order == Order::Independent
            && counted.index != self.shared
        {
            self.give_to(&mut counted.body, builder);
            return;
        }
        let Some(own) = self.give_to(body, builder).filter(|&own| builder.vars[own].is_array()) else { return };
        visit::walk_mut(body, &mut |stmt| match &mut stmt.kind {
            StmtKind::For(counted)
                if counted.hints.order == Order::Independent && visit::writes(&counted.body).contains(&own) =>
            {
                counted.hints.order = Order::Analysed;
            }
            _ => {}
        });
        if is_initialised {
            body.insert(1, Stmt::copy_elements(builder.span, own, self.shared, &self.section, &mut builder.vars));
        }
    }
}
