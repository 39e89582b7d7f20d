//! Arguments that gfortran would copy with code of its own, which the runtime cannot see. The callee's regions would
//! miss their device copies, so the runtime packs them instead, and only if they have gaps.
//!
//! Where nothing can stand in for an argument, the runtime watches it: if it is on the device, and the callee's
//! directives look for data that is not, the program stops.

mod arguments;
mod elements;
mod foreign;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use super::HostCode;
use super::changes::pieces;
use crate::front::fortran::resolve::designators::Designator;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Construct, Scope};
use crate::front::fortran::syntax::tokens::{inside, items, outside};
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::Piece;
use arguments::{Argument, Finder};
use foreign::Foreign;

pub use elements::Elements;

/// A `block` in which copies stand for the arguments of one statement. They go back however the block is left.
struct Packed {
    opening: Vec<String>,
    /// What follows the statement's keyword there.
    rest: String,
    closing: Vec<String>,
}

fn lines(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

fn ending(number: usize) -> String {
    format!("call acc2cu_end_section(acc2cu_section{number})")
}

/// A flag that saves every variable keeps the block's end from ending its sections.
fn closing(numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(ending).chain(["end block".to_owned()]).collect()
}

impl HostCode<'_> {
    /// For one that is no part of a construct's frame.
    pub fn pack_in_statement(&mut self, statement: &Statement, scope: &Rc<Scope>) {
        let index = statement.line.index;
        let is_function = |name: &str| self.library.statement_function(scope, name).is_some();
        if statement.keyword == Keyword::Assignment && statement.names().next().is_some_and(is_function) {
            return;
        }
        if let Some(masked) = self.enclosing.masked.clone() {
            return self.watch(statement, masked, scope);
        }
        if self.changes.at(index).instead.is_some() || matches!(statement.keyword, Keyword::Where | Keyword::Forall) {
            return self.watch(statement, index..=index, scope);
        }
        let action = statement.action.as_deref();
        let (own, of_action) = (self.packed(statement, scope), action.and_then(|action| self.packed(action, scope)));
        if own.is_none() && of_action.is_none() {
            return;
        }
        let carried_out = |statement: &Statement, packed: Option<Packed>, inner: Vec<String>| match packed {
            Some(Packed { opening, rest, closing }) => {
                [opening, vec![statement.with_rest(&rest)], inner, closing].concat()
            }
            None => [vec![statement.with_rest(&statement.rest)], inner].concat(),
        };
        let governed = match (action, of_action) {
            (None, _) => Vec::new(),
            (Some(action), None) => vec![as_written(statement, action), "end if".to_owned()],
            (Some(action), packed) => [carried_out(action, packed, Vec::new()), lines(&["end if"])].concat(),
        };
        let before = self.before_packing(&Vec::from_iter([statement].into_iter().chain(action)), scope);
        self.changes.at(index).instead = Some([before, pieces(carried_out(statement, own, governed))].concat());
    }

    /// For the statements that open its arms. Its body comes first, so that what ends it is added from the inside out.
    pub fn pack_in_construct(&mut self, construct: &Construct, scope: &Rc<Scope>) {
        let (first, last) = (construct.opening().line.index, construct.last.index);
        for (at, statement) in construct.arms.iter().map(|arm| &arm.opening).enumerate().rev() {
            let is_masking =
                matches!(construct.opening().keyword, Keyword::Where | Keyword::Forall | Keyword::DoConcurrent);
            if is_masking || self.enclosing.masked.is_some() || self.changes.at(statement.line.index).instead.is_some()
            {
                self.watch(statement, self.enclosing.masked.clone().unwrap_or(first..=last), scope);
                continue;
            }
            let Some(Packed { opening, rest, closing }) = self.packed(statement, scope) else { continue };
            let mut enclosed = Vec::new();
            for arm in &construct.arms[at..] {
                enclosed.push(&arm.opening);
                structure::statements(&arm.body, &mut |inner| enclosed.push(inner));
            }
            let before = self.before_packing(&enclosed, scope);
            self.changes.end_without_label(construct);
            let instead = match statement.keyword {
                Keyword::DoWhile => {
                    let name = statement.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
                    let test = [vec![format!("{name}do")], opening, vec![format!("if (.not. {rest}) exit")], closing];
                    [before, pieces(test.concat())].concat()
                }
                Keyword::ElseIf => {
                    // The later arms go to a new `if`, which does not have the construct's name.
                    for later in construct.arms[at + 1..].iter().map(|arm| &arm.opening) {
                        let text = later.with_rest(if later.keyword == Keyword::Else { "" } else { &later.rest });
                        self.changes.at(later.line.index).instead.get_or_insert_with(|| pieces([text]));
                    }
                    self.changes.at(last).before.extend(pieces([lines(&["end if"]), closing].concat()));
                    [pieces(lines(&["else"])), before, pieces(opening), pieces([format!("if {rest} then")])].concat()
                }
                _ => {
                    self.changes.at(last).after.extend(pieces(closing));
                    [before, pieces(opening), pieces([statement.with_rest(&rest)])].concat()
                }
            };
            self.changes.at(statement.line.index).instead = Some(instead);
        }
    }

    fn copied_arguments(&self, statement: &Statement, scope: &Rc<Scope>) -> Vec<Argument> {
        if scope.has_prefix(&["pure", "elemental"]) {
            Vec::new()
        } else {
            Finder { code: self, scope }.arguments(statement)
        }
    }

    fn before_packing(&self, statements: &[&Statement], scope: &Rc<Scope>) -> Vec<Piece> {
        let executable: Vec<&Statement> = statements.iter().copied().filter(|found| found.is_executable()).collect();
        let uses: BTreeSet<String> =
            executable.iter().flat_map(|found| self.implicit_arguments(found, scope)).collect();
        [self.before_block_of(&executable, scope), pieces(uses)].concat()
    }

    /// Watches the arguments of a statement that cannot be written anew, while the `watched` lines run.
    fn watch(&mut self, statement: &Statement, watched: RangeInclusive<usize>, scope: &Rc<Scope>) {
        let parts: Vec<&Statement> = std::iter::successors(Some(statement), |guard| guard.action.as_deref()).collect();
        let mut arguments: Vec<Argument> = parts.iter().flat_map(|part| self.copied_arguments(part, scope)).collect();
        if arguments.is_empty() {
            return;
        }
        for argument in &mut arguments {
            // Its subscripts may be evaluated only later, or never.
            (argument.stand_in, argument.elements) = (None, None);
            argument.foreign.iter_mut().for_each(Foreign::leave_unevaluated);
        }
        let opening = [self.before_packing(&parts, scope), pieces(self.opening(&arguments, statement, scope))];
        let first = &self.lines[*watched.start()];
        let own = self.changes.take_statement(first);
        self.changes.at(first.index).instead = Some([opening.concat(), own].concat());
        self.changes.at(*watched.end()).after.splice(0..0, pieces(closing(1..=arguments.len())));
    }

    /// `None` if the statement needs nothing.
    fn packed(&self, statement: &Statement, scope: &Rc<Scope>) -> Option<Packed> {
        let (tokens, mut arguments) = (statement.tokens(), self.copied_arguments(statement, scope));
        arguments.first()?;
        let may_undo_result = arguments
            .iter()
            .any(|argument| argument.may_change && self.may_assign(statement, tokens[argument.tokens.start], scope));
        let early = evaluated_first(statement, &tokens, may_undo_result);
        let mut words = lines(&tokens);
        let (mut values, mut ended_early, mut ended_late) = (Vec::new(), Vec::new(), Vec::new());
        for (number, argument) in (1..).zip(&mut arguments) {
            if early.iter().any(|value| value.contains(&argument.tokens.start)) {
                ended_early.push(ending(number));
            } else {
                ended_late.push(number);
                argument.stand_in.take_if(|_| may_undo_result);
            }
            // Such a statement is written twice: with the copies, and as it is.
            argument
                .stand_in
                .take_if(|_| argument.foreign.is_some() && (!early.is_empty() || statement.action.is_some()));
            if let Some(elements) = argument.elements.as_ref().filter(|_| argument.stand_in.is_some()) {
                let subscripts = elements.subscripts_of_copy().map(|list| format!("({})", list.join(", ")));
                replace(
                    &mut words,
                    &argument.tokens,
                    format!("acc2cu_packed{number}{}", subscripts.unwrap_or_default()),
                );
            }
        }
        for value in early.iter().filter(|value| arguments.iter().any(|found| value.contains(&found.tokens.start))) {
            let name = format!("acc2cu_value{}_{}", statement.line.index, values.len() + 1);
            values.push(format!("{name} => {}", replace(&mut words, value, name.clone())));
        }
        let (mut opening, mut closing) = (self.opening(&arguments, statement, scope), closing(ended_late));
        if !values.is_empty() {
            opening.extend([format!("associate ({})", values.join(", "))].into_iter().chain(ended_early));
            closing.insert(0, "end associate".to_owned());
        }
        let (as_it_is, mut tests, mut packing) = (statement.with_rest(&words.concat()), Vec::new(), Vec::new());
        for (number, argument) in (1..).zip(&arguments).filter(|(_, argument)| argument.stand_in.is_some()) {
            let Some(foreign) = &argument.foreign else { continue };
            let (section, copy) = (format!("acc2cu_section{number}"), format!("acc2cu_packed{number}"));
            tests.push(format!("{section}%may_be_copied"));
            packing.extend(foreign.packing(&argument.text, &section, &copy, argument.may_change));
            replace(&mut words, &argument.tokens, copy);
        }
        if !tests.is_empty() {
            opening.extend([format!("if ({}) then", tests.join(" .or. "))].into_iter().chain(packing));
            closing.splice(0..0, ["else".to_owned(), as_it_is, "end if".to_owned()]);
        }
        Some(Packed { opening, rest: words.concat(), closing })
    }

    /// Opens the block, and packs or watches each argument.
    fn opening(&self, arguments: &[Argument], statement: &Statement, scope: &Scope) -> Vec<String> {
        let span = statement.span();
        let mut imports = BTreeSet::from(["use acc2cu_directives".to_owned()]);
        let (mut declarations, mut statements) = (Vec::new(), Vec::new());
        for (number, Argument { text, elements, foreign, stand_in, tests, may_change, .. }) in (1..).zip(arguments) {
            let (section, copy) = (format!("acc2cu_section{number}"), format!("acc2cu_packed{number}"));
            declarations.push(format!("type(acc2cu_section) :: {section}"));
            let shown = text.replace('\'', "''");
            let place = format!("'{shown}', '{}', '{}', {}_4", self.file_name(span), scope.name, span.line);
            let rank = foreign.as_ref().map(|foreign| foreign.rank).or(elements.as_ref().map(Elements::rank));
            if let Some((stand_in, rank)) = stand_in.as_ref().zip(rank) {
                imports.extend(stand_in.import.iter().map(|import| format!("use {import}")));
                let shape = vec![":"; rank].join(", ");
                declarations.push(format!("{}, pointer, contiguous :: {copy}({shape})", stand_in.ty));
                statements.push(format!("nullify({copy})"));
            }
            let watch_all = format!("call acc2cu_watch({section}, {place})");
            let steps = match (foreign, elements, stand_in) {
                (Some(foreign), _, Some(_)) => foreign.asking(text, &section),
                (Some(foreign), _, None) => foreign.watching(text, &watch_all),
                (_, Some(elements), Some(_)) => {
                    let (rank, changes) = (elements.rank(), u8::from(*may_change));
                    let mut steps = elements.described(&section, &|_, addresses| match elements.is_gathered() {
                        true => format!("call acc2cu_gather({section}, storage_size({copy}, 8) / 8, {addresses})"),
                        false => format!(
                            "call acc2cu_pack({section}, storage_size({copy}, 8) / 8, {addresses}, {changes}_4)"
                        ),
                    });
                    steps.push(format!("call acc2cu_point({section}%copy, {copy}, {section}%extents(:{rank}))"));
                    let bounds = elements.subscripts_of_copy().map(|_| elements.lower_bounds(&section).join(", "));
                    steps.extend(bounds.map(|bounds| format!("{copy}({bounds}) => {copy}")));
                    steps
                }
                (_, Some(elements), None) if !elements.is_gathered() => {
                    elements.described(&section, &|first, addresses| {
                        format!("call acc2cu_watch({section}, {place}, storage_size({first}, 8) / 8, {addresses})")
                    })
                }
                _ => vec![watch_all],
            };
            statements.extend(tests.iter().map(|test| format!("if ({test}) then")).chain(steps));
            statements.extend(tests.iter().map(|_| "end if".to_owned()));
        }
        [lines(&["block"]), Vec::from_iter(imports), declarations, statements].concat()
    }

    /// Whether it is an assignment to something that may share memory with `name`.
    fn may_assign(&self, action: &Statement, name: &str, scope: &Rc<Scope>) -> bool {
        let is_shared = |target: Designator| {
            let is_same = self.reader(scope).designator(&[name]).is_some_and(|other| other.root == target.root);
            is_same || target.root.entity.has(Attribute::Pointer) || target.last.entity.has(Attribute::Pointer)
        };
        action.keyword == Keyword::Assignment && self.reader(scope).designator(&action.tokens()).is_some_and(is_shared)
    }
}

/// Returns the text that was there. The other words keep their places.
fn replace(words: &mut [String], place: &Range<usize>, text: String) -> String {
    let old = words[place.clone()].iter_mut().map(std::mem::take).collect();
    words[place.start] = text;
    old
}

/// The expressions whose copies must have gone back before the statement goes on.
fn evaluated_first(statement: &Statement, tokens: &[&str], may_undo_result: bool) -> Vec<Range<usize>> {
    let listed = |mut start: usize, list: &[&str]| {
        let place = |item: &[&str]| {
            let name = if matches!(item, [_, "=" | "=>", ..]) { 2 } else { 0 };
            start += item.len() + 1;
            start - 1 - item.len() + name..start - 1
        };
        items(list).into_iter().map(place).collect()
    };
    match statement.keyword {
        Keyword::Assignment if may_undo_result => {
            Vec::from_iter(outside(tokens, "=").map(|sign| sign + 1..tokens.len()))
        }
        Keyword::Do => listed(0, tokens),
        Keyword::If
        | Keyword::ElseIf
        | Keyword::DoWhile
        | Keyword::SelectCase
        | Keyword::SelectType
        | Keyword::SelectRank
        | Keyword::Associate => listed(1, inside(tokens).unwrap_or_default()),
        _ => Vec::new(),
    }
}

/// The `action` of the `guard`, with its blanks.
fn as_written(guard: &Statement, action: &Statement) -> String {
    let count = action.line.text.chars().filter(|letter| !letter.is_whitespace()).count();
    let mut letters = guard.line.written.char_indices().rev().filter(|(_, letter)| !letter.is_whitespace());
    guard.line.written[letters.nth(count - 1).map_or(0, |(at, _)| at)..].to_owned()
}
