//! Objects whose type only the run knows. The host passes its number, and the device chooses among the types in sight.

use std::rc::Rc;

use super::calls::association;
use super::references::{Inquiry, Reference};
use super::types::FType;
use super::{Context, Lowering, constructs, initial_values};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::syntax::structure::{Arm, Scope};
use crate::front::fortran::syntax::terms::{Selector, TypeName};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{BinaryOp, Expr};

#[derive(Clone)]
pub struct Dynamic {
    /// Its [`Scope::type_number`].
    pub number: Expr,
    /// The host's expression for that.
    pub text: Option<String>,
    /// The types that it can have, once a test has ruled out the others.
    pub among: Option<Vec<Rc<Scope>>>,
}

impl Reference {
    /// Its type as a `class` dummy sees it.
    pub fn dynamic_type(&self) -> Option<Dynamic> {
        let FType::Derived(own) = &self.ty else { return None };
        let exact = || Dynamic { number: Expr::long(own.type_number()), text: None, among: Some(vec![own.clone()]) };
        Some(self.dynamic.clone().unwrap_or_else(exact))
    }

    /// For code that runs only if it has one of these types.
    pub fn narrowed(&self, types: &[Rc<Scope>]) -> Reference {
        Reference {
            dynamic: self.dynamic_type().map(|dynamic| Dynamic { among: Some(types.to_vec()), ..dynamic }),
            ..self.clone()
        }
    }

    /// Whether it may have a type that is not in sight.
    pub fn is_open(&self) -> bool {
        self.dynamic.as_ref().is_some_and(|dynamic| dynamic.among.is_none())
    }

    /// `types` are some of those that it can have.
    pub fn has_one_of(&self, types: &[Rc<Scope>]) -> Expr {
        match &self.dynamic {
            Some(Dynamic { number, among, .. }) if among.as_ref().is_none_or(|all| all.len() > types.len()) => {
                let has = |own: &Rc<Scope>| Expr::binary(BinaryOp::Eq, number.clone(), Expr::long(own.type_number()));
                types.iter().map(has).fold(Expr::bool(false), Expr::or)
            }
            _ => Expr::bool(!types.is_empty()),
        }
    }

    pub fn unknown_type(&self) -> String {
        format!(
            "'{}' has a type that this region was not translated for; compile the file that defines the type in the same command, or use its module here",
            self.text()
        )
    }
}

/// Notes that `reference` is polymorphic, if its last name is declared so.
pub fn with_dynamic_type(lowering: &mut Lowering, mut reference: Reference) -> Result<Reference> {
    if matches!((&reference.ty, &reference.last.entity.ty), (FType::Derived(_), Some(TypeName::Polymorphic(_)))) {
        let text = reference.host().and_then(|_| reference.question(Inquiry::TypeNumber));
        reference.dynamic =
            Some(Dynamic { number: lowering.inquire(&reference, Inquiry::TypeNumber)?, text, among: None });
    }
    Ok(reference)
}

pub fn possible_types(library: &Library, site: &Context, object: &Reference) -> Vec<Rc<Scope>> {
    let FType::Derived(declared) = &object.ty else { return Vec::new() };
    let among = object.dynamic_type().and_then(|dynamic| dynamic.among);
    among.unwrap_or_else(|| library.extensions(declared, &site.scope))
}

/// For an `intent(out)` dummy, whose dynamic type may have more components with default values.
pub fn set_dynamic_defaults(lowering: &mut Lowering, object: &Reference) -> Result<()> {
    initial_values::set_defaults(lowering, object)?;
    let FType::Derived(declared) = &object.ty else { return Ok(()) };
    for own in possible_types(lowering.library, &lowering.site, object) {
        let members =
            lowering.library.stored_components(&own).split_off(lowering.library.stored_components(declared).len());
        let (stmts, ()) = lowering.apart(|lowering| {
            members.iter().try_for_each(|member| initial_values::set_default(lowering, object, member))
        })?;
        if !stmts.is_empty() {
            lowering.builder.branch(object.has_one_of(&[own]), stmts, Vec::new());
        }
    }
    Ok(())
}

pub fn select_type(lowering: &mut Lowering, arms: &[Arm]) -> Result<()> {
    let [first, arms @ ..] = arms else { return Ok(()) };
    let Some(Selector { name, term }) = Selector::all_in(&first.opening).pop() else {
        return Err(first.opening.unreadable());
    };
    let object = association::associated(lowering, &name, &term, &[])?;
    if !matches!(object.ty, FType::Derived(_)) {
        return Err(unsupported(lowering.builder.span, "`select type` of a `class(*)`")
            .help("select its type around the region"));
    }
    let mut guards = Vec::new();
    for arm in arms {
        let ty = TypeName::of_guard(&arm.opening).map(|ty| lowering.named_type(&ty)).transpose()?;
        guards.push(if let Some(FType::Derived(definition)) = ty { Some(definition) } else { None });
    }
    let with_guard = |keyword: Keyword, own: &Rc<Scope>| {
        (0..arms.len()).find(|&at| arms[at].opening.keyword == keyword && guards[at].as_ref() == Some(own))
    };
    let (possible, mut chosen) =
        (possible_types(lowering.library, &lowering.site, &object), vec![Vec::new(); arms.len()]);
    let default = arms.iter().position(|arm| arm.opening.keyword == Keyword::ClassDefault);
    for own in &possible {
        let nearest_class =
            || lowering.library.lineage(own.clone()).find_map(|ancestor| with_guard(Keyword::ClassIs, &ancestor));
        if let Some(at) = with_guard(Keyword::TypeIs, own).or_else(nearest_class).or(default) {
            chosen[at].push(own.clone());
        }
    }
    // A type that is not in sight may extend any of these.
    let needs_known = arms.iter().any(|arm| arm.opening.keyword == Keyword::ClassIs);
    if needs_known {
        lowering.builder.require(object.has_one_of(&possible), object.unknown_type());
    }
    let order = (0..arms.len()).filter(|&at| Some(at) != default).chain(default);
    constructs::chain_of_arms(lowering, order.map(|at| (at, &arms[at])), &|lowering, at| {
        let variable = match &guards[at] {
            Some(guard) => Reference { ty: FType::Derived(guard.clone()), ..object.narrowed(&chosen[at]) },
            None if object.is_open() && !needs_known => object.clone(),
            None => object.narrowed(&chosen[at]),
        };
        let test = if variable.is_open() { Expr::bool(true) } else { object.has_one_of(&chosen[at]) };
        lowering.frames.top_mut().give_name(&name, variable);
        Ok(test)
    })
}
