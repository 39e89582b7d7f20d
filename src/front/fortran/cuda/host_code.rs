//! The host statements that CUDA Fortran gives a meaning of its own: launches, assignments and `allocate`.

use std::rc::Rc;

use super::operands::{Operands, keyword_and_value};
use crate::diagnostic::{Result, error};
use crate::front::fortran::host::HostCode;
use crate::front::fortran::host::changes::pieces;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::designators::Designator;
use crate::front::fortran::syntax::declarations::{Placement, Space};
use crate::front::fortran::syntax::statement::{Kind, Statement};
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::tokens::{inside, items, outside, with_depths};
use crate::front::fortran::syntax::words::Keyword;
use crate::ir::{Piece, Type};
use crate::source::Span;

impl HostCode<'_> {
    pub fn rewrite_statement(&mut self, statement: &Statement, scope: &Rc<Scope>) -> Result<()> {
        let Some(instead) = self.rewritten(statement, scope)? else { return Ok(()) };
        if statement.line.label.is_some_and(|label| self.enclosing.terminals.contains(&label)) {
            return Err(error(statement.span(), "a statement with device data cannot end a `do` loop")
                .help("end the loop with `continue`"));
        }
        let has_block = instead.iter().any(|piece| matches!(piece, Piece::Statement(text) if text == "block"));
        let parts: Vec<&Statement> =
            [statement].into_iter().chain(statement.action.as_deref()).filter(|_| has_block).collect();
        self.changes.at(statement.line.index).instead = Some([self.before_block_of(&parts, scope), instead].concat());
        Ok(())
    }

    /// `None` if it can stay as it is.
    fn rewritten(&mut self, statement: &Statement, scope: &Rc<Scope>) -> Result<Option<Vec<Piece>>> {
        let action = statement
            .action
            .as_ref()
            .filter(|_| statement.keyword == Keyword::If)
            .map(|action| self.rewritten(action, scope))
            .transpose()?
            .flatten();
        let (tokens, mut operands) = (statement.tokens(), Operands::new(self, scope, statement.span()));
        let statements = match (statement.keyword, &statement.action) {
            (Keyword::Assignment, _) => operands.assignment(statement)?,
            (Keyword::Call, _) => pieces(operands.subroutine_call(&tokens)?),
            (Keyword::Allocate, _) => pieces(operands.allocate(inside(&tokens).unwrap_or_default())?),
            (
                Keyword::PointerAssignment
                | Keyword::Deallocate
                | Keyword::Nullify
                | Keyword::Associate
                | Keyword::SelectType,
                _,
            ) => {
                let found: Vec<Designator> =
                    (0..tokens.len()).filter_map(|at| operands.reader().designator(&tokens[at..])).collect();
                self.needs.set_ups.extend(found.iter().filter_map(|found| found.root.module_to_set_up()));
                return Ok(None);
            }
            (Keyword::If, Some(plain)) => {
                operands.is_changed = action.is_some();
                let action = action.unwrap_or_else(|| {
                    pieces([format!("{} {}", plain.keyword.spelling().trim_start_matches(['=', '>']), plain.rest)])
                });
                [pieces([format!("if {} then", operands.on_host(&tokens)?)]), action, pieces(["end if".to_owned()])]
                    .concat()
            }
            (keyword, action) => {
                let text = operands.on_host(&tokens)?;
                action.iter().try_for_each(|action| operands.on_host(&action.tokens()).map(drop))?;
                let is_branch = matches!(keyword, Keyword::If | Keyword::ElseIf);
                if operands.is_changed
                    && (statement.kind != Kind::Action || keyword == Keyword::Read)
                    && (operands.has_temporaries() || !is_branch)
                {
                    let message = "acc2cu cannot translate this use of device data in host code";
                    return Err(error(statement.span(), message)
                        .help("copy it to or from a host variable by an assignment, or use a `!$cuf kernel do` loop"));
                }
                let name = statement.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
                pieces([format!("{name}{keyword} {text}{}", if is_branch { " then" } else { "" })])
            }
        };
        Ok(operands.is_changed.then(|| operands.around(statements)))
    }

    pub fn transfer(&self, target: &str, source: &str, span: Span) -> String {
        format!("call acc2cu_assign({target}, {source}, '{}', {}_4)", self.file_name(span), span.line)
    }
}

impl Operands<'_, '_> {
    fn subroutine_call(&mut self, tokens: &[&str]) -> Result<Vec<String>> {
        let (mut statements, mut tokens) = (Vec::new(), tokens.to_vec());
        let chevrons = outside(&tokens, "<<<").zip(outside(&tokens, ">>>")).filter(|(open, close)| open < close);
        if let Some((open, close)) = chevrons {
            let configuration: Vec<&str> = tokens.drain(open..=close).collect();
            statements
                .push(format!("call acc2cu_chevrons({})", self.on_host(&configuration[1..configuration.len() - 1])?));
            self.is_changed = true;
        }
        let head = before_last_group(&tokens);
        let Some((name, object)) = tokens[..head].split_last() else { return Ok(statements) };
        let placements: Vec<Placement> = self
            .code
            .library
            .specifics(self.scope, name)
            .iter()
            .filter(|_| object.is_empty())
            .map(|found| found.placement())
            .collect();
        let is_all =
            |wanted: Placement| !placements.is_empty() && placements.iter().all(|&placement| placement == wanted);
        let fault = match chevrons {
            None if is_all(Placement::Kernel) => Some("is a kernel, and needs chevrons"),
            Some(_) if !placements.is_empty() && !placements.contains(&Placement::Kernel) => Some("is not a kernel"),
            _ if is_all(Placement::Device) => Some("is a device procedure, which the host cannot call"),
            _ => None,
        };
        fault.map_or(Ok(()), |fault| Err(error(self.span, format!("`{name}` {fault}")).at(*name)))?;
        let call = self.call(name, inside(&tokens[head..]).unwrap_or_default(), !object.is_empty(), false)?;
        statements.push(format!("call {}{call}", self.in_place(object)?));
        Ok(statements)
    }

    fn assignment(&mut self, statement: &Statement) -> Result<Vec<Piece>> {
        let tokens = statement.tokens();
        let (left, right) = tokens.split_at(outside(&tokens, "=").unwrap_or(0));
        let right = right.get(1..).unwrap_or_default();
        let (target, source) = (self.reader().whole(left), self.reader().whole(right));
        let on_device = |found: &Option<Designator>| found.as_ref().is_some_and(|found| found.space == Space::Device);
        let source = source.filter(|source| {
            let types = target
                .as_ref()
                .and_then(|target| Some((self.type_of(&target.last).ok()?, self.type_of(&source.last).ok()?)));
            types.is_some_and(|(a, b)| a.agrees_with(&b) && a.storage() == b.storage())
        });
        let is_transfer = on_device(&target) || on_device(&source);
        let Some(target) = target.clone().filter(|_| is_transfer) else {
            let (written, value) = (self.in_place(left)?, self.on_host(right)?);
            let target = target.filter(|target| self.may_misplace(target, statement));
            self.is_changed |= target.is_some();
            return Ok(pieces(match target {
                Some(target) => self.placing_assignment(&target, &written, right, &value),
                None => vec![format!("{written} = {value}")],
            }));
        };

        self.is_changed = true;
        let needs_kernel = target.is_scattered
            || source
                .as_ref()
                .map_or(target.rank > 0 && self.mentions_device_array(right), |source| source.is_scattered);
        if needs_kernel
            && target.space == Space::Device
            && let Some(site) = self.code.assignment_site(self.scope, statement)
        {
            return Ok([pieces(self.before_kernel(&target, left, right)), vec![site]].concat());
        }
        let written = self.described(left, &target)?;
        let value = match &source {
            Some(source) => self.described(right, source)?,
            None => converted(&self.on_host(right)?, &self.type_of(&target.last)?),
        };
        let may_be_array = || {
            let is_array = |at| self.reader().designator(&right[at..]).is_some_and(|found| found.rank > 0);
            right.iter().any(|token| matches!(*token, "[" | "(/" | "(")) || (0..right.len()).any(is_array)
        };
        if let Some(source) = source.as_ref().filter(|_| self.has_bindings(&target)) {
            return self.transfer_of_bytes(&target, source, &written, &value).map(pieces);
        }
        Ok(pieces(match &source {
            Some(source) if target.is_whole_allocatable() && source.rank == target.rank => {
                [self.shaped_like(&target, &written, &value), vec![self.code.transfer(&written, &value, self.span)]]
                    .concat()
            }
            None if target.is_whole_allocatable() && target.rank > 0 && may_be_array() => {
                self.allocating_transfer_of_value(&target, &written, &value)
            }
            _ => vec![self.code.transfer(&written, &value, self.span)],
        }))
    }

    fn has_bindings(&self, variable: &Designator) -> bool {
        let library = self.code.library;
        let mut lineage = library.definition_of(&variable.last).into_iter().flat_map(|own| library.lineage(own));
        lineage.any(|own| own.specification.iter().any(|statement| statement.kind == Kind::Contains))
    }

    /// gfortran gives no descriptor of such data to the runtime. `to` and `from` are the two sides' texts.
    fn transfer_of_bytes(
        &mut self,
        target: &Designator,
        source: &Designator,
        to: &str,
        from: &str,
    ) -> Result<Vec<String>> {
        let has_no_gaps = |side: &Designator| {
            side.rank == 0 || (side.is_whole && !side.is_scattered && side.last.entity.is_contiguous())
        };
        if target.rank != source.rank || !has_no_gaps(target) || !has_no_gaps(source) {
            return Err(error(self.span, "acc2cu cannot translate this transfer of a type that has bindings")
                .help("assign whole contiguous arrays, or single elements"));
        }
        self.code.needs.imports.insert(("acc2cu_objects".to_owned(), "acc2cu_bytes".to_owned()));
        let mut statements =
            if target.is_whole_allocatable() { self.shaped_like(target, to, from) } else { Vec::new() };
        let [to, from] = [to, from].map(|side| format!("acc2cu_bytes(loc({side}), sizeof({side}))"));
        statements.push(self.code.transfer(&to, &from, self.span));
        Ok(statements)
    }

    /// One statement for each object, since each may be in another kind of memory.
    fn allocate(&mut self, list: &[&str]) -> Result<Vec<String>> {
        let (ty, list) = list.split_at(outside(list, "::").map_or(0, |at| at + 1));
        let (options, objects): (Vec<_>, Vec<_>) =
            items(list).into_iter().map(keyword_and_value).partition(|(keyword, _)| keyword.is_some());
        let option =
            |wanted: &str| options.iter().find(|(keyword, _)| *keyword == Some(wanted)).map(|(_, value)| *value);
        let model = option("source").and_then(|source| self.reader().whole(source));
        let mut statements = Vec::new();
        for (at, (_, object)) in objects.iter().enumerate() {
            let Some(found) = self.reader().whole(object) else { return Ok(Vec::new()) };
            let is_transfer =
                found.space == Space::Device || model.as_ref().is_some_and(|model| model.space == Space::Device);
            let source = option("source").filter(|_| is_transfer);
            let mut text = format!("{}{}", ty.concat(), self.in_place(object)?);
            for (keyword, value) in options.iter().filter_map(|(keyword, value)| Some(((*keyword)?, value))) {
                match keyword {
                    "pinned" => {}
                    "source" if is_transfer && !found.is_whole => {}
                    "source" if is_transfer => text += &format!(", mold={}", value.concat()),
                    _ => text += &format!(", {keyword}={}", value.concat()),
                }
            }
            let mut own = self.code.allocation(&found.last, found.space, &text);
            self.is_changed |= own.len() > 1 || is_transfer;
            let succeeded = option("stat").map(|status| format!("if ({} == 0)", status.concat()));
            if let Some(source) = source {
                let value = if model.is_some() {
                    source.concat()
                } else {
                    converted(&self.on_host(source)?, &self.type_of(&found.last)?)
                };
                own.push(format!(
                    "{} {}",
                    succeeded.clone().unwrap_or_default(),
                    self.code.transfer(&object[..before_last_group(object)].concat(), &value, self.span)
                ));
            }
            statements.extend(match succeeded.filter(|_| at > 0) {
                Some(test) => [vec![format!("{test} then")], own, vec!["end if".to_owned()]].concat(),
                None => own,
            });
        }
        statements.extend(option("pinned").map(|flag| {
            format!(
                "{} = {}",
                flag.concat(),
                option("stat").map_or(".true.".to_owned(), |status| format!("{} == 0", status.concat()))
            )
        }));
        Ok(statements)
    }
}

/// An expression as a value of exactly that type.
fn converted(value: &str, ty: &FType) -> String {
    match ty {
        FType::Number(Type::Real { bytes }) => format!("real({value}, {bytes})"),
        FType::Number(Type::Complex { bytes }) => format!("cmplx({value}, kind={bytes})"),
        FType::Number(ty) => format!("int({value}, {})", ty.size()),
        FType::Logical(bytes) => format!("logical({value}, {bytes})"),
        _ => value.to_owned(),
    }
}

/// How many tokens come before the parentheses that `tokens` end with, if they do.
fn before_last_group(tokens: &[&str]) -> usize {
    let open = with_depths(tokens).enumerate().filter(|(_, found)| *found == (0, "(")).last();
    open.filter(|_| tokens.last() == Some(&")")).map_or(tokens.len(), |(at, _)| at)
}
