//! Lowers the code of one Fortran directive to the IR.
//!
//! A [`Lowering`] holds the state, and its methods are what every job needs: the types, variables and values that terms
//! stand for, declaring, reading and assigning. Each other job is a module of functions, which take only the parts of
//! the state that they use unless they lower terms themselves.

mod allocatables;
pub mod assignments;
pub mod axes;
mod calls;
mod constants;
mod constructors;
mod constructs;
mod copies;
mod descriptors;
mod designators;
mod do_loops;
mod expressions;
pub mod frames;
mod held_components;
mod initial_values;
mod intrinsics;
pub mod kernels;
mod layouts;
mod locals;
mod masked;
pub mod outer;
mod output;
mod pointers;
mod polymorphism;
pub mod references;
pub mod regions;
mod saved;
pub mod statements;
mod strings;
mod structure_arrays;
mod tables;
mod temporaries;
pub mod types;
mod variables;

use std::rc::Rc;

use crate::diagnostic::{Result, error};
use crate::front::builder::{self, Builder};
use crate::front::directive::{Directive, Variable};
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Expr, Type, VarId, VarSet};
use crate::source::Span;
use allocatables::Allocatables;
use axes::Axes;
use calls::parameters::Instances;
use constants::Constants;
use frames::{Association, Frames};
use layouts::Layouts;
use outer::Outer;
use outer::attachments;
use outer::layout;
use outer::links::Linked;
use references::{Home, Variables};
use types::FType;

/// Where a directive stands.
#[derive(Clone)]
pub struct Context<'a> {
    pub scope: Rc<Scope>,
    /// The names that constructs around it give, innermost last.
    pub associations: Vec<Rc<Association>>,
    /// The file's directives that put data on the device.
    pub placing: &'a [Directive],
    /// The last line of the code that it governs.
    pub end: Span,
    /// The code is a kernel that the user wrote, and not a region.
    pub is_kernel: bool,
    pub linked: Linked,
}

pub struct Lowering<'a> {
    pub builder: Builder,
    pub outer: Outer,
    library: &'a Library<'a>,
    site: Context<'a>,
    frames: Frames,
    axes: Axes,
    variables: Variables,
    allocatables: Allocatables,
    constants: Constants,
    layouts: Layouts,
    instances: Instances,
}

impl<'a> Lowering<'a> {
    pub fn new(mut builder: Builder, library: &'a Library<'a>, site: Context<'a>) -> Self {
        Lowering {
            axes: Axes::new(&mut builder.vars),
            frames: Frames::new(site.scope.clone(), site.associations.clone()),
            builder,
            library,
            site,
            outer: Outer::default(),
            variables: Variables::default(),
            allocatables: Allocatables::default(),
            constants: Constants::default(),
            layouts: Layouts::default(),
            instances: Instances::default(),
        }
    }

    fn scope(&self) -> &Rc<Scope> {
        &self.frames.top().scope
    }

    fn parsed(&self, text: &str) -> Result<Term> {
        Term::parse(text).ok_or_else(|| error(self.builder.span, format!("`{text}` is not a Fortran expression")))
    }

    /// Reads the terms of a declaration in the scope where it stands.
    fn in_scope<T>(&mut self, scope: &Rc<Scope>, read: impl FnOnce(&mut Self) -> T) -> T {
        // The declarations of a block see the constructs around it.
        let is_open_block = scope.keyword() == Keyword::Block && scope == self.scope();
        self.entered(scope, |_| !is_open_block, read)
    }

    /// Runs `lower` in `scope`, without those of the constructs' names that it hides.
    fn entered<T>(&mut self, scope: &Rc<Scope>, hides: impl Fn(&str) -> bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outside = self.frames.top_mut().enter(scope, hides);
        let result = lower(self);
        self.frames.top_mut().leave(outside);
        result
    }

    fn in_frame<T>(
        &mut self,
        scope: &Rc<Scope>,
        procedure: Option<&Rc<Scope>>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.frames.push(scope, procedure);
        let result = lower(self);
        self.frames.pop();
        result
    }

    /// Whether a store to one of `written` may change the value of `expr`.
    fn is_changed_by(&self, expr: &Expr, written: &VarSet) -> bool {
        self.builder.vars.may_change(&expr.reads(), written)
    }

    /// Makes `expr` keep the value that it has now, whatever is stored to `written`.
    fn read_once(&mut self, expr: &mut Expr, name: &str, written: &VarSet) {
        if !self.is_changed_by(expr, written) {
            return;
        }
        if self.axes.are_in(expr) {
            expr.operands_mut().into_iter().for_each(|operand| self.read_once(operand, name, written));
        } else {
            *expr = self.builder.snapshot(name, expr.clone());
        }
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
        if let Some(pointer) = &reference.pointer {
            return Ok(pointer.variables().collect());
        }
        // The region's own analysis moves a single row.
        if reference.row.is_some()
            || matches!(reference.root.home, Home::Pointee(_))
            || (matches!(reference.ty, FType::Procedure) && reference.host().is_some())
        {
            return Ok(Vec::new());
        }
        if matches!(reference.ty, FType::Procedure) {
            return Ok(self.variables.get(&reference).into_iter().collect());
        }
        if self.builder.construct.is_none() {
            let var = if reference.ty.storage().is_some() {
                self.var(&reference)
            } else {
                layout::as_bytes(self, &reference)
            }?;
            attachments::note_holder(self, &reference, var);
            return Ok(vec![var]);
        }
        if reference.ty.storage().is_some() {
            return Ok(vec![self.var(&reference)?]);
        }
        let mut vars: Vec<VarId> = self.parts(&reference)?.iter().filter_map(|part| self.variables.get(part)).collect();
        if matches!(reference.root.home, Home::Local(_)) {
            let pointers = held_components::pointer_parts(self, &reference)?;
            vars.extend(pointers.iter().flat_map(|part| &part.pointer).flat_map(|pointer| pointer.variables()));
        }
        Ok(vars)
    }
}
