//! Rewrites declarations without CUDA's attributes, and allocates the device data that has a fixed size.

use std::rc::Rc;

use crate::diagnostic::{Result, error};
use crate::front::fortran::host::HostCode;
use crate::front::fortran::host::changes::pieces;
use crate::front::fortran::host::derived_name;
use crate::front::fortran::resolve::names::{Namespace, Symbol};
use crate::front::fortran::syntax::declarations::{Placement, SPACES, Space};
use crate::front::fortran::syntax::statement::{Kind, Statement, split_type_parameters, without_cuda_prefixes};
use crate::front::fortran::syntax::structure::Scope;
use crate::front::fortran::syntax::tokens::{self, inside, items, outside};
use crate::front::fortran::syntax::words::{Attribute, Keyword};

impl HostCode<'_> {
    /// For a scope of any kind, and the types and interfaces in it.
    pub fn rewrite_declarations(&mut self, scope: &Rc<Scope>) -> Result<()> {
        if let Some(header) = scope.header.as_ref().filter(|header| header.kind == Kind::Procedure) {
            let plain = without_cuda_prefixes(&header.line.written);
            if plain != header.line.written {
                self.changes.at(header.line.index).instead = Some(pieces([plain]));
            }
        }
        for statement in &scope.specification {
            let instead = match (statement.kind, statement.keyword) {
                (Kind::Declaration, _)
                | (
                    _,
                    Keyword::Dimension
                    | Keyword::Attributes
                    | Keyword::Contiguous
                    | Keyword::Allocatable
                    | Keyword::Target
                    | Keyword::Pointer,
                ) => self.declaration(scope, statement)?,
                (_, Keyword::IgnoreTkr) if scope.is_interface => {
                    let names =
                        statement.names().filter(|name| {
                            scope.symbols().entities.get(*name).is_some_and(|entity| {
                                entity.has(Attribute::IgnoreType) && !entity.has(Attribute::Value)
                            })
                        });
                    Some(names.map(|name| format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}")).collect())
                }
                _ => None,
            };
            instead
                .into_iter()
                .for_each(|instead| self.changes.at(statement.line.index).instead = Some(pieces(instead)));
        }
        let has_device_name = |name: &&str| {
            scope.specification.iter().any(|statement| statement.rest.contains(name))
                && self.library.resolve(scope, name).is_none()
                && self.library.look_up(scope, Namespace::Types, name).is_none()
        };
        let imports: Vec<String> = ["warpsize", "dim3"]
            .into_iter()
            .filter(has_device_name)
            .map(|name| format!("use acc2cu_device_names, only: {name}"))
            .collect();
        if let Some(header) = scope.header.as_ref().filter(|_| scope.placement() != Placement::Host) {
            self.changes.at(header.line.index).after.extend(pieces(imports));
        }
        self.split_generics(scope);
        scope.types.iter().try_for_each(|ty| self.rewrite_declarations(ty))
    }

    /// One statement for each entity, if any needs a change.
    fn declaration(&mut self, scope: &Rc<Scope>, statement: &Statement) -> Result<Option<Vec<String>>> {
        let (parameters, rest) = split_type_parameters(&statement.rest);
        let tokens = tokens::split(rest);
        let (attributes, entities) =
            outside(&tokens, "::").map_or((&[][..], &tokens[..]), |at| (&tokens[..at], &tokens[at + 1..]));
        let attributes: Vec<String> = items(attributes)
            .iter()
            .map(|attribute| attribute.concat())
            .filter(|attribute| !attribute.is_empty())
            .collect();
        let is_device_code = matches!(scope.placement(), Placement::Kernel | Placement::Device);
        let (mut statements, mut is_changed) = (Vec::new(), statement.keyword == Keyword::Attributes);
        for item in items(entities).into_iter().filter(|item| !item.is_empty()) {
            let Some(entity) = scope.symbols().entities.get(item[0]) else { return Ok(None) };
            let own_shape = inside(&item[1..]);
            let tail = item.get(1 + own_shape.map_or(0, |shape| shape.len() + 2)..).unwrap_or_default().concat();
            let mut shape = own_shape
                .map(|shape| format!("({})", shape.concat()))
                .or(attributes.iter().find_map(|attribute| Some(attribute.strip_prefix("dimension")?.to_owned())));
            let is_static = entity.is_static_on_device() && !is_device_code && !scope.is_interface;
            let is_dropped = |attribute: &str| {
                attribute.parse().is_ok_and(|attribute| SPACES.contains(&attribute))
                    || (attribute == "contiguous" && entity.space() != Space::Host)
                    || (attribute == "value" && !entity.has(Attribute::Dummy))
            };
            let mut kept: Vec<&str> = attributes
                .iter()
                .map(String::as_str)
                .filter(|attribute| !attribute.starts_with("dimension") && !is_dropped(attribute))
                .collect();
            is_changed |=
                attributes.iter().any(|attribute| is_dropped(attribute)) || is_dropped(statement.keyword.spelling());
            let rank = entity.shape.len();
            if is_static {
                let symbol = Symbol { scope: scope.clone(), entity: entity.clone() };
                if shape.is_some() || (rank == 0 && statement.kind == Kind::Declaration) {
                    statements.extend(self.make_allocatable(&symbol, shape.as_deref().unwrap_or_default())?);
                }
                tail.strip_prefix('=').into_iter().try_for_each(|value| self.initialise(&symbol, value, statement))?;
                shape = shape.map(|_| format!("({})", vec![":"; rank].join(",")));
                is_changed = true;
            } else if is_device_code
                && shape.is_some()
                && entity.has_explicit_shape()
                && !entity.has(Attribute::Parameter)
                && entity.initial.is_none()
            {
                // Its bounds may need the device, and the host needs only its rank.
                shape = Some(format!(
                    "({}{})",
                    "1,".repeat(rank.max(1) - 1),
                    if entity.has(Attribute::Dummy) { "*" } else { "1" }
                ));
                is_changed = true;
            }
            let head = match statement.keyword {
                Keyword::Attributes if parameters != "(value)" => continue,
                Keyword::Attributes => "value".to_owned(),
                keyword if is_dropped(keyword.spelling()) => continue,
                keyword => format!("{keyword}{parameters}"),
            };
            kept.insert(0, &head);
            statements.push(format!(
                "{} :: {}{}{}",
                kept.join(", "),
                entity.name,
                shape.unwrap_or_default(),
                if is_static { "" } else { &tail }
            ));
        }
        Ok(is_changed.then_some(statements))
    }

    /// Returns the declarations that it needs besides its own.
    fn make_allocatable(&mut self, symbol: &Symbol, shape: &str) -> Result<Vec<String>> {
        let Symbol { scope, entity } = symbol;
        let name = &entity.name;
        if scope.keyword() == Keyword::Type
            || entity.has_any(&[Attribute::Common, Attribute::Equivalence, Attribute::Namelist])
        {
            let message =
                format!("`{name}` is device data of a fixed size inside other storage, which acc2cu cannot translate");
            return Err(error(entity.span, message).at(name).help("make it allocatable, or a variable of a module"));
        }
        let mut allocation = self.allocation(symbol, entity.space(), &format!("{name}{shape}"));
        allocation.extend(self.is_module_data(symbol).then(|| format!("call acc2cu_make_module_data({name})")));
        self.needs.allocations.extend(
            [vec![format!("if (.not. allocated({name})) then")], allocation, vec!["end if".to_owned()]].concat(),
        );
        let is_saved_by_value = entity.initial.is_some()
            && !scope.specification.iter().any(|statement| statement.line.text.contains("save"))
            && scope.keyword() == Keyword::Procedure;
        Ok([format!("allocatable :: {name}")]
            .into_iter()
            .chain(is_saved_by_value.then(|| format!("save :: {name}")))
            .collect())
    }

    /// Goes inside the `if` that has just allocated it.
    fn initialise(&mut self, symbol: &Symbol, value: &str, statement: &Statement) -> Result<()> {
        let entity = &symbol.entity;
        let converted = format!("[{}{} :: {value}]", statement.keyword, statement.type_parameters());
        let name = &entity.name;
        let source = match entity.shape.len() {
            0 => format!("transfer({converted}, {name})"),
            _ => format!("reshape({converted}, shape({name}), pad={converted})"),
        };
        let end = self
            .needs
            .allocations
            .pop()
            .filter(|_| statement.keyword != Keyword::Type || entity.shape.is_empty())
            .ok_or_else(|| {
                error(statement.span(), "acc2cu cannot translate this initial value of device data")
                    .help("assign it at run time")
            })?;
        self.needs.allocations.push(self.transfer(
            name,
            if statement.keyword == Keyword::Type { value } else { &source },
            statement.span(),
        ));
        let keeping = self.is_module_data(symbol).then(|| format!("call acc2cu_keep_initial_value({name})"));
        self.needs.allocations.extend(keeping.into_iter().chain([end]));
        Ok(())
    }

    /// The statements that allocate `object`, with its options, in `space`.
    pub fn allocation(&self, symbol: &Symbol, space: Space, object: &str) -> Vec<String> {
        // gfortran itself writes a type's default values, and reads the descriptors of its components.
        let space = match space {
            Space::Device if self.is_touched_by_host(symbol) => "managed",
            Space::Host if self.library.environment.options.managed => "managed",
            Space::Host => return vec![format!("allocate({object})")],
            Space::Device => "device",
            Space::Managed => "managed",
            Space::Pinned => "pinned",
        };
        vec![
            format!("call acc2cu_allocate_in(acc2cu_{space})"),
            format!("allocate({object})"),
            "call acc2cu_allocate_in(acc2cu_host)".to_owned(),
        ]
    }

    /// Whether each device has its own instance of it, to which a reset gives its first value again.
    fn is_module_data(&self, symbol: &Symbol) -> bool {
        symbol.module_to_set_up().is_some() && !self.is_touched_by_host(symbol)
    }

    fn is_touched_by_host(&self, symbol: &Symbol) -> bool {
        let members = self
            .library
            .definition_of(symbol)
            .map(|definition| self.library.components(&definition))
            .unwrap_or_default();
        members.iter().any(|member| {
            member.entity.initial.is_some()
                || member.entity.has(Attribute::Allocatable)
                || member.entity.has(Attribute::Pointer)
                || self.is_touched_by_host(member)
        })
    }

    /// Puts what the scope turned out to need at its head, and ahead of its first executable statement.
    pub fn meet_needs(&mut self, scope: &Rc<Scope>) {
        let needs = std::mem::take(&mut self.needs);
        let is_inside =
            |module: &str| scope.outwards().any(|host| host.keyword() == Keyword::Module && host.name == module);
        let set_ups = needs.set_ups.iter().map(|module| (module.clone(), derived_name("set_up", module)));
        let imports = needs.imports.into_iter().chain(set_ups.clone()).filter(|(module, _)| !is_inside(module));
        let mut head: Vec<String> = imports.map(|(module, name)| format!("use {module}, only: {name}")).collect();
        head.extend(
            (scope.parent.upgrade().is_none() && scope.keyword() != Keyword::BlockData)
                .then(|| "use acc2cu_cuda".to_owned()),
        );
        match &scope.header {
            Some(header) => self.changes.at(header.line.index).after.extend(pieces(head)),
            None => self.changes.at(scope.first_line).before.extend(pieces(head)),
        }

        let Some(end) = &scope.body_end else { return };
        if !scope.is_module() {
            let statements = set_ups.map(|(_, name)| format!("call {name}()")).chain(needs.allocations);
            let is_device_code = matches!(scope.placement(), Placement::Kernel | Placement::Device);
            let start = self.first_executable(scope).filter(|_| !is_device_code).unwrap_or(end.index);
            self.changes.at(start).before.splice(0..0, pieces(statements));
        } else if !needs.allocations.is_empty() {
            self.add_module_procedure(scope, &derived_name("set_up", &scope.name), "", pieces(needs.allocations));
        }
    }
}
