//! Code that takes the address of a procedure first tells the runtime its number, by which regions know it.

use super::HostCode;
use super::changes::pieces;
use super::derived_name;
use crate::front::fortran::resolve::procedures::Mention;
use crate::front::fortran::syntax::declarations::Placement;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::words::Keyword;

impl HostCode<'_> {
    /// For the procedures that a region of this file may call through a pointer, and for any routine.
    pub fn name_procedures(&mut self) {
        for scope in self.library.own.iter().flat_map(Scope::with_inner) {
            if matches!(scope.placement(), Placement::Kernel | Placement::Device) || scope.keyword() == Keyword::Block {
                continue;
            }
            let mut mentions = self.library.mentions_in(&scope);
            mentions.retain(|Mention { procedure, .. }| {
                matches!(procedure.placement(), Placement::Host | Placement::Both)
                    && (procedure.is_for_device() || self.numbered.contains(&procedure.procedure_number()))
            });
            if mentions.is_empty() {
                continue;
            }
            let opening = [
                "block",
                "use acc2cu_objects, only: acc2cu_name_procedure",
                "use iso_c_binding, only: acc2cu_code => c_funloc",
            ]
            .map(str::to_owned);
            let calls = mentions.iter().map(|Mention { name, procedure }| {
                format!("call acc2cu_name_procedure(acc2cu_code({name}), {}_8)", procedure.procedure_number())
            });
            let statements = pieces(opening.into_iter().chain(calls).chain(["end block".to_owned()]));
            if scope.is_module() {
                let name = derived_name("numbers", &scope.name);
                self.add_module_procedure(&scope, &name, " bind(c)", statements);
                self.unit.initialisers.push(name);
            } else if let Some(start) = self.first_executable(&scope) {
                self.changes.at(start).before.splice(0..0, statements);
            }
        }
    }
}
