//! Writes nests as one program, which runs the nest that its argument numbers and prints checksums.

use std::cell::Cell;

use crate::program::{
    Expr, INDEX_ARRAY, INDICES, MATRICES, MATRIX_REACH, Nest, REALS, ROW, SCALARS, Section, Stmt, Storage, VECTORS,
};

pub fn program(nests: &[Nest], is_fortran: bool) -> String {
    let procedures: String = nests
        .iter()
        .enumerate()
        .map(|(number, nest)| Writer { nest, is_fortran, loops: Cell::new(0) }.procedure(number))
        .collect();
    let call = |(number, nest): (usize, &Nest)| {
        let call = format!("nest{number}({}, {}, {})", nest.length, nest.offset, nest.row_length().unwrap_or(ROW));
        match is_fortran {
            true => format!("  if (which == {number}) call {call}\n"),
            false => format!("    if (atoi(argv[1]) == {number}) {call};\n"),
        }
    };
    let calls: String = nests.iter().enumerate().map(call).collect();
    match is_fortran {
        true => format!(
            "{}{procedures}program main\n  character(9) :: text\n  integer :: which\n  call get_command_argument(1, text)\n  read(text, *) which\n{calls}end\n",
            include_str!("prelude.f90")
        ),
        false => format!("{}{procedures}int main(int argc, char **argv) {{\n{calls}}}\n", include_str!("prelude.h")),
    }
}

struct Writer<'a> {
    nest: &'a Nest,
    is_fortran: bool,
    /// Counts the loops so far, to give each a name of its own.
    loops: Cell<usize>,
}

fn is_real(expr: &Expr) -> bool {
    match expr {
        Expr::Number(_) | Expr::Binary("%", ..) => false,
        Expr::Scalar(name) | Expr::Element(name, _) => REALS.contains(name),
        Expr::Binary(_, left, right) => is_real(left) || is_real(right),
    }
}

impl Writer<'_> {
    fn procedure(&self, number: usize) -> String {
        let Nest { storage, live, construct_clause, .. } = self.nest;
        let (mut lines, mut after, mut clauses) = (Vec::new(), Vec::new(), construct_clause.to_string());
        let scalars = || SCALARS.into_iter().chain(INDICES);
        for name in scalars() {
            lines.push(format!("{} {name};", self.type_of(name)));
        }
        let mut fills = Vec::new();
        for (seed, name) in VECTORS.into_iter().chain(MATRICES).chain([INDEX_ARRAY]).enumerate() {
            let is_matrix = MATRICES.contains(&name);
            // A pointer may start up to three elements from where the others do.
            let reach = if is_matrix { MATRIX_REACH } else { self.nest.reach() + 3 };
            let count = if is_matrix { ROW * ROW } else { 2 * reach + 1 };
            let is_pointer = matches!(storage, Storage::Pointers(_)) && ["a", "b"].contains(&name);
            let (whole, ty) = (if is_pointer { format!("{name}_store") } else { name.to_owned() }, self.type_of(name));
            let shape = match (self.is_fortran, is_matrix && self.nest.row_length().is_none()) {
                (true, true) => format!("(-{reach}:{reach}, -{reach}:{reach})"),
                (true, false) => format!("(-{0}:{0})", count / 2),
                (false, true) => format!("[{ROW}][{ROW}]"),
                (false, false) => format!("[{count}]"),
            };
            lines.push(format!(
                "{ty}{} {whole}{shape};",
                if is_pointer && self.is_fortran { ", target ::" } else { "" }
            ));
            let (kind, range) =
                (if REALS.contains(&name) { "reals" } else { "integers" }, if name == INDEX_ARRAY { 7 } else { 23 });
            let (call, address) =
                if self.is_fortran { ("call ", whole.clone()) } else { ("", format!("(void *){whole}")) };
            fills.push(format!("{call}fill_{kind}({address}, {count}, {seed}, {range});"));
            after.extend(
                (name != "w" || live.contains(&name)).then(|| format!("{call}show_{kind}({address}, {count});")),
            );
            if let (true, Storage::Pointers(overlap)) = (is_pointer, storage) {
                let (target, shift) =
                    overlap.filter(|_| name == "b").map_or((whole, 0), |shift| ("a_store".to_owned(), shift));
                let own = reach - 3;
                lines.push(if self.is_fortran {
                    format!("integer, pointer :: {name}(:)")
                } else {
                    format!("int *{name} = {target} + {};", 3 + shift)
                });
                fills.extend(
                    self.is_fortran.then(|| format!("{name}(-{own}:) => {target}({}:{})", shift - own, shift + own)),
                );
                clauses += &if self.is_fortran { String::new() } else { format!(" copy({name}[0:{}])", 2 * own + 1) };
            }
        }
        lines.extend(fills.into_iter().chain(scalars().zip(1..).map(|(name, value)| format!("{name} = {value};"))));
        let shown = live.iter().filter(|name| **name != "w").map(|name| {
            if self.is_fortran { format!("print *, {name}") } else { format!("printf(\"%d\\n\", (int){name});") }
        });
        let (before, after, body) = (
            indented(&lines),
            indented(&after.into_iter().chain(shown).collect::<Vec<_>>()),
            self.list(&self.nest.body),
        );
        match self.is_fortran {
            true => format!("subroutine nest{number}(n, d, row)\n  integer :: n, d, row\n{before}  !$acc kernels{clauses}\n{body}  !$acc end kernels\n{after}end\n\n").replace(";\n", "\n"),
            false => format!("static void nest{number}(int n, int d, int row) {{\n{before}#pragma acc kernels{clauses}\n{{\n{body}}}\n{after}}}\n\n"),
        }
    }

    fn type_of(&self, name: &str) -> &'static str {
        [["int", "double"], ["integer", "real(8)"]][usize::from(self.is_fortran)][usize::from(REALS.contains(&name))]
    }

    fn list(&self, stmts: &[Stmt]) -> String {
        indented(&stmts.iter().map(|stmt| self.stmt(stmt)).collect::<Vec<_>>())
    }

    fn stmt(&self, stmt: &Stmt) -> String {
        let either = |fortran: String, c: String| if self.is_fortran { fortran } else { c };
        match stmt {
            Stmt::Assign(place, value) => format!("{} = {};", self.expr(place), self.expr(value)),
            Stmt::If(condition, then, otherwise) => {
                let (condition, then) = (self.expr(condition), self.list(then));
                let otherwise = if otherwise.is_empty() {
                    String::new()
                } else {
                    either("else\n".into(), "} else {\n".into()) + &self.list(otherwise)
                };
                either(
                    format!("if ({condition}) then\n{then}{otherwise}end if"),
                    format!("if ({condition}) {{\n{then}{otherwise}}}"),
                )
            }
            Stmt::Loop { index, first, last, step, body } => {
                let (first, last, body, test) =
                    (self.expr(first), self.expr(last), self.list(body), if *step > 0 { "<=" } else { ">=" });
                let name = format!("loop{}", self.loops.replace(self.loops.get() + 1));
                let body = body.replace(&format!("@{index}"), &name);
                let if_named = |text: String| if body.contains(&name) { text } else { String::new() };
                let [head, foot, next, past] =
                    [format!("{name}: "), format!(" {name}"), format!("{name}_next:;\n"), format!("\n{name}_past:;")]
                        .map(if_named);
                let clause = INDICES
                    .iter()
                    .zip(self.nest.loop_clauses)
                    .find(|(its, clause)| *its == index && !clause.is_empty());
                let directive = clause.map(|(_, clause)| {
                    either(format!("!$acc loop {clause}\n"), format!("#pragma acc loop {clause}\n"))
                });
                directive.unwrap_or_default()
                    + &either(
                        format!("{head}do {index} = {first}, {last}, {step}\n{body}end do{foot}"),
                        format!(
                            "for ({index} = {first}; {index} {test} {last}; {index} += {step}) {{\n{body}{next}}}{past}"
                        ),
                    )
            }
            // The loop puts its name in.
            Stmt::Jump { index, is_exit: true } => either(format!("exit @{index}"), format!("goto @{index}_past;")),
            Stmt::Jump { index, is_exit: false } => either(format!("cycle @{index}"), format!("goto @{index}_next;")),
            Stmt::Cycle => either("cycle".into(), "continue;".into()),
            Stmt::Exit => either("exit".into(), "break;".into()),
            Stmt::Sections { target, sources, is_masked } => {
                let section = |(name, start, step): &Section| format!("{name}({start}:{start} + ({step}) * n:{step})");
                let mask = if *is_masked { format!("where ({} > 9) ", section(&sources[0])) } else { String::new() };
                format!(
                    "{mask}{} = mod({} + 5, 101)",
                    section(target),
                    sources.iter().map(section).collect::<Vec<_>>().join(" + ")
                )
            }
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Number(value) => {
                if *value < 0 {
                    format!("({value})")
                } else {
                    value.to_string()
                }
            }
            Expr::Scalar(name) => (*name).to_owned(),
            Expr::Element(name, subscripts) => {
                let reach = self.nest.reach()
                    + if matches!(self.nest.storage, Storage::Pointers(_)) && ["a", "b"].contains(name) {
                        0
                    } else {
                        3
                    };
                match (
                    subscripts.iter().map(|subscript| self.expr(subscript)).collect::<Vec<_>>().as_slice(),
                    self.is_fortran,
                    self.nest.row_length().is_some(),
                ) {
                    ([outer, inner], true, true) => format!("{name}({outer} * row + {inner})"),
                    ([outer, inner], true, false) => format!("{name}({inner}, {outer})"),
                    ([outer, inner], false, true) => {
                        format!("{name}[({outer} + {MATRIX_REACH}) * row + {inner} + {MATRIX_REACH}]")
                    }
                    ([outer, inner], false, false) => {
                        format!("{name}[{outer} + {MATRIX_REACH}][{inner} + {MATRIX_REACH}]")
                    }
                    (only, true, _) => format!("{name}({})", only[0]),
                    (only, false, _) => format!("{name}[{} + {reach}]", only[0]),
                }
            }
            Expr::Binary(op, left, right) => {
                let has_real = is_real(left) || is_real(right);
                let (a, b) = (self.expr(left), self.expr(right));
                match (*op, self.is_fortran) {
                    ("%", true) => format!("mod({}, {b})", if has_real { format!("int({a})") } else { a }),
                    ("%", false) => format!("({}{a} % {b})", if has_real { "(int)" } else { "" }),
                    ("min" | "max", true) if has_real => format!("{op}(dble({a}), dble({b}))"),
                    ("min" | "max", _) => format!("{op}({a}, {b})"),
                    (_, true) => {
                        format!("({a} {} {b})", op.replace("&&", ".and.").replace("||", ".or.").replace("!=", "/="))
                    }
                    (_, false) => format!("({a} {op} {b})"),
                }
            }
        }
    }
}

fn indented(texts: &[String]) -> String {
    texts.iter().flat_map(|text| text.lines()).map(|line| format!("  {line}\n")).collect()
}
