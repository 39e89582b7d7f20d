//! Rows with several inner loops that pass values to each other.

use super::storage::Layout;
use super::{LENGTHS, LONG_LENGTHS, Nest};

/// Each loop of a few long rows uses what the ones before have found.
pub fn phases(nest: &mut Nest) -> String {
    let (rows, width) = (nest.size("rows", &[1, 2, 3, 5]), nest.size("width", LONG_LENGTHS));
    let is_across = nest.g.chance(30) && width.value > 0;
    nest.arrays(&["a", "b"], &if is_across { [&width, &rows] } else { [&rows, &width] });
    nest.arrays(&["c"], &[&rows]);
    ["t", "u"].into_iter().for_each(|name| nest.scalar(name, nest.ty));
    let ([a, b], all) =
        (["a", "b"].map(|name| format!("{name}[{}]", if is_across { "j, i" } else { "i, j" })), nest.all(&width));
    let steps = [
        format!("u = 0\nfor j = {all}\nif {a} > t\nu = u + 1\nend\nend\nc[i] = c[i] + u"),
        format!("for j = {all}\nt = max(t, {a} - 5)\nend"),
        format!("for j = {all}\nif {a} > t\nt = {a}\nu = j\nend\nend"),
        format!("each j = {all}\n{b} = {a} - t\nend"),
        format!("for j = {all}\nu = {}\n{b} = u\nend\nu = t", nest.tamed(&format!("u + {a}"))),
        format!("if t > 1\nfor j = {all}\nu = u + {a}\nend\nend"),
    ];
    let body: Vec<String> = (0..nest.g.between(2, 4)).map(|_| nest.g.pick(&steps)).collect();
    format!(
        "each i = {}; private(t, u)\nt = c[i]\nu = 1\n{}\nc[i] = c[i] + t + u\nend",
        nest.all(&rows),
        body.join("\n")
    )
}

/// One loop fills a scratch array, and the next sweeps over it. That may overwrite what the first reads.
pub fn window(nest: &mut Nest) -> String {
    let (length, count) = (nest.size("length", &[3, 3, 4, 9, 40, 70]), nest.size("count", LENGTHS));
    nest.arrays(&["a", "b"], &[&length, &count]);
    nest.add_array("w", nest.ty, &[&length], Layout::Scratch);
    let (is_falling, first) = (nest.g.chance(30), nest.base);
    let (filled, swept) = (nest.directed(&length, 1, 0, is_falling), nest.directed(&length, 1, 1, is_falling));
    let (term, stored) = (nest.g.pick(&["a[j, i] - a[j - 1, i]", "2 * a[j, i]"]), nest.g.pick(&["a", "b"]));
    let read = nest.g.pick(&["w[j] - w[j - 1]", "w[j + 1] + w[j - 1]", "w[j]"]);
    let value = nest.tamed(&format!("{read} + {stored}[j {} 1, i]", if is_falling { '+' } else { '-' }));
    format!(
        "each i = {}; private(w)\nw[{first}] = 3\nfor j = {filled}\nw[j] = {term}\nend\nfor j = {swept}\n{stored}[j, i] = {value}\nend\nend",
        nest.all(&count)
    )
}
