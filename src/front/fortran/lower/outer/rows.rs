//! `a(i)%b(j)`, where each `b` is allocated by itself. The host lists the rows in array constructors.

use std::rc::Rc;

use super::{addresses, links};
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::references::{Inquiry, Reference, selectors};
use crate::front::fortran::resolve::designators::Reader;
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Aliasing, Dim, Expr, Host, Origin, Rows, Type, Var, VarId, Vars};

/// The array of structures that holds the rows of a path. The path's first subscripts choose one.
pub struct Row {
    /// The host's name for it.
    array: String,
    dims: Vec<Dim>,
}

impl Reference {
    /// The host's name for it, in terms of the constructors' counters if it lies in a row.
    pub(super) fn text_in_row(&self) -> String {
        let Some((row, first)) = self.row.as_ref().zip(self.first_array) else { return self.text() };
        let counters: Vec<String> = (1..=row.rank()).map(|at| format!("acc2cu_row{at}")).collect();
        format!("{}({}){}", row.array, counters.join(", "), selectors(&self.members[first.members..]))
    }
}

impl Row {
    pub(super) fn rank(&self) -> usize {
        self.dims.len()
    }

    /// An array of `items` for every row.
    fn listed(&self, items: &str) -> String {
        let array = &self.array;
        let around = |inner: String, at: usize| {
            format!("({inner}, acc2cu_row{at} = lbound({array}, {at}, 8), ubound({array}, {at}, 8))")
        };
        format!("[{}]", (1..=self.rank()).fold(items.to_owned(), around))
    }

    /// The integer that the host gives for `question` about the row of `part`.
    pub(super) fn ask(
        &self,
        name: &str,
        question: &str,
        part: &Reference,
        import: Option<String>,
        vars: &mut Vars,
    ) -> Expr {
        let designator = self.listed(question);
        let var = vars.find_host(&designator).unwrap_or_else(|| {
            let host = Host {
                designator,
                shown_as: Some(name.to_owned()),
                import,
                in_descriptor: true,
                has_no_address: true,
                ..Host::default()
            };
            vars.add(Var::new(name, Type::LONG, self.dims.clone(), Origin::Host(host)))
        });
        vars.load(var, part.subscripts[..self.rank()].to_vec())
    }
}

fn outside_rows(lowering: &mut Lowering, part: &Reference, member: &str) -> Box<Diagnostic> {
    links::need_address(lowering, part);
    unsupported(lowering.builder.span, format!("this path through the component `{member}`"))
        .at(member)
        .help("keep one array of structures on the path, and let only the last component be an array besides")
}

/// `base` is an element of an array, and `member` its allocatable or pointer component.
pub fn in_rows(lowering: &mut Lowering, base: Reference, member: &str) -> Result<Reference> {
    let is_listable =
        base.bounds.is_empty() && !lowering.site.is_kernel && base.declared.iter().all(|bound| bound.extent.is_some());
    let first = base
        .first_array
        .filter(|first| is_listable && first.rank == base.declared.len())
        .ok_or_else(|| outside_rows(lowering, &base, member))?;
    let row = Row { array: base.text_up_to(first.members), dims: Bound::packed(&base.declared) };
    Ok(Reference { row: Some(Rc::new(row)), ..base })
}

/// Whether this file points such a component at a section with gaps, which no list can describe.
fn is_given_gaps(library: &Library, part: &Reference) -> bool {
    let is_it = |pointer: &[&str]| pointer.windows(2).any(|pair| pair == ["%", &part.last.entity.name]);
    let targets = |scope| Reader { library, scope: &scope, aliases: &[] }.targets_of(is_it);
    let mut targets = library.own.iter().flat_map(Scope::with_inner).flat_map(targets);
    targets.any(|target| target.is_scattered || target.skips_elements)
}

/// runtime/data/rows.cpp reads the list.
pub fn rows_variable(lowering: &mut Lowering, part: &Reference, row: &Row, ty: Type) -> Result<VarId> {
    let (text, entity) = (part.text_in_row(), &part.last.entity);
    let (rank, is_pointer) = (entity.shape.len(), entity.has(Attribute::Pointer));
    if part.declared.len() != row.rank() + rank
        || (is_pointer && rank > 0 && (part.address.is_some() || is_given_gaps(lowering.library, part)))
    {
        return Err(outside_rows(lowering, part, &entity.name));
    }
    let mut items = vec![
        part.address.as_ref().map_or(Some(format!("loc({text})")), |address| address.text()),
        Some(if is_pointer && rank > 0 { format!("merge(1_8, 0_8, is_contiguous({text}))") } else { "1_8".to_owned() }),
    ];
    for (at, bound) in part.declared[row.rank()..].iter().enumerate() {
        let told = |known: Option<&Expr>, inquiry| {
            known.and_then(Expr::constant).map(|value| format!("{value}_8")).or_else(|| part.question(inquiry))
        };
        items.extend([told(Some(&bound.lower), Inquiry::Lower(at)), told(bound.extent.as_ref(), Inquiry::Extent(at))]);
    }
    let items: Vec<String> = items
        .into_iter()
        .collect::<Option<_>>()
        .ok_or_else(|| addresses::unknown_layout(lowering.builder.span, part))?;
    let host = Host {
        designator: row.listed(&items.join(", ")),
        shown_as: Some(part.text()),
        import: part.import(),
        in_descriptor: true,
        aliasing: if part.behind_pointer > 0 { Aliasing::Pointer } else { Aliasing::Target },
        rows: Some(Rows::Listed(row.rank())),
        live_after: true,
        may_be_present: true,
        ..Host::default()
    };
    let inner = (0..rank).map(|at| Dim { lower: Expr::int(0), extent: None, stride: Expr::long((at == 0).into()) });
    Ok(lowering.builder.vars.add(Var::new(
        part.name(),
        ty,
        row.dims.iter().cloned().chain(inner).collect(),
        Origin::Host(host),
    )))
}
