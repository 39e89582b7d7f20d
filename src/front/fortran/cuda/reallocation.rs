//! An assignment may allocate its left side, which must then lie in that variable's kind of memory.

use super::operands::Operands;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::designators::Designator;
use crate::front::fortran::resolve::intrinsics::is_elemental_intrinsic;
use crate::front::fortran::syntax::declarations::Space;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Arm, Item};
use crate::front::fortran::syntax::tokens::{inside, is_name};
use crate::front::fortran::syntax::words::{Attribute, Keyword};

/// The name of an assignment's value, where more than one statement needs it.
const VALUE: &str = "acc2cu_assigned";

/// Whether the line lies in a `where` or `forall` construct, whose assignments allocate nothing.
fn is_masked(items: &[Item], index: usize) -> bool {
    items.iter().any(|item| match item {
        Item::Construct(construct) if (construct.opening().line.index..construct.last.index).contains(&index) => {
            matches!(construct.opening().keyword, Keyword::Where | Keyword::Forall)
                || construct.arms.iter().any(|Arm { body, .. }| is_masked(body, index))
        }
        _ => false,
    })
}

impl Designator {
    pub fn is_whole_allocatable(&self) -> bool {
        self.is_whole && self.last.entity.has(Attribute::Allocatable)
    }
}

impl Operands<'_, '_> {
    fn unless_allocated(&self, target: &Designator, written: &str, object: &str) -> Vec<String> {
        let allocation = self.code.allocation(&target.last, target.space, object);
        [vec![format!("if (.not. allocated({written})) then")], allocation, vec!["end if".to_owned()]].concat()
    }

    fn reshaping(&self, target: &Designator, written: &str, differs: &str, object: &str) -> Vec<String> {
        let freeing = [
            format!("if (allocated({written})) then"),
            format!("if ({differs}) deallocate({written})"),
            "end if".to_owned(),
        ];
        freeing.into_iter().filter(|_| target.rank > 0).chain(self.unless_allocated(target, written, object)).collect()
    }

    /// What comes before a transfer from a variable of the same rank.
    pub fn shaped_like(&self, target: &Designator, written: &str, source: &str) -> Vec<String> {
        let differs = format!("any(shape({written}) /= shape({source}))");
        self.reshaping(target, written, &differs, &format!("{written}, mold={source}"))
    }

    /// Gives `target` the extents of `model`, and lower bounds of 1 if they change.
    fn reshaping_like(&self, target: &Designator, written: &str, model: &str) -> Vec<String> {
        let extents = |of: &str| {
            (1..=target.rank).map(|dim| format!("acc2cu_extent({of}, {dim}_4)")).collect::<Vec<_>>().join(", ")
        };
        let differs = format!("any([{}] /= [{}])", extents(written), extents(model));
        self.reshaping(target, written, &differs, &format!("{written}({})", extents(model)))
    }

    /// A transfer from an expression, whose rank only gfortran knows.
    pub fn allocating_transfer_of_value(&self, target: &Designator, written: &str, value: &str) -> Vec<String> {
        [
            vec![format!("associate ({VALUE} => {value})"), format!("if (acc2cu_extent({VALUE}, 1_4) >= 0) then")],
            self.reshaping_like(target, written, VALUE),
            vec!["end if".to_owned(), self.code.transfer(written, VALUE, self.span), "end associate".to_owned()],
        ]
        .concat()
    }

    /// What must come before the kernel that assigns `right`, which cannot allocate.
    pub fn before_kernel(&self, target: &Designator, left: &[&str], right: &[&str]) -> Vec<String> {
        let is_plain = |tokens: &[&str]| {
            let is_on_host =
                |at| self.reader().designator(&tokens[at..]).is_none_or(|found| found.space != Space::Device);
            let calls = |at: usize| {
                is_name(tokens[at])
                    && tokens.get(at + 1) == Some(&"(")
                    && self.reader().designator(&tokens[at..]).is_none()
            };
            (1..tokens.len()).all(|at| tokens[at - 1] == "%" || (is_on_host(at) && !calls(at)))
        };
        // The right side must not read what is freed.
        let has_one_name = self.code.enclosing.aliases.is_empty()
            && !target.root.entity.has_any(&[Attribute::Target, Attribute::Pointer]);
        let is_read = !has_one_name || right.contains(&target.last.entity.name.as_str());
        let is_free = target.is_whole_allocatable() && target.rank > 0 && !is_read;
        let model = self.shaping_operand(right).filter(|model| is_free && is_plain(model) && is_plain(left));
        model.map_or(Vec::new(), |model| self.reshaping_like(target, &left.concat(), &model.concat()))
    }

    /// An array whose shape the whole expression has.
    fn shaping_operand<'t>(&self, mut rest: &'t [&'t str]) -> Option<&'t [&'t str]> {
        while let Some(&token) = rest.first().filter(|token| !matches!(**token, "[" | "(/")) {
            let is_elemental = is_elemental_intrinsic(token) && self.code.library.resolve(self.scope, token).is_none();
            let length = match (self.reader().designator(rest), inside(&rest[1..]).filter(|_| is_name(token))) {
                (Some(found), _) if found.rank > 0 && !found.is_scattered => return Some(&rest[..found.length]),
                (Some(found), _) => found.length,
                (None, Some(arguments)) if !is_elemental => arguments.len() + 3,
                (None, _) => 1,
            };
            rest = rest.get(length..)?;
        }
        None
    }

    /// Whether gfortran may give `target` host memory where managed or pinned memory is due.
    pub fn may_misplace(&self, target: &Designator, statement: &Statement) -> bool {
        let is_placed = match self.type_of(&target.last) {
            Ok(FType::Number(_) | FType::Logical(_)) if target.space != Space::Host => true,
            Ok(FType::Number(_) | FType::Logical(_)) => {
                target.rank > 0 && self.code.library.environment.options.managed
            }
            Ok(FType::Derived(_)) => target.rank > 0 && target.space != Space::Host,
            _ => false,
        };
        is_placed
            && target.is_whole_allocatable()
            && !statement.line.label.is_some_and(|label| self.code.enclosing.terminals.contains(&label))
            && !is_masked(&self.scope.body, statement.line.index)
    }

    /// An array that has no elements yet is resized by `realloc`, which keeps its kind of memory. In parentheses, an
    /// intrinsic's result is copied, where libgfortran would put its own memory in the array's place.
    pub fn placing_assignment(&self, target: &Designator, written: &str, right: &[&str], value: &str) -> Vec<String> {
        let is_call = right.first().is_some_and(|first| is_name(first))
            && inside(&right[1..]).is_some_and(|arguments| arguments.len() + 3 == right.len());
        let empty = if target.rank > 0 { format!("({})", vec!["0"; target.rank].join(",")) } else { String::new() };
        // The right side may ask whether it is allocated.
        let mut statements = match right.contains(&target.last.entity.name.as_str()) {
            true => Vec::new(),
            false => self.unless_allocated(target, written, &format!("{written}{empty}")),
        };
        statements.push(if is_call { format!("{written} = ({value})") } else { format!("{written} = {value}") });
        statements
    }
}
