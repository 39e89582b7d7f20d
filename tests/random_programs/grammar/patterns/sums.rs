//! Inner loops that fold their terms into one value.

use super::{LENGTHS, LONG_LENGTHS, Nest};

/// `heads` are the inner loops, without their first word. The result goes to `target`, perhaps through a scalar.
fn folded(nest: &mut Nest, target: &str, heads: &[String], term: &str) -> String {
    let (is_direct, operator) = (nest.g.chance(35), nest.g.pick(&["+", "+", "+", "max", "min"]));
    let total = if is_direct { target } else { "t" };
    let mut body = match operator {
        "+" => format!("{total} = {total} + {term}"),
        _ => format!("{total} = {operator}({total}, {term})"),
    };
    if nest.g.chance(15) {
        body = format!("if {term} > -20\n{body}\nend");
    }
    let is_missed = nest.g.chance(10);
    if is_missed {
        body = format!("{total} = {}", nest.tamed(&format!("{total} + {term}")));
    }
    let is_stated = !is_direct && !is_missed && nest.g.chance(50);
    let loops = heads.iter().rev().fold(body, |body, head| match is_stated {
        true => format!("each {head}; reduction({operator}:t)\n{body}\nend"),
        false => format!("for {head}\n{body}\nend"),
    });
    if is_direct {
        return format!("{}\n{loops}", if nest.g.chance(50) { format!("{target} = 0") } else { String::new() });
    }
    nest.scalar("t", nest.ty);
    format!("t = 0\n{loops}\n{target} = {}", nest.g.pick(&["t".to_owned(), format!("2 * t - {target}")]))
}

/// Around a body that may use `t`.
fn each(head: &str, body: &str) -> String {
    format!("each {head}{}\n{body}\nend", if body.contains("t = 0") { "; private(t)" } else { "" })
}

pub fn few_rows(nest: &mut Nest) -> String {
    let rows = nest.size("rows", &[1, 1, 2, 3, 6, 20]);
    let is_plane = nest.g.chance(40);
    let inner = if is_plane { nest.sides(["height", "width"]).into() } else { vec![nest.size("width", LONG_LENGTHS)] };
    let (indices, mut extents) = (&["j", "k"][..inner.len()], Vec::from_iter(&inner));
    nest.arrays(&["b"], &extents);
    let is_across = nest.g.chance(25) && inner.iter().all(|size| size.value > 0);
    let within = indices.join(", ");
    let element = if is_across { format!("a[{within}, i]") } else { format!("a[i, {within}]") };
    extents.insert(if is_across { inner.len() } else { 0 }, &rows);
    nest.arrays(&["a"], &extents);
    nest.arrays(&["c"], &[&rows]);
    let heads: Vec<String> =
        indices.iter().zip(&inner).map(|(at, size)| format!("{at} = {}", nest.all(size))).collect();
    let mut body = folded(nest, "c[i]", &heads, &format!("{element} * b[{within}]"));
    if nest.g.chance(25) {
        body += "\n";
        body += &heads.iter().rev().fold(format!("{element} = {element} - c[i]"), |body, head| each(head, &body));
    }
    each(&format!("i = {}", nest.all(&rows)), &body)
}

/// A sum of a few terms, beside other work for each of many points.
pub fn tiny(nest: &mut Nest) -> String {
    let terms = nest.size("terms", &[3, 1, 2, 3, 5, 9]);
    let [rows, width] = nest.sides(["rows", "width"]);
    let is_inner = nest.g.chance(60);
    nest.arrays(&["a"], &if is_inner { [&rows, &width, &terms] } else { [&terms, &rows, &width] });
    nest.arrays(&["b"], &[&terms]);
    nest.arrays(&["c", "d"], &[&rows, &width]);
    let term = if is_inner { "a[i, j, k] * b[k]" } else { "a[k, i, j] * b[k]" };
    let sum = folded(nest, "c[i, j]", &[format!("k = {}", nest.all(&terms))], term);
    let body = format!("d[i, j] = d[i, j] * 2 + i\n{sum}");
    each(&format!("i = {}", nest.all(&rows)), &each(&format!("j = {}", nest.all(&width)), &body))
}

pub fn product(nest: &mut Nest) -> String {
    nest.steps *= 6;
    let batch = nest.g.chance(15).then(|| nest.size("count", &[2, 3, 7]));
    let depth = nest.size("depth", &LENGTHS[..12]);
    let [rows, width] = nest.sides(["rows", "width"]);
    let mut operand = |name: &'static str, mut axes: [(&str, &super::Size); 2], may_turn: bool| {
        axes.rotate_left(usize::from(may_turn && nest.g.chance(30)));
        let axes: Vec<_> = batch.iter().map(|count| ("e", count)).chain(axes).collect();
        nest.arrays(&[name], &axes.iter().map(|&(_, size)| size).collect::<Vec<_>>());
        format!("{name}[{}]", axes.iter().map(|&(index, _)| index).collect::<Vec<_>>().join(", "))
    };
    let left = operand("a", [("i", &rows), ("k", &depth)], true);
    let right = operand("b", [("k", &depth), ("j", &width)], true);
    let target = operand("c", [("i", &rows), ("j", &width)], false);
    let (times, apart) = (format!("{left} * {right}"), format!("({left} - {right})"));
    let term = nest.g.pick(&[
        times.clone(),
        times.clone(),
        format!("2 * {times}"),
        format!("{left} + {right}"),
        format!("{apart} * {apart}"),
    ]);
    let [i, mut j, mut k] =
        [("i", &rows), ("j", &width), ("k", &depth)].map(|(at, size)| format!("{at} = {}", nest.all(size)));
    let order = nest.g.between(0, 5);
    match nest.g.between(0, 9) {
        1 if order != 3 && rows.value <= width.value => j = format!("j = {}, i", nest.base),
        2 if order != 2 && rows.value <= depth.value => k = format!("k = {}, i", nest.base),
        _ => {}
    }
    let update = format!("{target} = {target} + {term}");
    let text = match order {
        1 => each(&i, &format!("for {k}\n{}\nend", each(&j, &update))),
        2 => format!("for {k}\n{}\nend", each(&i, &each(&j, &update))),
        3 => each(&j, &each(&i, &folded(nest, &target, &[k], &term))),
        _ => each(&i, &each(&j, &folded(nest, &target, &[k], &term))),
    };
    batch.map_or(text.clone(), |count| each(&format!("e = {}", nest.all(&count)), &text))
}
