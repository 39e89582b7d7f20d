//! `a(i)%b(j)`, where each `b` is allocated by itself. The host lists the rows in array constructors.

use std::rc::Rc;

use super::Lowering;
use super::references::{Home, Reference};
use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Aliasing, Dim, Expr, Host, Origin, Rows, Type, Var, VarId};

/// The row that a path leads into.
pub struct Row {
    /// The host's text for it, in terms of the constructors' counters.
    text: String,
    /// The array that holds the rows.
    array: String,
    import: Option<String>,
    bounds: Vec<(Expr, Expr)>,
    subscripts: Vec<Expr>,
}

impl Row {
    /// An array of `items` for every row.
    fn listed(&self, items: &str) -> String {
        let array = &self.array;
        let around = |inner: String, at: usize| {
            format!("({inner}, acc2cu_row{at} = lbound({array}, {at}, 8), ubound({array}, {at}, 8))")
        };
        format!("[{}]", (1..=self.bounds.len()).fold(items.to_owned(), around))
    }

    fn host(&self, designator: String, shown_as: String) -> Host {
        Host {
            designator,
            shown_as: Some(shown_as),
            import: self.import.clone(),
            in_descriptor: true,
            ..Host::default()
        }
    }
}

impl Lowering<'_> {
    /// The allocatable or pointer component `symbol` of an element of an array.
    pub fn row_component(&mut self, mut base: Reference, symbol: &Symbol) -> Result<Reference> {
        let member = &symbol.entity.name;
        let first = base
            .first_array
            .filter(|first| first.rank == base.declared.len() && base.bounds.is_empty() && base.row.is_none());
        let bounds: Option<Vec<_>> =
            base.declared.iter().map(|(lower, extent)| Some((lower.clone(), extent.clone()?))).collect();
        let ty = self.symbol_type(symbol)?;
        let (Some(first), Some(bounds), Home::Host { import, .. }, Some(_), false) =
            (first, bounds, &base.root.home, ty.storage(), self.is_kernel)
        else {
            return Err(unsupported(self.builder.span, format!("this path through the component `{member}`"))
                .at(member)
                .help("keep one array of structures on the path, with arrays of numbers as its components"));
        };
        base.members.push(member.clone());
        let array = Reference { members: base.members[..first.members].to_vec(), ..base.clone() }.key();
        let counters: Vec<String> = (1..=first.rank).map(|at| format!("acc2cu_row{at}")).collect();
        let text = format!("{array}({})%{}", counters.join(", "), base.members[first.members..].join("%"));
        let row = Rc::new(Row { text, array, import: import.clone(), bounds, subscripts: base.subscripts.clone() });
        let mut inner = Vec::new();
        for at in 1..=symbol.entity.shape.len() {
            let mut ask = |function: &str| {
                self.of_row(
                    &row,
                    &format!("{}_{function}{at}", base.name()),
                    &format!("{function}({}, {at}, 8)", row.text),
                )
            };
            inner.push((ask("lbound"), Some(ask("size"))));
        }
        self.with_dimensions(Reference { ty, last: symbol.clone(), row: Some(row), ..base }, inner)
    }

    /// Whether the row is `allocated` or `associated`.
    pub fn row_inquiry(&mut self, row: &Row, function: &str) -> Expr {
        self.of_row(row, &format!("is_{function}"), &format!("merge(1_8, 0_8, {function}({}))", row.text))
            .to(Type::Bool)
    }

    /// The integer that the host gives for `question` about the row.
    fn of_row(&mut self, row: &Row, name: &str, question: &str) -> Expr {
        let (designator, vars) = (row.listed(question), &mut self.builder.vars);
        let var = vars.find_host(&designator).unwrap_or_else(|| {
            let origin = Origin::Host(Host { has_no_address: true, ..row.host(designator, name.to_owned()) });
            vars.add(Var {
                name: name.to_owned(),
                ty: Type::LONG,
                dims: Dim::packed(row.bounds.clone()),
                origin,
                member: None,
            })
        });
        vars.load(var, row.subscripts.clone())
    }

    /// runtime/data/rows.cpp reads the list.
    pub fn rows_variable(&mut self, reference: &Reference, row: &Row, ty: Type) -> VarId {
        let (text, entity) = (&row.text, &reference.last.entity);
        let rank = entity.shape.len();
        let is_contiguous = if entity.has(Attribute::Pointer) && rank > 0 {
            format!("merge(1_8, 0_8, is_contiguous({text}))")
        } else {
            "1_8".to_owned()
        };
        let bounds: String = (1..=rank).map(|at| format!(", lbound({text}, {at}, 8), size({text}, {at}, 8)")).collect();
        let host = Host {
            aliasing: if entity.has(Attribute::Pointer) { Aliasing::Pointer } else { Aliasing::Target },
            rows: Some(Rows::Listed(row.bounds.len())),
            live_after: true,
            may_be_present: true,
            ..row.host(row.listed(&format!("loc({text}), {is_contiguous}{bounds}")), reference.key())
        };
        let inner = (0..rank).map(|at| Dim {
            lower: Expr::int(0),
            extent: None,
            stride: Expr::long(if at == 0 { 1 } else { 0 }),
        });
        let dims = Dim::packed(row.bounds.clone()).into_iter().chain(inner).collect();
        self.builder.vars.add(Var { name: reference.name(), ty, dims, origin: Origin::Host(host), member: None })
    }
}
