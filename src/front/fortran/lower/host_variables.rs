//! The host's variables: how the directive names them, and what is known of their layout.

use std::rc::Rc;

use super::calls::Actual;
use super::references::{FirstArray, Home, Reference, Root};
use super::types::FType;
use super::{Association, Frame, Lowering};
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::{self, Builder, Lowering as _};
use crate::front::directive::Variable;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::declarations::Entity;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::{Dim, Expr, Function, Host, Origin, Runtime, Type, Var, VarId};

/// Whoever writes a designator that holds it declares it.
pub const PRESENCE_COUNTER: &str = "acc2cu_once";

impl Lowering<'_> {
    /// A variable that lives outside the region. The current scope calls it `name`.
    pub fn outer(&mut self, name: &str, symbol: &Symbol) -> Result<Reference> {
        let in_common = self.same_in_common(symbol)?;
        let (name, symbol) = in_common.as_ref().map_or((name, symbol), |own| (&own.entity.name, own));
        let (scope, entity) = (&symbol.scope, &symbol.entity);
        let means_it = |name: &&str| match self.library.resolve(&self.site, name) {
            _ if self.host_associations.iter().any(|known| known.name == *name) => false,
            Some(Meaning::Symbol(found)) => found.is(symbol),
            found => found.is_none() && self.site.outwards().any(|host| Rc::ptr_eq(&host, scope)),
        };
        let is_importable = scope.keyword() == Keyword::Module
            && self.library.exports(scope, &entity.name)
            && !self.site.outwards().any(|host| Rc::ptr_eq(&host, scope));
        if self.is_kernel && entity.has(Attribute::Parameter) && !entity.shape.is_empty() {
            return self.local(symbol);
        }
        self.set_ups.extend(symbol.module_to_set_up());
        let (designator, import) = match [entity.name.as_str(), name].into_iter().find(means_it) {
            Some(name) => (name.to_owned(), None),
            // The region may know it by another name, and both must be one variable.
            None if is_importable => self.renamed(symbol).map(|name| (name, None)).unwrap_or_else(|| {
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
        if is_optional_structure && self.is_kernel {
            return Err(unsupported(
                self.builder.span,
                format!("the optional argument `{name}`, which is no number or array of numbers,"),
            )
            .at(name)
            .help("copy what the region needs of it to a local variable"));
        }
        let root = Root {
            name: if import.is_none() { designator.clone() } else { entity.name.clone() },
            home: Home::Host { designator, import, symbol: symbol.clone(), is_alias: false },
        };
        let mut reference = Reference::of(root, self.symbol_type(symbol)?, symbol.clone());
        reference.guard.extend(is_optional_structure.then(|| format!("present({})", entity.name)));
        let bounds = if self.is_laid_out_by_kernel(symbol) {
            self.explicit_bounds(symbol)?
        } else {
            self.host_bounds(&reference)?
        };
        self.with_dimensions(reference, bounds)
    }

    /// A kernel's dummy that arrives as a bare address.
    fn is_laid_out_by_kernel(&self, symbol: &Symbol) -> bool {
        self.is_kernel && symbol.entity.has(Attribute::Dummy) && symbol.entity.has_explicit_shape()
    }

    fn renamed(&self, symbol: &Symbol) -> Option<String> {
        let locals: Vec<String> = self
            .site
            .outwards()
            .flat_map(|host| {
                host.symbols().uses.iter().flat_map(|used| &used.names).map(|pair| pair.0.clone()).collect::<Vec<_>>()
            })
            .collect();
        let is_hidden = |local: &String| self.host_associations.iter().any(|known| known.name == *local);
        locals.into_iter().filter(|local| !is_hidden(local)).find(
            |local| matches!(self.library.resolve(&self.site, local), Some(Meaning::Symbol(found)) if found.is(symbol)),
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
            .outwards()
            .find(|host| host.symbols().commons.contains_key(block) && !Rc::ptr_eq(host, &symbol.scope))
        else {
            return Ok(None);
        };
        for pair in members.iter().zip(&host.symbols().commons[block]) {
            let [theirs, own] = [(&symbol.scope, pair.0), (&host, pair.1)]
                .map(|(scope, name)| Symbol { scope: scope.clone(), entity: scope.symbols().entities[name].clone() });
            let mut layout = |symbol: &Symbol| -> Result<_> {
                let bounds = self
                    .explicit_bounds(symbol)?
                    .into_iter()
                    .map(|(lower, extent)| (lower.constant(), extent.and_then(|extent| extent.constant())));
                Ok((self.symbol_type(symbol)?.storage(), bounds.collect::<Vec<_>>()))
            };
            if layout(&theirs)? != layout(&own)? {
                let has_name = symbol.scope.keyword() == Keyword::Module
                    || self.site.outwards().any(|host| Rc::ptr_eq(&host, &symbol.scope));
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
            if pair.0 == name {
                return Ok(Some(own));
            }
        }
        Ok(None)
    }

    /// A name that an `associate` construct around the directive gives.
    pub fn host_association(&mut self, association: &Association) -> Result<Reference> {
        let Association { name, selector, scope, outer } = association;
        // Only the selector's type and rank matter, so it is read where it stands and apart from the region.
        let builder = Builder::new(self.builder.span, None, self.builder.spelling);
        let mut there = Lowering::new(builder, self.library, self.placing, scope.clone(), outer.clone(), self.end);
        let actual = there.actual(selector)?;
        let is_value = matches!(actual, Actual::Value(_));
        let (ty, rank, on_device) = match actual {
            Actual::Variable(reference) => {
                self.associated_members.extend(there.member_of(&reference).map(|member| (name.clone(), member)));
                (reference.ty, reference.bounds.len(), reference.on_device)
            }
            other => {
                there.value_of(other).map(|value| (FType::of_value(value.element.ty), value.extents.len(), false))?
            }
        };
        let deferred = Term::Range(Box::new([None, None, None]));
        let entity = Entity {
            name: name.to_owned(),
            shape: vec![deferred; rank],
            attributes: [Attribute::Pointer, Attribute::Associate]
                .into_iter()
                .chain(on_device.then_some(Attribute::Device))
                .chain(is_value.then_some(Attribute::Expression))
                .collect(),
            ..Entity::default()
        };
        let symbol = Symbol { scope: self.site.clone(), entity: Rc::new(entity) };
        let home = Home::Host { designator: name.to_owned(), import: None, symbol: symbol.clone(), is_alias: true };
        let reference = Reference::of(Root { name: name.to_owned(), home }, ty, symbol);
        let bounds = self.host_bounds(&reference)?;
        self.with_dimensions(reference, bounds)
    }

    /// Makes `base` the root of a path, for a component whose memory lies elsewhere.
    pub fn rooted_at(&mut self, base: Reference, member: &str) -> Result<Reference> {
        let Home::Host { import, symbol, is_alias, .. } = &base.root.home else {
            return Err(unsupported(
                self.builder.span,
                format!("the pointer or allocatable component `{member}` of a local variable"),
            )
            .at(member));
        };
        let mut designator = base.key();
        if let Some(FirstArray { rank, members, .. }) = base.first_array {
            let fixed = base
                .subscripts
                .iter()
                .map(|subscript| self.builder.invariant(subscript, &base.root.name))
                .collect::<Result<Vec<_>>>()?;
            if rank != fixed.len() {
                return Err(unsupported(self.builder.span, format!("`{member}`, inside several arrays,")).at(member));
            }
            let after: usize = base.members[members..].iter().map(|member| member.len() + 1).sum();
            designator.insert_str(designator.len() - after, &format!("({})", fixed.join(", ")));
        }
        let is_alias = *is_alias
            || base.first_array.is_some()
            || base.behind_pointer > 0
            || base.last.entity.has(Attribute::Pointer);
        let home = Home::Host { designator, import: import.clone(), symbol: symbol.clone(), is_alias };
        Ok(Reference::of(Root { name: base.name(), home }, base.ty, base.last))
    }

    /// Of the array that `reference` ends in. The declaration says them where it still holds, and else the host does.
    pub fn host_bounds(&mut self, reference: &Reference) -> Result<Vec<(Expr, Option<Expr>)>> {
        let (Symbol { scope, entity }, key, name) = (&reference.last, reference.key(), reference.name());
        // A scalar in device memory has a dimension only in the IR.
        if let Some(&known) = self.variables.get(&key).filter(|_| !entity.shape.is_empty()) {
            return Ok(self.builder.vars[known]
                .dims
                .iter()
                .map(|dim| (dim.lower.clone(), dim.extent.clone()))
                .collect());
        }
        let is_deferred = entity.is_held_apart();
        let mut bounds = Vec::new();
        for (at, written) in entity.shape.iter().enumerate() {
            self.frames.push(Frame::new(scope.clone()));
            let declared = self.apart(|lowering| lowering.explicit_bound(written));
            self.frames.pop();
            // A block's bounds may use the names that constructs around it give.
            let is_plain = !is_deferred && (scope.keyword() != Keyword::Block || self.host_associations.is_empty());
            let (lower, extent) =
                declared.ok().filter(|(stmts, _)| stmts.is_empty() && is_plain).map(|found| found.1).unzip();
            let holds =
                |value: &Expr| !value.has_load() && value.reads().iter().all(|var| self.unchanged.contains(var));
            let (lower, extent) = (lower.filter(holds), extent.flatten().filter(holds));
            let is_assumed =
                *written == Term::Star || matches!(written, Term::Range(range) if range[1] == Some(Term::Star));
            // `a(1)` is an old way to write `a(*)`.
            let is_unknown = (entity.has(Attribute::Dummy) || entity.has(Attribute::Pointee))
                && (is_assumed
                    || (at + 1 == entity.shape.len() && extent.as_ref().is_some_and(|extent| extent.is_literal(1))));
            let mut ask = |function: &str, what: &str| {
                let question = format!("{function}({key}, {}, 8)", at + 1);
                self.asked(&format!("{name}_{what}{}", at + 1), question, Type::LONG, reference)
            };
            let lower = lower.unwrap_or_else(|| ask("lbound", "lower"));
            let extent = extent.or_else(|| reference.ty.storage().is_none().then(|| ask("size", "extent")));
            bounds.push((lower, extent.filter(|_| !is_unknown), is_unknown));
        }
        if reference.ty.storage().is_none() || bounds.is_empty() {
            return Ok(bounds.into_iter().map(|(lower, extent, _)| (lower, extent)).collect());
        }
        let declared = bounds.iter().map(|(lower, extent, _)| (lower.clone(), extent.clone())).collect();
        let var = self.var(&Reference {
            declared,
            first_array: FirstArray::of(reference, bounds.len()),
            ..reference.clone()
        })?;
        for (at, _) in bounds.iter().enumerate().filter(|(_, (_, extent, is_unknown))| extent.is_none() && !is_unknown)
        {
            let extent =
                self.builder.vars.scalar(&format!("{name}_extent{}", at + 1), Type::LONG, Origin::Extent(var, at));
            self.builder.vars[var].dims[at].extent = Some(self.builder.vars.read(extent));
        }
        self.host_bounds(reference)
    }

    /// What the host answers to a `question` about a variable: a `long`, or an `int` for a logical value.
    pub fn asked(&mut self, name: &str, question: String, ty: Type, about: &Reference) -> Expr {
        let question = match &about.root.home {
            // `merge` may evaluate both its operands, so the question stands in a loop of one trip or none.
            Home::Host { symbol, .. } if symbol.entity.has(Attribute::Optional) && about.guard.is_empty() => {
                let (only, name) = (if ty == Type::LONG { "iany" } else { "parity" }, &symbol.entity.name);
                format!("{only}([({question}, {PRESENCE_COUNTER} = 1, merge(1, 0, present({name})))])")
            }
            _ => question,
        };
        let answer = self.builder.host_value(name, question, ty);
        if let (Some(var), Home::Host { import, .. }) = (answer.var(), &about.root.home)
            && let Origin::Host(host) = &mut self.builder.vars[var].origin
        {
            (host.import, host.guard) = (import.clone(), about.guard_text());
        }
        answer
    }

    pub fn host_variable(&mut self, reference: &Reference, ty: Type) -> Result<VarId> {
        let Home::Host { import, symbol, is_alias, .. } = &reference.root.home else {
            unreachable!("the caller has a host variable")
        };
        let (entity, last, name) = (&symbol.entity, &reference.last.entity, reference.name());
        let (rank, members) =
            reference.first_array.map_or((0, reference.members.len()), |first| (first.rank, first.members));
        let is_inside_array = members < reference.members.len();
        let inner = &reference.declared[rank..];
        if inner.len() != if is_inside_array { last.shape.len() } else { 0 } {
            return Err(unsupported(self.builder.span, format!("`{name}`, inside several arrays,")).at(&last.name));
        }
        // gfortran would pass a copy of `p%x`, so the host says where its first element is.
        let lowers: Vec<String> =
            inner.iter().filter_map(|(lower, _)| lower.constant()).map(|lower| lower.to_string()).collect();
        let tail = format!(
            "%{}{}",
            reference.members[members..].join("%"),
            if inner.is_empty() { String::new() } else { format!("({})", lowers.join(", ")) }
        );
        let layout = is_inside_array.then(|| self.layout_of_structures(reference, &tail)).transpose()?;
        let on_device = reference.on_device || (self.is_kernel && self.library.environment.options.managed && rank > 0);
        let is_passed = entity.has(Attribute::Parameter) || (entity.has(Attribute::Value) && rank == 0);
        if self.is_kernel && !on_device && !is_passed {
            let message = format!("`{}` is host data, which a kernel cannot use", reference.key());
            return Err(error(self.builder.span, message)
                .at(&entity.name)
                .help("give it the `device`, `constant` or `managed` attribute, or pass it as an argument"));
        }
        let (is_cell, is_bare) =
            (on_device && rank == 0, members == 0 && rank > 0 && self.is_laid_out_by_kernel(symbol));
        let designator = match &layout {
            Some((first, _)) => first.clone(),
            None if is_bare => format!("loc({}({}))", reference.key(), vec!["1"; rank].join(", ")),
            None if is_cell => format!("loc({})", reference.key()),
            None => reference.key(),
        };
        let is_whole = reference.members.is_empty();
        let is_own = !matches!(symbol.scope.keyword(), Keyword::Module | Keyword::Submodule)
            && !entity.has(Attribute::Dummy)
            && !entity.has(Attribute::Common);
        let host = Host {
            designator,
            shown_as: Some(if import.is_some() { name.clone() } else { reference.key() }),
            import: import.clone(),
            // Each pointer on the path leads to another object.
            structure: (!last.has(Attribute::Pointer)).then(|| {
                Reference { members: reference.members[..reference.behind_pointer].to_vec(), ..reference.clone() }.key()
            }),
            aliasing: self.aliasing(reference, symbol),
            member: self.member_of(reference),
            guard: reference.guard_text(),
            is_member: !is_whole,
            on_device,
            in_descriptor: rank > 0 && !is_inside_array && !is_bare,
            live_after: *is_alias || on_device || !is_whole || usage::is_live_after(symbol, self.end, self.library),
            may_be_present: !entity.has(Attribute::Parameter)
                && (!is_own
                    || self.placing.iter().any(|directive| directive.mentions(&entity.name))
                    || (rank == 0 && usage::is_known_elsewhere(symbol))),
            has_no_address: entity.has(Attribute::Parameter) && rank == 0,
            is_declared: symbol.is_declared(),
            is_optional: (entity.has(Attribute::Optional)
                || (rank == 0 && last.is_held_apart() && !last.has(Attribute::Associate)))
                && !is_bare
                && !is_cell,
            ..Host::default()
        };
        let var = self.builder.vars.add(Var {
            name: name.clone(),
            ty,
            dims: if is_cell { Dim::of_one() } else { Vec::new() },
            origin: Origin::Host(host),
            member: None,
        });
        self.relate(var, symbol);
        self.builder
            .vars
            .volatile
            .extend((self.is_kernel && on_device && entity.has(Attribute::Volatile)).then_some(var));
        self.unchanged
            .extend((is_whole && rank == 0 && ty.is_int() && usage::is_unchanged(symbol, self.library)).then_some(var));

        if is_bare && !is_inside_array {
            let packed = Dim::packed(
                reference
                    .declared
                    .iter()
                    .map(|(lower, extent)| (lower.clone(), extent.clone().unwrap_or(Expr::int(1)))),
            );
            self.builder.vars[var].dims = packed
                .into_iter()
                .zip(&reference.declared)
                .map(|(dim, (_, extent))| Dim { extent: extent.clone(), ..dim })
                .collect();
            return Ok(var);
        }
        let mut known = (!is_inside_array && last.is_contiguous()).then_some(1);
        let mut outer = layout.into_iter().flat_map(|layout| layout.1);
        for (at, (lower, extent)) in reference.declared.iter().enumerate() {
            known = if at == rank { Some(1) } else { known };
            let whole_elements = |bytes| {
                Expr::call(Function::Runtime(Runtime::WholeElements), vec![bytes, Expr::long(ty.size())], Type::LONG)
            };
            let stride = known.map(Expr::long).or(outer.next().map(whole_elements)).unwrap_or_else(|| {
                let stride =
                    self.builder.vars.scalar(&format!("{name}_stride{}", at + 1), Type::LONG, Origin::Stride(var, at));
                self.builder.vars.read(stride)
            });
            known = known
                .zip(extent.as_ref().and_then(Expr::constant))
                .and_then(|(stride, extent)| stride.checked_mul(extent.max(0)));
            self.builder.vars[var].dims.push(Dim { lower: lower.clone(), extent: extent.clone(), stride });
        }
        Ok(var)
    }

    /// For the first array on the path, whose elements are structures: the host's text for the address
    /// of `tail` in its first element, and the bytes between neighbours along each dimension.
    fn layout_of_structures(&mut self, reference: &Reference, tail: &str) -> Result<(String, Vec<Expr>)> {
        let Some(FirstArray { rank, members, is_contiguous }) = reference.first_array else {
            return Ok((format!("loc({})", reference.key()), Vec::new()));
        };
        let array = Reference { members: reference.members[..members].to_vec(), ..reference.clone() };
        let (key, name, bounds) = (array.key(), array.name(), &reference.declared[..rank]);
        // The host's side of a kernel declares such a dummy with lower bounds of one.
        let is_bare = members == 0
            && matches!(&reference.root.home, Home::Host { symbol, .. } if self.is_laid_out_by_kernel(symbol));
        let first = bounds
            .iter()
            .map(|(lower, _)| if is_bare { Ok("1".to_owned()) } else { self.builder.invariant(lower, &name) })
            .collect::<Result<Vec<_>>>()?;
        let mut next =
            self.asked(&format!("{name}_bytes"), format!("storage_size({key}, 8) / 8"), Type::LONG, reference);
        let stride = |(at, (_, extent)): (usize, &(Expr, Option<Expr>))| {
            if is_contiguous {
                let packed = next.clone() * extent.clone().unwrap_or(Expr::int(1));
                return std::mem::replace(&mut next, packed);
            }
            let mut second = first.clone();
            second[at] = format!("min({} + 1_8, ubound({key}, {}, 8))", first[at], at + 1);
            self.asked(
                &format!("{name}_bytes{}", at + 1),
                format!("loc({key}({})) - loc({key}({}))", second.join(", "), first.join(", ")),
                Type::LONG,
                reference,
            )
        };
        let strides = bounds.iter().enumerate().map(stride).collect();
        Ok((format!("loc({key}({}){tail})", first.join(", ")), strides))
    }

    /// A variable of any type, as an array of bytes with one more dimension.
    fn bytes(&mut self, reference: &Reference) -> Result<VarId> {
        let (name, key) = (reference.name(), reference.key());
        let (designator, strides) = self.layout_of_structures(reference, "")?;
        let size = self.asked(&format!("{name}_bytes"), format!("storage_size({key}, 8) / 8"), Type::LONG, reference);
        let dims = reference.declared.iter().cloned().zip(strides).map(|((lower, extent), stride)| Dim {
            lower,
            extent,
            stride,
        });
        let dims = dims.chain([Dim { lower: Expr::int(0), extent: Some(size), stride: Expr::long(1) }]).collect();
        let host = Host {
            designator,
            shown_as: Some(key),
            is_opaque: true,
            guard: reference.guard_text(),
            on_device: reference.on_device,
            ..Host::default()
        };
        Ok(self.builder.vars.add(Var { name, ty: Type::signed(1), dims, origin: Origin::Host(host), member: None }))
    }

    fn parsed(&self, text: &str) -> Result<Term> {
        Term::parse(text).ok_or_else(|| error(self.builder.span, format!("`{text}` is not a Fortran expression")))
    }
}

impl builder::Lowering for Lowering<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }

    fn expression(&mut self, text: &str) -> Result<Expr> {
        let term = self.parsed(text)?;
        self.scalar(&term)
    }

    fn host_value(&mut self, text: &str, is_condition: bool) -> Expr {
        // The second operand gives the whole a kind that the launcher can read.
        match is_condition {
            true => self.builder.host_value("condition", format!("({text}) .and. .true._4"), Type::INT).to(Type::Bool),
            false => self.builder.host_value("bound", format!("({text}) + 0_8"), Type::LONG),
        }
    }

    fn variables(&mut self, variable: &Variable) -> Result<Vec<VarId>> {
        let term = self.parsed(&variable.designator)?;
        let reference = self.variable(&term)?;
        // The region's own analysis moves a single row.
        if reference.row.is_some() {
            return Ok(Vec::new());
        }
        if reference.ty.storage().is_some() {
            return Ok(vec![self.var(&reference)?]);
        }
        if self.builder.construct.is_none() {
            return Ok(vec![self.bytes(&reference)?]);
        }
        let keys: Vec<String> = self.parts(&reference)?.iter().map(Reference::key).collect();
        Ok(keys.iter().filter_map(|key| self.variables.get(key).copied()).collect())
    }
}
