//! The names of the host's variables and functions, also where the directive has none for them.

use std::rc::Rc;

use super::Lowering;
use super::expressions::Value;
use super::objects::{Home, Object};
use super::types::{CType, Extent, RecordName};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::Linking;
use crate::front::c::resolve::routines::accessor;
use crate::front::c::resolve::scopes::{Declared, Meaning};
use crate::ir::Type;

impl<'a> Lowering<'a> {
    /// What a variable's name stands for.
    pub fn named_variable(&mut self, declared: &Rc<Declared>) -> Result<Value> {
        if let Some(value) = self.frame().locals.get(&Rc::as_ptr(declared)) {
            return Ok(value.clone());
        }
        let object = match self.visible_at_directive(declared) {
            Some(here) if self.frames.len() > 1 && self.frames[0].locals.contains_key(&Rc::as_ptr(here)) => {
                let what = format!("a function that uses the pointer `{}`, which the region changes,", here.name);
                return Err(unsupported(self.builder.span, what)
                    .at(&here.name)
                    .help("pass the pointer as an argument"));
            }
            Some(here) => self.host_variable(here)?,
            None => self.hidden_variable(declared)?,
        };
        let is_boxed = object.is_host() && !matches!(object.ty, CType::Array(..)) && self.is_in_memory(&object);
        Ok(Value::Object(if is_boxed { object.into_array_of_one() } else { object }))
    }

    pub fn host_variable(&mut self, declared: &Rc<Declared>) -> Result<Object> {
        let ty = self.in_program(0, |lowering| lowering.declared_type(declared))?;
        Ok(Object::new(&declared.name, Home::Declared(declared.clone()), ty))
    }

    /// The declaration at the directive that means the same as one of the current program.
    pub fn visible_at_directive(&self, declared: &Rc<Declared>) -> Option<&'a Rc<Declared>> {
        self.same_in_main(declared, self.position)
    }

    fn same_in_main(&self, declared: &Rc<Declared>, position: usize) -> Option<&'a Rc<Declared>> {
        let (scopes, here) = (&self.programs.main.scopes, self.programs.main.scopes.lookup(&declared.name, position)?);
        let is_reachable =
            self.frame().program == 0 || (self.program().scopes.is_external(declared) && scopes.is_external(here));
        let is_linked = here.meaning == Meaning::Object && here.has_linkage() && declared.has_linkage();
        (Rc::ptr_eq(here, declared) || (is_linked && is_reachable)).then_some(here)
    }

    fn hidden_variable(&mut self, declared: &Rc<Declared>) -> Result<Object> {
        let (ty, name) = (self.declared_type(declared)?, &declared.name);
        if let Some(initialiser) = declared.initialiser.as_ref().filter(|_| declared.is_constant()) {
            let object = self.temporary(name, ty, self.position_of(&declared.declarator))?;
            self.initialise(&object, initialiser)?;
            return Ok(object);
        }
        let Some(designator) = self.spelled_type(&ty).and_then(|spelled| self.hidden_name(declared, &spelled)) else {
            let message =
                format!("a function that the region calls uses `{name}`, which is not in scope at the directive");
            return Err(error(self.builder.span, message)
                .at(name)
                .help("declare it at file scope above the region, or pass it as an argument"));
        };
        Ok(Object::new(name, Home::Declared(Rc::new(declared.at_file_scope_as(designator))), ty))
    }

    /// C for a variable or a function of type `spelled` that is hidden at the directive, or declared later or elsewhere.
    pub fn hidden_name(&self, declared: &Rc<Declared>, spelled: &str) -> Option<String> {
        let name = &declared.name;
        if self.same_in_main(declared, usize::MAX - 1).is_some() {
            self.programs.accessed.borrow_mut().insert(name.clone());
            return Some(format!("(*({spelled} *){}())", accessor(name)));
        }
        if !self.program().scopes.is_external(declared) || self.program().is_per_thread(declared) {
            return None;
        }
        let symbol = match self.programs.main.scopes.is_internal(name) {
            true => {
                self.environment.linking.borrow_mut().insert(Linking::Unshadow(name.clone()));
                format!("__real_{name}")
            }
            false => name.clone(),
        };
        let alias = format!("acc2cu_global_{name}");
        Some(format!("(*__extension__({{ extern {spelled} {alias} __asm__(\"{symbol}\"); &{alias}; }}))"))
    }

    /// C for the type at the directive, where it can be named there.
    pub fn spelled_type(&mut self, ty: &CType) -> Option<String> {
        let real = |bytes| if bytes == 4 { "float" } else { "double" };
        Some(match ty {
            CType::Void => "void".to_owned(),
            CType::Scalar(Type::Bool) => "_Bool".to_owned(),
            &CType::Scalar(Type::Real { bytes }) => real(bytes).to_owned(),
            &CType::Scalar(Type::Complex { bytes }) => format!("{} _Complex", real(bytes)),
            CType::Scalar(ty) => format!("__{}INT{}_TYPE__", if ty.is_unsigned() { "U" } else { "" }, 8 * ty.size()),
            CType::FunctionPointer(_) => "__typeof__(void (*)(void))".to_owned(),
            CType::Pointer { to, .. } => format!("__typeof__({} *)", self.spelled_type(to)?),
            CType::Array(element, Extent::Constant(extent)) => {
                format!("__typeof__({} [{extent}])", self.spelled_type(element)?)
            }
            CType::Array(element, Extent::Unknown) => format!("__typeof__({} [])", self.spelled_type(element)?),
            CType::Struct(record) => {
                let scopes = &self.programs.main.scopes;
                match record.name.as_ref()? {
                    RecordName::Tag(tag) => {
                        let found = scopes.lookup(&format!("struct {tag}"), self.position)?;
                        let spelled = format!("{} {tag}", if record.overlay.is_some() { "union" } else { "struct" });
                        (found.declaration.text() == record.body.text()).then_some(spelled)?
                    }
                    RecordName::Typedef(name) => {
                        let found =
                            scopes.lookup(name, self.position).filter(|found| found.meaning == Meaning::Typedef)?;
                        let meant = self.in_program(0, |lowering| lowering.declared_type(found)).ok()?;
                        meant.has_layout_of(ty).then(|| name.to_string())?
                    }
                }
            }
            _ => return None,
        })
    }
}
