//! Translates expressions. A conversion that C++ would make by itself is left out.

use super::cxx::{self, Prefix, exprs, runtime};
use super::names::Own;
use super::scope::{Binding, Companion, Scope, Side};
use crate::gpu::miscompiles;
use crate::ir::{BinaryOp, Cuda, Expr, ExprKind, Function, Place, Runtime, Type, UnaryOp, VarId};

impl Scope<'_> {
    /// For a place that converts it to its type anyway: an assignment, a condition, an argument.
    pub fn converted(&mut self, expr: &Expr) -> cxx::Expr {
        match &expr.unmarked().kind {
            ExprKind::Convert(inner) if self.narrows_a_counter(inner, expr.ty) => self.exact(expr),
            ExprKind::Convert(inner)
                if is_implicit(inner.ty, expr.ty) && (expr.ty.is_real() || !inner.ty.is_real()) =>
            {
                self.exact(if changes_constant(inner, expr) { expr } else { inner })
            }
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right)
                if expr.ty == Type::LONG && left.unwidened().ty == Type::INT && right.is_literal(0) =>
            {
                self.exact(&Expr::binary(*op, left.unwidened().clone(), Expr::int(0)))
            }
            ExprKind::Int(value) if i32::try_from(*value).is_ok() && expr.ty.is_int() => (*value as i64).into(),
            ExprKind::Real(bits) if !f64::from_bits(*bits).is_finite() => real(f64::from_bits(*bits), Type::FLOAT),
            _ => self.exact(expr),
        }
    }

    /// For a size or a bound that the runtime takes as a `long`.
    pub fn count(&mut self, expr: &Expr) -> cxx::Expr {
        self.converted(&expr.clone().simplified())
    }

    /// For a list of `long` in braces, where C++ converts only what fits.
    pub fn listed(&mut self, expr: &Expr) -> cxx::Expr {
        let long = expr.clone().to(Type::LONG).simplified();
        match &long.unmarked().kind {
            ExprKind::Convert(inner) if !inner.ty.fits_in(Type::LONG) => self.exact(&long),
            _ => self.converted(&long),
        }
    }

    /// An `acc2cu::Range` of subscripts.
    pub fn range(&mut self, first: &Expr, last: &Expr) -> cxx::Expr {
        match end_after(last).filter(|_| first.constant() == Some(0)) {
            Some(count) => runtime("first").call(exprs![self.listed(&count)]),
            None => cxx::Expr::List(exprs![self.listed(first), self.listed(last)]),
        }
    }

    /// An offset has 64 bits, so only a conversion to fewer must be written out.
    pub fn subscript(&mut self, expr: &Expr) -> cxx::Expr {
        match expr.unwidened() {
            narrowed @ Expr { kind: ExprKind::Convert(_), .. } if narrowed.ty.size() < 8 => self.exact(narrowed),
            plain => self.converted(plain),
        }
    }

    /// With its exact type even if that is a small integer, which C++ would widen in any arithmetic.
    pub fn unpromoted(&mut self, expr: &Expr) -> cxx::Expr {
        match self.exact(expr) {
            value
                if expr.ty.limits().is_some()
                    && expr.ty.size() < 4
                    && expr.var().is_none()
                    && !matches!(value, cxx::Expr::Cast(..)) =>
            {
                value.cast(self.ty(expr.ty))
            }
            value => value,
        }
    }

    fn narrows_a_counter(&self, value: &Expr, to: Type) -> bool {
        self.is_on_device() && miscompiles::narrows_a_counter(value, to)
    }

    /// With its exact type.
    pub fn exact(&mut self, expr: &Expr) -> cxx::Expr {
        match &expr.kind {
            ExprKind::Int(_) if expr.ty.is_pointer() => cxx::name("nullptr"),
            ExprKind::Int(value) => integer(*value, expr.ty, self.ty(expr.ty)),
            ExprKind::Real(bits) => real(f64::from_bits(*bits), expr.ty),
            ExprKind::Var(var) | ExprKind::Named(var, _) => self.read(&Place::scalar(*var)),
            ExprKind::Load(var, subscripts) => self.read(&Place { var: *var, subscripts: subscripts.clone() }),
            ExprKind::Reference(..) => self.exact(&expr.as_value(self.vars)),
            ExprKind::Unary(UnaryOp::Not, operand) => self.exact(truth(operand)).prefixed(Prefix::Not),
            ExprKind::Unary(op, operand) => {
                let prefix = if *op == UnaryOp::Negate { Prefix::Negate } else { Prefix::Complement };
                self.exact(implicit(operand, |ty| ty.promoted() == expr.ty)).prefixed(prefix)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Select(condition, then, otherwise) => {
                self.exact(truth(condition)).select(self.exact(then), self.exact(otherwise))
            }
            ExprKind::Convert(inner) => self.conversion(inner, expr.ty),
            ExprKind::Call(function, arguments) => self.function(*function, arguments, expr.ty),
            ExprKind::Overlap(a, b) => runtime("overlap")
                .call(exprs![self.companion(*a, Companion::Data), self.companion(*b, Companion::Data)]),
            ExprKind::AnyOverlap(test) => {
                runtime("any_overlap").call(exprs![self.descriptions(&test.written), self.descriptions(&test.others)])
            }
        }
    }

    /// The addresses of these variables' `acc2cu::Array` objects.
    pub fn descriptions<'v>(&self, arrays: impl IntoIterator<Item = &'v VarId>) -> cxx::Expr {
        cxx::Expr::List(arrays.into_iter().map(|&array| self.companion(array, Companion::Data).address()).collect())
    }

    fn read(&mut self, place: &Place) -> cxx::Expr {
        if place.subscripts.is_empty() && self.storage.member(place.var).is_none() {
            return match self.binding(place.var) {
                Binding::Resident(scalar) => scalar.method("get", Vec::new()),
                other => other.into_object(),
            };
        }
        match (self.place(place), self.side) {
            (element, Side::Launcher(fetcher)) if !self.vars[place.var].is_table() => {
                self.own(fetcher).method("fetch", exprs![element])
            }
            (element, _) => element,
        }
    }

    fn conversion(&mut self, inner: &Expr, to: Type) -> cxx::Expr {
        if let Some(rounded) = out_of_range(inner, to) {
            return real(rounded, to);
        }
        match self.exact(inner) {
            value if inner.ty.is_complex() && !to.is_complex() => runtime("real").call(exprs![value]).cast(self.ty(to)),
            value if self.narrows_a_counter(inner, to) => {
                runtime(cxx::instance("narrow", &[&self.ty(to)])).call(exprs![value])
            }
            value => value.cast(self.ty(to)),
        }
    }

    fn function(&mut self, function: Function, arguments: &[Expr], ty: Type) -> cxx::Expr {
        match function {
            Function::Wrapped(_) => self.exact(&arguments[0]),
            Function::Speculated => self.speculated(&arguments[0]),
            Function::Math(function) => self.math(function.into(), arguments),
            Function::Runtime(Runtime::Trips) if arguments.len() == 2 => self.trips(&arguments[0], &arguments[1]),
            Function::Runtime(function @ (Runtime::Trips | Runtime::FloorDiv | Runtime::WholeElements)) => {
                runtime(function).call(arguments.iter().map(|argument| self.converted(argument)).collect())
            }
            Function::Runtime(function) => runtime(function).call(self.all_exact(arguments)),
            Function::Cuda(variable) if variable.is_variable() => self.cuda(variable).cast(self.ty(ty)),
            Function::Cuda(function) => self.cuda(function).call(self.all_exact(arguments)),
            Function::Procedure(procedure) => self.invocation(procedure, arguments),
            Function::Axis(_) => 0.into(),
            Function::AddressOf => self.address_of(&arguments[0], ty),
            Function::Advance => self.exact(&arguments[0]).binary(BinaryOp::Add, self.subscript(&arguments[1])),
            Function::Distance => self.exact(&arguments[0]).binary(BinaryOp::Sub, self.exact(&arguments[1])),
        }
    }

    /// A loop that stops short of its bound says so, as the source does.
    fn trips(&mut self, first: &Expr, last: &Expr) -> cxx::Expr {
        match (end_after(last), first.constant()) {
            (Some(end), Some(0)) => runtime("trips").call(exprs![self.converted(&end)]),
            (Some(end), _) => runtime("trips_before").call(exprs![self.converted(first), self.converted(&end)]),
            (None, _) => runtime("trips").call(exprs![self.converted(first), self.converted(last)]),
        }
    }

    pub fn all_exact(&mut self, exprs: &[Expr]) -> Vec<cxx::Expr> {
        exprs.iter().map(|expr| self.exact(expr)).collect()
    }

    /// `name` is that of the function for a `double`.
    fn math(&mut self, name: &str, arguments: &[Expr]) -> cxx::Expr {
        let is_generic = name.parse().is_ok_and(crate::ir::Math::is_test);
        let name = if arguments[0].ty == Type::FLOAT && !is_generic { format!("{name}f") } else { name.to_owned() };
        let is_hidden = self.hides(&name) || self.symbols.file.defines(&name);
        cxx::name(if is_hidden { format!("::{name}") } else { name }).call(self.all_exact(arguments))
    }

    fn cuda(&self, name: Cuda) -> cxx::Expr {
        let of_launch = |size: &str, axis: &str| self.own(Own::Launch).member(size).member(axis);
        match (name, self.is_on_device()) {
            (Cuda::Offset, _) => self.own(Own::Offset),
            (Cuda::IsFirstSlice, _) => self.own(Own::Slices).member("is_first"),
            (Cuda::SliceFirst, _) => self.own(Own::Slices).member("first"),
            (Cuda::SliceLast, _) => self.own(Own::Slices).member("last"),
            (Cuda::SliceEnd, _) => self.own(Own::Slices).member("end"),
            (Cuda::BlockSizeX, false) => of_launch("block", "x"),
            (Cuda::BlockSizeY, false) => of_launch("block", "y"),
            (Cuda::BlockSizeZ, false) => of_launch("block", "z"),
            (Cuda::GridSizeX, false) => of_launch("grid", "x"),
            (Cuda::GridSizeY, false) => of_launch("grid", "y"),
            (Cuda::GridSizeZ, false) => of_launch("grid", "z"),
            _ => cxx::name(name.to_string()),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> cxx::Expr {
        use BinaryOp::*;
        let ty = left.ty;
        let (left, right) = match op {
            Min | Max => {
                let (name, operands) = (if op == Min { "min" } else { "max" }, [left.clone(), right.clone()]);
                return match ty.is_real() {
                    true => self.math(&format!("f{name}"), &operands),
                    false => runtime(name).call(self.all_exact(&operands)),
                };
            }
            And | Or => (truth(left), truth(right)),
            Shl | Shr => (implicit(left, |inner| inner.promoted() == ty), right.unwidened()),
            _ if ty.is_complex() || ty.is_pointer() => (left, right),
            _ => return self.arithmetic(op, left, right),
        };
        self.exact(left).binary(op, self.exact(right))
    }

    /// With as few conversions and suffixes as leave C++ the same operation.
    fn arithmetic(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> cxx::Expr {
        let ty = left.ty;
        let [full_left, full_right] = [left, right].map(|side| Operand { expr: side, ty: side.ty });
        let [bare_left, bare_right] = [left, right].map(|side| implicit(side, |inner| inner.common(ty) == ty));
        let [short_left, short_right] = [bare_left, bare_right].map(Operand::shortest);
        let choices = [
            (short_left, short_right),
            (Operand { expr: bare_left, ty: bare_left.ty }, full_right),
            (full_left, short_right),
        ];
        // A comparison of two signed numbers gives one answer in any type that holds both.
        let is_same = |(a, b): &(Operand, Operand)| {
            let common = a.ty.common(b.ty);
            common == ty || (op.is_comparison() && ty == Type::LONG && common == Type::INT)
        };
        let (left, right) = choices.into_iter().find(is_same).unwrap_or((full_left, full_right));
        let mut spell = |own: Operand, other: Operand| match own.expr.kind {
            ExprKind::Int(value) if own.ty == Type::INT => integer(value, own.ty, self.ty(own.ty)),
            // No thread's number is negative, so its type does not matter here.
            ExprKind::Call(Function::Cuda(variable), _)
                if variable.is_variable() && matches!(op, BinaryOp::Eq | BinaryOp::Ne) && other.expr.is_literal(0) =>
            {
                self.cuda(variable)
            }
            _ => self.exact(own.expr),
        };
        spell(left, right).binary(op, spell(right, left))
    }
}

/// An operand, and the type that it is written with.
#[derive(Clone, Copy)]
struct Operand<'e> {
    expr: &'e Expr,
    ty: Type,
}

impl<'e> Operand<'e> {
    /// A small `long` literal is written as an `int`.
    fn shortest(expr: &'e Expr) -> Self {
        let is_small =
            matches!(expr.kind, ExprKind::Int(value) if expr.ty == Type::LONG && i32::try_from(value).is_ok());
        Operand { expr, ty: if is_small { Type::INT } else { expr.ty } }
    }
}

/// Whether C++ can make this conversion unasked.
fn is_implicit(from: Type, to: Type) -> bool {
    !from.is_complex() && !to.is_pointer() && (!from.is_pointer() || to == Type::Bool)
}

/// For `end - 1L`, where the subtraction needs more bits than `end` has.
fn end_after(last: &Expr) -> Option<Expr> {
    match last.clone().simplified().kind {
        ExprKind::Binary(BinaryOp::Sub, end, one) if one.is_literal(1) && end.unwidened().ty != last.ty => Some(*end),
        _ => None,
    }
}

/// What a `double` literal becomes as a `float`, if it lies outside that type's range. nvcc warns of such a conversion.
fn out_of_range(inner: &Expr, to: Type) -> Option<f64> {
    let ExprKind::Real(bits) = inner.kind else { return None };
    let (value, rounded) = (f64::from_bits(bits), f64::from_bits(bits) as f32);
    (to == Type::FLOAT && value.is_finite() && value != 0.0 && !rounded.is_normal()).then_some(rounded.into())
}

/// nvcc warns of such a conversion unless it is written out.
fn changes_constant(inner: &Expr, converted: &Expr) -> bool {
    let wraps = || inner.unmarked().constant().is_some_and(|value| converted.constant() != Some(value));
    (converted.ty.is_int() && wraps()) || out_of_range(inner, converted.ty).is_some()
}

/// `expr` without its conversion, if `is_automatic` says that C++ converts that type the same way here.
pub fn implicit(expr: &Expr, is_automatic: impl Fn(Type) -> bool) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(inner)
            if is_implicit(inner.ty, expr.ty) && is_automatic(inner.ty) && !changes_constant(inner, expr) =>
        {
            inner
        }
        _ => expr,
    }
}

fn truth(expr: &Expr) -> &Expr {
    implicit(expr, |_| true).unwidened()
}

fn integer(value: i128, ty: Type, spelled: cxx::Type) -> cxx::Expr {
    let number = |value: i128, suffix: &str| cxx::Expr::number(value < 0, format!("{}{suffix}", value.abs()));
    let suffix = match ty {
        Type::Bool => return (value != 0).into(),
        Type::Int { bytes: 1 | 2, .. } => return number(value, "").cast(spelled),
        Type::Int { bytes: 4, signed: true } => "",
        Type::Int { bytes: 4, signed: false } => "u",
        Type::Int { signed: false, .. } => "UL",
        _ => "L",
    };
    // The least value has no literal: its digits alone are too large for the type.
    match ty.limits() {
        Some((least, _)) if value == least && value < 0 => number(value + 1, suffix).binary(BinaryOp::Sub, 1),
        _ => number(value, suffix),
    }
}

fn real(value: f64, ty: Type) -> cxx::Expr {
    let is_negative = value.is_sign_negative() && !value.is_nan();
    let special = || cxx::Expr::number(is_negative, if value.is_nan() { "NAN" } else { "INFINITY" }.to_owned());
    match (value.is_finite(), ty) {
        (true, Type::FLOAT) => cxx::Expr::number(is_negative, format!("{:?}f", value.abs() as f32)),
        (true, _) => cxx::Expr::number(is_negative, format!("{:?}", value.abs())),
        (false, Type::FLOAT) => special(),
        (false, _) => special().cast(cxx::Type::named("double")),
    }
}
