//! The state of lowering one Fortran directive, and the values that it works with.

pub mod arguments;
pub mod assignments;
pub mod bindings;
pub mod bits;
pub mod calls;
pub mod device_intrinsics;
pub mod expressions;
pub mod guards;
pub mod host_variables;
pub mod inquiries;
pub mod intrinsics;
pub mod lanes;
pub mod locals;
pub mod output;
pub mod reallocation;
pub mod references;
pub mod rows;
pub mod sharing;
pub mod statements;
pub mod transformations;
pub mod types;

use std::collections::HashMap;
use std::rc::Rc;

use crate::diagnostic::{Result, error};
use crate::front::builder::Builder;
use crate::front::directive::Directive;
use crate::front::fortran::lower::reallocation::Reallocation;
use crate::front::fortran::lower::references::Reference;
use crate::front::fortran::lower::sharing::InCommon;
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::resolve::names::Symbol;
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Expr, ExprKind, For, Label, Stmt, Type, VarId, VarSet, visit};
use crate::source::Span;

/// Fortran's highest rank.
const MOST_AXES: usize = 15;

pub struct Lowering<'a> {
    pub builder: Builder,
    pub library: &'a Library<'a>,
    /// The scope of the directive.
    pub site: Rc<Scope>,
    /// The file's directives that put data on the device.
    pub placing: &'a [Directive],
    /// Host scalars that have kept their value since their procedure was entered.
    pub unchanged: VarSet,
    /// The names that `associate` constructs around the directive give, innermost last.
    pub host_associations: Vec<Rc<Association>>,
    /// The last line of the region.
    pub end: Span,
    /// The region's, then one for each call that is being inlined.
    pub frames: Vec<Frame>,
    /// By [`Reference::key`].
    pub variables: HashMap<String, VarId>,
    /// Named constants that are being evaluated, or have been.
    pub constants: Vec<(Symbol, Option<Expr>)>,
    /// The parts of declarations that are being read, each for the sake of the one before.
    being_read: Vec<(Symbol, &'static str)>,
    /// Stand for the position along each dimension of an array value, counted from 1.
    pub axes: Vec<VarId>,
    pub local_count: usize,
    /// The statements whose arrays have bounds that read what is assigned later.
    pub changing_bounds: Vec<Span>,
    pub reallocations: Vec<Reallocation>,
    pub in_common: Vec<InCommon>,
    /// For associate names whose selectors are components: the last component.
    pub associated_members: HashMap<String, String>,
    /// Variables that a Cray pointer could point into, should the region use one.
    pub addressable: Vec<VarId>,
    pub inlined_calls: usize,
    pub loop_depth: usize,
    /// It lowers a kernel that the user wrote, and not a region.
    pub is_kernel: bool,
    /// The modules whose device data of fixed size it uses.
    pub set_ups: Vec<String>,
}

pub struct Frame {
    pub scope: Rc<Scope>,
    /// The procedure that is being inlined.
    pub procedure: Option<Rc<Scope>>,
    /// What its dummies and local variables stand for. `None` is an absent argument.
    pub locals: Vec<(Symbol, Option<Reference>)>,
    /// Names that a construct gives, innermost last.
    pub construct_names: Vec<(String, Reference)>,
    /// The associations around the directive that nothing hides here.
    pub host_associations: Vec<Rc<Association>>,
    /// Whether each optional dummy is present.
    pub presences: Vec<(Symbol, Expr)>,
    /// The declarations of the scalars that have been met so far.
    pub declarations: Vec<Stmt>,
    pub labels: HashMap<u32, Label>,
    pub constructs: Vec<OpenConstruct>,
    pub return_to: Option<Label>,
}

/// A name that an `associate` or a `select type` in the host's code gives.
pub struct Association {
    pub name: String,
    pub selector: Term,
    /// Where the selector stands, and the associations that it sees.
    pub scope: Rc<Scope>,
    pub outer: Vec<Rc<Association>>,
}

pub struct OpenConstruct {
    pub name: Option<String>,
    pub exit: Label,
    /// `None` unless it is a loop.
    pub cycle: Option<Label>,
}

impl Frame {
    pub fn new(scope: Rc<Scope>) -> Frame {
        let (locals, construct_names, labels, constructs) = Default::default();
        let (host_associations, presences, declarations) = Default::default();
        Frame {
            scope,
            procedure: None,
            locals,
            construct_names,
            host_associations,
            presences,
            declarations,
            labels,
            constructs,
            return_to: None,
        }
    }
}

/// A scalar, or an array given by one element at the position of [`Lowering::axes`].
#[derive(Clone)]
pub struct Value {
    pub extents: Vec<Expr>,
    /// Runs for each element. Empty for a scalar, whose statements have been added already.
    pub before: Vec<Stmt>,
    pub element: Expr,
}

impl From<Expr> for Value {
    fn from(element: Expr) -> Value {
        Value { extents: Vec::new(), before: Vec::new(), element }
    }
}

impl<'a> Lowering<'a> {
    pub fn new(
        mut builder: Builder,
        library: &'a Library<'a>,
        placing: &'a [Directive],
        site: Rc<Scope>,
        host_associations: Vec<Rc<Association>>,
        end: Span,
    ) -> Self {
        let axes = (0..MOST_AXES).map(|_| builder.vars.local("axis", Type::LONG)).collect();
        let frame = Frame { host_associations: host_associations.clone(), ..Frame::new(site.clone()) };
        let (frames, variables, constants) = (vec![frame], HashMap::new(), Vec::new());
        Lowering {
            builder,
            library,
            placing,
            unchanged: VarSet::new(),
            site,
            host_associations,
            end,
            frames,
            variables,
            constants,
            being_read: Vec::new(),
            axes,
            local_count: 0,
            changing_bounds: Vec::new(),
            reallocations: Vec::new(),
            in_common: Vec::new(),
            associated_members: HashMap::new(),
            addressable: Vec::new(),
            inlined_calls: 0,
            loop_depth: 0,
            is_kernel: false,
            set_ups: Vec::new(),
        }
    }

    pub fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    /// Reads the terms of a declaration in the scope where it stands.
    pub fn in_scope<T>(&mut self, scope: &Rc<Scope>, read: impl FnOnce(&mut Self) -> T) -> T {
        // The declarations of a block see the constructs around it.
        let is_open_block = scope.keyword() == Keyword::Block && Rc::ptr_eq(scope, &self.frame().scope);
        self.entered(scope, |_| !is_open_block, read)
    }

    /// Runs `lower` in `scope`, without those of the constructs' names that it hides.
    pub fn entered<T>(
        &mut self,
        scope: &Rc<Scope>,
        hides: impl Fn(&str) -> bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let frame = self.frame_mut();
        let names = frame.construct_names.iter().filter(|(name, _)| !hides(name)).cloned().collect();
        let associations = frame.host_associations.iter().filter(|known| !hides(&known.name)).cloned().collect();
        let outer = (
            std::mem::replace(&mut frame.scope, scope.clone()),
            std::mem::replace(&mut frame.construct_names, names),
            std::mem::replace(&mut frame.host_associations, associations),
        );
        let result = lower(self);
        let frame = self.frame_mut();
        (frame.scope, frame.construct_names, frame.host_associations) = outer;
        result
    }

    /// Reads a part of a declaration, unless that is what asked for it.
    pub fn reading<T>(
        &mut self,
        part: &'static str,
        symbol: &Symbol,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.being_read.iter().any(|(known, its_part)| known.is(symbol) && *its_part == part) {
            let name = &symbol.entity.name;
            return Err(error(symbol.entity.span, format!("the {part} of `{name}` refers to itself")).at(name));
        }
        self.being_read.push((symbol.clone(), part));
        let result = read(self);
        self.being_read.pop();
        result
    }

    /// Whether a store to one of `written` may change the value of `expr`.
    pub fn is_changed_by(&self, expr: &Expr, written: &VarSet) -> bool {
        self.builder.vars.may_change(&expr.reads(), written)
    }

    /// Makes `expr` keep the value that it has now, whatever is stored to `written`.
    pub fn read_once(&mut self, expr: &mut Expr, name: &str, written: &VarSet) {
        if !self.is_changed_by(expr, written) {
            return;
        }
        if self.has_axis(expr) {
            expr.operands_mut().into_iter().for_each(|operand| self.read_once(operand, name, written));
        } else {
            *expr = self.builder.snapshot(name, expr.clone());
        }
    }

    pub fn axis(&self, dimension: usize) -> Expr {
        self.builder.vars.read(self.axes[dimension.min(MOST_AXES - 1)])
    }

    pub fn has_axis(&self, expr: &Expr) -> bool {
        expr.any(&|part| matches!(part.kind, ExprKind::Var(var) if self.axes.contains(&var)))
    }

    /// `expr` at `position`, which has one entry for each axis.
    pub fn placed(&self, expr: &Expr, position: &[Expr]) -> Expr {
        let mut placed = expr.clone();
        if let Some(at) = self.axes.iter().position(|&axis| expr.kind == ExprKind::Var(axis)) {
            return position.get(at).map_or(placed, |index| index.clone().to(Type::LONG));
        }
        placed.operands_mut().into_iter().for_each(|operand| *operand = self.placed(operand, position));
        match placed.kind {
            // `(i - 1) + 1` is what positions and lower bounds make of `i`.
            ExprKind::Binary(op, left, right) if placed.ty == Type::LONG && self.has_axis(expr) => {
                Expr::folded(op, *left, *right)
            }
            _ => placed,
        }
    }

    /// The statements and the expression that give one element.
    pub fn element(&self, value: &Value, position: &[Expr]) -> (Vec<Stmt>, Expr) {
        let mut before = value.before.clone();
        visit::rewrite_exprs(&mut before, &mut |expr| Some(self.placed(expr, position)));
        (before, self.placed(&value.element, position))
    }

    /// New indices for an array of that rank.
    pub fn indices(&mut self, rank: usize) -> Vec<Expr> {
        let names = ["i", "j", "k", "l"].into_iter().cycle().take(rank);
        let indices: Vec<VarId> = names.map(|name| self.builder.vars.local(name, Type::LONG)).collect();
        indices.into_iter().map(|index| self.builder.vars.read(index)).collect()
    }

    /// Loops that run `body` for every position, in array element order or against it.
    pub fn nest(&mut self, indices: &[Expr], extents: &[Expr], body: Vec<Stmt>, is_backwards: bool) -> Vec<Stmt> {
        indices.iter().filter_map(Expr::var).zip(extents).fold(body, |body, (index, extent)| {
            let (label, one, extent) = (self.builder.vars.label(), Expr::long(1), extent.clone().to(Type::LONG));
            let mut counted = match is_backwards {
                true => {
                    For { step: Expr::long(-1), rising: Some(false), ..For::counting(label, index, extent, one, body) }
                }
                false => For::counting(label, index, one, extent, body),
            };
            counted.hints.implied = true;
            vec![Stmt::counted(self.builder.span, counted)]
        })
    }
}
