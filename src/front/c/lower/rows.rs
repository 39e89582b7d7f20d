//! Arrays whose rows lie behind pointers that the launcher follows: `a[i][j]` of a `double **a`, and `p[i].x[j]`.

use super::Lowering;
use super::objects::{Object, Step, guard};
use super::types::CType;
use super::variables::{Form, Key};
use crate::ir::{Aliasing, Dim, Expr, Host, Origin, Place, Rows, Type, Var};

impl Object {
    pub fn is_in_row(&self) -> bool {
        self.path.iter().any(|step| matches!(step, Step::Follow(_)))
    }

    /// The first element of the row that this pointer points at.
    pub fn row(self) -> Object {
        let pointer = self.ty.clone();
        let CType::Pointer { to, extent, .. } = &pointer else { return self };
        let first = Step::Index(Expr::int(0), extent.clone());
        self.then(Step::Follow(pointer.clone()), CType::Void).then(first, (**to).clone())
    }
}

/// A path on which one subscript chooses each pointer, and which ends in a plain array.
struct RowPath {
    /// The steps up to the first pointer.
    table: usize,
    /// The one among them that chooses it.
    chooser: usize,
    pointers: usize,
    /// The subscripts within a row.
    row_rank: usize,
}

impl RowPath {
    fn of(object: &Object) -> Option<RowPath> {
        let parts: Vec<&[Step]> = object.path.split(|step| matches!(step, Step::Follow(_))).collect();
        let [table, between @ .., row] = &parts[..] else { return None };
        let chooser = table.iter().rposition(Step::is_index)?;
        // `p->rows[i]` subscripts `p` too, with a constant.
        let is_fixed = |step: &Step| !matches!(step, Step::Index(at, _) if !at.is_literal(0));
        let is_plain = table[..chooser].iter().all(is_fixed)
            && between.iter().all(|part| matches!(part, [Step::Index(..)]))
            && row.iter().all(Step::is_index);
        is_plain.then_some(RowPath { table: table.len(), chooser, pointers: between.len() + 1, row_rank: row.len() })
    }
}

impl Lowering<'_> {
    /// `None` where the device must follow the pointers itself.
    pub(super) fn place_in_row(&mut self, object: &Object, ty: Type) -> Option<Place> {
        let path = RowPath::of(object).filter(|_| matches!(object.ty, CType::Scalar(_) | CType::FunctionPointer(_)))?;
        let key = Key { object: object.key(), form: Form::Rows };
        if !self.variables.contains_key(&key) {
            let rows = self.rows(object, &path, ty, None);
            self.variables.insert(key.clone(), self.builder.vars.add(rows));
        }
        let mut subscripts = object.subscripts();
        let subscripts = subscripts.split_off(subscripts.len() - path.pointers - path.row_rank);
        Some(Place { var: self.variables[&key], subscripts })
    }

    /// Rows of objects of any type, as bytes with one more dimension.
    pub(super) fn rows_of_bytes(&mut self, object: &Object) -> Option<Var> {
        let (path, bytes) = (RowPath::of(object)?, self.size_on_host(object, object.path.len()));
        Some(self.rows(object, &path, Type::signed(1), Some(bytes)))
    }

    fn rows(&mut self, object: &Object, path: &RowPath, ty: Type, opaque_bytes: Option<Expr>) -> Var {
        let dim = |extent, stride| Dim { lower: Expr::int(0), extent, stride };
        let mut dims = vec![dim(None, Expr::long(8)); path.pointers];
        dims[0].stride = self.size_on_host(object, path.chooser + 1);
        dims.extend(opaque_bytes.clone().map(|bytes| dim(Some(bytes), Expr::long(1))));
        let mut stride = opaque_bytes.clone().unwrap_or(Expr::long(1));
        for (at, step) in object.path.iter().enumerate().rev().take(path.row_rank) {
            let Step::Index(_, extent) = step else { continue };
            let extent = self.extent(object, at, extent);
            dims.insert(path.pointers, dim(extent.clone(), stride.clone()));
            stride = stride * extent.unwrap_or(Expr::int(1));
        }
        if let Step::Index(_, extent) = &object.path[path.chooser] {
            dims[0].extent = self.extent(object, path.chooser, extent);
        }
        let host = Host {
            designator: format!("&{}", object.first_of(path.table)),
            shown_as: Some(object.shown()),
            aliasing: if self.environment.options.safe_pointers { Aliasing::Unique } else { Aliasing::Pointer },
            rows: Some(Rows::BehindPointers(path.pointers)),
            guard: guard(object.way()),
            base_pointer: object.base_pointer(),
            is_opaque: opaque_bytes.is_some(),
            is_row_major: true,
            live_after: true,
            may_be_present: true,
            ..Host::default()
        };
        Var::new(object.name(), ty, dims, Origin::Host(host))
    }
}
