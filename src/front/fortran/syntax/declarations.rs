//! What the specification part of a scope says about its names. Nothing is evaluated yet.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::data::DataSet;
use super::lines::Line;
use super::procedures::{Pass, ProcedureDeclaration};
use super::statement::{Kind, Statement};
use super::structure::Scope;
use super::terms::{Term, TypeName, name};
use super::tokens::{self, inside, items};
use super::words::{Attribute, BasicType, Keyword, Operator};
use crate::front::syntax::fortran::{Field, Kind as NodeKind, Node};
use crate::source::Span;

/// Files on the compiler's own path, each with the module that declares the same.
const LIBRARY_FILES: [(&str, &str); 4] =
    [("mpif", "mpi"), ("omp_lib", "omp_lib"), ("openacc_lib", "openacc"), ("accel_lib", "accel_lib")];

#[derive(Clone, Debug, Default)]
pub struct Entity {
    pub name: String,
    /// Of its first declaration.
    pub span: Span,
    pub ty: Option<TypeName>,
    /// Empty for a scalar.
    pub shape: Vec<Term>,
    /// Its `shape` then reads as that of an assumed size.
    pub has_assumed_rank: bool,
    pub initial: Option<Term>,
    /// Of a string of the default kind. A deferred one is [`Term::Star`].
    pub length: Option<Term>,
    /// Of a procedure pointer that is a component.
    pub pass: Pass,
    /// Of a procedure.
    pub interface: Option<String>,
    pub attributes: BTreeSet<Attribute>,
    /// A statement that names it, and that did not parse.
    pub unreadable: Option<Span>,
}

/// Where a procedure runs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Placement {
    #[default]
    Host,
    Kernel,
    Device,
    Both,
}

/// Where CUDA Fortran keeps a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Host,
    Device,
    Managed,
    Pinned,
}

pub const SPACES: [Attribute; 6] = [
    Attribute::Device,
    Attribute::Constant,
    Attribute::Texture,
    Attribute::Managed,
    Attribute::Pinned,
    Attribute::Shared,
];

pub struct Use {
    pub module: String,
    pub is_only: bool,
    pub names: Vec<UsedName>,
}

pub struct UsedName {
    pub local: String,
    /// As the module has it.
    pub remote: String,
}

/// From an `implicit` statement.
pub struct ImplicitRule {
    pub letters: RangeInclusive<char>,
    pub ty: TypeName,
}

#[derive(Default)]
pub struct Symbols {
    pub entities: BTreeMap<String, Rc<Entity>>,
    /// Their names, as they are first met.
    pub order: Vec<String>,
    pub uses: Vec<Use>,
    pub has_implicit_none: bool,
    pub implicit: Vec<ImplicitRule>,
    pub dummies: Vec<String>,
    pub result: Option<String>,
    pub is_elemental: bool,
    pub placement: Placement,
    pub saves_all: bool,
    /// The members of each common block, in order.
    pub commons: BTreeMap<String, Vec<String>>,
    /// The names in each parenthesised list of the `equivalence` statements.
    pub equivalences: Vec<Vec<String>>,
    is_private_by_default: Option<bool>,
    is_public: BTreeMap<String, bool>,
    /// Attributes of names that may be declared elsewhere, or implicitly.
    pub marks: BTreeMap<String, BTreeSet<Attribute>>,
    /// An `implicit`, `use` or `include` that could not be read, and so may say anything.
    pub unreadable: Option<Span>,
}

impl Entity {
    pub fn space(&self) -> Space {
        match SPACES.into_iter().find(|&word| self.has(word)) {
            Some(Attribute::Device | Attribute::Constant | Attribute::Texture) => Space::Device,
            Some(Attribute::Managed) => Space::Managed,
            Some(Attribute::Pinned) => Space::Pinned,
            _ => Space::Host,
        }
    }

    /// Device or managed data that exists without `allocate`.
    pub fn is_static_on_device(&self) -> bool {
        matches!(self.space(), Space::Device | Space::Managed)
            && !self.has_any(&[Attribute::Dummy, Attribute::Allocatable, Attribute::Pointer, Attribute::Parameter])
    }

    pub fn is_contiguous(&self) -> bool {
        // Device data loses `contiguous`, for which gfortran would copy it.
        self.has_explicit_shape()
            || self.has(Attribute::Allocatable)
            || (self.has(Attribute::Contiguous) && self.space() == Space::Host)
    }

    /// Its memory lies apart from where it is declared.
    pub fn is_held_apart(&self) -> bool {
        self.has(Attribute::Pointer) || self.has(Attribute::Allocatable)
    }

    /// Also of a scalar, and of an assumed size.
    pub fn has_explicit_shape(&self) -> bool {
        !self.shape.iter().any(|extent| matches!(extent, Term::Range(range) if range[1].is_none()))
    }

    pub fn is_polymorphic(&self) -> bool {
        matches!(self.ty, Some(TypeName::Polymorphic(_)))
    }

    /// Whether its declaration alone shows that. A function may look like a scalar.
    pub fn is_procedure(&self) -> bool {
        self.has(Attribute::External) || self.ty == Some(TypeName::Procedure)
    }

    pub fn has(&self, attribute: Attribute) -> bool {
        self.attributes.contains(&attribute)
    }

    pub fn has_any(&self, attributes: &[Attribute]) -> bool {
        attributes.iter().any(|&attribute| self.has(attribute))
    }
}

impl Scope {
    /// Fails with the statement that cannot be read. Tables are long, so nothing reads them unless a region needs them.
    pub fn data_sets(&self) -> Result<Vec<DataSet>, Span> {
        let of_statement = |statement: &Statement| {
            let sets = match (statement.kind, statement.keyword) {
                (_, Keyword::Data) => DataSet::all_in(&statement.tokens(), false),
                (Kind::Declaration, _) if !statement.rest.contains("::") => {
                    DataSet::all_in(&tokens::split(statement.after_type()), true)
                }
                _ => Some(Vec::new()),
            };
            sets.ok_or(statement.span())
        };
        Ok(self.specification.iter().map(of_statement).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

impl Symbols {
    pub fn of(scope: &Scope) -> Symbols {
        let mut symbols = Symbols::default();
        let header = scope.header.iter().filter(|header| header.kind == Kind::Procedure);
        let mut enumerator = None;
        for statement in header.chain(&scope.specification).take_while(|statement| statement.kind != Kind::Contains) {
            enumerator = enumerator.filter(|_| statement.keyword != Keyword::Enum);
            if symbols.read(statement, &mut enumerator).is_some() {
                continue;
            }
            match statement.keyword {
                Keyword::Implicit | Keyword::Use | Keyword::Include => symbols.unreadable = Some(statement.span()),
                _ => statement
                    .names()
                    .for_each(|name| symbols.entity(name, statement).unreadable = Some(statement.span())),
            }
        }
        for (name, mark) in &symbols.marks {
            symbols.entities.get_mut(name).into_iter().for_each(|entity| Rc::make_mut(entity).attributes.extend(mark));
        }
        if symbols.placement == Placement::Kernel {
            let dummies = symbols
                .entities
                .values_mut()
                .filter(|entity| entity.has(Attribute::Dummy) && !entity.has(Attribute::Value));
            dummies.for_each(|entity| Rc::make_mut(entity).attributes.extend([Attribute::Device]));
        }
        symbols
    }

    /// `is_private` is the default where the module states none.
    pub fn exports(&self, name: &str, is_private: bool) -> bool {
        let is_private = self.is_private_by_default.unwrap_or(is_private);
        let stated = |word| self.entities.get(name).is_some_and(|entity| entity.has(word));
        stated(Attribute::Public)
            || (!stated(Attribute::Private) && self.is_public.get(name).copied().unwrap_or(!is_private))
    }

    fn mark(&mut self, name: &str, attribute: Attribute) {
        self.marks.entry(name.to_owned()).or_default().insert(attribute);
    }

    fn entity(&mut self, name: &str, statement: &Statement) -> &mut Entity {
        let new = || {
            self.order.push(name.to_owned());
            Rc::new(Entity { name: name.to_owned(), span: statement.span(), ..Entity::default() })
        };
        Rc::make_mut(self.entities.entry(name.to_owned()).or_insert_with(new))
    }

    /// `enumerator` is the last one of the current enumeration.
    fn read(&mut self, statement: &Statement, enumerator: &mut Option<String>) -> Option<()> {
        match (statement.kind, statement.keyword) {
            (Kind::Procedure, _) => self.header(statement)?,
            (_, Keyword::Save) if statement.rest.is_empty() => self.saves_all = true,
            (_, Keyword::Save | Keyword::Static | Keyword::Data) => self.saved(statement),
            (_, Keyword::Automatic) => statement.names().for_each(|name| self.mark(name, Attribute::Automatic)),
            (_, Keyword::Pointer) if statement.rest.starts_with('(') => self.cray_pointers(statement)?,
            (_, mark @ (Keyword::Namelist | Keyword::Volatile | Keyword::Asynchronous | Keyword::Bind)) => {
                let mark = mark.spelling().parse().ok()?;
                statement.names().for_each(|name| self.mark(name, mark))
            }
            (_, Keyword::Attributes) => {
                let tokens = statement.tokens();
                let words = inside(&tokens)?;
                for name in tokens.get(words.len() + 2..)?.iter().filter(|token| tokens::is_name(token)) {
                    self.entity(name, statement)
                        .attributes
                        .extend(words.iter().filter_map(|word| word.parse::<Attribute>().ok()));
                }
            }
            (_, Keyword::IgnoreTkr) => {
                for item in items(&statement.tokens()) {
                    let letters = inside(item).map_or("a".to_owned(), <[&str]>::concat);
                    let ignored = [(Attribute::IgnoreType, "atkr"), (Attribute::IgnoreDevice, "adm")]
                        .into_iter()
                        .filter(|(_, of)| letters.contains(|letter| of.contains(letter)));
                    self.entity(item.last()?, statement).attributes.extend(ignored.map(|(attribute, _)| attribute));
                }
            }
            (Kind::Declaration, Keyword::Procedure) => {
                for declared in ProcedureDeclaration::all_in(statement) {
                    let entity = self.entity(&declared.name, statement);
                    (entity.ty, entity.pass, entity.initial) =
                        (Some(TypeName::Procedure), declared.pass, declared.target.map(Term::Name));
                    entity.interface = declared.interface;
                    entity.attributes.extend(declared.attributes);
                }
            }
            (Kind::Declaration | Kind::Attribute, _) => _ = self.declaration(statement, statement.tree().ok()?)?,
            (_, Keyword::Enumerator) => {
                for name in self.declaration(statement, statement.tree().ok()?)? {
                    let one = || Box::new(Term::Literal("1".to_owned(), None));
                    let next = enumerator.replace(name.clone()).map_or(Term::Literal("0".to_owned(), None), |last| {
                        Term::Binary(Operator::Plus, Box::new(Term::Name(last)), one())
                    });
                    self.entity(&name, statement).initial.get_or_insert(next);
                }
            }
            (_, Keyword::Parameter) => {
                for assignment in statement.tree().ok()?.named() {
                    let entity = self.entity(&name(assignment.named().next()?), statement);
                    entity.attributes.extend([Attribute::Parameter]);
                    entity.initial = Term::of(assignment.named().nth(1)?);
                }
            }
            (_, Keyword::Common) => self.common(statement)?,
            (_, Keyword::Equivalence) => {
                let tokens = statement.tokens();
                for set in items(&tokens) {
                    let names: Vec<String> =
                        items(inside(set)?).iter().filter_map(|member| Some((*member.first()?).to_owned())).collect();
                    names
                        .iter()
                        .for_each(|name| self.entity(name, statement).attributes.extend([Attribute::Equivalence]));
                    self.equivalences.push(names);
                }
            }
            (_, Keyword::Entry) => {
                let tokens = statement.tokens();
                let is_result = self.result.is_some() && !tokens.contains(&"result");
                tokens.first().filter(|_| is_result).into_iter().for_each(|own| self.mark(own, Attribute::Result));
                for (_, name) in
                    tokens::with_depths(&tokens).filter(|&(depth, name)| depth == 1 && tokens::is_name(name))
                {
                    self.entity(name, statement).attributes.extend([Attribute::Dummy]);
                }
            }
            (_, Keyword::Implicit) if statement.rest.starts_with("none") => {
                self.has_implicit_none |= statement.rest != "none(external)"
            }
            (_, Keyword::Implicit) => {
                let mut ty = None;
                for part in statement.tree().ok()?.named() {
                    match part.kind {
                        NodeKind::ImplicitRange => self.implicit.push(ImplicitRule {
                            letters: part.text().chars().next()?..=part.text().chars().next_back()?,
                            ty: ty.clone()?,
                        }),
                        _ => ty = TypeName::of(part),
                    }
                }
            }
            (_, Keyword::Use) => self.uses.push(Use::of(&statement.tokens())?),
            (_, Keyword::Private) if statement.rest.is_empty() => self.is_private_by_default = Some(true),
            (_, Keyword::Public) if statement.rest.is_empty() => self.is_private_by_default = Some(false),
            (_, access @ (Keyword::Public | Keyword::Private)) => {
                let tokens = statement.tokens();
                let listed = items(tokens.strip_prefix(&["::"]).unwrap_or(&tokens));
                self.is_public.extend(
                    listed.iter().map(|item| (tokens::generic_name(&item.concat()), access == Keyword::Public)),
                );
            }
            (_, Keyword::Include) => {
                let file = statement.rest.trim_start_matches(['\'', '"']);
                let (_, module) = LIBRARY_FILES.iter().find(|(start, _)| file.starts_with(start))?;
                self.uses.push(Use { module: (*module).to_owned(), is_only: false, names: Vec::new() });
            }
            _ => {}
        }
        Some(())
    }

    fn header(&mut self, statement: &Statement) -> Option<()> {
        let prefixes = statement.rest.split("subroutine").next()?.split("function").next()?;
        self.placement = match prefixes.split_once("attributes(").map(|(_, rest)| {
            ["global", "device", "host"].map(|word| rest.split(')').next().is_some_and(|list| list.contains(word)))
        }) {
            Some([true, ..]) => Placement::Kernel,
            Some([_, true, true]) => Placement::Both,
            Some([_, true, _]) => Placement::Device,
            _ => Placement::Host,
        };
        let tree = statement.tree().ok()?;
        self.is_elemental = tree.child(NodeKind::ProcedureQualifier).is_some();
        self.dummies = tree.field(Field::Parameters).into_iter().flat_map(Node::named).map(name).collect();
        self.dummies
            .clone()
            .iter()
            .for_each(|dummy| self.entity(dummy, statement).attributes.extend([Attribute::Dummy]));
        if tree.kind == NodeKind::FunctionStatement {
            let result = name(
                tree.child(NodeKind::FunctionResult)
                    .and_then(|result| result.named().next())
                    .or(tree.field(Field::Name))?,
            );
            let entity = self.entity(&result, statement);
            entity.attributes.extend([Attribute::Result]);
            entity.ty = tree.field(Field::Type).and_then(TypeName::of);
            self.result = Some(result);
        }
        Some(())
    }

    /// Returns the names that it declares.
    fn declaration(&mut self, statement: &Statement, tree: &Node) -> Option<Vec<String>> {
        let ty = tree.field(Field::Type).map(TypeName::of).map_or(Some(None), |ty| ty.map(Some))?;
        let qualifiers = || tree.named().filter(|child| child.kind == NodeKind::TypeQualifier);
        let dimension = qualifiers().find_map(|qualifier| qualifier.child(NodeKind::ArgumentList));
        let mut names = Vec::new();
        for whole in tree.fields(Field::Declarator) {
            let declarator = whole.field(Field::Left).unwrap_or(whole);
            names.push(name(declarator.find(&|part| part.kind == NodeKind::Identifier)?));
            let entity = self.entity(names.last()?, statement);
            entity.ty = ty.clone().or(entity.ty.take());
            if let (Some(TypeName::Intrinsic { bytes, .. }), Some(length)) =
                (&mut entity.ty, declarator.child(NodeKind::CharacterLength))
            {
                *bytes = length.text()[1..].trim().parse().ok();
            }
            if statement.keyword == Keyword::Character {
                let own =
                    declarator.child(NodeKind::CharacterLength).map(|length| length.text().replace(tokens::MASK, ""));
                entity.length = string_length(own.as_deref().unwrap_or(statement.type_parameters()));
            }
            if let Some(extents) = declarator.child(NodeKind::Size).or(dimension) {
                entity.shape = Term::all(extents.named())?;
                entity.has_assumed_rank = extents.child(NodeKind::AssumedRank).is_some();
            }
            let words = qualifiers().map(|qualifier| qualifier.text().replace(' ', ""));
            entity.attributes.extend(words.filter_map(|word| word.parse::<Attribute>().ok()));
            entity.initial = whole.field(Field::Right).and_then(Term::of).or(entity.initial.take());
            let has_old_style_value =
                tokens::outside(&statement.tokens(), "/").is_some() && whole.field(Field::Right).is_none();
            entity.attributes.extend(has_old_style_value.then_some(Attribute::Data));
            entity
                .attributes
                .extend((whole.field(Field::Right).is_some() || has_old_style_value).then_some(Attribute::Save));
        }
        Some(names)
    }

    /// A `save` or a `data` statement declares the variables that it names outside its slashes.
    fn saved(&mut self, statement: &Statement) {
        let (tokens, mut in_slashes) = (statement.tokens(), false);
        let attributes: &[Attribute] =
            if statement.keyword == Keyword::Data { &[Attribute::Save, Attribute::Data] } else { &[Attribute::Save] };
        for (at, (depth, token)) in tokens::with_depths(&tokens).enumerate() {
            in_slashes ^= depth == 0 && token == "/";
            let is_array_in_implied_do = tokens.get(at + 1) == Some(&"(");
            match tokens::is_name(token) && !in_slashes && (at == 0 || tokens[at - 1] != "%") {
                true if depth == 0 => self.entity(token, statement).attributes.extend(attributes),
                true if is_array_in_implied_do => attributes.iter().for_each(|&mark| self.mark(token, mark)),
                _ => {}
            }
        }
    }

    /// `pointer (address, pointee)`.
    fn cray_pointers(&mut self, statement: &Statement) -> Option<()> {
        let tokens = statement.tokens();
        for pair in items(&tokens) {
            let [address, pointee] = items(inside(pair)?)[..] else { return None };
            self.entity(address.first()?, statement).ty =
                Some(TypeName::Intrinsic { keyword: BasicType::Integer, kind: None, bytes: Some(8) });
            self.listed(statement, &pointee.concat(), Attribute::Pointee)?;
        }
        Some(())
    }

    /// Reads `list` as that of a `dimension` statement, and gives its names the attribute.
    fn listed(&mut self, statement: &Statement, list: &str, attribute: Attribute) -> Option<Vec<String>> {
        let list = Statement::classify(Line { text: format!("dimension{list}"), ..statement.line.clone() }, false);
        let names = self.declaration(statement, list.tree().ok()?)?;
        names.iter().for_each(|name| self.entity(name, statement).attributes.extend([attribute]));
        Some(names)
    }

    fn common(&mut self, statement: &Statement) -> Option<()> {
        let tokens = statement.tokens();
        let marked: String = tokens::with_depths(&tokens)
            .map(|(depth, token)| if depth == 0 { token.replace('/', "\n") } else { token.to_owned() })
            .collect();
        let parts: Vec<&str> = [""].into_iter().chain(marked.split('\n')).collect();
        for pair in parts.chunks_exact(2).filter(|pair| !pair[1].is_empty()) {
            let members = self.listed(statement, pair[1].trim_matches(','), Attribute::Common)?;
            self.commons.entry(pair[0].to_owned()).or_default().extend(members);
        }
        Some(())
    }
}

/// `text` is empty, or like `*8` or `(len=8)`.
fn string_length(text: &str) -> Option<Term> {
    let tokens = tokens::split(text.trim_start_matches('*'));
    match inside(&tokens).unwrap_or(&tokens) {
        [] => Some(Term::Literal("1".to_owned(), None)),
        ["len", "=", ":"] | [":"] => Some(Term::Star),
        ["kind", "=", ..] => None,
        ["len", "=", length @ ..] | length => Term::parse_tokens(length),
    }
}

impl Use {
    fn of(tokens: &[&str]) -> Option<Use> {
        let (module, list) = tokens[tokens::outside(tokens, "::").map_or(0, |at| at + 1)..].split_first()?;
        let only = list.strip_prefix(&[",", "only", ":"]);
        let pair = |item: &[&str]| {
            let mut sides = item.split(|token| *token == "=>").map(|side| tokens::generic_name(&side.concat()));
            let local = sides.next().filter(|local| tokens::is_name(local))?;
            Some(UsedName { remote: sides.next().unwrap_or(local.clone()), local })
        };
        let names =
            items(only.or(list.strip_prefix(&[","])).unwrap_or(list)).into_iter().map(pair).collect::<Option<_>>()?;
        tokens::is_name(module).then(|| Use { module: (*module).to_owned(), is_only: only.is_some(), names })
    }
}
