//! A nest as the cost model sees it: loops that hold so many operations, and references that move through memory.

use std::collections::{BTreeMap, HashSet};

use super::card::Card;
use crate::analysis::accesses::{Access, Accesses, Stride, constant_difference};
use crate::ir::{
    BinaryOp, Expr, ExprKind, For, Function, Label, Math, ProcedureId, Stmt, StmtKind, Type, VarId, VarSet, Vars,
    calls, visit,
};
use crate::source::Span;

/// Guesses, for a counted loop whose bounds come from data and for a loop that is not counted.
const TRIPS_FROM_DATA: f64 = 32.0;
const UNCOUNTED_TRIPS: f64 = 16.0;
/// In operations of their type.
const DIVISION: f64 = 12.0;
const ELEMENTARY_FUNCTION: f64 = 30.0;
const COMPLEX_OPERATION: f64 = 4.0;
/// To count and to test.
const INSTRUCTIONS_A_TRIP: f64 = 2.0;

/// Loops and open lengths are named by their places in these lists.
#[derive(Default)]
pub struct Outline {
    /// In the order of the source, so the first is the nest itself.
    pub loops: Vec<Loop>,
    pub by_label: BTreeMap<Label, usize>,
    pub references: Vec<Reference>,
    pub open_lengths: Vec<OpenLength>,
}

/// A copy of a loop has another label, but the same place and index.
#[derive(Clone, Copy)]
pub struct LoopName {
    pub label: Label,
    pub index: Option<VarId>,
    pub span: Span,
}

impl LoopName {
    pub fn of(stmt: &Stmt) -> Option<LoopName> {
        let label = stmt.label().filter(|_| matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..)))?;
        Some(LoopName { label, index: stmt.as_for().map(|counted| counted.index), span: stmt.span })
    }
}

pub struct Loop {
    pub label: Label,
    pub index: Option<VarId>,
    pub span: Span,
    pub length: Length,
    /// Its length differs from one iteration of the loops around it to the next.
    pub is_uneven: bool,
    /// Of one iteration, without the loops inside it. So are the next two.
    pub instructions: f64,
    pub references: Vec<usize>,
    /// nvcc can start the loads of several iterations at once.
    pub overlaps_iterations: bool,
    pub inner: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Length {
    Known(f64),
    /// A part of one of the open lengths.
    Open {
        number: usize,
        part: f64,
    },
}

/// A length that only the run knows. Loops whose lengths differ by a constant share it.
pub struct OpenLength {
    reach: Expr,
    step: Expr,
    /// The size of an array bounds it.
    pub most: Option<i64>,
}

/// The accesses of one loop's body to one array that move through it in the same way.
pub struct Reference {
    pub array: VarId,
    pub is_write: bool,
    pub element_bytes: f64,
    /// Of different elements.
    pub count: f64,
    /// Of different rows, which share no lines.
    pub rows: f64,
    /// Of different parts of the array, as in `u[0][j][i]` and `u[1][j][i]`.
    pub planes: f64,
    /// The loops along which it moves.
    pub moves: Vec<Move>,
    /// Data decide its element anew in each iteration.
    pub is_gather: bool,
    /// Each thread has its own copy of the array.
    pub is_local: bool,
    pub array_bytes: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub along: usize,
    pub stride: Stride,
}

impl Outline {
    pub fn of(nest: &Stmt, accesses: &Accesses, card: &Card, vars: &Vars) -> Outline {
        let (outline, of_procedures, sources, writes) = Default::default();
        let mut reader = Reader { outline, accesses, card, vars, of_procedures, sources, writes };
        for callee in calls::reached(nest.alone(), vars) {
            let instructions = reader.instructions_of_all(&vars[callee].body);
            reader.of_procedures.insert(callee, instructions);
        }
        reader.add_loop(nest, &mut Vec::new());
        reader.add_references();
        reader.outline
    }
}

struct Reader<'a> {
    outline: Outline,
    accesses: &'a Accesses,
    card: &'a Card,
    vars: &'a Vars,
    /// The instructions of one call.
    of_procedures: BTreeMap<ProcedureId, f64>,
    /// For each loop: its statement, and what it writes.
    sources: Vec<&'a Stmt>,
    writes: Vec<VarSet>,
}

impl<'a> Reader<'a> {
    fn add_loop(&mut self, stmt: &'a Stmt, around: &mut Vec<usize>) {
        let (Some(label), number) = (stmt.label(), self.outline.loops.len()) else { return };
        self.sources.push(stmt);
        self.writes.push(visit::writes(stmt.alone()));
        let counted = stmt.as_for();
        let (length, is_uneven) = counted.map_or((Length::Known(UNCOUNTED_TRIPS), true), |it| self.length(it, around));
        let body = stmt.bodies()[0];
        let overlaps_iterations = counted.is_some() && !visit::has_loop(body) && visit::escapes(body).is_empty();
        self.outline.by_label.insert(label, number);
        self.outline.loops.push(Loop {
            label,
            index: counted.map(|counted| counted.index),
            span: stmt.span,
            length,
            is_uneven,
            instructions: INSTRUCTIONS_A_TRIP,
            references: Vec::new(),
            overlaps_iterations,
            inner: Vec::new(),
        });
        around.push(number);
        self.add_statements(body, number, around);
        around.pop();
    }

    /// A warp often takes both ways of a branch, so both count.
    fn add_statements(&mut self, stmts: &'a [Stmt], owner: usize, around: &mut Vec<usize>) {
        for stmt in stmts.iter().filter(|stmt| !stmt.as_for().is_some_and(|counted| counted.hints.is_recovery)) {
            self.outline.loops[owner].instructions += self.instructions_of(stmt);
            if matches!(stmt.kind, StmtKind::For(_) | StmtKind::Repeat(..)) {
                let number = self.outline.loops.len();
                self.outline.loops[owner].inner.push(number);
                self.add_loop(stmt, around);
            } else {
                stmt.bodies().into_iter().for_each(|body| self.add_statements(body, owner, around));
            }
        }
    }

    /// With whether it is uneven.
    fn length(&mut self, counted: &For, around: &[usize]) -> (Length, bool) {
        let step = counted.step.constant().filter(|&step| step != 0).map(|step| step as f64);
        let reach = counted.limit() - counted.first.clone().to(Type::LONG);
        let fixed = |reach: &Expr| constant_difference(reach, &Expr::long(0), self.vars);
        if let Some((reach, step)) = fixed(&reach).zip(step) {
            return (Length::Known(((reach as f64 / step).floor() + 1.0).max(1.0)), false);
        }
        let most = self.most_trips(counted);
        let at_most = |trips: f64| most.map_or(trips, |most| trips.min(most as f64 / 2.0));
        let varying = &counted.control_reads() & &self.writes[0];
        if around.is_empty() || varying.is_empty() {
            return (self.open_length(reach, &counted.step, most), false);
        }
        // In a triangle, the loop is empty at one end of an outer one.
        let is_side_of_triangle = |outer: &&usize| {
            let Some(outer) = self.sources[**outer].as_for().filter(|it| varying.contains(&it.index)) else {
                return false;
            };
            [outer.first.clone(), outer.limit()].into_iter().any(|end| {
                let mut there = reach.clone();
                there.substitute(outer.index, &end.to(self.vars[outer.index].ty));
                fixed(&there).is_some()
            })
        };
        let is_index = |var: &VarId| around.iter().any(|&outer| self.outline.loops[outer].index == Some(*var));
        let length = match around.iter().find(is_side_of_triangle).map(|&outer| self.outline.loops[outer].length) {
            Some(Length::Known(trips)) => Length::Known(trips / 2.0),
            Some(Length::Open { number, part }) => Length::Open { number, part: part / 2.0 },
            None if !reach.has_load() && varying.iter().all(is_index) => self.open_length(reach, &counted.step, most),
            None => Length::Known(at_most(TRIPS_FROM_DATA)),
        };
        (length, true)
    }

    /// A loop is no longer than a dimension that it, or a loop inside it, always walks along.
    fn most_trips(&self, counted: &For) -> Option<i64> {
        let always = self.accesses.inside(counted.label).iter().filter(|access| !access.is_conditional);
        let dims = always.flat_map(|access| access.place.subscripts.iter().zip(&self.vars[access.place.var].dims));
        let walked = dims.filter(|(at, _)| at.unwidened().var() == Some(counted.index));
        let extents = walked.filter_map(|(_, dim)| dim.extent.as_ref()?.constant());
        // Old programs declare a dummy array of any size as `a(1)`.
        extents.chain(self.accesses.most_trips(counted, self.vars)).filter(|&most| most > 1).min()
    }

    fn open_length(&mut self, reach: Expr, step: &Expr, most: Option<i64>) -> Length {
        let known = &mut self.outline.open_lengths;
        let is_alike = |it: &OpenLength| {
            it.step.unwidened() == step.unwidened()
                && (it.reach == reach || constant_difference(&it.reach, &reach, self.vars).is_some())
        };
        let number = known.iter().position(is_alike).unwrap_or_else(|| {
            known.push(OpenLength { reach, step: step.clone(), most });
            known.len() - 1
        });
        known[number].most = known[number].most.into_iter().chain(most).min();
        Length::Open { number, part: 1.0 }
    }

    /// Without the statements inside it.
    fn instructions_of(&self, stmt: &Stmt) -> f64 {
        let callee = stmt.as_effect().and_then(|effect| effect.procedure());
        let own: f64 = stmt.exprs().into_iter().map(|expr| self.operations(expr)).sum();
        own + callee.map_or(0.0, |callee| self.call(callee))
    }

    /// A recursive call counts for nothing.
    fn call(&self, callee: ProcedureId) -> f64 {
        self.of_procedures.get(&callee).copied().unwrap_or(0.0)
    }

    fn instructions_of_all(&self, stmts: &[Stmt]) -> f64 {
        let with_bodies = |stmt: &Stmt| {
            let trips = match &stmt.kind {
                StmtKind::For(counted) => counted.constant_trips().map_or(TRIPS_FROM_DATA, |trips| trips as f64),
                StmtKind::Repeat(..) => UNCOUNTED_TRIPS,
                _ => 1.0,
            };
            let inside: f64 = stmt.bodies().into_iter().map(|body| self.instructions_of_all(body)).sum();
            1.0 + self.instructions_of(stmt) + trips * inside
        };
        stmts.iter().map(with_bodies).sum::<f64>().min(f64::from(u32::MAX))
    }

    /// nvcc turns most of a subscript's arithmetic into one addition, which counts with the access.
    fn operations(&self, expr: &Expr) -> f64 {
        let own = match &expr.kind {
            ExprKind::Load(..) | ExprKind::Reference(..) => return 0.0,
            ExprKind::Call(Function::Procedure(callee), _) => self.call(*callee),
            ExprKind::Call(Function::Math(Math::Sqrt | Math::Rsqrt), _) => DIVISION * self.slots(expr.ty),
            ExprKind::Call(Function::Math(function), _) if !function.is_exact() => {
                ELEMENTARY_FUNCTION * self.slots(expr.ty)
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) if divisor.constant().is_none() => {
                DIVISION * self.slots(expr.ty)
            }
            ExprKind::Binary(_, operand, _) => self.slots(operand.ty),
            ExprKind::Unary(..) | ExprKind::Select(..) | ExprKind::Call(..) => 1.0,
            _ => 0.0,
        };
        own + expr.operands().into_iter().map(|operand| self.operations(operand)).sum::<f64>()
    }

    fn slots(&self, ty: Type) -> f64 {
        match ty {
            Type::Complex { bytes } => COMPLEX_OPERATION * self.slots(Type::Real { bytes }),
            Type::DOUBLE => Card::slots(self.card.double_lanes),
            Type::FLOAT => Card::slots(self.card.float_lanes),
            _ => (ty.size() as f64 / 4.0).max(1.0),
        }
    }

    fn add_references(&mut self) {
        let (mut groups, mut elements, mut rows) = (BTreeMap::new(), HashSet::new(), HashSet::new());
        let mut planes = HashSet::new();
        for access in &self.accesses.all {
            let numbers = access.loops.iter().map(|label| self.outline.by_label.get(label).copied());
            let numbers: Vec<usize> = numbers.flatten().collect();
            let moves = self.moves(access, &numbers);
            // What does not change in a loop is kept in a register while that runs.
            let Some(owner) = moves.last().map(|last| last.along).or(numbers.first().copied()) else { continue };
            let (array, is_write) = (access.place.var, access.is_write);
            let number = *groups.entry((owner, array, is_write, moves.clone())).or_insert_with(|| {
                self.outline.loops[owner].references.push(self.outline.references.len());
                self.outline.references.push(Reference::of(access, moves, self.accesses, self.vars));
                self.outline.references.len() - 1
            });
            let (subscripts, fastest) = (&access.place.subscripts, self.vars[array].fastest_dim());
            let row: Vec<&Expr> = subscripts.iter().enumerate().filter(|it| it.0 != fastest).map(|it| it.1).collect();
            let plane: Vec<&Expr> = row.iter().copied().filter(|at| at.reads().is_disjoint(&self.writes[0])).collect();
            let reference = &mut self.outline.references[number];
            reference.count += f64::from(elements.insert((number, subscripts)));
            reference.planes += f64::from(planes.insert((number, plane)));
            reference.rows += f64::from(rows.insert((number, row)));
        }
    }

    /// `numbers` are those of the loops around the access.
    fn moves(&self, access: &Access, numbers: &[usize]) -> Vec<Move> {
        let read: VarSet = access.place.subscripts.iter().flat_map(Expr::reads).collect();
        let is_affine = self.accesses.is_affine(access);
        let mut moves: Vec<Move> = Vec::new();
        for &along in numbers.iter().rev() {
            let changes = |vars: &VarSet| !vars.is_disjoint(&self.writes[along]);
            // As the rows of a sparse matrix do.
            let starts_elsewhere = |inner: &Move| {
                let first = self.sources[inner.along].as_for().map(|counted| &counted.first);
                let is_index = |var| numbers.iter().any(|&outer| self.outline.loops[outer].index == Some(var));
                first.is_some_and(|first| changes(&first.reads()) && !first.reads().into_iter().all(is_index))
            };
            let stride = match self.accesses.stride(access, self.outline.loops[along].label, self.vars) {
                // The analysis knows no stride along a loop that is not counted.
                _ if self.sources[along].as_for().is_none() && !changes(&read) => Stride::Zero,
                Stride::Zero if moves.iter().any(starts_elsewhere) => Stride::Far,
                Stride::Zero if is_affine || !changes(&read) => Stride::Zero,
                Stride::Zero if self.accesses.is_indirect(access) => Stride::Far,
                Stride::Zero => Stride::Near,
                stride => stride,
            };
            moves.extend((stride != Stride::Zero).then_some(Move { along, stride }));
        }
        moves.reverse();
        moves
    }
}

impl Reference {
    fn of(access: &Access, moves: Vec<Move>, accesses: &Accesses, vars: &Vars) -> Reference {
        let array = &vars[access.place.var];
        let element_bytes = array.ty.size() as f64;
        let elements = array.element_count().and_then(|count| count.constant()).filter(|&count| count > 1);
        Reference {
            array: access.place.var,
            is_write: access.is_write,
            element_bytes,
            count: 0.0,
            rows: 0.0,
            planes: 0.0,
            is_gather: accesses.is_indirect(access) && moves.last().is_some_and(|last| last.stride == Stride::Far),
            moves,
            is_local: array.host().is_none() && !array.is_pointee(),
            array_bytes: elements.map(|count| count as f64 * element_bytes),
        }
    }
}
