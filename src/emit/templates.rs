//! The templates under templates/, embedded in the binary.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use super::layout;

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../templates/", $name)))),*]
    };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().expect("the default delimiters"),
    );
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("nest", |text: &str, levels: Option<usize>| layout::nest(text, levels.unwrap_or(1)));
    let files = embedded![
        "unit.cu.j2",
        "macros.j2",
        "in_order.cu.j2",
        "map.cu.j2",
        "reduce.cu.j2",
        "scan.cu.j2",
        "sweep.cu.j2",
        "transpose.cu.j2",
        "thread_loop.j2",
        "launcher.cu.j2",
        "written.cu.j2",
        "chevrons.cu.j2",
        "data.cu.j2",
        "call.f90.j2",
        "Makefile.j2"
    ];
    for (name, text) in files {
        environment.add_template(name, text).expect("the golden tests parse every template");
    }
    environment
});

/// The text has no final newline.
pub fn render(name: &str, context: Value) -> String {
    let text = TEMPLATES.get_template(name).and_then(|template| template.render(context));
    text.unwrap_or_else(|error| panic!("template {name}: {error:#}")).trim_end().to_owned()
}
