//! Prints expressions as C++. A conversion that C++ would make by itself is left out.

use std::collections::BTreeMap;

use super::definitions::Symbols;
use super::miscompiles;
use super::names::{Names, Storage};
use crate::ir::print::{SELECT, UNARY, operator};
use crate::ir::{
    BinaryOp, Cuda, Dim, Expr, ExprKind, Function, Origin, Place, Runtime, Type, UnaryOp, VarId, VarSet, Vars,
};

pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::Int { bytes: 1, signed: true } => "signed char",
        Type::Int { bytes: 1, signed: false } => "unsigned char",
        Type::Int { bytes: 2, signed: true } => "short",
        Type::Int { bytes: 2, signed: false } => "unsigned short",
        Type::Int { bytes: 4, signed: true } => "int",
        Type::Int { bytes: 4, signed: false } => "unsigned",
        Type::Int { signed: true, .. } => "long",
        Type::Int { signed: false, .. } => "unsigned long",
        Type::ExactSum { is_complex: false } => "acc2cu::ExactSum",
        Type::ExactSum { is_complex: true } => "acc2cu::ExactComplexSum",
        Type::Real { bytes: 4 } => "float",
        Type::Pointer(_) => "void *",
        Type::Struct { .. } => "void",
        Type::Real { .. } => "double",
        Type::Complex { bytes: 4 } => "acc2cu::Complex<float>",
        Type::Complex { .. } => "acc2cu::Complex<double>",
    }
}

/// Of a real, or of one part of a complex number.
pub fn part_name(ty: Type) -> &'static str {
    type_name(if let Type::Complex { bytes } = ty { Type::Real { bytes } } else { ty })
}

/// Where an array element is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Kernel,
    /// The launcher fetches it from the device.
    Launcher,
    /// In a clause, before any data has moved.
    Host,
}

/// A kernel's `acc2cu::MappedElements` for one of its arrays.
pub struct Mapped {
    pub name: String,
    pub array: String,
    /// The arguments that report an element outside them, if every access is checked.
    pub fault: Option<String>,
}

/// Prints the expressions of one function.
pub struct Exprs<'a> {
    pub symbols: &'a Symbols<'a>,
    pub vars: &'a Vars,
    pub names: Names,
    pub side: Side,
    /// For a kernel that the user wrote, whose arrays arrive as the addresses of their first elements.
    pub is_users: bool,
    /// The kernel is a template, and `Offset` the type that it multiplies by strides in.
    pub has_offset_type: bool,
    /// How the launcher spells the host's own variables, and its `acc2cu::Array` objects.
    pub on_host: BTreeMap<VarId, String>,
    /// The parameters that point to the host's scalars.
    pub addresses: BTreeMap<VarId, String>,
    pub base_pointers: BTreeMap<VarId, String>,
    pub described: BTreeMap<VarId, String>,
    pub mapped: BTreeMap<VarId, Mapped>,
    /// The declarations of the named constants printed so far.
    pub constants: Vec<String>,
    pub used: VarSet,
}

const PRIMARY: u8 = UNARY + 1;

impl<'a> Exprs<'a> {
    pub fn new(symbols: &'a Symbols<'a>, side: Side, reserved: impl IntoIterator<Item = String>) -> Self {
        let mut names = Names::default();
        reserved.into_iter().for_each(|name| _ = names.reserve(&name));
        let (on_host, addresses, described, mapped, constants, used) = Default::default();
        Exprs {
            symbols,
            vars: symbols.vars,
            names,
            side,
            is_users: false,
            has_offset_type: false,
            on_host,
            addresses,
            base_pointers: BTreeMap::new(),
            described,
            mapped,
            constants,
            used,
        }
    }

    /// With its exact type.
    pub fn exact(&mut self, expr: &Expr) -> String {
        self.print(expr, 0)
    }

    /// For a place that converts it to its type anyway: an assignment, a condition, an argument.
    pub fn converted(&mut self, expr: &Expr) -> String {
        match &expr.unmarked().kind {
            _ if expr.ty.is_pointer() => self.exact(expr),
            ExprKind::Convert(inner) if inner.ty.is_pointer() && expr.ty != Type::Bool => self.exact(expr),
            ExprKind::Convert(inner) if self.narrows_a_counter(inner, expr.ty) => self.exact(expr),
            ExprKind::Convert(inner) if !inner.ty.is_complex() && (expr.ty.is_real() || !inner.ty.is_real()) => {
                self.exact(inner)
            }
            ExprKind::Int(value) if i32::try_from(*value).is_ok() && expr.ty != Type::Bool => value.to_string(),
            _ => self.exact(expr),
        }
    }

    /// For a list in braces, where C++ converts only what fits.
    pub fn listed(&mut self, expr: &Expr) -> String {
        let long = expr.clone().to(Type::LONG);
        match &long.unmarked().kind {
            ExprKind::Convert(inner) if !inner.ty.fits_in(Type::LONG) => self.exact(&long),
            _ => self.converted(&long),
        }
    }

    /// The condition that picks among `values`, as it is to be printed.
    pub fn choosing(&self, condition: &Expr, values: &[&Expr]) -> Expr {
        if self.side == Side::Kernel {
            miscompiles::kept_apart(condition, values, self.vars)
        } else {
            condition.clone()
        }
    }

    /// What nvcc may take for a counter that never wraps. See `acc2cu::narrow`.
    fn narrows_a_counter(&self, value: &Expr, to: Type) -> bool {
        let is_narrowed = matches!(to, Type::Int { bytes: 1 | 2, signed: true }) && !value.ty.fits_in(to);
        self.side == Side::Kernel && is_narrowed && value.ty.is_int() && !value.has_load()
    }

    /// An offset has 64 bits, so only a conversion to fewer must be written out.
    fn subscript(&mut self, expr: &Expr) -> String {
        match expr.unwidened() {
            narrowed @ Expr { kind: ExprKind::Convert(_), .. } if narrowed.ty.size() < 8 => self.exact(narrowed),
            plain => self.converted(plain),
        }
    }

    pub fn name(&mut self, var: VarId) -> (String, Storage) {
        self.used.insert(var);
        if let Some(spelling) = self.on_host.get(&var).filter(|_| self.side == Side::Host) {
            return (spelling.clone(), Storage::Plain);
        }
        if let (None, Origin::Constant(value)) = (self.names.lookup(var), &self.vars[var].origin) {
            let name = self.names.reserve(&self.vars[var].name);
            self.constants.push(format!("constexpr {} {name} = {value};", type_name(self.vars[var].ty)));
            self.names.bind(var, &name, Storage::Plain);
        }
        let (name, storage) =
            self.names.lookup(var).unwrap_or_else(|| panic!("`{}` is used undeclared", self.vars[var].name));
        (name.to_owned(), storage)
    }

    /// The extents after the first, if the array can keep C's `a[i][j]`.
    pub fn row_extents(&self, array: VarId) -> Option<Vec<i64>> {
        let var = Some(&self.vars[array]).filter(|var| var.rows().is_none())?;
        let mut stride = 1;
        let extent = |(at, dim): (usize, &Dim)| {
            let fits = dim.stride.constant() == Some(stride) && dim.lower.constant() == Some(0);
            let extent = if at == 0 { Some(1) } else { dim.extent.as_ref()?.constant().filter(|&extent| extent > 0) }
                .filter(|_| fits)?;
            stride *= extent;
            Some(extent)
        };
        let backwards: Vec<i64> = var.dims.iter().enumerate().rev().map(extent).collect::<Option<_>>()?;
        Some(backwards.into_iter().rev().skip(1).collect())
    }

    pub fn element_type(&self, array: VarId) -> String {
        format!(
            "{}{}",
            if self.vars.volatile.contains(&array) { "volatile " } else { "" },
            self.symbols.type_name(self.vars[array].ty)
        )
    }

    /// The arguments of the template `acc2cu::Rows`, if the array's rows lie apart.
    pub fn rows_arguments(&self, array: VarId) -> Option<String> {
        let (var, outer) = (&self.vars[array], self.vars[array].rows()?.outer_rank());
        Some(format!("{}, {outer}, {}", self.symbols.type_name(var.ty), var.dims.len() - outer))
    }

    /// Declares `name` as a pointer to the array's rows or elements.
    pub fn pointer(&self, array: VarId, is_const: bool, qualifier: &str, name: &str) -> String {
        if let Some(arguments) = self.rows_arguments(array) {
            return format!("acc2cu::Rows<{arguments}> {name}");
        }
        let element = match self.element_type(array) {
            element if !is_const => element,
            element if self.vars[array].ty.is_pointer() => format!("{element} const"),
            element => format!("const {element}"),
        };
        match self.row_suffix(array).as_str() {
            "" => format!("{element} *{qualifier}{name}"),
            rows => format!("{element} (*{qualifier}{name}){rows}"),
        }
    }

    /// `[4][5]` for the type of an `int a[3][4][5]`'s rows.
    pub fn row_suffix(&self, array: VarId) -> String {
        let extents =
            self.row_extents(array).filter(|_| self.vars[array].host().is_some() && !self.is_users).unwrap_or_default();
        extents.iter().map(|extent| format!("[{extent}]")).collect()
    }

    pub fn element(&mut self, array: VarId, subscripts: &[Expr]) -> String {
        let element = self.plain_element(array, subscripts);
        match self.mapped.get(&array) {
            Some(Mapped { name, array, fault: Some(fault) }) => format!("{name}.checked({array}, {element}, {fault})"),
            _ => element,
        }
    }

    fn unchecked(&mut self, load: &Expr) -> String {
        Place::of(load).map(|place| self.plain_element(place.var, &place.subscripts)).unwrap_or_default()
    }

    fn plain_element(&mut self, array: VarId, subscripts: &[Expr]) -> String {
        if self.vars[array].is_pointee() {
            return self.pointee(array, subscripts);
        }
        let (name, storage) = self.name(array);
        let name = if storage == Storage::Scratch { name + ".get()" } else { name };
        if self.vars[array].rows().is_some() {
            let subscripts: Vec<String> = subscripts.iter().map(|subscript| self.subscript(subscript)).collect();
            return format!("{name}({})", subscripts.join(", "));
        }
        if self.side != Side::Host && !self.row_suffix(array).is_empty() {
            return subscripts
                .iter()
                .fold(name, |text, subscript| format!("{text}[{}]", self.exact(subscript.unwidened())));
        }
        // A host array's device pointer is that of its element zero, wherever its bounds start.
        let from_lower = self.side == Side::Host || self.is_users || self.vars[array].host().is_none();
        let is_small =
            matches!(self.vars[array].origin, Origin::Shared { .. }) || has_small_offsets(&self.vars[array].dims);
        let widened = |stride: &Expr| match () {
            _ if is_small => stride.clone().to(Type::INT),
            _ if self.has_offset_type
                && self.vars[array].host().is_some()
                && self.vars[array].dims.iter().any(|dim| dim.stride.constant().is_none()) =>
            {
                Expr::call(Function::Cuda(Cuda::Offset), vec![stride.unwidened().clone()], Type::INT)
            }
            _ => stride.clone().to(Type::LONG),
        };
        let term = |(subscript, dim): (&Expr, &Dim)| {
            // Offsets are added as signed numbers.
            let is_added = subscripts.len() > 1 || (from_lower && !dim.lower.is_literal(0));
            let subscript = if is_added && subscript.ty.is_unsigned() {
                subscript.clone().to(Type::LONG)
            } else {
                subscript.clone()
            };
            let steps = if from_lower { subscript - dim.lower.clone() } else { subscript };
            if dim.stride.constant() == Some(1) { steps } else { steps * widened(&dim.stride) }
        };
        let offset = subscripts
            .iter()
            .zip(&self.vars[array].dims)
            .map(term)
            .reduce(|sum, term| sum + term)
            .unwrap_or(Expr::int(0));
        format!("{name}[{}]", self.subscript(&offset))
    }

    fn pointee(&mut self, array: VarId, subscripts: &[Expr]) -> String {
        let var = &self.vars[array];
        let own = var.member.map_or(1, |member| self.vars[member.of].dims.len());
        let term = |(at, dim): (&Expr, &Dim)| (at.clone().to(Type::LONG) - dim.lower.clone()) * dim.stride.clone();
        let offset = subscripts.iter().zip(&var.dims).skip(own).map(term).fold(Expr::long(0), |sum, term| sum + term);
        let cast = format!("({} *)", self.symbols.type_name(var.ty));
        let (start, extents) = match var.member.map(|member| (member, self.vars[member.of].ty)) {
            Some((member, Type::Struct { id, .. })) => {
                let (whole, field) = (self.pointee(member.of, &subscripts[..own]), member.field);
                let name = format!("{whole}.{}", self.symbols.field_names(id)[field]);
                match self.vars.types[id].fields[field].ty.extents.len() {
                    0 => return name,
                    extents => (name, extents - 1),
                }
            }
            _ => match subscripts[0].ty {
                Type::Pointer(to) if self.vars.types[to].element == var.ty => {
                    (self.print(&subscripts[0], PRIMARY), self.vars.types[to].extents.len())
                }
                _ => (self.print(&subscripts[0], PRIMARY), 1),
            },
        };
        let start = if extents == 0 { start } else { format!("({cast}{start})") };
        format!("{start}[{}]", self.subscript(&offset))
    }

    /// A call of one of the user's procedures.
    pub fn invocation(&mut self, id: crate::ir::ProcedureId, arguments: &[Expr]) -> String {
        let (vars, mut passed) = (self.vars, Vec::new());
        for (argument, parameter) in arguments.iter().zip(&vars[id].parameters) {
            let var = &vars[parameter.var];
            match &argument.kind {
                _ if var.is_pointee() => {}
                ExprKind::Reference(..) if var.is_array() => passed.push(self.address(argument, var.ty)),
                ExprKind::Reference(..) if var.ty != argument.ty => {
                    passed.push(format!("*{}", self.address(argument, var.ty)))
                }
                _ => passed.push(self.exact(argument)),
            }
        }
        format!("{}({})", self.symbols.procedure(id, self.side != Side::Kernel), passed.join(", "))
    }

    fn address(&mut self, reference: &Expr, ty: Type) -> String {
        format!("({} *)&{}", self.symbols.type_name(ty), self.referent(reference))
    }

    fn referent(&mut self, reference: &Expr) -> String {
        let mut first = reference.as_value(self.vars);
        first.rewrite(&mut |part| matches!(part.kind, ExprKind::Call(Function::Axis(_), _)).then(|| Expr::long(0)));
        if first.is_load() { self.unchecked(&first) } else { self.print(&first, UNARY) }
    }

    fn print(&mut self, expr: &Expr, outer: u8) -> String {
        let (strength, text) = match &expr.kind {
            ExprKind::Int(0) if expr.ty.is_pointer() => (PRIMARY, "nullptr".to_owned()),
            ExprKind::Int(value) => integer(*value, expr.ty),
            ExprKind::Real(bits) => real(f64::from_bits(*bits), expr.ty),
            ExprKind::Var(var) | ExprKind::Named(var, _) => match self.name(*var) {
                (name, Storage::Resident) => (PRIMARY, name + ".get()"),
                (name, _) => (if name.starts_with('*') { UNARY } else { PRIMARY }, name),
            },
            ExprKind::Load(array, subscripts) if self.side == Side::Launcher => (
                PRIMARY,
                format!(
                    "{}.fetch({})",
                    if self.is_users { "launch" } else { "region" },
                    self.element(*array, subscripts)
                ),
            ),
            ExprKind::Load(array, subscripts) => (PRIMARY, self.element(*array, subscripts)),
            ExprKind::Unary(op, operand) => {
                let sign = match op {
                    UnaryOp::Negate => "-",
                    UnaryOp::Not => "!",
                    UnaryOp::Complement => "~",
                };
                let operand =
                    if *op == UnaryOp::Not { truth(operand) } else { implicit(operand, |ty| ty.promoted() == expr.ty) };
                (UNARY, format!("{sign}{}", self.print(operand, PRIMARY)))
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Select(condition, then, otherwise) => {
                let condition = self.choosing(truth(condition), &[then, otherwise]);
                let [condition, then, otherwise] =
                    [&condition, then, otherwise].map(|part| self.print(part, SELECT + 1));
                (SELECT, format!("{condition} ? {then} : {otherwise}"))
            }
            ExprKind::Convert(inner) if inner.ty.is_complex() && !expr.ty.is_complex() => {
                let part = format!("acc2cu::real({})", self.exact(inner));
                (UNARY, format!("({}){part}", type_name(expr.ty)))
            }
            ExprKind::Convert(inner) if self.narrows_a_counter(inner, expr.ty) => {
                (PRIMARY, format!("acc2cu::narrow<{}>({})", type_name(expr.ty), self.exact(inner)))
            }
            ExprKind::Convert(inner) => {
                (UNARY, format!("({}){}", self.symbols.type_name(expr.ty), self.print(inner, UNARY)))
            }
            ExprKind::Call(Function::Wrapped(_), marked) => return self.print(&marked[0], outer),
            ExprKind::Call(Function::Speculated, loads) => match loads[0]
                .var()
                .and_then(|array| self.mapped.get(&array))
            {
                Some(mapped) => (
                    PRIMARY,
                    format!("{}.or_zero({}, {})", mapped.name.clone(), mapped.array.clone(), self.unchecked(&loads[0])),
                ),
                None => return self.print(&loads[0], outer),
            },
            ExprKind::Call(Function::Math(function), arguments) => {
                (PRIMARY, self.call(&math_name(function.into(), arguments[0].ty), arguments.iter()))
            }
            ExprKind::Call(
                Function::Runtime(function @ (Runtime::Trips | Runtime::FloorDiv | Runtime::WholeElements)),
                arguments,
            ) => {
                let arguments: Vec<String> = arguments.iter().map(|argument| self.converted(argument)).collect();
                (PRIMARY, format!("acc2cu::{function}({})", arguments.join(", ")))
            }
            ExprKind::Call(Function::Cuda(variable), _) if variable.is_variable() => {
                (UNARY, format!("({}){variable}", type_name(expr.ty)))
            }
            ExprKind::Call(Function::Cuda(function), arguments) => {
                (PRIMARY, self.call(function.into(), arguments.iter()))
            }
            ExprKind::Call(Function::Runtime(function), arguments) => {
                (PRIMARY, self.call(&format!("acc2cu::{function}"), arguments.iter()))
            }
            ExprKind::Call(Function::Procedure(procedure), arguments) => {
                (PRIMARY, self.invocation(*procedure, arguments))
            }
            ExprKind::Reference(..) => return self.print(&expr.as_value(self.vars), outer),
            ExprKind::Call(Function::Axis(_), _) => integer(0, Type::INT),
            ExprKind::Call(Function::AddressOf, of) => {
                (UNARY, format!("({})&{}", self.symbols.type_name(expr.ty), self.referent(&of[0])))
            }
            ExprKind::Call(function @ (Function::Advance | Function::Distance), pair) => self.binary(
                if *function == Function::Advance { BinaryOp::Add } else { BinaryOp::Sub },
                &pair[0],
                &pair[1],
            ),
            ExprKind::AnyOverlap(test) => {
                let [written, others] = [&test.written, &test.others]
                    .map(|arrays| arrays.iter().map(|array| format!("&{}", self.described[array])).collect::<Vec<_>>());
                (PRIMARY, format!("acc2cu::any_overlap({{{}}}, {{{}}})", written.join(", "), others.join(", ")))
            }
            ExprKind::Overlap(a, b) => {
                (PRIMARY, format!("acc2cu::overlap({}, {})", self.described[a], self.described[b]))
            }
        };
        if strength < outer { format!("({text})") } else { text }
    }

    fn call<'e>(&mut self, function: &str, arguments: impl Iterator<Item = &'e Expr>) -> String {
        let arguments: Vec<String> = arguments.map(|argument| self.exact(argument)).collect();
        // The user may have a variable of that name.
        let is_hidden = self.vars.ids().any(|var| self.vars[var].name == function)
            || self.vars.procedures.iter().any(|procedure| procedure.name == function);
        let scope = if is_hidden { "::" } else { "" };
        format!("{scope}{function}({})", arguments.join(", "))
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> (u8, String) {
        use BinaryOp::*;
        let Some((strength, sign)) = operator(op) else {
            let name = if op == Min { "min" } else { "max" };
            let function =
                if left.ty.is_real() { math_name(&format!("f{name}"), left.ty) } else { format!("acc2cu::{name}") };
            return (PRIMARY, self.call(&function, [left, right].into_iter()));
        };
        let ty = left.ty;
        let (left, right) = match op {
            And | Or => (truth(left).clone(), truth(right).clone()),
            Shl | Shr => (implicit(left, |inner| inner.promoted() == ty).clone(), right.unwidened().clone()),
            _ if ty.is_complex() || ty.is_pointer() => (left.clone(), right.clone()),
            _ => {
                let bare = |side| implicit(side, |inner| inner.common(ty) == ty);
                let short = |side| plain_literal(bare(side));
                let choices =
                    [(short(left), short(right)), (bare(left).clone(), right.clone()), (left.clone(), short(right))];
                choices.into_iter().find(|(a, b)| a.ty.common(b.ty) == ty).unwrap_or((left.clone(), right.clone()))
            }
        };
        // Readers should not need C's table of precedence for these.
        let clear = |side: &Expr, least: u8| match &side.kind {
            ExprKind::Binary(inner, ..) if *inner != op && matches!(op, BitAnd | BitOr | BitXor | Shl | Shr) => UNARY,
            ExprKind::Binary(inner, ..)
                if (op == Or && *inner == And) || (op.is_comparison() && inner.is_comparison()) =>
            {
                UNARY
            }
            _ => least,
        };
        (
            strength,
            format!(
                "{} {sign} {}",
                self.print(&left, clear(&left, strength)),
                self.print(&right, clear(&right, strength + 1))
            ),
        )
    }
}

/// Whether constant bounds show that an `int` holds every offset.
fn has_small_offsets(dims: &[Dim]) -> bool {
    let reach = |dim: &Dim| {
        let [lower, extent, stride] =
            [dim.lower.constant()?, dim.extent.as_ref()?.constant()?, dim.stride.constant()?].map(i128::from);
        Some((lower.abs() + extent) * stride.abs())
    };
    dims.iter().map(reach).sum::<Option<i128>>().is_some_and(|reach| reach < i32::MAX.into())
}

/// `expr` without its conversion, if `is_automatic` says that C++ converts that type the same way here.
fn implicit(expr: &Expr, is_automatic: impl Fn(Type) -> bool) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(inner) if (inner.ty.is_pointer() || expr.ty.is_pointer()) && expr.ty != Type::Bool => expr,
        ExprKind::Convert(inner) if !inner.ty.is_complex() && is_automatic(inner.ty) => inner,
        _ => expr,
    }
}

fn truth(expr: &Expr) -> &Expr {
    implicit(expr, |_| true).unwidened()
}

/// A small `long` literal as an `int`, for where the other operand is a `long`.
fn plain_literal(expr: &Expr) -> Expr {
    match expr.kind {
        ExprKind::Int(value) if expr.ty == Type::LONG && i32::try_from(value).is_ok() => {
            Expr::literal(value, Type::INT)
        }
        _ => expr.clone(),
    }
}

fn math_name(name: &str, ty: Type) -> String {
    let is_generic = name.starts_with("is") || name == "signbit";
    if ty == Type::FLOAT && !is_generic { format!("{name}f") } else { name.to_owned() }
}

fn integer(value: i128, ty: Type) -> (u8, String) {
    let suffix = match ty {
        Type::Bool => return (PRIMARY, (value != 0).to_string()),
        Type::Int { bytes: 1 | 2, .. } => return (UNARY, format!("({}){value}", type_name(ty))),
        Type::Int { bytes: 4, signed: true } => "",
        Type::Int { bytes: 4, signed: false } => "u",
        Type::Int { signed: false, .. } => "UL",
        _ => "L",
    };
    // The least value has no literal: its digits alone are too large for the type.
    match ty.limits() {
        Some((least, _)) if value == least && value < 0 => (PRIMARY, format!("({}{suffix} - 1)", value + 1)),
        _ => (if value < 0 { UNARY } else { PRIMARY }, format!("{value}{suffix}")),
    }
}

fn real(value: f64, ty: Type) -> (u8, String) {
    let special = if value.is_nan() {
        "NAN"
    } else if value > 0.0 {
        "INFINITY"
    } else {
        "-INFINITY"
    };
    let text = match (value.is_finite(), ty) {
        (true, Type::FLOAT) => format!("{:?}f", value as f32),
        (true, _) => format!("{value:?}"),
        (false, Type::FLOAT) => special.to_owned(),
        (false, _) => format!("(double){special}"),
    };
    (if text.starts_with(['-', '(']) { UNARY } else { PRIMARY }, text)
}
