//! Runs several loops of a band as one, whose trip gives theirs.

use crate::ir::{BinaryOp, Expr, For, Stmt, Type, Vars};
use crate::schedule::band::Band;
use crate::schedule::model::{MappedLoop, Shape};
use crate::schedule::trips::Trips;

pub struct Collapsed<'a> {
    /// The fastest first.
    members: Vec<&'a Trips>,
    /// Of the outermost, whose label it has.
    pub depth: usize,
    whole: Trips,
}

impl<'a> Collapsed<'a> {
    /// `None` if there are no `depths`.
    pub fn of(band: &'a Band, depths: &[usize], vars: &mut Vars) -> Option<Self> {
        let depth = *depths.iter().min()?;
        let members: Vec<&Trips> = depths.iter().map(|&depth| &band.loops[depth].trips).collect();
        let names: Vec<&str> = members.iter().rev().map(|member| vars[member.header.index].name.as_str()).collect();
        let name = names.join("_");
        let (index, trip) = (vars.local(&name, Type::LONG), vars.local(&format!("{name}_trip"), Type::LONG));
        let count = members.iter().rev().fold(Expr::long(1), |all, member| all * member.count.clone());
        let outermost = &band.loops[depth].trips;
        let header = For { index, ..outermost.header.clone() };
        let whole = Trips { span: outermost.span, header, trip, count, setup: Vec::new() };
        Some(Collapsed { members, depth, whole })
    }

    pub fn mapped(&self, shape: Shape) -> MappedLoop {
        let mut mapped = self.whole.mapped(shape);
        for inner in self.members.iter().filter(|member| member.header.label != mapped.label) {
            mapped.spans.extend([&inner.span].into_iter().chain(&inner.header.hints.fused));
            mapped.collapsed.push(inner.header.label);
        }
        mapped
    }

    pub fn wrap(&self, body: Vec<Stmt>, vars: &Vars) -> Stmt {
        let (mut stmts, mut rest) = (Vec::new(), vars.read(self.whole.trip));
        for (at, member) in self.members.iter().enumerate() {
            let is_slowest = at + 1 == self.members.len();
            let trip =
                if is_slowest { rest.clone() } else { Expr::binary(BinaryOp::Rem, rest.clone(), member.count.clone()) };
            stmts.push(Stmt::set(member.span, member.trip, trip, vars));
            rest = rest / member.count.clone();
        }
        stmts.extend(self.members.iter().fold(body, |body, member| member.iteration(body, vars)));
        self.whole.wrap(stmts, vars)
    }
}
