//! The variables that live outside the region: how the directive names them, and what is known of their layout.

pub mod addresses;
pub mod attachments;
pub mod guards;
mod layout;
pub mod links;
pub mod questions;
pub mod reallocation;
pub mod rows;
mod sharing;

use std::collections::BTreeSet;
use std::rc::Rc;

use super::axes::Bound;
use super::frames::Association;
use super::references::{FirstArray, Home, HostVariable, Reference, selectors};
use super::types::FType;
use super::{Context, Lowering};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Builder;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::declarations::{Entity, Space};
use crate::front::fortran::syntax::terms::{Term, TypeName};
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{Dim, Host, Origin, Type, Var, VarId, VarSet};
use links::Links;
use reallocation::Reallocation;
use sharing::Sharing;

/// What the region has used of the host's.
#[derive(Default)]
pub struct Outer {
    /// Scalars that have kept their value since their procedure was entered.
    unchanged: VarSet,
    sharing: Sharing,
    pub links: Links,
    reallocations: Vec<Reallocation>,
    /// The modules whose device data of fixed size it uses.
    pub set_ups: Vec<String>,
    /// The procedures that it knows by their numbers.
    pub numbered: BTreeSet<i64>,
}

impl Lowering<'_> {
    /// A variable that lives outside the region. The current scope calls it `name`.
    pub(super) fn outer(&mut self, name: &str, symbol: &Symbol) -> Result<Reference> {
        let in_common = self.same_in_common(symbol)?;
        let (name, symbol) = in_common.as_ref().map_or((name, symbol), |own| (&own.entity.name, own));
        let (scope, entity) = (&symbol.scope, &symbol.entity);
        let means_it = |name: &&str| match self.library.resolve(&self.site.scope, name) {
            _ if self.site.associations.iter().any(|known| known.name == *name) => false,
            Some(Meaning::Symbol(found)) => found == *symbol,
            found => found.is_none() && self.site.scope.outwards().any(|host| Rc::ptr_eq(&host, scope)),
        };
        let is_importable = scope.keyword() == Keyword::Module
            && self.library.exports(scope, &entity.name)
            && !self.site.scope.outwards().any(|host| host == *scope);
        let is_importable = || is_importable && self.library.precedes(scope, &self.site.scope);
        if self.site.is_kernel && entity.has(Attribute::Parameter) && !entity.shape.is_empty() {
            return self.local(symbol);
        }
        self.outer.set_ups.extend(symbol.module_to_set_up());
        let (designator, import) = match [entity.name.as_str(), name].into_iter().find(means_it) {
            Some(name) => (name.to_owned(), None),
            // The region may know it by another name, and both must be one variable.
            None if is_importable() => self.renamed(symbol).map(|name| (name, None)).unwrap_or_else(|| {
                let local: String = format!("acc2cu_{}_{}", entity.name, scope.name).chars().take(63).collect();
                (local.clone(), Some(format!("{}, only: {local} => {}", scope.name, entity.name)))
            }),
            None if entity.has(Attribute::Parameter) => return self.local(symbol),
            None => {
                let message =
                    format!("a procedure that the region calls uses `{name}`, which the directive has no name for");
                return Err(error(self.builder.span, message)
                    .at(name)
                    .help("pass it as an argument, or make it a public variable of a module"));
            }
        };
        let is_optional_structure = entity.has(Attribute::Optional) && self.symbol_type(symbol)?.storage().is_none();
        if is_optional_structure && self.site.is_kernel {
            return Err(unsupported(
                self.builder.span,
                format!("the optional argument `{name}`, which is no number or array of numbers,"),
            )
            .at(name)
            .help("copy what the region needs of it to a local variable"));
        }
        let shown = if import.is_none() { designator.clone() } else { entity.name.clone() };
        let home = Home::Host(HostVariable { designator, import, symbol: symbol.clone(), is_alias: false });
        let mut reference = Reference::of(&shown, home, self.symbol_type(symbol)?, symbol.clone());
        reference.guard.extend(is_optional_structure.then(|| format!("present({})", entity.name)));
        let bounds = if self.is_laid_out_by_kernel(symbol) {
            self.explicit_bounds(symbol)?
        } else {
            self.host_bounds(&reference)?
        };
        let whole = self.with_dimensions(reference, bounds).and_then(|whole| self.with_dynamic_type(whole))?;
        self.behind_address(whole)
    }

    /// A kernel's dummy that arrives as a bare address.
    fn is_laid_out_by_kernel(&self, symbol: &Symbol) -> bool {
        self.site.is_kernel && symbol.entity.has(Attribute::Dummy) && symbol.entity.has_explicit_shape()
    }

    fn renamed(&self, symbol: &Symbol) -> Option<String> {
        let locals: Vec<String> = self
            .site
            .scope
            .outwards()
            .flat_map(|host| {
                host.symbols()
                    .uses
                    .iter()
                    .flat_map(|used| &used.names)
                    .map(|used| used.local.clone())
                    .collect::<Vec<_>>()
            })
            .collect();
        let is_hidden = |local: &String| self.site.associations.iter().any(|known| known.name == *local);
        locals.into_iter().filter(|local| !is_hidden(local)).find(
            |local| matches!(self.library.resolve(&self.site.scope, local), Some(Meaning::Symbol(found)) if found == *symbol),
        )
    }

    /// For a called procedure's variable in a common block: the directive's own at that place, if the
    /// two declare the block alike.
    fn same_in_common(&mut self, symbol: &Symbol) -> Result<Option<Symbol>> {
        let name = &symbol.entity.name;
        let Some((block, members)) = symbol.scope.symbols().commons.iter().find(|(_, members)| members.contains(name))
        else {
            return Ok(None);
        };
        let Some(host) = self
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
                let bounds = self
                    .explicit_bounds(symbol)?
                    .into_iter()
                    .map(|Bound { lower, extent }| (lower.constant(), extent.and_then(|extent| extent.constant())));
                Ok((self.symbol_type(symbol)?.storage(), bounds.collect::<Vec<_>>()))
            };
            if layout(&theirs)? != layout(&own)? {
                let has_name = symbol.scope.keyword() == Keyword::Module
                    || self.site.scope.outwards().any(|host| Rc::ptr_eq(&host, &symbol.scope));
                if has_name {
                    break;
                }
                return Err(unsupported(
                    self.builder.span,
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
    pub(super) fn host_association(&mut self, association: &Association) -> Result<Reference> {
        let Association { name, selector, guard, scope, outer } = association;
        // Only the selector's type and rank matter, so it is read where it stands and apart from the region.
        let builder = Builder::new(self.builder.span, None, self.builder.spelling);
        let context = Context { scope: scope.clone(), associations: outer.clone(), ..self.site.clone() };
        let mut there = Lowering::new(builder, self.library, context);
        let actual = there.actual(selector)?;
        let variable = actual.variable();
        let ty = match (guard, variable) {
            (Some(guard), _) => there.named_type(guard)?,
            (None, Some(variable)) => variable.ty.clone(),
            (None, None) => FType::of_value(there.value_of(actual.clone())?.element.ty),
        };
        if let Some(member) = variable.and_then(|variable| there.outer.sharing.member_of(variable)) {
            self.outer.sharing.associate(name, member);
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
        let symbol = Symbol { scope: self.site.scope.clone(), entity: Rc::new(entity) };
        let home = Home::Host(HostVariable {
            designator: name.to_owned(),
            import: None,
            symbol: symbol.clone(),
            is_alias: true,
        });
        let reference = Reference::of(name, home, ty, symbol);
        let bounds = self.host_bounds(&reference)?;
        let whole = self.with_dimensions(reference, bounds).and_then(|whole| self.with_dynamic_type(whole))?;
        self.behind_address(whole)
    }

    /// `ty` is that of `member`.
    pub(super) fn host_part(&mut self, mut base: Reference, member: &Symbol, ty: FType) -> Result<Reference> {
        let (is_held_apart, name) = (member.entity.is_held_apart(), &member.entity.name);
        let guard = if self.site.is_kernel { Vec::new() } else { base.tests_for_components() };
        if is_held_apart && (base.address.is_some() || base.row.is_some()) {
            if base.declared.len() > base.row.as_ref().map_or(0, |row| row.rank()) {
                self.need_address(&base);
                return Err(unsupported(
                    self.builder.span,
                    format!("`{name}`, inside an array that the directive cannot name or inside several,"),
                )
                .at(name));
            }
        } else if is_held_apart && base.first_array.is_some() && self.builder.jagged.contains(&base.root.name) {
            base = self.in_rows(base, name)?;
        } else if is_held_apart {
            base = self.rooted_at(base, name)?;
        }
        let address = self.address_of_part(&base, member)?;
        let mut part =
            Reference { guard: if base.row.is_some() { Vec::new() } else { guard }, ..base.into_part(member, ty) };
        if is_held_apart {
            part.on_device = member.entity.space() != Space::Host;
        }
        if let Some(address) = address {
            return self.at_address(part, address);
        }
        if !is_held_apart {
            let bounds = self.explicit_bounds(member)?;
            return self.with_dimensions(part, bounds);
        }
        if part.row.is_some() {
            return self.with_deferred_shape(part);
        }
        let bounds = self.host_bounds(&part)?;
        self.with_dimensions(part, bounds)
    }

    /// Makes `base` the root of a path, for a component whose memory lies elsewhere.
    fn rooted_at(&mut self, base: Reference, member: &str) -> Result<Reference> {
        let Some(host) = base.host() else { return Ok(base) };
        let mut designator = base.text();
        if let Some(FirstArray { rank, members, .. }) = base.first_array {
            let fixed = base
                .subscripts
                .iter()
                .map(|subscript| self.builder.invariant(subscript, &base.root.name))
                .collect::<Result<Vec<_>>>()?;
            if rank != fixed.len() {
                self.need_address(&base);
                return Err(unsupported(self.builder.span, format!("`{member}`, inside several arrays,")).at(member));
            }
            designator =
                format!("{}({}){}", base.text_up_to(members), fixed.join(", "), selectors(&base.members[members..]));
        }
        let is_alias = host.is_alias
            || base.first_array.is_some()
            || base.behind_pointer > 0
            || base.last.entity.has(Attribute::Pointer);
        let home = Home::Host(HostVariable { designator, is_alias, ..host.clone() });
        Ok(Reference { dynamic: base.dynamic.clone(), ..Reference::of(&base.name(), home, base.stated, base.last) })
    }

    pub(super) fn host_variable(&mut self, reference: &Reference, root: &HostVariable, ty: Type) -> Result<VarId> {
        if let Some(row) = &reference.row {
            return self.rows_variable(reference, row, ty);
        }
        let HostVariable { import, symbol, is_alias, .. } = root;
        let (entity, last, name) = (&symbol.entity, &reference.last.entity, reference.name());
        let (is_scalar, is_whole, is_kernel) =
            (reference.declared.is_empty(), reference.members.is_empty(), self.site.is_kernel);
        let on_device = reference.on_device || (is_kernel && self.library.environment.options.managed && !is_scalar);
        let is_passed = entity.has(Attribute::Parameter) || (entity.has(Attribute::Value) && is_scalar);
        if is_kernel && !on_device && !is_passed {
            let message = format!("`{}` is host data, which a kernel cannot use", reference.text());
            return Err(error(self.builder.span, message)
                .at(&entity.name)
                .help("give it the `device`, `constant` or `managed` attribute, or pass it as an argument"));
        }
        let is_cell = on_device && is_scalar;
        let location = match &reference.address {
            Some(address) => self.location_at(reference, address, ty, is_cell)?,
            None => self.location(reference, root, ty, is_cell)?,
        };
        let is_own = !symbol.scope.is_module() && !entity.has_any(&[Attribute::Dummy, Attribute::Common]);
        let host = Host {
            designator: location.designator,
            shown_as: Some(if import.is_some() { name.clone() } else { reference.text() }),
            import: reference.import(),
            // Each pointer on the path leads to another object.
            structure: (!last.has(Attribute::Pointer)).then(|| reference.text_up_to(reference.behind_pointer)),
            aliasing: self.aliasing(reference, root),
            member: self.outer.sharing.member_of(reference),
            guard: reference.guard_text(),
            is_member: !is_whole,
            on_device,
            in_descriptor: location.in_descriptor,
            live_after: *is_alias
                || on_device
                || !is_whole
                || usage::is_live_after(symbol, self.site.end, self.library),
            may_be_present: !entity.has(Attribute::Parameter)
                && (!is_own
                    || self.site.placing.iter().any(|directive| directive.mentions(&entity.name))
                    || (is_scalar && usage::is_known_elsewhere(symbol))),
            has_no_address: entity.has(Attribute::Parameter) && is_scalar && reference.address.is_none(),
            is_declared: symbol.is_declared(),
            is_optional: location.may_be_absent,
            ..Host::default()
        };
        let vars = &mut self.builder.vars;
        let var = vars.add(Var::new(&name, ty, if is_cell { Dim::of_one() } else { Vec::new() }, Origin::Host(host)));
        self.outer.links.note_array(var, reference);
        self.outer.sharing.relate(var, symbol, vars);
        vars.volatile.extend((is_kernel && on_device && entity.has(Attribute::Volatile)).then_some(var));
        self.outer
            .unchanged
            .extend((is_whole && is_scalar && ty.is_int() && usage::is_unchanged(symbol, self.library)).then_some(var));
        for (at, (Bound { lower, extent }, stride)) in
            reference.declared.iter().cloned().zip(location.strides).enumerate()
        {
            let stride = stride.unwrap_or_else(|| {
                let stride = vars.scalar(&format!("{name}_stride{}", at + 1), Type::LONG, Origin::Stride(var, at));
                vars.read(stride)
            });
            vars[var].dims.push(Dim { lower, extent, stride });
        }
        Ok(var)
    }
}
