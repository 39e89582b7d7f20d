//! Walks the host code, and matches each directive with the statements that it governs.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;

use super::changes::{Changes, pieces};
use crate::diagnostic::{Diagnostic, Result, error, warning};
use crate::front::builder::{Builder, with_rows_found};
use crate::front::directive::sites::{self, Surroundings};
use crate::front::directive::{Directive, Kind};
use crate::front::fortran::cuda::Needs;
use crate::front::fortran::cuda::kernels::{apply_chevrons, on_stream};
use crate::front::fortran::lower::frames::Association;
use crate::front::fortran::lower::outer::guards;
use crate::front::fortran::lower::outer::reallocation::Preparation;
use crate::front::fortran::lower::statements::no_loop;
use crate::front::fortran::lower::{Context, Lowering};
use crate::front::fortran::resolve::designators::{Alias, Reader};
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::lines::{Line, cuda_sentinel};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Arm, Item, Scope};
use crate::front::fortran::syntax::terms::{Selector, TypeName};
use crate::front::fortran::syntax::tokens::{self, inside, items};
use crate::front::fortran::syntax::words::Keyword;
use crate::front::{hidden, openmp};
use crate::ir::{Anchor, Construct, Expr, Piece, Site, Unit};
use crate::source::{self, Span};

pub struct Walk<'a> {
    pub library: &'a Library<'a>,
    pub lines: &'a [Line],
    indices: HashMap<Span, usize>,
    pub placing: &'a [Directive],
    /// Where each line of the file starts, and where the last one ends.
    line_starts: Vec<usize>,
    /// The names that the `associate` constructs around this point give.
    associations: Vec<Rc<Association>>,
    pub aliases: Vec<Alias>,
    /// The labels that the `do` loops around this point end at.
    pub terminals: Vec<u32>,
    /// This point is inside `where`, `forall` or `do concurrent`, where the runtime cannot be called.
    pub is_masked: bool,
    /// This point is inside `host_data`.
    pub has_device_addresses: bool,
    pub changes: Changes,
    pub needs: Needs,
    pub temporaries: usize,
    /// The procedures that regions know by their numbers.
    pub numbered: BTreeSet<i64>,
    pub unit: Unit,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl<'a> Walk<'a> {
    pub fn new(
        library: &'a Library<'a>,
        lines: &'a [Line],
        placing: &'a [Directive],
        mut unit: Unit,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        let mut line_starts = vec![0];
        for line in source::lines(&unit.host.bytes) {
            let start = line_starts[line_starts.len() - 1];
            unit.blanked.extend(
                cuda_sentinel(line)
                    .filter(|_| library.is_cuda)
                    .map(|sentinel| start + sentinel.start..start + sentinel.end),
            );
            line_starts.push(start + line.len());
        }
        let (associations, aliases, terminals, changes, needs) = Default::default();
        Walk {
            library,
            lines,
            indices: lines.iter().map(|line| (line.span, line.index)).collect(),
            placing,
            line_starts,
            associations,
            aliases,
            terminals,
            is_masked: false,
            has_device_addresses: false,
            changes,
            needs,
            temporaries: 0,
            numbered: BTreeSet::new(),
            unit,
            diagnostics,
        }
    }

    pub fn finish(mut self) -> Result<Unit> {
        self.name_procedures();
        if self.library.is_cuda {
            self.changes.spell_out_pointer_kind(self.lines);
        }
        self.unit.rewrites = std::mem::take(&mut self.changes).rewrites(self.lines, |span| self.bytes(span))?;
        Ok(self.unit)
    }

    fn report(&mut self, outcome: Result<()>) {
        self.diagnostics.extend(outcome.err().map(|fault| *fault));
    }

    pub fn scope(&mut self, scope: &Rc<Scope>) {
        self.statements_of(scope, &Surroundings { procedure: scope.name.clone(), ..Surroundings::default() });
        scope.procedures.iter().for_each(|procedure| self.scope(procedure));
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

    fn index_of(&self, item: &Item) -> Option<usize> {
        let Item::Directive(directive) = item else { return item.first().map(|first| first.line.index) };
        self.index_at(directive.span)
    }

    /// Of the last statement or directive that has those lines.
    fn index_at(&self, span: Span) -> Option<usize> {
        self.indices.get(&span).copied()
    }

    /// The index of the line.
    pub fn first_executable(&self, scope: &Rc<Scope>) -> Option<usize> {
        let is_declarative = |item: &&Item| match item {
            Item::Directive(directive) => matches!(directive.kind, Kind::Routine | Kind::Declare),
            _ => false,
        };
        self.library
            .after_statement_functions(scope)
            .iter()
            .find(|item| !is_declarative(item))
            .and_then(|item| self.index_of(item))
    }

    fn items(&mut self, mut items: &[Item], scope: &Rc<Scope>, around: &Surroundings) {
        while let Some((item, rest)) = items.split_first() {
            items = rest;
            match item {
                Item::Statement(statement) => self.statement(statement, None, scope),
                Item::Block(block) => {
                    let outer = self.associations.clone();
                    self.associations.retain(|known| !self.library.declares(block, &known.name));
                    self.statements_of(block, around);
                    self.associations = outer;
                }
                Item::Construct(construct) if self.is_offloaded(construct.opening(), scope) => {
                    let outcome = Directive::parse("kernels", construct.opening().span()).and_then(|directive| {
                        self.site(item, &directive, std::slice::from_ref(item), construct.last.span, scope, around)
                    });
                    self.report(outcome);
                }
                Item::Construct(construct) => {
                    let (opening, outer, terminals) =
                        (construct.opening(), self.associations.len(), self.terminals.len());
                    construct.arms.iter().for_each(|Arm { opening, .. }| self.statement(opening, Some(item), scope));
                    let aliases = self.aliases.len();
                    if matches!(opening.keyword, Keyword::Associate | Keyword::SelectType) {
                        self.note_aliases(opening, scope);
                    }
                    self.terminals.extend(opening.terminal);
                    let was_masked = self.is_masked;
                    self.is_masked |=
                        matches!(opening.keyword, Keyword::Where | Keyword::Forall | Keyword::DoConcurrent);
                    let host_loop = opening.keyword.is_loop().then(|| opening.span()).or(around.host_loop);
                    for arm in &construct.arms {
                        self.associate(opening, &arm.opening, scope);
                        self.items(&arm.body, scope, &Surroundings { host_loop, ..around.clone() });
                        self.associations.truncate(outer);
                    }
                    self.aliases.truncate(aliases);
                    self.terminals.truncate(terminals);
                    self.is_masked = was_masked;
                }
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

    fn statement(&mut self, statement: &Statement, construct: Option<&Item>, scope: &Rc<Scope>) {
        let outcome = self.mirror(statement, scope);
        self.report(outcome);
        if self.library.is_cuda {
            let outcome = self.rewrite_statement(statement, scope);
            self.report(outcome);
        }
        let warnings = self.pack_arguments(statement, construct, scope);
        self.diagnostics.extend(warnings);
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

    pub fn add_module_procedure(&mut self, module: &Scope, name: &str, suffix: &str, body: Vec<Piece>) {
        let Some(end) = &module.body_end else { return };
        let procedure =
            [pieces([format!("subroutine {name}(){suffix}")]), body, pieces(["end subroutine".to_owned()])].concat();
        let change = self.changes.at(end.index);
        let is_first = change.before.is_empty();
        change.before.splice(0..0, pieces((module.keyword() == Keyword::Module).then(|| format!("public :: {name}"))));
        match end.text.as_str() {
            "contains" => change.after.extend(procedure),
            _ => change.before.extend([pieces(is_first.then(|| "contains".to_owned())), procedure].concat()),
        }
    }

    /// As it can stand between apostrophes.
    pub fn file_name(&self, span: Span) -> String {
        let sources = self.library.environment.sources.borrow();
        let name = sources.path(span.file).file_name().unwrap_or_default().as_encoded_bytes();
        name.iter().map(|&byte| if byte < b' ' || byte == b'\'' { '?' } else { char::from(byte) }).collect()
    }

    /// Gives the names of the construct that `opening` begins their meaning in one `arm` of it.
    fn associate(&mut self, opening: &Statement, arm: &Statement, scope: &Rc<Scope>) {
        if !matches!(opening.keyword, Keyword::Associate | Keyword::SelectType) {
            return;
        }
        let outer = self.associations.clone();
        let guard =
            matches!(arm.keyword, Keyword::TypeIs | Keyword::ClassIs).then(|| TypeName::of_guard(arm)).flatten();
        // A selector that cannot be read is refused once a region uses its name.
        for Selector { name, term: selector } in Selector::all_in(opening) {
            self.associations.push(Rc::new(Association {
                name,
                selector,
                guard: guard.clone(),
                scope: scope.clone(),
                outer: outer.clone(),
            }));
        }
    }

    fn note_aliases(&mut self, opening: &Statement, scope: &Rc<Scope>) {
        let (tokens, reader) = (opening.tokens(), Reader { library: self.library, scope, aliases: &self.aliases });
        let alias = |pair: &[&str]| {
            if let [name, "=>", selector @ ..] = pair {
                Some(Alias { name: (*name).to_owned(), selector: reader.whole(selector) })
            } else {
                None
            }
        };
        let aliases: Vec<_> = items(inside(&tokens).unwrap_or_default()).into_iter().filter_map(alias).collect();
        self.aliases.extend(aliases);
    }

    pub fn bytes(&self, span: Span) -> Result<Range<usize>> {
        let number = |line: u32| self.unit.host.number_of(span.file, line).ok_or_else(|| hidden(span));
        Ok(self.line_starts[number(span.line)? as usize - 1]..self.line_starts[number(span.last_line)? as usize])
    }

    /// For code at `span` that ends at `end`.
    pub fn lowering(&self, scope: &Rc<Scope>, span: Span, construct: Option<Construct>, end: Span) -> Lowering<'a> {
        Lowering::new(Builder::new(span, construct, self.unit.spelling), self.library, self.context(scope, end))
    }

    pub fn context(&self, scope: &Rc<Scope>, end: Span) -> Context<'a> {
        Context {
            scope: scope.clone(),
            associations: self.associations.clone(),
            placing: self.placing,
            end,
            is_kernel: false,
        }
    }

    /// Returns its call.
    pub fn add_site(&mut self, mut site: Site, mut lowering: Lowering) -> Piece {
        let outcome = guards::settle(&mut site);
        self.report(outcome);
        self.diagnostics.append(&mut lowering.builder.warnings);
        self.needs.set_ups.extend(lowering.outer.set_ups);
        self.numbered.extend(lowering.outer.numbered);
        self.unit.sites.push(site);
        Piece::Site(self.unit.sites.len() - 1)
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
            let outer = std::mem::replace(&mut self.has_device_addresses, true);
            self.items(inside, scope, around);
            self.has_device_addresses = outer;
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
            let mut preparation = Preparation::default();
            if construct.is_some() {
                lowering.builder.stmts = lowering.region_body(directive, inside)?;
                preparation = lowering.prepare_allocations();
            }
            let stream = directive.is_kernel_loop().then(|| apply_chevrons(lowering, directive));
            let site = sites::site(lowering, directive, around, anchor.clone())?;
            Ok((stream.into_iter().fold(site, on_stream), preparation))
        };
        let ((mut site, preparation), lowering) =
            with_rows_found(|| self.lowering(scope, directive.span, construct, end), lower)?;
        // Nothing may stand between OpenMP's directive and its loop.
        for allocation in preparation.allocations.iter().filter(|_| anchor.start.is_none()) {
            let statements = self.before_region(allocation, scope, directive.span)?;
            self.changes.at(first).before.extend(statements);
        }
        // Where no data stays on the device, the host's own code can do what the region cannot.
        if !self.unit.data_may_be_present && !anchor.is_rewritten {
            site.condition = site.condition.into_iter().chain(preparation.fits).reduce(Expr::and);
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

    /// Settles where a region's call goes, and whether the host keeps its code. `lines` run from its first to its last.
    fn place_region(
        &self,
        anchor: &mut Anchor,
        directive: &Directive,
        inside: &[Item],
        lines: Range<usize>,
    ) -> Result<()> {
        // gfortran 12 rejects `local` and `reduce`.
        let mut has_locality = false;
        structure::statements(inside, &mut |statement| {
            has_locality |=
                statement.keyword == Keyword::DoConcurrent && !tokens::after_group(&statement.rest).is_empty()
        });
        if has_locality && (directive.has("if") || directive.has("self")) {
            return Err(error(
                directive.span,
                "the host cannot run a `do concurrent` with `local` or `reduce`, so the region cannot have a condition",
            )
            .help("remove the clause, or write the loop with `do`"));
        }
        anchor.is_rewritten |= has_locality;
        if !self.lines[lines.start].is_directive {
            anchor.directive.end = anchor.directive.start;
            anchor.start = Some(anchor.directive.start);
        }
        if self.library.environment.options.openmp {
            let before = openmp::of_same_loop(&self.lines[lines.start].openmp_before)?;
            anchor.start = before.map(|span| self.bytes(span)).transpose()?.map(|bytes| bytes.start).or(anchor.start);
            let following = &self.lines[lines.end + 1..];
            let next = following.iter().take(
                1 + following
                    .iter()
                    .take_while(|line| line.is_directive && line.text.trim_start().starts_with("end"))
                    .count(),
            );
            if let Some(end) = next.filter_map(|line| line.openmp_before.first()).find(|found| found.ends_loop())
                && (directive.has_loop || before.is_some())
            {
                anchor.end = self.bytes(end.span)?.end;
            }
        }
        Ok(())
    }
}

/// What `directive` governs of the items that follow it, the last line of that, and how many items it takes.
fn governed<'i>(directive: &Directive, following: &'i [Item]) -> Result<(&'i [Item], Span, usize)> {
    let is_partner = |item: &Item, is_end: bool| match item {
        Item::Directive(other) => other.kind == directive.kind && other.is_end == is_end,
        _ => false,
    };
    if !matches!(directive.kind, Kind::Compute(_) | Kind::Data | Kind::HostData) {
        return Ok((&[], directive.span, 0));
    }
    if directive.is_end {
        return Err(error(directive.span, format!("`end {}` has no beginning in its block", directive.name))
            .help("begin and end a construct in the same `do` loop or branch"));
    }
    if directive.has_loop {
        let Some(Item::Construct(construct)) = following.first() else { return Err(no_loop(directive)) };
        if construct.shares_end || construct.last.is_followed {
            return Err(error(construct.last.span, "the region's loop must end on a line of its own")
                .help("give it its own `end do`"));
        }
        return Ok((
            &following[..1],
            construct.last.span,
            1 + usize::from(following.get(1).is_some_and(|next| is_partner(next, true))),
        ));
    }
    let mut depth = 1;
    let end = following.iter().position(|item| {
        depth += i32::from(!matches!(directive.kind, Kind::Compute(_)) && is_partner(item, false))
            - i32::from(is_partner(item, true));
        depth == 0
    });
    match end.map(|at| (at, &following[at])) {
        Some((at, Item::Directive(end))) => Ok((&following[..at], end.span, at + 1)),
        _ => Err(error(directive.span, format!("this `{0}` has no `end {0}` in its block", directive.name))
            .help("end it in the same procedure, `do` loop or branch")),
    }
}

/// The end of a data construct is a call, which a jump would skip.
fn no_jump_out(items: &[Item]) -> Result<()> {
    fn find<'i>(items: &'i [Item], labels: &[u32], open: &mut Vec<&'i Statement>) -> Option<Span> {
        items.iter().find_map(|item| {
            let first = item.first()?;
            let lists: Vec<&[Item]> = match item {
                Item::Construct(construct) => construct.arms.iter().map(|Arm { body, .. }| body.as_slice()).collect(),
                Item::Block(scope) => vec![&scope.body],
                _ => Vec::new(),
            };
            let statement = first.action.as_deref().unwrap_or(first);
            let leaves = match statement.keyword {
                Keyword::Return => true,
                Keyword::GoTo => statement.rest.parse().is_ok_and(|label| !labels.contains(&label)),
                Keyword::Exit | Keyword::Cycle => !open.iter().any(|outer| {
                    if statement.rest.is_empty() {
                        outer.keyword.is_loop()
                    } else {
                        outer.name.as_ref() == Some(&statement.rest)
                    }
                }),
                _ => false,
            };
            open.push(first);
            let inner = lists.into_iter().find_map(|list| find(list, labels, open));
            open.pop();
            leaves.then(|| first.span()).or(inner)
        })
    }
    let mut labels = Vec::new();
    structure::statements(items, &mut |statement| labels.extend(statement.line.label));
    find(items, &labels, &mut Vec::new()).map_or(Ok(()), |span| {
        Err(error(span, "this statement leaves a data construct").help("jump to a label just before its end instead"))
    })
}
