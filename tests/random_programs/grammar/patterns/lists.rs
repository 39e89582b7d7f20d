//! Loops that append to lists.

use super::super::types::Type;
use super::{LONG_LENGTHS, Nest, constant};

/// Appends `values` to the lists that share `counter`, stepping it before or after the stores.
fn append(nest: &mut Nest, counter: &'static str, stores: &[(&str, &str)]) -> String {
    let steps_first = nest.g.chance(40);
    let ty = nest.g.pick(&[Type::INT, Type::INT, Type::LONG]);
    let first = nest.base - i128::from(steps_first) + nest.g.pick(&[0, 0, 2]);
    nest.result(counter, ty, first);
    let stores: Vec<String> = stores.iter().map(|(list, value)| format!("{list}[{counter}] = {value}")).collect();
    let (stores, step) = (stores.join("\n"), format!("{counter} = {counter} + 1"));
    let once = if steps_first { format!("{step}\n{stores}") } else { format!("{stores}\n{step}") };
    if nest.g.chance(15) { format!("{once}\nif rem(i) < 50\n{once}\nend") } else { once }
}

pub fn compaction(nest: &mut Nest) -> String {
    let inner = nest.g.chance(25).then(|| nest.size("width", &[3, 8, 33, 130]));
    let count = nest.size("count", LONG_LENGTHS);
    let room = constant(2 * count.value * inner.as_ref().map_or(1, |width| width.value) + 4);
    nest.arrays(&["a"], &[&count].into_iter().chain(&inner).collect::<Vec<_>>());
    nest.arrays(&["b", "c", "d"], &[&room]);
    let item = if inner.is_some() { "a[i, j]" } else { "a[i]" };
    let mut test = format!("{item} {}", nest.g.pick(&["> 0", "> 7", "!= 0", "> -10", "> 9"]));
    let mut value = nest.g.pick(&[item.to_owned(), "i".to_owned(), format!("2 * {item} + 1")]);
    match nest.misses().then(|| nest.g.between(0, 2)) {
        Some(0) => test += &format!(" && kept < {}", count.value / 3),
        Some(1) => test += &format!(" && {item} != b[kept + 1]"),
        Some(_) => value = format!("{value} + b[{}]", nest.base + 2),
        None => {}
    }
    let stores = [("b", value.as_str()), ("c", "i")];
    let lists = nest.g.pick(&[1, 1, 2]);
    let kept = append(nest, "kept", &stores[..lists]);
    let mut body = match nest.g.between(0, 4) {
        1 => format!("if {test}\n{kept}\nelse\n{}\nend", append(nest, "others", &[("d", item)])),
        2 => format!("if {test}\n{kept}\nend\nif {item} < 4\n{}\nend", append(nest, "others", &[("d", "i")])),
        3 => {
            nest.result("s", nest.ty, 0);
            format!("if {test}\n{kept}\ns = s + {item}\nend")
        }
        _ => format!("if {test}\n{kept}\nend"),
    };
    if let Some(width) = &inner {
        body = format!("for j = {}\n{body}\nend", nest.all(width));
    }
    let is_falling = nest.g.chance(20);
    format!("for i = {}\n{body}\nend", nest.directed(&count, 0, 0, is_falling))
}
