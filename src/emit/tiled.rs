//! Fills the templates of the kernels whose blocks work on tiles.

use minijinja::{Value, context};

use super::kernel::Builder;
use super::names::Storage;
use crate::ir::StmtKind;
use crate::schedule::{Axis, Kernel, StagedRead, Tiling};

/// The template, and all that it needs but the kernel's heading.
pub fn pieces(builder: &mut Builder, kernel: &Kernel, tiling: &Tiling) -> (&'static str, Value) {
    let vars = builder.writer.exprs.vars;
    let mut along = |axis| {
        let mapped = kernel.loops.iter().find(|mapped| mapped.shape.block_axis == Some(axis))?;
        Some((builder.name(mapped.trip), builder.writer.exprs.converted(&mapped.trips), mapped.shape.width))
    };
    let (column, columns, width) = along(Axis::X).unwrap_or_default();
    let (row, rows, height) = along(Axis::Y).unwrap_or(("row".to_owned(), "1".to_owned(), 1));
    if let Some((layer, ..)) = along(Axis::Z) {
        builder.function.prologue.push(format!("const long {layer} = first_block.z + blockIdx.z;"));
    }
    let step_trip = tiling.sweep.as_ref().map(|sweep| builder.name(sweep.trip));
    let carry = |&var: &_| {
        let name = builder.name(var);
        builder.writer.exprs.names.bind(var, &format!("{name}[r][c]"), Storage::Plain);
        format!("{} {name}", builder.writer.exprs.symbols.type_name(vars[var].ty))
    };
    let carried: Vec<String> = tiling.sweep.iter().flat_map(|sweep| &sweep.carried).map(carry).collect();
    let reads: Vec<Value> = tiling.reads.iter().map(|read| staged(builder, read)).collect();
    let (before, after) = (builder.writer.body(&tiling.before), builder.writer.body(&tiling.after));
    let Some(sweep) = &tiling.sweep else {
        return ("transpose.cu.j2", context! { row, rows, column, columns, reads, after });
    };
    let (steps, step, depth) =
        (builder.writer.exprs.converted(&sweep.trips), builder.writer.body(&sweep.step), sweep.depth);
    let part = if sweep.part > 1 { "part" } else { "1" };
    builder.function.template = (sweep.part > 1).then_some("int part");
    (
        "sweep.cu.j2",
        context! {
            row, rows, height, column, columns, width, part,
            reads, before, after, carried, steps, step, step_trip, depth,
        },
    )
}

fn staged(builder: &mut Builder, read: &StagedRead) -> Value {
    let element = builder.name(read.element);
    let name = builder.writer.exprs.names.reserve(&format!("{element}s"));
    let (last, indices) = read.fetch.split_last().expect("a fetch assigns its element");
    let StmtKind::Assign(_, load) = &last.kind else { unreachable!("a fetch assigns its element") };
    let exprs = &mut builder.writer.exprs;
    let opened = exprs.names.open();
    let mut lines = Vec::new();
    for stmt in indices {
        let StmtKind::Assign(index, value) = &stmt.kind else { continue };
        let (declared, value) = (&exprs.vars[index.var], exprs.converted(value));
        lines.push(format!(
            "{}{} {} = {value};",
            if declared.ty.is_pointer() { "" } else { "const " },
            exprs.symbols.type_name(declared.ty),
            exprs.names.declare(Some(index.var), &declared.name, Storage::Plain)
        ));
    }
    lines.push(format!("return {};", exprs.exact(load)));
    exprs.names.close(opened);
    let parameter = format!("{} {element}", exprs.symbols.type_name(load.ty));
    let (fetch, along_steps) = (lines.join("\n"), read.along_steps.to_string());
    context! { name, parameter, fetch, by_row => read.by_row, along_steps }
}
