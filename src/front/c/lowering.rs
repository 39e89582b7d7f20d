//! The state of lowering one C directive.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::objects::Object;
use super::program::Program;
use super::scopes::{Declared, name};
use crate::front::Environment;
use crate::front::builder::Builder;
use crate::front::directive::sites::Surroundings;
use crate::front::directive::{Directive, Kind, Subscript};
use crate::front::syntax::Node;
use crate::ir::{Label, Spelling, VarId, Vars};
use crate::options::Language;
use crate::report::diagnostic::{Diagnostic, Result, error};

/// The file being translated is program 0. The others of its command line are read if it calls into them.
pub struct Programs<'a> {
    pub main: &'a Program,
    others: OnceCell<Vec<Program>>,
}

impl<'a> Programs<'a> {
    pub fn new(main: &'a Program) -> Self {
        Programs { main, others: OnceCell::new() }
    }

    pub fn definition(&self, name: &str, environment: &Environment) -> Option<(usize, &Rc<Declared>)> {
        let others = self.others.get_or_init(|| {
            let paths = environment.companions().filter(|(_, language)| *language == Language::C);
            // Their own translation reports what is wrong with them.
            paths.filter_map(|(path, _)| Program::read(path, false, environment, &mut Vec::new()).ok()?).collect()
        });
        let exported = |(at, program): (usize, &'_ Program)| {
            program.scopes.definition(name).is_some_and(|found| !found.has("static")).then_some(at)
        };
        let at = others.iter().enumerate().find_map(exported)?;
        Some((at + 1, others[at].scopes.definition(name)?))
    }
}

pub struct Lowering<'a> {
    pub builder: Builder,
    pub programs: &'a Programs<'a>,
    pub environment: &'a Environment<'a>,
    /// Of the directive, in program 0.
    pub position: usize,
    /// The region's, then one for each call that is being inlined.
    pub frames: Vec<Frame>,
    /// By [`Object::key`].
    pub variables: HashMap<String, VarId>,
    /// What each local pointer points at, by its key.
    pub pointers: HashMap<String, Object>,
    /// Pointers that a clause gives a length, which counts above the one that a parameter is declared with.
    pub stated_lengths: Vec<String>,
    pub enumerator_values: HashMap<(usize, usize), i64>,
    pub local_count: usize,
    pub inlined_calls: usize,
}

#[derive(Default)]
pub struct Frame {
    pub program: usize,
    pub function: Option<Node>,
    /// Where the names in the current directive are looked up.
    pub directive_position: usize,
    pub locals: Vec<(Rc<Declared>, Object)>,
    pub labels: HashMap<String, Label>,
    pub break_to: Option<Label>,
    pub continue_to: Option<Label>,
    pub return_to: Option<Label>,
    pub result: Option<Object>,
}

impl Frame {
    pub fn new(program: usize, code: &Node, vars: &mut Vars) -> Frame {
        let mut labels = HashMap::new();
        code.walk(&mut |node| {
            labels.extend(
                node.field("label")
                    .filter(|_| node.kind == "labeled_statement")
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
        node: &Node,
        around: &Surroundings,
    ) -> Self {
        let construct = if let Kind::Compute(construct) = directive.kind { Some(construct) } else { None };
        let mut builder = Builder::new(directive.span, construct, spelling);
        let frames = vec![Frame::new(0, node, &mut builder.vars)];
        let named = around
            .data
            .iter()
            .copied()
            .chain([directive])
            .flat_map(|directive| &directive.clauses)
            .flat_map(|clause| &clause.variables);
        let stated =
            named.filter(|variable| matches!(variable.section.first(), Some(Subscript::Range { end: Some(_), .. })));
        let stated_lengths = stated.map(|variable| variable.designator.clone()).collect();
        let (variables, pointers, enumerator_values) = Default::default();
        Lowering {
            builder,
            programs,
            environment,
            position: node.position.start,
            frames,
            variables,
            pointers,
            stated_lengths,
            enumerator_values,
            local_count: 0,
            inlined_calls: 0,
        }
    }

    pub fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    /// The one that the current code stands in.
    pub fn program(&self) -> &'a Program {
        let others = self.programs.others.get().map_or(&[][..], Vec::as_slice);
        self.frame().program.checked_sub(1).map_or(self.programs.main, |at| &others[at])
    }

    /// Reads nodes of another program.
    pub fn in_program<T>(&mut self, program: usize, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let current = std::mem::replace(&mut self.frame_mut().program, program);
        let result = read(self);
        self.frame_mut().program = current;
        result
    }

    /// Reads nodes of the host code, where nothing of the region exists.
    pub fn in_site<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(Frame::default());
        let result = read(self);
        self.frames.pop();
        result
    }

    pub fn unreadable(&self, node: &Node) -> Box<Diagnostic> {
        let faulty = std::iter::successors(Some(node), |node| node.children.iter().find(|child| child.has_error))
            .last()
            .unwrap_or(node);
        error(self.program().span(faulty), "acc2cu cannot read this C")
            .help("check that the host compiler accepts it; if so, write it more plainly")
    }
}
