//! Translates a loop whose lines pass through shared memory, or are loaded ahead.

use minijinja::{Value, context};

use super::cxx::{self, Holes, exprs};
use super::names::subscript_words;
use super::scope::Scope;
use crate::gpu::code::CountedLoop;
use crate::gpu::staging::{Elements, Line, StagedLoop};
use crate::ir::{BinaryOp, Place};
use crate::schedule::{self, Sharing};

impl Scope<'_> {
    pub fn staged_loop(&mut self, counted: &CountedLoop, staged: &StagedLoop) -> cxx::Stmt {
        let (holes, index) = (Holes::default(), counted.index);
        let range = exprs![self.unpromoted(&counted.first.clone().to(self.vars[index].ty)), self.count(&staged.trips)];
        let result = (!counted.declares_index).then(|| holes.put(self.object(index)));
        let parameter = self.declare(index, false);
        let own = match &staged.elements {
            Elements::InSharedMemory { sharing, bytes_of_a_thread, lines } => {
                let is_transposed = *sharing == Sharing::Transposed;
                let lines = self.lines(lines, &parameter.name, &holes);
                context! { is_transposed, buffer_bytes => bytes_of_a_thread, ..lines }
            }
            Elements::Prefetched(places) => {
                let addresses = cxx::runtime("addresses").call(places.iter().map(|place| self.place(place)).collect());
                let loads = self.names.declare(&self.symbols.users_names.avoided("loads"));
                context! { names => loads, addresses => holes.put(addresses) }
            }
        };
        let body = holes.put(self.block(&counted.body));
        self.staged.clear();
        let context = context! {
            result, body,
            threads => staged.threads,
            step => staged.step,
            index => holes.put(vec![parameter]),
            range => holes.put(range),
            ..own
        };
        cxx::Stmt::Block(vec![holes.fill("kernels/staged_loop.cu.j2", context)])
    }

    /// Declares them, and has their places printed by their names.
    fn lines(&mut self, all: &[Line], index: &str, holes: &Holes) -> Value {
        let names: Vec<String> = all.iter().map(|line| self.line_name(line, all)).collect();
        let declared = |(Line { schedule, .. }, name): (&Line, &String)| {
            context! { name, use => use_of(schedule), element => holes.put(self.place(&schedule.place)) }
        };
        let lines: Vec<Value> = all.iter().zip(&names).map(declared).collect();
        for (line, name) in all.iter().zip(&names) {
            for (place, shift) in &line.places {
                let (at, op) = (cxx::name(index), if *shift < 0 { BinaryOp::Sub } else { BinaryOp::Add });
                let at = if *shift == 0 { at } else { at.binary(op, shift.abs()) };
                self.staged.insert(place.clone(), cxx::name(name).index(at));
            }
        }
        let walker = self.names.declare(&self.symbols.users_names.avoided("Lines"));
        context! { lines, walker, names => holes.put(names.into_iter().map(cxx::name).collect::<Vec<_>>()) }
    }

    /// Lines of one array are told apart by their subscripts.
    fn line_name(&mut self, line: &Line, all: &[Line]) -> String {
        let Place { var, subscripts } = &line.schedule.place;
        let others = || all.iter().map(|other| &other.schedule.place).filter(|other| other.var == *var);
        let telling = subscripts.iter().enumerate().filter(|&(dim, at)| others().any(|it| it.subscripts[dim] != *at));
        let words = telling.filter_map(|(_, subscript)| subscript_words(subscript, self.vars));
        let name: Vec<String> = [self.vars[*var].name.clone(), "line".to_owned()].into_iter().chain(words).collect();
        self.names.declare(&self.symbols.users_names.avoided(&name.join("_")))
    }
}

/// The template arguments of `acc2cu::line`, without those that it assumes.
fn use_of(line: &schedule::Line) -> String {
    let flags = [(line.is_loaded, "loaded"), (line.is_stored, "stored"), (line.is_guarded, "guarded")];
    let flags: Vec<String> = flags.iter().filter(|(holds, _)| *holds).map(|(_, it)| format!("acc2cu::{it}")).collect();
    let reach = [(line.behind + line.ahead > 0, "behind", line.behind), (line.ahead > 0, "ahead", line.ahead)];
    let reach =
        reach.iter().filter(|(is_needed, ..)| *is_needed).map(|(_, name, count)| format!(", /* {name} */ {count}"));
    match reach.collect::<String>() {
        reach if reach.is_empty() && !line.is_stored => reach,
        reach => format!("<{}{reach}>", flags.join(" | ")),
    }
}
