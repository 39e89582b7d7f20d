//! Fills the templates of scans and wavefronts.

use minijinja::{Value, context};

use super::cxx::{self, Declaration, exprs};
use super::kernel::Filler;
use super::names::Own;
use super::scope::{Binding, Companion};
use crate::gpu::code::Stmt;
use crate::gpu::kernel::{Accumulator, Parameter};
use crate::ir::{Place, VarId};
use crate::schedule::{Field, Reach, Skew, Strips, Sweeping, Window};

impl Filler<'_> {
    pub fn scan(&mut self, accumulator: &Accumulator, terms: &[Stmt], kept: &[VarId], body: &[Stmt]) -> Value {
        let (mapped, holes) = (&self.kernel.schedule.loops[0], self.holes);
        let (scope, inputs) = (&mut self.scope, &self.kernel.schedule.inputs);
        let is_flag = |field: &&Field| !inputs.contains(&field.var);
        // The values from before the loop count as a new start.
        let flag = |field: &Field| scope.declare(field.var, false).equals(cxx::Expr::from(true)).into();
        let flags = holes.put(accumulator.fields.iter().filter(is_flag).map(flag).collect::<Vec<cxx::Stmt>>());
        let (partial, members) = self.partial(&self.names.running, accumulator);
        let (scope, mut reset, mut resume) = (&mut self.scope, Vec::<cxx::Stmt>::new(), Vec::<cxx::Stmt>::new());
        for (field, member) in accumulator.fields.iter().zip(members) {
            reset.push(scope.object(field.var).assign(scope.converted(&field.identity)).into());
            resume.push(scope.object(field.var).assign(scope.own(Own::Preceding).member(member)).into());
        }
        let keep = |&var: &VarId| {
            let declared = scope.declare(var, false);
            scope.bind(var, Binding::Value(cxx::name(&declared.name).index(scope.own(Own::Part))));
            holes.put(vec![declared])
        };
        let kept: Vec<Value> = kept.iter().map(keep).collect();
        let part = (!kept.is_empty()).then(|| cxx::Type::named("int").declare(scope.own_name(Own::Part)));
        let position: Vec<Declaration> = [scope.declare(mapped.trip, false)].into_iter().chain(part).collect();
        let preceding = cxx::Type::named(&self.names.running).declare(scope.own_name(Own::Preceding));
        let arguments = exprs![
            scope.converted(&mapped.trips),
            scope.own(Own::Initial),
            scope.own(Own::ScanStatus),
            scope.own(Own::TermOf)
        ];
        context! {
            partial, flags, kept,
            per_thread => mapped.shape.per_thread,
            arguments => holes.put(arguments),
            iteration => holes.put([position.clone(), vec![preceding]].concat()),
            position => holes.put(position),
            reset => holes.put(reset),
            resume => holes.put(resume),
            terms => self.piece(terms),
            body => self.piece(body),
        }
    }

    pub fn wavefront(&mut self, sweeping: &Sweeping, centres: &[Place], iteration: &[Stmt]) -> Value {
        let (loops, scope, holes) = (&self.kernel.schedule.loops, &mut self.scope, self.holes);
        let Strips { layers, rows, steps, skew: Skew { shear, layer_lag, row_lag }, .. } = sweeping.strips;
        let trips = loops.iter().map(|mapped| scope.converted(&mapped.trips)).collect::<Vec<_>>();
        let arguments = holes.put([exprs![scope.own(Own::Progress)], trips].concat());
        let names: Vec<String> =
            sweeping.windows.iter().map(|it| scope.name_companion(it.array, Companion::Tile)).collect();
        let carried: Vec<cxx::Stmt> =
            sweeping.carried.iter().map(|&var| scope.declare(var, false).zeroed().into()).collect();
        let position: Vec<Declaration> = loops.iter().map(|mapped| scope.declare(mapped.trip, false)).collect();
        let windows = sweeping.windows.iter().zip(centres).zip(&names);
        let windows: Vec<Value> = windows.map(|((window, centre), name)| self.window(window, centre, name)).collect();
        context! {
            layers, rows, steps, shear, layer_lag, row_lag, arguments, windows,
            loops => loops.len(),
            shape => self.scope.symbols.file.claim(&format!("{}_shape", self.names.function)),
            carried => holes.put(carried),
            names => holes.put(names.iter().map(cxx::name).collect::<Vec<_>>()),
            position => holes.put(position),
            iteration => self.piece(iteration),
        }
    }

    /// Binds the window's neighbours as well.
    fn window(&mut self, window: &Window, centre: &Place, name: &str) -> Value {
        let (scope, holes, rank) = (&mut self.scope, self.holes, self.kernel.schedule.loops.len());
        let array = scope.storage.holder(window.array);
        let is_checked = self.kernel.parameters.iter().find_map(|parameter| match *parameter {
            Parameter::MappedElements { array: mapped, is_checked } if mapped == array => Some(is_checked),
            _ => None,
        });
        // Taking its address is no access, so it has no check. The window checks the elements that iterations use.
        let centre = match scope.speculated(&centre.read(scope.vars)) {
            cxx::Expr::Call(_, mut arguments) if is_checked.is_some() => arguments.swap_remove(1),
            element => element,
        };
        let checks = scope.own(Own::Checks);
        let element = |offset: Vec<cxx::Expr>| match is_checked {
            Some(true) => cxx::name(name).method("checked", [vec![checks.clone()], offset].concat()),
            _ => cxx::name(name).call(offset),
        };
        for neighbour in &window.neighbours {
            let offset: Vec<cxx::Expr> = neighbour.offset.iter().map(|&along| along.into()).collect();
            scope.bind(neighbour.value, Binding::Value(element(offset.clone())));
            let mark = Binding::Value(cxx::name(name).method("is_stored", offset));
            neighbour.is_stored.into_iter().for_each(|var| scope.bind(var, mark.clone()));
        }
        let along = |reach: &Option<Reach>| match reach {
            Some(Reach { least, greatest }) => cxx::runtime(cxx::instance("Reach", &[least, greatest])),
            None => cxx::runtime("Fixed"),
        };
        let mut arguments = exprs![cxx::runtime(format!("Stores::{}", window.stores))];
        arguments.extend(window.reach[3 - rank..].iter().map(along));
        let bounds =
            is_checked.map(|_| holes.put(exprs![scope.object(array), scope.companion(array, Companion::Mapped)]));
        context! { name, bounds, layout => holes.put(arguments), centre => holes.put(centre.address()) }
    }
}

/// For the comment on a wavefront's kernel. `from_end` is 1 for its innermost loop.
pub fn placement(strips: &Strips, from_end: usize) -> String {
    match from_end {
        1 => format!("in order in each thread, which waits for other blocks every {} steps", strips.steps),
        2 => format!("on threads, in strips of {} rows", strips.rows),
        _ if strips.is_batch => "on blocks, with strips of their own for each iteration".to_owned(),
        _ => format!("on threads, in strips of {} layers", strips.layers),
    }
}
