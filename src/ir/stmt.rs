//! Statements.

use super::{BinaryOp, Effect, Expr, ExprKind, Function, Runtime, Type, VarId, Vars};
use crate::source::Span;

/// Names one loop or block of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

/// An index into a plan's kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelId(pub usize);

#[derive(Clone, Debug)]
pub struct Stmt {
    pub span: Span,
    pub kind: StmtKind,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// The variable has no value from here on. A local array gets its memory here.
    Declare(VarId),
    Assign(Place, Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<For>),
    /// Repeats until it is left.
    Repeat(Label, Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    /// Goes on after the enclosing loop or block with this label.
    Leave(Label),
    Effect(Box<Effect>),
    /// `place = place op value`, indivisibly. Only in a plan's kernels.
    Atomic(Place, ReductionOp, Expr),
    /// Starts a kernel, which takes these scalars. Only in a plan's launcher.
    Launch(KernelId, Vec<Expr>),
}

/// A scalar, or an element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub var: VarId,
    pub subscripts: Vec<Expr>,
}

/// A counted loop. Afterwards its index holds the first value that failed the test.
#[derive(Clone, Debug)]
pub struct For {
    pub label: Label,
    pub index: VarId,
    pub first: Expr,
    pub bound: Expr,
    /// The index may equal the bound.
    pub inclusive: bool,
    pub step: Expr,
    /// Whether the index rises, where that is known before the run.
    pub rising: Option<bool>,
    pub hints: Hints,
    pub body: Vec<Stmt>,
}

/// What the user's loop directive says.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The directive's lines, if there is one.
    pub span: Option<Span>,
    pub order: Order,
    /// `parallel` or `gang`.
    pub blocks: bool,
    pub most_blocks: Option<Expr>,
    /// `vector` or `worker`.
    pub threads: bool,
    pub width: Option<i64>,
    /// The width is the construct's `vector_length`, and so is meant for the block more than for this loop.
    pub is_width_of_construct: bool,
    /// Loops inside this one are not to be mapped to threads.
    pub innermost: bool,
    pub reductions: Vec<(VarId, ReductionOp)>,
    /// The loop spells out an array statement, and is not one that the user wrote.
    pub implied: bool,
    /// It does again, in order, what a parallel loop seldom gets wrong.
    pub is_recovery: bool,
    /// No result may depend on how its iterations are dealt out.
    pub is_reproducible: bool,
    /// The loops that were fused into this one.
    pub fused: Vec<Span>,
    /// Arrays on which a test ahead of the loop has shown that no two iterations meet.
    pub inspected: Vec<VarId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Analysed,
    /// The user asserts that the iterations are independent.
    Independent,
    Sequential,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReductionOp {
    Sum,
    Product,
    /// By comparison: a NaN that a real starts as stays.
    Min,
    Max,
    /// As `fmin` and `fmax`, which pass over a NaN on either side.
    MinNumber,
    MaxNumber,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    /// Exclusive or of logical values, and its negation.
    Differ,
    Agree,
}

impl ReductionOp {
    pub fn binary(self) -> BinaryOp {
        match self {
            ReductionOp::Sum => BinaryOp::Add,
            ReductionOp::Product => BinaryOp::Mul,
            ReductionOp::Min | ReductionOp::MinNumber => BinaryOp::Min,
            ReductionOp::Max | ReductionOp::MaxNumber => BinaryOp::Max,
            ReductionOp::BitAnd => BinaryOp::BitAnd,
            ReductionOp::BitOr => BinaryOp::BitOr,
            ReductionOp::BitXor => BinaryOp::BitXor,
            ReductionOp::And => BinaryOp::And,
            ReductionOp::Or => BinaryOp::Or,
            ReductionOp::Differ => BinaryOp::Ne,
            ReductionOp::Agree => BinaryOp::Eq,
        }
    }

    pub fn is_logical(self) -> bool {
        matches!(self, ReductionOp::And | ReductionOp::Or | ReductionOp::Differ | ReductionOp::Agree)
    }

    pub fn is_extreme(self) -> bool {
        matches!(self.binary(), BinaryOp::Min | BinaryOp::Max)
    }

    /// What a thread's own copy starts from. Of the two zeros, only the negative one leaves every sum as it is.
    pub fn neutral(self, ty: Type) -> Expr {
        match (self, ty) {
            (ReductionOp::Sum, Type::Real { .. }) => Expr::real(-0.0, ty),
            (ReductionOp::Sum, Type::Complex { bytes }) => {
                Expr::call(Function::Runtime(Runtime::Complex), vec![self.neutral(Type::Real { bytes }); 2], ty)
            }
            _ => self.identity(ty),
        }
    }

    /// The result for no values at all.
    pub fn identity(self, ty: Type) -> Expr {
        use ReductionOp::*;
        match (self, ty.limits()) {
            (Sum | BitOr | BitXor | Or | Differ, _) => Expr::literal(0, ty),
            (Product | And | Agree, _) => Expr::literal(1, ty),
            (BitAnd, _) => Expr::literal(-1, ty),
            (Min, Some((_, greatest))) => Expr::literal(greatest, ty),
            (Max, Some((least, _))) => Expr::literal(least, ty),
            (MinNumber | MaxNumber, _) => Expr::real(f64::NAN, ty),
            (Min, None) => Expr::real(f64::INFINITY, ty),
            (Max, None) => Expr::real(f64::NEG_INFINITY, ty),
        }
    }

    pub fn apply(self, left: Expr, right: Expr) -> Expr {
        let ty = left.ty;
        let operand = if matches!(self, ReductionOp::Differ | ReductionOp::Agree) { Type::Bool } else { ty };
        Expr::binary(self.binary(), left.to(operand), right.to(operand)).to(ty)
    }
}

impl Place {
    pub fn scalar(var: VarId) -> Place {
        Place { var, subscripts: Vec::new() }
    }

    pub fn read(&self, vars: &Vars) -> Expr {
        if self.subscripts.is_empty() { vars.read(self.var) } else { vars.load(self.var, self.subscripts.clone()) }
    }

    /// The place that `expr` reads, if that is all it does.
    pub fn of(expr: &Expr) -> Option<Place> {
        match &expr.kind {
            ExprKind::Var(var) => Some(Place::scalar(*var)),
            ExprKind::Load(var, subscripts) => Some(Place { var: *var, subscripts: subscripts.clone() }),
            _ => None,
        }
    }

    pub fn is_read_by(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(var) => *var == self.var,
            ExprKind::Load(var, subscripts) => *var == self.var && *subscripts == self.subscripts,
            _ => false,
        }
    }
}

impl For {
    /// `index` from `first` to `last` in steps of one.
    pub fn counting(label: Label, index: VarId, first: Expr, last: Expr, body: Vec<Stmt>) -> For {
        let step = Expr::literal(1, first.ty);
        For {
            label,
            index,
            first,
            bound: last,
            inclusive: true,
            step,
            rising: Some(true),
            hints: Hints::default(),
            body,
        }
    }

    /// The furthest value that the index may take, as a `long`.
    pub fn limit(&self) -> Expr {
        let short_of_bound = if self.inclusive {
            0
        } else if self.rising == Some(true) {
            -1
        } else {
            1
        };
        self.bound.clone().to(Type::LONG) + Expr::long(short_of_bound)
    }

    /// The number of iterations, as a `long`.
    pub fn trips(&self) -> Expr {
        let mut arguments = vec![self.first.clone().to(Type::LONG), self.limit()];
        if self.step.constant() != Some(1) {
            arguments.push(self.step.clone().to(Type::LONG));
        }
        let trips = Expr::call(Function::Runtime(Runtime::Trips), arguments, Type::LONG);
        let may_step_away = self.rising.is_some() && self.step.constant().is_none();
        if may_step_away || self.may_misread_first() {
            return Expr::select(self.test(self.first.clone()), trips, Expr::long(0));
        }
        trips
    }

    /// Whether the test may take a first value that is negative as a `long` for a very large one.
    pub fn may_misread_first(&self) -> bool {
        let may_be_negative = match self.first.constant() {
            Some(first) => first < 0,
            None => !self.first.unwidened().ty.is_unsigned() || self.first.unwidened().ty == Type::SIZE,
        };
        self.bound.ty.is_unsigned() && may_be_negative && (!self.first.ty.is_unsigned() || self.first.ty == Type::SIZE)
    }

    /// [`For::trips`], as a literal if it can be.
    pub fn known_trips(&self) -> Expr {
        self.constant_trips().map_or_else(|| self.trips(), Expr::long)
    }

    pub fn constant_trips(&self) -> Option<i64> {
        let (first, limit, step) = (self.first.constant()?, self.limit().constant()?, self.step.constant()?);
        if self.test(self.first.clone()).constant() == Some(0) {
            return Some(0);
        }
        Some(limit.checked_sub(first)?.checked_add(step)?.checked_div(step)?.max(0))
    }

    /// The index after `trips` iterations.
    pub fn index_after(&self, trips: Expr) -> Expr {
        let (first, step) = (self.first.clone().to(Type::LONG), self.step.clone().to(Type::LONG));
        match step.constant() {
            Some(down @ i64::MIN..0) => first - trips * Expr::long(down.wrapping_neg()),
            _ => first + trips * step,
        }
    }

    /// Whether the loop goes on, with its index at `index`.
    pub fn test(&self, index: Expr) -> Expr {
        let (up, down) = if self.inclusive { (BinaryOp::Le, BinaryOp::Ge) } else { (BinaryOp::Lt, BinaryOp::Gt) };
        let compare = |op| Expr::binary(op, index.clone(), self.bound.clone());
        match self.rising {
            Some(rising) => compare(if rising { up } else { down }),
            None => {
                Expr::select(Expr::binary(BinaryOp::Gt, self.step.clone(), Expr::int(0)), compare(up), compare(down))
            }
        }
    }

    /// The same loop around another body.
    pub fn around(&self, body: Vec<Stmt>) -> For {
        let For { label, index, inclusive, rising, .. } = *self;
        let (first, bound, step) = (self.first.clone(), self.bound.clone(), self.step.clone());
        For { label, index, first, bound, inclusive, step, rising, hints: self.hints.clone(), body }
    }
}

impl Stmt {
    pub fn new(span: Span, kind: StmtKind) -> Stmt {
        Stmt { span, kind }
    }

    /// Converts the value to the place's type.
    pub fn assign(span: Span, place: Place, value: Expr, vars: &Vars) -> Stmt {
        let value = value.to(vars[place.var].ty);
        Stmt::new(span, StmtKind::Assign(place, value))
    }

    pub fn set(span: Span, var: VarId, value: Expr, vars: &Vars) -> Stmt {
        Stmt::assign(span, Place::scalar(var), value, vars)
    }

    pub fn when(span: Span, condition: Expr, then: Vec<Stmt>) -> Stmt {
        Stmt::new(span, StmtKind::If(condition.to(Type::Bool), then, Vec::new()))
    }

    pub fn counted(span: Span, counted: For) -> Stmt {
        Stmt::new(span, StmtKind::For(Box::new(counted)))
    }

    /// Loops that copy a block of elements, given by the first and last subscript of each dimension.
    pub fn copy_elements(span: Span, to: VarId, from: VarId, block: &[(Expr, Expr)], vars: &mut Vars) -> Stmt {
        let indices: Vec<VarId> = block.iter().map(|_| vars.local("element", Type::LONG)).collect();
        let subscripts: Vec<Expr> = indices.iter().map(|&index| vars.read(index)).collect();
        let copy =
            Stmt::assign(span, Place { var: to, subscripts: subscripts.clone() }, vars.load(from, subscripts), vars);
        block.iter().zip(indices).fold(copy, |inner, ((first, last), index)| {
            let mut counted =
                For::counting(vars.label(), index, first.clone().to(Type::LONG), last.clone(), vec![inner]);
            counted.hints.implied = true;
            Stmt::counted(span, counted)
        })
    }

    /// Whether both assign the same value to the same place.
    pub fn assigns_as(&self, other: &Stmt) -> bool {
        match (&self.kind, &other.kind) {
            (StmtKind::Assign(place, value), StmtKind::Assign(its_place, its)) => place == its_place && value == its,
            _ => false,
        }
    }

    pub fn as_effect(&self) -> Option<&Effect> {
        match &self.kind {
            StmtKind::Effect(effect) => Some(effect),
            _ => None,
        }
    }

    pub fn as_for(&self) -> Option<&For> {
        match &self.kind {
            StmtKind::For(counted) => Some(counted),
            _ => None,
        }
    }

    pub fn label(&self) -> Option<Label> {
        match &self.kind {
            StmtKind::For(counted) => Some(counted.label),
            StmtKind::Repeat(label, _) | StmtKind::Block(label, _) => Some(*label),
            _ => None,
        }
    }
}
