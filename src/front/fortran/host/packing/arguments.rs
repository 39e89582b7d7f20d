//! Finds the arguments of a statement that gfortran would copy with code of its own.

use std::ops::Range;
use std::rc::Rc;

use super::elements::Elements;
use super::foreign::Foreign;
use crate::front::fortran::host::HostCode;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::callees::Callee;
use crate::front::fortran::resolve::designators::{Designator, Reader};
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::declarations::{Entity, Space};
use crate::front::fortran::syntax::procedures::Pass;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Item, Scope};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::{self, inside, is_dense, is_name, is_range, items, outside, with_depths};
use crate::front::fortran::syntax::words::{Attribute, Keyword, Operator};
use crate::ir::Type;

pub struct Argument {
    /// Its place among the statement's tokens.
    pub tokens: Range<usize>,
    pub text: String,
    /// `None` if they cannot be named before the statement runs.
    pub elements: Option<Elements>,
    pub foreign: Option<Foreign>,
    /// `None` if nothing that the host file can declare may stand in for it.
    pub stand_in: Option<StandIn>,
    /// Unless they hold, one after the other, it is absent.
    pub tests: Vec<String>,
    pub may_change: bool,
}

pub struct StandIn {
    pub ty: String,
    /// What follows `use`, if the statement's scope has no name for the type.
    pub import: Option<String>,
}

pub struct Finder<'c, 'a> {
    pub code: &'c HostCode<'a>,
    pub scope: &'c Rc<Scope>,
}

/// Of the implied loops around the token `at`.
pub fn indices_around<'t>(tokens: &[&'t str], at: usize) -> Vec<&'t str> {
    let index = |open: usize| {
        let list = inside(&tokens[open..]).filter(|list| open + list.len() >= at)?;
        list.get(outside(list, "=")?.checked_sub(1)?).copied()
    };
    (0..at).filter(|&open| open == 0 || !is_name(tokens[open - 1])).filter_map(index).collect()
}

/// The subscripts of each part of a variable.
pub fn subscript_lists<'a, 't>(variable: &'a [&'t str]) -> impl Iterator<Item = Vec<&'a [&'t str]>> {
    let opens = with_depths(variable).enumerate().filter(|(_, found)| *found == (0, "("));
    opens.map(|(at, _)| items(inside(&variable[at..]).unwrap_or_default()))
}

impl Finder<'_, '_> {
    pub(super) fn reader(&self) -> Reader<'_> {
        self.code.reader(self.scope)
    }

    pub(super) fn type_of(&self, symbol: &Symbol) -> Option<FType> {
        let span = symbol.entity.span;
        self.code.lowering(self.scope, span, None, span).symbol_type(symbol).ok()
    }

    /// In the order of their tokens.
    pub fn arguments(&self, statement: &Statement) -> Vec<Argument> {
        let (tokens, mut found) = (statement.tokens(), Vec::<Argument>::new());
        for at in (0..tokens.len()).filter(|&at| is_name(tokens[at])) {
            if found.iter().any(|argument| argument.tokens.contains(&at)) {
                continue;
            }
            found.extend(self.operand(statement, &tokens, at));
            let Some(list) = inside(&tokens[at + 1..]) else { continue };
            found.extend(self.in_statement_function(statement, &tokens, at));
            let Some(callee) = Callee::at(&self.reader(), &tokens[..=at], statement.calls_name_at(&tokens, at)) else {
                continue;
            };
            let mut start = at + 2;
            for (position, item) in items(list).into_iter().enumerate() {
                let keyword = if let [keyword, "=", ..] = item { Some(*keyword) } else { None };
                let place = start + keyword.map_or(0, |_| 2)..start + item.len();
                let dummies = callee.dummies(position, keyword);
                let known = self.argument(&tokens, place.clone(), &callee, &dummies);
                found.extend(known.or_else(|| self.foreign_argument(&tokens, place, &callee, &dummies)));
                start += item.len() + 1;
            }
        }
        found.sort_by_key(|argument| argument.tokens.start);
        found
    }

    /// Those in the definition of the statement function that is called at `at`. They can only be watched.
    fn in_statement_function(&self, statement: &Statement, tokens: &[&str], at: usize) -> Vec<Argument> {
        let function = self.code.library.statement_function(self.scope, tokens[at]);
        let Some(function) = function.filter(|_| !tokens[..at].ends_with(&["%"])) else { return Vec::new() };
        let is_definition =
            |found: &&Statement| found.span() == function.span && found.line.index < statement.line.index;
        let definition = function.scope.body.iter().filter_map(Item::first).find(is_definition);
        let finder = Finder { code: self.code, scope: &function.scope };
        let means_the_same = |word: &str| {
            !function.dummies.iter().any(|dummy| dummy == word)
                && !self.code.enclosing.is_alias(word)
                && self.reader().designator(&[word]).map(|found| found.root)
                    == finder.reader().designator(&[word]).map(|found| found.root)
        };
        let watched = |found: Argument| {
            let can_be_named = tokens::split(&found.text).into_iter().all(means_the_same);
            let found = Argument { tokens: at..at + 1, stand_in: None, may_change: false, ..found };
            if can_be_named { found } else { Argument { elements: None, foreign: None, tests: Vec::new(), ..found } }
        };
        definition.into_iter().flat_map(|definition| finder.arguments(definition)).map(watched).collect()
    }

    /// The variable that starts at `at`, if an operator or an assignment of the user's may take it.
    fn operand(&self, statement: &Statement, tokens: &[&str], at: usize) -> Option<Argument> {
        let before = at.checked_sub(1).map_or("", |before| tokens[before]);
        let variable = self.reader().designator(&tokens[at..]).filter(|found| found.rank > 0 && before != "%")?;
        let end = at + variable.length;
        let sign_at = outside(tokens, "=").filter(|_| statement.keyword == Keyword::Assignment);
        let is_target = at == 0 && sign_at == Some(end);
        let is_assigned = is_target || (end == tokens.len() && sign_at.is_some_and(|sign| sign + 1 == at));
        let generic = |sign: &str| match sign {
            "=" if is_assigned => "assignment(=)".to_owned(),
            sign => Operator::from(sign).generic_name(),
        };
        [before, tokens.get(end).copied().unwrap_or_default()].into_iter().find_map(|sign| {
            self.operators(tokens, &generic(sign)).iter().find_map(|callee| {
                let dummies = match (is_assigned && sign == "=", is_target) {
                    (true, true) => callee.dummies(0, None),
                    (true, false) => callee.dummies(1, None),
                    _ => [callee.dummies(0, None), callee.dummies(1, None)].concat(),
                };
                let found = self.argument(tokens, at..end, callee, &dummies)?;
                // The assignment may be an intrinsic one after all.
                Some(Argument { may_change: false, stand_in: found.stand_in.filter(|_| !is_target), ..found })
            })
        })
    }

    /// What a generic such as `operator(+)` may mean here, also as a binding of a variable among `tokens`.
    fn operators(&self, tokens: &[&str], generic: &str) -> Vec<Callee> {
        let library = self.code.library;
        let bound = (0..tokens.len()).filter_map(|at| {
            let definition = library.definition_of(&self.reader().designator(&tokens[at..])?.last)?;
            Callee::bound(library, &definition, generic, Some(&Pass::Nothing))
        });
        Callee::generic(library, self.scope, generic).into_iter().chain(bound).collect()
    }

    /// `dummies` are those that it may go to.
    fn argument(&self, all: &[&str], place: Range<usize>, callee: &Callee, dummies: &[Symbol]) -> Option<Argument> {
        let (actual, reader, enclosing) = (&all[place.clone()], self.reader(), &self.code.enclosing);
        let found = reader.designator(actual).filter(|found| found.space == Space::Host)?;
        let (variable, part) = actual.split_at(found.length);
        if !matches!(part, [] | ["%", "re" | "im"])
            || enclosing.has_device_address(actual)
            || found.root.entity.has(Attribute::Parameter)
        {
            return None;
        }
        let is_vector = |subscript: &[&str]| self.is_vector(subscript);
        let vectors = subscript_lists(variable).flatten().filter(|list| !is_range(list) && is_vector(list)).count();
        let takes_it = |dummy: &&Entity| {
            !dummy.shape.is_empty() && (dummy.has_explicit_shape() || vectors > 0 || dummy.shape.len() == found.rank)
        };
        let dummies: Vec<&Entity> = dummies.iter().map(|dummy| &*dummy.entity).filter(takes_it).collect();
        let needs_original = |dummy: &&Entity| dummy.is_held_apart() || dummy.space() != Space::Host;
        let is_copied = match (vectors, found.rank) {
            (0, 0) => false,
            (0, _) => self.is_copied(actual, &found, callee, &dummies),
            _ => callee.is_implicit() || !dummies.is_empty(),
        };
        if !is_copied || dummies.iter().any(needs_original) || !callee.may_reach_directive(self.code.library) {
            return None;
        }

        let ty = match (self.type_of(&found.last), part) {
            (Some(FType::Text | FType::Other(_)), _) if !found.last.entity.is_polymorphic() => return None,
            (Some(FType::Number(Type::Complex { bytes })), [_, _]) => Some(FType::Number(Type::Real { bytes })),
            (ty, _) => ty,
        };
        let offset = ty.as_ref().and_then(FType::storage).filter(|_| part == ["%", "im"]).map_or(0, Type::size);
        let mut elements = Elements::of(variable, &indices_around(all, place.start), &reader, &is_vector);
        elements.iter_mut().for_each(|elements| elements.offset = offset);
        let keeps_dynamic_type =
            found.last.entity.is_polymorphic() && dummies.iter().any(|dummy| dummy.is_polymorphic());
        let is_copied_again = elements.as_ref().and_then(Elements::subscripts_of_copy).is_some_and(|subscripts| {
            let subscripts: Vec<Vec<&str>> = subscripts.into_iter().map(tokens::split).collect();
            dummies.iter().any(|dummy| dummy.has(Attribute::Contiguous))
                && !is_dense(&Vec::from_iter(subscripts.iter().map(Vec::as_slice)))
        });

        let (text, is_alias) = (actual.concat(), enclosing.is_alias(actual[0]));
        let is_optional = (callee.is_opaque || dummies.iter().any(|dummy| dummy.has(Attribute::Optional))) && !is_alias;
        let is_whole = found.is_whole && part.is_empty();
        let tests = [
            (found.root.entity.has(Attribute::Optional), format!("present({})", actual[0])),
            (is_whole && found.last.entity.has(Attribute::Pointer), format!("associated({text})")),
            (is_whole && found.last.entity.has(Attribute::Allocatable), format!("allocated({text})")),
        ];
        let mut tests =
            Vec::from_iter(tests.into_iter().filter(|(applies, _)| is_optional && *applies).map(|(_, test)| test));
        let is_plain = part.is_empty() && !found.is_scattered && !found.last.entity.is_polymorphic() && !is_alias;
        let calls_nothing = with_depths(actual).all(|(depth, word)| depth == 0 || word != "(");
        if callee.is_opaque && is_plain && calls_nothing && !self.may_point_at_component(&found) {
            tests.push(format!(".not. is_contiguous({text})"));
        }
        let mut prefixes = (1..=actual.len()).filter_map(|end| reader.whole(&actual[..end]));
        let is_behind_pointer = prefixes.any(|prefix| prefix.last.entity.has(Attribute::Pointer));
        let is_constant =
            vectors > 0 || (found.root.entity.has(Attribute::IntentIn) && !is_behind_pointer && !is_alias);
        Some(Argument {
            tokens: place,
            stand_in: ty
                .filter(|_| !keeps_dynamic_type && !is_copied_again && !callee.is_opaque)
                .and_then(|ty| self.stand_in(&ty)),
            elements,
            foreign: None,
            tests,
            may_change: !is_constant
                && !callee.is_opaque
                && (callee.is_implicit() || !dummies.iter().all(|dummy| dummy.has(Attribute::IntentIn))),
            text,
        })
    }

    /// Of an array without a vector subscript, which `found` describes.
    fn is_copied(&self, actual: &[&str], found: &Designator, callee: &Callee, dummies: &[&Entity]) -> bool {
        let alias = self.code.enclosing.aliases.iter().rfind(|alias| alias.name == actual[0]);
        let selector = alias.and_then(|alias| alias.selector.as_ref());
        let is_scattered = found.length < actual.len()
            || found.is_scattered
            || selector.is_some_and(|selector| selector.is_scattered || selector.root.entity.is_polymorphic())
            || self.may_point_at_component(found);
        let has_no_gaps =
            !is_scattered && alias.is_none() && found.last.entity.is_contiguous() && !found.skips_elements;
        let is_polymorphic = found.last.entity.is_polymorphic();
        let is_copied = |dummy: &&Entity| match (is_polymorphic, dummy.is_polymorphic()) {
            (true, false) => true,
            _ if dummy.has(Attribute::Contiguous) => !has_no_gaps,
            (true, true) => dummy.has_explicit_shape() && !has_no_gaps,
            _ => is_scattered && (dummy.has_explicit_shape() || !dummy.has(Attribute::Target)),
        };
        if callee.is_implicit() {
            is_scattered || is_polymorphic || (callee.is_opaque && !has_no_gaps)
        } else {
            dummies.iter().any(is_copied)
        }
    }

    pub(super) fn stand_in(&self, ty: &FType) -> Option<StandIn> {
        let library = self.code.library;
        let FType::Derived(own) = ty else { return Some(StandIn { ty: ty.text()?, import: None }) };
        if own.is_abstract() {
            return None;
        }
        if matches!(library.resolve_type(self.scope, &own.name), Some(Meaning::Type(named)) if named == *own) {
            return Some(StandIn { ty: ty.text()?, import: None });
        }
        let is_importable = |module: &Rc<Scope>| {
            module.keyword() == Keyword::Module
                && library.exports(module, &own.name)
                && library.precedes(module, self.scope)
        };
        let (module, name) = (own.parent.upgrade().filter(is_importable)?, format!("acc2cu_type{}", own.type_number()));
        Some(StandIn {
            ty: format!("type({name})"),
            import: Some(format!("{}, only: {name} => {}", module.name, own.name)),
        })
    }

    /// gfortran copies a pointer that it has seen take a component of an array.
    fn may_point_at_component(&self, Designator { root, last, .. }: &Designator) -> bool {
        let targets = |scope| self.code.reader(scope).targets_of(|pointer| pointer[0] == root.entity.name);
        root == last
            && root.entity.has(Attribute::Pointer)
            && [&root.scope]
                .into_iter()
                .chain(&root.scope.procedures)
                .flat_map(targets)
                .any(|target| target.is_scattered)
    }

    pub(super) fn is_vector(&self, subscript: &[&str]) -> bool {
        let (reader, span) = (self.reader(), self.scope.span());
        let is_array = |at: usize| {
            let starts_value = at == 0 || subscript[at - 1] != "%";
            matches!(subscript[at], "[" | "(/")
                || (starts_value && reader.designator(&subscript[at..]).is_some_and(|index| index.rank > 0))
        };
        let rank = |term: Term| self.code.lowering(self.scope, span, None, span).rank_of(&term).ok();
        // An array in it may be only the argument of a function, as in `size(a)`.
        (0..subscript.len()).any(is_array)
            && (reader.whole(subscript).is_some() || Term::parse_tokens(subscript).and_then(rank) == Some(1))
    }
}
