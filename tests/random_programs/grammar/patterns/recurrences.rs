//! Elements that are computed from their neighbours.

use super::storage::Layout;
use super::{Nest, Size, plus};

/// The sizes of an array of two or three dimensions, with the index of each.
fn grid(nest: &mut Nest) -> Vec<(&'static str, Size)> {
    let planes = nest.g.chance(25).then(|| ("k", nest.size("planes", &[3, 4, 9, 18, 35])));
    planes.into_iter().chain(["i", "j"].into_iter().zip(nest.sides(["rows", "width"]))).collect()
}

fn extents<'a>(grid: &'a [(&str, Size)]) -> Vec<&'a Size> {
    grid.iter().map(|(_, size)| size).collect()
}

fn moved(array: &str, grid: &[(&str, Size)], by: &[i128]) -> String {
    let subscripts: Vec<String> = grid.iter().zip(by).map(|((index, _), &by)| plus(index, by)).collect();
    format!("{array}[{}]", subscripts.join(", "))
}

/// `steps` is 1 for each loop that rises and -1 for each that falls.
fn around(nest: &Nest, grid: &[(&str, Size)], steps: &[i128], margin: i128, body: &str) -> String {
    grid.iter().zip(steps).rev().fold(body.to_owned(), |body, ((index, size), &step)| {
        format!("for {index} = {}\n{body}\nend", nest.directed(size, margin, margin, step < 0))
    })
}

/// One step along each axis.
fn units(rank: usize, steps: &[i128], sign: i128) -> Vec<Vec<i128>> {
    (0..rank).map(|axis| (0..rank).map(|at| if at == axis { sign * steps[at] } else { 0 }).collect()).collect()
}

/// A neighbour at no fixed distance.
fn mirrored(nest: &Nest, grid: &[(&str, Size)], steps: &[i128]) -> String {
    let ((index, size), outer) = grid.split_last().expect("a grid has dimensions");
    let rows = outer.iter().zip(steps).map(|((index, _), step)| plus(index, -step) + ", ");
    format!("a[{}{} - {index}]", rows.collect::<String>(), size.plus(2 * nest.base - 1))
}

/// As in aligning sequences: each element takes the best of those behind it.
pub fn table(nest: &mut Nest) -> String {
    let grid = grid(nest);
    let (rank, here) = (grid.len(), moved("a", &grid, &[0; 3]));
    nest.arrays(&["a"], &extents(&grid));
    nest.arrays(&["b"], &[&grid[rank - 2].1]);
    nest.arrays(&["c"], &[&grid[rank - 1].1]);
    let steps: Vec<i128> = (0..rank).map(|_| nest.g.pick(&[1, 1, 1, -1])).collect();
    let (mut behind, margin) = (units(rank, &steps, -1), nest.g.pick(&[1, 1, 1, 2]));
    behind.push(steps.iter().map(|step| -step * margin).collect());
    if nest.g.chance(20) {
        behind.push((0..rank).map(|at| if at == rank - 1 { steps[at] } else { -steps[at] }).collect());
    }
    let mut terms: Vec<String> = behind.iter().map(|by| moved("a", &grid, by)).collect();
    terms.extend(nest.misses().then(|| mirrored(nest, &grid, &steps)));
    let best = nest.g.pick(&["max", "min"]);
    let gains = [" - 1", " - c[j]", " + b[i] * c[j]"].into_iter().cycle();
    let value =
        terms.iter().zip(gains).map(|(term, gain)| format!("{term}{gain}")).reduce(|a, b| format!("{best}({a}, {b})"));
    let mut body = format!("{here} = {}", value.expect("it has neighbours"));
    if nest.g.chance(25) {
        nest.arrays(&["d"], &extents(&grid));
        let second = moved("d", &grid, &[0; 3]);
        body = format!(
            "{second} = {best}({}, {} - 2)\n{body} + {}",
            terms[0],
            moved("d", &grid, &behind[0]),
            nest.tamed(&second)
        );
    }
    if nest.g.chance(25) {
        body = format!("if b[i] == c[j]\n{here} = {} + 2\nelse\n{body}\nend", terms[rank]);
    }
    if nest.g.chance(35) {
        nest.result("s", nest.ty, 0);
        body += &format!("\ns = max(s, {here})");
    }
    around(nest, &grid, &steps, margin, &body)
}

/// Gauss-Seidel: the neighbours behind are new, and those ahead are old.
pub fn sweep(nest: &mut Nest) -> String {
    nest.steps /= 2;
    let grid = grid(nest);
    let (rank, here) = (grid.len(), moved("a", &grid, &[0; 3]));
    nest.arrays(&["a", "b"], &extents(&grid));
    let steps: Vec<i128> = (0..rank).map(|_| nest.g.pick(&[1, 1, -1])).collect();
    let mut neighbours = [units(rank, &steps, -1), units(rank, &steps, 1)].concat();
    if nest.g.chance(25) {
        neighbours.extend([[1, -1, 0], [-1, 1, 1]].map(Vec::from));
    }
    let mut terms: Vec<String> = neighbours.iter().map(|by| moved("a", &grid, by)).collect();
    terms.extend([moved("b", &grid, &[0; 3])].into_iter().chain(nest.misses().then(|| mirrored(nest, &grid, &steps))));
    let mut body = format!("{here} = {}", nest.tamed(&terms.join(" + ")));
    if nest.g.chance(30) {
        nest.result("s", nest.ty, 0);
        nest.scalar("t", nest.ty);
        body = format!("t = {here}\n{body}\ns = max(s, t - {here})");
    }
    if nest.g.chance(20) {
        body = format!("if {} > -5\n{body}\nend", moved("b", &grid, &[0; 3]));
    }
    let there = around(nest, &grid, &steps, 1, &body);
    match nest.g.between(0, 3) {
        1 => format!("for e = 1, 2\n{there}\nend"),
        2 => format!("{there}\n{}", around(nest, &grid, &steps.iter().map(|step| -step).collect::<Vec<_>>(), 1, &body)),
        _ => there,
    }
}

/// Each line has its own recurrence along memory, forwards and perhaps back again, as in a tridiagonal solver.
pub fn lines(nest: &mut Nest) -> String {
    nest.steps /= 2;
    let grid = grid(nest);
    let ((_, width), outer) = grid.split_last().expect("a grid has dimensions");
    nest.arrays(&["a", "b"], &extents(&grid));
    let line: String = outer.iter().map(|(index, _)| format!("{index}, ")).collect();
    let (step, order) = (nest.g.pick(&[1, 1, -1]), nest.g.pick(&[1, 1, 1, 2]));
    let range = |nest: &Nest, step: i128| {
        nest.directed(width, order * i128::from(step > 0), order * i128::from(step < 0), step < 0)
    };
    let (there, back, before) = (range(nest, step), range(nest, -step), plus("j", -step * order));
    let (is_missed, mut clauses) = (nest.misses(), "");
    let input = if is_missed {
        format!("a[{}, j]", vec![nest.base.to_string(); outer.len()].join(", "))
    } else {
        format!("b[{line}j]")
    };
    let mut body = match nest.g.between(0, 2) {
        0 => format!(
            "for j = {there}\na[{line}j] = {}\nend",
            nest.tamed(&format!("a[{line}j] + 2 * a[{line}{before}] + {input}"))
        ),
        1 => {
            nest.scalar("t", nest.ty);
            clauses = "; private(t)";
            format!("t = i\nfor j = {there}\nt = {}\na[{line}j] = t\nend", nest.tamed(&format!("3 * t + {input}")))
        }
        _ => {
            nest.add_array("w", nest.ty, &[width], Layout::Scratch);
            clauses = "; private(w)";
            let next = nest.tamed(&format!("w[{before}] * 3 + {input}"));
            let start = format!("for j = {}\nw[j] = b[{line}j]\nend", nest.all(width));
            format!("{start}\nfor j = {there}\nw[j] = {next}\nend\nfor j = {back}\na[{line}j] = a[{line}j] + w[j]\nend")
        }
    };
    if nest.g.chance(60) {
        let value = nest.tamed(&format!("a[{line}j] - b[{line}j] * a[{line}{}]", plus("j", step * order)));
        body += &format!("\nfor j = {back}\na[{line}j] = {value}\nend");
    }
    outer.iter().rev().fold(body, |body, (index, size)| match is_missed {
        true => format!("for {index} = {}\n{body}\nend", nest.all(size)),
        false => format!("each {index} = {}{clauses}\n{body}\nend", nest.all(size)),
    })
}
