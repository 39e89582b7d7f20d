//! Module summaries and tuning files of version 1 still open whole. Release 811c33a wrote those in tests/programs/version_1.

mod support;

use std::path::{Path, PathBuf};

use serde_json::Value;
use support::{acc2cu, folder_with, repository, succeeds};

fn saved(name: &str) -> PathBuf {
    repository().join("tests/programs/version_1").join(name)
}

fn json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Whether `new` has all that `old` has.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn reading_a_summary_loses_nothing() {
    for name in ["shapes.acc2cu", "units.acc2cu", "materials.acc2cu"] {
        let old = &json(&saved(name))["summary"];
        let read: acc2cu::Summary = serde_json::from_value(old.clone()).unwrap();
        assert!(holds(&serde_json::to_value(read).unwrap(), old), "{name}");
    }
}

#[test]
fn a_region_takes_types_constants_and_procedures_from_old_summaries() {
    let main = "use shapes\nuse materials\ntype(box) :: b\ntype(material) :: m\nreal(wp) :: a(3), terms(2) = [1, 2]\n\
                !$acc parallel loop private(b, m)\ndo i = 1, 3\nb = unit_box\nm = material(1, i) + material(2, 1)\n\
                a(i) = perimeter(i) + sides + b%corner%x + stiffness(m) + stiffness(i)\n\
                call accumulate(a(i), terms, i)\nend do\nprint '(3i4)', nint(a)\nend\n";
    let folder = folder_with(&[("main.f90", main)]);
    let compile =
        || succeeds(acc2cu(folder.path()).args(["build", "-c"]).args(["shapes.f90", "materials.f90"].map(saved)));
    compile();
    for name in ["shapes.acc2cu", "units.acc2cu", "materials.acc2cu"] {
        // A summary names the `.mod` that it goes with, and that depends on gfortran's version.
        let (path, mut old) = (folder.path().join(name), json(&saved(name)));
        old["module_digest"] = json(&path)["module_digest"].take();
        std::fs::write(path, old.to_string()).unwrap();
    }
    let ran = succeeds(acc2cu(folder.path()).args(["run", "main.f90", "shapes.o", "materials.o"]));
    assert_eq!(ran.stdout, "  29  70 435\n");
    // They are acc2cu's own, so it may replace them.
    compile();
}

#[test]
fn every_entry_of_a_tuning_file_changes_its_kernel() {
    for name in ["loops.c", "sweeps.f90"] {
        let [source, tuning] =
            [name, &format!("{name}.tune")].map(|name| std::fs::read_to_string(saved(name)).unwrap());
        let cuda_with = |lines: &[&str]| {
            let folder = folder_with(&[(name, &source), (&format!("{name}.tune"), &lines.join("\n"))]);
            let said = succeeds(acc2cu(folder.path()).args(["translate", name, "-o", "out"])).stderr;
            assert!(said.is_empty(), "{lines:?}: {said}");
            std::fs::read(folder.path().join("out").join(name).with_extension("cu")).unwrap()
        };
        let lines: Vec<&str> = tuning.lines().collect();
        let untuned = cuda_with(&lines[..1]);
        lines[1..].iter().for_each(|entry| assert!(cuda_with(&[lines[0], entry]) != untuned, "{entry}"));
    }
}
