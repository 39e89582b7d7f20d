//! No import in src/ runs upward through the stages, or in a circle among the folders of one stage.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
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

/// What one file names outside its tests, as paths from the crate's root.
struct Imports {
    module: Vec<String>,
    found: BTreeSet<Vec<String>>,
}

impl Imports {
    fn note(&mut self, path: &[String]) {
        let ups = path.iter().take_while(|segment| *segment == "super").count();
        self.found.extend(match path.first().map(String::as_str) {
            Some("crate" | "acc2cu") => Some(path[1..].to_vec()),
            Some("super") => Some([&self.module[..self.module.len() - ups], &path[ups..]].concat()),
            _ => None,
        });
    }

    fn layers(&self) -> BTreeSet<&str> {
        let is_layer = |name: &str| LAYERS.iter().any(|(layer, _)| *layer == name);
        self.found
            .iter()
            .filter_map(|path| path.first())
            .map(|name| if is_layer(name) { name } else { "lib" })
            .collect()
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
            self.module.push(module.ident.to_string());
            visit::visit_item_mod(self, module);
            self.module.pop();
        }
    }
}

fn place_of(module: &[String]) -> PathBuf {
    support::repository().join("src").join(module.iter().collect::<PathBuf>())
}

/// Adds those of the module in `file`, and those of its children.
fn gather(file: &Path, module: Vec<String>, all: &mut Vec<Imports>) {
    let syntax = syn::parse_file(&std::fs::read_to_string(file).expect("a module's file")).expect("Rust");
    for item in &syntax.items {
        if let Item::Mod(child @ ItemMod { content: None, .. }) = item
            && !is_for_tests(&child.attrs)
        {
            let child = [&module[..], &[child.ident.to_string()]].concat();
            let files = [place_of(&child).with_extension("rs"), place_of(&child).join("mod.rs")];
            gather(files.iter().find(|file| file.is_file()).expect("a module's file"), child, all);
        }
    }
    let mut imports = Imports { module, found: BTreeSet::new() };
    imports.visit_file(&syntax);
    all.push(imports);
}

fn all_imports() -> Vec<Imports> {
    let mut all = Vec::new();
    ["lib.rs", "main.rs"].iter().for_each(|root| gather(&place_of(&[]).join(root), Vec::new(), &mut all));
    all
}

#[test]
fn no_import_runs_upward() {
    for imports in all_imports().iter().filter(|imports| !imports.module.is_empty()) {
        for used in imports.layers() {
            assert!(may_use(&imports.module[0], used), "{} uses {used}", imports.module.join("::"));
        }
    }
}

#[test]
fn no_folders_import_each_other() {
    let (all, mut graph) = (all_imports(), DiGraphMap::<&[String], ()>::new());
    for (user, used) in all.iter().flat_map(|imports| imports.found.iter().map(|used| (&imports.module, used))) {
        let siblings = user.iter().zip(used).position(|(a, b)| a != b).map(|at| [&user[..=at], &used[..=at]]);
        if let Some([user, used]) = siblings.filter(|both| both.iter().all(|module| place_of(module).is_dir())) {
            graph.add_edge(user, used, ());
        }
    }
    assert!(graph.edge_count() > LAYERS.len());
    let circles: Vec<_> = tarjan_scc(&graph).into_iter().filter(|component| component.len() > 1).collect();
    assert!(circles.is_empty(), "{circles:?}");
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
    let mut imports = Imports { module: vec!["ir".into(), "text".into()], found: BTreeSet::new() };
    imports.visit_file(&syn::parse_file(text).unwrap());
    assert_eq!(Vec::from_iter(imports.layers()), ["emit", "gpu", "ir", "lib", "report"]);
}
