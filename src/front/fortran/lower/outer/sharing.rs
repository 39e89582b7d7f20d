//! What the declarations say about the other names that a host variable's storage may have.

use std::collections::HashMap;
use std::rc::Rc;

use crate::front::fortran::lower::Lowering;
use crate::front::fortran::lower::frames::Association;
use crate::front::fortran::lower::references::{HostVariable, Reference};
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::resolve::usage;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Attribute;
use crate::ir::{Aliasing, Host, Origin, Var, VarId, Vars};

/// A variable of the region that lies in a common block.
struct InCommon {
    var: VarId,
    block: String,
    scope: Rc<Scope>,
    is_equivalenced: bool,
}

#[derive(Default)]
pub struct Sharing {
    in_common: Vec<InCommon>,
    /// For associate names whose selectors are components: the last component.
    associated_members: HashMap<String, String>,
    /// Variables that a Cray pointer could point into, should the region use one.
    addressable: Vec<VarId>,
    has_cray_pointee: bool,
}

impl Symbol {
    /// Its own name, and those that `equivalence` statements tie to it, in order.
    fn equivalents(&self) -> Vec<&str> {
        let (sets, mut names) = (&self.scope.symbols().equivalences, vec![self.entity.name.as_str()]);
        while let Some(set) = sets.iter().find(|set| {
            set.iter().any(|name| names.contains(&name.as_str()))
                && set.iter().any(|name| !names.contains(&name.as_str()))
        }) {
            names.extend(set.iter().map(String::as_str));
        }
        names.sort();
        names
    }

    /// An `equivalence` may put it there too.
    fn common_block(&self) -> Option<&String> {
        let (names, mut blocks) = (self.equivalents(), self.scope.symbols().commons.iter());
        blocks
            .find(|(_, members)| members.iter().any(|member| names.contains(&member.as_str())))
            .map(|(block, _)| block)
    }
}

pub fn aliasing_of(lowering: &Lowering, reference: &Reference, root: &HostVariable) -> Aliasing {
    let (symbol, entity, is_alias) = (&root.symbol, &root.symbol.entity, root.is_alias);
    let is_selected = lowering.site.associations.iter().any(|association| may_select(lowering, association, symbol));
    match () {
        _ if entity.has(Attribute::Pointee) => Aliasing::Punned,
        _ if entity.has(Attribute::Expression) => Aliasing::Unique,
        _ if is_alias || reference.behind_pointer > 0 || entity.has(Attribute::Pointer) => Aliasing::Pointer,
        // Two such dummies may be one variable, and either may be a global one.
        _ if entity.has(Attribute::Target) && entity.has(Attribute::Dummy) && !entity.has(Attribute::Value) => {
            Aliasing::Pointer
        }
        _ if entity.has(Attribute::Target) || is_selected || usage::is_located(symbol) => Aliasing::Target,
        _ => Aliasing::Unique,
    }
}

/// Whether the association's name may stand for storage of `symbol`.
fn may_select(lowering: &Lowering, Association { selector, scope, outer, .. }: &Association, symbol: &Symbol) -> bool {
    let Some(root) = selector.root() else { return false };
    if let Some(association) = outer.iter().rfind(|association| association.name == root) {
        return may_select(lowering, association, symbol);
    }
    let is_overlaid =
        |symbol: &Symbol| symbol.entity.has(Attribute::Equivalence) || symbol.entity.has(Attribute::Common);
    match lowering.library.resolve(scope, root) {
        Some(Meaning::Symbol(found)) => found == *symbol || (is_overlaid(&found) && is_overlaid(symbol)),
        _ => symbol.entity.name == root,
    }
}

impl Sharing {
    pub fn associate(&mut self, name: &str, member: String) {
        self.associated_members.insert(name.to_owned(), member);
    }

    /// The component that `reference` is, also under an associate name. What a pointer points at may be any.
    pub fn member_of(&self, reference: &Reference) -> Option<String> {
        match reference.members.last() {
            Some(member) => Some(member.entity.name.clone()).filter(|_| !reference.last.entity.has(Attribute::Pointer)),
            None if reference.last.entity.has(Attribute::Associate) => {
                self.associated_members.get(&reference.root.name).cloned()
            }
            None => None,
        }
    }

    /// Notes what `var`, which is `symbol` or a part of it, shares with the region's other variables.
    pub fn relate(&mut self, var: VarId, symbol: &Symbol, vars: &mut Vars) {
        let is_equivalenced = symbol.entity.has(Attribute::Equivalence);
        if let Some(block) = symbol.common_block() {
            let new = InCommon { var, block: block.clone(), scope: symbol.scope.clone(), is_equivalenced };
            self.in_common.push(new);
            let members = || self.in_common.iter().filter(|member| member.block == *block);
            // Otherwise each name has a part of the block to itself.
            if members().any(|member| member.is_equivalenced || !Rc::ptr_eq(&member.scope, &symbol.scope)) {
                for var in members().map(|member| member.var).collect::<Vec<_>>() {
                    overlay(&mut vars[var], format!("/{block}/"));
                }
            }
        } else if is_equivalenced {
            overlay(&mut vars[var], format!("{}%{}", symbol.scope.full_name(), symbol.equivalents()[0]));
        }

        // Other procedures may have taken these addresses for a Cray pointer.
        let is_global = symbol.entity.has(Attribute::Common) || symbol.scope.is_module();
        if !symbol.entity.has(Attribute::Parameter) && (is_global || !symbol.entity.shape.is_empty()) {
            self.addressable.push(var);
        }
        self.has_cray_pointee |= vars[var].aliasing() == Aliasing::Punned;
        if self.has_cray_pointee {
            for var in self.addressable.drain(..) {
                if let Origin::Host(host @ Host { aliasing: Aliasing::Unique, .. }) = &mut vars[var].origin {
                    host.aliasing = Aliasing::Target;
                }
            }
        }
    }
}

fn overlay(var: &mut Var, storage: String) {
    if let Origin::Host(host) = &mut var.origin {
        host.overlay = Some(storage);
    }
}
