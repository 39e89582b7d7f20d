//! The templates under templates/, embedded in the binary.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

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
    let files = embedded![
        "Makefile.j2",
        "call.f90.j2",
        "kernels/kernel.cu.j2",
        "kernels/map.cu.j2",
        "kernels/merge_bins.cu.j2",
        "kernels/partial.cu.j2",
        "kernels/reduce.cu.j2",
        "kernels/scan.cu.j2",
        "kernels/staged_loop.cu.j2",
        "kernels/sweep.cu.j2",
        "kernels/thread_loop.cu.j2",
        "kernels/totals.cu.j2",
        "kernels/transpose.cu.j2",
        "kernels/unrolled.cu.j2",
        "kernels/wavefront.cu.j2",
        "kernels/written.cu.j2",
        "launchers/chevrons.cu.j2",
        "launchers/data.cu.j2",
        "launchers/launcher.cu.j2",
        "launchers/region.cu.j2",
        "launchers/transcript.cu.j2",
        "procedure.cu.j2",
        "struct.cu.j2",
        "unit.cu.j2"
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
