//! Lowers the C code and the clauses of one directive into the IR.

mod addresses;
mod bindings;
mod calls;
mod clauses;
mod expressions;
mod findings;
mod function_pointers;
mod generic;
mod globals;
mod heap;
mod initialisers;
mod instances;
mod layout;
mod library;
mod memory;
mod objects;
mod output;
mod pointers;
mod procedures;
mod region;
mod rows;
mod statements;
mod stores;
mod switch;
pub mod types;
mod unions;
mod variables;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::diagnostic::{Diagnostic, Result, error};
use crate::front::Environment;
use crate::front::builder::Builder;
use crate::front::c::resolve::program::Program;
use crate::front::c::resolve::routines::Programs;
use crate::front::c::resolve::scopes::Declared;
use crate::front::c::syntax::name;
use crate::front::directive::sites::Surroundings;
use crate::front::directive::{Directive, Kind as DirectiveKind, Subscript};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Label, Spelling, VarId, Vars};
use expressions::Value;
pub use findings::{ChangedPointers, Findings};
use objects::Object;

pub struct Lowering<'a> {
    pub builder: Builder,
    pub layouts: layout::Layouts,
    pub addresses: addresses::AddressUse,
    programs: &'a Programs<'a>,
    environment: &'a Environment<'a>,
    findings: Findings,
    /// Of the directive, in program 0.
    position: usize,
    /// The region's, then one for each function that is being lowered.
    frames: Vec<Frame>,
    instances: instances::Instances,
    variables: HashMap<variables::Key, VarId>,
    /// What each resolved pointer points at, by its [`Object::key`].
    pointers: HashMap<String, Object>,
    /// For the host's pointers that the region may leave as they are: the flag that says it has not, by the same key.
    watched: HashMap<String, VarId>,
    /// The pointers that a `deviceptr` clause names.
    device_pointers: Vec<String>,
    /// Pointers that a clause gives a length, which counts above the one that a parameter is declared with.
    stated_lengths: Vec<String>,
    enumerator_values: HashMap<Position, i64>,
    root_count: usize,
    /// The numbers of the roots that `malloc` has made.
    allocations: HashSet<usize>,
}

/// A place in one of the programs at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    program: usize,
    byte: usize,
}

#[derive(Default)]
struct Frame {
    program: usize,
    /// Where the names in the current directive are looked up.
    directive_position: usize,
    locals: HashMap<*const Declared, Value>,
    labels: HashMap<String, Label>,
    break_to: Option<Label>,
    continue_to: Option<Label>,
    return_to: Option<Label>,
    result: Option<Object>,
}

impl Frame {
    fn new(program: usize, code: &Node, vars: &mut Vars) -> Frame {
        let mut labels = HashMap::new();
        code.walk(&mut |node| {
            labels.extend(
                node.field(Field::Label)
                    .filter(|_| node.kind == Kind::LabeledStatement)
                    .map(|label| (name(label).to_owned(), vars.label())),
            )
        });
        Frame { program, labels, directive_position: code.position.start, ..Frame::default() }
    }
}

impl<'a> Lowering<'a> {
    pub fn new(
        programs: &'a Programs<'a>,
        environment: &'a Environment<'a>,
        spelling: Spelling,
        directive: &Directive,
        position: usize,
        around: &Surroundings,
    ) -> Self {
        let construct = if let DirectiveKind::Compute(construct) = directive.kind { Some(construct) } else { None };
        let holding = || around.data.iter().copied().chain([directive]);
        let declaring = programs.main.declarations_around(position);
        let on_device = holding().chain(declaring).flat_map(|directive| directive.variables("deviceptr"));
        let named = holding().flat_map(|directive| &directive.clauses).flat_map(|clause| &clause.variables);
        let stated =
            named.filter(|variable| matches!(variable.section.first(), Some(Subscript::Range { end: Some(_), .. })));
        Lowering {
            builder: Builder::new(directive.span, construct, spelling),
            layouts: Default::default(),
            addresses: Default::default(),
            programs,
            environment,
            findings: Findings::default(),
            position,
            frames: vec![Frame { directive_position: position, ..Frame::default() }],
            instances: Default::default(),
            variables: HashMap::new(),
            pointers: HashMap::new(),
            watched: HashMap::new(),
            device_pointers: on_device.map(|variable| variable.designator.clone()).collect(),
            stated_lengths: stated.map(|variable| variable.designator.clone()).collect(),
            enumerator_values: HashMap::new(),
            root_count: 0,
            allocations: HashSet::new(),
        }
    }

    fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    fn frame_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn bind(&mut self, declared: &Rc<Declared>, value: Value) {
        self.frame_mut().locals.insert(Rc::as_ptr(declared), value);
    }

    /// The one that the current code stands in.
    fn program(&self) -> &'a Program {
        self.programs.get(self.frame().program)
    }

    fn position_of(&self, node: &Node) -> Position {
        Position { program: self.frame().program, byte: node.position.start }
    }

    /// Reads nodes of another program.
    fn in_program<T>(&mut self, program: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        let current = std::mem::replace(&mut self.frame_mut().program, program);
        let result = read(self);
        self.frame_mut().program = current;
        result
    }

    /// Reads nodes of the host code, where nothing of the region exists.
    fn in_site<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(Frame::default());
        let result = read(self);
        self.frames.pop();
        result
    }

    fn part<'n>(&self, node: &'n Node, field: Field) -> Result<&'n Node> {
        node.field(field).ok_or_else(|| self.unreadable(node))
    }

    fn unreadable(&self, node: &Node) -> Box<Diagnostic> {
        let faulty = std::iter::successors(Some(node), |node| node.children.iter().find(|child| child.has_error))
            .last()
            .unwrap_or(node);
        let span = self.program().span(faulty);
        node.depth_fault(span).unwrap_or_else(|| {
            error(span, "acc2cu cannot read this C")
                .help("check that the host compiler accepts it; if so, write it more plainly")
        })
    }
}
