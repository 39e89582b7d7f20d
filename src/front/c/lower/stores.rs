//! Assignments, of numbers, of pointers and of whole structures.

use std::rc::Rc;

use super::Lowering;
use super::expressions::{Value, binary_operator};
use super::objects::{Home, Object, Root};
use super::types::{CType, Extent};
use super::unions::reinterpreted;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Expr, For, Stmt, Type, VarSet};

impl Lowering<'_> {
    pub fn assignment(&mut self, node: &Node, is_used: bool) -> Result<Value> {
        let operator = self.part(node, Field::Operator)?;
        let (sign, is_step) = (operator.text(), node.kind == Kind::UpdateExpression);
        let target = self.object(self.part(node, if is_step { Field::Argument } else { Field::Left })?)?;
        let operand = if is_step { Value::Number(Expr::int(1)) } else { self.value(self.part(node, Field::Right)?)? };
        let Some(op) = binary_operator(&sign[..sign.len() - 1]) else { return self.stored(target, operand, is_used) };
        let old = self.loaded(Value::Object(target.clone()))?;
        if !(is_used && is_step && node.children[0].is_named) {
            let new = self.combine(op, old, operand)?;
            return self.stored(target, new, is_used);
        }
        let kept =
            self.temporary(&format!("{}_before", target.name()), target.ty.clone(), self.position_of(operator))?;
        self.store(&kept, old.clone(), true)?;
        let new = self.combine(op, old, operand)?;
        self.store(&target, new, false)?;
        Ok(Value::Object(kept))
    }

    fn stored(&mut self, mut target: Object, mut value: Value, is_used: bool) -> Result<Value> {
        if let Value::Object(source) = &mut value {
            self.choose_once(&mut target, Some(source))?;
        } else if is_used && target.is_pointee() {
            self.choose_once(&mut target, None)?;
        }
        // Reading the element back would be one more access for the analysis to explain.
        if let (true, CType::Scalar(ty), Value::Number(number)) =
            (is_used && !target.subscripts().is_empty(), &target.ty, &value)
        {
            let value = Value::Number(self.builder.snapshot("assigned", number.clone().to(*ty)));
            return self.store(&target, value.clone(), false).map(|()| value);
        }
        self.store(&target, value, false).map(|()| Value::Object(target))
    }

    /// A structure is copied whole, so storing one member must not change which structures are meant.
    fn choose_once(&mut self, target: &mut Object, source: Option<&mut Object>) -> Result<()> {
        let members = self.scalars(target)?;
        let stored: VarSet = members.iter().map(|member| Ok(self.place(member)?.var)).collect::<Result<_>>()?;
        for object in [target].into_iter().chain(source) {
            if let Home::Pointee(address) = &object.root.home {
                let home = Home::Pointee(self.builder.kept_from(&stored, &object.root.name, address.clone()));
                object.root = Rc::new(Root { name: object.root.name.clone(), home });
            }
            object.subscripts_mut().for_each(|at| *at = self.builder.kept_from(&stored, "at", at.clone()));
        }
        Ok(())
    }

    /// `is_final` if nothing is stored in `target` again.
    pub fn store(&mut self, target: &Object, value: Value, is_final: bool) -> Result<()> {
        if let Some(&is_set) = self.watched.get(&target.key()) {
            self.builder.set(is_set, Expr::bool(true));
        }
        match (&target.ty, value) {
            (CType::Pointer { .. }, Value::Pointer(object)) => self.point(target, Some(object), is_final),
            (CType::Pointer { .. }, value) if value.is_null() => self.point(target, None, is_final),
            (CType::Pointer { .. }, _) => {
                Err(unsupported(self.builder.span, format!("this value for the pointer `{}`", target.name())))
            }
            (CType::Struct(_), Value::Object(source)) => {
                let pairs = self.member_objects(target)?.into_iter().zip(self.member_objects(&source)?);
                pairs.into_iter().try_for_each(|(to, from)| self.copy(&to, from, is_final))
            }
            (CType::Scalar(Type::Bool), Value::Pointer(object)) => {
                let is_set = self.is_not_null(&object)?;
                self.store(target, Value::Number(is_set), is_final)
            }
            (&CType::Reinterpreted { stored, seen }, value) => {
                let bytes = reinterpreted(self.as_number(value)?.to(seen), stored);
                self.store(&Object { ty: CType::Scalar(stored), ..target.clone() }, Value::Number(bytes), is_final)
            }
            (ty, value) => {
                if matches!(ty, CType::FunctionPointer(_)) && target.is_host() && target.path.is_empty() {
                    self.note_change(target)?;
                }
                let (place, value) = (self.place(target)?, self.as_number(value)?);
                self.builder.assign(place, value);
                Ok(())
            }
        }
    }

    /// Of an object of any type.
    pub fn copy(&mut self, to: &Object, from: Object, is_final: bool) -> Result<()> {
        match to.ty {
            // A flexible array member is no part of the value.
            CType::Array(_, Extent::Unknown) => Ok(()),
            CType::Array(..) => self.for_each_element(to, 0, |lowering, at| {
                lowering.copy(&to.clone().element(at.clone()), from.element(at), false)
            }),
            _ => {
                let value = self.loaded(Value::Object(from))?;
                self.store(to, value, is_final)
            }
        }
    }

    /// Adds a loop over an array of constant length, from element `first` on. `body` gets the subscript.
    pub fn for_each_element(
        &mut self,
        array: &Object,
        first: i64,
        body: impl FnOnce(&mut Self, Expr) -> Result<()>,
    ) -> Result<()> {
        let CType::Array(_, Extent::Constant(length)) = array.ty else {
            return Err(unsupported(self.builder.span, "a copy of this array"));
        };
        self.implied_loop(Expr::int(first), Expr::int(length - 1), body)
    }

    pub fn implied_loop(
        &mut self,
        first: Expr,
        last: Expr,
        body: impl FnOnce(&mut Self, Expr) -> Result<()>,
    ) -> Result<()> {
        let index = self.builder.vars.local("element", first.ty);
        let at = self.builder.vars.read(index);
        let (body, ()) = self.apart(|lowering| body(lowering, at))?;
        let mut counted = For::counting(self.builder.vars.label(), index, first, last, body);
        counted.hints.implied = true;
        self.builder.stmts.push(Stmt::counted(self.builder.span, counted));
        Ok(())
    }
}
