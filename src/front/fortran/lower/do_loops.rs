//! The kinds of `do` loop, and what a loop directive says of one.

use super::axes::{Bound, Value};
use super::outer::links;
use super::references::Reference;
use super::statements::no_loop;
use super::types::FType;
use super::{Lowering, copies, statements};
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

pub fn governed_loop(lowering: &mut Lowering, directive: &Directive, item: &Item) -> Result<Vec<Stmt>> {
    if !item.first().is_some_and(|first| first.keyword.is_loop()) {
        return Err(no_loop(directive));
    }
    let names = lowering.frames.top().construct_names.len();
    let (mut declarations, ()) = lowering.apart(|lowering| part_from_other_names(lowering, directive, item))?;
    let (mut stmts, ()) = lowering.apart(|lowering| statements::lower_item(lowering, item))?;
    loops::apply(lowering, directive, &mut stmts)?;
    lowering.frames.top_mut().construct_names.truncate(names);
    let used = visit::mentions(&stmts);
    declarations.retain(|stmt| !matches!(stmt.kind, StmtKind::Declare(var) if !used.contains(&var)));
    Ok([declarations, stmts].concat())
}

/// `private` concerns a name. Where an `associate` name or a dummy stands for a variable that the loop may know
/// by another name too, it gets a variable of its own. So does one that is reached by its address.
fn part_from_other_names(lowering: &mut Lowering, directive: &Directive, item: &Item) -> Result<()> {
    let header: Vec<&str> = item.first().into_iter().flat_map(Statement::names).collect();
    for name in directive.variables("private").map(|variable| variable.designator.as_str()) {
        if header.contains(&name) || tokens::name_length(name) < name.len() {
            continue;
        }
        let Ok((_, Some(shared))) = lowering.apart(|lowering| lowering.reference(&Term::Name(name.to_owned()))) else {
            continue;
        };
        let frame = lowering.frames.top();
        let dummies = frame.variables().filter(|(symbol, _)| symbol.entity.name != name).map(|(_, bound)| bound);
        let others = dummies.chain(frame.construct_names.iter().map(|given| &given.variable));
        let has_other_name =
            Vec::from_iter(others.map(Reference::key)).contains(&shared.key()) && shared.pointer.is_none();
        if (has_other_name || links::is_linked_value(&lowering.site, &shared)) && lowering.extents(&shared).is_ok() {
            hide_with_own(lowering, name, &shared)?;
        }
    }
    Ok(())
}

/// From here on `name` means a new variable of the type and the bounds of `model`.
fn hide_with_own(lowering: &mut Lowering, name: &str, model: &Reference) -> Result<Reference> {
    lowering.extents(model)?;
    let own = lowering.declare(name, model.ty.clone(), model.bounds.iter().cloned().map(Bound::clamped).collect())?;
    lowering.frames.top_mut().give_name(name, own.clone());
    Ok(own)
}

pub fn loop_construct(lowering: &mut Lowering, construct: &Construct, exit: Label, cycle: Label) -> Result<()> {
    let (Arm { opening, body: items }, span) = (&construct.arms[0], lowering.builder.span);
    let body = |lowering: &mut Lowering| lowering.body(items).map(|body| jumps::block(span, cycle, body));
    let stmts = match opening.keyword {
        Keyword::DoConcurrent => {
            let (mut loops, mask) = concurrent_header(lowering, opening)?;
            let own = locality_variables(lowering, opening)?;
            let body = [own, body(lowering)?].concat();
            let written = visit::writes(&body);
            for counted in &mut loops {
                lowering.read_once(&mut counted.first, "first", &written);
                lowering.read_once(&mut counted.bound, "last", &written);
                lowering.read_once(&mut counted.step, "step", &written);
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
            let index = lowering.variable(&control[0])?;
            let index = Some(lowering.place(&index)?)
                .filter(|place| place.subscripts.is_empty() && lowering.builder.vars[place.var].ty.is_int());
            let index = index.ok_or_else(|| unsupported(span, "a loop whose index is not an integer variable"))?.var;
            let mut counted = For { label: exit, ..counted_loop(lowering, index, &control[1..])? };
            lowering.frames.top_mut().constructs.last_mut().into_iter().for_each(|open| open.index = Some(index));
            counted.body = body(lowering)?;
            // Fortran fixes the number of iterations at the start.
            let mut written = visit::writes(&counted.body);
            if !written.insert(index) {
                return Err(error(span, "this loop's body changes its index"));
            }
            let name = lowering.builder.vars[index].name.clone();
            lowering.read_once(&mut counted.bound, &format!("{name}_last"), &written);
            lowering.read_once(&mut counted.step, &format!("{name}_step"), &written);
            vec![Stmt::counted(span, counted)]
        }
        _ => {
            let (before_test, test) = lowering.apart(|lowering| {
                if opening.rest.is_empty() {
                    Ok(Expr::bool(true))
                } else {
                    statements::scalar_condition(lowering, opening)
                }
            })?;
            Loop { span, label: exit, start: Vec::new(), before_test, test, body: body(lowering)? }
                .lower(&mut lowering.builder.vars)
        }
    };
    lowering.builder.stmts.extend(stmts);
    Ok(())
}

/// A loop without a body. `control` is its first value, its bound and perhaps its step.
fn counted_loop(lowering: &mut Lowering, index: VarId, control: &[Term]) -> Result<For> {
    let ty = lowering.builder.vars[index].ty;
    let control = control.iter().map(|term| Ok(lowering.scalar(term)?.to(ty))).collect::<Result<Vec<_>>>()?;
    let step = control.get(2).cloned().unwrap_or(Expr::literal(1, ty));
    if step.constant() == Some(0) {
        return Err(error(lowering.builder.span, "this loop's step is zero"));
    }
    let rising = step.constant().map(|step| step > 0);
    Ok(For {
        step,
        rising,
        ..For::counting(lowering.builder.vars.label(), index, control[0].clone(), control[1].clone(), Vec::new())
    })
}

/// An index that exists only inside a construct, with the `stated` type or else the one that its name has outside.
pub fn construct_index(lowering: &mut Lowering, name: &str, stated: Option<Type>) -> Result<VarId> {
    let outside = lowering
        .symbol(name)
        .ok()
        .flatten()
        .and_then(|symbol| lowering.symbol_type(&symbol).ok()?.value())
        .filter(|ty| ty.is_int());
    let ty = FType::Number(stated.or(outside).unwrap_or(lowering.default_integer()));
    let index = lowering.apart(|lowering| lowering.declare(name, ty, Vec::new()))?.1;
    lowering.frames.top_mut().give_name(name, index.clone());
    lowering.var(&index)
}

/// The loops of a `forall` or a `do concurrent`, and its mask for one iteration.
pub fn concurrent_header(lowering: &mut Lowering, statement: &Statement) -> Result<(Vec<For>, Value)> {
    let header = statement
        .tree()?
        .find(&|node| node.kind == NodeKind::ConcurrentHeader)
        .ok_or_else(|| statement.unreadable())?;
    let stated = header
        .field(Field::Type)
        .and_then(crate::front::fortran::syntax::terms::TypeName::of)
        .map(|ty| lowering.named_type(&ty))
        .transpose()?
        .and_then(|ty| ty.value());
    let mut loops = Vec::new();
    for control in header.named().filter(|child| child.kind == NodeKind::ConcurrentControl) {
        let terms = Term::all(control.named()).ok_or_else(|| statement.unreadable())?;
        let index = construct_index(lowering, terms[0].root().unwrap_or_default(), stated)?;
        let mut counted = counted_loop(lowering, index, &terms[1..])?;
        if counted.control_reads().contains(&index) {
            let name = &lowering.builder.vars[index].name;
            let message = format!("the bounds of the index `{name}` use `{name}` itself");
            return Err(error(statement.span(), message).help("give the index another name"));
        }
        for control in
            [&mut counted.first, &mut counted.bound, &mut counted.step].into_iter().filter(|control| control.has_load())
        {
            *control = lowering.builder.snapshot("bound", control.clone());
        }
        loops.push(counted);
    }
    let mask = header
        .loose()
        .find(|child| child.kind != NodeKind::ConcurrentControl)
        .map(|mask| mask.named().next().and_then(Term::of).ok_or_else(|| statement.unreadable()))
        .transpose()?;
    let (before, mask) = lowering.apart(|lowering| mask.map_or(Ok(Expr::bool(true)), |mask| lowering.scalar(&mask)))?;
    Ok((loops, Value { extents: Vec::new(), before, element: mask.to(Type::Bool) }))
}

/// Gives each iteration its own `local` and `local_init` variables. Returns the statements that make them.
fn locality_variables(lowering: &mut Lowering, statement: &Statement) -> Result<Vec<Stmt>> {
    let mut lists = Vec::new();
    statement.tree()?.walk(&mut |node| {
        lists.extend((node.kind == NodeKind::ConcurrentLocality && node.text().starts_with("local")).then_some(node))
    });
    let own = |lowering: &mut Lowering, name: String, is_initialised: bool| {
        let outer = lowering.variable(&Term::Name(name.clone()))?;
        let local = hide_with_own(lowering, &name, &outer)?;
        if is_initialised { copies::copy_parts(lowering, &local, &outer, None) } else { Ok(()) }
    };
    let mut listed = lists
        .iter()
        .flat_map(|list| list.named().map(|variable| (name(variable), list.text().starts_with("local_init"))));
    Ok(lowering.apart(|lowering| listed.try_for_each(|(name, is_initialised)| own(lowering, name, is_initialised)))?.0)
}
