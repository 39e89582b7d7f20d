//! C's types, from specifiers and declarators.

use std::rc::Rc;

use super::output::literal_text;
use super::unions::Overlay;
use super::{Lowering, Position};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::scopes::{Declared, Meaning, declared_name, inner_declarator};
use crate::front::c::syntax::{bare, name};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Expr, Type};

/// The types that acc2cu can read and kernels lack. A region that needs one runs on the host.
pub const HOST_ONLY: [&str; 4] = [LONG_DOUBLE, INT128, UNION, BIT_FIELD];
const LONG_DOUBLE: &str = "`long double`";
const INT128: &str = "`__int128`";
pub const UNION: &str = "a union";
const BIT_FIELD: &str = "a bit-field";

#[derive(Clone)]
pub enum CType {
    Void,
    Scalar(Type),
    /// `extent` is that of a parameter declared as an array.
    Pointer {
        to: Rc<CType>,
        is_restrict: bool,
        extent: Extent,
    },
    Array(Rc<CType>, Extent),
    /// The members, once a program needs them.
    Struct(Record),
    Function(Rc<Signature>),
    FunctionPointer(Rc<Signature>),
    /// A member of a [union](super::unions), whose bytes another one holds.
    Reinterpreted {
        stored: Type,
        seen: Type,
    },
    /// The device cannot use it. Says what it is.
    Other(Rc<str>),
}

pub struct Signature {
    pub result: CType,
    parameters: Option<Node>,
    program: usize,
}

#[derive(Clone)]
pub struct Record {
    pub body: Node,
    /// Which of the programs at hand declares it.
    pub program: usize,
    pub name: Option<RecordName>,
    /// For a union.
    pub overlay: Option<Rc<Overlay>>,
}

#[derive(Clone)]
pub enum RecordName {
    Tag(Rc<str>),
    Typedef(Rc<str>),
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub ty: CType,
}

#[derive(Clone)]
pub enum Extent {
    Unknown,
    Constant(i64),
    /// A variable-length array's, as declared.
    Variable(Node),
    Value(Expr),
}

impl Record {
    pub fn position(&self) -> Position {
        Position { program: self.program, byte: self.body.position.start }
    }

    pub fn name(&self) -> &str {
        self.name.as_ref().map_or("unnamed", |(RecordName::Tag(name) | RecordName::Typedef(name))| name)
    }
}

impl Extent {
    /// Where no declaration must be read for it.
    pub fn value(&self) -> Option<Expr> {
        match self {
            Extent::Constant(extent) => Some(Expr::int(*extent)),
            Extent::Value(extent) => Some(extent.clone()),
            Extent::Unknown | Extent::Variable(_) => None,
        }
    }
}

impl CType {
    pub fn pointer(to: CType) -> CType {
        CType::qualified_pointer(to, false)
    }

    fn qualified_pointer(to: CType, is_restrict: bool) -> CType {
        match to {
            CType::Function(signature) => CType::FunctionPointer(signature),
            to => CType::Pointer { to: Rc::new(to), is_restrict, extent: Extent::Unknown },
        }
    }

    /// The element of an array of any rank.
    pub fn innermost(&self) -> &CType {
        if let CType::Array(element, _) = self { element.innermost() } else { self }
    }

    pub fn long_double() -> CType {
        CType::Other(LONG_DOUBLE.into())
    }

    /// What a parameter of this type is.
    fn decayed(self, is_restrict: bool) -> CType {
        match self {
            // `a[1]` is an old way to write `a[]`.
            CType::Array(to, Extent::Constant(..=1)) => CType::Pointer { to, is_restrict, extent: Extent::Unknown },
            CType::Array(to, extent) => CType::Pointer { to, is_restrict, extent },
            CType::Function(signature) => CType::FunctionPointer(signature),
            other => other,
        }
    }

    /// Whether objects of the two types have their scalars in the same places.
    pub fn has_layout_of(&self, other: &CType) -> bool {
        match (self, other) {
            (CType::Scalar(a), CType::Scalar(b)) => a == b,
            (CType::Array(_, Extent::Constant(m)), CType::Array(_, Extent::Constant(n))) if m != n => false,
            (CType::Array(a, _), CType::Array(b, _)) | (CType::Pointer { to: a, .. }, CType::Pointer { to: b, .. }) => {
                a.has_layout_of(b)
            }
            (CType::Struct(a), CType::Struct(b)) => a.body == b.body || a.body.text() == b.body.text(),
            (CType::Other(a), CType::Other(b)) => a == b,
            (CType::Void, CType::Void) | (CType::FunctionPointer(_), CType::FunctionPointer(_)) => true,
            _ => false,
        }
    }

    /// Without structures, whose padding the host compiler knows best.
    pub fn constant_size(&self) -> Option<i64> {
        match self {
            CType::Scalar(ty) => Some(ty.size()),
            CType::Pointer { .. } | CType::FunctionPointer(_) => Some(8),
            CType::Array(element, Extent::Constant(extent)) => element.constant_size()?.checked_mul(*extent),
            _ => None,
        }
    }
}

impl Lowering<'_> {
    pub fn declared_type(&mut self, declared: &Declared) -> Result<CType> {
        let ty = self.type_from(&declared.declaration, Some(&declared.declarator))?;
        Ok(match (ty, &declared.initialiser) {
            (ty, _) if declared.is_parameter => {
                let outermost = std::iter::successors(Some(&declared.declarator), |node| inner_declarator(node))
                    .filter(|node| node.kind == Kind::ArrayDeclarator)
                    .last();
                ty.decayed(outermost.is_some_and(|node| has_qualifier(node, "restrict")))
            }
            (CType::Array(element, Extent::Unknown), Some(initialiser)) => {
                let length = self.initialised_length(&element, initialiser);
                CType::Array(element, length.map_or(Extent::Variable(declared.declarator.clone()), Extent::Constant))
            }
            (ty, _) => ty,
        })
    }

    /// `None` unless each entry is one whole element.
    pub fn initialised_length(&mut self, element: &CType, initialiser: &Node) -> Option<i64> {
        if initialiser.kind.is_string() {
            return (element.constant_size() == Some(1)).then(|| literal_text(initialiser).len() as i64 + 1);
        }
        let is_scalar = matches!(element, CType::Scalar(_) | CType::Pointer { .. } | CType::FunctionPointer(_));
        let (mut next, mut length) = (0i64, 0);
        for entry in Some(initialiser).filter(|list| list.kind == Kind::InitializerList)?.named() {
            let mut designators = entry.fields(Field::Designator);
            if let Some(designator) = designators.next() {
                next = self.constant(designator.named().next().filter(|_| designators.next().is_none())?)?;
            }
            let value = entry.field(Field::Value).filter(|_| entry.kind == Kind::InitializerPair).unwrap_or(entry);
            (value.kind == Kind::InitializerList
                || (is_scalar && !value.kind.is_string())
                || matches!(element, CType::Pointer { .. }))
            .then_some(())?;
            next = next.checked_add(1)?;
            length = length.max(next);
        }
        Some(length)
    }

    /// `holder` has the specifiers.
    pub fn type_from(&mut self, holder: &Node, declarator: Option<&Node>) -> Result<CType> {
        let mut ty = self.specified(holder)?;
        for node in std::iter::successors(declarator, |node| inner_declarator(node)) {
            ty = match node.kind {
                Kind::PointerDeclarator | Kind::AbstractPointerDeclarator => {
                    CType::qualified_pointer(ty, has_qualifier(node, "restrict"))
                }
                Kind::ArrayDeclarator | Kind::AbstractArrayDeclarator => {
                    let extent =
                        |size: &Node| self.constant(size).map_or(Extent::Variable(size.clone()), Extent::Constant);
                    CType::Array(
                        Rc::new(ty),
                        node.field(Field::Size).filter(|size| size.is_named).map_or(Extent::Unknown, extent),
                    )
                }
                Kind::FunctionDeclarator | Kind::AbstractFunctionDeclarator => CType::Function(Rc::new(Signature {
                    result: ty,
                    parameters: node.field(Field::Parameters).cloned(),
                    program: self.frame().program,
                })),
                _ => ty,
            };
        }
        Ok(ty)
    }

    pub fn constant(&mut self, node: &Node) -> Option<i64> {
        let (stmts, value) = self.apart(|lowering| lowering.number(node)).ok()?;
        value.constant().filter(|_| stmts.is_empty())
    }

    fn specified(&mut self, holder: &Node) -> Result<CType> {
        let Some(specifier) = holder.field(Field::Type) else { return Err(self.unreadable(holder)) };
        let ty = match specifier.kind {
            Kind::StructSpecifier | Kind::UnionSpecifier | Kind::EnumSpecifier => self.tagged(specifier)?,
            _ => self.arithmetic(&specifier.text().split(' ').collect::<Vec<_>>()),
        };
        let is_complex = has_qualifier(holder, "volatile")
            || specifier.text().split(' ').any(|word| word == "volatile") && specifier.field(Field::Body).is_none();
        Ok(match ty {
            CType::Scalar(Type::Real { bytes }) if is_complex => CType::Scalar(Type::Complex { bytes }),
            ty if is_complex && !matches!(ty, CType::Other(_)) => CType::Other("this complex type".into()),
            ty => ty,
        })
    }

    fn arithmetic(&self, words: &[&str]) -> CType {
        let (has, longs) = (|word| words.contains(&word), words.iter().filter(|word| **word == "long").count());
        let signed = has("signed") || !(has("unsigned") || (has("char") && self.environment.options.unsigned_char));
        CType::Scalar(match longs {
            _ if has("void") => return CType::Void,
            _ if words.iter().any(|word| word.starts_with('$')) => return CType::Other("this type".into()),
            1 if has("double") => return CType::long_double(),
            3.. => return CType::Other(INT128.into()),
            1 | 2 => Type::Int { bytes: 8, signed },
            _ if has("bool") => Type::Bool,
            _ if has("float") => Type::FLOAT,
            _ if has("double") => Type::DOUBLE,
            _ => Type::Int {
                bytes: if has("char") {
                    1
                } else if has("short") {
                    2
                } else {
                    4
                },
                signed,
            },
        })
    }

    fn tagged(&mut self, specifier: &Node) -> Result<CType> {
        let (scopes, position) = (&self.program().scopes, specifier.position.start);
        let tag = specifier.field(Field::Name);
        if let Some(tag) = tag.filter(|tag| tag.text().starts_with("$$")) {
            return match scopes.lookup(name(tag), position).filter(|found| found.meaning == Meaning::Typedef) {
                Some(typedef) => Ok(match self.declared_type(typedef)? {
                    CType::Struct(record @ Record { name: None, .. }) => {
                        CType::Struct(Record { name: Some(RecordName::Typedef(name(tag).into())), ..record })
                    }
                    other => other,
                }),
                None => Ok(CType::Other(format!("`{}`", name(tag)).into())),
            };
        }
        let Some(body) = specifier.field(Field::Body).or_else(|| Some(&scopes.tag(name(tag?), position)?.declaration))
        else {
            return Ok(CType::Other("an incomplete type".into()));
        };
        if body.text().starts_with("{ char $$typeof") {
            let Some(operand) = body.find(&|node| node.kind == Kind::SizeofExpression) else {
                return Err(self.unreadable(body));
            };
            return self.operand_type(operand);
        }
        let overlay = (specifier.kind == Kind::UnionSpecifier).then(|| self.overlay(body)).flatten();
        Ok(match specifier.kind {
            Kind::UnionSpecifier if overlay.is_none() => CType::Other(UNION.into()),
            Kind::StructSpecifier | Kind::UnionSpecifier => CType::Struct(Record {
                overlay,
                body: body.clone(),
                program: self.frame().program,
                name: tag.map(|tag| RecordName::Tag(name(tag).into())),
            }),
            _ => {
                let values = self.enumerators(body, None)?;
                CType::Scalar(Type::Int { bytes: 4, signed: values.iter().any(|&value| value < 0) })
            }
        })
    }

    /// The values of an enumeration's constants, up to `last`.
    pub fn enumerators(&mut self, body: &Node, last: Option<&Node>) -> Result<Vec<i64>> {
        let mut values: Vec<i64> = Vec::new();
        for enumerator in body.named() {
            let key = self.position_of(enumerator);
            let value = match (self.enumerator_values.get(&key), enumerator.field(Field::Value)) {
                (Some(&known), _) => Some(known),
                (None, Some(value)) => self.constant(value),
                (None, None) => values.last().map_or(Some(0), |previous| previous.checked_add(1)),
            };
            let Some(value) = value.filter(|&value| u32::try_from(value).is_ok() || i32::try_from(value).is_ok())
            else {
                return Err(unsupported(self.program().span(enumerator), "this enumeration"));
            };
            self.enumerator_values.insert(key, value);
            values.push(value);
            if Some(enumerator) == last {
                break;
            }
        }
        Ok(values)
    }

    /// The type of what `sizeof` measures.
    pub fn operand_type(&mut self, sizeof: &Node) -> Result<CType> {
        match (sizeof.field(Field::Type), sizeof.field(Field::Value)) {
            (Some(descriptor), _) => self.type_from(descriptor, descriptor.field(Field::Declarator)),
            (None, Some(value)) => match self.target_type(value) {
                Some(ty) => Ok(ty),
                None => Ok(self.apart(|lowering| lowering.type_of(value))?.1),
            },
            (None, None) => Err(self.unreadable(sizeof)),
        }
    }

    /// Of `*p` or `p[0]`, for a pointer that need have no value yet. `None` if its type has a variable length.
    fn target_type(&mut self, operand: &Node) -> Option<CType> {
        let operand = bare(operand);
        let follows = operand.kind == Kind::SubscriptExpression || operand.child(Kind::StarToken).is_some();
        let pointer =
            operand.field(Field::Argument).map(bare).filter(|pointer| follows && pointer.kind == Kind::Identifier)?;
        let declared = self.program().scopes.lookup(name(pointer), pointer.position.start)?;
        match self.declared_type(declared).ok()? {
            CType::Pointer { to, .. } if !matches!(*to, CType::Array(..)) || to.constant_size().is_some() => {
                Some((*to).clone())
            }
            _ => None,
        }
    }

    /// `None` for an empty list, which says nothing of them, and for one that cannot be read.
    pub fn parameter_types(&mut self, signature: &Signature) -> Option<Vec<CType>> {
        let list = signature.parameters.as_ref().filter(|list| list.named().next().is_some())?;
        let types = self.in_program(signature.program, |lowering| {
            let own = |parameter: &Node| lowering.type_from(parameter, parameter.field(Field::Declarator)).ok();
            list.named().map(own).collect::<Option<Vec<_>>>()
        });
        Some(types?.into_iter().filter(|ty| !matches!(ty, CType::Void)).map(|ty| ty.decayed(false)).collect())
    }

    /// Those of a member without a name count as the structure's own.
    pub fn members(&mut self, record: &Record) -> Result<Rc<[Member]>> {
        if let Some(known) = self.layouts.members.get(&record.position()) {
            return Ok(known.clone());
        }
        let mut members = Vec::new();
        for declaration in record.body.named() {
            for (name, ty) in
                self.in_program(record.program, |lowering| lowering.stored_members(record, declaration))?
            {
                match (name, ty) {
                    (Some(name), ty) => members.push(Member { name, ty }),
                    (None, CType::Struct(inner)) => members.extend(self.members(&inner)?.iter().cloned()),
                    (None, _) => {}
                }
            }
        }
        Ok(self.layouts.members.entry(record.position()).or_insert(members.into()).clone())
    }

    /// Those of [`Lowering::declared_members`] that take room.
    pub fn stored_members(&mut self, record: &Record, declaration: &Node) -> Result<Vec<(Option<String>, CType)>> {
        let mut members = self.declared_members(declaration)?;
        members.retain(|(name, _)| record.overlay.as_ref().is_none_or(|union| name.as_ref() == Some(&union.stored)));
        Ok(members)
    }

    /// The name and the type of each member of one declaration.
    pub fn declared_members(&mut self, declaration: &Node) -> Result<Vec<(Option<String>, CType)>> {
        let mut declarators: Vec<Option<&Node>> = declaration.fields(Field::Declarator).map(Some).collect();
        let is_bit_field = declaration.child(Kind::BitfieldClause).is_some();
        let has_tag = declaration.field(Field::Type).is_some_and(|specifier| specifier.field(Field::Name).is_some());
        // Without a declarator, only a structure or a union that has no tag is a member.
        declarators.extend((declarators.is_empty() && (is_bit_field || !has_tag)).then_some(None));
        let member = |declarator: Option<&Node>| {
            let ty =
                if is_bit_field { CType::Other(BIT_FIELD.into()) } else { self.type_from(declaration, declarator)? };
            if !is_complete_at(&ty, self.frame().program, declaration) {
                return Err(self.unreadable(declaration));
            }
            Ok((declarator.and_then(declared_name).map(|named| name(named).to_owned()), ty))
        };
        declarators.into_iter().map(member).collect()
    }

    /// `None` where only the host compiler knows it.
    pub fn size_of(&mut self, ty: &CType) -> Option<Expr> {
        match (ty.constant_size(), ty) {
            (Some(size), _) => Some(Expr::literal(size.into(), Type::SIZE)),
            (None, CType::Array(element, extent)) => Some(extent.value()?.to(Type::SIZE) * self.size_of(element)?),
            (None, CType::Struct(record)) => {
                self.confirm_layout(ty, None, None);
                Some(Expr::literal(self.layout(record)?.ty.size().into(), Type::SIZE))
            }
            _ => None,
        }
    }
}

fn has_qualifier(node: &Node, word: &str) -> bool {
    node.loose().any(|child| child.kind == Kind::TypeQualifier && child.text() == word)
}

/// Otherwise a structure could hold itself.
fn is_complete_at(ty: &CType, program: usize, field: &Node) -> bool {
    match ty {
        CType::Array(element, _) => is_complete_at(element, program, field),
        CType::Struct(record) => record.program != program || record.body.position.end <= field.position.end,
        _ => true,
    }
}
