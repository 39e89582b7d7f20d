//! Runs integer programs of the IR, and records each element that they touch.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

use super::programs::SCALARS;
use crate::ir::{
    BinaryOp, Expr, ExprKind, Function, Label, Place, Runtime, Stmt, StmtKind, Type, Use, VarId, Vars, text, visit,
};

/// How far a procedure goes along an axis that has no bounds.
const OPEN_AXIS: std::ops::RangeInclusive<i64> = -2..=5;

pub struct Program {
    pub text: String,
    pub body: Vec<Stmt>,
    pub vars: Vars,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    pub var: VarId,
    pub subscripts: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Iteration {
    pub label: Label,
    pub number: i64,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// The array that the statement names.
    pub array: VarId,
    pub cell: Cell,
    pub is_write: bool,
    pub statement: usize,
    /// Outermost first.
    pub iterations: Vec<Iteration>,
}

#[derive(Clone)]
pub struct Machine<'a> {
    program: &'a Program,
    /// A cell that is missing holds a small number that follows from the seed.
    pub memory: BTreeMap<Cell, i64>,
    seed: u64,
    /// Scalars that are other names for a cell.
    pub aliases: BTreeMap<VarId, Cell>,
    /// A scalar whose reads and writes are events too.
    watched: Option<VarId>,
    axis: i64,
    statement: usize,
    iterations: Vec<Iteration>,
    events: Vec<Event>,
}

impl Program {
    pub fn parse(text: String) -> Program {
        let (body, vars) = text::parse(&text);
        Program { text, body, vars }
    }

    pub fn var(&self, name: &str) -> VarId {
        self.vars.ids().find(|&var| self.vars[var].name == name).expect("a variable")
    }

    /// A machine in which the scalars of a random nest have values for which its loops mostly run.
    pub fn start(&self, random: &mut Rng) -> Machine<'_> {
        let mut machine = Machine::new(self, random.u64(..));
        for name in SCALARS {
            machine.memory.insert(Cell::scalar(self.var(name)), random.i64(-1..=5));
        }
        for (name, longest) in [("row", 7), ("plane", 40)] {
            machine.memory.insert(Cell::scalar(self.var(name)), random.i64(-1..=longest));
        }
        machine
    }
}

impl Cell {
    pub fn scalar(var: VarId) -> Cell {
        Cell { var, subscripts: Vec::new() }
    }
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, seed: u64) -> Self {
        let (memory, aliases, watched, axis, statement, iterations, events) = Default::default();
        Machine { program, memory, seed, aliases, watched, axis, statement, iterations, events }
    }

    pub fn watching(self, scalar: VarId) -> Self {
        Machine { watched: Some(scalar), ..self }
    }

    /// Runs the program, and returns what it has done to arrays.
    pub fn run(&mut self) -> Vec<Event> {
        let body = &self.program.body;
        let numbers =
            visit::all(body).into_iter().enumerate().map(|(at, stmt)| (std::ptr::from_ref(stmt), at)).collect();
        self.list(body, &numbers);
        std::mem::take(&mut self.events)
    }

    pub fn read(&self, cell: &Cell) -> i64 {
        let place =
            cell.subscripts.iter().fold(u64::from(cell.var.0), |sum, &at| sum.wrapping_mul(31).wrapping_add_signed(at));
        self.memory.get(cell).copied().unwrap_or_else(|| Rng::with_seed(self.seed ^ place).i64(0..4))
    }

    /// Returns the target of the jump that ends them.
    fn list(&mut self, stmts: &[Stmt], numbers: &HashMap<*const Stmt, usize>) -> Option<Label> {
        stmts.iter().find_map(|stmt| {
            self.statement = numbers[&std::ptr::from_ref(stmt)];
            self.statement(stmt, numbers).filter(|&target| stmt.label() != Some(target))
        })
    }

    fn statement(&mut self, stmt: &Stmt, numbers: &HashMap<*const Stmt, usize>) -> Option<Label> {
        match &stmt.kind {
            StmtKind::Assign(Place { var, subscripts }, value) => {
                let value = self.value(value);
                let cell = self.touch(*var, subscripts, true);
                self.memory.insert(cell, value);
            }
            StmtKind::If(condition, then, otherwise) => {
                let arm = if self.value(condition) != 0 { then } else { otherwise };
                return self.list(arm, numbers);
            }
            StmtKind::For(counted) => {
                let (index, first, step) =
                    (self.program.vars.read(counted.index), self.value(&counted.first), self.value(&counted.step));
                for number in 0.. {
                    self.memory.insert(Cell::scalar(counted.index), first + number * step);
                    if self.value(&counted.test(index.clone())) == 0 {
                        break;
                    }
                    self.iterations.push(Iteration { label: counted.label, number });
                    let jump = self.list(&counted.body, numbers);
                    self.iterations.pop();
                    if jump.is_some() {
                        return jump;
                    }
                }
            }
            StmtKind::Block(_, body) => return self.list(body, numbers),
            StmtKind::Leave(label) => return Some(*label),
            StmtKind::Effect(effect) => self.call(&effect.arguments[0]),
            other => panic!("{other:?} is not for this machine"),
        }
        None
    }

    /// Does about the least and the most that the reference allows: two elements in three, or all that it must.
    fn call(&mut self, argument: &Expr) {
        let ExprKind::Reference(var, subscripts, how) = &argument.kind else { panic!("no reference") };
        let mut ends = Vec::new();
        argument.walk(&mut |part| {
            ends.extend(
                matches!(part.kind, ExprKind::Call(Function::Axis(_), _))
                    .then(|| part.operands())
                    .into_iter()
                    .flatten(),
            )
        });
        let range = if let [least, greatest] = ends[..] { self.value(least)..=self.value(greatest) } else { OPEN_AXIS };
        let (is_sure, seed) = (*how == Use::Overwrite && !ends.is_empty(), (self.seed % 3) as i64);
        for is_write in
            [false, true].into_iter().filter(|&is_write| *how != if is_write { Use::Read } else { Use::Overwrite })
        {
            for axis in range.clone().filter(|axis| is_sure || (axis + seed) % 3 != 0) {
                self.axis = axis;
                self.touch(*var, subscripts, is_write);
            }
        }
    }

    /// Every pointer points into the array `held`.
    fn touch(&mut self, array: VarId, subscripts: &[Expr], is_write: bool) -> Cell {
        let subscripts: Vec<i64> = subscripts.iter().map(|subscript| self.value(subscript)).collect();
        if subscripts.is_empty() && self.watched != Some(array) {
            return self.aliases.get(&array).cloned().unwrap_or(Cell::scalar(array));
        }
        let cell = match self.program.vars[array].is_pointee() {
            true => Cell { var: self.program.var("held"), subscripts: vec![subscripts.iter().sum()] },
            false => Cell { var: array, subscripts },
        };
        let (statement, iterations) = (self.statement, self.iterations.clone());
        self.events.push(Event { array, cell: cell.clone(), is_write, statement, iterations });
        cell
    }

    pub fn value(&mut self, expr: &Expr) -> i64 {
        match &expr.kind {
            ExprKind::Var(var) => {
                let cell = self.touch(*var, &[], false);
                self.read(&cell)
            }
            ExprKind::Load(var, subscripts) => {
                let cell = self.touch(*var, subscripts, false);
                self.read(&cell)
            }
            ExprKind::Select(condition, then, otherwise) => {
                let arm = if self.value(condition) != 0 { then } else { otherwise };
                self.value(arm)
            }
            ExprKind::Binary(BinaryOp::And, left, right) => (self.value(left) != 0 && self.value(right) != 0).into(),
            ExprKind::Binary(BinaryOp::Or, left, right) => (self.value(left) != 0 || self.value(right) != 0).into(),
            ExprKind::Call(Function::Axis(_), _) => self.axis,
            ExprKind::Call(Function::Runtime(Runtime::Wide), same) => self.value(&same[0]),
            ExprKind::Call(Function::Runtime(Runtime::FloorDiv), pair) => {
                self.value(&pair[0]).div_euclid(self.value(&pair[1]))
            }
            _ => {
                let mut known = expr.clone();
                known
                    .operands_mut()
                    .into_iter()
                    .for_each(|operand| *operand = Expr::literal(self.value(operand).into(), operand.ty));
                known.to(Type::LONG).constant().expect("an operation on integers")
            }
        }
    }
}
