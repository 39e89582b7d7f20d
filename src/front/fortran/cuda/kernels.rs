//! The sites of CUDA Fortran: kernels, kernel loops, and the host statements that compute on device data.

use std::rc::Rc;

use crate::diagnostic::{Result, error};
use crate::front::builder::{Builder, Lowering as _};
use crate::front::directive::sites::{self, Surroundings};
use crate::front::directive::{Directive, Subscript};
use crate::front::fortran::host::HostCode;
use crate::front::fortran::lower::assignments;
use crate::front::fortran::lower::kernels;
use crate::front::fortran::lower::references::{Home, HostVariable, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Context, Lowering};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::{self, inside, items};
use crate::ir::{Anchor, Construct, Cuda, Expr, Function, Piece, Site, SiteKind, StmtKind, Type, UserKernel, visit};
use crate::source::Span;

impl HostCode<'_> {
    /// Returns the call that takes the place of the kernel's statements.
    pub fn kernel_site(&mut self, kernel: &Rc<Scope>) -> Result<Piece> {
        let Some(header) = &kernel.header else { unreachable!("a kernel's header says that it is one") };
        let span = header.span();
        let builder = Builder::new(span, Some(Construct::Parallel), self.unit.spelling);
        let mut lowering =
            Lowering::new(builder, self.library, Context { is_kernel: true, ..self.context(kernel, span) });
        let body = kernels::kernel_body(&mut lowering, kernel)?;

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
        self.implied_site(scope, statement.span(), None, |lowering| assignments::assignment(lowering, statement, None))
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
            let home = Home::Host(HostVariable {
                designator: result.to_owned(),
                import: None,
                symbol: symbol.clone(),
                is_alias: true,
            });
            let place = lowering.place(&Reference::of("result", home, ty.clone(), symbol))?;
            assignments::assign_result(lowering, place, stmts, value);
            Ok(ty)
        })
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
            // The lists run from the innermost loop outwards. If they give any size, loops further in stay whole.
            depth -= 1;
            hints.most_blocks = grid.get(depth).cloned().flatten();
            hints.width = block.get(depth).and_then(|size| size.as_ref()?.constant()).filter(|&width| width > 0);
            hints.innermost = depth == 0 && grid.iter().chain(&block).any(Option::is_some);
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
