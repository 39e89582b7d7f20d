//! Rows that lie in an array of one dimension.

use super::super::types::Type;
use super::storage::Layout;
use super::{LENGTHS, Nest, constant};

/// `a[i * pitch + j]`. With a pitch below the width, the rows overlap.
pub fn rows(nest: &mut Nest) -> String {
    let [rows, width] = nest.sides(["rows", "width"]);
    let slack =
        if nest.misses() { -nest.g.pick(&[1, 2, width.value]).min(width.value) } else { nest.g.pick(&[0, 0, 3]) };
    let is_same = slack == 0 && nest.g.chance(60);
    let pitch = if is_same { width.clone() } else { nest.argument("pitch", width.value + slack) };
    let length = rows.times(&pitch).plus(width.value + 2);
    nest.add_array("a", nest.ty, &[&length], Layout::Allocated);
    nest.arrays(&["b"], &[&rows, &width]);
    let row = match nest.g.between(0, 3) {
        1 => format!("({} - i)", rows.plus(nest.base - 1)),
        _ => nest.past_first("i"),
    };
    let at = nest.g.pick(&[
        format!("{row} * {pitch} + j"),
        format!("j + {pitch} * {row}"),
        format!("{row} * {pitch} + j + 1"),
    ]);
    let (value, is_shifted) = match nest.g.between(0, 3) {
        0 => ("b[i, j] + i".to_owned(), false),
        1 => (nest.tamed(&format!("a[{at} + 1] + b[i, j]")), true),
        _ => (nest.tamed(&format!("3 * a[{at}] + b[i, j]")), false),
    };
    let word = |is_independent: bool| if is_independent { "each" } else { "for" };
    let outer = format!("{} i = {}", word(slack >= is_shifted.into()), nest.all(&rows));
    let inner = format!("{} j = {}", word(!is_shifted), nest.all(&width));
    let is_exchanged = slack >= 0 && !is_shifted && nest.g.chance(25);
    let heads = if is_exchanged { [inner, outer] } else { [outer, inner] }.join("\n");
    format!("{heads}\na[{at}] = {value}\nend\nend")
}

/// The steps of an elimination, each on the block below and to the right of its pivot.
pub fn trailing_block(nest: &mut Nest) -> String {
    nest.steps /= 3;
    let lengths: Vec<i128> = LENGTHS.iter().copied().filter(|length| length * length <= nest.steps).collect();
    let order = nest.size("order", &lengths);
    let layout = nest.g.pick(&[Layout::Flat, Layout::Flat, Layout::Allocated]);
    nest.add_array("a", nest.ty, &[&order, &order], layout);
    let (last, pivots) = (order.plus(nest.base - 1), constant(order.value.min(3)));
    // Taking in the pivot's column makes the row's later elements depend on its first.
    let (word, first) = if nest.misses() { ("for", "k") } else { ("each", "k + 1") };
    let is_scaled = nest.g.chance(50);
    let scaling = if is_scaled { format!("a[i, k] = {}", nest.tamed("a[i, k] + a[k, k]")) } else { String::new() };
    let (pivots, update) = (nest.all(&pivots), nest.tamed("a[i, j] - a[i, k] * a[k, j]"));
    format!(
        "for k = {pivots}\neach i = k + 1, {last}\n{scaling}\n{word} j = {first}, {last}\na[i, j] = {update}\nend\nend\nend"
    )
}

/// Rows that a table of offsets gives. They may overlap, or the table may fall back.
pub fn offsets(nest: &mut Nest) -> String {
    let longest = nest.g.pick(&[3, 1, 9, 40, 300]);
    nest.steps /= longest;
    let rows = nest.size("rows", &[LENGTHS, &[1000, 5000]].concat());
    nest.arrays(&["a", "b"], &[&constant(rows.value * longest + 2)]);
    nest.arrays(&["c"], &[&rows]);
    nest.add_array("start", Type::INT, &[&rows.plus(1)], nest.arrays[0].layout);
    let (base, all, seed) = (nest.base, nest.all(&rows), nest.g.between(0, 59));
    nest.setup += &format!(
        "start[{base}] = {base}\nfor i = {all}\nstart[i + 1] = start[i] + bounded(i, {seed}, 0, {longest})\nend\n"
    );
    let (is_missed, falls_back) = (nest.misses(), nest.g.chance(50));
    if is_missed && falls_back {
        nest.setup += &format!("start[{}] = {base}\n", base + rows.value / 2);
    }
    let (word, last) = (if is_missed { "for" } else { "each" }, if is_missed && !falls_back { "" } else { " - 1" });
    let (range, at) = match nest.g.chance(30) {
        true => (format!("0, start[i + 1] - start[i]{last}"), "start[i] + k"),
        false => (format!("start[i], start[i + 1]{last}"), "k"),
    };
    let update = format!("each k = {range}\na[{at}] = {}\nend", nest.tamed(&format!("3 * a[{at}] + c[i]")));
    let sum = if nest.g.chance(40) { format!("for k = {range}\nc[i] = c[i] + b[{at}]\nend") } else { String::new() };
    format!("{word} i = {all}\n{sum}\n{update}\nend")
}

/// One loop over all elements, which finds its row and column by division.
pub fn decoded(nest: &mut Nest) -> String {
    let [rows, width] = nest.sides(["rows", "width"]);
    let (count, is_missed) = (rows.times(&width), nest.misses());
    let pitch = nest.argument("pitch", width.value + if is_missed { -1 } else { 2 });
    let shift = nest.g.pick(&[1, 0, 5]);
    let shift = nest.argument("shift", shift);
    nest.arrays(&["a", "b"], &[&constant(rows.value * (width.value + 2) + 3)]);
    ["row", "column"].into_iter().for_each(|name| nest.scalar(name, Type::INT));
    let at = nest.past_first("i");
    let column = nest.g.pick(&[format!("mod({at}, {width})"), format!("{at} - row * {width}")]);
    let (independent, colliding) = (
        [
            format!("row * {pitch} + column"),
            format!("column * {rows} + row"),
            format!("row * {width} + column"),
            format!("row * {width} + mod(column + {shift}, {width})"),
            format!("mod({at} + {shift}, {count})"),
        ],
        [
            format!("row * {pitch} + column"),
            "row + column".into(),
            "column".into(),
            format!("column * {rows} + row / 2"),
        ],
    );
    let element = format!("a[{} + {}]", nest.g.pick(if is_missed { &colliding[..] } else { &independent }), nest.base);
    let (word, update) = (if is_missed { "for" } else { "each" }, nest.tamed(&format!("3 * {element} + b[i]")));
    let clause = if is_missed { "" } else { "; private(row, column)" };
    format!(
        "{word} i = {}{clause}\nrow = {at} / {width}\ncolumn = {column}\n{element} = {update}\nend",
        nest.all(&count)
    )
}

/// Half of a red-black sweep.
pub fn colours(nest: &mut Nest) -> String {
    let [rows, width] = nest.sides(["rows", "width"]);
    nest.arrays(&["a"], &[&rows, &width]);
    let (colour, is_missed) = (nest.g.between(0, 1), nest.misses());
    let colour = nest.argument("colour", colour);
    let sum = nest.g.pick(&["i + j", "j - i", "3 * i + j"]);
    let test = nest.g.pick(&[
        format!("iand({sum}, 1) == {colour}"),
        format!("mod({sum} + {colour}, 2) == 0"),
        format!("mod({sum} + {colour}, 2) != 0"),
    ]);
    let far = if is_missed { nest.g.pick(&["a[i - 1, j + 1]", "a[i + 1, j + 1]"]) } else { "a[i + 1, j]" };
    let (word, value) =
        (if is_missed { "for" } else { "each" }, nest.tamed(&format!("a[i - 1, j] + a[i, j - 1] + 2 * {far}")));
    let [rows, columns] = [rows, width].map(|size| nest.inside(&size, 1, 1));
    format!("{word} i = {rows}\neach j = {columns}\nif {test}\na[i, j] = {value}\nend\nend\nend")
}
