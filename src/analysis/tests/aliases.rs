//! The alias analysis against every way in which variables may be bound to memory.

use std::collections::BTreeSet;

use super::machine::{Cell, Machine, Program};
use super::{pick, seeds};
use crate::analysis::aliases;
use crate::ir::{Aliasing, Overlap, VarId, VarSet, Vars, visit};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Storage {
    /// What a declaration, or a `restrict` pointer, stands for.
    Of(VarId),
    Allocated,
}

/// Where the languages let a variable lie.
fn bindings(var: VarId, vars: &Vars) -> BTreeSet<Storage> {
    let aliasing = vars[var].aliasing();
    if !aliasing.is_pointer() && !vars[var].is_pointee() {
        return [Storage::Of(var)].into();
    }
    let can_be_named = |&other: &VarId| match vars[other].aliasing() {
        _ if vars[var].is_pointee() && !vars[other].is_array() => false,
        Aliasing::Target => true,
        Aliasing::Restricted => aliasing != Aliasing::Parameter,
        _ => vars[var].is_pointee() && vars.addressed.contains(&other),
    };
    vars.ids().filter(can_be_named).map(Storage::Of).chain([Storage::Allocated]).collect()
}

#[test]
fn variables_of_one_type_overlap_just_where_some_binding_joins_them() {
    for mut random in seeds(100) {
        let mut declaration = |at| {
            let shape = pick(&mut random, &["", "[4]", "[4]"]);
            format!(
                "host v{at}: i32{shape} {};",
                pick(&mut random, &["", "target", "restricted", "pointer", "parameter", "punned"])
            )
        };
        let mut vars =
            Program::parse((0..5).map(&mut declaration).collect::<String>() + "pointee heap: i32[?, ?];").vars;
        vars.addressed = vars.ids().filter(|&var| vars[var].is_array() && random.u8(..4) == 0).collect();
        for (a, b) in vars.ids().flat_map(|a| vars.ids().map(move |b| (a, b))).filter(|(a, b)| a != b) {
            // A scalar behind a pointer of the host's is passed by value, so no pointer on the device reaches it.
            let is_by_value = [(a, b), (b, a)].iter().any(|&(a, b)| vars[a].is_pointee() && !vars[b].is_array());
            let can_meet = !is_by_value && !bindings(a, &vars).is_disjoint(&bindings(b, &vars));
            assert_eq!(vars.overlap(a, b) != Overlap::Never, can_meet, "{:?} and {:?}", vars[a], vars[b]);
            assert_eq!(vars.overlap(a, b), vars.overlap(b, a));
            assert_eq!(vars.may_change(&VarSet::from([a]), &VarSet::from([b])), can_meet);
        }
    }
}

#[test]
fn types_that_cannot_share_bytes_keep_scalars_and_pointees_apart() {
    let text =
        "host count: i32 pointer; host sign: u32[4] pointer; host bytes: u8[4] pointer; host real: f32[4] pointer;
        host cast: f64[4] punned; pointee heap: f32[?, ?];";
    let program = Program::parse(text.to_owned());
    let overlapping = |name| {
        let others = program.vars.ids().filter(|&other| program.vars.may_overlap(program.var(name), other));
        others.map(|other| program.vars[other].name.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(overlapping("count"), ["sign", "bytes", "cast"]);
    assert_eq!(overlapping("heap"), ["bytes", "real", "heap"]);
}

#[test]
fn a_scalar_may_stay_in_a_register_unless_it_has_a_hazard() {
    const PLACES: [&str; 6] = ["x", "y", "a[0]", "a[1]", "out[0]", "out[1]"];
    let (mut untested, mut tested) = (0, 0);
    for mut random in seeds(400) {
        let mut statement = |number| {
            let assignment = format!("{} = {} * 3 + {number};", pick(&mut random, &PLACES), pick(&mut random, &PLACES));
            if random.u8(..4) == 0 {
                format!("for i = 0 < 2 {{ out[i] = {}; {assignment} }}", pick(&mut random, &PLACES))
            } else {
                assignment
            }
        };
        let declarations =
            "host x: i32 pointer; host y: i32 pointer; host a: i32[2] pointer; host out: i32[2]; local i: i32;";
        let program = Program::parse(declarations.to_owned() + &(5..8).map(&mut statement).collect::<String>());
        let [x, y, a] = ["x", "y", "a"].map(|name| program.var(name));
        let hazards = aliases::hazards(&program.body, &[], &program.vars);
        for shared in [Cell::scalar(y), Cell { var: a, subscripts: vec![0] }] {
            let mut in_memory = Machine::new(&program, random.u64(..));
            let mut in_register = in_memory.clone();
            in_memory.aliases.insert(x, shared.clone());
            in_memory.run();
            in_register.memory.insert(Cell::scalar(x), in_register.read(&shared));
            in_register.run();
            if visit::writes(&program.body).contains(&x) {
                in_register.memory.insert(shared.clone(), in_register.read(&Cell::scalar(x)));
            }
            in_register.memory.remove(&Cell::scalar(x));
            let pairs =
                |scalar, other| hazards.iter().any(|hazard| hazard.scalar == scalar && hazard.others.contains(&other));
            let is_tested = pairs(x, shared.var) || pairs(shared.var, x);
            assert!(is_tested || in_register.memory == in_memory.memory, "{}", program.text);
            *if is_tested { &mut tested } else { &mut untested } += 1;
        }
    }
    assert!(untested > 100 && tested > 100, "{untested} and {tested}");
}
