//! Compiles the generated parser of the directive grammar.

fn main() {
    let source = "grammars/directive/src";
    println!("cargo::rerun-if-changed={source}");
    cc::Build::new().include(source).file(format!("{source}/parser.c")).warnings(false).compile("directive_parser");
}
