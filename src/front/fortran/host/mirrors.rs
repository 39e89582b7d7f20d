//! The device copy of an allocatable under `declare create` follows each host statement that gives or takes its storage.

use std::rc::Rc;

use super::HostCode;
use super::changes::pieces;
use crate::diagnostic::Result;
use crate::front::directive::{Directive, Kind};
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::resolve::usage::declarations;
use crate::front::fortran::syntax::declarations::{Entity, Space};
use crate::front::fortran::syntax::statement::{Kind as StatementKind, Statement};
use crate::front::fortran::syntax::structure::{self, Scope};
use crate::front::fortran::syntax::tokens::{inside, is_name, items};
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{
    Anchor, Bounds, DataClause, Dim, Expr, Host, Lifetime, Motion, Origin, Piece, Site, SiteKind, Type, Var, Vars,
};
use crate::source::Span;

/// What the host does around one statement.
#[derive(Default)]
struct Calls {
    before: Vec<Piece>,
    after: Vec<Piece>,
}

/// A variable that stands alone in a list of arguments.
struct Argument<'s> {
    procedure: &'s str,
    is_bound: bool,
    position: usize,
    keyword: Option<&'s str>,
    name: &'s str,
}

impl Argument<'_> {
    fn is_for(&self, dummy: &str, position: usize) -> bool {
        self.keyword.map_or(self.position == position, |keyword| keyword == dummy)
    }
}

fn arguments(statement: &Statement) -> Vec<Argument<'_>> {
    let (tokens, mut found) = (statement.tokens(), Vec::new());
    for at in (0..tokens.len()).filter(|&at| is_name(tokens[at])) {
        for (position, item) in items(inside(&tokens[at + 1..]).unwrap_or_default()).into_iter().enumerate() {
            let (keyword, name) = match *item {
                [name] => (None, name),
                [keyword, "=", name] => (Some(keyword), name),
                _ => continue,
            };
            found.push(Argument {
                procedure: tokens[at],
                is_bound: at > 0 && tokens[at - 1] == "%",
                position,
                keyword,
                name,
            });
        }
    }
    found
}

/// The variable that a call of `move_alloc` has for `dummy`.
fn moved<'s>(statement: &'s Statement, dummy: &str) -> Option<&'s str> {
    let is_move = statement.keyword == Keyword::Call && statement.rest.starts_with("move_alloc(");
    let mut given = is_move.then(|| arguments(statement))?.into_iter();
    given
        .find(|found| found.procedure == "move_alloc" && found.is_for(dummy, usize::from(dummy == "to")))
        .map(|found| found.name)
}

impl HostCode<'_> {
    pub fn mirror(&mut self, statement: &Statement, scope: &Rc<Scope>) -> Result<()> {
        let is_plain = statement.kind == StatementKind::Action || statement.keyword == Keyword::If;
        if !is_plain || statement.kind == StatementKind::Opening || self.library.environment.options.managed {
            return Ok(());
        }
        let action = statement.action.as_deref().unwrap_or(statement);
        let condition = statement.action.as_ref().map(|_| format!(" if{}", statement.rest)).unwrap_or_default();
        let Calls { before, after } = match action.keyword {
            Keyword::Allocate | Keyword::Deallocate => self.around_allocation(action, &condition, scope)?,
            _ => self.around_move(statement, action, &condition, scope)?,
        };
        if before.is_empty() && after.is_empty() {
            return Ok(());
        }
        let change = self.changes.at(statement.line.index);
        if statement.line.label.is_some() && !before.is_empty() {
            change.instead = Some([before, pieces([statement.line.written.clone()])].concat());
        } else {
            change.before.extend(before);
        }
        change.after.splice(0..0, after);
        Ok(())
    }

    fn mirrored(&self, scope: &Rc<Scope>, name: &str) -> Option<Symbol> {
        self.symbol(scope, name).filter(|symbol| symbol.is_mirrored() && !self.enclosing.is_alias(name))
    }

    /// `motion` is `create` or `copyin`. A copy that exists stays as it is.
    pub fn give_copy(&mut self, motion: &str, name: &str, scope: &Rc<Scope>, span: Span) -> Result<Piece> {
        // The innermost scope with a `declare` frees the copies of local arrays when it ends.
        let innermost = scope.outwards().find(|scope| declarations(scope).next().is_some());
        let is_local = self.symbol(scope, name).zip(innermost).is_some_and(|(symbol, innermost)| {
            let is_own = Rc::ptr_eq(&symbol.scope, &innermost) && !symbol.entity.has(Attribute::Dummy);
            is_own && !symbol.is_static(self.library) && symbol.entity.has(Attribute::Allocatable)
        });
        self.mirror_site(&format!("{motion}({name})"), Lifetime::Allocated { is_local }, scope, span)
    }

    /// `condition` is an `if` clause, or empty.
    pub fn take_copy(&mut self, name: &str, condition: &str, scope: &Rc<Scope>, span: Span) -> Result<Piece> {
        self.mirror_site(&format!("create({name}){condition}"), Lifetime::Deallocated, scope, span)
    }

    fn mirror_site(&mut self, clauses: &str, lifetime: Lifetime, scope: &Rc<Scope>, span: Span) -> Result<Piece> {
        let directive = Directive::parse(&format!("enter data {clauses}"), span)?;
        self.declaration_site(scope, &Directive { kind: Kind::Declare, ..directive }, lifetime)
    }

    /// Takes away the copy of the storage that `name` had at the `address`.
    fn take_copy_at(&mut self, name: &str, address: String, scope: &Scope, span: Span) -> Piece {
        let mut vars = Vars::default();
        let origin = Origin::Host(Host { designator: address, shown_as: Some(name.to_owned()), ..Host::default() });
        let var = vars.add(Var {
            name: "released".to_owned(),
            ty: Type::signed(1),
            dims: Dim::of_one(),
            origin,
            member: None,
        });
        let section = vec![Bounds { first: Expr::int(0), last: Some(Expr::int(0)) }];
        self.unit.sites.push(Site {
            span,
            procedure: scope.name.clone(),
            vars,
            kind: SiteKind::Declare(Lifetime::Deallocated),
            condition: None,
            queue: None,
            waits: None,
            clauses: vec![DataClause {
                span,
                motion: Motion::Create,
                is_zeroed: false,
                is_left_alone: false,
                var,
                section,
            }],
            anchor: Anchor { is_rewritten: true, ..Anchor::default() },
        });
        Piece::Site(self.unit.sites.len() - 1)
    }

    fn around_allocation(&mut self, action: &Statement, condition: &str, scope: &Rc<Scope>) -> Result<Calls> {
        let (tokens, span, mut calls) = (action.tokens(), action.span(), Calls::default());
        let list = inside(&tokens).unwrap_or_default();
        for object in items(list.rsplit(|token| *token == "::").next().unwrap_or_default()) {
            let ([name] | [name, "(", ..]) = *object else { continue };
            let is_whole =
                object.len() == 1 || inside(&object[1..]).is_some_and(|bounds| bounds.len() + 3 == object.len());
            let is_mirrored = is_whole && self.mirrored(scope, name).is_some();
            if action.keyword == Keyword::Allocate && is_mirrored {
                calls.after.push(self.give_copy("create", name, scope, span)?);
            } else if action.keyword == Keyword::Deallocate
                && (is_mirrored || (is_whole && self.may_stand_for_mirrored(scope, name)))
            {
                calls.before.push(self.take_copy(name, condition, scope, span)?);
            }
        }
        Ok(calls)
    }

    /// Whether it is an allocatable dummy of numbers, in a file that declares data.
    fn may_stand_for_mirrored(&self, scope: &Rc<Scope>, name: &str) -> bool {
        let is_candidate = |entity: &Entity| {
            entity.has(Attribute::Dummy)
                && entity.has(Attribute::Allocatable)
                && !entity.has(Attribute::Optional)
                && entity.space() == Space::Host
        };
        let symbol = self.symbol(scope, name).filter(|symbol| is_candidate(&symbol.entity));
        let span = symbol.as_ref().map(|symbol| symbol.entity.span).unwrap_or_default();
        let ty = symbol.and_then(|symbol| self.lowering(scope, span, None, span).symbol_type(&symbol).ok());
        ty.is_some_and(|ty| ty.storage().is_some())
            && self.placing.iter().any(|directive| directive.kind == Kind::Declare)
            && !scope.has_prefix(&["pure", "elemental"])
    }

    /// The allocatable dummies that an argument may go to. `None` if the procedure is not known.
    fn allocatable_dummies(&self, argument: &Argument, scope: &Rc<Scope>) -> Option<Vec<Rc<Entity>>> {
        match self.library.resolve(scope, argument.procedure) {
            _ if argument.is_bound => return None,
            Some(Meaning::Foreign(_)) => return None,
            None if argument.procedure == "move_alloc" => return None,
            _ => {}
        }
        let receiving = |procedure: Rc<Scope>| {
            let symbols = procedure.symbols();
            let (_, name) = symbols.dummies.iter().enumerate().find(|(at, dummy)| argument.is_for(dummy, *at))?;
            symbols
                .entities
                .get(name)
                .filter(|dummy| dummy.has(Attribute::Allocatable) && !dummy.has(Attribute::IntentIn))
                .cloned()
        };
        Some(self.library.specifics(scope, argument.procedure).into_iter().filter_map(receiving).collect())
    }

    /// For an assignment, `move_alloc`, or a call that may allocate its argument. Only the run shows whether the
    /// storage has changed, so its address and size are compared.
    fn around_move(
        &mut self,
        statement: &Statement,
        action: &Statement,
        condition: &str,
        scope: &Rc<Scope>,
    ) -> Result<Calls> {
        let (span, tokens, mut calls) = (statement.span(), action.tokens(), Calls::default());
        let is_mirrored = |code: &Self, name: &str| {
            code.mirrored(scope, name).is_some_and(|symbol| symbol.entity.has(Attribute::Allocatable))
        };
        let mut names: Vec<&str> = Vec::new();
        if let (Keyword::Assignment, [name, "=", value @ ..]) = (action.keyword, tokens.as_slice()) {
            let may_be_array = value.iter().any(|token| is_name(token) || matches!(*token, "[" | "(/"));
            let may_allocate = may_be_array && !self.library.environment.options.keeps_allocations;
            names.extend((may_allocate && is_mirrored(self, name)).then_some(*name));
        }
        for argument in
            arguments(action).iter().filter(|_| matches!(action.keyword, Keyword::Assignment | Keyword::Call))
        {
            if !is_mirrored(self, argument.name) {
                continue;
            }
            let dummies = self.allocatable_dummies(argument, scope);
            if dummies
                .as_ref()
                .is_some_and(|all| !all.is_empty() && all.iter().all(|dummy| dummy.has(Attribute::IntentOut)))
            {
                // The procedure may give the freed memory to another array.
                calls.before.push(self.take_copy(argument.name, condition, scope, span)?);
            }
            names.extend(dummies.is_none_or(|all| !all.is_empty()).then_some(argument.name));
        }
        names.sort();
        names.dedup();
        if names.is_empty() || self.enclosing.masked.is_some() || scope.has_prefix(&["pure", "elemental"]) {
            return Ok(Calls::default());
        }
        // As in a swap, storage that is moved on again takes its copy along.
        let mut carrier = None;
        structure::statements(&scope.body, &mut |other| {
            let is_moved_on = |to: &&str| other.line.index > action.line.index && moved(other, "from") == Some(to);
            carrier = carrier.or(moved(action, "to").filter(is_moved_on));
        });

        let count = names.len();
        calls.before.extend(self.before_block_of(&[statement, action], scope));
        let opening = ["block".to_owned(), format!("integer(8) :: acc2cu_at({count}), acc2cu_size({count})")];
        calls
            .before
            .extend(pieces(opening.into_iter().chain(["acc2cu_at = 0".to_owned(), "acc2cu_size = 0".to_owned()])));
        for (at, name) in (1..).zip(&names) {
            calls.before.extend(pieces([
                format!("if (allocated({name})) acc2cu_at({at}) = loc({name})"),
                format!("if (allocated({name})) acc2cu_size({at}) = sizeof({name})"),
            ]));
        }
        calls.after.extend(pieces(names.iter().chain(&carrier).map(|name| {
            format!("if (allocated({name})) where (acc2cu_at == loc({name}) .and. acc2cu_size == sizeof({name})) acc2cu_at = 0")
        })));
        for (at, name) in (1..).zip(&names) {
            calls.after.push(self.take_copy_at(name, format!("acc2cu_at({at})"), scope, span));
        }
        for name in names {
            let call = self.give_copy("copyin", name, scope, span)?;
            calls.after.extend([
                Piece::Statement(format!("if (allocated({name})) then")),
                call,
                Piece::Statement("end if".into()),
            ]);
        }
        calls.after.extend(pieces(["end block".to_owned()]));
        Ok(calls)
    }
}
