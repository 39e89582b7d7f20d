//! `explain`.

use std::io::IsTerminal;

use acc2cu::report::{explain, graph};

use super::invocation::{Format, Invocation};
use super::{Result, Translated, print};

pub fn explain(invocation: &Invocation) -> Result<()> {
    let sources = super::translate_all(invocation)?;
    super::require_sources(invocation)?;
    let (mut text, mut regions) = (String::new(), Vec::new());
    for Translated { path, disk, outcome, .. } in sources {
        match (&outcome.translation, invocation.format) {
            (None, Format::Text) => text += &format!("{} has no directives.\n", path.display()),
            (None, _) => {}
            (Some(translation), Format::Text) => {
                let found = explain::regions(
                    &translation.unit,
                    &translation.plans,
                    &translation.emitted.kernel_names,
                    &outcome.sources,
                );
                text += &explain::text(&found, &outcome.sources, &disk, std::io::stdout().is_terminal());
            }
            (Some(translation), Format::Dot) => text += &graph::dot(&translation.unit, &outcome.sources),
            (Some(translation), Format::Json) => regions.extend(explain::regions(
                &translation.unit,
                &translation.plans,
                &translation.emitted.kernel_names,
                &outcome.sources,
            )),
        }
    }
    print(if invocation.format == Format::Json { explain::json(&regions) } else { text })
}
