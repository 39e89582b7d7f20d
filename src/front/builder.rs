//! What both front ends share while they lower one directive's code.

use std::collections::HashMap;

use super::directive::Variable;
use super::procedures::Procedures;
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::ir::flow::Flow;
use crate::ir::print::Printer;
use crate::ir::{
    BinaryOp, Construct, Effect, Expr, ExprKind, Host, Origin, Overlap, Place, Spelling, Stmt, StmtKind, Type, Var,
    VarId, VarSet, Vars, visit,
};
use crate::source::Span;

pub struct Builder {
    pub vars: Vars,
    pub procedures: Procedures,
    /// The list that is being filled.
    pub stmts: Vec<Stmt>,
    /// Of the statement that is being lowered.
    pub span: Span,
    /// `None` for a directive that runs no code.
    pub construct: Option<Construct>,
    pub spelling: Spelling,
    pub warnings: Vec<Diagnostic>,
    /// Scalars that choose a pointer, each with the variable that holds the pointers.
    pub invariants: Vec<(VarSet, String)>,
    /// Scalars that an earlier region may have changed in their device copies.
    pub kept_on_device: VarSet,
    /// The variables whose pointers the region chooses among. Their rows are looked up on the device.
    pub jagged: Vec<String>,
    /// One more of those has been found, so lowering must start again.
    pub found_jagged: Option<String>,
    names: Names,
}

/// Finds the host's variables by their designators, and the constants by their names.
#[derive(Default)]
struct Names {
    known: HashMap<String, Vec<VarId>>,
    /// How many of the variables have been looked at.
    count: usize,
}

impl Names {
    fn find(&mut self, name: &str, vars: &Vars, test: impl Fn(&Var) -> bool) -> Option<VarId> {
        for var in (std::mem::replace(&mut self.count, vars.ids().len())..self.count).map(|at| VarId(at as u32)) {
            let name = match &vars[var].origin {
                Origin::Host(host) => &host.designator,
                Origin::Constant(_) => &vars[var].name,
                _ => continue,
            };
            self.known.entry(name.clone()).or_default().push(var);
        }
        self.known.get(name)?.iter().copied().find(|&var| test(&vars[var]))
    }
}

/// A front end, as directives see it. Texts are read in the scope of the current statement.
pub trait Lowering: Sized {
    fn builder(&mut self) -> &mut Builder;

    fn expression(&mut self, text: &str) -> Result<Expr>;

    /// Leaves an integer or logical expression to the host compiler.
    fn host_value(&mut self, text: &str, is_condition: bool) -> Expr;

    /// What a clause's variable stands for. In a region, a structure stands for the members in use.
    fn variables(&mut self, variable: &Variable) -> Result<Vec<VarId>>;

    /// For an array of structures: the arrays in its first element that the region reaches as `p->a`.
    fn arrays_of_first(&mut self, _variable: &Variable) -> Vec<VarId> {
        Vec::new()
    }
    /// The variable with the subscripts that choose a pointer moved into its designator.
    fn narrowed(&mut self, variable: &Variable) -> Variable {
        variable.clone()
    }

    /// The same for `attach` and `detach`, whose variable is a pointer itself.
    fn as_pointer(&mut self, variable: &Variable) -> Result<Variable> {
        Ok(variable.clone())
    }

    /// The statements that `lower` adds, kept apart from the current list.
    fn apart<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Vec<Stmt>, T)> {
        let builder = self.builder();
        let (outer, span) = (std::mem::take(&mut builder.stmts), builder.span);
        let result = lower(self);
        let builder = self.builder();
        builder.span = span;
        let inner = std::mem::replace(&mut builder.stmts, outer);
        Ok((inner, result?))
    }

    /// An integer in a clause, which the host evaluates before anything runs.
    fn clause_integer(&mut self, text: &str) -> Expr {
        match self.apart(|lowering| lowering.expression(text)) {
            Ok((stmts, value)) if stmts.is_empty() && value.ty.is_int() && !value.has_load() => value,
            _ => self.host_value(text, false),
        }
    }
}

impl Builder {
    pub fn new(span: Span, construct: Option<Construct>, spelling: Spelling) -> Builder {
        Builder {
            vars: Vars::default(),
            procedures: Procedures::default(),
            stmts: Vec::new(),
            span,
            construct,
            spelling,
            warnings: Vec::new(),
            invariants: Vec::new(),
            kept_on_device: VarSet::new(),
            jagged: Vec::new(),
            found_jagged: None,
            names: Names::default(),
        }
    }

    pub fn push(&mut self, kind: StmtKind) {
        self.stmts.push(Stmt::new(self.span, kind));
    }

    pub fn assignment(&self, place: Place, value: Expr) -> Stmt {
        Stmt::assign(self.span, place, value, &self.vars)
    }

    pub fn assign(&mut self, place: Place, value: Expr) {
        self.stmts.push(self.assignment(place, value));
    }

    pub fn set(&mut self, var: VarId, value: Expr) {
        self.assign(Place::scalar(var), value);
    }

    /// Keeps only the arm that runs, where the condition is constant.
    pub fn branch(&mut self, condition: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>) {
        match condition.constant() {
            Some(value) => self.stmts.extend(if value != 0 { then } else { otherwise }),
            None => self.push(StmtKind::If(condition.to(Type::Bool), then, otherwise)),
        }
    }

    /// The value as it is now, whatever is assigned later.
    pub fn snapshot(&mut self, name: &str, value: Expr) -> Expr {
        if value.reads().is_empty() {
            return value;
        }
        let var = self.vars.local(name, value.ty);
        self.set(var, value);
        self.vars.read(var)
    }

    /// [`Builder::snapshot`], if a store to one of `written` may change the value.
    pub fn kept_from(&mut self, written: &VarSet, name: &str, value: Expr) -> Expr {
        if self.vars.may_change(&value.reads(), written) { self.snapshot(name, value) } else { value }
    }

    /// One assignment of several parts: every subscript and value is read before any part is stored.
    pub fn store_whole(&mut self, parts: Vec<(Place, Expr)>) {
        let (mut stored, mut stores) = (VarSet::new(), Vec::new());
        for (Place { var, subscripts }, value) in parts {
            let subscripts = subscripts.into_iter().map(|at| self.kept_from(&stored, "at", at)).collect();
            let value = self.kept_from(&stored, &format!("{}_new", self.vars[var].name), value);
            stores.push(self.assignment(Place { var, subscripts }, value));
            stored.insert(var);
        }
        self.stmts.extend(stores);
    }

    /// `condition ? then : otherwise`, where each arm needs its statements first.
    pub fn choice(&mut self, condition: Expr, then: (Vec<Stmt>, Expr), otherwise: (Vec<Stmt>, Expr)) -> Expr {
        let selected = Expr::select(condition.clone(), then.1.clone(), otherwise.1.clone());
        if then.0.is_empty() && otherwise.0.is_empty() {
            return selected;
        }
        let chosen = self.vars.local("chosen", selected.ty);
        let [then, otherwise] = [then, otherwise]
            .map(|(stmts, value)| [stmts, vec![self.assignment(Place::scalar(chosen), value)]].concat());
        self.branch(condition, then, otherwise);
        self.vars.read(chosen)
    }

    /// A scalar that the host computes at the directive.
    pub fn host_value(&mut self, name: &str, designator: String, ty: Type) -> Expr {
        let known = self
            .names
            .find(&designator, &self.vars, |var| var.host().is_some_and(|host| host.designator == designator));
        let host = Host { designator, has_no_address: true, ..Host::default() };
        let var = known.unwrap_or_else(|| self.vars.scalar(name, ty, Origin::Host(host)));
        self.vars.read(var)
    }

    /// Adds the call, and returns its value if it has a `result` type.
    pub fn effect(&mut self, mut effect: Effect, result: Option<Type>) -> Option<Expr> {
        effect.result =
            result.map(|ty| self.vars.local(if effect.updated().is_some() { "old" } else { "received" }, ty));
        let value = effect.result.map(|var| self.vars.read(var));
        self.push(StmtKind::Effect(Box::new(effect)));
        value
    }

    /// Stops the program unless `condition` holds.
    pub fn require(&mut self, condition: Expr, message: String) {
        self.branch(
            !condition,
            vec![Stmt::new(self.span, StmtKind::Effect(Box::new(Effect::fail(self.span, &message))))],
            Vec::new(),
        );
    }

    /// Whether the host can evaluate a subscript at the directive.
    pub fn is_known_to_host(&self, subscript: &Expr) -> bool {
        !subscript.any(&|part| match &part.kind {
            _ if part.constant().is_some() => false,
            ExprKind::Var(var) => self.vars[*var].host().is_none_or(|host| host.import.is_some()),
            ExprKind::Convert(_) | ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..) => {
                !part.ty.is_int()
            }
            _ => true,
        })
    }

    /// The host's text for a subscript that chooses the pointer `name`.
    pub fn invariant(&mut self, subscript: &Expr, name: &str) -> Result<String> {
        if !self.is_known_to_host(subscript) {
            return Err(self.varies(name));
        }
        self.invariants.push((subscript.reads(), name.to_owned()));
        Ok(subscript.constant().map_or_else(
            || Printer { vars: &self.vars, spelling: self.spelling }.expr(subscript),
            |value| value.to_string(),
        ))
    }

    pub fn varies(&mut self, name: &str) -> Box<Diagnostic> {
        self.found_jagged = Some(name.to_owned()).filter(|name| !self.jagged.contains(name));
        unsupported(self.span, format!("this choice among the pointers of `{name}`"))
            .at(name)
            .help("keep the rows in one array")
    }

    /// The host's scalars that choose a pointer.
    pub fn choosers(&self) -> VarSet {
        let is_named = |var: &Var| !var.is_array() && var.host().is_some_and(|host| !host.has_no_address);
        self.invariants
            .iter()
            .flat_map(|(choosers, _)| choosers)
            .copied()
            .filter(|&var| is_named(&self.vars[var]))
            .collect()
    }

    /// With the scalars that choose a pointer, where they may be other names of what is `written`.
    pub fn with_aliased_choosers(&self, mut written: VarSet) -> VarSet {
        let is_alias = |chooser: VarId, other: VarId| match self.vars.overlap(chooser, other) {
            Overlap::Never => false,
            Overlap::Possible => !self.vars[other].is_array(),
            Overlap::Likely => true,
        };
        let choosers = self.invariants.iter().flat_map(|(choosers, _)| choosers).copied();
        let aliased: VarSet =
            choosers.filter(|&chooser| written.iter().any(|&other| is_alias(chooser, other))).collect();
        written.extend(aliased);
        written
    }

    pub fn named_constant(&mut self, name: &str, ty: Type, value: i64) -> Expr {
        let is_it = |var: &Var| matches!(var.origin, Origin::Constant(known) if known == value) && var.ty == ty;
        let var = self.names.find(name, &self.vars, is_it);
        let var = var.unwrap_or_else(|| self.vars.scalar(name, ty, Origin::Constant(value)));
        self.vars.read(var)
    }
}

/// A scalar that is assigned before any read needs no declaration, and one would make a nest imperfect.
pub fn drop_needless_declarations(stmts: &mut Vec<Stmt>, vars: &Vars) {
    visit::lists_mut(stmts, &mut |list| {
        let is_scalar = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare(var) if !vars[var].is_array());
        let Some(first) = list.iter().position(is_scalar) else { return };
        let (mut exposed, mut kept) = (VarSet::new(), Vec::new());
        for stmt in list.drain(first..).rev() {
            if is_scalar(&stmt) && visit::declared(stmt.alone()).is_disjoint(&exposed) {
                continue;
            }
            let flow = Flow::of(stmt.alone());
            if visit::escapes(stmt.alone()).is_empty() {
                flow.assigned.iter().for_each(|var| _ = exposed.remove(var));
            }
            exposed.extend(flow.exposed);
            kept.push(stmt);
        }
        list.extend(kept.into_iter().rev());
    });
}

/// Lowers with a new front end from `start` until no more jagged variables turn up.
pub fn with_rows_found<L: Lowering, T>(start: impl Fn() -> L, lower: impl Fn(&mut L) -> Result<T>) -> Result<(T, L)> {
    let mut jagged = Vec::new();
    loop {
        let mut lowering = start();
        lowering.builder().jagged.clone_from(&jagged);
        match (lower(&mut lowering), lowering.builder().found_jagged.take()) {
            (Err(_), Some(name)) => jagged.push(name),
            (outcome, _) => return outcome.map(|lowered| (lowered, lowering)),
        }
    }
}
