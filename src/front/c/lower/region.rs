//! The code of a compute construct as a whole.

use std::rc::Rc;

use super::expressions::Value;
use super::findings::Finding;
use super::{Findings, Frame, Lowering};
use crate::diagnostic::{Result, unsupported};
use crate::front::c::resolve::scopes::Declared;
use crate::front::c::resolve::usage;
use crate::front::directive::Directive;
use crate::front::syntax::c::Node;
use crate::ir::{Construct, visit};

impl Lowering<'_> {
    /// Leaves the statements in the builder.
    pub fn region(&mut self, directive: &Directive, governed: &Node, findings: &Findings) -> Result<()> {
        if governed.has_error {
            return Err(self.unreadable(governed));
        }
        self.findings = findings.clone();
        self.frames =
            vec![Frame { directive_position: self.position, ..Frame::new(0, governed, &mut self.builder.vars) }];
        for pointer in findings.assigned() {
            self.copy_host_pointer(&pointer, directive, governed)?;
        }
        let body =
            if directive.has_loop { self.governed_loop(directive, governed)? } else { self.body(Some(governed))? };
        self.builder.stmts.extend(body);
        // The construct's own clauses name the host's pointers.
        self.frame_mut().locals.clear();
        self.note_pointees();
        Ok(())
    }

    /// A pointer of the host's that the region assigns gives way to one of the region's own.
    fn copy_host_pointer(&mut self, pointer: &Rc<Declared>, directive: &Directive, governed: &Node) -> Result<()> {
        let (program, name) = (self.programs.main, &pointer.name);
        let is_named_in = |clause: &str| {
            let inner = program.directives_in(governed);
            let mut named = inner
                .iter()
                .chain([directive])
                .flat_map(|directive| directive.variables(clause).cloned().collect::<Vec<_>>());
            named.any(|variable| variable.designator == *name && variable.section.is_empty())
        };
        let is_private = is_named_in("private");
        if self.builder.construct == Some(Construct::Kernels)
            && !is_private
            && usage::is_live_after(pointer, self.position, program)
        {
            let what = format!("a change to the pointer `{name}`, which the host may read afterwards,");
            return Err(unsupported(self.builder.span, what).help(
                "use a pointer that is declared inside the region, or name this one in a loop's `private` clause",
            ));
        }
        let host = self.host_variable(pointer)?;
        let own = self.declare(pointer, host.ty.clone())?;
        if !is_private && usage::is_read_first(pointer, governed, program) {
            let value = self.loaded(Value::Object(host))?;
            self.store(&own, value, false)?;
        }
        Ok(())
    }

    fn note_pointees(&mut self) {
        let (vars, stmts) = (&self.builder.vars, &self.builder.stmts);
        if visit::mentions(stmts).iter().any(|&var| vars[var].is_pointee()) {
            self.findings.add(Finding::FollowsAddress);
        }
        for stored in visit::writes(stmts).into_iter().map(|var| &vars[var]).filter(|var| var.is_pointee()) {
            self.findings.add(Finding::StoresThroughAddress);
            if stored.member.is_some() {
                self.findings.add(Finding::StoresMemberThroughAddress(stored.name.clone()));
            }
        }
    }

    /// Whether the region reaches data through an address.
    pub fn follows_addresses(&self) -> bool {
        self.findings.has(&Finding::FollowsAddress)
    }
}
