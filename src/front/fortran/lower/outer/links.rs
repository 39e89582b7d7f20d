//! Variables that a region reaches by their addresses, because it follows or changes the pointers in them.
//!
//! The launcher follows most pointers on the host. Where that cannot serve, the variable is *linked*: lowering starts
//! again with it behind an address, and the host puts it on the device with all that its pointers lead to.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use super::{layout, questions};
use crate::diagnostic::{Result, unsupported};
use crate::front::fortran::lower::pointers::Pointer;
use crate::front::fortran::lower::references::{Inquiry, Reference};
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::lower::{Context, Lowering, layouts, pointers, polymorphism};
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Aliasing, Dim, Expr, VarId, visit};

/// The variables that must be linked. All attempts to lower one region share it.
#[derive(Clone, Default)]
pub struct Linked(Rc<RefCell<HashSet<Symbol>>>);

impl Linked {
    /// Repeats `attempt` until it finds no more.
    pub fn settled<T>(&self, attempt: impl Fn() -> T) -> T {
        loop {
            let known = self.0.borrow().len();
            let outcome = attempt();
            if self.0.borrow().len() == known {
                return outcome;
            }
        }
    }

    pub fn contains(&self, symbol: &Symbol) -> bool {
        self.0.borrow().contains(symbol)
    }
}

/// What the region has used that the host may have to put on the device first.
#[derive(Default)]
pub struct Links {
    /// Each with the variable that holds its address.
    variables: Vec<(VarId, Reference)>,
    /// The arrays that the region names, each with a variable that lies in it.
    arrays: Vec<(VarId, Reference)>,
    followed: HashSet<Symbol>,
    pub are_changed: bool,
}

/// runtime/fortran/linked_data.cpp follows it.
pub struct LinkPlan {
    pub roots: Vec<Root>,
    pub components: Vec<Component>,
    pub changes_pointers: bool,
}

/// A whole variable or component, in the host's words.
#[derive(PartialEq)]
pub struct Root {
    pub designator: String,
    pub import: Option<String>,
    pub rank: usize,
    /// Unless they hold, one after the other, it does not exist.
    pub tests: Vec<String>,
    pub type_number: usize,
}

/// One that is a pointer to follow, or that holds some. Types are numbered from 1, and 0 is any without such components.
pub struct Component {
    pub owner: usize,
    pub offset: i64,
    /// The rank of a pointer, or else minus the number of its elements.
    pub shape: i64,
    pub element_bytes: i64,
    pub type_number: usize,
}

impl Links {
    pub fn follow(&mut self, member: &Symbol) {
        self.followed.insert(member.clone());
    }

    pub(super) fn note_array(&mut self, var: VarId, part: &Reference) {
        let array = part.outermost_array();
        self.arrays.extend(array.filter(|array| array.address.is_none()).map(|array| (var, array.clone())));
    }
}

/// For a part of a variable that only its address can serve. If that is the host's, lowering will start again.
pub fn need_address(lowering: &mut Lowering, part: &Reference) {
    lowering.instances.need_variable(part);
    let is_region = lowering.builder.construct.is_some() && !lowering.site.is_kernel;
    lowering.site.linked.0.borrow_mut().extend(part.host().filter(|_| is_region).map(|host| host.symbol.clone()));
}

/// Whether it is a whole variable that is linked, and no pointer.
pub fn is_linked_value(site: &Context, whole: &Reference) -> bool {
    site.linked.contains(&whole.last) && !whole.last.entity.has(Attribute::Pointer)
}

/// `whole` is a variable of the host's, which stays as it is unless it is linked.
pub fn behind_address(lowering: &mut Lowering, mut whole: Reference) -> Result<Reference> {
    let (symbol, name) = (whole.last.clone(), whole.name());
    if !lowering.site.linked.contains(&symbol) {
        return Ok(whole);
    }
    if whole.dynamic.is_some() && polymorphism::possible_types(lowering.library, &lowering.site, &whole).len() == 1 {
        lowering.builder.require(
            whole.has_one_of(&polymorphism::possible_types(lowering.library, &lowering.site, &whole)),
            whole.unknown_type(),
        );
        whole.dynamic = None;
    }
    let is_plain = whole.dynamic.is_none() && whole.bounds.iter().all(|bound| bound.extent.is_some());
    let (Some(element), Some(ty), true) =
        (layouts::element_type(lowering, &whole.ty), layouts::pointer_type(lowering, &whole.ty), is_plain)
    else {
        let what = format!("a pointer in or to `{name}`, whose dynamic type, size or layout is not known,");
        return Err(unsupported(lowering.builder.span, what)
            .at(&name)
            .help("declare it with `type`, and with all its bounds"));
    };
    let structures = layout::structures_of(lowering, &whole)?;
    let mut address = questions::asked(lowering, &name, format!("loc({})", structures.first), ty, &whole);
    lowering.outer.links.variables.extend(address.var().map(|var| (var, whole.clone())));
    if symbol.entity.is_held_apart() && !symbol.entity.shape.is_empty() && !whole.tests_for_components().is_empty() {
        address = Expr::select(lowering.inquire(&whole, Inquiry::HasStorage)?, address, Expr::null(ty));
    }
    let dims = whole.bounds.iter().zip(structures.strides).map(|(bound, bytes)| Dim {
        lower: bound.lower.clone(),
        extent: bound.extent.clone(),
        stride: Expr::whole_elements(bytes, element),
    });
    Ok(pointers::target_of(&lowering.axes, Pointer::to(address, dims.collect()), &symbol, whole.ty))
}

/// `None` unless the region uses any that are linked.
pub fn link_plan(lowering: &mut Lowering) -> Result<Option<LinkPlan>> {
    let Links { variables, arrays, followed, are_changed } = std::mem::take(&mut lowering.outer.links);
    let (vars, used) = (&lowering.builder.vars, visit::mentions(&lowering.builder.stmts));
    let mut wholes = Vec::from_iter(variables.into_iter().filter(|(var, _)| used.contains(var)));
    if wholes.is_empty() {
        return Ok(None);
    }
    // Pointers may lead to these too, and must then reach the copy that the region names.
    wholes.extend(arrays.into_iter().filter(|(var, array)| {
        let is_target =
            vars.addressed.contains(var) || (used.contains(var) && vars[*var].aliasing() != Aliasing::Unique);
        is_target && !array.on_device && vars[*var].element_count().is_some()
    }));
    let is_untold = |var: &&VarId| {
        vars[**var].host().is_some_and(|host| !host.on_device) && wholes.iter().all(|(own, _)| own != *var)
    };
    if let Some(&array) = vars.addressed.iter().find(is_untold).filter(|_| are_changed) {
        let what =
            format!("a component that points into `{}`, whose size or name is not known here,", vars[array].name);
        return Err(unsupported(lowering.builder.span, what).help("pass that array with an assumed shape"));
    }
    let mut table = TypeTable { lowering, followed, types: Vec::new(), components: Vec::new() };
    let mut roots = Vec::new();
    for (_, whole) in wholes {
        let mut tests = whole.tests_for_components();
        let optional = whole.host().filter(|host| host.symbol.entity.has(Attribute::Optional));
        tests.splice(0..0, optional.map(|host| format!("present({})", host.symbol.entity.name)));
        let (rank, type_number) = (whole.last.entity.shape.len(), table.number(&whole.stated));
        let root = Root { designator: whole.text(), import: whole.import(), rank, tests, type_number };
        roots.extend((!roots.contains(&root)).then_some(root));
    }
    Ok(Some(LinkPlan { roots, components: table.components, changes_pointers: are_changed }))
}

struct TypeTable<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    followed: HashSet<Symbol>,
    types: Vec<Rc<Scope>>,
    components: Vec<Component>,
}

impl TypeTable<'_, '_> {
    fn leads_on(&self, member: &Symbol) -> bool {
        let library = self.lowering.library;
        let holds_some = |own| library.components(&own).iter().any(|inner| self.leads_on(inner));
        self.followed.contains(member)
            || (!member.entity.is_held_apart() && library.definition_of(member).is_some_and(holds_some))
    }

    fn number(&mut self, ty: &FType) -> usize {
        let FType::Derived(own) = ty else { return 0 };
        if let Some(known) = self.types.iter().position(|known| known == own) {
            return known + 1;
        }
        let mut members = self.lowering.library.components(own);
        members.retain(|member| self.leads_on(member));
        if members.is_empty() {
            return 0;
        }
        self.types.push(own.clone());
        let owner = self.types.len();
        let components = Vec::from_iter(members.iter().filter_map(|member| self.component(owner, member)));
        self.components.extend(components);
        owner
    }

    /// The region could not have followed one whose layout is not known.
    fn component(&mut self, owner: usize, member: &Symbol) -> Option<Component> {
        let ty = self.lowering.symbol_type(member).ok()?;
        let shape = match member.entity.is_held_apart() {
            true => member.entity.shape.len() as i64,
            false => -layouts::fixed_count(self.lowering, member).filter(|&count| count > 0)?,
        };
        let (offset, element_bytes) =
            (layouts::offset_of(self.lowering, member)?, layouts::size_of(self.lowering, &ty)?.bytes);
        Some(Component { owner, offset, shape, element_bytes, type_number: self.number(&ty) })
    }
}
