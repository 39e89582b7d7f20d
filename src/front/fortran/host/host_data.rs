//! `host_data`: inside the construct, names stand for pointers that hold device addresses.

use std::ops::Range;
use std::rc::Rc;

use super::HostCode;
use super::changes::pieces;
use crate::diagnostic::{Result, error};
use crate::front::directive::Directive;
use crate::front::fortran::syntax::structure::{self, Item, Scope};
use crate::front::fortran::syntax::terms::Term;
use crate::front::fortran::syntax::tokens;
use crate::ir::Piece;

impl HostCode<'_> {
    /// `lines` run from the directive to its end.
    pub fn host_data(
        &mut self,
        directive: &Directive,
        inside: &[Item],
        lines: Range<usize>,
        scope: &Rc<Scope>,
    ) -> Result<()> {
        let span = directive.span;
        let mut lowering = self.lowering(scope, span, None, span);
        let condition = directive.clause("if").and_then(|clause| clause.size());
        let (mut declarations, mut statements, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (number, variable) in directive.variables("use_device").enumerate() {
            let (host, pointer) = (&variable.designator, format!("acc2cu_device{}_{number}", span.line));
            let refusal = || {
                error(span, format!("acc2cu cannot give the device address of `{host}`"))
                    .help("name a variable of numbers or of a derived type")
            };
            let reference = lowering.variable(&Term::parse(host).ok_or_else(refusal)?)?;
            if reference.on_device {
                continue;
            }
            let (ty, rank) = (reference.ty.text().ok_or_else(refusal)?, reference.bounds.len());
            let each = |text: &dyn Fn(usize) -> String| (1..=rank).map(text).collect::<Vec<_>>().join(", ");
            let extent = |at: usize| {
                if reference.bounds[at - 1].extent.is_some() {
                    format!("size({host}, {at}, 8)")
                } else {
                    "int(huge(0), 8)".to_owned()
                }
            };
            let texts = format!("'{host}'//achar(0)//'{}'//achar(0)//'{}'//achar(0)", self.file_name(span), scope.name);
            let presence = if directive.has("if_present") { "1_4" } else { "0_4" };
            let mut address = format!(
                "acc2cu_use_device_array({host}, {texts}, {}_4, {presence}, logical({}, 4))",
                span.line,
                condition.unwrap_or(".true.")
            );
            if rank > 0 {
                declarations.push(format!("{ty}, pointer, contiguous :: {pointer}({})", each(&|_| ":".to_owned())));
                address += &format!(", {pointer}, [{}]", each(&extent));
            } else {
                declarations.push(format!("{ty}, pointer :: {pointer}"));
                address += &format!(", {pointer}");
            }
            statements.push(format!("call acc2cu_point({address})"));
            statements.extend(
                (rank > 0).then(|| format!("{pointer}({}) => {pointer}", each(&|at| format!("lbound({host}, {at}):")))),
            );
            if tokens::split(host).len() == 1 {
                names.push(format!("{host} => {pointer}"))
            } else {
                self.substitute(inside, host, &pointer)
            }
        }
        let association = (!names.is_empty()).then(|| format!("associate ({})", names.join(", ")));
        let closing = association.iter().map(|_| "end associate").chain(["end block"]).map(str::to_owned);
        self.changes.at(lines.end).after.splice(0..0, pieces(closing));
        let opening =
            vec!["block".to_owned(), "use acc2cu_directives, only: acc2cu_point, acc2cu_use_device_array".to_owned()];
        let opening = pieces([opening, declarations, statements].concat().into_iter().chain(association));
        let before = self.before_block(inside, scope);
        self.changes.at(lines.start).after.extend([before, opening].concat());
        Ok(())
    }

    /// A component cannot be given another meaning, so the statements that name it are written anew.
    fn substitute(&mut self, inside: &[Item], component: &str, pointer: &str) {
        let wanted = tokens::split(component);
        let mut changed = Vec::new();
        structure::statements(inside, &mut |statement| {
            changed.extend(statement.rest.contains(component).then_some(statement))
        });
        changed.dedup_by_key(|statement| statement.line.index);
        for statement in changed {
            let line = &self.lines[statement.line.index];
            let mut written = self.changes.take_statement(line);
            for piece in &mut written {
                if let Piece::Statement(text) = piece {
                    *text = replaced(text, &wanted, pointer);
                }
            }
            self.changes.at(line.index).instead = Some(written);
        }
    }
}

/// `text` with `pointer` wherever a variable starts with the `wanted` tokens.
fn replaced(text: &str, wanted: &[&str], pointer: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let (found, mut rewritten, mut done) = (tokens::split(&lower), String::new(), 0);
    let offset = |token: &str| token.as_ptr() as usize - lower.as_ptr() as usize;
    for (at, window) in found.windows(wanted.len()).enumerate().filter(|(_, window)| *window == wanted) {
        if at == 0 || found[at - 1] != "%" {
            rewritten += &format!("{}{pointer}", &text[done..offset(window[0])]);
            done = offset(window[wanted.len() - 1]) + wanted[wanted.len() - 1].len();
        }
    }
    rewritten + &text[done..]
}
