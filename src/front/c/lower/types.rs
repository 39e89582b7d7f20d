//! C's types, from specifiers and declarators.

use std::rc::Rc;

use super::Lowering;
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::resolve::scopes::{Declared, Meaning, declared_name, inner_declarator, name};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Expr, Type};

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
    Function(Rc<CType>),
    /// The device cannot use it. Says what it is.
    Other(Rc<str>),
}

#[derive(Clone)]
pub struct Record {
    body: Node,
    /// Which of the programs at hand declares it.
    program: usize,
}

#[derive(Clone)]
pub enum Extent {
    Unknown,
    Constant(i64),
    /// A variable-length array's, as declared.
    Variable(Node),
    Value(Expr),
}

impl CType {
    pub fn pointer(to: CType) -> CType {
        CType::Pointer { to: Rc::new(to), is_restrict: false, extent: Extent::Unknown }
    }

    /// Whether objects of the two types have their scalars in the same places.
    pub fn has_layout_of(&self, other: &CType) -> bool {
        match (self, other) {
            (CType::Scalar(a), CType::Scalar(b)) => a == b,
            (CType::Array(_, Extent::Constant(m)), CType::Array(_, Extent::Constant(n))) if m != n => false,
            (CType::Array(a, _), CType::Array(b, _)) | (CType::Pointer { to: a, .. }, CType::Pointer { to: b, .. }) => {
                a.has_layout_of(b)
            }
            (CType::Struct(a), CType::Struct(b)) => a.body.text() == b.body.text(),
            _ => false,
        }
    }

    /// Without structures, whose padding the host compiler knows best.
    pub fn constant_size(&self) -> Option<i64> {
        match self {
            CType::Scalar(ty) => Some(ty.size()),
            CType::Pointer { .. } => Some(8),
            CType::Array(element, Extent::Constant(extent)) => element.constant_size()?.checked_mul(*extent),
            _ => None,
        }
    }
}

impl Lowering<'_> {
    pub fn declared_type(&mut self, declared: &Declared) -> Result<CType> {
        let ty = self.type_from(&declared.declaration, Some(&declared.declarator))?;
        let list = declared.initialiser.as_ref().filter(|list| list.kind == Kind::InitializerList);
        Ok(match (ty, list) {
            (CType::Array(to, extent), _) if declared.is_parameter => {
                let outermost = std::iter::successors(Some(&declared.declarator), |node| inner_declarator(node))
                    .filter(|node| node.kind == Kind::ArrayDeclarator)
                    .last();
                // `a[1]` is an old way to write `a[]`.
                let extent = if matches!(extent, Extent::Constant(..=1)) { Extent::Unknown } else { extent };
                CType::Pointer {
                    to,
                    is_restrict: outermost.is_some_and(|node| has_qualifier(node, "restrict")),
                    extent,
                }
            }
            (CType::Array(element, Extent::Unknown), Some(list)) if is_one_for_one(&element, list) => {
                CType::Array(element, Extent::Constant(list.named().count() as i64))
            }
            (CType::Array(element, Extent::Unknown), _) if declared.initialiser.is_some() => {
                CType::Array(element, Extent::Variable(declared.declarator.clone()))
            }
            (ty, _) => ty,
        })
    }

    /// `holder` has the specifiers.
    pub fn type_from(&mut self, holder: &Node, declarator: Option<&Node>) -> Result<CType> {
        let mut ty = self.specified(holder)?;
        for node in std::iter::successors(declarator, |node| inner_declarator(node)) {
            ty = match node.kind {
                Kind::PointerDeclarator | Kind::AbstractPointerDeclarator => CType::Pointer {
                    to: Rc::new(ty),
                    is_restrict: has_qualifier(node, "restrict"),
                    extent: Extent::Unknown,
                },
                Kind::ArrayDeclarator | Kind::AbstractArrayDeclarator => {
                    let extent =
                        |size: &Node| self.constant(size).map_or(Extent::Variable(size.clone()), Extent::Constant);
                    CType::Array(
                        Rc::new(ty),
                        node.field(Field::Size).filter(|size| size.is_named).map_or(Extent::Unknown, extent),
                    )
                }
                Kind::FunctionDeclarator | Kind::AbstractFunctionDeclarator => CType::Function(Rc::new(ty)),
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
            _ if is_complex => CType::Other("this complex type".into()),
            ty => ty,
        })
    }

    fn arithmetic(&self, words: &[&str]) -> CType {
        let (has, longs) = (|word| words.contains(&word), words.iter().filter(|word| **word == "long").count());
        let signed = has("signed") || !(has("unsigned") || (has("char") && self.environment.options.unsigned_char));
        CType::Scalar(match longs {
            _ if has("void") => return CType::Void,
            _ if words.iter().any(|word| word.starts_with('$')) => return CType::Other("this type".into()),
            1 if has("double") => return CType::Other("`long double`".into()),
            3.. => return CType::Other("`__int128`".into()),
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
                Some(typedef) => self.declared_type(typedef),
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
        Ok(match specifier.kind {
            Kind::UnionSpecifier => CType::Other("a union".into()),
            Kind::StructSpecifier => CType::Struct(Record { body: body.clone(), program: self.frame().program }),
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
            let key = (self.frame().program, enumerator.position.start);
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
            (None, Some(value)) => Ok(self.apart(|lowering| lowering.type_of(value))?.1),
            (None, None) => Err(self.unreadable(sizeof)),
        }
    }

    /// Those of a member without a name count as the structure's own.
    pub fn members(&mut self, record: &Record) -> Result<Vec<(String, CType)>> {
        self.in_program(record.program, |lowering| {
            let mut members = Vec::new();
            for field in record.body.named() {
                if field.field(Field::Declarator).is_none()
                    && let CType::Struct(inner) = lowering.type_from(field, None)?
                {
                    members.extend(lowering.members(&inner)?);
                }
                for declarator in field.fields(Field::Declarator) {
                    let ty = if field.child(Kind::BitfieldClause).is_some() {
                        CType::Other("a bit-field".into())
                    } else {
                        lowering.type_from(field, Some(declarator))?
                    };
                    if !is_complete_at(&ty, record.program, field) {
                        return Err(lowering.unreadable(field));
                    }
                    members.extend(declared_name(declarator).map(|named| (name(named).to_owned(), ty)));
                }
            }
            Ok(members)
        })
    }
}

fn has_qualifier(node: &Node, word: &str) -> bool {
    node.loose().any(|child| child.kind == Kind::TypeQualifier && child.text() == word)
}

/// Whether each entry of an initialiser is one whole element.
fn is_one_for_one(element: &CType, list: &Node) -> bool {
    let is_scalar = matches!(element, CType::Scalar(_) | CType::Pointer { .. });
    list.named().all(|entry| entry.kind == Kind::InitializerList || (is_scalar && entry.kind != Kind::InitializerPair))
}

/// Otherwise a structure could hold itself.
fn is_complete_at(ty: &CType, program: usize, field: &Node) -> bool {
    match ty {
        CType::Array(element, _) => is_complete_at(element, program, field),
        CType::Struct(record) => record.program != program || record.body.position.end <= field.position.end,
        _ => true,
    }
}
