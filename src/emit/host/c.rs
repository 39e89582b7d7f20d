//! Writes the host's calls to launchers, in C.

use super::designator;
use crate::emit::definitions::number_type;
use crate::emit::launcher::Call;
use crate::gpu::launcher::{Parameter, Passing};
use crate::ir::{Assertion, Lifetime, Site, SiteKind, Type, Vars};
use crate::source::string_literal;

/// What replaces the directive, and what follows its statement. Adds the prototypes to `head`.
pub fn statements(site: &Site, vars: &Vars, call: &Call, head: &mut String) -> (String, Option<String>) {
    let declare = |parameter: &Parameter| match (parameter.passing, vars[parameter.var].ty) {
        (Passing::Value, Type::Bool) => "_Bool",
        (Passing::Value, Type::Complex { bytes: 4 }) => "float _Complex",
        (Passing::Value, Type::Complex { .. }) => "double _Complex",
        (Passing::Value, ty) if !ty.is_pointer() => number_type(ty),
        _ => "void *",
    };
    let pass = |parameter: &Parameter| {
        let (var, designator) = (&vars[parameter.var], designator(parameter, vars));
        let argument = match parameter.passing {
            Passing::Value if var.ty.is_pointer() => format!("(void *){designator}"),
            Passing::Value => designator,
            Passing::BasePointer => format!("(void *)&({designator})"),
            _ => format!("(void *){}{designator}", if var.is_array() { "" } else { "&" }),
        };
        let guard = var.host().and_then(|host| host.guard.as_ref());
        guard.map_or(argument.clone(), |guard| format!("{guard} ? {argument} : 0"))
    };
    let types: Vec<&str> = call.parameters.iter().map(declare).collect();
    head.push_str(&format!(
        "_Bool {}({});\n",
        call.name,
        if types.is_empty() { "void".to_owned() } else { types.join(", ") }
    ));
    let invocation = format!("{}({})", call.name, call.parameters.iter().map(pass).collect::<Vec<_>>().join(", "));
    let invocation = with_assertions(invocation, &vars.types.assertions);
    match site.kind {
        SiteKind::Compute(_) if call.ends_host_turn => {
            declare_once(head, "int acc2cu_host_turn(void);\n");
            (format!("if ({invocation}) {{}} else while (acc2cu_host_turn())"), None)
        }
        SiteKind::Compute(_) => (format!("if ({invocation}) {{}} else"), None),
        SiteKind::Declare(Lifetime::Program) => {
            (format!("__attribute__((constructor)) static void {}_at_start(void) {{ {invocation}; }}", call.name), None)
        }
        SiteKind::Data | SiteKind::Declare(Lifetime::Scope) => {
            declare_once(head, "void acc2cu_data_end(int *);\n");
            let guard = format!("int {}_open __attribute__((cleanup(acc2cu_data_end), unused))", call.name);
            match site.kind {
                SiteKind::Data => (format!("{{ {guard} = {invocation};"), Some("}".to_owned())),
                _ => (format!("{guard} = {invocation};"), None),
            }
        }
        _ => (format!("{invocation};"), None),
    }
}

/// Has the file allocate through the runtime, which can then tell how long an array is; see runtime/data/sizes.cpp.
pub fn note_allocations(head: &mut String, is_wanted: impl Fn(&str) -> bool) {
    for function in
        ["malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign"].into_iter().filter(|it| is_wanted(it))
    {
        // A flag may have given the name to another allocator.
        head.push_str(&format!(
            "#ifndef {function}\n#pragma redefine_extname {function} acc2cu_noted_{function}\n#endif\n"
        ));
    }
}

fn declare_once(head: &mut String, prototype: &str) {
    if !head.contains(prototype) {
        head.insert_str(0, prototype);
    }
}

/// The call as an expression that compiles only if the host lays its structs out as the kernels do.
fn with_assertions(call: String, assertions: &[Assertion]) -> String {
    let assert = |Assertion { condition, message }: &Assertion| {
        format!("    _Static_assert({condition}, {});\n", string_literal(message.as_bytes()))
    };
    match assertions {
        [] => call,
        _ => format!("__extension__({{\n{}    {call};\n}})", assertions.iter().map(assert).collect::<String>()),
    }
}
