//! The variables and expressions in a C directive's clauses.

use super::Lowering;
use super::objects::{Home, Object, Step};
use super::types::{CType, Extent};
use crate::diagnostic::{Result, error};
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

    fn arrays_of_first(&mut self, variable: &Variable) -> Vec<VarId> {
        let vars = &self.builder.vars;
        let is_its =
            |var: VarId| vars[var].host().is_some_and(|host| host.structure.as_ref() == Some(&variable.designator));
        let through_arrow = self.variables.iter().filter(|(key, _)| key.ends_with("->")).map(|(_, &var)| var);
        through_arrow.filter(|&var| vars[var].is_array() && is_its(var)).collect::<VarSet>().into_iter().collect()
    }

    fn variables(&mut self, variable: &Variable) -> Result<Vec<VarId>> {
        let node = self.parsed(&variable.designator)?;
        let mut object = self.object(&node)?;
        if let CType::Pointer { .. } = object.ty {
            if object.is_local() {
                return Ok(Vec::new());
            }
            object = self.pointee(&object)?;
        }
        // The region's own analysis moves a single row.
        if object.is_in_row() {
            return Ok(Vec::new());
        }
        let mut rank = usize::from(matches!(self.type_of_designator(&variable.designator)?, CType::Pointer { .. }));
        loop {
            object = match object.ty.clone() {
                CType::Array(element, extent) => object.then(Step::Index(Expr::int(0), extent), (*element).clone()),
                CType::Pointer { .. } if variable.section.len() > rank => object.row(),
                _ => break,
            };
            rank += 1;
        }
        match &object.ty {
            CType::Scalar(_) => Ok(vec![self.place(&object)?.var]),
            _ if self.builder.construct.is_some() => {
                let subscripts = object.subscripts().len();
                let keys = self.scalars(&object)?.into_iter().map(|scalar| scalar.key());
                let keys = keys.flat_map(|key| [key.clone() + "->", key]);
                Ok(keys
                    .filter_map(|key| {
                        self.variables.get(&key).copied().filter(|_| subscripts == 0 || !key.ends_with("->"))
                    })
                    .collect())
            }
            _ if object.is_in_row() => {
                Err(error(self.builder.span, format!("the rows of `{}` do not hold numbers", variable.designator))
                    .at(&variable.designator)
                    .help("move each row with a directive of its own"))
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

    fn parsed(&self, text: &str) -> Result<Node> {
        let node = self.program().expression(text, self.frame().directive_position);
        node.ok_or_else(|| error(self.builder.span, format!("`{text}` is not a C expression")))
    }

    /// An object of any type, as an array of bytes with one more dimension.
    fn bytes(&mut self, object: &Object, designator: &str) -> VarId {
        let name = object.name();
        let mut size =
            |of: String| self.builder.host_value(&format!("{name}_bytes"), format!("sizeof {of}"), Type::LONG);
        let rank = object.path.iter().rev().take_while(|step| matches!(step, Step::Index(..))).count();
        let sizes: Vec<Expr> = (0..=rank).map(|depth| size(format!("{designator}{}", "[0]".repeat(depth)))).collect();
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
