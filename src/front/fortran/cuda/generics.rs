//! A generic whose procedures differ only in `device` is ambiguous to gfortran. It becomes one generic for
//! each choice of device dummies, and calls name the one that suits their arguments.

use std::rc::Rc;

use crate::front::fortran::host::HostCode;
use crate::front::fortran::host::changes::pieces;
use crate::front::fortran::host::derived_name;
use crate::front::fortran::syntax::declarations::{Placement, Space};
use crate::front::fortran::syntax::structure::{GenericMember, Scope};
use crate::front::fortran::syntax::terms::TypeName;
use crate::front::fortran::syntax::words::{BasicType, Keyword};

/// Whether it is device code, and which of its dummies are device data.
fn pattern(procedure: &Scope) -> (bool, Vec<usize>) {
    let symbols = procedure.symbols();
    let on_device =
        symbols.dummies.iter().enumerate().filter(|(_, name)| symbols.entities[*name].space() == Space::Device);
    (procedure.placement() == Placement::Device, on_device.map(|(at, _)| at).collect())
}

/// Kinds are left out: splitting a generic that needs no split does no harm.
fn have_same_signature(a: &Scope, b: &Scope) -> bool {
    let without_kind = |ty: &TypeName| match ty {
        TypeName::Intrinsic { keyword, .. } => {
            let keyword = if *keyword == BasicType::DoublePrecision { BasicType::Real } else { *keyword };
            TypeName::Intrinsic { keyword, kind: None, bytes: None }
        }
        TypeName::Polymorphic(name) => TypeName::Derived(name.clone()),
        other => other.clone(),
    };
    let [a, b] = [a, b].map(|procedure| {
        let dummies = procedure.symbols().dummies.iter().map(|name| &procedure.symbols().entities[name]);
        dummies.map(|dummy| (dummy.ty.as_ref().map(without_kind), dummy.shape.len())).collect::<Vec<_>>()
    });
    a == b
}

/// The generic that `procedure` moves to, if it leaves `generic`. gfortran takes none that is named like its module.
pub fn new_home(procedure: &Scope, generic: &str, specifics: &[Rc<Scope>]) -> Option<String> {
    let clashes = |a: &Rc<Scope>| specifics.iter().any(|b| have_same_signature(a, b) && pattern(a) != pattern(b));
    let stays = specifics.iter().map(|specific| pattern(specific)).min() == Some(pattern(procedure));
    let first = specifics.iter().find(|specific| pattern(specific) == pattern(procedure))?;
    (procedure.parent.upgrade().is_some_and(|module| module.name == generic)
        || (!stays && specifics.iter().any(clashes)))
    .then(|| derived_name("generic", &first.name))
}

impl HostCode<'_> {
    pub fn split_generics(&mut self, scope: &Rc<Scope>) {
        for generic in scope.generics.iter().filter(|generic| !generic.name.contains('(')) {
            let specifics = self.library.specifics(scope, &generic.name);
            let home = |name: &String| {
                specifics
                    .iter()
                    .find(|specific| specific.name == *name)
                    .and_then(|specific| new_home(specific, &generic.name, &specifics))
            };
            let mut homes: Vec<String> =
                generic.members.iter().flat_map(|member| &member.names).filter_map(home).collect();
            if homes.is_empty() {
                continue;
            }
            let reopened = |name: &String| {
                ["end interface".to_owned(), format!("interface {}", home(name).unwrap_or(generic.name.clone()))]
            };
            for GenericMember { line, names } in &generic.members {
                let change = self.changes.at(line.index);
                if line.text.starts_with("moduleprocedure") || line.text.starts_with("procedure") {
                    change.instead = Some(pieces(
                        names.iter().flat_map(|name| reopened(name).into_iter().chain([format!("procedure {name}")])),
                    ));
                } else {
                    change.before.extend(pieces(names.iter().flat_map(reopened)));
                }
            }
            self.changes.at(generic.start).instead = Some(pieces(["interface".to_owned()]));
            homes.sort();
            homes.dedup();
            let exported = (scope.keyword() == Keyword::Module).then(|| format!("public :: {}", homes.join(", ")));
            self.changes.at(generic.end).instead =
                Some(pieces(["end interface".to_owned()].into_iter().chain(exported)));
        }
    }
}
