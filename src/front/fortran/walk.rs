//! Walks the host's code. Each directive becomes a site, and each statement is offered to whatever may rewrite it.

use std::rc::Rc;

use super::cuda::kernels::{apply_chevrons, on_stream};
use super::host::HostCode;
use super::host::enclosing::Enclosing;
use super::host::placement::{governed, no_jump_out};
use super::lower::Lowering;
use super::lower::outer::links;
use super::lower::outer::reallocation;
use super::lower::outer::reallocation::Preparation;
use super::lower::regions;
use super::syntax::declarations::Placement;
use super::syntax::statement::Statement;
use super::syntax::structure::{self, Construct, Item, Scope};
use super::syntax::words::Keyword;
use crate::diagnostic::{Result, warning};
use crate::front::builder::{Builder, with_rows_found};
use crate::front::directive::sites::{self, Surroundings};
use crate::front::directive::{Directive, Kind};
use crate::front::hidden;
use crate::ir::{Anchor, Expr};
use crate::source::Span;

impl HostCode<'_> {
    pub fn walk(&mut self, scope: &Rc<Scope>) {
        self.statements_of(scope, &Surroundings { procedure: scope.name.clone(), ..Surroundings::default() });
        scope.procedures.iter().for_each(|procedure| self.walk(procedure));
    }

    fn statements_of(&mut self, scope: &Rc<Scope>, around: &Surroundings) {
        if !matches!(scope.placement(), Placement::Kernel | Placement::Device) {
            let outcome = self.declare(scope);
            self.report(outcome);
        }
        if !self.library.is_cuda {
            return self.items(&scope.body, scope, around);
        }
        let outer = std::mem::take(&mut self.needs);
        let outcome = self.rewrite_declarations(scope).and_then(|()| match scope.placement() {
            _ if scope.is_interface => Ok(()),
            Placement::Kernel | Placement::Device => self.device_procedure(scope),
            _ => {
                self.items(&scope.body, scope, around);
                Ok(())
            }
        });
        self.report(outcome);
        self.meet_needs(scope);
        self.needs = outer;
    }

    /// The host keeps its declarations, and of a kernel the call that launches it.
    fn device_procedure(&mut self, scope: &Rc<Scope>) -> Result<()> {
        let Some(end) = scope.body_end.as_ref().map(|end| end.index) else { return Ok(()) };
        let first = scope.body.first().and_then(|item| self.index_of(item)).unwrap_or(end);
        self.changes.remove(first..end);
        if scope.placement() == Placement::Kernel {
            let call = self.kernel_site(scope)?;
            self.changes.at(end).before.push(call);
        }
        Ok(())
    }

    fn items(&mut self, mut items: &[Item], scope: &Rc<Scope>, around: &Surroundings) {
        while let Some((item, rest)) = items.split_first() {
            items = rest;
            match item {
                Item::Statement(statement) => {
                    self.statement(statement, scope);
                    self.pack_in_statement(statement, scope);
                }
                Item::Block(block) => {
                    let inner = self.enclosing.inside_block(block, self.library);
                    self.within(inner, |code| code.statements_of(block, around));
                }
                Item::Construct(construct) if self.is_offloaded(construct.opening(), scope) => {
                    let outcome = Directive::parse("kernels", construct.opening().span()).and_then(|directive| {
                        self.site(item, &directive, std::slice::from_ref(item), construct.last.span, scope, around)
                    });
                    self.report(outcome);
                }
                Item::Construct(construct) => self.construct(construct, scope, around),
                Item::Directive(directive) => {
                    let outcome = governed(directive, rest).and_then(|(inside, end, taken)| {
                        items = &rest[taken..];
                        self.site(item, directive, inside, end, scope, around)
                    });
                    self.report(outcome);
                }
            }
        }
    }

    fn within(&mut self, inner: Enclosing, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.enclosing, inner);
        walk(self);
        self.enclosing = outer;
    }

    fn construct(&mut self, construct: &Construct, scope: &Rc<Scope>, around: &Surroundings) {
        let opening = construct.opening();
        construct.arms.iter().for_each(|arm| self.statement(&arm.opening, scope));
        let host_loop = opening.keyword.is_loop().then(|| opening.span()).or(around.host_loop);
        let around = Surroundings { host_loop, ..around.clone() };
        for arm in &construct.arms {
            let inner = self.enclosing.inside(construct, &arm.opening, scope, self.library);
            self.within(inner, |code| code.items(&arm.body, scope, &around));
        }
        self.pack_in_construct(construct, scope);
        self.changes.keep_inside_loop(construct);
    }

    fn statement(&mut self, statement: &Statement, scope: &Rc<Scope>) {
        let outcome = self.mirror(statement, scope).and_then(|()| self.attach_by_directive(statement, scope));
        self.report(outcome);
        if self.library.is_cuda {
            let outcome = self.rewrite_statement(statement, scope);
            self.report(outcome);
        }
    }

    /// Whether `opening` starts a `do concurrent` that is a region by itself.
    fn is_offloaded(&mut self, opening: &Statement, scope: &Rc<Scope>) -> bool {
        if opening.keyword != Keyword::DoConcurrent || !self.library.environment.options.stdpar {
            return false;
        }
        let is_pure = scope.has_prefix(&["pure", "elemental"]);
        let fault = warning(
            opening.span(),
            "a pure procedure cannot start a kernel, so this loop runs where the procedure is called",
        );
        self.diagnostics
            .extend(is_pure.then(|| *fault.help("remove `pure` to run it on the device when the host calls it")));
        !is_pure
    }

    fn site(
        &mut self,
        item: &Item,
        directive: &Directive,
        inside: &[Item],
        end: Span,
        scope: &Rc<Scope>,
        around: &Surroundings,
    ) -> Result<()> {
        if !sites::is_site(directive) || directive.kind == Kind::Declare {
            return Ok(());
        }
        if scope.is_module() {
            return Err(structure::misplaced(directive.span));
        }
        let (first, last) = self.index_of(item).zip(self.index_at(end)).ok_or_else(|| hidden(directive.span))?;
        if directive.kind == Kind::HostData {
            let mut inner = self.enclosing.clone();
            inner.on_device.extend(directive.variables("use_device").map(|variable| variable.designator.clone()));
            self.within(inner, |code| code.items(inside, scope, around));
            return self.host_data(directive, inside, first..last, scope);
        }
        let construct = if let Kind::Compute(construct) = directive.kind { Some(construct) } else { None };
        let mut anchor = Anchor {
            directive: self.bytes(directive.span)?,
            end: self.bytes(end)?.end,
            macros: Vec::new(),
            start: None,
            is_rewritten: directive.is_kernel_loop(),
        };
        if construct.is_some() {
            self.place_region(&mut anchor, directive, inside, first..last)?;
        }
        let lower = |lowering: &mut Lowering| {
            let (mut preparation, mut links) = (Preparation::default(), None);
            if construct.is_some() {
                lowering.builder.stmts = regions::region_body(lowering, directive, inside)?;
                (preparation, links) = (reallocation::prepare_allocations(lowering), links::link_plan(lowering)?);
            }
            let stream = directive.is_kernel_loop().then(|| apply_chevrons(lowering, directive));
            let site = sites::site(lowering, directive, around, anchor.clone())?;
            Ok((stream.into_iter().fold(site, on_stream), preparation, links))
        };
        let context = self.context(scope, end);
        let start = || {
            Lowering::new(Builder::new(directive.span, construct, self.unit.spelling), self.library, context.clone())
        };
        let ((mut site, preparation, links), lowering) = context.linked.settled(|| with_rows_found(start, lower))?;
        // Nothing may stand between OpenMP's directive and its loop.
        for allocation in preparation.allocations.iter().filter(|_| anchor.start.is_none()) {
            let statements = self.before_region(allocation, scope, directive.span)?;
            self.changes.at(first).before.extend(statements);
        }
        if let Some(links) = links {
            self.link_around(&links, first, last, scope, directive.span)?;
        }
        // Where no data stays on the device, the host's own code can do what the region cannot.
        if !self.unit.data_may_be_present && !anchor.is_rewritten {
            site.condition = site.condition.into_iter().chain(preparation.fits).reduce(Expr::and);
        }
        if directive.kind == Kind::Data {
            self.mark_left_alone(&mut site, inside, scope);
        }
        let call = self.add_site(site, lowering);
        if anchor.is_rewritten {
            self.changes.remove(first..last + 1);
            self.changes.at(first).instead = Some(vec![call]);
        } else if directive.kind == Kind::Data {
            self.items(
                inside,
                scope,
                &Surroundings { data: [&around.data[..], &[directive]].concat(), ..around.clone() },
            );
            no_jump_out(inside)?;
        }
        Ok(())
    }
}
