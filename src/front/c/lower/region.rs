//! The code of a compute construct as a whole.

use std::rc::Rc;

use super::expressions::Value;
use super::findings::Finding;
use super::objects::Object;
use super::{Findings, Frame, Lowering};
use crate::diagnostic::Result;
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::scopes::Declared;
use crate::front::c::resolve::usage;
use crate::front::directive::Directive;
use crate::front::syntax::c::Node;
use crate::ir::{BinaryOp, Construct, Expr, Host, Order, Origin, Stmt, StmtKind, Type, VarId, VarSet, visit};

impl Lowering<'_> {
    /// Leaves the statements in the builder.
    pub fn region(&mut self, directive: &Directive, governed: &Node, findings: &Findings) -> Result<()> {
        if governed.has_error {
            return Err(self.unreadable(governed));
        }
        self.findings = findings.clone();
        self.frames =
            vec![Frame { directive_position: self.position, ..Frame::new(0, governed, &mut self.builder.vars) }];
        let mut returned = Vec::new();
        for pointer in findings.assigned() {
            returned.extend(self.copy_host_pointer(&pointer, directive, governed)?.map(|own| (pointer, own)));
        }
        let body =
            if directive.has_loop { self.governed_loop(directive, governed)? } else { self.body(Some(governed))? };
        self.builder.stmts.extend(body);
        self.builder.span = directive.span;
        for (pointer, own) in returned {
            let is_set = self.watched.get(&own.key()).map_or(Expr::bool(true), |&flag| self.builder.vars.read(flag));
            let (stmts, ()) = self.apart(|lowering| lowering.return_to_host(&pointer, &own))?;
            self.builder.branch(is_set, stmts, Vec::new());
        }
        // The construct's own clauses name the host's pointers.
        self.frame_mut().locals.clear();
        self.note_pointees();
        self.doubt_loops_with_shared_scalars(directive);
        Ok(())
    }

    /// A pointer of the host's that the region assigns gives way to one of the region's own. Returns that, if the
    /// host may read its last value.
    fn copy_host_pointer(
        &mut self,
        pointer: &Rc<Declared>,
        directive: &Directive,
        governed: &Node,
    ) -> Result<Option<Object>> {
        let program = self.programs.main;
        let mut private = program
            .directives_within(governed.position.clone())
            .iter()
            .chain([directive])
            .flat_map(|it| it.variables("private"));
        let is_private = private.any(|variable| variable.designator == pointer.name && variable.section.is_empty());
        let is_returned = self.builder.construct == Some(Construct::Kernels)
            && !is_private
            && usage::is_live_after(pointer, self.position, program);
        let host = self.host_variable(pointer)?;
        let own = self.declare(pointer, host.ty.clone())?;
        if !is_private && usage::is_read_first(pointer, governed, program) {
            let value = self.loaded(Value::Object(host))?;
            self.store(&own, value, false)?;
        } else if is_returned {
            let is_set = self.builder.vars.local(&format!("{}_is_set", pointer.name), Type::Bool);
            self.builder.set(is_set, Expr::bool(false));
            self.watched.insert(own.key(), is_set);
        }
        Ok(is_returned.then_some(own))
    }

    /// Gives the host's pointer the host's address of what the region's one points at.
    fn return_to_host(&mut self, pointer: &Declared, own: &Object) -> Result<()> {
        let host = Host { designator: format!("(*(long *)&{})", pointer.name), live_after: true, ..Host::default() };
        let var = self.builder.vars.scalar(
            &pointer.name,
            Type::LONG,
            Origin::Host(Host { shown_as: Some(pointer.name.clone()), ..host }),
        );
        let target = match self.loaded(Value::Object(own.clone()))? {
            Value::Pointer(target) => target,
            code => return self.as_number(code).map(|address| self.builder.set(var, address)),
        };
        if target.is_host() && !target.is_in_row() {
            let address = self.host_address(&target);
            self.builder.set(var, address);
            return Ok(());
        }
        let (address, span) = (self.address_of(&target)?, self.builder.span);
        let as_number = address.clone().to(Type::LONG);
        self.builder.set(var, as_number.clone());
        let mut is_found =
            Expr::bool(self.environment.options.managed).or(Expr::binary(BinaryOp::Eq, as_number, Expr::long(0)));
        for start in self.addresses.host_arrays.clone().into_values().filter(|start| start.ty.has_layout_of(&target.ty))
        {
            let is_it = Expr::binary(BinaryOp::Eq, address.clone(), self.address_of(&start)?);
            let on_host = self.host_address(&start);
            self.builder.branch(is_it.clone(), vec![Stmt::set(span, var, on_host, &self.builder.vars)], Vec::new());
            is_found = is_found.or(is_it);
        }
        let message = format!(
            "the region leaves `{}` pointing into the middle of one of several arrays; declare it inside the region, or make it private",
            pointer.name
        );
        self.builder.require(is_found, message);
        Ok(())
    }

    /// An asserted loop counts on a copy of each scalar for each iteration. One that lies in memory has none.
    fn doubt_loops_with_shared_scalars(&mut self, directive: &Directive) {
        let vars = &self.builder.vars;
        let is_unnamed = |var: &VarId| !directive.mentions(&vars[*var].name);
        let mut shared: VarSet = self.addresses.scalars.iter().copied().filter(is_unnamed).collect();
        if !self.findings.has(&Finding::StoresThroughAddress) {
            shared = &shared & &visit::writes(&self.builder.stmts);
        }
        visit::walk_mut(&mut self.builder.stmts, &mut |stmt| match &mut stmt.kind {
            StmtKind::For(counted)
                if !shared.is_empty()
                    && counted.hints.order == Order::Independent
                    && !visit::mentions(&counted.body).is_disjoint(&shared) =>
            {
                counted.hints.order = Order::Analysed;
            }
            _ => {}
        });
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
