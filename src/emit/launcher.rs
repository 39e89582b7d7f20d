//! Fills the template of a directive's host function, and settles its signature.

use std::path::Path;

use minijinja::context;
use minijinja::value::Serde;

use super::cxx::{self, Declaration, Holes, exprs, runtime};
use super::definitions::Symbols;
use super::kernel::KernelNames;
use super::names::Own;
use super::scope::{ArrayBinding, Binding, Companion, HostBinding, Scope, Side};
use super::steps::Steps;
use crate::gpu::indexing::{Base, Indexing};
use crate::gpu::launcher::{Parameter, Passing};
use crate::ir::{BinaryOp, Lifetime, Origin, SiteKind, VarId};

/// How the host code calls a launcher.
pub struct Call {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The runtime must hear when the host has run the region: to compare the results, or to take its data back.
    pub ends_host_turn: bool,
}

impl Call {
    /// The variables that may change while the construct is open.
    pub fn changing(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| matches!(parameter.passing, Passing::Address | Passing::Descriptor))
    }
}

/// `aliased` is the launcher of the directive's version for aliased scalars.
pub fn translate(
    symbols: &Symbols,
    name: String,
    kernel_names: &[KernelNames],
    aliased: Option<&Call>,
) -> (cxx::Stmt, Call) {
    let (file, directive, holes) = (symbols.file, symbols.directive, Holes::default());
    let (site, plan, launcher) = (directive.site, directive.plan, &directive.launcher);
    let mut scope = Scope::new(symbols, Side::Host);
    scope.kernel_names = kernel_names;
    launcher.parameters.iter().for_each(|parameter| bind_parameter(&mut scope, parameter));
    let shapes = bind_shapes(&mut scope);

    let on_host = launcher.asks_offloading.then(|| runtime("offloading").call(Vec::new()).prefixed(cxx::Prefix::Not));
    let unwanted = site.condition.as_ref().map(|condition| scope.converted(&!condition.clone()));
    let declined = cxx::Expr::joined(BinaryOp::Or, on_host.into_iter().chain(unwanted));
    let mut steps = Steps::new(&mut scope, aliased);
    let paragraphs: Vec<Vec<cxx::Stmt>> = launcher.steps.iter().map(|group| steps.group(group)).collect();
    let attached = steps.attached;

    let shapes: Vec<cxx::Stmt> = shapes.into_iter().filter_map(|shape| shape.declaration_if_used(&mut scope)).collect();
    let is_used = |parameter: &&Parameter| match parameter.passing {
        Passing::BasePointer => attached.contains(&parameter.var),
        _ => scope.used.contains(&parameter.var),
    };
    let parameters: Vec<Parameter> = launcher.parameters.iter().filter(is_used).copied().collect();
    let (declared, stand_ins): (Vec<_>, Vec<_>) = parameters.iter().map(|it| declare(&scope, it)).unzip();
    let call = Call { name, parameters, ends_host_turn: launcher.ends_host_turn };
    let has_end = file.is_fortran && (matches!(site.kind, SiteKind::Data) || call.ends_host_turn);
    let untyped =
        |it: &Parameter| cxx::Type::named("void").pointer().declare(format!(" /* {} */", host_name(&scope, it)));
    let end_parameters = has_end.then(|| holes.put(call.changing().map(untyped).collect::<Vec<_>>()));
    let path = cxx::Expr::Text(shown_path(file.sources.path(site.span.file)).as_os_str().as_encoded_bytes().into());
    let context = context! {
        end_parameters,
        name => &call.name,
        own => Serde(symbols.users_names.all_own()),
        comment => holes.put(vec![cxx::Stmt::Comment(file.quote(site.span))]),
        parameters => holes.put(declared),
        place => holes.put(cxx::Expr::List(exprs![path, cxx::text(&site.procedure), i64::from(site.span.line)])),
        prologue => holes.put(stand_ins.into_iter().flatten().chain(scope.constants()).chain(shapes).collect::<Vec<_>>()),
        declined => declined.map(|declined| holes.put(declined)),
        is_construct => matches!(site.kind, SiteKind::Data | SiteKind::Declare(Lifetime::Scope)),
        is_fortran => file.is_fortran,
        prints => launcher.prints,
        verification => plan.verification.as_ref().map(|found| context! {
            lacks_host_code => found.lacks_host_code,
            asserted_line => found.asserted_line.unwrap_or(0),
        }),
        steps => holes.put(paragraphs),
    };
    let (template, own) = match &site.kind {
        SiteKind::Compute(_) => ("launchers/region.cu.j2", context! {}),
        SiteKind::Kernel(kernel) => {
            let full_name = holes.put(cxx::text(&kernel.full_name));
            ("launchers/chevrons.cu.j2", context! { full_name, kernel => &kernel_names[0].function })
        }
        _ => ("launchers/data.cu.j2", context! {}),
    };
    (holes.fill(template, context! { ..context, ..own }), call)
}

/// An absolute path would tie the file to the folder that it was translated in.
fn shown_path(path: &Path) -> &Path {
    path.file_name().filter(|_| path.is_absolute()).map_or(path, Path::new)
}

fn bind_parameter(scope: &mut Scope, &Parameter { var, passing, is_nullable, is_direct }: &Parameter) {
    if passing == Passing::BasePointer {
        scope.name_companion(var, Companion::Pointer);
        return;
    }
    let name = if is_direct { scope.fresh_name(var) } else { scope.name_companion(var, Companion::Host) };
    scope.companions.insert((var, Companion::Host), name.clone());
    if is_nullable {
        scope.name_companion(var, Companion::Given);
    }
    let (declared, name) = (&scope.vars[var], cxx::name(name));
    let array =
        |pointer| Binding::Array(ArrayBinding::new(pointer, Indexing::flat(declared, Base::FirstElement), false));
    let binding = match passing {
        Passing::Descriptor => HostBinding::Descriptor(name),
        Passing::Address if declared.is_array() => HostBinding::Plain(array(name)),
        Passing::Address => HostBinding::Plain(Binding::Value(name.pointee())),
        _ => HostBinding::Plain(Binding::Value(name)),
    };
    scope.from_host.insert(var, binding);
}

fn host_name(scope: &Scope, parameter: &Parameter) -> String {
    let role = if parameter.passing == Passing::BasePointer { Companion::Pointer } else { Companion::Host };
    scope.companions[&(parameter.var, role)].clone()
}

/// With the statement that stands in for it, if it may be absent.
fn declare(scope: &Scope, parameter: &Parameter) -> (Declaration, Option<cxx::Stmt>) {
    let (var, name, is_fortran) =
        (&scope.vars[parameter.var], host_name(scope, parameter), scope.symbols.file.is_fortran);
    let (passed, is_by_reference) = match parameter.passing {
        Passing::Descriptor => (cxx::Type::of_runtime("Descriptor", &[]), true),
        // Fortran's `loc` gives a number, and that is passed by reference like any other.
        Passing::Address => (scope.ty(var.ty).pointer(), is_fortran && var.is_array()),
        Passing::BasePointer => (cxx::Type::named("void").pointer(), is_fortran),
        Passing::Value => (scope.ty(var.ty), is_fortran),
    };
    let ty = if is_by_reference { passed.clone().constant().reference() } else { passed.clone() };
    if !parameter.is_nullable {
        return (ty.declare(name), None);
    }
    let given = match parameter.passing {
        Passing::BasePointer => format!("{name}_{}", Companion::Given),
        _ => scope.companions[&(parameter.var, Companion::Given)].clone(),
    };
    let present = runtime("or_absent").call(exprs![cxx::name(&given)]);
    match is_by_reference {
        true => (passed.constant().pointer().declare(given), Some(ty.declare(name).equals(present).into())),
        false => (passed.declare(given), Some(ty.declare(name).equals(present.address()).into())),
    }
}

/// An extent, a stride or a presence that a parameter tells.
struct Shape {
    var: VarId,
    parameter: VarId,
    declaration: Declaration,
}

impl Shape {
    fn declaration_if_used(self, scope: &mut Scope) -> Option<cxx::Stmt> {
        scope.used.contains(&self.var).then(|| {
            scope.used.insert(self.parameter);
            self.declaration.into()
        })
    }
}

fn bind_shapes(scope: &mut Scope) -> Vec<Shape> {
    let vars = scope.vars;
    let bind = |var: VarId| {
        let named = |of: VarId, role| scope.companions.get(&(of, role)).map(cxx::name);
        let (parameter, value) = match vars[var].origin {
            Origin::Extent(array, dim) => (array, named(array, Companion::Host)?.method("extent", exprs![dim as i64])),
            Origin::Stride(array, dim) => {
                let arguments = exprs![dim as i64, scope.own(Own::Site), cxx::text(&vars[array].name)];
                (array, named(array, Companion::Host)?.method("stride", arguments))
            }
            Origin::Presence(of) => (of, named(of, Companion::Given)?.binary(BinaryOp::Ne, cxx::name("nullptr"))),
            _ => return None,
        };
        let name = scope.fresh_name(var);
        scope.from_host.insert(var, HostBinding::Plain(Binding::Value(cxx::name(&name))));
        Some(Shape { var, parameter, declaration: scope.ty(vars[var].ty).constant().declare(name).equals(value) })
    };
    vars.ids().filter_map(bind).collect()
}
