//! What the host code of a procedure does with a variable.

use std::rc::Rc;

use super::intrinsics::is_intrinsic;
use super::library::Library;
use super::names::{Meaning, StatementFunction, Symbol, statement_functions};
use super::outline::{Question, outline, reads};
use crate::front::directive::{self, Directive};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Item, Scope};
use crate::front::fortran::syntax::tokens::{self, inside, items};
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::front::liveness;
use crate::source::Span;

/// The size of the largest scalar, a `complex(8)`.
const MOST_SCALAR_BYTES: u64 = 16;

/// Whether code other than its own scope's statements can reach it.
fn is_shared(symbol: &Symbol) -> bool {
    let Symbol { scope, entity } = symbol;
    let is_exposed = {
        use Attribute::*;
        entity.has_any(&[Result, Common, Equivalence, Namelist, Target, Pointer, Pointee, Volatile, Asynchronous, Bind])
    };
    is_exposed || scope.is_module() || is_used_inside(symbol) || is_located(symbol)
}

/// Whether an internal procedure names it.
pub fn is_used_inside(Symbol { scope, entity }: &Symbol) -> bool {
    let names_it = |inner: &Rc<Scope>| {
        !inner.is_interface
            && !inner.symbols().entities.contains_key(&entity.name)
            && any_statement(inner, |statement| {
                reads(statement, &entity.name) || statement.rest.starts_with(&entity.name)
            })
    };
    scope.procedures.iter().any(names_it)
}

/// Whether `loc` takes its address, which a Cray pointer may then hold.
pub fn is_located(Symbol { scope, entity }: &Symbol) -> bool {
    let locates = |statement: &Statement| {
        statement.rest.contains("loc(")
            && statement.tokens().windows(3).any(|found| found == ["loc", "(", &entity.name])
    };
    any_statement(scope, locates)
}

/// Whether a local variable keeps its value from one call to the next.
pub fn is_saved(Symbol { scope, entity }: &Symbol, library: &Library) -> bool {
    if scope.keyword() == Keyword::Program
        || entity.has(Attribute::Dummy)
        || entity.has(Attribute::Result)
        || entity.has(Attribute::Automatic)
    {
        return false;
    }
    let has_automatic_size = || {
        let dummies = scope.outwards().flat_map(|host| host.symbols().dummies.clone());
        dummies.into_iter().any(|dummy| entity.shape.iter().any(|bound| bound.mentions(&dummy)))
    };
    let most_stack_bytes = library.options_of(scope).most_stack_bytes;
    let is_static = most_stack_bytes.is_some_and(|most| most < MOST_SCALAR_BYTES || !entity.shape.is_empty())
        && !scope.has_prefix(&["recursive", "pure", "elemental"]);
    entity.has(Attribute::Save) || ((scope.symbols().saves_all || is_static) && !has_automatic_size())
}

/// Whether its procedure may read it before it has assigned it.
pub fn is_live_on_entry(Symbol { scope, entity }: &Symbol) -> bool {
    scope.specification.iter().any(|statement| statement.keyword == Keyword::Entry)
        || liveness::is_live_on_entry(&outline(
            &scope.body,
            &Question { name: &entity.name, end: None, is_lent: false, is_about_target: false },
        ))
}

/// Whether the first statement that names it reads it, and cannot be assigning it through an argument list.
pub fn is_read_first(Symbol { scope, entity }: &Symbol) -> bool {
    let (name, mut first) = (entity.name.as_str(), None);
    structure::statements(&scope.body, &mut |statement| {
        first = first.or(Some(statement).filter(|statement| statement.names().any(|found| found == name)));
    });
    first.is_some_and(|statement| {
        reads(statement, name) && receivers(statement, name).iter().all(|function| is_intrinsic(function))
    })
}

/// The procedures and arrays whose lists hold `name` as one item, or an element or a section of it.
fn receivers<'s>(statement: &'s Statement, name: &str) -> Vec<&'s str> {
    let tokens = if statement.rest.contains(name) { statement.tokens() } else { Vec::new() };
    let receives = |at: usize| {
        let is_it = |item: &&[&str]| match item {
            [_, "=", given, rest @ ..] | [given, rest @ ..] => {
                *given == name && matches!(rest.first(), None | Some(&"("))
            }
            [] => false,
        };
        tokens::is_name(tokens[at]) && inside(&tokens[at + 1..]).is_some_and(|list| items(list).iter().any(is_it))
    };
    let applied = (1..tokens.len()).filter(|&at| tokens[at] == "(").map(|at| at - 1);
    applied.filter(|&at| receives(at)).map(|at| tokens[at]).collect()
}

/// Whether it goes to a procedure, or another scope can name it. Either may give it a device copy.
pub fn is_known_elsewhere(symbol: &Symbol) -> bool {
    is_shared(symbol) || is_argument(symbol)
}

/// Whether a statement of its scope passes it to a procedure.
pub fn is_argument(symbol: &Symbol) -> bool {
    let is_passed = |statement: &Statement| {
        let is_procedure = |name: &&str| {
            !is_intrinsic(name)
                && symbol
                    .scope
                    .outwards()
                    .all(|host| host.symbols().entities.get(*name).is_none_or(|found| found.shape.is_empty()))
        };
        [Some(statement), statement.action.as_deref()]
            .into_iter()
            .flatten()
            .any(|own| receivers(own, &symbol.entity.name).iter().any(is_procedure))
    };
    any_statement(&symbol.scope, is_passed)
}

/// Whether an array goes to a subroutine without source. That may keep its address, as FFTW's plans do.
fn is_lent(Symbol { scope, entity }: &Symbol, library: &Library) -> bool {
    let is_unknown = |callee: &&str| {
        library.specifics(scope, callee).iter().all(|procedure| procedure.is_interface)
            && library.unit(Keyword::Procedure, callee).is_none()
    };
    !entity.shape.is_empty()
        && any_statement(scope, |statement| {
            let callee = statement.names().next().filter(|_| statement.keyword == Keyword::Call);
            callee.filter(|callee| receivers(statement, &entity.name).contains(callee)).filter(is_unknown).is_some()
        })
}

fn any_statement(scope: &Scope, test: impl Fn(&Statement) -> bool) -> bool {
    any_among(scope, &scope.body, test)
}

/// The specification part counts too.
fn any_among(scope: &Scope, items: &[Item], test: impl Fn(&Statement) -> bool) -> bool {
    let mut found = scope.specification.iter().any(&test);
    structure::statements(items, &mut |statement| found = found || test(statement));
    found
}

/// Whether the host may read it after the region whose last line is `end`.
pub fn is_live_after(symbol: &Symbol, end: Span, library: &Library) -> bool {
    let (scope, name) = (&symbol.scope, symbol.entity.name.as_str());
    let is_returned = symbol.entity.has(Attribute::Dummy) && !symbol.entity.has(Attribute::Value);
    let functions = scope.body.iter().filter_map(Item::first).zip(statement_functions(scope));
    let in_function = functions.into_iter().any(|(statement, StatementFunction { name: function, dummies, .. })| {
        reads(statement, name)
            && !dummies.iter().any(|dummy| dummy == name)
            && scope.symbols().entities.get(&function).is_none_or(|entity| entity.shape.is_empty())
    });
    let has_alias = any_statement(scope, |statement| {
        matches!(statement.keyword, Keyword::Associate | Keyword::SelectType | Keyword::SelectRank)
            && reads(statement, name)
    });
    let is_read = |is_lent| {
        !liveness::live_regions(&outline(
            &scope.body,
            &Question { name, end: Some(end), is_lent, is_about_target: false },
        ))
        .is_empty()
    };
    is_returned
        || in_function
        || has_alias
        || is_shared(symbol)
        || (is_saved(symbol, library) && is_live_on_entry(symbol))
        || is_read(false)
        || (is_read(true) && is_lent(symbol, library))
}

/// Whether the host may use the target that a pointer has after the region whose last line is `end`.
pub fn is_association_live_after(symbol: &Symbol, end: Span) -> bool {
    let Symbol { scope, entity } = symbol;
    let is_exposed = entity.has_any(&[Attribute::Dummy, Attribute::Result, Attribute::Common])
        || scope.is_module()
        || is_used_inside(symbol);
    let steps =
        outline(&scope.body, &Question { name: &entity.name, end: Some(end), is_lent: false, is_about_target: true });
    is_exposed
        || !liveness::live_regions(&steps).is_empty()
        || (entity.has(Attribute::Save) && scope.keyword() != Keyword::Program && liveness::is_live_on_entry(&steps))
}

/// Whether it keeps the value that it had when its procedure was entered.
pub fn is_unchanged(symbol: &Symbol, library: &Library) -> bool {
    is_unchanged_by(&symbol.scope.body, symbol, library)
}

/// Whether it still has that value throughout the region whose last line is `end`.
pub fn is_unchanged_until(end: Span, symbol: &Symbol, library: &Library) -> bool {
    let is_later = |item: &&Item| {
        item.first().map(Statement::span).is_none_or(|it| it.file == end.file && it.line > end.last_line)
    };
    let body = &symbol.scope.body;
    let earlier = &body[..body.len() - body.iter().rev().take_while(is_later).count()];
    let may_be_jumped_to = |item: &Item| {
        item.first().is_some_and(|first| first.line.label.is_some() && first.keyword != Keyword::Format)
            || matches!(item, Item::Construct(it) if it.last.label.is_some() && it.opening().keyword != Keyword::Do)
    };
    is_unchanged_by(if earlier.iter().any(may_be_jumped_to) { body } else { earlier }, symbol, library)
}

fn is_unchanged_by(earlier: &[Item], symbol: &Symbol, library: &Library) -> bool {
    let (scope, entity, name) = (&symbol.scope, &symbol.entity, symbol.entity.name.as_str());
    let may_define = |statement: &Statement, function: &str| match library.resolve(scope, function) {
        _ if statement.rest.contains(&format!("%{function}(")) => true,
        Some(Meaning::Procedures(procedures)) => {
            !procedures.iter().all(|found| only_reads(found, statement, function, name))
        }
        Some(Meaning::Symbol(found)) if !found.entity.shape.is_empty() => false,
        Some(Meaning::Symbol(found)) if found.entity.is_procedure() => true,
        _ => statement.keyword == Keyword::Call || !is_intrinsic(function),
    };
    let is_counter = |statement: &Statement| statement.tokens().windows(3).any(|found| found == [",", name, "="]);
    let is_specified = |statement: &Statement| statement.tokens().windows(2).any(|found| found == ["=", name]);
    let may_assign = |statement: &Statement| {
        let is_direct = match statement.keyword {
            _ if !statement.rest.contains(name) => false,
            Keyword::Assignment | Keyword::Do => statement.names().next() == Some(name),
            Keyword::Call if statement.rest.contains("<<<") => statement.names().any(|found| found == name),
            Keyword::Read | Keyword::Associate | Keyword::Inquire | Keyword::Namelist | Keyword::Unknown => {
                statement.names().any(|found| found == name)
            }
            Keyword::Print => is_counter(statement),
            Keyword::Write => is_counter(statement) || is_specified(statement),
            Keyword::Allocate
            | Keyword::Deallocate
            | Keyword::Open
            | Keyword::Close
            | Keyword::Rewind
            | Keyword::Backspace
            | Keyword::Flush => is_specified(statement),
            _ => false,
        };
        is_direct
            || (statement.is_executable()
                && receivers(statement, name).into_iter().any(|function| may_define(statement, function)))
    };
    (entity.has(Attribute::IntentIn) && !entity.has(Attribute::Pointer))
        || entity.has(Attribute::Parameter)
        || (entity.has(Attribute::Dummy) && !is_shared(symbol) && !any_among(scope, earlier, may_assign))
}

/// Whether `procedure` cannot define the variable `name`, wherever the statement passes that to it as `callee`.
fn only_reads(procedure: &Scope, statement: &Statement, callee: &str, name: &str) -> bool {
    let (tokens, symbols) = (statement.tokens(), procedure.symbols());
    let is_constant = |(position, item): (usize, &[&str])| {
        let (dummy, actual) = match item {
            [keyword, "=", actual @ ..] => (Some(*keyword), actual),
            actual => (symbols.dummies.get(position).map(String::as_str), actual),
        };
        let dummy = dummy.and_then(|dummy| symbols.entities.get(dummy));
        actual.first() != Some(&name)
            || dummy.is_some_and(|dummy| dummy.has_any(&[Attribute::IntentIn, Attribute::Value]))
    };
    let lists = (0..tokens.len()).filter(|&at| tokens[at] == callee).filter_map(|at| inside(&tokens[at + 1..]));
    lists.flat_map(|list| items(list).into_iter().enumerate()).all(is_constant)
}

pub fn declarations(scope: &Scope) -> impl Iterator<Item = &Directive> {
    scope
        .body
        .iter()
        .filter_map(|item| if let Item::Directive(directive) = item { Some(directive) } else { None })
        .filter(|directive| directive.kind == directive::Kind::Declare)
}

impl Symbol {
    pub fn is_declared(&self) -> bool {
        declarations(&self.scope).any(|directive| directive.declares(&self.entity.name))
    }

    pub fn is_static(&self, library: &Library) -> bool {
        let is_saved =
            self.entity.has(Attribute::Save) || self.entity.has(Attribute::Common) || is_saved(self, library);
        is_saved || self.scope.is_module()
    }

    /// Whether its device copy comes and goes with `allocate` and `deallocate`.
    pub fn is_mirrored(&self) -> bool {
        let names_it = |directive: &Directive| {
            ["create", "device_resident"]
                .iter()
                .flat_map(|clause| directive.variables(clause))
                .any(|variable| variable.designator == self.entity.name)
        };
        self.entity.is_held_apart() && declarations(&self.scope).any(names_it)
    }

    /// The module whose procedure allocates it.
    pub fn module_to_set_up(&self) -> Option<String> {
        (self.entity.is_static_on_device() && self.scope.is_module()).then(|| self.scope.name.clone())
    }
}
