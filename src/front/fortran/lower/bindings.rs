//! Calls of type-bound procedures, where the object's type is known when the region is translated.

use std::rc::Rc;

use super::Lowering;
use super::calls::Actual;
use super::references::{Home, Reference};
use super::types::FType;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::tokens::{items, outside};
use crate::front::fortran::syntax::words::Keyword;

pub struct Binding {
    /// The type that states it.
    definition: Rc<Scope>,
    procedure: String,
    attributes: Vec<String>,
}

impl Binding {
    fn stated_in(definition: &Rc<Scope>, name: &str) -> Option<Binding> {
        let after_contains =
            definition.specification.iter().skip_while(|statement| statement.keyword != Keyword::Contains);
        after_contains.filter(|statement| statement.keyword == Keyword::Procedure).find_map(|statement| {
            let tokens = statement.tokens();
            let (attributes, list) = tokens.split_at(outside(&tokens, "::").map_or(0, |at| at + 1));
            let procedure = (*items(list).into_iter().find(|item| item.first() == Some(&name))?.last()?).to_owned();
            let attributes = items(attributes).iter().map(|words| words.concat().replace("::", "")).collect();
            Some(Binding { definition: definition.clone(), procedure, attributes })
        })
    }

    /// The procedures that a binding of the type may mean, a generic one too, each with the dummies that a call lists.
    pub fn named(library: &Library, own: &Rc<Scope>, name: &str) -> Vec<(Rc<Scope>, Vec<String>)> {
        let lineage: Vec<Rc<Scope>> = library.lineage(own.clone()).collect();
        let mut names = vec![name];
        for statement in
            lineage.iter().flat_map(|ty| &ty.specification).filter(|found| found.keyword == Keyword::Generic)
        {
            let tokens = statement.tokens();
            let sign = tokens.windows(2).position(|pair| pair == [name, "=>"]);
            names.extend(sign.into_iter().flat_map(|at| tokens[at + 2..].iter().step_by(2)));
        }
        let specific = |name: &str| {
            let binding = lineage.iter().find_map(|definition| Binding::stated_in(definition, name))?;
            let interface = binding.attributes.first().and_then(|first| first.strip_prefix('(')?.strip_suffix(')'));
            let procedure = library.specifics(&binding.definition, interface.unwrap_or(&binding.procedure)).pop()?;
            let mut dummies = procedure.symbols().dummies.clone();
            let object = binding.passed_as().map(str::to_owned).or(dummies.first().cloned());
            dummies.retain(|dummy| binding.has("nopass") || Some(dummy) != object.as_ref());
            Some((procedure, dummies))
        };
        names.into_iter().filter_map(specific).collect()
    }

    fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|stated| stated == attribute)
    }

    /// The dummy that takes the object, if that is not the first.
    fn passed_as(&self) -> Option<&str> {
        self.attributes.iter().find_map(|stated| stated.strip_prefix("pass(")?.strip_suffix(')'))
    }
}

impl Reference {
    /// Of an `associate` name around the directive, only the declared type is known.
    fn may_be_polymorphic(&self) -> bool {
        matches!(self.last.entity.ty, Some(TypeName::Polymorphic(_)))
            || (self.members.is_empty() && matches!(self.root.home, Home::Host { is_alias: true, .. }))
    }
}

impl Lowering<'_> {
    pub fn binding(&self, object: &Reference, name: &str) -> Option<Binding> {
        let FType::Derived(own) = &object.ty else { return None };
        self.library.lineage(own.clone()).find_map(|definition| Binding::stated_in(&definition, name))
    }

    /// Whether `dummy` is a `class` of `ty`, which the argument's type extends.
    pub fn is_extension_for(&self, dummy: &Symbol, ty: &FType, actual: &Actual) -> bool {
        let Actual::Variable(Reference { ty: FType::Derived(own), .. }) = actual else { return false };
        matches!(dummy.entity.ty, Some(TypeName::Polymorphic(_)))
            && self.library.lineage(own.clone()).any(|ancestor| FType::Derived(ancestor).agrees_with(ty))
    }

    /// `None` if `callee` is no binding.
    pub fn call_binding(&mut self, callee: &Term, arguments: &[Term]) -> Result<Option<Actual>> {
        let Term::Member(object, name) = callee else { return Ok(None) };
        let (_, Some(found)) = self.apart(|lowering| lowering.reference(object))? else { return Ok(None) };
        let Some(binding) = self.binding(&found, name) else { return Ok(None) };
        let is_open = found.may_be_polymorphic() && !binding.has("non_overridable");
        let refusal =
            unsupported(self.builder.span, format!("`%{name}`, which depends on the object's type at run time,"));
        let refusal = refusal.at(name).help("make the binding `non_overridable`, or call the procedure by its name");
        let Some(Meaning::Procedures(candidates)) =
            self.library.resolve(&binding.definition, &binding.procedure).filter(|_| !is_open)
        else {
            return Err(refusal);
        };
        let mut arguments = arguments.to_vec();
        let dummies = candidates.first().map(|procedure| procedure.symbols().dummies.clone()).unwrap_or_default();
        if !binding.has("nopass") {
            let at = dummies.iter().position(|dummy| binding.passed_as() == Some(dummy)).unwrap_or(0);
            match arguments.iter().take_while(|argument| !matches!(argument, Term::Keyword(..))).count() {
                positional if at <= positional => arguments.insert(at, (**object).clone()),
                _ => arguments.push(Term::Keyword(dummies[at].clone(), object.clone())),
            }
        }
        let (procedure, actuals) = self.chosen_among(candidates, &binding.procedure, &arguments)?.ok_or(refusal)?;
        self.invoke(&procedure, actuals).map(Some)
    }
}
