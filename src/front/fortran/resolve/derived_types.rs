//! The components, bindings and extensions of derived types.

use std::rc::Rc;

use super::library::Library;
use super::names::{Meaning, Symbol};
use crate::front::fortran::syntax::procedures::ProcedureDeclaration;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::TypeName;
use crate::front::fortran::syntax::tokens::{generic_name, outside};
use crate::front::fortran::syntax::words::Keyword;

/// With more, types extend each other in a circle.
const MOST_ANCESTORS: usize = 100;

/// A procedure that is bound to a type.
pub struct Binding {
    /// The type that states it.
    definition: Rc<Scope>,
    pub declaration: ProcedureDeclaration,
}

impl Scope {
    fn header_has(&self, word: &str) -> bool {
        self.header.iter().flat_map(|header| header.names()).any(|found| found == word)
    }

    /// Only some types can be defined twice.
    pub fn is_same_type(&self, other: &Scope) -> bool {
        let is_repeatable = || {
            self.header_has("bind") || self.specification.iter().any(|statement| statement.keyword == Keyword::Sequence)
        };
        self.name == other.name && (self.full_name() == other.full_name() || is_repeatable())
    }

    pub fn is_extension(&self) -> bool {
        self.header_has("extends")
    }

    pub fn is_abstract(&self) -> bool {
        self.header_has("abstract")
    }

    /// The statements of a type that follow its `contains`.
    fn binding_statements(&self, keyword: Keyword) -> impl Iterator<Item = &Statement> {
        let bound = self.specification.iter().skip_while(|statement| statement.keyword != Keyword::Contains);
        bound.filter(move |statement| statement.keyword == keyword)
    }

    /// What gfortran puts at the head of a type's table, and so what the host can tell of any polymorphic object.
    pub fn type_number(&self) -> i64 {
        let owner = self.parent.upgrade().map(|owner| owner.name.clone()).unwrap_or_default();
        let (initial, rest) = self.name.split_at(self.name.len().min(1));
        let text = format!("{owner}_{}{rest}", initial.to_ascii_uppercase());
        let hash = text.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(65599).wrapping_add(byte.into()));
        (hash % 100_000_000).into()
    }
}

impl Library<'_> {
    /// Of a variable's derived type.
    pub fn definition_of(&self, symbol: &Symbol) -> Option<Rc<Scope>> {
        let (TypeName::Derived(name) | TypeName::Polymorphic(name)) = symbol.entity.ty.as_ref()? else { return None };
        if let Meaning::Type(definition) = self.resolve_type(&symbol.scope, name)? { Some(definition) } else { None }
    }

    /// In the order of their declarations, those of the parent type first.
    pub fn components(&self, definition: &Rc<Scope>) -> Vec<Symbol> {
        let own = |scope: Rc<Scope>| {
            let symbols = scope.symbols();
            let symbol = |name| Symbol { scope: scope.clone(), entity: symbols.entities[name].clone() };
            symbols.order.iter().map(symbol).collect::<Vec<_>>()
        };
        let lineage: Vec<_> = self.lineage(definition.clone()).collect();
        lineage.into_iter().rev().flat_map(own).filter(|member| !self.may_hold_its_owner(member)).collect()
    }

    pub fn component(&self, definition: &Rc<Scope>, name: &str) -> Option<Symbol> {
        let owner = self.lineage(definition.clone()).find(|owner| owner.symbols().entities.contains_key(name))?;
        Some(Symbol::declared_in(&owner, name)).filter(|member| !self.may_hold_its_owner(member))
    }

    /// Those whose memory lies in the object itself.
    pub fn stored_components(&self, definition: &Rc<Scope>) -> Vec<Symbol> {
        self.components(definition).into_iter().filter(|member| !member.entity.is_held_apart()).collect()
    }

    /// Fortran forbids a component whose type is defined no earlier than its owner, and gfortran says so.
    fn may_hold_its_owner(&self, Symbol { scope, entity }: &Symbol) -> bool {
        let Some(TypeName::Derived(name)) = &entity.ty else { return false };
        let line = |ty: &Scope| ty.header.as_ref().map(|header| header.line.index);
        let is_later = |its: &Scope| its.parent.ptr_eq(&scope.parent) && line(its) >= line(scope);
        !entity.is_held_apart() && matches!(self.resolve_type(scope, name), Some(Meaning::Type(its)) if is_later(&its))
    }

    /// A type, and then those that it extends.
    pub fn lineage(&self, own: Rc<Scope>) -> impl Iterator<Item = Rc<Scope>> {
        std::iter::successors(Some(own), |definition| self.parent_type(definition)).take(MOST_ANCESTORS)
    }

    pub fn parent_type(&self, definition: &Rc<Scope>) -> Option<Rc<Scope>> {
        let mut header = definition.header.iter().flat_map(|header| header.names());
        let parent =
            header.by_ref().skip_while(|word| *word != "extends").nth(1).filter(|parent| *parent != definition.name)?;
        if let Meaning::Type(parent) = self.resolve_type(definition, parent)? { Some(parent) } else { None }
    }

    /// Also if the two are one.
    pub fn extends(&self, own: &Rc<Scope>, ancestor: &Rc<Scope>) -> bool {
        self.lineage(own.clone()).any(|found| found.is_same_type(ancestor))
    }

    /// The types in sight of `scope` that an object of the class `ancestor` can have.
    pub fn extensions(&self, ancestor: &Rc<Scope>, scope: &Rc<Scope>) -> Vec<Rc<Scope>> {
        let scopes = self.units_in_sight(scope, "extends").into_iter().flat_map(|unit| unit.with_inner());
        let others =
            scopes.flat_map(|scope| scope.types.clone()).filter(|own| own != ancestor && self.extends(own, ancestor));
        [ancestor.clone()].into_iter().chain(others).filter(|own| !own.is_abstract()).collect()
    }

    /// Whether code in `scope` may name the component.
    pub fn is_accessible(&self, component: &Symbol, scope: &Rc<Scope>) -> bool {
        let is_inside = |module: Rc<Scope>| self.hosts(scope).contains(&module);
        component.scope.symbols().exports(&component.entity.name, false)
            || component.scope.parent.upgrade().is_some_and(is_inside)
    }

    pub fn binding(&self, own: &Rc<Scope>, name: &str) -> Option<Binding> {
        self.lineage(own.clone()).find_map(|definition| {
            let mut declarations =
                definition.binding_statements(Keyword::Procedure).flat_map(ProcedureDeclaration::all_in);
            let declaration = declarations.find(|declaration| declaration.name == name)?;
            Some(Binding { definition: definition.clone(), declaration })
        })
    }

    /// The one of that name, or those of a generic such as `operator(+)`.
    pub fn bindings(&self, own: &Rc<Scope>, name: &str) -> Vec<Binding> {
        let mut names = vec![name.to_owned()];
        for definition in self.lineage(own.clone()) {
            for tokens in definition.binding_statements(Keyword::Generic).map(Statement::tokens) {
                let Some((start, sign)) = outside(&tokens, "::").zip(outside(&tokens, "=>")) else { continue };
                if start < sign && generic_name(&tokens[start + 1..sign].concat()) == name {
                    names.extend(tokens[sign + 1..].iter().step_by(2).map(|specific| (*specific).to_owned()));
                }
            }
        }
        names.iter().filter_map(|name| self.binding(own, name)).collect()
    }

    /// For a deferred binding, its interface.
    pub fn procedure_of(&self, Binding { definition, declaration }: &Binding) -> Option<Rc<Scope>> {
        let name = declaration.interface.as_ref().or(declaration.target.as_ref()).unwrap_or(&declaration.name);
        self.specific(definition, name)
    }
}
