//! Lowers the C code and the clauses of one directive into the IR.

mod calls;
mod clauses;
mod expressions;
mod globals;
mod library;
mod objects;
mod output;
mod rows;
mod statements;
pub mod types;

use std::collections::HashMap;
use std::rc::Rc;

use crate::diagnostic::{Diagnostic, Result, error};
use crate::front::Environment;
use crate::front::builder::Builder;
use crate::front::c::resolve::program::Program;
use crate::front::c::resolve::routines::Programs;
use crate::front::c::resolve::scopes::{Declared, name};
use crate::front::directive::sites::Surroundings;
use crate::front::directive::{Directive, Kind as DirectiveKind, Subscript};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Aliasing, Label, Spelling, VarId, Vars};
use objects::Object;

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
    pub parameter_aliasing: HashMap<String, Aliasing>,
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
        code: Option<&Node>,
        around: &Surroundings,
    ) -> Self {
        let construct = if let DirectiveKind::Compute(construct) = directive.kind { Some(construct) } else { None };
        let mut builder = Builder::new(directive.span, construct, spelling);
        let frames = vec![Frame {
            directive_position: position,
            ..code.map(|code| Frame::new(0, code, &mut builder.vars)).unwrap_or_default()
        }];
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
        let (variables, pointers, parameter_aliasing, enumerator_values) = Default::default();
        Lowering {
            builder,
            programs,
            environment,
            position,
            frames,
            variables,
            pointers,
            stated_lengths,
            parameter_aliasing,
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
        self.programs.get(self.frame().program)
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
        let span = self.program().span(faulty);
        node.depth_fault(span).unwrap_or_else(|| {
            error(span, "acc2cu cannot read this C")
                .help("check that the host compiler accepts it; if so, write it more plainly")
        })
    }
}
