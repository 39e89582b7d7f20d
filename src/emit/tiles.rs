//! Fills the templates of kernels whose blocks stage their reads in shared memory.

use minijinja::{Value, context};

use super::cxx::{self, Declaration, exprs};
use super::kernel::Filler;
use super::names::Own;
use super::scope::{Binding, Companion};
use crate::gpu::code::Stmt;
use crate::gpu::tiles::Tiles;
use crate::ir::VarId;
use crate::schedule::{Axis, StagedRead};

impl Filler<'_> {
    /// The template's name, and what it takes.
    pub fn tiles(&mut self, tiles: &Tiles) -> (&'static str, Value) {
        let (scope, holes, schedule) = (&mut self.scope, self.holes, self.kernel.schedule);
        let along = |axis| schedule.loops.iter().find(|mapped| mapped.shape.block_axis == Some(axis));
        let [row, column] = [Axis::Y, Axis::X].map(|axis| match along(axis) {
            Some(mapped) => scope.declare(mapped.trip, false),
            None => cxx::Type::named("long").declare(scope.own_name(Own::OnlyRow)),
        });
        let [rows, columns] =
            [Axis::Y, Axis::X].map(|axis| along(axis).map_or(1.into(), |it| scope.converted(&it.trips)));
        let [height, width] = [Axis::Y, Axis::X].map(|axis| along(axis).map_or(1, |mapped| mapped.shape.width));
        let layer = along(Axis::Z).filter(|_| tiles.names_layer).map(|mapped| scope.declare(mapped.trip, false).name);
        let sweep = tiles.sweep.as_ref().map(|(sweep, _)| *sweep);
        let step_trip = sweep.map(|sweep| scope.declare(sweep.trip, false));
        let carry = |&var: &VarId| {
            let declared = scope.declare(var, false);
            let own_part = cxx::name(&declared.name).index(scope.own(Own::PartY)).index(scope.own(Own::PartX));
            scope.bind(var, Binding::Value(own_part));
            holes.put(vec![declared])
        };
        let carried: Vec<Value> = sweep.iter().flat_map(|sweep| &sweep.carried).map(carry).collect();

        let elements: Vec<Declaration> =
            tiles.reads.iter().map(|(read, _)| scope.declare(read.element, false)).collect();
        let panels: Vec<String> =
            tiles.reads.iter().map(|(read, _)| scope.name_companion(read.element, Companion::Panel)).collect();
        let staged = |((read, fetch), name): (&(&StagedRead, Vec<Stmt>), &String)| {
            let parameters = match step_trip.clone() {
                Some(step) => vec![if read.by_row { row.clone() } else { column.clone() }, step],
                None => vec![row.clone(), column.clone()],
            };
            let (parameters, fetch) = (holes.put(parameters), holes.put(scope.block(fetch)));
            context! { name, parameters, fetch, by_row => read.by_row, along_steps => read.along_steps }
        };
        let reads: Vec<Value> = tiles.reads.iter().zip(&panels).map(staged).collect();
        let in_part = [Own::PartY, Own::PartX].map(|own| cxx::Type::named("int").declare(scope.own_name(own)));
        let place: Vec<Declaration> = in_part.into_iter().filter(|_| sweep.is_some()).chain([row, column]).collect();
        let common = context! {
            layer, reads, carried, height, width,
            extents => holes.put(exprs![scope.own(Own::FirstBlock), rows, columns]),
            place => holes.put(place.clone()),
            place_with_elements => holes.put(place.into_iter().chain(step_trip).chain(elements).collect::<Vec<_>>()),
            panels => holes.put(panels.into_iter().map(cxx::name).collect::<Vec<_>>()),
            before => self.piece(&tiles.before),
            after => self.piece(&tiles.after),
        };
        let Some((sweep, step)) = &tiles.sweep else { return ("kernels/transpose.cu.j2", common) };
        let steps = holes.put(self.scope.converted(&sweep.trips));
        let of_sweep = context! { steps, step => self.piece(step), depth => sweep.depth, has_parts => sweep.part > 1 };
        ("kernels/sweep.cu.j2", context! { ..of_sweep, ..common })
    }
}
