//! The variables and procedures of a nest, in the ways that each language may declare them.

use super::super::Generator;
use super::super::types::Type;
use super::notation::Notation;
use super::{Nest, Size, plus};
use crate::source::{Slot, indented};

const INDICES: [&str; 8] = ["i", "j", "k", "l", "e", "e1", "e2", "e3"];

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// With constant bounds.
    Declared,
    Allocated,
    /// Allocated with one dimension, so the subscripts are multiplied out.
    Flat,
    /// It holds nothing that matters before or after an iteration.
    Scratch,
}

#[derive(Clone)]
pub struct Array {
    pub name: &'static str,
    ty: Type,
    /// The last walks along memory.
    extents: Vec<Size>,
    pub layout: Layout,
}

pub fn declare_indices(g: &mut Generator) {
    for index in INDICES.iter().filter(|_| !g.is_c()).collect::<Vec<_>>() {
        g.declare_local(index, format!("integer :: {index}"));
    }
    g.declare_local("checksum", g.either("double checksum;", "real(8) :: checksum").to_owned());
}

impl Array {
    fn stored_extents(&self) -> Vec<Size> {
        match self.layout {
            Layout::Flat => self.extents.iter().cloned().reduce(|all, next| all.times(&next)).into_iter().collect(),
            Layout::Declared => self.extents.iter().map(|extent| super::constant(extent.value.max(1))).collect(),
            _ => self.extents.clone(),
        }
    }

    pub fn element(&self, subscripts: &[String], nest: &Nest) -> String {
        let Some((last, rows)) = subscripts.split_last().filter(|_| self.layout == Layout::Flat) else {
            return nest.g.subscripted(self.name, subscripts);
        };
        let is_word = |text: &str| text.chars().all(|letter| letter.is_alphanumeric());
        let grouped = |text: String| if is_word(&text) { text } else { format!("({text})") };
        let offset = rows.iter().zip(&self.extents[1..]).fold(String::new(), |before, (at, extent)| {
            format!("{} * {} + ", grouped(before + &plus(at, -nest.base)), grouped(extent.text.clone()))
        });
        nest.g.subscripted(self.name, &[offset + last])
    }

    fn bounds(&self, nest: &Nest) -> Vec<String> {
        let bounds = |extent: &Size| match nest.g.is_c() {
            true => extent.text.clone(),
            false => format!("{}:{}", nest.base, extent.plus(nest.base - 1)),
        };
        self.stored_extents().iter().map(bounds).collect()
    }

    /// For a data clause.
    pub fn section(&self, nest: &Nest) -> Option<String> {
        let is_pointer = nest.g.is_c() && self.layout != Layout::Declared;
        let section = if is_pointer { format!("[0:{}]", self.stored_extents()[0]) } else { String::new() };
        (self.layout != Layout::Scratch).then(|| format!("{}{section}", self.name))
    }

    /// `statement` gets an element, and a number for its place.
    fn for_each(&self, nest: &Nest, statement: impl Fn(&str, &str) -> String) -> String {
        if self.layout == Layout::Scratch {
            return String::new();
        }
        let counters = &INDICES[5..5 + self.extents.len()];
        let heads = counters.iter().zip(&self.extents).map(|(at, size)| format!("for {at} = {}\n", nest.all(size)));
        let place = counters.iter().zip([1, 521, 97]).map(|(at, weight)| format!("{weight} * {at}"));
        let element = format!("{}[{}]", self.name, counters.join(", "));
        let body = statement(&element, &place.collect::<Vec<_>>().join(" + "));
        format!("{}{body}\n{}", heads.collect::<String>(), "end\n".repeat(counters.len()))
    }

    pub fn fill(&self, nest: &mut Nest) -> String {
        let seed = nest.g.between(0, 59);
        self.for_each(nest, |element, place| format!("{element} = bounded({place}, {seed}, -9, 9)"))
    }

    pub fn show(&self, nest: &Nest) -> String {
        let sum = self.for_each(nest, |element, place| format!("checksum = checksum + {element} * (1 + rem({place}))"));
        if sum.is_empty() {
            sum
        } else {
            format!("checksum = 0\n{sum}call show_real(\"{}\", 0, checksum)\n", self.name)
        }
    }

    fn declaration(&self, nest: &Nest) -> Vec<(Slot, String)> {
        let (g, name, ty, bounds) = (&*nest.g, self.name, self.ty.name(nest.g.language), self.bounds(nest));
        let shaped = g.subscripted(name, &bounds);
        match (self.layout, g.is_c()) {
            (Layout::Declared, true) => vec![(Slot::Local, format!("static {ty} {shaped};"))],
            (Layout::Declared, false) => vec![(Slot::Local, format!("{ty}, save :: {shaped}"))],
            (Layout::Scratch, true) => vec![(Slot::Local, format!("{ty} {shaped};"))],
            (Layout::Scratch, false) => vec![(Slot::Local, format!("{ty} :: {shaped}"))],
            (_, true) => {
                let pointer = g.subscripted(&format!("(*{name})"), &bounds[1..]);
                let definition = format!("{ty} {pointer} = malloc(({}) * sizeof *{name});", bounds[0]);
                vec![(Slot::Local, definition), (Slot::Teardown, format!("free({name});"))]
            }
            (_, false) => {
                let deferred = g.subscripted(name, &vec![":".to_owned(); bounds.len()]);
                vec![
                    (Slot::Local, format!("{ty}, allocatable :: {deferred}")),
                    (Slot::Setup, format!("allocate({shaped})")),
                ]
            }
        }
    }
}

impl Nest<'_> {
    /// An integer that only the run knows.
    pub(super) fn argument(&mut self, name: &str, value: i128) -> Size {
        let parameter = self.g.either(format!("int {name}"), name.to_owned());
        let mut pieces = vec![(Slot::Parameter, parameter), (Slot::Argument, value.to_string())];
        pieces.extend((!self.g.is_c()).then(|| (Slot::Local, format!("integer, intent(in) :: {name}"))));
        self.g.declare(name, pieces);
        Size { text: name.to_owned(), value }
    }

    pub(super) fn add_array(&mut self, name: &'static str, ty: Type, extents: &[&Size], layout: Layout) {
        let array = Array { name, ty, extents: extents.iter().copied().cloned().collect(), layout };
        let pieces = array.declaration(self);
        self.g.declare(name, pieces);
        self.arrays.push(array);
    }

    /// They share a layout, as the arrays of one program tend to.
    pub(super) fn arrays(&mut self, names: &[&'static str], extents: &[&Size]) {
        let earlier = self.arrays.iter().map(|array| array.layout).find(|&layout| layout != Layout::Scratch);
        let layout = earlier.unwrap_or_else(|| self.g.pick(&[Layout::Declared, Layout::Allocated, Layout::Flat]));
        names.iter().for_each(|name| self.add_array(name, self.ty, extents, layout));
    }

    pub(super) fn scalar(&mut self, name: &'static str, ty: Type) {
        let ty = ty.name(self.g.language);
        self.g.declare_local(name, self.g.either(format!("{ty} {name};"), format!("{ty} :: {name}")));
    }

    /// A scalar that has a value before the nest, and is printed afterwards.
    pub(super) fn result(&mut self, name: &'static str, ty: Type, first: i128) {
        self.scalar(name, ty);
        self.setup += &format!("{name} = {first}\n");
        self.results.push(name);
    }

    pub(super) fn shown_results(&self) -> String {
        let show = |name| format!("checksum = {name}\ncall show_real(\"{name}\", 0, checksum)\n");
        self.results.iter().map(show).collect()
    }

    /// Defines a procedure `(length, x, w)`, where `length` is an integer, `x` a number and `w` an array. It has an
    /// array `own` of that length, if its body names one. Returns its name.
    pub(super) fn procedure(&mut self, body: &str) -> String {
        let (name, ty, base) = (self.g.global_name("helper"), self.ty.name(self.g.language), self.base);
        let (body, routine) = (indented(&Notation::plain(self, body)), self.g.directive("routine seq"));
        let own = |text: String| if crate::source::mentions(&body, "own") { text } else { String::new() };
        let text = match self.g.is_c() {
            true => {
                let own = own(format!("  {ty} own[length];\n"));
                format!("{routine}static void {name}(int length, {ty} x, {ty} *w) {{\n{own}{body}}}")
            }
            false => {
                let own = own(format!("  {ty} :: own({base}:{})\n", plus("length", base - 1)));
                format!(
                    "pure subroutine {name}(length, x, w)\n{routine}  integer, value :: length\n  {ty}, value :: x\n  \
                     {ty}, intent(inout) :: w({base}:*)\n  integer :: l\n{own}{body}end subroutine"
                )
            }
        };
        self.g.declare(&name, [(Slot::Procedure, text)]);
        name
    }
}
