//! A region that needs a type that kernels lack, such as `long double`. Its own code runs on the host, on the device's values.

use super::Walk;
use crate::diagnostic::{Diagnostic, Mark, Result, warning};
use crate::front::directive::Directive;
use crate::front::hidden;
use crate::front::syntax::c::Node;
use crate::ir::{Anchor, Piece, Rewrite};

impl Walk<'_> {
    pub(super) fn leave_to_host(
        &mut self,
        directive: &Directive,
        governed: &Node,
        procedure: &str,
        anchor: Anchor,
    ) -> Result<()> {
        let end = self.original.end(self.programs.main, governed).ok_or_else(|| hidden(directive.span))?;
        let condition = directive.clause("if").and_then(|clause| clause.size()).unwrap_or("1");
        let begin = format!(
            "{{ extern int acc2cu_lend_all(const char *, const char *, int, int); extern void acc2cu_take_all_back(int *); \
             int acc2cu_lent __attribute__((cleanup(acc2cu_take_all_back), unused)) = acc2cu_lend_all({}, !!({condition}));",
            self.place_in_c(directive, procedure)
        );
        let rewrite = |range, text| Rewrite { range, span: directive.span, pieces: vec![Piece::Statement(text)] };
        let start = anchor.start.unwrap_or(anchor.directive.start);
        self.unit.rewrites.extend([rewrite(start..start, begin), rewrite(end..end, "}".to_owned())]);
        self.unit.consumed.push(anchor.directive);
        Ok(())
    }
}

/// `refusal` shows where the region needs the type.
pub fn warning_for(directive: &Directive, ty: &str, refusal: &Diagnostic) -> Box<Diagnostic> {
    let mut told = warning(directive.span, format!("this region runs on the host, because it uses {ty}"))
        .help("keep to `double`, the other ordinary numbers and structures of them to run it on the device");
    let mark = refusal.marks.first().cloned();
    told.marks.extend(mark.map(|mark| Mark { label: Some("used here".to_owned()), ..mark }));
    told
}
