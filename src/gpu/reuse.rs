//! Lets two variables of one name be one in the emitted code, where the second would otherwise need a number.

use std::collections::{BTreeMap, HashMap};

use super::code::{Initial, Stmt};
use crate::ir::{Expr, Place, Type, VarId, VarSet, Vars};

/// The constants in scope whose values would come out the same if they were computed again.
#[derive(Default)]
pub struct KnownValues {
    /// All that the function changes.
    pub changing: VarSet,
    /// Innermost last.
    constants: Vec<(VarId, Expr)>,
}

/// The scalars that one list of statements has declared.
pub struct Declared<'a> {
    vars: &'a Vars,
    /// How many of the known values come from the lists around it.
    outer_values: usize,
    /// By name and type: the latest variable, and the place of its declaration among the statements.
    latest: HashMap<(&'a str, Type), (VarId, usize)>,
    /// The last of the IR's statements that needs each variable.
    last_use: BTreeMap<VarId, usize>,
}

impl<'a> Declared<'a> {
    pub fn new(vars: &'a Vars, known: &KnownValues, last_use: BTreeMap<VarId, usize>) -> Self {
        Declared { vars, outer_values: known.constants.len(), latest: HashMap::new(), last_use }
    }

    /// Adds the definition of `var` by the IR's statement `at`.
    pub fn define(
        &mut self,
        var: VarId,
        at: usize,
        initial: Initial,
        is_const: bool,
        known: &mut KnownValues,
        stmts: &mut Vec<Stmt>,
    ) {
        let vars = self.vars;
        let key = |var: VarId| (vars[var].name.as_str(), vars[var].ty);
        let is_fixed = |value: &&Expr| !value.has_load() && !vars.may_change(&value.reads(), &known.changing);
        let value =
            if let Initial::Value(value) = &initial { Some(value).filter(|_| is_const).filter(is_fixed) } else { None };
        let equal =
            value.and_then(|value| known.constants.iter().find(|(other, its)| key(*other) == key(var) && its == value));
        if let Some(&(other, _)) = equal {
            self.pass_on(other, var);
            return stmts.push(Stmt::Alias { var, of: other });
        }
        let is_dead = |&(earlier, _): &(VarId, usize)| self.last_use[&earlier] < at;
        match (self.latest.get(&key(var)).copied().filter(is_dead), initial.clone()) {
            (Some((earlier, place)), Initial::Value(value)) => {
                if let Stmt::Let { is_const, .. } = &mut stmts[place] {
                    *is_const = false;
                }
                known.constants.retain(|(other, _)| *other != earlier);
                self.pass_on(earlier, var);
                stmts.extend([Stmt::Alias { var, of: earlier }, Stmt::Assign(Place::scalar(var), value)]);
            }
            _ => {
                known.constants.extend(value.map(|value| (var, value.clone())));
                self.latest.insert(key(var), (var, stmts.len()));
                stmts.push(Stmt::Let { var, initial, is_const });
            }
        }
    }

    /// Keeps `owner` alive for as long as `user` is.
    fn pass_on(&mut self, owner: VarId, user: VarId) {
        let until = self.last_use[&user];
        self.last_use.entry(owner).and_modify(|last| *last = until.max(*last));
    }

    pub fn close(self, known: &mut KnownValues) {
        known.constants.truncate(self.outer_values);
    }
}
