//! No import in src/ runs upward through the stages, and so none runs in a circle.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, Macro, UseTree};

/// Each top-level module, with those that it may use. It may also use whatever they may. A module comes after all
/// that it uses. `lib` is the root of the library, and `main` that of the program.
const LAYERS: &[(&str, &[&str])] = &[
    ("source", &[]),
    ("tuning", &["source"]),
    ("options", &["tuning"]),
    ("diagnostic", &["source"]),
    ("ir", &["diagnostic", "options"]),
    ("front", &["ir"]),
    ("analysis", &["ir"]),
    ("passes", &["analysis"]),
    ("schedule", &["passes", "tuning"]),
    ("report", &["schedule"]),
    ("gpu", &["report"]),
    ("emit", &["gpu"]),
    ("lib", &["front", "emit"]),
    ("driver", &["lib"]),
    ("cli", &["driver"]),
    ("main", &["cli"]),
];

fn may_use(user: &str, used: &str) -> bool {
    let below = LAYERS.iter().find(|(name, _)| *name == user).unwrap_or_else(|| panic!("`{user}` has no layer")).1;
    user == used || below.iter().any(|lower| may_use(lower, used))
}

/// The top-level modules that one file names outside its tests.
struct Imports {
    /// How many `super`s lead from here to the crate's root.
    depth: usize,
    found: BTreeSet<String>,
}

impl Imports {
    fn note(&mut self, path: &[String]) {
        let ups = path.iter().take_while(|segment| *segment == "super").count();
        let first = match path.first().map(String::as_str) {
            Some("crate" | "acc2cu") => path.get(1),
            _ if ups > 0 && ups == self.depth => path.get(ups),
            _ => None,
        };
        let layer = |name: &String| if LAYERS.iter().any(|(layer, _)| layer == name) { name } else { "lib" }.to_owned();
        self.found.extend(first.map(layer));
    }

    fn note_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let longer = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.note_tree(&longer(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.note_tree(prefix, tree)),
            UseTree::Name(name) => self.note(&longer(&name.ident)),
            UseTree::Rename(rename) => self.note(&longer(&rename.ident)),
            UseTree::Glob(_) => self.note(&[prefix, &["*".to_owned()]].concat()),
        }
    }
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    attributes
        .iter()
        .filter_map(|attribute| attribute.meta.require_list().ok())
        .any(|list| list.tokens.to_string() == "test")
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.note_tree(&[], &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &Macro) {
        for rest in call.tokens.to_string().split("crate :: ").skip(1) {
            let name = rest.chars().take_while(|letter| letter.is_alphanumeric() || *letter == '_').collect();
            self.note(&["crate".to_owned(), name]);
        }
        visit::visit_macro(self, call);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        if !is_for_tests(&module.attrs) {
            self.depth += 1;
            visit::visit_item_mod(self, module);
            self.depth -= 1;
        }
    }
}

/// What is wrong with the file of the module at `path`, and with those of its children.
fn upward_imports(file: &Path, path: &[String]) -> Vec<String> {
    let text = std::fs::read_to_string(support::repository().join(file)).expect("a module's file");
    let syntax = syn::parse_file(&text).expect("Rust");
    let mut imports = Imports { depth: path.len(), found: BTreeSet::new() };
    imports.visit_file(&syntax);
    let upward =
        |layer: &String| imports.found.iter().filter(|used| !may_use(layer, used)).cloned().collect::<Vec<_>>();
    let mut faults: Vec<String> =
        path.first().into_iter().flat_map(upward).map(|used| format!("{} uses {used}", file.display())).collect();
    for item in &syntax.items {
        let Item::Mod(child @ ItemMod { content: None, .. }) = item else { continue };
        let path = [path, &[child.ident.to_string()]].concat();
        let stem = Path::new("src").join(path.iter().collect::<PathBuf>());
        let files = [stem.with_extension("rs"), stem.join("mod.rs")];
        let file = files.iter().find(|file| support::repository().join(file).is_file()).expect("a module's file");
        faults.extend((!is_for_tests(&child.attrs)).then(|| upward_imports(file, &path)).into_iter().flatten());
    }
    faults
}

#[test]
fn no_import_runs_upward() {
    let faults: Vec<String> =
        ["src/lib.rs", "src/main.rs"].iter().flat_map(|root| upward_imports(root.as_ref(), &[])).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_layers_have_no_circle() {
    for (at, (name, below)) in LAYERS.iter().enumerate() {
        assert!(below.iter().all(|lower| LAYERS[..at].iter().any(|(earlier, _)| earlier == lower)), "{name}");
    }
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    let text = "use crate::{ir::Expr, Files}; use super::super::emit; use super::own; fn f() { crate::gpu::g(); \
                vec![crate::report::h()]; } #[cfg(test)] mod tests { use crate::front; }";
    let mut imports = Imports { depth: 2, found: BTreeSet::new() };
    imports.visit_file(&syn::parse_file(text).unwrap());
    assert_eq!(Vec::from_iter(imports.found), ["emit", "gpu", "ir", "lib", "report"]);
}
