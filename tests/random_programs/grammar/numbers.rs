//! Expressions whose values are whole numbers, in integer and real types.

use super::arithmetic::{Operator, Value};
use super::types::{SMALL, Span, Type, span};
use super::{Branches, Generator, Grammar, arrays, both, c, conditions, floats, fortran, indirect_calls, procedures};

const NUMBERS: Grammar<(), Value> = Grammar {
    name: "number",
    leaves: &[both(2, literal), both(14, stored), both(4, index), both(1, extreme), fortran(1, bit_pattern)],
    branches: Branches::Expressions(&[
        both(14, arithmetic),
        both(3, division),
        both(3, bitwise),
        both(2, shift),
        both(4, conversion),
        both(2, rounding),
        both(2, sign_change),
        both(3, extremum),
        both(3, selection),
        both(2, bit_count),
        both(4, procedures::function_call),
        both(2, indirect_calls::recursive),
        both(2, indirect_calls::through_pointer),
        c(1, truth),
        c(6, guarded),
        fortran(2, intrinsic),
        fortran(3, arrays::reduction),
        fortran(1, arrays::inquiry),
        fortran(4, arrays::transformation),
        fortran(2, procedures::generic_call),
        fortran(2, indirect_calls::type_bound),
    ]),
};

pub fn number(g: &mut Generator) -> Value {
    g.expand(&NUMBERS, &())
}

pub fn integer(g: &mut Generator) -> Value {
    let value = number(g);
    g.integer(&value)
}

pub fn within(g: &mut Generator, wanted: Span) -> Value {
    let value = number(g);
    g.fitted(&value, wanted)
}

pub fn any_type(g: &mut Generator) -> Type {
    g.pick(&[Type::integers(g.language), Type::REALS.to_vec()].concat())
}

fn literal(g: &mut Generator, _: &()) -> Option<Value> {
    let (value, ty) = (g.pick(&[1, 0, 2, 3, 7, 50, -1, -4]), if g.chance(30) { any_type(g) } else { Type::INT });
    Some(g.literal_of(if ty.is_unsigned() { value & ty.span().high } else { value }, ty))
}

fn extreme(g: &mut Generator, _: &()) -> Option<Value> {
    let (ty, below) = (g.pick(&Type::integers(g.language)), g.between(0, 2));
    Some(g.literal_of(ty.span().high - below, ty))
}

fn bit_pattern(g: &mut Generator, _: &()) -> Option<Value> {
    let value = g.between(1, 9);
    let real = Value::primary(format!("real(z'{:08X}')", (value as f32).to_bits()), Type::Real(32), span(value, value));
    Some(if g.chance(40) { real } else { Value::primary(format!("int(z'{value}F')"), Type::INT, span(0, 255)) })
}

fn stored(g: &mut Generator, _: &()) -> Option<Value> {
    g.place(|cell| cell.span().is_some()).map(|place| place.value())
}

fn index(g: &mut Generator, _: &()) -> Option<Value> {
    let indices: Vec<Value> = g.scope.indices.iter().rev().map(|index| index.value.clone()).collect();
    Some(if indices.is_empty() { g.bound(g.length) } else { g.pick(&indices) })
}

fn arithmetic(g: &mut Generator, _: &()) -> Option<Value> {
    let (left, right) = (number(g), number(g));
    let operator = g.pick(&[Operator::Add, Operator::Subtract, Operator::Multiply]);
    Some(g.operation(operator, &left, &right))
}

fn division(g: &mut Generator, _: &()) -> Option<Value> {
    let (dividend, operator) = (integer(g), g.pick(&[Operator::Divide, Operator::Remainder]));
    let divisor =
        if g.chance(40) { within(g, span(1, 9)) } else { g.pick(&[2, 3, 8, -5].map(|value| g.literal(value))) };
    Some(g.operation(operator, &dividend, &g.integer(&divisor)))
}

fn bitwise(g: &mut Generator, _: &()) -> Option<Value> {
    let (left, right, operator) = (integer(g), integer(g), g.pick(&[Operator::And, Operator::Or, Operator::Xor]));
    Some(g.operation(operator, &left, &right))
}

fn shift(g: &mut Generator, _: &()) -> Option<Value> {
    let value = integer(g);
    let ty = value.ty.common(value.ty, g.language);
    let most = i128::from(ty.bits()) - 1;
    let count =
        if g.chance(30) { within(g, span(0, most)) } else { g.pick(&[1, 3, most].map(|count| g.literal(count))) };
    let count = g.integer(&count);
    if !g.is_c() {
        let function = g.pick(&["shifta", "shiftr", "shiftl", "ishft", "ishftc", "ibset", "ibclr"]);
        let sign = if function.starts_with("ish") && g.chance(50) { "-" } else { "" };
        // gfortran checks a constant's range as if it had no sign.
        let is_variable = value.span.count() > 1;
        return is_variable
            .then(|| Value::primary(format!("{function}({}, {sign}{})", value.text, count.operand()), ty, ty.span()));
    }
    if g.chance(50) {
        let value = g.cast(&value, Type::Unsigned(ty.bits()));
        return Some(Value::loose(format!("{} << {}", value.operand(), count.operand()), value.ty, value.ty.span()));
    }
    Some(Value::loose(format!("{} >> {}", value.operand(), count.operand()), ty, value.span.with(span(0, 0))))
}

fn conversion(g: &mut Generator, _: &()) -> Option<Value> {
    let (value, ty) = (number(g), any_type(g));
    Some(g.converted(&value, ty))
}

/// Makes a whole number of a fraction.
fn rounding(g: &mut Generator, _: &()) -> Option<Value> {
    let (value, ty) = (within(g, SMALL), g.pick(&Type::REALS));
    let factor = floats::fraction(g, ty);
    let product = g.spelled(Operator::Multiply, &g.cast(&value, ty), &factor).text;
    let (in_c, in_fortran) =
        (["trunc", "floor", "ceil", "round", "rint"], ["int", "floor", "ceiling", "nint", "aint", "anint"]);
    let function = g.pick(g.either(&in_c[..], &in_fortran[..]));
    let text = format!("{}({product})", g.either(g.maths(function, ty), function.to_owned()));
    Some(Value::primary(text, if g.is_c() || function.starts_with('a') { ty } else { Type::INT }, span(-400, 400)))
}

fn sign_change(g: &mut Generator, _: &()) -> Option<Value> {
    let value = number(g);
    let ty = value.ty.common(value.ty, g.language);
    if ty.is_unsigned() {
        return Some(Value::loose(format!("{}{}", g.pick(&["-", "~"]), value.operand()), ty, ty.span()));
    }
    let value = g.fitted(&value, span(-ty.span().high, ty.span().high));
    let (Span { low, high }, ty) = (value.span, value.ty.common(value.ty, g.language));
    if g.chance(50) {
        return Some(Value::loose(format!("-{}", value.operand()), ty, span(-high, -low)));
    }
    let in_c = if ty.is_real() { g.maths("fabs", ty) } else { if ty == Type::LONG { "labs" } else { "abs" }.into() };
    Some(Value::primary(
        format!("{}({})", g.either(in_c.as_str(), "abs"), value.text),
        ty,
        span(0, value.span.magnitude()),
    ))
}

fn extremum(g: &mut Generator, _: &()) -> Option<Value> {
    let (left, right, is_greatest) = (number(g), number(g), g.chance(50));
    let [left, right] = g.alike(&left, &right);
    Some(floats::extremum(g, &left, &right, is_greatest, false))
}

fn selection(g: &mut Generator, _: &()) -> Option<Value> {
    let (then, otherwise, condition) = (number(g), number(g), conditions::condition(g));
    let [then, otherwise] = g.alike(&then, &otherwise);
    Some(g.selection(&condition, &then, &otherwise))
}

fn bit_count(g: &mut Generator, _: &()) -> Option<Value> {
    let value = integer(g);
    let function =
        g.pick(g.either(&["__builtin_popcount", "__builtin_popcountl"][..], &["popcnt", "leadz", "trailz", "poppar"]));
    Some(Value::primary(format!("{function}({})", value.text), Type::INT, span(0, 64)))
}

fn truth(g: &mut Generator, _: &()) -> Option<Value> {
    Some(Value::primary(format!("(int)({})", conditions::condition(g)), Type::INT, span(0, 1)))
}

/// Reads through a pointer that may be null.
fn guarded(g: &mut Generator, _: &()) -> Option<Value> {
    let (guard, then) = g.guarded(|g, variable| {
        let part = g.part(|other, cell| other.key == variable.key && cell.span().is_some())?;
        Some(g.place_in(&part).value())
    })?;
    let otherwise = number(g);
    let [then, otherwise] = g.alike(&then, &otherwise);
    Some(g.selection(&guard, &then, &otherwise))
}

fn intrinsic(g: &mut Generator, _: &()) -> Option<Value> {
    let (left, right) = (within(g, span(-50, 50)), within(g, span(-50, 50)));
    let [left, right] = g.alike(&left, &right);
    let text = match g.between(0, 3) {
        0 => format!("dim({}, {})", left.text, right.text),
        1 if !left.ty.is_real() || g.specials.shows_zero_signs() => format!("sign({}, {})", left.text, right.text),
        2 => format!("modulo({}, {})", left.text, {
            let divisor = g.pick(&[7, -3]);
            g.literal_of(divisor, left.ty).text
        }),
        _ => {
            let base = g.cast(&g.integer(&left), Type::INT);
            return Some(Value::loose(
                format!("{}**{}", base.operand(), g.between(2, 3)),
                Type::INT,
                span(-125_000, 125_000),
            ));
        }
    };
    Some(Value::primary(text, left.ty, SMALL))
}
