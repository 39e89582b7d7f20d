//! Writes the host's calls to launchers, in Fortran.

use std::collections::BTreeSet;

use minijinja::context;

use super::designator;
use crate::emit::launcher::Call;
use crate::emit::{names, render};
use crate::gpu::launcher::{Parameter, Passing};
use crate::ir::{Host, Site, SiteKind, Vars};
use crate::options::Form;

const MOST_RANK: usize = 15;
/// What the front end's designators call. The user's scope may have another use for these names.
const INTRINSICS: [&str; 6] = ["lbound", "size", "storage_size", "loc", "iany", "parity"];

/// What follows the directive, and what follows the code that it governs.
pub fn statements(site: &Site, vars: &Vars, call: &Call, site_number: usize, form: Form) -> (String, Option<String>) {
    let ending =
        || fortran_block(&format!("{}_end", call.name), &call.changing().collect::<Vec<_>>(), vars, None) + "\n";
    let construct = format!("acc2cu_region_{site_number}");
    let finish = match site.kind {
        SiteKind::Compute(_) => Some(call.ends_host_turn.then(ending).unwrap_or_default() + "end if " + &construct),
        SiteKind::Data => Some(ending()),
        _ => None,
    };
    let keeps_host_code = matches!(site.kind, SiteKind::Compute(_)) && !site.anchor.is_rewritten;
    let begin = fortran_block(
        &call.name,
        &call.parameters.iter().collect::<Vec<_>>(),
        vars,
        keeps_host_code.then_some(&construct),
    );
    (in_form(&begin, form), finish.map(|finish| in_form(&finish, form)))
}

/// The region's own code follows inside the `construct`, which is left if the launcher has run. That code stays out
/// of the block, in which gfortran would read some of its names otherwise.
fn fortran_block(name: &str, parameters: &[&Parameter], vars: &Vars, construct: Option<&str>) -> String {
    // Fortran's names are short, ignore case, and start with a letter.
    let mut dummies: Vec<String> = Vec::new();
    for parameter in parameters {
        let wanted: String = vars[parameter.var].name.to_ascii_lowercase().replace('$', "_").chars().take(50).collect();
        dummies.push(names::unique(&wanted, |name| dummies.iter().any(|taken| taken == name)));
    }
    let dummies_where = |test: &dyn Fn(&Parameter) -> bool| -> Vec<String> {
        dummies.iter().zip(parameters).filter(|(_, parameter)| test(parameter)).map(|pair| pair.0.clone()).collect()
    };
    let hosts = || parameters.iter().filter_map(|parameter| vars[parameter.var].host());
    let imports: BTreeSet<String> = hosts().filter_map(|host| host.import.clone()).collect();
    let calls = |host: &Host, name: &str| {
        let is_called = (host.has_no_address || (name == "loc" && !host.in_descriptor))
            && host.designator.starts_with(&format!("{name}("))
            && !host.designator.ends_with(char::is_alphabetic);
        is_called || (name == "loc" && host.base_pointer.is_some())
    };
    let counters = (1..=MOST_RANK).map(|at| format!("acc2cu_row{at}")).chain(["acc2cu_once".to_owned()]);
    let context = context! {
        name,
        construct,
        imports => Vec::from_iter(imports),
        intrinsics => Vec::from_iter(INTRINSICS.into_iter().filter(|name| hosts().any(|host| calls(host, name)))),
        counters => Vec::from_iter(counters.filter(|counter| hosts().any(|host| host.designator.contains(counter)))),
        dummies => dummies.clone(),
        arrays => dummies_where(&|parameter| parameter.passing == Passing::Descriptor),
        scalars => dummies_where(&|parameter| parameter.passing != Passing::Descriptor),
        optional => dummies_where(&|parameter| vars[parameter.var].host().is_some_and(|host| host.is_optional)),
        calls => Invocation { name, parameters, dummies: &dummies, vars, construct }.lines(&[], &[]),
    };
    render("call.f90.j2", context)
}

/// The call of a launcher from Fortran.
struct Invocation<'a> {
    name: &'a str,
    parameters: &'a [&'a Parameter],
    dummies: &'a [String],
    vars: &'a Vars,
    construct: Option<&'a str>,
}

impl Invocation<'_> {
    /// Fortran has no conditional arguments, so each guard that is still open gives two calls. One leaves out what it guards.
    fn lines(&self, holding: &[&str], failing: &[&str]) -> Vec<String> {
        let tests = |parameter: &Parameter| {
            let guard = self.vars[parameter.var].host().and_then(|host| host.guard.as_deref());
            guard.into_iter().flat_map(|guard| guard.split(" .and. "))
        };
        let is_passed = |parameter: &Parameter| !tests(parameter).any(|test| failing.contains(&test));
        let passed = || self.parameters.iter().zip(self.dummies).filter(|(parameter, _)| is_passed(parameter));
        if let Some(test) = passed().flat_map(|(parameter, _)| tests(parameter)).find(|test| !holding.contains(test)) {
            let arm = |lines: Vec<String>| lines.into_iter().map(|line| format!("  {line}")).collect();
            let then = arm(self.lines(&[holding, &[test]].concat(), failing));
            let otherwise = arm(self.lines(holding, &[failing, &[test]].concat()));
            return [vec![format!("if ({test}) then")], then, vec!["else".into()], otherwise, vec!["end if".into()]]
                .concat();
        }
        let arguments = passed().map(|(parameter, dummy)| match failing {
            [] => designator(parameter, self.vars),
            _ => format!("{dummy}={}", designator(parameter, self.vars)),
        });
        let action = self.construct.map_or("continue".to_owned(), |construct| format!("exit {construct}"));
        vec![format!("if ({}({})) {action}", self.name, arguments.collect::<Vec<_>>().join(", "))]
    }
}

/// Indents statements and continues the long ones.
fn in_form(statements: &str, form: Form) -> String {
    let (margin, width, line_end, continuation) = match form {
        Form::Free => ("  ", 100, " &", "        "),
        Form::Fixed { width } => ("      ", width.clamp(20, 72), "", "     &    "),
    };
    let mut lines = Vec::new();
    for statement in statements.lines() {
        let mut rest = format!("{margin}{statement}");
        while rest.len() > width {
            let blank = rest[..=width].rfind(' ').filter(|&at| at > continuation.len() + 6);
            // Within a name, free form needs an ampersand on both sides and no blank.
            let (at, line_end, joint) =
                blank.map_or((width, line_end.trim(), line_end.trim()), |at| (at, line_end, ""));
            lines.push(format!("{}{line_end}", &rest[..at]));
            rest = format!("{continuation}{joint}{}", rest[at..].trim_start());
        }
        lines.push(rest);
    }
    lines.join("\n")
}
