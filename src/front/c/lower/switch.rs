//! `switch`, as a chain of `if` with one arm for each run of cases that fall into each other.

use super::Lowering;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{BinaryOp, Expr, Stmt, StmtKind, Type, structure, visit};

/// Statements, and the labels right before them.
#[derive(Default)]
struct Case {
    tests: Vec<Expr>,
    is_default: bool,
    stmts: Vec<Stmt>,
}

impl Lowering<'_> {
    pub fn switch(&mut self, node: &Node) -> Result<()> {
        let (span, end) = (self.builder.span, self.builder.vars.label());
        let selector = self.number(self.part(node, Field::Condition)?)?;
        let outer = self.frame_mut().break_to.replace(end);
        let cases = self.cases(self.part(node, Field::Body)?, &selector);
        self.frame_mut().break_to = outer;
        let (mut runs, mut run) = (Vec::new(), Vec::new());
        for case in cases? {
            let ends_run = structure::always_jumps(&case.stmts);
            run.push(case);
            runs.extend(ends_run.then(|| std::mem::take(&mut run)));
        }
        runs.extend((!run.is_empty()).then_some(run));
        self.keep_selector(&selector, &mut runs);

        let all_tests: Vec<Expr> = runs.iter().flatten().flat_map(|case| case.tests.clone()).collect();
        let (mut arms, mut default) = (Vec::new(), Vec::new());
        for run in runs {
            let test = any(&run.iter().flat_map(|case| case.tests.clone()).collect::<Vec<_>>());
            match run.iter().any(|case| case.is_default) {
                true => default = self.falling_through(run, &all_tests),
                false => arms.push((test, self.falling_through(run, &all_tests))),
            }
        }
        let chain = arms
            .into_iter()
            .rfold(default, |otherwise, (test, then)| vec![Stmt::new(span, StmtKind::If(test, then, otherwise))]);
        self.builder.stmts.extend(structure::block(span, end, chain));
        Ok(())
    }

    fn cases(&mut self, body: &Node, selector: &Expr) -> Result<Vec<Case>> {
        let (mut cases, mut current) = (Vec::new(), Case::default());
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
            if label.loose().next().is_some() {
                current.stmts = self.apart(|lowering| lowering.list(label.loose()))?.0;
                cases.push(std::mem::take(&mut current));
            }
        }
        cases.extend((current.is_default || !current.tests.is_empty()).then_some(current));
        Ok(cases)
    }

    /// A test within a run comes after statements, which may change what the selector reads.
    fn keep_selector(&mut self, selector: &Expr, runs: &mut [Vec<Case>]) {
        let before_tests = runs.iter().flat_map(|run| &run[..run.len().saturating_sub(2)]);
        let written = before_tests.flat_map(|case| visit::writes(&case.stmts)).collect();
        let is_tested_late = runs.iter().any(|run| run.len() > 2);
        let kept = match is_tested_late && selector.has_load() {
            true => self.builder.snapshot("selector", selector.clone()),
            false => self.builder.kept_from(&written, "selector", selector.clone()),
        };
        for test in runs.iter_mut().flatten().flat_map(|case| &mut case.tests) {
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
