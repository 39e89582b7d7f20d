//! The kinds of `do` loop, and what a loop directive says of one.

use super::Lowering;
use super::axes::{Bound, Value};
use super::references::Reference;
use super::statements::no_loop;
use super::types::FType;
use crate::diagnostic::{Result, error, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::control::Loop;
use crate::front::directive::{Directive, loops};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Arm, Construct, Item};
use crate::front::fortran::syntax::terms::{Term, name};
use crate::front::fortran::syntax::tokens;
use crate::front::fortran::syntax::words::Keyword;
use crate::front::syntax::fortran::{Field, Kind as NodeKind};
use crate::ir::{Expr, For, Label, Order, Stmt, StmtKind, Type, VarId, structure as jumps, visit};

impl Lowering<'_> {
    pub(super) fn governed_loop(&mut self, directive: &Directive, item: &Item) -> Result<Vec<Stmt>> {
        if !item.first().is_some_and(|first| first.keyword.is_loop()) {
            return Err(no_loop(directive));
        }
        let names = self.frames.top().construct_names.len();
        let (mut declarations, ()) = self.apart(|lowering| lowering.part_from_other_names(directive, item))?;
        let (mut stmts, ()) = self.apart(|lowering| lowering.item(item))?;
        loops::apply(self, directive, &mut stmts)?;
        self.frames.top_mut().construct_names.truncate(names);
        let used = visit::mentions(&stmts);
        declarations.retain(|stmt| !matches!(stmt.kind, StmtKind::Declare(var) if !used.contains(&var)));
        Ok([declarations, stmts].concat())
    }

    /// `private` concerns a name. Where an `associate` name or a dummy stands for a variable that the loop may know
    /// by another name too, it gets a variable of its own. So does one that is reached by its address.
    fn part_from_other_names(&mut self, directive: &Directive, item: &Item) -> Result<()> {
        let header: Vec<&str> = item.first().into_iter().flat_map(Statement::names).collect();
        for name in directive.variables("private").map(|variable| variable.designator.as_str()) {
            if header.contains(&name) || tokens::name_length(name) < name.len() {
                continue;
            }
            let Ok((_, Some(shared))) = self.apart(|lowering| lowering.reference(&Term::Name(name.to_owned()))) else {
                continue;
            };
            let frame = self.frames.top();
            let dummies = frame.variables().filter(|(symbol, _)| symbol.entity.name != name).map(|(_, bound)| bound);
            let others = dummies.chain(frame.construct_names.iter().map(|given| &given.variable));
            let has_other_name =
                Vec::from_iter(others.map(Reference::key)).contains(&shared.key()) && shared.pointer.is_none();
            if (has_other_name || self.is_linked_value(&shared)) && self.extents(&shared).is_ok() {
                self.hide_with_own(name, &shared)?;
            }
        }
        Ok(())
    }

    /// From here on `name` means a new variable of the type and the bounds of `model`.
    fn hide_with_own(&mut self, name: &str, model: &Reference) -> Result<Reference> {
        self.extents(model)?;
        let own = self.declare(name, model.ty.clone(), model.bounds.iter().cloned().map(Bound::clamped).collect())?;
        self.frames.top_mut().give_name(name, own.clone());
        Ok(own)
    }

    pub(super) fn repeated(&mut self, construct: &Construct, exit: Label, cycle: Label) -> Result<()> {
        let (Arm { opening, body: items }, span) = (&construct.arms[0], self.builder.span);
        let body = |lowering: &mut Self| lowering.body(items).map(|body| jumps::block(span, cycle, body));
        let stmts = match opening.keyword {
            Keyword::DoConcurrent => {
                let (mut loops, mask) = self.concurrent_header(opening)?;
                let own = self.localities(opening)?;
                let body = [own, body(self)?].concat();
                let written = visit::writes(&body);
                for counted in &mut loops {
                    self.read_once(&mut counted.first, "first", &written);
                    self.read_once(&mut counted.bound, "last", &written);
                    self.read_once(&mut counted.step, "step", &written);
                }
                let body = mask.governing(span, body);
                loops.into_iter().rfold(body, |body, mut counted| {
                    counted.hints.order = Order::Independent;
                    vec![Stmt::counted(span, For { body, ..counted })]
                })
            }
            Keyword::Do if !opening.rest.is_empty() => {
                let control = opening
                    .tree()?
                    .find(&|node| node.kind == NodeKind::LoopControlExpression)
                    .and_then(|control| Term::all(control.named()))
                    .ok_or_else(|| opening.unreadable())?;
                let index = self.variable(&control[0])?;
                let index = Some(self.place(&index)?)
                    .filter(|place| place.subscripts.is_empty() && self.builder.vars[place.var].ty.is_int());
                let index =
                    index.ok_or_else(|| unsupported(span, "a loop whose index is not an integer variable"))?.var;
                let mut counted = For { label: exit, ..self.counted(index, &control[1..])? };
                self.frames.top_mut().constructs.last_mut().into_iter().for_each(|open| open.index = Some(index));
                counted.body = body(self)?;
                // Fortran fixes the number of iterations at the start.
                let mut written = visit::writes(&counted.body);
                if !written.insert(index) {
                    return Err(error(span, "this loop's body changes its index"));
                }
                let name = self.builder.vars[index].name.clone();
                self.read_once(&mut counted.bound, &format!("{name}_last"), &written);
                self.read_once(&mut counted.step, &format!("{name}_step"), &written);
                vec![Stmt::counted(span, counted)]
            }
            _ => {
                let (before_test, test) = self.apart(|lowering| {
                    if opening.rest.is_empty() { Ok(Expr::bool(true)) } else { lowering.scalar_condition(opening) }
                })?;
                Loop { span, label: exit, start: Vec::new(), before_test, test, body: body(self)? }
                    .lower(&mut self.builder.vars)
            }
        };
        self.builder.stmts.extend(stmts);
        Ok(())
    }

    /// A loop without a body. `control` is its first value, its bound and perhaps its step.
    fn counted(&mut self, index: VarId, control: &[Term]) -> Result<For> {
        let ty = self.builder.vars[index].ty;
        let control = control.iter().map(|term| Ok(self.scalar(term)?.to(ty))).collect::<Result<Vec<_>>>()?;
        let step = control.get(2).cloned().unwrap_or(Expr::literal(1, ty));
        if step.constant() == Some(0) {
            return Err(error(self.builder.span, "this loop's step is zero"));
        }
        let rising = step.constant().map(|step| step > 0);
        Ok(For {
            step,
            rising,
            ..For::counting(self.builder.vars.label(), index, control[0].clone(), control[1].clone(), Vec::new())
        })
    }

    /// An index that exists only inside a construct, with the `stated` type or else the one that its name has outside.
    pub(super) fn construct_index(&mut self, name: &str, stated: Option<Type>) -> Result<VarId> {
        let outside = self
            .symbol(name)
            .ok()
            .flatten()
            .and_then(|symbol| self.symbol_type(&symbol).ok()?.value())
            .filter(|ty| ty.is_int());
        let ty = FType::Number(stated.or(outside).unwrap_or(self.default_integer()));
        let index = self.apart(|lowering| lowering.declare(name, ty, Vec::new()))?.1;
        self.frames.top_mut().give_name(name, index.clone());
        self.var(&index)
    }

    /// The loops of a `forall` or a `do concurrent`, and its mask for one iteration.
    pub(super) fn concurrent_header(&mut self, statement: &Statement) -> Result<(Vec<For>, Value)> {
        let header = statement
            .tree()?
            .find(&|node| node.kind == NodeKind::ConcurrentHeader)
            .ok_or_else(|| statement.unreadable())?;
        let stated = header
            .field(Field::Type)
            .and_then(crate::front::fortran::syntax::terms::TypeName::of)
            .map(|ty| self.named_type(&ty))
            .transpose()?
            .and_then(|ty| ty.value());
        let mut loops = Vec::new();
        for control in header.named().filter(|child| child.kind == NodeKind::ConcurrentControl) {
            let terms = Term::all(control.named()).ok_or_else(|| statement.unreadable())?;
            let index = self.construct_index(terms[0].root().unwrap_or_default(), stated)?;
            let mut counted = self.counted(index, &terms[1..])?;
            if counted.control_reads().contains(&index) {
                let name = &self.builder.vars[index].name;
                let message = format!("the bounds of the index `{name}` use `{name}` itself");
                return Err(error(statement.span(), message).help("give the index another name"));
            }
            for control in [&mut counted.first, &mut counted.bound, &mut counted.step]
                .into_iter()
                .filter(|control| control.has_load())
            {
                *control = self.builder.snapshot("bound", control.clone());
            }
            loops.push(counted);
        }
        let mask = header
            .loose()
            .find(|child| child.kind != NodeKind::ConcurrentControl)
            .map(|mask| mask.named().next().and_then(Term::of).ok_or_else(|| statement.unreadable()))
            .transpose()?;
        let (before, mask) = self.apart(|lowering| mask.map_or(Ok(Expr::bool(true)), |mask| lowering.scalar(&mask)))?;
        Ok((loops, Value { extents: Vec::new(), before, element: mask.to(Type::Bool) }))
    }

    /// Gives each iteration its own `local` and `local_init` variables. Returns the statements that make them.
    fn localities(&mut self, statement: &Statement) -> Result<Vec<Stmt>> {
        let mut lists = Vec::new();
        statement.tree()?.walk(&mut |node| {
            lists
                .extend((node.kind == NodeKind::ConcurrentLocality && node.text().starts_with("local")).then_some(node))
        });
        let own = |lowering: &mut Self, name: String, is_initialised: bool| {
            let outer = lowering.variable(&Term::Name(name.clone()))?;
            let local = lowering.hide_with_own(&name, &outer)?;
            if is_initialised { lowering.copy_parts(&local, &outer, None) } else { Ok(()) }
        };
        let mut listed = lists
            .iter()
            .flat_map(|list| list.named().map(|variable| (name(variable), list.text().starts_with("local_init"))));
        Ok(self.apart(|lowering| listed.try_for_each(|(name, is_initialised)| own(lowering, name, is_initialised)))?.0)
    }
}
