//! An array argument, taken apart so that the host can name each of its elements.
//!
//! gfortran would copy the array to pass it to the runtime too, so the runtime gets the addresses of elements.

use crate::front::fortran::resolve::designators::Reader;
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens::{inside, is_name, is_range, items, with_depths};

enum Subscript {
    Fixed(String),
    /// A bound that is empty is the array's own.
    Range {
        first: String,
        last: String,
        step: String,
    },
    Vector(String),
}

struct Part {
    name: String,
    subscripts: Vec<Subscript>,
}

/// Where a subscript stands.
#[derive(Clone, Copy, PartialEq)]
struct Position {
    part: usize,
    dimension: usize,
}

/// One dimension of the packed copy.
struct Axis {
    position: Position,
    /// The subscript that changes with an implied `do`. The copy then has the whole dimension, with its own bounds.
    varying: Option<String>,
}

pub struct Elements {
    parts: Vec<Part>,
    axes: Vec<Axis>,
    /// From each element to the imaginary part, if only that is passed.
    pub offset: i64,
}

impl Subscript {
    const WHOLE: Subscript = Subscript::Range { first: String::new(), last: String::new(), step: String::new() };

    fn range(tokens: &[&str]) -> Subscript {
        let (mut bounds, mut at) = ([const { String::new() }; 3], 0);
        for found in with_depths(tokens) {
            match found {
                (0, colons @ (":" | "::")) => at += colons.len(),
                (_, token) => bounds[at.min(2)] += token,
            }
        }
        let [first, last, step] = bounds;
        Subscript::Range { first, last, step }
    }
}

impl Elements {
    /// `indices` are those of the implied loops around `tokens`. `None` if no one copy serves all their values.
    pub fn of(
        tokens: &[&str],
        indices: &[&str],
        reader: &Reader,
        is_vector: &dyn Fn(&[&str]) -> bool,
    ) -> Option<Elements> {
        let (mut parts, mut axes, mut later_axes, mut outer_rank) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for at in with_depths(tokens).enumerate().filter(|(_, (depth, token))| *depth == 0 && is_name(token)) {
            let (named, list) = (reader.whole(&tokens[..=at.0])?, inside(&tokens[at.0 + 1..]));
            let entity = &named.last.entity;
            if entity.is_held_apart() && !later_axes.is_empty() {
                return None;
            }
            let whole = vec![&[":"][..]; named.rank - outer_rank];
            let mut subscripts = Vec::new();
            for (dimension, written) in list.map_or(whole, items).into_iter().enumerate() {
                let varying = written.iter().any(|token| indices.contains(token)).then(|| written.concat());
                let has_no_end = |extent: &Term| match extent {
                    Term::Range(range) => range[1] == Some(Term::Star),
                    extent => *extent == Term::Star,
                };
                let is_vector = !is_range(written) && is_vector(written);
                if varying.is_some() && (is_vector || entity.shape.get(dimension).is_some_and(has_no_end)) {
                    return None;
                }
                subscripts.push(match () {
                    _ if varying.is_some() => Subscript::WHOLE,
                    _ if is_vector => Subscript::Vector(written.concat()),
                    _ if is_range(written) => Subscript::range(written),
                    _ => Subscript::Fixed(written.concat()),
                });
                let axis = Axis { position: Position { part: parts.len(), dimension }, varying };
                if is_range(written) || is_vector {
                    axes.push(axis);
                } else if axis.varying.is_some() {
                    later_axes.push(axis);
                }
            }
            outer_rank = reader.whole(&tokens[..=at.0 + list.map_or(0, |list| list.len() + 2)])?.rank;
            parts.push(Part { name: tokens[at.0].to_owned(), subscripts });
        }
        axes.extend(later_axes);
        Some(Elements { parts, axes, offset: 0 })
    }

    pub fn whole(array: &str, rank: usize) -> Elements {
        let axes = (0..rank).map(|dimension| Axis { position: Position { part: 0, dimension }, varying: None });
        let part = Part { name: array.to_owned(), subscripts: (0..rank).map(|_| Subscript::WHOLE).collect() };
        Elements { parts: vec![part], axes: axes.collect(), offset: 0 }
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    pub fn is_gathered(&self) -> bool {
        self.axes.iter().any(|axis| matches!(self.subscript(axis.position), Subscript::Vector(_)))
    }

    /// What chooses the argument from the copy, if that is not all of it.
    pub fn subscripts_of_copy(&self) -> Option<Vec<&str>> {
        let subscripts = self.axes.iter().map(|axis| axis.varying.as_deref().unwrap_or(":"));
        self.axes.iter().any(|axis| axis.varying.is_some()).then(|| subscripts.collect())
    }

    /// The lower bounds that those subscripts count from.
    pub fn lower_bounds(&self, section: &str) -> Vec<String> {
        let lower = |(number, axis): (usize, &Axis)| match axis.varying {
            Some(_) => format!("{section}%first({number}):"),
            None => "1:".to_owned(),
        };
        (1..).zip(&self.axes).map(lower).collect()
    }

    fn subscript(&self, Position { part, dimension }: Position) -> &Subscript {
        &self.parts[part].subscripts[dimension]
    }

    fn positions(&self) -> impl Iterator<Item = Position> {
        let of_part =
            |part: usize| (0..self.parts[part].subscripts.len()).map(move |dimension| Position { part, dimension });
        (0..self.parts.len()).flat_map(of_part)
    }

    /// Counted from 1.
    fn axis_at(&self, position: Position) -> usize {
        self.axes.iter().position(|axis| axis.position == position).map_or(0, |at| at + 1)
    }

    fn holder(Position { part, dimension }: Position) -> String {
        format!("acc2cu_at{}_{}", part + 1, dimension + 1)
    }

    /// The first `count` parts, with `along` as the subscript of each axis.
    fn path(&self, count: usize, along: &dyn Fn(usize) -> String) -> Vec<String> {
        let text = |(part, Part { name, subscripts }): (usize, &Part)| {
            let subscript = |(dimension, subscript): (usize, &Subscript)| {
                let position = Position { part, dimension };
                match subscript {
                    Subscript::Fixed(_) => Elements::holder(position),
                    Subscript::Range { .. } => along(self.axis_at(position)),
                    Subscript::Vector(_) => {
                        format!("{}({})", Elements::holder(position), along(self.axis_at(position)))
                    }
                }
            };
            let list: Vec<String> = subscripts.iter().enumerate().map(subscript).collect();
            if list.is_empty() { name.clone() } else { format!("{name}({})", list.join(", ")) }
        };
        self.parts[..count].iter().enumerate().map(text).collect()
    }

    /// Statements that evaluate each subscript once, and then make a `call` unless there are no elements. It gets
    /// the text of the first element, and that of a list of addresses: those of the first element and its neighbours,
    /// or with a vector subscript all.
    pub fn described(&self, section: &str, call: &dyn Fn(&str, &str) -> String) -> Vec<String> {
        let first = |axis: usize| format!("{section}%first({axis})");
        let (mut holders, mut given, mut own) = (Vec::new(), Vec::new(), Vec::new());
        for position in self.positions() {
            let (axis, holder) = (self.axis_at(position), Elements::holder(position));
            match self.subscript(position) {
                Subscript::Fixed(value) => holders.push(format!("{holder} => ({value}) + 0_8")),
                Subscript::Vector(values) => {
                    holders.push(format!("{holder} => ({values}) + 0_8"));
                    own.push(format!("{section}%last({axis}) = ubound({holder}, 1, 8)"));
                }
                Subscript::Range { first: start, last, step } => {
                    let array =
                        [self.path(position.part, &first), vec![self.parts[position.part].name.clone()]].concat();
                    for (field, value, inquiry) in [("first", start, "lbound"), ("last", last, "ubound")] {
                        let (list, value) = match value.is_empty() {
                            true => {
                                (&mut own, format!("{inquiry}({}, {}, 8)", array.join("%"), position.dimension + 1))
                            }
                            false => (&mut given, value.clone()),
                        };
                        list.push(format!("{section}%{field}({axis}) = {value}"));
                    }
                    given.extend((!step.is_empty()).then(|| format!("{section}%step({axis}) = {step}")));
                }
            }
        }
        let element = |along: &dyn Fn(usize) -> String| self.path(self.parts.len(), along).join("%");
        let offset = if self.offset == 0 { String::new() } else { format!(" + {}", self.offset) };
        let address = |along: &dyn Fn(usize) -> String| format!("loc({}){offset}", element(along));
        let (axes, counter) = (1..=self.rank(), |axis: usize| format!("acc2cu_element{axis}"));
        let addresses = if self.is_gathered() {
            own.insert(0, format!("integer(8) :: {}", Vec::from_iter(axes.clone().map(counter)).join(", ")));
            axes.fold(address(&counter), |inner, axis| {
                format!(
                    "({inner}, {} = {}, {section}%last({axis}), {section}%step({axis}))",
                    counter(axis),
                    first(axis)
                )
            })
        } else {
            let next = |moved: usize| {
                address(&|axis| if axis == moved { format!("{section}%next({axis})") } else { first(axis) })
            };
            Vec::from_iter((0..=self.rank()).map(next)).join(", ")
        };
        let call = call(&element(&first), &format!("[{addresses}]"));
        // The user's subscripts stay outside the block, since they may have other uses for these names.
        given.extend((!holders.is_empty()).then(|| format!("associate ({})", holders.join(", "))));
        given.extend(["block", "intrinsic lbound, loc, storage_size, ubound"].map(str::to_owned));
        given.extend(own);
        given
            .extend([format!("if (acc2cu_has_elements({section}, {}_4)) {call}", self.rank()), "end block".to_owned()]);
        given.extend((!holders.is_empty()).then(|| "end associate".to_owned()));
        given
    }
}
