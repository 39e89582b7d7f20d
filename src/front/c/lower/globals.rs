//! Reaches a global that a function of another file uses, where the directive has no name for it.

use std::rc::Rc;

use super::Lowering;
use super::objects::{Home, Object, Root};
use super::types::{CType, Extent};
use crate::diagnostic::Result;
use crate::front::Linking;
use crate::front::c::resolve::scopes::Declared;
use crate::ir::Type;

impl Lowering<'_> {
    /// `None` unless `declared` has external linkage, and a type that the directive's file can spell.
    pub fn hidden_global(&mut self, declared: &Declared) -> Result<Option<Object>> {
        let is_per_thread = declared.has("_Thread_local") || declared.has("__thread");
        if !self.program().scopes.is_external(declared) || is_per_thread {
            return Ok(None);
        }
        let (ty, name) = (self.declared_type(declared)?, &declared.name);
        let Some(spelled) = spelling(&ty) else { return Ok(None) };
        let symbol = match self.programs.main.scopes.is_internal(name) {
            true => {
                self.environment.linking.borrow_mut().insert(Linking::Unshadow(name.clone()));
                format!("__real_{name}")
            }
            false => name.clone(),
        };
        let alias = format!("acc2cu_global_{name}");
        let designator = format!("(*__extension__({{ extern {spelled} {alias} __asm__(\"{symbol}\"); &{alias}; }}))");
        let home = Home::Declared(Rc::new(declared.at_file_scope_as(designator)));
        Ok(Some(Object { root: Rc::new(Root { name: name.clone(), home }), path: Vec::new(), ty }))
    }
}

fn spelling(ty: &CType) -> Option<String> {
    let real = |bytes| if bytes == 4 { "float" } else { "double" };
    Some(match ty {
        CType::Scalar(Type::Bool) => "_Bool".to_owned(),
        &CType::Scalar(Type::Real { bytes }) => real(bytes).to_owned(),
        &CType::Scalar(Type::Complex { bytes }) => format!("{} _Complex", real(bytes)),
        CType::Scalar(ty) => format!("__{}INT{}_TYPE__", if ty.is_unsigned() { "U" } else { "" }, 8 * ty.size()),
        CType::Pointer { to, .. } => format!("__typeof__({} *)", spelling(to)?),
        CType::Array(element, Extent::Constant(extent)) => format!("__typeof__({} [{extent}])", spelling(element)?),
        CType::Array(element, Extent::Unknown) => format!("__typeof__({} [])", spelling(element)?),
        _ => return None,
    })
}
