//! The initialisers of C's arrays and structures.

use std::iter::Peekable;

use super::Lowering;
use super::expressions::Value;
use super::objects::Object;
use super::output::literal_text;
use super::types::{CType, Extent};
use crate::diagnostic::{Result, unsupported};
use crate::front::builder::Lowering as _;
use crate::front::c::syntax::name;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Expr, Type};

/// The zeros at the end of a longer array are stored by a loop.
const MOST_TO_SPELL_OUT: i64 = 16;

impl Lowering<'_> {
    pub fn initialise(&mut self, object: &Object, initialiser: &Node) -> Result<()> {
        self.take_entries(object, &mut [initialiser].into_iter().peekable())
    }

    /// A pointer to a copy of a string, for a subscript.
    pub fn letters(&mut self, string: &Node) -> Result<Value> {
        let letter = CType::Scalar(Type::Int { bytes: 1, signed: !self.environment.options.unsigned_char });
        let length = Extent::Constant(literal_text(string).len() as i64 + 1);
        let array = self.temporary("letters", CType::Array(letter.into(), length), self.position_of(string))?;
        self.initialise(&array, string).map(|()| Value::Pointer(array.element(Expr::int(0))))
    }

    fn take_letters(&mut self, array: &Object, length: i64, string: &Node) -> Result<()> {
        let letters = literal_text(string);
        for (at, &letter) in (0..length).zip(&letters) {
            self.store(&array.clone().element(Expr::int(at)), Value::Number(Expr::int(letter.into())), false)?;
        }
        self.for_each_element(array, letters.len() as i64, |lowering, at| lowering.zero(&array.clone().element(at)))
    }

    pub fn zero(&mut self, object: &Object) -> Result<()> {
        self.take_entries(object, &mut std::iter::empty().peekable())
    }

    /// Takes as many `entries` as `object` needs. What they leave out is zero.
    fn take_entries<'n, I: Iterator<Item = &'n Node>>(
        &mut self,
        object: &Object,
        entries: &mut Peekable<I>,
    ) -> Result<()> {
        let is_aggregate = matches!(object.ty, CType::Array(..) | CType::Struct(_));
        let is_whole = |lowering: &mut Self, entry: &Node| {
            lowering.apart(|lowering| lowering.type_of(entry)).is_ok_and(|(_, ty)| ty.has_layout_of(&object.ty))
        };
        if let CType::Array(element, Extent::Constant(length)) = &object.ty
            && matches!(**element, CType::Scalar(Type::Int { bytes: 1, .. }))
            && let Some(string) = entries.next_if(|entry| entry.kind.is_string())
        {
            return self.take_letters(object, *length, string);
        }
        match entries.peek().copied() {
            Some(list) if list.kind == Kind::InitializerList => {
                entries.next();
                let all: Vec<&Node> = list.named().collect();
                let (plain, designated) =
                    all.split_at(all.iter().take_while(|entry| entry.kind != Kind::InitializerPair).count());
                let mut inner = plain.iter().copied().peekable();
                match &object.ty {
                    CType::Struct(_) if !designated.is_empty() => {
                        self.take_undesignated(object, &mut inner, designated)?
                    }
                    _ if is_aggregate => self.take_parts(object, &mut inner)?,
                    _ => self.take_entries(object, &mut inner)?,
                }
                designated.iter().try_for_each(|pair| self.take_designated(object, pair))
            }
            Some(entry) if !is_aggregate || (matches!(object.ty, CType::Struct(_)) && is_whole(self, entry)) => {
                entries.next();
                let value = self.value(entry)?;
                self.store(object, value, false)
            }
            _ if is_aggregate => self.take_parts(object, entries),
            _ => self.store(object, Value::Number(Expr::int(0)), false),
        }
    }

    /// A pointer that `designated` will set is not made null first, which would keep it from being resolved.
    fn take_undesignated<'n, I: Iterator<Item = &'n Node>>(
        &mut self,
        object: &Object,
        entries: &mut Peekable<I>,
        designated: &[&Node],
    ) -> Result<()> {
        let named = designated.iter().filter_map(|pair| pair.field(Field::Designator)?.named().next());
        let named: Vec<&str> = named.map(name).collect();
        for member in self.member_objects(object)? {
            let is_set_later = matches!(member.ty, CType::Pointer { .. })
                && member.last_member().is_some_and(|member| named.contains(&member.as_str()));
            if entries.peek().is_some() || !is_set_later {
                self.take_entries(&member, entries)?;
            }
        }
        Ok(())
    }

    /// `.member = value` or `[at] = value`.
    fn take_designated(&mut self, object: &Object, pair: &Node) -> Result<()> {
        let refusal = unsupported(self.builder.span, "this initialiser").help("give every entry a designator, or none");
        let value = pair.field(Field::Value).filter(|_| pair.kind == Kind::InitializerPair).ok_or(refusal.clone())?;
        let part = pair.fields(Field::Designator).try_fold(object.clone(), |whole, designator| {
            match (designator.kind, designator.named().next(), &whole.ty) {
                (Kind::FieldDesignator, Some(member), _) => self.member(whole, name(member)),
                (Kind::SubscriptDesignator, Some(at), CType::Array(..)) => Ok(whole.element(self.number(at)?)),
                _ => Err(refusal.clone()),
            }
        })?;
        self.initialise(&part, value)
    }

    fn take_parts<'n, I: Iterator<Item = &'n Node>>(
        &mut self,
        object: &Object,
        entries: &mut Peekable<I>,
    ) -> Result<()> {
        match object.ty {
            CType::Struct(_) => {
                self.member_objects(object)?.iter().try_for_each(|member| self.take_entries(member, entries))
            }
            CType::Array(_, Extent::Constant(length)) => {
                let mut done = 0;
                while done < length && (entries.peek().is_some() || length <= MOST_TO_SPELL_OUT) {
                    self.take_entries(&object.clone().element(Expr::int(done)), entries)?;
                    done += 1;
                }
                if done == length {
                    return Ok(());
                }
                self.for_each_element(object, done, |lowering, at| lowering.zero(&object.clone().element(at)))
            }
            _ => Err(unsupported(self.builder.span, "this initialiser")),
        }
    }
}
