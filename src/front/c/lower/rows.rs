//! Arrays whose rows lie behind pointers: `a[i][j]` of a `double **a`, and `p[i].x[j]`.

use super::Lowering;
use super::objects::{Object, Step, guard};
use super::types::CType;
use crate::diagnostic::{Result, unsupported};
use crate::ir::{Aliasing, Dim, Expr, Host, Origin, Rows, Type, Var, VarId};

impl Object {
    pub fn is_in_row(&self) -> bool {
        self.path.iter().any(|step| matches!(step, Step::Follow))
    }

    /// The first element of the row that this pointer points at.
    pub fn row(self) -> Object {
        let CType::Pointer { to, extent, .. } = self.ty.clone() else { return self };
        self.then(Step::Follow, CType::Void).then(Step::Index(Expr::int(0), extent), (*to).clone())
    }
}

impl Lowering<'_> {
    pub fn rows_variable(&mut self, object: &Object, ty: Type) -> Result<VarId> {
        let parts: Vec<&[Step]> = object.path.split(|step| matches!(step, Step::Follow)).collect();
        let is_index = |step: &Step| matches!(step, Step::Index(..));
        let (table, row, between) = (parts[0], parts[parts.len() - 1], &parts[1..parts.len() - 1]);
        let indices: Vec<usize> = (0..table.len()).filter(|&at| is_index(&table[at])).collect();
        let chosen = indices
            .last()
            .filter(|_| between.iter().all(|part| matches!(part, [Step::Index(..)])) && row.iter().all(is_index));
        // `p->rows[i]` subscripts `p` too, with a constant.
        let is_first = |at: &usize| matches!(&table[*at], Step::Index(subscript, _) if subscript.is_literal(0));
        let Some(&chosen) = chosen.filter(|_| indices.len() == 1 || indices.iter().rev().skip(1).all(is_first)) else {
            return Err(unsupported(
                self.builder.span,
                format!("this path through the pointers of `{}`", object.root.name),
            )
            .at(&object.root.name)
            .help("keep each row a plain array of numbers, and choose it with one subscript for each pointer"));
        };
        let bytes = self.builder.host_value(
            &format!("{}_bytes", object.root.name),
            format!("sizeof {}", object.first_of(chosen + 1)),
            Type::LONG,
        );
        let strides = [bytes].into_iter().chain(between.iter().map(|_| Expr::long(8)));
        let mut dims: Vec<Dim> = strides.map(|stride| Dim { lower: Expr::int(0), extent: None, stride }).collect();
        let (outer, mut stride) = (dims.len(), Expr::long(1));
        for (at, step) in object.path.iter().enumerate().rev().take(row.len()) {
            let Step::Index(_, extent) = step else { continue };
            let extent = self.extent(object, at, extent);
            dims.insert(outer, Dim { lower: Expr::int(0), extent: extent.clone(), stride: stride.clone() });
            stride = stride * extent.unwrap_or(Expr::int(1));
        }
        if let Step::Index(_, extent) = &table[chosen] {
            dims[0].extent = self.extent(object, chosen, extent);
        }
        let host = Host {
            designator: format!("&{}", object.first_of(table.len())),
            shown_as: Some(object.key().replace("->", ".").replace("[0]", "")),
            aliasing: if self.environment.options.safe_pointers { Aliasing::Unique } else { Aliasing::Pointer },
            rows: Some(Rows::BehindPointers(outer)),
            guard: guard(object.way()),
            is_row_major: true,
            live_after: true,
            may_be_present: true,
            ..Host::default()
        };
        Ok(self.builder.vars.add(Var { name: object.name(), ty, dims, origin: Origin::Host(host), member: None }))
    }
}
