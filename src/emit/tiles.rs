//! Fills the templates of kernels whose blocks stage their reads in shared memory.

use minijinja::{Value, context};

use super::cxx::{self, Declaration, exprs};
use super::kernel::Filler;
use super::launch::Launching;
use super::names::Own;
use super::scope::{Binding, Companion, Scope};
use crate::gpu::code::Stmt;
use crate::gpu::kernel::{Code, Kernel};
use crate::gpu::tiles::{Piece, Tiles};
use crate::ir::{BinaryOp, VarId};
use crate::schedule::{Axis, Corner, Definition, MappedLoop, StagedRead, Sweep};

/// What a piece may take: a carried variable, or the element of a staged read.
struct Operand {
    var: VarId,
    is_carried: bool,
    /// Of the object that has its value for each iteration.
    name: String,
}

impl Filler<'_> {
    /// The template's name, and what it takes.
    pub fn tiles(&mut self, tiles: &Tiles) -> (&'static str, Value) {
        let loops = &self.kernel.schedule.loops;
        let along = |axis| loops.iter().find(|mapped| mapped.shape.block_axis == Some(axis));
        let sides = [Axis::Y, Axis::X].map(|axis| along(axis).expect("a tile has two sides"));
        let [rows, columns] = sides.map(|side| self.scope.converted(&side.trips));
        let layer = along(Axis::Z).filter(|_| tiles.names_layer).map(|it| self.scope.declare(it.trip, false).name);
        let extents = self.holes.put(exprs![self.scope.own(Own::FirstBlock), rows, columns]);
        let (template, pieces) = match &tiles.sweep {
            Some((sweep, step)) => ("kernels/sweep.cu.j2", self.sweep(tiles, sweep, step, sides)),
            None => ("kernels/transpose.cu.j2", self.transpose(tiles, sides)),
        };
        (template, context! { layer, extents, ..pieces })
    }

    fn transpose(&mut self, tiles: &Tiles, sides: [&MappedLoop; 2]) -> Value {
        let (trips, panels) = (sides.map(|side| side.trip), self.panels(tiles));
        let read = |((_, fetch), panel): (&(_, Vec<Stmt>), &Operand)| {
            context! { name => &panel.name, ..self.lambda(&trips, &[], fetch) }
        };
        let reads: Vec<Value> = tiles.reads.iter().zip(&panels).map(read).collect();
        context! { reads, after => self.lambda(&trips, &Vec::from_iter(&panels), &tiles.after.stmts) }
    }

    fn sweep(&mut self, tiles: &Tiles, sweep: &Sweep, step: &Piece, [row, column]: [&MappedLoop; 2]) -> Value {
        let definitions = self.definitions(sweep);
        let carry =
            |&var: &VarId| Operand { var, is_carried: true, name: self.scope.name_companion(var, Companion::Part) };
        let mut operands: Vec<Operand> = sweep.carried.iter().map(carry).collect();
        let declared =
            |it: &Operand| context! { name => &it.name, type => self.scope.ty(self.scope.vars[it.var].ty).to_string() };
        let carried: Vec<Value> = operands.iter().map(declared).collect();
        operands.extend(self.panels(tiles));

        let read = |((read, fetch), panel): (&(&StagedRead, Vec<Stmt>), &Operand)| {
            let trips = [if read.by_row { row.trip } else { column.trip }, sweep.trip];
            let trips = if read.is_fixed { &trips[..1] } else { &trips };
            context! { name => &panel.name, kind => kind_of_panel(read, &self.scope), ..self.lambda(trips, &[], fetch) }
        };
        let reads: Vec<Value> = tiles.reads.iter().zip(&operands[carried.len()..]).map(read).collect();
        let (place, place_and_step) = ([row.trip, column.trip], [row.trip, column.trip, sweep.trip]);
        let mut piece = |piece: &Piece, trips: &[VarId]| {
            let trips = if trips.iter().any(|trip| piece.named.contains(trip)) { trips } else { &[] };
            let named: Vec<&Operand> = operands.iter().filter(|it| piece.named.contains(&it.var)).collect();
            let method = if piece.only_loads && !trips.is_empty() { "load" } else { "each" };
            (!piece.stmts.is_empty()).then(|| context! { method, ..self.lambda(trips, &named, &piece.stmts) })
        };
        let pieces = context! {
            domain => tiles.domain.as_ref().and_then(|domain| piece(domain, &place)),
            before => piece(&tiles.before, &place),
            step => sweep.product.is_none().then(|| piece(step, &place_and_step)),
            results => piece(&tiles.results, &place),
            after => piece(&tiles.after, &place),
        };
        let product = sweep.product.as_ref().map(|product| {
            let named = operands.iter().filter(|it| it.var == product.sum || !it.is_carried);
            let (holes, operands) = (self.holes, names(named.clone()));
            self.scope.nested(|scope| {
                let parameters: Vec<Declaration> = named.skip(1).map(|it| scope.declare(it.var, false)).collect();
                let factors = exprs![scope.exact(&product.of_row), scope.exact(&product.of_column)];
                context! { parameters => holes.put(parameters), factors => holes.put(factors), operands => holes.put(operands) }
            })
        });
        context! {
            carried, reads, product, definitions,
            sliced_sum => operands.iter().find(|it| sweep.sliced_sum == Some(it.var)).map(|it| &it.name),
            steps => self.holes.put(self.scope.converted(&sweep.trips)),
            has_parts => true,
            depth => sweep.size.depth,
            stages => sweep.size.stages,
            resident_tiles => sweep.size.resident_blocks,
            ..pieces
        }
    }

    fn definitions(&mut self, sweep: &Sweep) -> Value {
        let (scope, mut stmts) = (&mut self.scope, Vec::<cxx::Stmt>::new());
        for (var, definition) in &sweep.definitions {
            match definition {
                Definition::Value(value) => {
                    let value = scope.converted(&value.clone().simplified());
                    stmts.push(scope.declare(*var, true).equals(value).into());
                }
                &Definition::Corner(Corner { by_row, is_last }) => {
                    let (tile, [first, last]) =
                        (scope.own(Own::Tile), if by_row { ["top", "bottom"] } else { ["left", "right"] });
                    scope.bind(
                        *var,
                        Binding::Value(if is_last { tile.method(last, Vec::new()) } else { tile.member(first) }),
                    );
                }
            }
        }
        self.holes.put(stmts)
    }

    fn panels(&mut self, tiles: &Tiles) -> Vec<Operand> {
        let panel = |(read, _): &(&StagedRead, _)| {
            let is_alone = tiles.reads.iter().filter(|(other, _)| other.array == read.array).count() == 1;
            let name = self.scope.name_companion(if is_alone { read.array } else { read.element }, Companion::Panel);
            Operand { var: read.element, is_carried: false, name }
        };
        tiles.reads.iter().map(panel).collect()
    }

    /// Its parameters, its body, and the operands that it is called with.
    fn lambda(&mut self, trips: &[VarId], operands: &[&Operand], body: &[Stmt]) -> Value {
        let holes = self.holes;
        self.scope.nested(|scope| {
            let mut parameters: Vec<Declaration> = trips.iter().map(|&trip| scope.declare(trip, false)).collect();
            for operand in operands {
                let declared = scope.declare(operand.var, false);
                let ty = if operand.is_carried { declared.ty.clone().reference() } else { declared.ty.clone() };
                parameters.push(Declaration { ty, ..declared });
            }
            context! {
                parameters => holes.put(parameters),
                body => holes.put(scope.block(body)),
                operands => (!operands.is_empty()).then(|| holes.put(names(operands.iter().copied()))),
            }
        })
    }
}

impl Kernel<'_> {
    /// The runtime's class for its slices.
    pub fn kind_of_slices(&self) -> &'static str {
        if matches!(self.code, Code::Tiled(_)) { "TileSlices" } else { "Slices" }
    }
}

impl Launching<'_, '_> {
    /// Declares the size of the tiles, and returns the kernel's `instance` for it.
    pub fn choose_part(&mut self, parts: &[i64], instance: impl Fn(&i64) -> cxx::Expr) -> cxx::Expr {
        let along = |axis| self.launch.grid.iter().find(|along| along.axis == axis);
        let mut arguments =
            exprs![self.scope.own(Own::Region), cxx::Expr::List(parts.iter().map(|&it| it.into()).collect())];
        arguments
            .extend([Axis::Y, Axis::X, Axis::Z].into_iter().filter_map(along).map(|it| self.scope.count(&it.trips)));
        let steps = self.kernel.schedule.slicing.iter().map(|slicing| self.scope.count(&slicing.trips));
        arguments.extend(steps.map(|steps| cxx::runtime("TileSlices::most").call(vec![steps])));
        let chosen = self.define("int", Own::Part, cxx::runtime("best_part").call(arguments));
        let (last, others) = parts.split_last().expect("a tile has a size");
        others
            .iter()
            .rfold(instance(last), |rest, part| chosen.clone().binary(BinaryOp::Eq, *part).select(instance(part), rest))
    }
}

fn names<'a>(operands: impl Iterator<Item = &'a Operand>) -> Vec<cxx::Expr> {
    operands.map(|operand| cxx::name(&operand.name)).collect()
}

/// The runtime's function that makes it. Finding the strides of an array that is checked could fail the check.
fn kind_of_panel(read: &StagedRead, scope: &Scope) -> String {
    let side = if read.by_row { "by_row" } else { "by_column" };
    if read.is_fixed {
        return format!("fixed_panel<acc2cu::{side}>");
    }
    let contiguity = if read.along_steps { "along_steps" } else { "along_edge" };
    let is_even = read.is_even && !scope.is_checked(read.array);
    format!("panel<acc2cu::{side}, acc2cu::{contiguity}{}>", if is_even { "" } else { ", acc2cu::uneven" })
}
