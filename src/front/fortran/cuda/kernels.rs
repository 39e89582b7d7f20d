//! The sites of CUDA Fortran: kernels, kernel loops, and the host statements that compute on device data.

use std::rc::Rc;

use crate::diagnostic::{Result, error};
use crate::front::builder::{Lowering as _, drop_needless_declarations};
use crate::front::directive::sites::{self, Surroundings};
use crate::front::directive::{Directive, Subscript};
use crate::front::fortran::host::sites::Walk;
use crate::front::fortran::lower::references::{Home, Reference, Root};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Lowering, lanes};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::{self, inside, items};
use crate::ir::{
    Anchor, Construct, Cuda, Expr, Function, Piece, Site, SiteKind, Stmt, StmtKind, Type, UserKernel, VarSet,
    structure, visit,
};
use crate::source::Span;

impl Walk<'_> {
    /// Returns the call that takes the place of the kernel's statements.
    pub fn kernel_site(&mut self, kernel: &Rc<Scope>) -> Result<Piece> {
        let Some(header) = &kernel.header else { unreachable!("a kernel's header says that it is one") };
        let span = header.span();
        let mut lowering = self.lowering(kernel, span, Some(Construct::Parallel), span);
        let end = lowering.builder.vars.label();
        (lowering.is_kernel, lowering.frame_mut().procedure, lowering.frame_mut().return_to) =
            (true, Some(kernel.clone()), Some(end));
        lowering.declare_locals(kernel, false)?;
        let statements = lowering.executable_part(kernel)?;
        let mut body = [std::mem::take(&mut lowering.builder.stmts), structure::block(span, end, statements)].concat();
        drop_needless_declarations(&mut body, &lowering.builder.vars);
        sites::check_body(&mut lowering.builder, &body)?;
        keep_bounds(&mut body, &mut lowering);
        lanes::find_masks(&mut body, end, &mut lowering.builder.vars);

        let tokens = tokens::split(header.rest.split_once("launch_bounds").map_or("", |(_, rest)| rest));
        let bounds = items(inside(&tokens).unwrap_or_default()).into_iter().map(|bound| {
            lowering
                .expression(&bound.concat())?
                .constant()
                .ok_or_else(|| error(span, "`launch_bounds` needs constants"))
        });
        let kind = SiteKind::Kernel(UserKernel {
            full_name: kernel.full_name(),
            launch_bounds: bounds.collect::<Result<_>>()?,
            body,
        });
        let (vars, anchor) =
            (std::mem::take(&mut lowering.builder.vars), Anchor { is_rewritten: true, ..Anchor::default() });
        Ok(self.add_site(
            Site {
                span,
                procedure: kernel.name.clone(),
                vars,
                kind,
                condition: None,
                queue: None,
                waits: None,
                clauses: Vec::new(),
                anchor,
            },
            lowering,
        ))
    }

    /// A `kernels` region around what `lower` adds. `None` if the device cannot do that.
    fn implied_site<T>(
        &mut self,
        scope: &Rc<Scope>,
        span: Span,
        stream: Option<&str>,
        lower: impl FnOnce(&mut Lowering) -> Result<T>,
    ) -> Option<(T, Piece)> {
        let mut lowering = self.lowering(scope, span, Some(Construct::Kernels), span);
        let result = lower(&mut lowering).ok()?;
        let (around, anchor) = (
            Surroundings { procedure: scope.name.clone(), ..Surroundings::default() },
            Anchor { is_rewritten: true, ..Anchor::default() },
        );
        let stream = stream_or_default(&mut lowering, stream);
        let site = on_stream(
            sites::site(&mut lowering, &Directive::parse("kernels", span).ok()?, &around, anchor).ok()?,
            stream,
        );
        Some((result, self.add_site(site, lowering)))
    }

    pub fn assignment_site(&mut self, scope: &Rc<Scope>, statement: &Statement) -> Option<Piece> {
        self.implied_site(scope, statement.span(), None, |lowering| lowering.assignment(statement, None))
            .map(|(_, site)| site)
    }

    /// Computes the scalar `text` into the host's variable `result`, whose type it returns.
    pub fn reduction_site(
        &mut self,
        scope: &Rc<Scope>,
        span: Span,
        text: &str,
        result: &str,
        stream: Option<&str>,
    ) -> Option<(FType, Piece)> {
        self.implied_site(scope, span, stream, |lowering| {
            let (stmts, value) = lowering.apart(|lowering| lowering.expression(text))?;
            let (ty, symbol) = (FType::of_value(value.ty), Symbol::unnamed(scope));
            let home =
                Home::Host { designator: result.to_owned(), import: None, symbol: symbol.clone(), is_alias: true };
            let place = lowering.place(&Reference::of(Root { name: "result".to_owned(), home }, ty.clone(), symbol))?;
            lowering.assign_result(place, stmts, value);
            Ok(ty)
        })
    }
}

/// An array's bounds are fixed on entry, so the kernel changes only its own copy of a scalar in them.
fn keep_bounds(body: &mut Vec<Stmt>, lowering: &mut Lowering) {
    let vars = &mut lowering.builder.vars;
    let dims = vars.ids().flat_map(|var| &vars[var].dims);
    let in_bounds: VarSet = dims
        .flat_map(|dim| [&dim.lower, &dim.stride])
        .flat_map(Expr::reads)
        .filter(|&var| vars[var].host().is_some() && !vars[var].is_array())
        .collect();
    for given in &in_bounds & &visit::writes(body) {
        let own = vars.local(&vars[given].name.clone(), vars[given].ty);
        visit::rename(body, given, own);
        body.insert(0, Stmt::set(body[0].span, own, vars.read(given), vars));
    }
}

/// Gives the loops in the builder the grid and block of `!$cuf kernel do`. Returns its stream.
pub fn apply_chevrons(lowering: &mut Lowering, directive: &Directive) -> Expr {
    let given = directive.clause("launch").into_iter().flat_map(|clause| &clause.arguments);
    let given: Vec<String> = given
        .filter_map(
            |argument| if let Subscript::One(text) = argument { Some(text.replace([' ', '\t'], "")) } else { None },
        )
        .collect();
    let mut sizes = |at: usize| {
        let tokens = given.get(at).map(|text| tokens::split(text)).unwrap_or_default();
        let list = inside(&tokens).filter(|list| list.len() + 2 == tokens.len()).unwrap_or(&tokens);
        let size = |text: String| {
            Term::parse(&text)
                .and_then(|term| lowering.apart(|lowering| lowering.integer(&term)).ok())
                .filter(|(stmts, size)| stmts.is_empty() && !size.has_load())
        };
        items(list)
            .into_iter()
            .map(<[&str]>::concat)
            .map(size)
            .map(|found| found.map(|(_, size)| size))
            .collect::<Vec<_>>()
    };
    let (grid, block) = (sizes(0), sizes(1));
    let mut depth = visit::all(&lowering.builder.stmts)
        .iter()
        .filter(|stmt| stmt.as_for().is_some_and(|counted| counted.hints.span.is_some()))
        .count();
    visit::walk_mut(&mut lowering.builder.stmts, &mut |stmt| {
        let StmtKind::For(counted) = &mut stmt.kind else { return };
        let hints = &mut counted.hints;
        if hints.span.is_some() {
            // The lists run from the innermost loop outwards. Loops further in stay whole in each thread.
            depth -= 1;
            hints.most_blocks = grid.get(depth).cloned().flatten();
            hints.width = block.get(depth).and_then(|size| size.as_ref()?.constant()).filter(|&width| width > 0);
            hints.innermost = depth == 0;
        }
    });
    let stream = given.iter().find_map(|text| text.strip_prefix("stream=")).or(given.get(3).map(String::as_str));
    stream_or_default(lowering, stream)
}

pub fn on_stream(mut site: Site, stream: Expr) -> Site {
    if let SiteKind::Compute(region) = &mut site.kind {
        region.stream = Some(stream);
    }
    site
}

fn stream_or_default(lowering: &mut Lowering, stream: Option<&str>) -> Expr {
    stream.map_or(Expr::call(Function::Cuda(Cuda::DefaultStream), Vec::new(), Type::LONG), |text| {
        lowering.host_value(text, false)
    })
}
