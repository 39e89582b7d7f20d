//! `switch`, as a chain of `if` with one arm for each run of cases that fall into each other.

use super::Lowering;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{BinaryOp, Expr, Label, Stmt, StmtKind, Type, structure, visit};

/// Statements, and the labels right before them.
#[derive(Default)]
struct Case {
    tests: Vec<Expr>,
    is_default: bool,
    stmts: Vec<Stmt>,
}

/// Cases of which each falls into the next.
struct Run {
    cases: Vec<Case>,
    /// What `break` leaves.
    end: Label,
}

impl Lowering<'_> {
    pub fn switch(&mut self, node: &Node) -> Result<()> {
        let (span, selector) = (self.builder.span, self.number(self.part(node, Field::Condition)?)?);
        let outer = self.frame().break_to;
        let runs = self.runs(self.part(node, Field::Body)?, &selector);
        self.frame_mut().break_to = outer;
        let mut runs = runs?;
        self.keep_selector(&selector, &mut runs);

        let tests = |run: &Run| run.cases.iter().flat_map(|case| case.tests.clone()).collect::<Vec<_>>();
        let all_tests: Vec<Expr> = runs.iter().flat_map(tests).collect();
        let (mut arms, mut default) = (Vec::new(), Vec::new());
        for run in runs {
            let (test, is_default) = (any(&tests(&run)), run.cases.iter().any(|case| case.is_default));
            let stmts = structure::block(span, run.end, self.falling_through(run.cases, &all_tests));
            if is_default { default = stmts } else { arms.push((test, stmts)) }
        }
        let chain = arms
            .into_iter()
            .rfold(default, |otherwise, (test, then)| vec![Stmt::new(span, StmtKind::If(test, then, otherwise))]);
        self.builder.stmts.extend(chain);
        Ok(())
    }

    fn runs(&mut self, body: &Node, selector: &Expr) -> Result<Vec<Run>> {
        let (mut runs, mut cases, mut current) = (Vec::new(), Vec::new(), Case::default());
        let mut end = self.builder.vars.label();
        for label in body.named() {
            if label.kind != Kind::CaseStatement {
                return Err(unsupported(self.builder.span, "a `switch` with statements before its first case"));
            }
            match label.field(Field::Value) {
                Some(value) => {
                    let value = self.number(value)?.to(selector.ty.promoted());
                    current.tests.push(Expr::binary(BinaryOp::Eq, selector.clone(), value));
                }
                None => current.is_default = true,
            }
            if label.loose().next().is_none() {
                continue;
            }
            self.frame_mut().break_to = Some(end);
            current.stmts = self.apart(|lowering| lowering.list(label.loose()))?.0;
            let ends_run = structure::always_jumps(&current.stmts);
            cases.push(std::mem::take(&mut current));
            if ends_run {
                let end = std::mem::replace(&mut end, self.builder.vars.label());
                runs.push(Run { cases: std::mem::take(&mut cases), end });
            }
        }
        cases.extend((current.is_default || !current.tests.is_empty()).then_some(current));
        runs.extend((!cases.is_empty()).then_some(Run { cases, end }));
        Ok(runs)
    }

    /// A test within a run comes after statements, which may change what the selector reads.
    fn keep_selector(&mut self, selector: &Expr, runs: &mut [Run]) {
        let before_tests = runs.iter().flat_map(|run| &run.cases[..run.cases.len().saturating_sub(2)]);
        let written = before_tests.flat_map(|case| visit::writes(&case.stmts)).collect();
        let is_tested_late = runs.iter().any(|run| run.cases.len() > 2);
        let kept = match is_tested_late && selector.has_load() {
            true => self.builder.snapshot("selector", selector.clone()),
            false => self.builder.kept_from(&written, "selector", selector.clone()),
        };
        for test in runs.iter_mut().flat_map(|run| &mut run.cases).flat_map(|case| &mut case.tests) {
            if let [tested, _] = &mut test.operands_mut()[..] {
                **tested = kept.clone().to(tested.ty);
            }
        }
    }

    /// The statements of a run that control enters at some case. Each is there once.
    fn falling_through(&mut self, mut run: Vec<Case>, all_tests: &[Expr]) -> Vec<Stmt> {
        let (span, last) = (self.builder.span, run.pop().unwrap_or_default());
        let flag = (run.len() > 1).then(|| self.builder.vars.local("is_entered", Type::Bool));
        let (mut stmts, mut is_entered) = (Vec::new(), Expr::bool(false));
        for case in run {
            let own = if case.is_default { any(&case.tests).or(!any(all_tests)) } else { any(&case.tests) };
            is_entered = is_entered.or(own);
            if let Some(flag) = flag {
                let value = std::mem::replace(&mut is_entered, self.builder.vars.read(flag));
                stmts.push(Stmt::set(span, flag, value, &self.builder.vars));
            }
            stmts.push(Stmt::when(span, is_entered.clone(), case.stmts));
        }
        stmts.extend(last.stmts);
        stmts
    }
}

/// A long list becomes a balanced tree, so that nothing recurses deeply over it.
fn any(tests: &[Expr]) -> Expr {
    const MOST_IN_CHAIN: usize = 16;
    if tests.len() <= MOST_IN_CHAIN {
        return tests.iter().cloned().fold(Expr::bool(false), Expr::or);
    }
    let (first, second) = tests.split_at(tests.len() / 2);
    any(first).or(any(second))
}
