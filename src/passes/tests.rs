//! Each file of golden/passes holds the IR's text, and its snapshot shows what the pass that it is named after makes of that.

use super::inline::restore::Surroundings;
use super::*;
use crate::analysis::dependence::Nest;
use crate::analysis::verdict::Verdict;
use crate::ir::flow::Live;
use crate::ir::{StmtKind, calls, text, visit};

/// Runs the listed passes up to the named one. The host reads its arrays afterwards, and the scalar `total`.
fn listed(name: &str, body: &mut Vec<Stmt>, vars: &mut Vars) -> Option<Findings> {
    let up_to = |list: &'static [Pass]| Some(&list[..=list.iter().position(|pass| pass.name == name)?]);
    let (has_c_semantics, signed_overflow_wraps) = (true, name == "signed-wrap");
    let facts = Facts { is_region: true, has_c_semantics, signed_overflow_wraps, live: live(vars), ..Facts::default() };
    Some(run(up_to(CALLS).or(up_to(LOOPS))?, body, vars, &facts).expect("a result"))
}

fn live(vars: &Vars) -> VarSet {
    vars.ids()
        .filter(|&var| vars[var].host().is_some() && (vars[var].is_array() || vars[var].name == "total"))
        .collect()
}

/// A transformation of loops gets the first statement, and the first variable that is declared.
fn unlisted(name: &str, body: &mut Vec<Stmt>, vars: &mut Vars) {
    let (root, live, first) = (body[0].clone(), live(vars), VarId(0));
    let nest = |vars: &Vars| Nest::of(&root, vars, &[]);
    match name {
        "contract" => body[0] = contract::contract_arrays(&root, &VarSet::new(), vars).expect("a contraction"),
        "carried-scalars" => {
            let verdict = Verdict::of(root.as_for().expect("a loop"), &nest(vars), &live, vars);
            *body = carried_scalars::recompute(&root, &verdict, vars).expect("a freed loop");
        }
        "stale-reads" => {
            let scratch = [(first, own_copies::whole_if_small(&vars[first]).expect("bounds"))].into();
            let all_fresh = vars.local("all_fresh", Type::Bool);
            body[0] = stale_reads::inspector(&root, &scratch, all_fresh, vars).expect("an inspector");
        }
        "distribute" => {
            let loops = distribute::by_components(root.as_for().expect("a loop"), &nest(vars), &live, vars);
            *body = loops.into_iter().map(|counted| Stmt::counted(root.span, counted)).collect();
        }
        "extremes" => {
            let (counted, targets, private) = (root.as_for().expect("a loop"), [first].into(), VarSet::new());
            let held = extremes::Extremes {
                span: root.span,
                counted,
                targets,
                private,
                has_plain_inputs: true,
                may_spill: true,
            };
            *body = held.rewritten(vars).expect("a freed loop");
        }
        "fuse" => *body = vec![fuse::fuse(&body[0], &body[1], &live, vars).expect("a fused nest")],
        "in-memory" => _ = in_memory::leave_in_memory(body, first, vars),
        "interchange" => body[0] = interchange::hoist_parallel_loop(&root, &nest(vars), &live, vars).expect("a nest"),
        "promote" => *body = promote::promote_element(&root, &nest(vars), first, vars).expect("a promotion"),
        "recurrence" => *body = recurrence::carry_in_scalar(&root, &nest(vars), first, vars).expect("a recurrence"),
        "restore" => {
            let expansions = listed("inline", body, vars).expect("a pass").expansions;
            let named = |name: &str| vars.ids().filter(|&var| vars[var].name == name).collect();
            let (inputs, special) = (visit::reads(body), named("checked"));
            let inputs = inputs.into_iter().filter(|&var| vars[var].host().is_some()).collect();
            expansions.restore(body, &Surroundings { inputs, special, mapped: Vec::new() });
        }
        "temporaries" => {
            vars.temporaries = vars.ids().filter(|&var| vars[var].name.ends_with("_result")).collect();
            temporaries::remove(
                body,
                &VarSet::new(),
                &temporaries::pure_among(&calls::reached(body, vars), vars),
                vars,
            );
        }
        "own-copies" => {
            let nest = nest(vars);
            let verdict = Verdict::of(root.as_for().expect("a loop"), &nest, &live, vars);
            let copied = own_copies::give(&root, &nest, &verdict, &live, vars).expect("copies");
            *body = [copied.before, vec![Stmt::counted(root.span, copied.counted)], copied.after].concat();
        }
        "powers" => powers::multiply_out(body),
        "sequence" => sequence::remove_divisions(body, vars),
        "whole-parts" => whole_parts::avoid_conversions(body),
        "saturation" => {
            let verdict = Verdict::of(root.as_for().expect("a loop"), &nest(vars), &live, vars);
            *body = saturation::count_past_limit(&root, &verdict, vars).expect("a limit");
        }
        "list-ends" => {
            let mut appending = list_ends::Appending::of(&root, first, vars).expect("a counter");
            live.iter().for_each(|&array| _ = appending.keep_last_entry(array, vars));
            appending.decide_emptiness_at_start(vars).expect("a test");
            let (counted, [before, after]) = (appending.counted(), appending.surroundings());
            *body = [before, vec![Stmt::counted(root.span, counted)], after].concat();
        }
        "previous" => {
            let mut counted = root.as_for().expect("a loop").clone();
            let start = previous::recompute(&mut counted, first, &live, vars).expect("a value");
            *body = vec![start, Stmt::counted(root.span, counted)];
        }
        "sink" => body[0] = sink::into_inner_loops(&root, 2, &live, vars).expect("a perfect nest").nest,
        "skew" => body[0] = skew::by_diagonals(&root, 1, &live, vars).expect("diagonals"),
        "gather" => _ = gather::totals(body, &Live::new(live), &[], vars),
        "slide" => slide::windows(body, &Live::new(live), &[], vars),
        "unroll" => _ = promote::unroll::short_loops(body, &Live::new(live), &|_| true, vars),
        "phases" => {
            let counted = root.as_for().expect("a loop");
            let inner = visit::all(&counted.body).into_iter().filter_map(|stmt| Some(stmt.as_for()?.label));
            let treatments = inner.zip([phases::Treatment::Summed, phases::Treatment::Joined]).collect();
            let row = phases::Row { loops: vec![counted], body: &counted.body, totals: VarSet::new(), treatments };
            let phases::Phases { arrays, bodies } = row.cut(vars);
            let declarations = arrays.into_iter().map(|array| Stmt::new(root.span, StmtKind::Declare(array)));
            let nests = bodies.into_iter().map(|row| Stmt::counted(root.span, counted.around(row)));
            *body = declarations.chain(nests).collect();
            body.iter_mut().for_each(|nest| visit::relabel(std::slice::from_mut(nest), vars));
        }
        "simplify" => simplify::fold(body),
        "strides" => strides::fit(&mut [body], vars),
        _ => panic!("there is no pass `{name}`"),
    }
}

/// What follows a `_` in a file's name only tells it from the others.
#[test]
fn each_pass_gives_its_snapshot() {
    insta::glob!("../../golden/passes", "*.ir", |path| {
        let stem = path.file_stem().and_then(|stem| stem.to_str()).expect("a name");
        let name = stem.split('_').next().unwrap_or(stem);
        let (mut body, mut vars) = text::parse(&std::fs::read_to_string(path).expect("a text"));
        let before = text::print(&body, &vars);
        if listed(name, &mut body, &mut vars).is_none() {
            unlisted(name, &mut body, &mut vars);
        }
        assert_eq!(check::check(&body, &vars), Ok(()));
        let after = text::print(&body, &vars);
        assert_ne!(after, before, "{stem} shows nothing");
        insta::with_settings!({ snapshot_path => "../../golden/passes", snapshot_suffix => "", prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(stem, after);
        });
    });
}
