//! The variables and expressions in a C directive's clauses.

use super::Lowering;
use super::objects::{Home, Object, Step};
use super::types::{CType, Extent};
use super::variables::{Form, Key};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::{self, Builder};
use crate::front::directive::{Subscript, Variable};
use crate::front::syntax::c::Node;
use crate::ir::{Dim, Expr, Host, Origin, Type, Var, VarId, VarSet};

impl builder::Lowering for Lowering<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }

    fn expression(&mut self, text: &str) -> Result<Expr> {
        let node = self.parsed(text)?;
        self.number(&node)
    }

    fn host_value(&mut self, text: &str, is_condition: bool) -> Expr {
        let (name, ty) = if is_condition { ("condition", Type::Bool) } else { ("bound", Type::LONG) };
        self.builder.host_value(name, format!("({text})"), ty)
    }

    fn narrowed(&mut self, variable: &Variable) -> Variable {
        let mut narrowed = variable.clone();
        while let (None, [Subscript::One(at), _, ..]) = (self.builder.construct, narrowed.section.as_slice()) {
            let designator = format!("{}[{at}]", narrowed.designator);
            if !matches!(self.type_of_designator(&designator), Ok(CType::Pointer { .. })) {
                break;
            }
            narrowed = Variable { designator, section: narrowed.section[1..].to_vec() };
        }
        narrowed
    }

    fn as_pointer(&mut self, variable: &Variable) -> Result<Variable> {
        let single = variable.section.iter().map_while(|subscript| match subscript {
            Subscript::One(at) => Some(format!("[{at}]")),
            Subscript::Range { .. } => None,
        });
        let designator: String = [variable.designator.clone()].into_iter().chain(single).collect();
        if !matches!(self.type_of_designator(&designator)?, CType::Pointer { .. }) {
            return Err(error(self.builder.span, format!("`{designator}` is not a pointer, so it cannot be attached"))
                .at(&variable.designator)
                .help("name one pointer, such as `table[i]` or `s.values`, and repeat the directive in a loop"));
        }
        Ok(Variable { designator, section: Vec::new() })
    }

    fn arrays_of_first(&mut self, variable: &Variable) -> Vec<VarId> {
        let vars = &self.builder.vars;
        let is_its =
            |var: VarId| vars[var].host().is_some_and(|host| host.structure.as_ref() == Some(&variable.designator));
        let through_arrow =
            self.variables.iter().filter(|(key, _)| key.form == Form::ThroughArrow).map(|(_, &var)| var);
        let is_array_of_values = |var: VarId| vars[var].is_array() && !matches!(vars[var].ty, Type::Struct { .. });
        through_arrow.filter(|&var| is_array_of_values(var) && is_its(var)).collect::<VarSet>().into_iter().collect()
    }

    fn variables(&mut self, variable: &Variable) -> Result<Vec<VarId>> {
        let node = self.parsed(&variable.designator)?;
        let mut object = self.object(&node)?;
        let is_pointer = matches!(object.ty, CType::Pointer { .. });
        if object.is_pointee() || matches!(object.ty, CType::FunctionPointer(_)) {
            return Ok(Vec::new());
        }
        if is_pointer && object.own().is_some() {
            let is_variable = variable.section.is_empty() && self.holds_address(&object);
            return is_variable.then(|| Ok(self.place(&object)?.var)).into_iter().collect();
        }
        if is_pointer {
            object = self.host_pointee(&object)?;
        }
        // The region's own analysis moves a single row.
        if object.is_in_row() {
            return Ok(Vec::new());
        }
        let mut rank = usize::from(is_pointer);
        loop {
            object = match object.ty {
                CType::Array(..) => object.element(Expr::int(0)),
                CType::Pointer { .. } if variable.section.len() > rank => object.row(),
                _ => break,
            };
            rank += 1;
        }
        match &object.ty {
            CType::Scalar(_) => Ok(vec![self.place(&object)?.var]),
            _ if self.builder.construct.is_some() => {
                // A row that the region names by a constant is an array of its own, which its analysis moves.
                let mut used = self.variables_in_use(&object)?;
                used.retain(|&var| !object.is_in_row() || self.builder.vars[var].rows().is_some());
                Ok(used)
            }
            _ if object.is_in_row() => {
                let rows = self.rows_of_bytes(&object).ok_or_else(|| {
                    unsupported(self.builder.span, format!("this section of `{}`", variable.designator))
                        .at(&variable.designator)
                        .help("move each row with a directive of its own")
                })?;
                Ok(vec![self.builder.vars.add(rows)])
            }
            _ => Ok(vec![self.bytes(&object, &variable.designator)]),
        }
    }
}

impl Lowering<'_> {
    pub fn type_of_designator(&mut self, designator: &str) -> Result<CType> {
        let node = self.parsed(designator)?;
        self.type_of(&node)
    }

    /// The variables that the region has for the parts of an object, and for all of it if its address is taken.
    fn variables_in_use(&mut self, object: &Object) -> Result<Vec<VarId>> {
        let whole = (matches!(object.ty, CType::Struct(_)) && self.is_in_memory(object)).then(|| object.clone());
        let mut keys = Vec::new();
        for part in self.scalars(object)?.into_iter().chain(whole) {
            keys.push(Key { object: part.key(), form: Form::Plain });
            if object.subscripts().is_empty() {
                keys.push(Key { object: part.key(), form: Form::ThroughArrow });
                keys.push(Key { object: part.into_array_of_one().key(), form: Form::Plain });
            }
        }
        Ok(keys.iter().filter_map(|key| self.variables.get(key).copied()).collect())
    }

    fn parsed(&self, text: &str) -> Result<Node> {
        let node = self.program().expression(text, self.frame().directive_position);
        node.ok_or_else(|| error(self.builder.span, format!("`{text}` is not a C expression")))
    }

    /// An object of any type, as an array of bytes with one more dimension.
    fn bytes(&mut self, object: &Object, designator: &str) -> VarId {
        let name = object.name();
        let rank = object.path.iter().rev().take_while(|step| matches!(step, Step::Index(..))).count();
        let size = |depth: usize| {
            let part = [(0, ""), (rank, "_element")].iter().find(|it| it.0 == depth).map_or("_row", |it| it.1);
            let question = format!("sizeof {designator}{}", "[0]".repeat(depth));
            self.builder.host_value(&format!("{name}{part}_bytes"), question, Type::LONG)
        };
        let sizes: Vec<Expr> = (0..=rank).map(size).collect();
        let is_pointer = matches!(object.root.home, Home::Behind { .. }) && object.path.len() == rank;
        let dim = |depth: usize| {
            let stride = sizes.get(depth + 1).cloned().unwrap_or(Expr::long(1));
            let extent = match &object.path.first() {
                Some(Step::Index(_, Extent::Constant(extent))) if is_pointer && depth == 0 => Some(Expr::int(*extent)),
                _ if is_pointer && depth == 0 => None,
                _ => Some(sizes[depth].clone() / stride.clone()),
            };
            Dim { lower: Expr::int(0), extent, stride }
        };
        let host = Host {
            designator: format!("{}{designator}", if rank == 0 { "&" } else { "" }),
            shown_as: Some(designator.to_owned()),
            is_opaque: true,
            base_pointer: object.base_pointer(),
            ..Host::default()
        };
        self.builder.vars.add(Var {
            name,
            ty: Type::signed(1),
            dims: (0..=rank).map(dim).collect(),
            origin: Origin::Host(host),
            member: None,
        })
    }
}
