//! Device data inside a host statement: it is passed by address, fetched, or reduced on the device.

use std::rc::Rc;

use super::generics::new_home;
use crate::diagnostic::{Diagnostic, Result, error};
use crate::front::fortran::host::HostCode;
use crate::front::fortran::host::changes::pieces;
use crate::front::fortran::lower::types::FType;
use crate::front::fortran::resolve::designators::{Designator, Reader};
use crate::front::fortran::resolve::intrinsics::is_elemental_intrinsic;
use crate::front::fortran::resolve::names::{Meaning, Symbol};
use crate::front::fortran::syntax::declarations::{Entity, Placement, Space};
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::terms::TypeName;
use crate::front::fortran::syntax::tokens::{inside, is_name, items};
use crate::front::fortran::syntax::words::{Attribute, Keyword};
use crate::ir::Piece;
use crate::source::Span;

/// An actual argument: its keyword, its tokens, and the variable that it is.
type Given<'a> = (Option<&'a str>, &'a [&'a str], Option<Designator>);

/// These look at an array's descriptor or its address, and not at its elements.
const INQUIRIES: [&str; 24] = [
    "size",
    "shape",
    "lbound",
    "ubound",
    "rank",
    "kind",
    "allocated",
    "associated",
    "present",
    "is_contiguous",
    "loc",
    "c_loc",
    "c_devloc",
    "sizeof",
    "c_sizeof",
    "storage_size",
    "huge",
    "tiny",
    "epsilon",
    "precision",
    "digits",
    "bit_size",
    "move_alloc",
    "c_f_pointer",
];
const REDUCTIONS: [&str; 10] =
    ["sum", "product", "maxval", "minval", "maxloc", "minloc", "count", "any", "all", "dot_product"];
const WRITING_SUBROUTINES: [&str; 6] =
    ["random_number", "random_seed", "system_clock", "cpu_time", "date_and_time", "mvbits"];

/// One host statement that is being rewritten.
pub struct Operands<'w, 'a> {
    pub code: &'w mut HostCode<'a>,
    pub scope: &'w Rc<Scope>,
    pub span: Span,
    /// Temporaries on the host, and the statements that fill them.
    declarations: Vec<String>,
    before: Vec<Piece>,
    pub is_changed: bool,
}

pub fn keyword_and_value<'a, 't>(argument: &'a [&'t str]) -> (Option<&'t str>, &'a [&'t str]) {
    match argument {
        [keyword, "=", value @ ..] => (Some(keyword), value),
        _ => (None, argument),
    }
}

impl<'w, 'a> Operands<'w, 'a> {
    pub fn new(code: &'w mut HostCode<'a>, scope: &'w Rc<Scope>, span: Span) -> Self {
        Operands { code, scope, span, declarations: Vec::new(), before: Vec::new(), is_changed: false }
    }

    pub fn reader(&self) -> Reader<'_> {
        self.code.reader(self.scope)
    }

    pub fn has_temporaries(&self) -> bool {
        !self.declarations.is_empty()
    }

    /// `statements` after what they need, in a block if that has variables.
    pub fn around(self, statements: Vec<Piece>) -> Vec<Piece> {
        match self.declarations.is_empty() {
            true => statements,
            false => [
                pieces(["block".to_owned()]),
                pieces(self.declarations),
                self.before,
                statements,
                pieces(["end block".to_owned()]),
            ]
            .concat(),
        }
    }

    pub fn refusal(&self, name: &str, what: &str) -> Box<Diagnostic> {
        error(self.span, format!("`{name}` is device data, and {what}"))
            .at(name)
            .help("copy it to a host variable by an assignment first")
    }

    pub fn type_of(&self, symbol: &Symbol) -> Result<FType> {
        self.code.lowering(self.scope, self.span, None, self.span).symbol_type(symbol)
    }

    /// The text of `tokens`, with every value that it reads on the host.
    pub fn on_host(&mut self, tokens: &[&str]) -> Result<String> {
        let (mut text, mut at) = (String::new(), 0);
        while let Some(&token) = tokens.get(at) {
            let is_member = at > 0 && tokens[at - 1] == "%";
            let is_use = is_name(token) && tokens.get(at + 1) != Some(&"=");
            let (part, length) = match (
                self.reader().designator(&tokens[at..]).filter(|_| is_use && !is_member),
                inside(&tokens[at + 1..]).filter(|_| is_use),
            ) {
                (Some(found), _) if found.space == Space::Device => {
                    let own = &tokens[at..at + found.length];
                    let is_implied_index = |name: &&str| tokens.windows(3).any(|control| control == [",", name, "="]);
                    if own[1..].iter().any(is_implied_index) {
                        return Err(self.refusal(token, "an implied `do` would fetch it element by element"));
                    }
                    (self.fetched(own, &found)?, found.length)
                }
                (Some(found), _) => (self.in_place(&tokens[at..at + found.length])?, found.length),
                (None, Some(arguments)) => (self.call(token, arguments, is_member, true)?, arguments.len() + 3),
                (None, None) => (token.to_owned(), 1),
            };
            text += &part;
            at += length;
        }
        Ok(text)
    }

    /// A variable as it stands. Only its subscripts are read.
    pub fn in_place(&mut self, tokens: &[&str]) -> Result<String> {
        if let Some(found) = self.reader().designator(tokens) {
            self.code.needs.set_ups.extend(found.root.module_to_set_up());
        }
        let Some(open) = tokens.iter().position(|token| *token == "(") else { return Ok(tokens.concat()) };
        let subscripts = inside(&tokens[open..]).unwrap_or_default();
        let rest = tokens.get(open + subscripts.len() + 2..).unwrap_or_default();
        Ok(format!("{}({}){}", tokens[..open].concat(), self.on_host(subscripts)?, self.in_place(rest)?))
    }

    /// For the runtime, which takes device data by its descriptor.
    pub fn described(&mut self, tokens: &[&str], found: &Designator) -> Result<String> {
        if found.is_scattered && found.space == Space::Device {
            return Err(self
                .refusal(tokens[0], "its elements here are scattered, by a vector subscript or as components")
                .help("move whole elements, or use a `!$cuf kernel do` loop"));
        }
        self.in_place(tokens)
    }

    fn temporary(&mut self, ty: &FType, rank: usize, of: &str) -> Result<String> {
        let ty = ty.text().ok_or_else(|| self.refusal(of, "has a type that acc2cu cannot move"))?;
        Ok(self.declared(&ty, rank))
    }

    fn declared(&mut self, ty: &str, rank: usize) -> String {
        self.code.temporaries += 1;
        let name = format!("acc2cu_value{}", self.code.temporaries);
        self.declarations.push(if rank == 0 {
            format!("{ty} :: {name}")
        } else {
            format!("{ty}, allocatable :: {name}({})", vec![":"; rank].join(","))
        });
        self.is_changed = true;
        name
    }

    fn fetched(&mut self, tokens: &[&str], found: &Designator) -> Result<String> {
        let (source, ty) = (self.described(tokens, found)?, self.type_of(&found.last)?);
        let name = self.temporary(&ty, found.rank, tokens[0])?;
        let extents: Vec<String> = (1..=found.rank).map(|dim| format!("size({source}, {dim}, 8)")).collect();
        let allocation = (found.rank > 0).then(|| format!("allocate({name}({}))", extents.join(", ")));
        self.before.extend(pieces(allocation.into_iter().chain([self.code.transfer(&name, &source, self.span)])));
        Ok(name)
    }

    pub fn mentions_device_array(&self, tokens: &[&str]) -> bool {
        (0..tokens.len()).any(|at| {
            self.reader().designator(&tokens[at..]).is_some_and(|found| found.space == Space::Device && found.rank > 0)
        })
    }

    /// `is_bound` for a procedure of a type, about which nothing is known here.
    pub fn call(&mut self, name: &str, list: &[&str], is_bound: bool, is_function: bool) -> Result<String> {
        let (library, arguments) = (self.code.library, items(list));
        let meaning = library.resolve(self.scope, name).filter(|_| !is_bound);
        let may_be_foreign = library.missing_module(self.scope, "").is_some()
            && !is_elemental_intrinsic(name)
            && !REDUCTIONS.contains(&name);
        let is_intrinsic =
            meaning.is_none() && !is_bound && !may_be_foreign && library.resolve_type(self.scope, name).is_none();
        if is_intrinsic && REDUCTIONS.contains(&name) && self.mentions_device_array(list) {
            let result = format!("acc2cu_value{}", self.code.temporaries + 1);
            let (streams, others): (Vec<&[&str]>, Vec<_>) =
                arguments.iter().partition(|argument| argument.starts_with(&["stream", "="]));
            let (others, stream) = (
                others.iter().map(|argument| argument.concat()).collect::<Vec<_>>(),
                streams.first().map(|stream| stream[2..].concat()),
            );
            if let Some((ty, site)) = self.code.reduction_site(
                self.scope,
                self.span,
                &format!("{name}({})", others.join(",")),
                &result,
                stream.as_deref(),
            ) {
                self.before.push(site);
                return self.temporary(&ty, 0, name);
            }
        }

        let given: Vec<_> = arguments
            .iter()
            .map(|argument| keyword_and_value(argument))
            .map(|(keyword, value)| (keyword, value, self.as_argument(value)))
            .collect();
        let specifics = library.specifics(self.scope, name);
        let callee = self.suitable(&specifics, &given).filter(|_| !is_bound);
        let mut texts = Vec::new();
        for (at, (keyword, value, found)) in given.iter().enumerate() {
            let dummy = callee.as_ref().and_then(|callee| dummy_for(callee, at, *keyword));
            let is_known = specifics.len() == 1 && !dummy.as_ref().is_some_and(|dummy| dummy.entity.takes_any_memory());
            let wanted = dummy.as_ref().filter(|_| is_known).map(|dummy| dummy.entity.space() == Space::Device);
            let space = found.as_ref().map_or(Space::Host, |found| found.space);
            let is_read_only = dummy
                .as_ref()
                .is_some_and(|dummy| dummy.entity.has(Attribute::Value) || dummy.entity.has(Attribute::IntentIn));
            let mut text = match (found, wanted) {
                (Some(_), None) if space == Space::Device && is_intrinsic && WRITING_SUBROUTINES.contains(&name) => {
                    return Err(self.refusal(value[0], &format!("`{name}` runs on the host")));
                }
                (Some(_), Some(false)) if space == Space::Device && !is_read_only => {
                    return Err(self.refusal(value[0], &format!("`{name}` takes host data there")));
                }
                (_, Some(true)) if space == Space::Host && !library.environment.options.managed && !is_function => {
                    let message = format!(
                        "`{name}` takes device data for `{}`, but `{}` is on the host",
                        dummy.map(|dummy| dummy.entity.name.clone()).unwrap_or_default(),
                        value.concat()
                    );
                    return Err(error(self.span, message)
                        .at(value.first().copied().unwrap_or(name))
                        .help("pass a `device` or `managed` variable or one that `host_data` names, or give a scalar dummy `value`"));
                }
                (Some(_), Some(false)) => self.on_host(value)?,
                (Some(found), _) if INQUIRIES.contains(&name) || !(is_intrinsic && is_function) => {
                    if INQUIRIES.contains(&name) { self.in_place(value)? } else { self.described(value, found)? }
                }
                _ if name.starts_with("cuda") && matches!(value, ["c_loc" | "c_devloc", "(", ..]) => {
                    self.address(value)?
                }
                _ => self.kernel_name(name, value).map_or_else(|| self.on_host(value), Ok)?,
            };
            if let Some(dummy) =
                dummy.filter(|dummy| dummy.entity.has(Attribute::IgnoreType) && !dummy.scope.is_interface)
            {
                let ty = self
                    .type_of(&dummy)
                    .ok()
                    .filter(|ty| matches!(ty, FType::Number(_)))
                    .as_ref()
                    .and_then(FType::text);
                let cast = ty.ok_or_else(|| {
                    error(
                        self.span,
                        format!(
                            "acc2cu translates `ignore_tkr` only for numbers, which `{}` is not",
                            dummy.entity.name
                        ),
                    )
                })?;
                text = format!("acc2cu_as_{}({text})", cast.replace(['(', ')'], ""));
                self.is_changed = true;
            }
            texts.push(keyword.map_or(text.clone(), |keyword| format!("{keyword}={text}")));
        }

        let moved = callee.and_then(|callee| Some((callee.parent.upgrade()?, new_home(&callee, name, &specifics)?)));
        self.is_changed |= moved.is_some();
        self.code.needs.imports.extend(
            moved
                .iter()
                .filter(|(owner, _)| owner.keyword() == Keyword::Module)
                .map(|(owner, generic)| (owner.name.clone(), generic.clone())),
        );
        Ok(format!("{}({})", moved.as_ref().map_or(name, |(_, generic)| generic), texts.join(", ")))
    }

    /// What `host_data` names suits a device dummy best, and a plain one too, as managed data does.
    fn as_argument(&self, value: &[&str]) -> Option<Designator> {
        let found = self.reader().whole(value)?;
        let is_given_address = found.space == Space::Host && self.code.enclosing.has_device_address(value);
        Some(Designator { space: if is_given_address { Space::Managed } else { found.space }, ..found })
    }

    /// The host procedure whose dummies agree best with where the arguments are.
    fn suitable(&self, specifics: &[Rc<Scope>], given: &[Given]) -> Option<Rc<Scope>> {
        let score = |procedure: &Rc<Scope>| {
            let agreement = |(at, (keyword, _, found)): (usize, &Given)| {
                let dummy = dummy_for(procedure, at, *keyword)?;
                let wants_device = dummy.entity.space() == Space::Device;
                let rank = i32::from(found.as_ref().is_some_and(|found| found.rank == dummy.entity.shape.len()));
                Some(
                    rank + match found.as_ref().map_or(Space::Host, |found| found.space) {
                        Space::Managed => i32::from(wants_device),
                        space => {
                            if wants_device == (space == Space::Device) {
                                0
                            } else {
                                -100
                            }
                        }
                    },
                )
            };
            given
                .iter()
                .enumerate()
                .map(agreement)
                .sum::<Option<i32>>()
                .filter(|_| procedure.placement() != Placement::Device)
        };
        specifics
            .iter()
            .rev()
            .filter_map(|procedure| Some((score(procedure)?, procedure)))
            .max_by_key(|&(score, _)| score)
            .map(|(_, procedure)| procedure.clone())
    }

    /// gfortran describes a `c_ptr` wrongly to a `type(*)` dummy unless it is a variable.
    fn address(&mut self, tokens: &[&str]) -> Result<String> {
        let value = self.on_host(tokens)?;
        let name = self.declared("type(acc2cu_address)", 0);
        self.before.extend(pieces([format!("{name} = {value}")]));
        Ok(name)
    }

    /// A kernel as an argument of one of cudafor's functions.
    fn kernel_name(&mut self, function: &str, argument: &[&str]) -> Option<String> {
        let [name] = argument else { return None };
        let Meaning::Procedures(found) =
            self.code.library.resolve(self.scope, name).filter(|_| function.starts_with("cuda"))?
        else {
            return None;
        };
        let kernel = found.first().filter(|kernel| kernel.placement() == Placement::Kernel)?;
        self.is_changed = true;
        Some(format!("'{}'", kernel.full_name()))
    }
}

fn dummy_for(procedure: &Rc<Scope>, at: usize, keyword: Option<&str>) -> Option<Symbol> {
    let symbols = procedure.symbols();
    let entity = symbols.entities.get(keyword.or(symbols.dummies.get(at).map(String::as_str))?)?;
    Some(Symbol { scope: procedure.clone(), entity: entity.clone() })
}

impl Entity {
    fn takes_any_memory(&self) -> bool {
        self.has(Attribute::IgnoreDevice)
            || self.space() == Space::Managed
            || self.ty == Some(TypeName::Derived(String::new()))
    }
}
