//! Lets a procedure that cannot be inlined end the program: it returns the number of the stop, and the region carries it out.
//!
//! Needs [`captures`](super::captures). Afterwards, unless all procedures that stop can be inlined, none of them stops, nor
//! prints right before a stop. Every call of one is followed by a test of its status.

use std::collections::BTreeSet;
use std::ops::Range;

use super::inline::Budget;
use crate::ir::{
    BinaryOp, Expr, Label, Origin, Parameter, ProcedureId, Stmt, StmtKind, Type, Use, VarId, Vars, calls, requests,
    structure, visit,
};

/// One body's variables for a stop that is on its way out: its number from 1, and the numbers that it prints.
struct Status {
    number: VarId,
    values: Vec<VarId>,
}

pub fn hand_back(body: &mut Vec<Stmt>, vars: &mut Vars) {
    let stopping = calls::reaching(&calls::reached(body, vars), vars, requests::stop);
    if stopping.is_empty() || Budget::of(body, vars).takes_all(&stopping) {
        return;
    }
    let mut endings: Vec<Vec<Stmt>> = Vec::new();
    for &id in &stopping {
        visit::lists_mut(&mut vars.procedure_mut(id).body, &mut |list| {
            endings.extend(ending(list).map(|at| list[at].to_vec()))
        });
    }
    // Only one stop is under way at a time, so they share the variables.
    let mut types: Vec<Type> = Vec::new();
    let slots: Vec<Vec<usize>> = endings.iter().map(|ending| slots_for(ending, &mut types)).collect();

    let mut numbers = (1..).zip(&slots);
    for &id in &stopping {
        let (status, end) = (Status::new(&types, Origin::Parameter, vars), vars.label());
        let mut own = std::mem::take(&mut vars.procedure_mut(id).body);
        visit::lists_mut(&mut own, &mut |list| {
            let Some((at, (number, slots))) = ending(list).and_then(|at| Some((at, numbers.next()?))) else { return };
            let left = status.set(number, &list[at.clone()], slots, end, vars);
            list.splice(at.start.., left);
        });
        status.test_after_calls(&mut own, &stopping, vars, |call| vec![Stmt::new(call.span, StmtKind::Leave(end))]);
        let procedure = vars.procedure_mut(id);
        procedure.body = structure::block(procedure.span, end, own);
        procedure.parameters.extend(status.all().map(|var| Parameter { var, reference: Some(Use::Update) }));
    }

    let status = Status::new(&types, Origin::Local, vars);
    let carry_out = |(number, (ending, slots)): (i64, (&Vec<Stmt>, &Vec<usize>))| {
        let (mut ending, mut slots) = (ending.clone(), slots.iter());
        let printed = ending.iter_mut().flat_map(Stmt::exprs_mut);
        printed.zip(&mut slots).for_each(|(value, &slot)| *value = vars.read(status.values[slot]));
        Stmt::when(ending[0].span, Expr::binary(BinaryOp::Eq, vars.read(status.number), Expr::int(number)), ending)
    };
    let stops: Vec<Stmt> = (1..).zip(endings.iter().zip(&slots)).map(carry_out).collect();
    status.test_after_calls(body, &stopping, vars, |_| stops.clone());
}

/// The list's first stop, with the statements that print right before it.
fn ending(list: &[Stmt]) -> Option<Range<usize>> {
    let stop = list.iter().position(|stmt| stmt.bodies().is_empty() && requests::stop(stmt.alone()))?;
    let prints = list[..stop].iter().rev().take_while(|stmt| stmt.as_effect().is_some_and(|effect| effect.prints()));
    Some(stop - prints.count()..stop + 1)
}

/// For each number that `ending` prints, its place among `types`, which grows where it must.
fn slots_for(ending: &[Stmt], types: &mut Vec<Type>) -> Vec<usize> {
    let mut taken = BTreeSet::new();
    let slot = |value: &Expr| {
        let free = (0..types.len()).find(|at| types[*at] == value.ty && !taken.contains(at)).unwrap_or(types.len());
        types.extend((free == types.len()).then_some(value.ty));
        taken.insert(free);
        free
    };
    ending.iter().flat_map(Stmt::exprs).map(slot).collect()
}

impl Status {
    fn new(types: &[Type], origin: Origin, vars: &mut Vars) -> Status {
        let values = types.iter().map(|&ty| vars.scalar("stop_value", ty, origin.clone())).collect();
        Status { number: vars.scalar("stop", Type::INT, origin), values }
    }

    fn all(&self) -> impl Iterator<Item = VarId> {
        [self.number].into_iter().chain(self.values.iter().copied())
    }

    /// What a procedure does in the place of `ending`.
    fn set(&self, number: i64, ending: &[Stmt], slots: &[usize], end: Label, vars: &Vars) -> Vec<Stmt> {
        let span = ending[0].span;
        let printed = ending.iter().flat_map(Stmt::exprs).zip(slots);
        let values = printed.map(|(value, &slot)| Stmt::set(span, self.values[slot], value.clone(), vars));
        let leave = [Stmt::set(span, self.number, Expr::int(number), vars), Stmt::new(span, StmtKind::Leave(end))];
        values.chain(leave).collect()
    }

    fn test_after_calls(
        &self,
        body: &mut Vec<Stmt>,
        stopping: &BTreeSet<ProcedureId>,
        vars: &Vars,
        if_stopped: impl Fn(&Stmt) -> Vec<Stmt>,
    ) {
        let is_in_region = matches!(vars[self.number].origin, Origin::Local);
        visit::lists_mut(body, &mut |list| {
            for mut stmt in std::mem::take(list) {
                let (span, mut test) = (stmt.span, None);
                if let StmtKind::Effect(call) = &mut stmt.kind
                    && call.procedure().is_some_and(|id| stopping.contains(&id))
                {
                    call.arguments.extend(self.all().map(|var| vars.whole(var, Use::Update)));
                    list.extend(
                        self.all().filter(|_| is_in_region).map(|var| Stmt::set(span, var, Expr::int(0), vars)),
                    );
                    test = Some(Stmt::when(span, vars.read(self.number), if_stopped(&stmt)));
                }
                list.extend([stmt].into_iter().chain(test));
            }
        });
    }
}
