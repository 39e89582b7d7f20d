//! Arguments whose variable, type or subscript comes from a module that acc2cu has not compiled.
//!
//! Only gfortran knows their ranks, so the host code asks it whether it would copy them. Nothing can name their
//! elements either. An elemental subroutine, which takes any type and rank, lists them for the runtime instead.

use std::ops::Range;

use super::arguments::{Argument, Finder, StandIn, indices_around, subscript_lists};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::callees::Callee;
use crate::front::fortran::resolve::intrinsics::{is_array_intrinsic, is_intrinsic};
use crate::front::fortran::resolve::names::{Meaning, Symbol, is_well_known_module};
use crate::front::fortran::syntax::declarations::Space;
use crate::front::fortran::syntax::tokens::{self, inside, is_dense, is_name, is_range, items, with_depths};
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::Type;

pub struct Foreign {
    /// gfortran copies it only if one of them holds.
    pub causes: Vec<Cause>,
    /// Otherwise it may be the result of a function.
    is_variable: bool,
    /// Of the array that may stand in for it.
    pub rank: usize,
}

pub struct Cause {
    pub test: String,
    pub watch: Watch,
}

/// What to do where nothing stands in for the argument.
pub enum Watch {
    /// The elements of this array hold those of the argument.
    Elements(String),
    Anywhere,
    /// The cause is too unlikely to stop a program for it.
    Nothing,
}

/// `statements` in a block where their intrinsics have their own meanings, unless `text` has other uses for the names.
fn with_intrinsics(text: &str, statements: Vec<String>) -> Vec<String> {
    let is_in = |text: &str, name: &str| {
        let words = tokens::split(text);
        (0..words.len()).any(|at| words[at] == name && !words[..at].ends_with(&["%"]))
    };
    let mut names = vec!["is_contiguous", "shape", "storage_size", "ubound"];
    names.retain(|name| !is_in(text, name) && statements.iter().any(|statement| is_in(statement, name)));
    if names.is_empty() {
        return statements;
    }
    [vec!["block".to_owned(), format!("intrinsic {}", names.join(", "))], statements, vec!["end block".to_owned()]]
        .concat()
}

/// It evaluates nothing. Unlike `rank`, it also takes the result of a function.
fn is_array(value: &str) -> String {
    format!("ubound(shape({value}), 1) > 0")
}

impl Foreign {
    /// Statements that tell the `section` whether gfortran may copy `text`.
    pub fn asking(&self, text: &str, section: &str) -> Vec<String> {
        let ask = |cause: &Cause| format!("if ({}) {section}%may_be_copied = .true.", cause.test);
        let first = format!("{section}%may_be_copied = .false.");
        with_intrinsics(text, [first].into_iter().chain(self.causes.iter().map(ask)).collect())
    }

    /// Statements that point `copy` at its elements.
    pub fn packing(&self, text: &str, section: &str, copy: &str, may_change: bool) -> Vec<String> {
        let may_be_result = if self.is_variable { ".false.".to_owned() } else { is_array(text) };
        let shape = if self.rank == 1 { format!("{section}%extents(:1)") } else { format!("shape({text}, 8)") };
        let statements = vec![
            format!("{section}%may_be_result = {may_be_result}"),
            format!("call acc2cu_list({text})"),
            format!("call acc2cu_pack_listed({section}, storage_size({copy}, 8) / 8, {}_4)", u8::from(may_change)),
            format!("call acc2cu_point({section}%copy, {copy}, {shape})"),
        ];
        with_intrinsics(text, statements)
    }

    /// `start` is the statement that starts a watch, of what has been listed or else of everything.
    pub fn watching(&self, text: &str, start: &str) -> Vec<String> {
        let mut statements = Vec::new();
        for Cause { test, watch } in self.causes.iter().filter(|cause| !matches!(cause.watch, Watch::Nothing)) {
            statements.push(format!("{}if ({test}) then", if statements.is_empty() { "" } else { "else " }));
            statements.extend(match watch {
                Watch::Elements(array) => {
                    vec![format!("call acc2cu_list({array})"), format!("if (acc2cu_listed_count() > 0) {start}")]
                }
                _ => vec![start.to_owned()],
            });
        }
        statements.extend((!statements.is_empty()).then(|| "end if".to_owned()));
        with_intrinsics(text, statements)
    }

    /// For a place where its subscripts may be evaluated only later, or never.
    pub fn leave_unevaluated(&mut self) {
        for Cause { watch, .. } in self.causes.iter_mut().filter(|cause| matches!(cause.watch, Watch::Elements(_))) {
            *watch = Watch::Anywhere;
        }
    }
}

/// Where each name of `a(i)%b%c(j)` stands. `None` if `tokens` are anything else.
fn part_starts(tokens: &[&str]) -> Option<Vec<usize>> {
    let (mut starts, mut at) = (Vec::new(), 0);
    loop {
        tokens.get(at).filter(|word| is_name(word))?;
        starts.push(at);
        at += 1 + inside(&tokens[at + 1..]).map_or(0, |list| list.len() + 2);
        match tokens.get(at) {
            None => return Some(starts),
            Some(&"%") => at += 1,
            Some(_) => return None,
        }
    }
}

impl Finder<'_, '_> {
    /// Whether the declaration of the variable's first name, or of a type on the way to its last, is not at hand.
    fn is_foreign(&self, variable: &[&str]) -> bool {
        let (library, reader) = (self.code.library, self.reader());
        if let Some(known) = reader.designator(variable) {
            let is_number = || self.type_of(&known.last).is_some_and(|ty| ty.storage().is_some());
            return known.space == Space::Host
                && known.length < variable.len()
                && library.definition_of(&known.last).is_none()
                && !is_number();
        }
        let module = match library.resolve(self.scope, variable[0]) {
            _ if self.code.enclosing.is_alias(variable[0]) => return true,
            Some(Meaning::Foreign(module)) => Some(module),
            Some(_) => None,
            None if is_intrinsic(variable[0]) || is_array_intrinsic(variable[0]) => None,
            None => library.missing_module(self.scope, variable[0]),
        };
        module.is_some_and(|module| !is_well_known_module(&module))
    }

    fn may_be_vector(&self, subscript: &[&str]) -> bool {
        let Some(known) = self.reader().whole(subscript) else {
            return !is_range(subscript)
                && (self.is_vector(subscript) || (part_starts(subscript).is_some() && self.is_foreign(subscript)));
        };
        known.rank == 1 && matches!(self.type_of(&known.last), Some(FType::Number(Type::Int { .. })))
    }

    /// Whether evaluating the subscripts once more might have an effect.
    fn may_call(&self, variable: &[&str]) -> bool {
        let is_call = |at: usize| {
            let name = variable[at];
            is_name(name)
                && variable.get(at + 1) == Some(&"(")
                && !(is_intrinsic(name) || is_array_intrinsic(name) || self.code.library.is_array(self.scope, name))
        };
        with_depths(variable).enumerate().any(|(at, (depth, _))| depth > 0 && is_call(at))
    }

    /// `dummies` are those that it may go to.
    pub(super) fn foreign_argument(
        &self,
        all: &[&str],
        place: Range<usize>,
        callee: &Callee,
        dummies: &[Symbol],
    ) -> Option<Argument> {
        let (actual, reader) = (&all[place.clone()], self.reader());
        let last = *part_starts(actual)?.last()?;
        let (is_foreign, text) = (self.is_foreign(actual), actual.concat());
        let is_known = !is_foreign && reader.whole(actual).is_some_and(|known| known.space == Space::Host);
        let dummies: Vec<&Symbol> = dummies.iter().filter(|dummy| !dummy.entity.shape.is_empty()).collect();
        let needs_original = |dummy: &&Symbol| dummy.entity.is_held_apart() || dummy.entity.space() != Space::Host;
        if !(is_foreign || is_known)
            || (dummies.is_empty() && !callee.is_implicit())
            || dummies.iter().any(needs_original)
            || self.code.enclosing.has_device_address(actual)
        {
            return None;
        }

        let subscripts = inside(&actual[last + 1..]).map(items).unwrap_or_default();
        let has_range = subscripts.iter().any(|subscript| is_range(subscript));
        let is_variable = is_known || subscripts.is_empty() || has_range;
        let is_in_implied_loop = indices_around(all, place.start).iter().any(|index| actual.contains(index));
        let is_repeatable = !is_in_implied_loop && !self.may_call(actual);
        let cause = |test: String, array: &[&str], can_be_listed: bool| Cause {
            test,
            watch: if can_be_listed && is_repeatable { Watch::Elements(array.concat()) } else { Watch::Anywhere },
        };
        let is_array = |part: &[&str]| is_array(&part.concat());
        let mut causes = Vec::new();
        // A string is no array to `is_contiguous`, and no region takes one.
        let types: Vec<Option<FType>> = dummies.iter().map(|dummy| self.type_of(dummy)).collect();
        if !types.is_empty() && types.iter().all(|ty| matches!(ty, Some(FType::Text))) {
            return None;
        }

        let parent = &actual[..last.saturating_sub(1)];
        if is_foreign && !parent.is_empty() && reader.whole(parent).is_none_or(|known| known.rank > 0) {
            causes.push(cause(is_array(parent), parent, true));
        }
        let vectors: Vec<&[&str]> = subscript_lists(actual).flatten().filter(|it| self.may_be_vector(it)).collect();
        match is_variable {
            true => causes.extend(vectors.iter().map(|vector| cause(is_array(vector), actual, true))),
            false => causes.extend((!vectors.is_empty()).then(|| cause(is_array(actual), actual, false))),
        }
        let is_optional = dummies.iter().any(|dummy| dummy.entity.has(Attribute::Optional));
        let needs_no_gaps = match callee.is_opaque {
            true => has_range && !is_dense(&subscripts),
            false => dummies.iter().all(|dummy| dummy.entity.has(Attribute::Contiguous)) && !dummies.is_empty(),
        };
        if is_foreign && is_variable && needs_no_gaps && is_repeatable && (has_range || !is_optional) {
            causes.push(cause(format!(".not. is_contiguous({text})"), actual, true));
        }

        let can_stand_in = !is_in_implied_loop && (!is_optional || has_range);
        let stand_in = self.stand_in_for(callee, &dummies, &types).filter(|_| can_stand_in);
        // Its shape takes a second evaluation, and the copy of a function's result would lack allocatable components.
        let is_derived = matches!(types.first(), Some(Some(FType::Derived(_))));
        let stand_in =
            stand_in.filter(|(_, rank)| (*rank == 1 || is_variable && is_repeatable) && (is_variable || !is_derived));
        if is_foreign && stand_in.is_some() && (is_derived || self.code.enclosing.is_alias(actual[0])) {
            // It may be polymorphic, or another name for a component of an array.
            causes.push(Cause { test: is_array(actual), watch: Watch::Nothing });
        }
        if causes.is_empty() || !callee.may_reach_directive(self.code.library) {
            return None;
        }
        let (stand_in, rank) = stand_in.map_or((None, 0), |(stand_in, rank)| (Some(stand_in), rank));
        Some(Argument {
            tokens: place,
            text,
            elements: None,
            foreign: Some(Foreign { causes, is_variable, rank }),
            stand_in,
            tests: Vec::new(),
            may_change: !dummies.iter().all(|dummy| dummy.entity.has(Attribute::IntentIn)),
        })
    }

    /// With its rank, if the dummies tell what the argument is.
    fn stand_in_for(&self, callee: &Callee, dummies: &[&Symbol], types: &[Option<FType>]) -> Option<(StandIn, usize)> {
        let ([dummy], [Some(ty)]) = (dummies, types) else { return None };
        let entity = &dummy.entity;
        if entity.is_polymorphic() || entity.has_assumed_rank {
            return None;
        }
        let is_sequence = entity.has_explicit_shape() && !callee.may_be_generic();
        Some((self.stand_in(ty)?, if is_sequence { 1 } else { entity.shape.len() }))
    }
}
