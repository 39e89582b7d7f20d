//! The passes for statements whose schedule has been chosen, in their order. [`strides`] makes calls agree with the
//! arrays' final layouts, [`sequence`], [`powers`] and [`whole_parts`] save slow operations, and the others change only
//! how the code reads.

use super::{powers, sequence, simplify, strides, temporaries, whole_parts};
use crate::ir::flow::Flow;
use crate::ir::{Stmt, VarSet, Vars, calls};

/// `pieces` are those of all the launcher's kernels.
pub fn run(launcher: &mut Vec<Stmt>, mut pieces: Vec<&mut Vec<Stmt>>, vars: &mut Vars) {
    let mut bodies: Vec<&mut Vec<Stmt>> = pieces.iter_mut().map(|piece| &mut **piece).chain([launcher]).collect();
    bodies.iter_mut().for_each(|body| sequence::remove_divisions(body, vars));
    bodies.iter_mut().for_each(|body| simplify::fold(body));
    strides::fit(&mut bodies, vars);

    let reached = calls::reached_from(bodies.iter().map(|body| body.as_slice()), vars);
    let pure = temporaries::pure_among(&reached, vars);
    let passed_on: VarSet = bodies.iter().flat_map(|body| Flow::of(body).exposed).collect();
    // The launcher keeps its temporaries, which its launches may read.
    pieces.iter_mut().for_each(|body| temporaries::remove(body, &passed_on, &pure, vars));
    pieces.iter_mut().for_each(|body| reduce_strength(body));
    for id in reached {
        vars.rewrite_procedure(id, |body, vars| {
            simplify::fold(body);
            temporaries::remove(body, &vars[id].result.into_iter().collect(), &pure, vars);
            reduce_strength(body);
        });
    }
}

fn reduce_strength(body: &mut [Stmt]) {
    powers::multiply_out(body);
    whole_parts::avoid_conversions(body);
}
