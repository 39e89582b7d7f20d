//! Pointer components on the device: the calls around a region that has linked variables, and `acc_attach` and its kin.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::HostCode;
use super::changes::pieces;
use super::packing::Elements;
use crate::diagnostic::{Result, unsupported};
use crate::front::directive::Directive;
use crate::front::directive::sites::{self, Surroundings};
use crate::front::fortran::lower::outer::links::{Component, LinkPlan, Root};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::tokens::{inside, items};
use crate::front::fortran::syntax::words::Keyword;
use crate::front::openmp;
use crate::ir::{Anchor, Piece};
use crate::source::Span;

fn in_block(imports: BTreeSet<String>, statements: Vec<String>) -> Vec<Piece> {
    let imports = ["acc2cu_directives".to_owned()].into_iter().chain(imports).map(|import| format!("use {import}"));
    pieces(["block".to_owned()].into_iter().chain(imports).chain(statements).chain(["end block".to_owned()]))
}

impl HostCode<'_> {
    /// The region's lines run from `first` to `last`.
    pub fn link_around(&mut self, plan: &LinkPlan, first: usize, last: usize, scope: &Scope, span: Span) -> Result<()> {
        if self.library.environment.options.openmp && openmp::of_same_loop(&self.lines[first].openmp_before)?.is_some()
        {
            return Err(unsupported(span, "a region that follows pointers and whose loop is OpenMP's too")
                .help("keep one of the two directives"));
        }
        let row = |Component { owner, offset, shape, element_bytes, type_number }: &Component| {
            format!("{owner}, {offset}_8, {shape}_8, {element_bytes}_8, {type_number}")
        };
        let (rows, count) = (Vec::from_iter(plan.components.iter().map(row)).join(", "), plan.components.len());
        let mut statements = vec![
            "type(acc2cu_section) :: acc2cu_root".to_owned(),
            format!("call acc2cu_begin_links({count}_4, [integer(8) :: {rows}])"),
        ];
        for Root { designator, rank, tests, type_number, .. } in &plan.roots {
            statements.extend(tests.iter().map(|test| format!("if ({test}) then")));
            statements.extend(Elements::whole(designator, *rank).described("acc2cu_root", &|first, addresses| {
                format!("call acc2cu_link(acc2cu_root, storage_size({first}, 8) / 8, {addresses}, {type_number}_4)")
            }));
            statements.extend(tests.iter().map(|_| "end if".to_owned()));
        }
        let place = format!("'{}', '{}', {}_4", self.file_name(span), scope.name, span.line);
        statements.push(format!("call acc2cu_place_links({place}, {}_4)", u8::from(plan.changes_pointers)));
        let imports = plan.roots.iter().filter_map(|root| root.import.clone()).collect();
        self.changes.at(first).before.extend(in_block(imports, statements));
        self.changes.at(last).after.extend(in_block(BTreeSet::new(), vec!["call acc2cu_end_links()".to_owned()]));
        Ok(())
    }

    /// A routine gets only a component's target, so the directive that does the same takes the call's place.
    pub fn attach_by_directive(&mut self, statement: &Statement, scope: &Rc<Scope>) -> Result<()> {
        let (action, span) = (statement.action.as_deref().unwrap_or(statement), statement.span());
        if action.keyword != Keyword::Call
            || !action.rest.starts_with("acc_")
            || scope.has_prefix(&["pure", "elemental"])
        {
            return Ok(());
        }
        let tokens = action.tokens();
        let (kind, finalize) = match tokens[0].trim_end_matches("_async") {
            "acc_attach" => ("enter data attach", ""),
            "acc_detach" => ("exit data detach", ""),
            "acc_detach_finalize" => ("exit data detach", " finalize"),
            _ => return Ok(()),
        };
        let is_runtimes = self.library.specifics(scope, tokens[0]).iter().any(|found| found.span() == Span::default());
        let pointer = items(inside(&tokens[1..]).unwrap_or_default()).into_iter().find_map(|item| match item {
            ["ptr_addr", "=", pointer @ ..] => Some(pointer),
            [_, "=", ..] => None,
            pointer => Some(pointer),
        });
        let Some(pointer) = pointer.filter(|pointer| is_runtimes && pointer.contains(&"%")) else { return Ok(()) };
        let directive = Directive::parse(&format!("{kind}({}){finalize}", pointer.concat()), span)?;
        let mut lowering = self.lowering(scope, span, None, span);
        let around = Surroundings { procedure: scope.name.clone(), ..Surroundings::default() };
        let site = sites::site(&mut lowering, &directive, &around, Anchor { is_rewritten: true, ..Anchor::default() })?;
        let mut instead = vec![self.add_site(site, lowering)];
        if statement.action.is_some() {
            instead = [pieces([statement.with_rest(&statement.rest)]), instead, pieces(["end if".to_owned()])].concat();
        }
        self.changes.at(statement.line.index).instead = Some(instead);
        Ok(())
    }
}
