//! Arguments that gfortran would copy with code of its own, which the runtime cannot see. The callee's regions would
//! miss their device copies, so the runtime packs them instead, and only if they have gaps.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::changes::pieces;
use super::sites::Walk;
use crate::diagnostic::{Diagnostic, warning};
use crate::front::fortran::cuda::operands::type_text;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::callees::{Callee, Reach};
use crate::front::fortran::resolve::designators::{Designator, Reader};
use crate::front::fortran::resolve::names::{Meaning, Symbol, implicit_type};
use crate::front::fortran::syntax::declarations::{Entity, Space};
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{self, Item, Scope};
use crate::front::fortran::syntax::terms::TypeName;
use crate::front::fortran::syntax::tokens::{inside, is_name, items, outside, with_depths};
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::Type;

/// An actual argument that the runtime is to pack.
struct Section {
    /// Its place among the statement's tokens.
    tokens: Range<usize>,
    /// With `members`, it is the argument's text. Only a polymorphic array has those apart.
    array: String,
    members: String,
    /// `None` if the host file cannot stand in for it.
    ty: Option<String>,
    rank: usize,
    /// Unless they hold, one after the other, it is absent.
    tests: Vec<String>,
    may_change: bool,
    reach: Reach,
}

impl Section {
    fn declarations(&self, number: usize) -> [String; 2] {
        let shape = vec![":"; self.rank].join(", ");
        [
            format!("type(acc2cu_layout) :: acc2cu_layout{number}"),
            format!(
                "{}, pointer, contiguous :: acc2cu_packed{number}({shape})",
                self.ty.as_deref().unwrap_or_default()
            ),
        ]
    }

    /// It goes by the addresses of elements, since gfortran would copy the section to pass it to the runtime too.
    fn packing(&self, number: usize) -> Vec<String> {
        let (layout, rank, members) = (format!("acc2cu_layout{number}"), self.rank, &self.members);
        let given = if members.is_empty() { "acc2cu_given" } else { &self.array };
        let address = |along: usize| {
            let subscript = |at: usize| match at == along {
                true => format!("min(lbound({given}, {at}, 8) + 1, ubound({given}, {at}, 8))"),
                false => format!("lbound({given}, {at}, 8)"),
            };
            format!("loc({given}({}){members})", (1..=rank).map(subscript).collect::<Vec<_>>().join(", "))
        };
        let mut lines = vec![format!("nullify(acc2cu_packed{number})")];
        lines.extend(self.tests.iter().map(|test| format!("if ({test}) then")));
        lines.extend(members.is_empty().then(|| format!("associate ({given} => {})", self.array)));
        lines.extend([
            "block".to_owned(),
            "intrinsic lbound, loc, min, shape, size, storage_size, ubound".to_owned(),
            format!("{layout}%rank = {rank}"),
            format!("{layout}%element_bytes = storage_size(acc2cu_packed{number}, 8) / 8"),
            format!("{layout}%extents(:{rank}) = shape({given}, 8)"),
            format!("if (size({given}, kind=8) > 0) then"),
            format!("{layout}%first = {}", address(0)),
        ]);
        lines.extend((1..=rank).map(|at| format!("{layout}%neighbours({at}) = {}", address(at))));
        lines.extend(["end if", "end block"].map(str::to_owned));
        lines.extend(members.is_empty().then(|| "end associate".to_owned()));
        lines.push(format!(
            "call acc2cu_point(acc2cu_pack({layout}), acc2cu_packed{number}, {layout}%extents(:{rank}))"
        ));
        lines.extend(self.tests.iter().map(|_| "end if".to_owned()));
        lines
    }

    fn unpacking(&self, number: usize) -> Vec<String> {
        let mut lines: Vec<String> = self.tests.iter().map(|test| format!("if ({test}) then")).collect();
        lines.push(format!("call acc2cu_unpack(acc2cu_layout{number}, {}_4)", u8::from(self.may_change)));
        lines.extend(self.tests.iter().map(|_| "end if".to_owned()));
        lines
    }

    fn warning(&self, statement: &Statement) -> Diagnostic {
        let Section { array, members, .. } = self;
        let message =
            format!("gfortran passes a copy of `{array}{members}` here, so the callee's regions miss its device copy");
        *warning(statement.span(), message).help(match self.ty {
            Some(_) => "if it is on the device, make the call a statement of its own, as in `result = f(…)`",
            None => "if it is on the device, declare its array with `type`, and do not rename that type",
        })
    }
}

fn is_range(subscript: &[&str]) -> bool {
    with_depths(subscript).any(|found| matches!(found, (0, ":" | "::")))
}

/// Whether a section with these subscripts has no gaps, if its array has none.
fn is_dense(subscripts: &[&[&str]]) -> bool {
    let mut rest = subscripts.iter().skip_while(|subscript| **subscript == [":"]);
    let has_stride = |range: &&[&str]| range.contains(&"::") || range.iter().filter(|token| **token == ":").count() > 1;
    !rest.next().is_some_and(has_stride) && !rest.any(|subscript| is_range(subscript))
}

/// Whether the token `at` is inside an implied `do`.
fn is_repeated(tokens: &[&str], at: usize) -> bool {
    (0..at)
        .filter(|&open| open == 0 || !is_name(tokens[open - 1]))
        .any(|open| inside(&tokens[open..]).is_some_and(|list| open + list.len() >= at && outside(list, "=").is_some()))
}

impl Walk<'_> {
    /// `construct` is the one that the statement opens or continues. Returns warnings of what it cannot pack.
    pub fn pack_arguments(
        &mut self,
        statement: &Statement,
        construct: Option<&Item>,
        scope: &Rc<Scope>,
    ) -> Vec<Diagnostic> {
        if self.is_masked || self.has_device_addresses || scope.has_prefix(&["pure", "elemental"]) {
            return Vec::new();
        }
        let (line, mut left) = (&statement.line, Vec::new());
        let is_movable = !line.label.is_some_and(|label| self.terminals.contains(&label))
            && self.bytes(line.span).is_ok()
            && self.changes.at(line.index).instead.is_none();
        let mut packed_in = |part: &Statement| {
            let tokens = part.tokens();
            let (packed, others): (Vec<_>, Vec<_>) = self.sections(part, scope).into_iter().partition(|section| {
                let may_undo_result = section.may_change && self.may_assign(part, tokens[section.tokens.start], scope);
                let is_fixed = section.ty.is_some() && !is_repeated(&tokens, section.tokens.start);
                is_movable && can_be_bracketed(part) && is_fixed && !may_undo_result
            });
            left.extend(others.into_iter().filter(|section| section.reach == Reach::Surely));
            Some(packed).filter(|packed| !packed.is_empty()).map(|packed| with_packing(part, &packed))
        };
        let (own, action) = (packed_in(statement), statement.action.as_deref().and_then(packed_in));
        if own.is_some() || action.is_some() {
            self.replace_by_packing(statement, own, action, construct, scope);
        }
        left.iter().map(|section| section.warning(statement)).collect()
    }

    /// `own` carries out the statement or evaluates its condition, and `action` what that condition governs.
    fn replace_by_packing(
        &mut self,
        statement: &Statement,
        own: Option<Vec<String>>,
        action: Option<Vec<String>>,
        construct: Option<&Item>,
        scope: &Rc<Scope>,
    ) {
        let lines = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect::<Vec<_>>();
        let name = statement.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let condition = if own.is_some() { "(acc2cu_holds)" } else { &statement.rest };
        let (opening, own) = (lines(&["block", "logical :: acc2cu_holds"]), own.unwrap_or_default());
        let test = vec![format!("{name}if {condition} then")];
        let mut enclosed: Vec<&Statement> = [statement].into_iter().chain(statement.action.as_deref()).collect();
        let instead = match (statement.keyword, statement.action.as_deref(), construct) {
            (Keyword::DoWhile, ..) => {
                let head =
                    format!("{name}do {}", statement.terminal.map(|label| label.to_string()).unwrap_or_default());
                [vec![head], opening, own, lines(&["if (.not. acc2cu_holds) exit", "end block"])].concat()
            }
            (Keyword::If, Some(plain), _) => {
                let action = action.unwrap_or_else(|| vec![as_written(statement, plain)]);
                match own.is_empty() {
                    true => [test, action, lines(&["end if"])].concat(),
                    false => [opening, own, test, action, lines(&["end if", "end block"])].concat(),
                }
            }
            (Keyword::If, None, Some(item @ Item::Construct(whole))) => {
                structure::statements(std::slice::from_ref(item), &mut |inner| enclosed.push(inner));
                self.changes.at(whole.last.index).after.splice(0..0, pieces(lines(&["end block"])));
                [opening, own, test].concat()
            }
            _ => own,
        };
        enclosed.retain(|inner| inner.is_executable());
        let uses: BTreeSet<String> =
            enclosed.iter().flat_map(|inner| self.implicit_arguments(&inner.tokens(), scope)).collect();
        let before = self.before_block_of(&enclosed, scope);
        self.changes.at(statement.line.index).instead = Some([before, pieces(uses), pieces(instead)].concat());
    }

    /// Uses the undeclared arguments, which gfortran would otherwise make local to the block.
    fn implicit_arguments(&self, tokens: &[&str], scope: &Rc<Scope>) -> Vec<String> {
        let arguments = tokens.windows(3).filter_map(|found| match found {
            ["(" | "," | "=", name, "," | ")"] if is_name(name) => Some(*name),
            _ => None,
        });
        arguments
            .filter(|name| self.library.resolve(scope, name).is_none() && implicit_type(scope, name).is_some())
            .filter(|name| self.aliases.iter().all(|alias| alias.name != *name))
            .map(|name| format!("if (storage_size({name}) < 0) continue"))
            .collect()
    }

    fn reader<'s>(&'s self, scope: &'s Rc<Scope>) -> Reader<'s> {
        Reader { library: self.library, scope, aliases: &self.aliases }
    }

    /// Whether it is an assignment to something that may share memory with `name`.
    fn may_assign(&self, action: &Statement, name: &str, scope: &Rc<Scope>) -> bool {
        let tokens = action.tokens();
        let is_shared = |target: Designator| {
            let is_same = self.reader(scope).designator(&[name]).is_some_and(|other| other.root == target.root);
            is_same || target.root.entity.has(Attribute::Pointer) || target.last.entity.has(Attribute::Pointer)
        };
        action.keyword == Keyword::Assignment && self.reader(scope).designator(&tokens).is_some_and(is_shared)
    }

    /// In the order of their tokens.
    fn sections(&self, statement: &Statement, scope: &Rc<Scope>) -> Vec<Section> {
        let (tokens, mut sections) = (statement.tokens(), Vec::<Section>::new());
        for at in (0..tokens.len()).filter(|&at| is_name(tokens[at])) {
            let Some(list) = inside(&tokens[at + 1..]) else { continue };
            if sections.iter().any(|section| section.tokens.contains(&at)) {
                continue;
            }
            let is_called = statement.keyword == Keyword::Call && at + list.len() + 3 == tokens.len();
            let Some(callee) = Callee::at(&self.reader(scope), &tokens[..=at], is_called) else { continue };
            let mut next = at + 2;
            for (position, item) in items(list).into_iter().enumerate() {
                let (keyword, actual) = match item {
                    [keyword, "=", actual @ ..] => (Some(*keyword), actual),
                    actual => (None, actual),
                };
                next += item.len() + 1;
                let section = self.section(actual, &callee, &callee.dummies(position, keyword), scope);
                sections
                    .extend(section.map(|section| Section { tokens: next - 1 - actual.len()..next - 1, ..section }));
            }
        }
        sections.sort_by_key(|section| section.tokens.start);
        sections
    }

    /// `dummies` are those that it may go to.
    fn section(&self, actual: &[&str], callee: &Callee, dummies: &[Rc<Entity>], scope: &Rc<Scope>) -> Option<Section> {
        let reader = self.reader(scope);
        let found = reader.designator(actual).filter(|found| found.rank > 0 && found.space == Space::Host)?;
        let is_part = matches!(actual[found.length..], ["%", "re" | "im"]);
        (is_part || found.length == actual.len()).then_some(())?;
        let alias =
            self.aliases.iter().rfind(|alias| alias.name == actual[0]).and_then(|alias| alias.selector.as_ref());
        let is_scattered = is_part
            || found.is_scattered
            || alias.is_some_and(|selector| selector.is_scattered)
            || self.may_point_at_component(&found);
        let last_list = with_depths(actual).enumerate().filter(|(_, found)| *found == (0, "(")).last();
        let subscripts = last_list.filter(|_| !found.is_whole).and_then(|(at, _)| inside(&actual[at..]));
        let has_no_gaps = !is_scattered
            && alias.is_none()
            && found.last.entity.is_contiguous()
            && subscripts.is_none_or(|subscripts| is_dense(&items(subscripts)));

        let takes_it = |dummy: &&Rc<Entity>| {
            !dummy.shape.is_empty() && (dummy.has_explicit_shape() || dummy.shape.len() == found.rank)
        };
        let dummies: Vec<&Rc<Entity>> = dummies.iter().filter(takes_it).collect();
        let is_copied = |dummy: &&Rc<Entity>| match dummy.has(Attribute::Contiguous) {
            true => !has_no_gaps,
            false => is_scattered && (dummy.has_explicit_shape() || !dummy.has(Attribute::Target)),
        };
        let is_copied = if callee.is_implicit() { is_scattered } else { dummies.iter().any(is_copied) };
        let needs_original = |dummy: &&Rc<Entity>| dummy.is_held_apart() || dummy.space() != Space::Host;
        if !is_copied
            || dummies.iter().any(needs_original)
            || found.root.entity.has(Attribute::Parameter)
            || self.may_have_vector_subscript(actual, scope)
        {
            return None;
        }
        let reach = Some(callee.reach(self.library)).filter(|reach| *reach != Reach::Never)?;

        let text = actual.concat();
        let is_optional = dummies.iter().any(|dummy| dummy.has(Attribute::Optional)) && alias.is_none();
        let tests = [
            (found.root.entity.has(Attribute::Optional), format!("present({})", actual[0])),
            (found.is_whole && !is_part && found.last.entity.has(Attribute::Pointer), format!("associated({text})")),
        ];
        let prefixes = || (1..=actual.len()).filter_map(|end| reader.whole(&actual[..end])).map(|prefix| prefix.last);
        let is_behind_pointer = prefixes().any(|part| part.entity.has(Attribute::Pointer));
        // gfortran's `associate` goes wrong with a polymorphic array, whose elements are therefore named directly.
        let is_polymorphic_array =
            |part: &Symbol| !part.entity.shape.is_empty() && matches!(part.entity.ty, Some(TypeName::Polymorphic(_)));
        let before_member = |end: usize| Some((end, reader.whole(&actual[..end]).filter(|_| actual[end] == "%")?));
        let polymorphic = (1..actual.len())
            .filter_map(before_member)
            .find(|(_, array)| array.rank > 0 && is_polymorphic_array(&array.last));
        let array_end =
            polymorphic.as_ref().filter(|(_, array)| array.is_whole && alias.is_none()).map(|(end, _)| *end);
        let has_layout = !is_polymorphic_array(&found.last)
            && polymorphic.is_some() == array_end.is_some()
            && !alias.is_some_and(|selector| selector.is_scattered && is_polymorphic_array(&selector.root));
        let (array, members) = actual.split_at(array_end.unwrap_or(actual.len()));
        let span = found.last.entity.span;
        let ty = self.lowering(scope, span, None, span).symbol_type(&found.last).ok();
        if matches!(ty, Some(FType::Other(_))) {
            return None;
        }
        let is_constant = found.root.entity.has(Attribute::IntentIn) && !is_behind_pointer && alias.is_none();
        Some(Section {
            tokens: 0..0,
            ty: ty.filter(|_| has_layout).and_then(|ty| self.element_type(ty, is_part, scope)),
            rank: found.rank,
            tests: tests.into_iter().filter(|(applies, _)| is_optional && *applies).map(|(_, test)| test).collect(),
            may_change: !is_constant
                && (callee.is_implicit() || !dummies.iter().all(|dummy| dummy.has(Attribute::IntentIn))),
            array: array.concat(),
            members: members.concat(),
            reach,
        })
    }

    /// `is_part` for the real or imaginary part.
    fn element_type(&self, ty: FType, is_part: bool, scope: &Rc<Scope>) -> Option<String> {
        match ty {
            FType::Number(Type::Complex { bytes }) if is_part => type_text(&FType::Number(Type::Real { bytes })),
            FType::Derived(own) => match self.library.resolve_type(scope, &own.name)? {
                Meaning::Type(named) if Rc::ptr_eq(&named, &own) => type_text(&FType::Derived(own)),
                _ => None,
            },
            ty => type_text(&ty),
        }
    }

    /// gfortran copies a pointer that it has seen take a component of an array.
    fn may_point_at_component(&self, Designator { root, last, .. }: &Designator) -> bool {
        let mut does = false;
        if root == last && root.entity.has(Attribute::Pointer) {
            for scope in [&root.scope].into_iter().chain(&root.scope.procedures) {
                structure::statements(&scope.body, &mut |statement| {
                    let tokens =
                        if statement.keyword == Keyword::PointerAssignment { statement.tokens() } else { Vec::new() };
                    if let Some(sign) = outside(&tokens, "=>").filter(|_| tokens[0] == root.entity.name) {
                        does |= self.reader(scope).whole(&tokens[sign + 1..]).is_some_and(|target| target.is_scattered);
                    }
                });
            }
        }
        does
    }

    fn may_have_vector_subscript(&self, actual: &[&str], scope: &Rc<Scope>) -> bool {
        let is_array = |subscript: &[&str], at: usize| {
            let starts_value = at == 0 || subscript[at - 1] != "%";
            let is_inquired = at > 1 && matches!(subscript[at - 2], "size" | "lbound" | "ubound");
            matches!(subscript[at], "[" | "(/")
                || (starts_value
                    && !is_inquired
                    && self.reader(scope).designator(&subscript[at..]).is_some_and(|index| index.rank > 0))
        };
        let lists = with_depths(actual).enumerate().filter(|(_, found)| *found == (0, "("));
        lists
            .flat_map(|(at, _)| items(inside(&actual[at..]).unwrap_or_default()))
            .any(|subscript| !is_range(subscript) && (0..subscript.len()).any(|at| is_array(subscript, at)))
    }
}

/// Whether it evaluates its arguments once, and then goes on to the next statement or tests its condition.
fn can_be_bracketed(statement: &Statement) -> bool {
    let has = |test: fn(&[&str]) -> bool| statement.tokens().windows(2).any(test);
    match statement.keyword {
        Keyword::Call => !has(|pair| matches!(pair, ["," | "(", "*" | "&"])),
        Keyword::Write => !has(|pair| pair == ["err", "="]),
        keyword => matches!(keyword, Keyword::Assignment | Keyword::Print | Keyword::If | Keyword::DoWhile),
    }
}

/// The `action` of the `guard`, with its blanks.
fn as_written(guard: &Statement, action: &Statement) -> String {
    let count = action.line.text.chars().filter(|letter| !letter.is_whitespace()).count();
    let mut letters = guard.line.written.char_indices().rev().filter(|(_, letter)| !letter.is_whitespace());
    guard.line.written[letters.nth(count - 1).map_or(0, |(at, _)| at)..].to_owned()
}

/// A block that carries out `action` on the packed sections. A condition's value goes to `acc2cu_holds`.
fn with_packing(action: &Statement, sections: &[Section]) -> Vec<String> {
    let numbered = || (1..).zip(sections);
    let mut words: Vec<String> = action.tokens().into_iter().map(str::to_owned).collect();
    for (at, section) in sections.iter().enumerate().rev() {
        words.splice(section.tokens.clone(), [format!("acc2cu_packed{}", at + 1)]);
    }
    let keyword = match action.keyword {
        Keyword::Assignment => String::new(),
        Keyword::If | Keyword::DoWhile => "acc2cu_holds = ".to_owned(),
        keyword => format!("{keyword} "),
    };
    let import = "use acc2cu_directives, only: acc2cu_layout, acc2cu_pack, acc2cu_point, acc2cu_unpack";
    let mut lines = vec!["block".to_owned(), import.to_owned()];
    lines.extend(numbered().flat_map(|(number, section)| section.declarations(number)));
    lines.extend(numbered().flat_map(|(number, section)| section.packing(number)));
    lines.push(keyword + &words.concat());
    lines.extend(numbered().flat_map(|(number, section)| section.unpacking(number)));
    lines.push("end block".to_owned());
    lines
}
