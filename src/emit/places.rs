//! Translates what names memory: elements, members, what pointers point at, and the arguments of calls.

use super::cxx::{self, exprs, runtime};
use super::names::Own;
use super::scope::{ArrayBinding, Binding, Companion, Scope, Side};
use crate::gpu::indexing::{self, Base, Indexing, Stride};
use crate::gpu::procedure::{self, Formal, Passing};
use crate::ir::{Dim, Expr, ExprKind, Origin, Place, ProcedureId, Type, VarId};

/// A place as C++ names it.
struct Lvalue {
    expr: cxx::Expr,
    /// It ends in a subscript for each of these extents, which are those of the rows around it.
    rows: Vec<i64>,
    is_const: bool,
    /// Its address, where there is a simpler way to say that than `&`.
    address: Option<cxx::Expr>,
}

impl Lvalue {
    fn new(expr: cxx::Expr, is_const: bool) -> Lvalue {
        Lvalue { expr, rows: Vec::new(), is_const, address: None }
    }
}

impl Scope<'_> {
    /// With the test that it exists, where the kernel checks its array.
    pub fn place(&mut self, place: &Place) -> cxx::Expr {
        let (element, array) = (self.lvalue(place).expr, self.storage.holder(place.var));
        let is_checked = || self.symbols.directive.plan.arrays.iter().any(|it| it.var == array && it.is_checked);
        if !(self.companions.contains_key(&(array, Companion::Mapped)) && is_checked()) {
            return element;
        }
        let arguments = exprs![self.object(array), element];
        self.companion(array, Companion::Mapped)
            .method(cxx::instance("checked", &[&self.own_name(Own::Checks)]), arguments)
    }

    pub fn speculated(&mut self, load: &Expr) -> cxx::Expr {
        let is_known =
            |place: &Place| self.companions.contains_key(&(self.storage.holder(place.var), Companion::Mapped));
        let Some(place) = Place::of(load).filter(is_known) else { return self.exact(load) };
        let arguments = exprs![self.object(self.storage.holder(place.var)), self.lvalue(&place).expr];
        self.companion(place.var, Companion::Mapped).method("or_zero", arguments)
    }

    fn lvalue(&mut self, place: &Place) -> Lvalue {
        if let Some(on_line) = self.staged.get(place) {
            return Lvalue::new(on_line.clone(), false);
        }
        if let Some((whole, _)) = self.storage.parent(place) {
            return self.member(place, &whole);
        }
        if self.vars[place.var].is_pointee() {
            return self.pointee(place);
        }
        match self.binding(place.var) {
            Binding::Array(array) => self.element(array, place),
            Binding::ReadOnly(whole) => Lvalue::new(whole, true),
            scalar => Lvalue::new(scalar.into_object(), false),
        }
    }

    fn element(&mut self, array: ArrayBinding, Place { var, subscripts }: &Place) -> Lvalue {
        let ArrayBinding { elements, pointer, indexing, is_const, view } = array;
        match indexing {
            Indexing::Rows { .. } => {
                Lvalue::new(elements.call(subscripts.iter().map(|at| self.subscript(at)).collect()), is_const)
            }
            Indexing::Nested(rows) => Lvalue { rows, ..Lvalue::new(self.subscripted(elements, subscripts), is_const) },
            Indexing::Strided(strides) => {
                let offset = indexing::offset(&strides, subscripts).simplified();
                let (declared, is_first) = (&self.vars[*var], offset.constant() == Some(0));
                let is_one_struct = matches!((declared.ty, &declared.origin), (Type::Struct { .. }, Origin::Parameter));
                let is_single = matches!(pointer, cxx::Expr::Prefix(cxx::Prefix::Address, _));
                let expr = match view {
                    Some(view) => view.call(subscripts.iter().map(|at| self.view_subscript(at)).collect()),
                    None if is_first && (is_one_struct || is_single || subscripts.is_empty()) => {
                        pointer.clone().pointee()
                    }
                    None => elements.index(self.subscript(&offset)),
                };
                Lvalue { address: is_first.then_some(pointer), ..Lvalue::new(expr, is_const) }
            }
        }
    }

    /// A view multiplies it as it stands, so an unsigned one has to be made signed.
    fn view_subscript(&mut self, subscript: &Expr) -> cxx::Expr {
        match subscript.unwidened() {
            plain if plain.ty.is_int() && plain.ty.promoted().is_unsigned() => self.exact(&indexing::signed(plain)),
            plain if plain.ty.is_int() => self.subscript(plain),
            _ => self.exact(subscript),
        }
    }

    /// `acc2cu::view` of the array, in C++'s words for its strides.
    pub fn view(&mut self, array: &ArrayBinding) -> cxx::Expr {
        let Indexing::Strided(strides) = &array.indexing else { return array.pointer.clone() };
        let dimension = |Stride { origin, elements }: &Stride| {
            let stride = self.exact(&elements.clone().simplified());
            let lower = || origin.clone().simplified();
            match (origin.is_literal(0), elements.is_literal(1)) {
                (true, _) => stride,
                (false, true) => runtime("from").call(exprs![self.view_subscript(&lower())]),
                (false, false) => runtime("from").call(exprs![self.view_subscript(&lower()), stride]),
            }
        };
        runtime("view").call([array.pointer.clone()].into_iter().chain(strides.iter().map(dimension)).collect())
    }

    fn subscripted(&mut self, array: cxx::Expr, subscripts: &[Expr]) -> cxx::Expr {
        subscripts.iter().fold(array, |rows, at| rows.index(self.subscript(at)))
    }

    fn member(&mut self, place: &Place, whole: &Place) -> Lvalue {
        let (var, own) = (&self.vars[place.var], whole.subscripts.len());
        let Some(member) = var.member else { return self.lvalue(whole) };
        let Lvalue { expr, is_const, .. } = self.lvalue(whole);
        let field = expr.member(self.symbols.field_name(self.vars[whole.var].ty, member.field));
        let Some(order) = self.storage.field_order(place.var) else {
            let elements = field.address().cast(self.element_type(place.var, is_const).pointer());
            return Lvalue::new(self.at_offset(elements, &var.dims[own..], &place.subscripts[own..]), is_const);
        };
        let from_zero = |&at: &usize| match &var.dims[at].lower {
            lower if lower.constant() == Some(0) => place.subscripts[at].clone(),
            lower => (indexing::signed(&place.subscripts[at]) - indexing::narrowed(lower.clone())).simplified(),
        };
        let expr = self.subscripted(field, &order.iter().map(from_zero).collect::<Vec<_>>());
        let rows = self.storage.field(member).ty.extents.iter().skip(1).copied().collect();
        Lvalue { rows, ..Lvalue::new(expr, is_const) }
    }

    fn pointee(&mut self, Place { var, subscripts }: &Place) -> Lvalue {
        let (var, mut pointer) = (&self.vars[*var], self.exact(&subscripts[0]));
        let wanted = self.ty(var.ty).pointer();
        // In a template, g++ subscripts each arm of `(c ? p : nullptr)[i]` by itself, and so refuses it.
        let is_choice = matches!(pointer, cxx::Expr::Select(..));
        if self.ty(subscripts[0].ty) != wanted || subscripts[0].is_literal(0) || is_choice {
            pointer = pointer.cast(wanted);
        }
        Lvalue::new(self.at_offset(pointer, &var.dims[1..], &subscripts[1..]), false)
    }

    fn at_offset(&mut self, pointer: cxx::Expr, dims: &[Dim], subscripts: &[Expr]) -> cxx::Expr {
        match indexing::offset(&indexing::strides(dims, Base::FirstElement, Type::LONG), subscripts).simplified() {
            offset if offset.is_literal(0) => pointer.pointee(),
            offset => pointer.index(self.subscript(&offset)),
        }
    }

    pub fn address_of(&mut self, reference: &Expr, pointer: Type) -> cxx::Expr {
        let (Some(start), Type::Pointer(to)) = (indexing::start_of(reference), pointer) else {
            return self.exact(reference);
        };
        let to = &self.vars.types[to];
        self.pointer_to(&start, self.ty(to.element), &to.extents, false)
    }

    /// A pointer to `rows` of `element`, the first of which starts at this place.
    fn pointer_to(&mut self, start: &Place, element: cxx::Type, rows: &[i64], may_be_const: bool) -> cxx::Expr {
        let Lvalue { expr, rows: own_rows, is_const, address } = self.lvalue(start);
        let own = self.element_type(start.var, is_const && !may_be_const);
        let row = rows.iter().try_fold(&expr, |inner, _| match inner {
            cxx::Expr::Index(outer, at) if at.is_literal(0) => Some(&**outer),
            _ => None,
        });
        match (row.filter(|_| own == element && own_rows.ends_with(rows)), address) {
            (Some(_), Some(address)) => address,
            (Some(cxx::Expr::Index(array, at)), _) if at.is_literal(0) => (**array).clone(),
            (Some(row), _) => row.clone().address(),
            (None, address) => {
                let wanted = element.qualified_if(may_be_const, "const").array(rows).pointer();
                address.unwrap_or_else(|| expr.clone().address()).cast(wanted)
            }
        }
    }

    /// A call of one of the user's procedures.
    pub fn invocation(&mut self, callee: ProcedureId, arguments: &[Expr]) -> cxx::Expr {
        let signature = procedure::signature(callee, self.storage);
        let mut passed: Vec<_> = signature.iter().map(|formal| self.argument(formal, callee, arguments)).collect();
        passed.extend(self.vars[callee].prints.then(|| self.own(super::names::Own::Transcript)));
        let is_for_host = !matches!(self.side, Side::Kernel | Side::Procedure { is_for_host: false });
        let name = self.symbols.procedure(callee, is_for_host);
        // A complex argument would bring the runtime's functions into the lookup.
        let is_ambiguous = self.hides(&name) || arguments.iter().any(|argument| argument.ty.is_complex());
        cxx::name(if is_ambiguous { format!("translated::{name}") } else { name }).call(passed)
    }

    fn argument(&mut self, formal: &Formal, callee: ProcedureId, arguments: &[Expr]) -> cxx::Expr {
        let place = match (formal.position.map(|at| &arguments[at]), &formal.passing) {
            (None, _) => self.storage.whole_argument(callee, arguments, formal.var),
            (Some(argument @ Expr { kind: ExprKind::Reference(..), .. }), _) => indexing::start_of(argument),
            // A reference to what is read would see the callee's own stores to it.
            (Some(value), Passing::Reference) if self.storage.is_changed_by(arguments, value) => {
                return self.exact(value).cast(self.ty(value.ty));
            }
            (Some(value), _) => return self.converted(value),
        };
        let place = place.expect("a struct is a parameter only if every call passes one");
        let element = self.element_type(formal.var, false);
        match &formal.passing {
            Passing::Pointer(indexing) => self.pointer_to(&place, element, indexing.row_extents(), !formal.is_written),
            Passing::Reference if self.element_type(place.var, false) != element => {
                self.pointer_to(&place, element, &[], !formal.is_written).pointee()
            }
            Passing::Reference => self.place(&place),
            Passing::Value => self.exact(&place.read(self.vars)),
        }
    }

    pub fn is_plain(&mut self, var: VarId) -> bool {
        self.vars[var].is_array()
            || self.storage.member(var).is_some()
            || matches!(self.binding(var), Binding::Value(_))
    }
}
