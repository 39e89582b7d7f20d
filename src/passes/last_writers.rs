//! Leaves in each element of a scratch array what the last iteration to write it did, whatever order they run in.
//!
//! An iteration offers each 32 bits that it has written beneath its own number, so the greatest offer is the last.
//! Needs a loop that works on its own copy of the array.

use super::own_copies::{Copied, Ends, array_like, each_element, in_order};
use crate::ir::{BinaryOp, Expr, Function, Place, Runtime, Stmt, StmtKind, Type, VarId, Vars, visit};

const HALF: i64 = 32;

/// The copy `own` holds the `block` of `array`. `None` if an element is too long, or a call writes it.
pub fn keep(copied: &mut Copied, array: VarId, own: VarId, block: &Ends, vars: &mut Vars) -> Option<()> {
    let (span, ty, counted) = (copied.span, vars[array].ty, &mut copied.counted);
    let is_called_with = |stmt: &&Stmt| stmt.as_effect().is_some_and(|call| call.changed().any(|var| var == own));
    let is_number = ty.limits().is_some() || ty.is_real() || ty.is_complex();
    if !is_number || ty.size() > 8 || visit::all(&counted.body).iter().any(is_called_with) {
        return None;
    }
    let written = array_like(array, "is_written", Type::Bool, block, vars);
    let halves = ["last", "last_high"].iter().take(if ty.size() == 8 { 2 } else { 1 });
    let offers: Vec<VarId> = halves.map(|name| array_like(array, name, Type::LONG, block, vars)).collect();
    vars.unreported.extend(offers.iter().chain([&written]));
    let store =
        |var, at: &[Expr], value, vars: &Vars| Stmt::assign(span, Place { var, subscripts: at.to_vec() }, value, vars);

    visit::lists_mut(&mut counted.body, &mut |list| {
        for stmt in std::mem::take(list) {
            if let StmtKind::Assign(place, _) = &stmt.kind
                && place.var == own
            {
                list.push(Stmt { span: stmt.span, ..store(written, &place.subscripts, Expr::bool(true), vars) });
            }
            list.push(stmt);
        }
    });
    let clear = each_element(span, block, vars, |at, vars| vec![store(written, at, Expr::bool(false), vars)]);
    counted.body.splice(0..0, [Stmt::new(span, StmtKind::Declare(written)), in_order(clear)]);
    let done = (vars.read(counted.index).to(Type::LONG) - counted.first.clone().to(Type::LONG))
        / counted.step.clone().to(Type::LONG);
    let number = shifted(BinaryOp::Shl, done + Expr::long(1), HALF);
    counted.body.push(in_order(each_element(span, block, vars, |at, vars| {
        let offer = |(&best, shift): (&VarId, i64)| {
            let half = low_half(shifted(BinaryOp::Shr, bits_of(vars.load(own, at.to_vec())), shift));
            let offered = Expr::binary(BinaryOp::BitOr, number.clone(), half);
            store(best, at, Expr::binary(BinaryOp::Max, vars.load(best, at.to_vec()), offered), vars)
        };
        vec![Stmt::when(span, vars.load(written, at.to_vec()), offers.iter().zip([0, HALF]).map(offer).collect())]
    })));

    if counted.first.ty.size() > 4 && counted.constant_trips().is_none_or(|trips| trips >= i32::MAX.into()) {
        copied.assumptions.push(Expr::binary(BinaryOp::Lt, counted.trips(), Expr::long(i32::MAX.into())));
    }
    copied.before.extend(offers.iter().map(|&best| Stmt::new(span, StmtKind::Declare(best))));
    copied.before.push(each_element(span, block, vars, |at, vars| {
        offers.iter().map(|&best| store(best, at, Expr::long(0), vars)).collect()
    }));
    copied.after.push(each_element(span, block, vars, |at, vars| {
        let half = |(&best, shift): (&VarId, i64)| {
            shifted(BinaryOp::Shl, low_half(vars.load(best, at.to_vec())).to(Type::SIZE), shift)
        };
        let bits = offers.iter().zip([0, HALF]).map(half).reduce(|low, high| Expr::binary(BinaryOp::BitOr, low, high));
        let is_offered = Expr::binary(BinaryOp::Ne, vars.load(offers[0], at.to_vec()), Expr::long(0));
        vec![Stmt::when(
            span,
            is_offered,
            bits.into_iter().map(|bits| store(array, at, with_bits(bits, ty), vars)).collect(),
        )]
    }));
    Some(())
}

fn shifted(op: BinaryOp, value: Expr, count: i64) -> Expr {
    if count == 0 { value } else { Expr::binary(op, value, Expr::int(count)) }
}

fn low_half(value: Expr) -> Expr {
    Expr::binary(BinaryOp::BitAnd, value, Expr::long(u32::MAX.into()))
}

fn bits_of(value: Expr) -> Expr {
    let same_size = Type::signed(value.ty.size() as u8);
    reinterpreted(value, same_size).to(Type::LONG)
}

fn with_bits(bits: Expr, ty: Type) -> Expr {
    reinterpreted(bits.to(Type::signed(ty.size() as u8)), ty)
}

fn reinterpreted(value: Expr, ty: Type) -> Expr {
    match value.ty.limits().and(ty.limits()) {
        Some(_) => value.to(ty),
        None => Expr::call(Function::Runtime(Runtime::WithBytesOf), vec![value, Expr::literal(0, ty)], ty),
    }
}
