//! The dependence graphs of a file's loop nests, in Graphviz's DOT language.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use crate::analysis::dependence::{Kind, Nest};
use crate::ir::print::Printer;
use crate::ir::{Effect, SiteKind, Stmt, StmtKind, Unit, visit};
use crate::source::Sources;

/// A cluster for each outermost loop. An edge that a loop carries is red.
pub fn dot(unit: &Unit, sources: &Sources) -> String {
    let mut text =
        format!("digraph {} {{\n  node [shape=box];\n", quoted(&sources.path(Sources::MAIN).display().to_string()));
    let mut number = 0;
    for site in &unit.sites {
        let SiteKind::Compute(region) = &site.kind else { continue };
        for root in outermost_loops(&region.body) {
            number += 1;
            let label = quoted(&format!("{}, loop at line {}", site.procedure, root.span.line));
            let lines = cluster(root, number, Printer { vars: &site.vars, spelling: unit.spelling });
            text += &format!(
                "  subgraph cluster_{number} {{\n    label={label};\n{}  }}\n",
                lines.iter().map(|line| format!("    {line};\n")).collect::<String>()
            );
        }
    }
    text + "}\n"
}

fn outermost_loops(stmts: &[Stmt]) -> Vec<&Stmt> {
    stmts
        .iter()
        .flat_map(|stmt| {
            if stmt.as_for().is_some() {
                vec![stmt]
            } else {
                stmt.bodies().into_iter().flat_map(outermost_loops).collect()
            }
        })
        .collect()
}

fn cluster(root: &Stmt, number: usize, printer: Printer) -> Vec<String> {
    let (nest, stmts) = (Nest::of(root, printer.vars, &[]), visit::all(root.alone()));
    let node = |at: usize| {
        let what = match &stmts[at].kind {
            StmtKind::Assign(place, value) => {
                format!("{} = {}", printer.element(place.var, &place.subscripts), printer.expr(value))
            }
            _ => {
                let callee = stmts[at].as_effect().and_then(Effect::procedure).map(|callee| &printer.vars[callee]);
                let shown = stmts[at].exprs().into_iter().take(callee.map_or(usize::MAX, |it| it.written_parameters));
                let operands = shown.map(|expr| printer.expr(expr)).collect::<Vec<_>>().join(", ");
                callee.map_or(operands.clone(), |callee| format!("{}({operands})", callee.name))
            }
        };
        format!("s{number}_{at} [label={}]", quoted(&format!("{}: {what}", stmts[at].span.line)))
    };
    let dependences = nest.dependences();
    let edges = dependences.iter().map(|dependence| {
        let kind = match dependence.kind {
            Kind::Flow => "flow",
            Kind::Anti => "anti",
            Kind::Output => "output",
        };
        let carrier = stmts.iter().find(|stmt| stmt.label().is_some() && stmt.label() == dependence.carrier);
        let carried = carrier.map(|carrier| format!(", carried by line {}", carrier.span.line)).unwrap_or_default();
        let distance =
            dependence.conflict.distance.map(|distance| format!(", distance {distance}")).unwrap_or_default();
        let signs = |possible: &[Ordering]| {
            if possible.len() == 3 {
                "*".to_owned()
            } else {
                possible.iter().map(|&order| ["<", "=", ">"][(order as i8 + 1) as usize]).collect()
            }
        };
        let directions: Vec<String> = nest.directions(dependence).iter().map(|(_, possible)| signs(possible)).collect();
        let label = quoted(&format!(
            "{kind} {} ({}){carried}{distance}",
            printer.name(nest.array(dependence)),
            directions.join(", ")
        ));
        let style = [
            (carrier.is_some(), ", color=red"),
            (carrier.is_some() && !dependence.conflict.is_certain, ", style=dashed"),
        ];
        let style: String = style.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect();
        let [from, to] = [dependence.source, dependence.sink].map(|access| nest.accesses.all[access].statement);
        format!("s{number}_{from} -> s{number}_{to} [label={label}{style}]")
    });
    let touching: BTreeSet<usize> = nest.accesses.all.iter().map(|access| access.statement).collect();
    touching.into_iter().map(node).chain(edges.collect::<BTreeSet<_>>()).collect()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
