//! Finds the name that the directive's scope has for a variable of the host's.

use std::rc::Rc;

use super::{layout, links};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Builder;
use crate::front::fortran::lower::axes::Bound;
use crate::front::fortran::lower::frames::Association;
use crate::front::fortran::lower::references::{Home, HostVariable, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Context, Lowering, locals, outer, polymorphism};
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::{Attribute, Keyword};

/// A variable that lives outside the region. The current scope calls it `name`.
pub fn host_reference(lowering: &mut Lowering, name: &str, symbol: &Symbol) -> Result<Reference> {
    let in_common = same_in_common(lowering, symbol)?;
    let (name, symbol) = in_common.as_ref().map_or((name, symbol), |own| (&own.entity.name, own));
    let (scope, entity) = (&symbol.scope, &symbol.entity);
    let means_it = |name: &&str| match lowering.library.resolve(&lowering.site.scope, name) {
        _ if lowering.site.associations.iter().any(|known| known.name == *name) => false,
        Some(Meaning::Symbol(found)) => found == *symbol,
        found => found.is_none() && lowering.site.scope.outwards().any(|host| Rc::ptr_eq(&host, scope)),
    };
    let is_importable = scope.keyword() == Keyword::Module
        && lowering.library.exports(scope, &entity.name)
        && !lowering.site.scope.outwards().any(|host| host == *scope);
    let is_importable = || is_importable && lowering.library.precedes(scope, &lowering.site.scope);
    if lowering.site.is_kernel && entity.has(Attribute::Parameter) && !entity.shape.is_empty() {
        return locals::own_variable(lowering, symbol);
    }
    lowering.outer.set_ups.extend(symbol.module_to_set_up());
    let (designator, import) = match [entity.name.as_str(), name].into_iter().find(means_it) {
        Some(name) => (name.to_owned(), None),
        // The region may know it by another name, and both must be one variable.
        None if is_importable() => {
            renamed(lowering.library, &lowering.site, symbol).map(|name| (name, None)).unwrap_or_else(|| {
                let local: String = format!("acc2cu_{}_{}", entity.name, scope.name).chars().take(63).collect();
                (local.clone(), Some(format!("{}, only: {local} => {}", scope.name, entity.name)))
            })
        }
        None if entity.has(Attribute::Parameter) => return locals::own_variable(lowering, symbol),
        None => {
            let message =
                format!("a procedure that the region calls uses `{name}`, which the directive has no name for");
            return Err(error(lowering.builder.span, message)
                .at(name)
                .help("pass it as an argument, or make it a public variable of a module"));
        }
    };
    let is_optional_structure = entity.has(Attribute::Optional) && lowering.symbol_type(symbol)?.storage().is_none();
    if is_optional_structure && lowering.site.is_kernel {
        return Err(unsupported(
            lowering.builder.span,
            format!("the optional argument `{name}`, which is no number or array of numbers,"),
        )
        .at(name)
        .help("copy what the region needs of it to a local variable"));
    }
    let shown = if import.is_none() { designator.clone() } else { entity.name.clone() };
    let home = Home::Host(HostVariable { designator, import, symbol: symbol.clone(), is_alias: false });
    let mut reference = Reference::of(&shown, home, lowering.symbol_type(symbol)?, symbol.clone());
    reference.guard.extend(is_optional_structure.then(|| format!("present({})", entity.name)));
    let bounds = if outer::is_laid_out_by_kernel(&lowering.site, symbol) {
        locals::explicit_bounds(lowering, symbol)?
    } else {
        layout::host_bounds(lowering, &reference)?
    };
    let whole = lowering
        .with_dimensions(reference, bounds)
        .and_then(|whole| polymorphism::with_dynamic_type(lowering, whole))?;
    links::behind_address(lowering, whole)
}

fn renamed(library: &Library, site: &Context, symbol: &Symbol) -> Option<String> {
    let locals: Vec<String> = site
        .scope
        .outwards()
        .flat_map(|host| {
            host.symbols().uses.iter().flat_map(|used| &used.names).map(|used| used.local.clone()).collect::<Vec<_>>()
        })
        .collect();
    let is_hidden = |local: &String| site.associations.iter().any(|known| known.name == *local);
    locals
        .into_iter()
        .filter(|local| !is_hidden(local))
        .find(|local| matches!(library.resolve(&site.scope, local), Some(Meaning::Symbol(found)) if found == *symbol))
}

/// For a called procedure's variable in a common block: the directive's own at that place, if the
/// two declare the block alike.
fn same_in_common(lowering: &mut Lowering, symbol: &Symbol) -> Result<Option<Symbol>> {
    let name = &symbol.entity.name;
    let Some((block, members)) = symbol.scope.symbols().commons.iter().find(|(_, members)| members.contains(name))
    else {
        return Ok(None);
    };
    let Some(host) = lowering
        .site
        .scope
        .outwards()
        .find(|host| host.symbols().commons.contains_key(block) && !Rc::ptr_eq(host, &symbol.scope))
    else {
        return Ok(None);
    };
    for (their_name, own_name) in members.iter().zip(&host.symbols().commons[block]) {
        let (theirs, own) = (Symbol::declared_in(&symbol.scope, their_name), Symbol::declared_in(&host, own_name));
        let mut layout = |symbol: &Symbol| -> Result<_> {
            let bounds = locals::explicit_bounds(lowering, symbol)?
                .into_iter()
                .map(|Bound { lower, extent }| (lower.constant(), extent.and_then(|extent| extent.constant())));
            Ok((lowering.symbol_type(symbol)?.storage(), bounds.collect::<Vec<_>>()))
        };
        if layout(&theirs)? != layout(&own)? {
            let has_name = symbol.scope.keyword() == Keyword::Module
                || lowering.site.scope.outwards().any(|host| Rc::ptr_eq(&host, &symbol.scope));
            if has_name {
                break;
            }
            return Err(unsupported(
                lowering.builder.span,
                format!("`{name}`, whose common block the region's procedure lays out otherwise,"),
            )
            .at(name)
            .help("pass it as an argument"));
        }
        if their_name == name {
            return Ok(Some(own));
        }
    }
    Ok(None)
}

/// A name that an `associate` or a `select type` around the directive gives.
pub fn host_association(lowering: &mut Lowering, association: &Association) -> Result<Reference> {
    let Association { name, selector, guard, scope, outer } = association;
    // Only the selector's type and rank matter, so it is read where it stands and apart from the region.
    let builder = Builder::new(lowering.builder.span, None, lowering.builder.spelling);
    let context = Context { scope: scope.clone(), associations: outer.clone(), ..lowering.site.clone() };
    let mut there = Lowering::new(builder, lowering.library, context);
    let actual = there.actual(selector)?;
    let variable = actual.variable();
    let ty = match (guard, variable) {
        (Some(guard), _) => there.named_type(guard)?,
        (None, Some(variable)) => variable.ty.clone(),
        (None, None) => FType::of_value(there.value_of(actual.clone())?.element.ty),
    };
    if let Some(member) = variable.and_then(|variable| there.outer.sharing.member_of(variable)) {
        lowering.outer.sharing.associate(name, member);
    }
    let is_polymorphic = variable.is_some_and(|variable| variable.dynamic.is_some());
    let entity = Entity {
        name: name.to_owned(),
        ty: guard.clone().or(is_polymorphic.then(|| TypeName::Polymorphic(String::new()))),
        shape: vec![Term::Range(Box::new([None, None, None])); actual.rank()],
        attributes: [Attribute::Pointer, Attribute::Associate]
            .into_iter()
            .chain(variable.is_some_and(|variable| variable.on_device).then_some(Attribute::Device))
            .chain(variable.is_none().then_some(Attribute::Expression))
            .collect(),
        ..Entity::default()
    };
    let symbol = Symbol { scope: lowering.site.scope.clone(), entity: Rc::new(entity) };
    let home =
        Home::Host(HostVariable { designator: name.to_owned(), import: None, symbol: symbol.clone(), is_alias: true });
    let reference = Reference::of(name, home, ty, symbol);
    let bounds = layout::host_bounds(lowering, &reference)?;
    let whole = lowering
        .with_dimensions(reference, bounds)
        .and_then(|whole| polymorphism::with_dynamic_type(lowering, whole))?;
    links::behind_address(lowering, whole)
}
