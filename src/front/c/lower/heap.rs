//! `malloc` and `free` inside a region. Memory that stays in the block that asks for it is an array of that block.

use std::rc::Rc;

use super::Lowering;
use super::expressions::Value;
use super::objects::{Object, Storage};
use super::types::{CType, Extent};
use crate::diagnostic::{Diagnostic, Result, unsupported};
use crate::front::c::syntax::{bare, name};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{BinaryOp, Expr, ExprKind, Type};
use crate::source::Span;

impl Lowering<'_> {
    /// The first element of the new memory, if `initialiser` allocates some for the pointer `variable`.
    pub fn allocated(&mut self, variable: &str, ty: &CType, initialiser: &Node) -> Result<Option<Object>> {
        let operand = |node: &'_ Node| node.field(Field::Value).filter(|_| node.kind == Kind::CastExpression).cloned();
        let call = operand(bare(initialiser)).unwrap_or(initialiser.clone());
        let (call, CType::Pointer { to: element, .. }) = (bare(&call), ty) else { return Ok(None) };
        let function = call.field(Field::Function).map_or("", name);
        let factors: Vec<&Node> = call.field(Field::Arguments).into_iter().flat_map(Node::named).collect();
        if !matches!((function, factors.len()), ("malloc", 1) | ("calloc", 2)) || !self.is_left_to_library(function) {
            return Ok(None);
        }
        let element = self.with_sizes_fixed((**element).clone())?;
        let size = self.size_of(&element).ok_or_else(|| refusal(self.builder.span, function))?;
        let factors = factors.into_iter().map(|factor| self.number(factor)).collect::<Result<Vec<_>>>()?;
        let count =
            element_count(factors.into_iter().fold(Expr::literal(1, Type::SIZE), |all, factor| all * factor), size);
        let extent = match count.constant() {
            Some(count) => Extent::Constant(count.max(1)),
            None => Extent::Value(self.builder.snapshot(&format!("{variable}_length"), count.clone())),
        };
        let last = extent.value().unwrap_or(count).to(Type::LONG) - Expr::long(1);
        let own = self.new_root(self.position_of(call), Storage::Local);
        let array = self.declare_root(variable, CType::Array(Rc::new(element), extent), own)?;
        self.allocations.insert(own.number);
        if function == "calloc" {
            self.implied_loop(Expr::long(0), last, |lowering, at| lowering.zero(&array.clone().element(at)))?;
        }
        Ok(Some(array.element(Expr::int(0))))
    }

    pub fn is_allocated(&self, object: &Object) -> bool {
        object.own().is_some_and(|own| self.allocations.contains(&own.number))
    }

    /// The memory ends with its block anyway.
    pub fn free(&mut self, pointer: &Node) -> Result<Value> {
        match self.value(pointer)? {
            Value::Pointer(object) if self.need_argument(&object).map(|()| self.is_allocated(&object))? => {
                Ok(Value::Void)
            }
            _ => Err(refusal(self.builder.span, "free")),
        }
    }

    /// Fails if a pointer that outlives the block could come to point into allocated memory.
    pub fn check_stays_in_block(&self, target: &Object, holder: Option<&Object>) -> Result<()> {
        let number = |object: &Object| object.own().map(|own| own.number);
        if self.is_allocated(target) && holder.and_then(number) < number(target) {
            return Err(refusal(self.builder.span, &target.root.name));
        }
        Ok(())
    }
}

/// `bytes / size`, as the source wrote it if that was a count times the size.
fn element_count(bytes: Expr, size: Expr) -> Expr {
    match &bytes.kind {
        ExprKind::Binary(BinaryOp::Mul, count, each) | ExprKind::Binary(BinaryOp::Mul, each, count)
            if **each == size =>
        {
            count.unwidened().clone().to(Type::LONG)
        }
        _ => (bytes / size).to(Type::LONG),
    }
}

pub fn refusal(span: Span, word: &str) -> Box<Diagnostic> {
    unsupported(span, "memory that may outlast the block that allocates it").at(word).help(
        "allocate it in a pointer's declaration, as in `double *p = malloc(n * sizeof *p)`, and keep it in no \
         pointer that is declared earlier; or allocate it before the region",
    )
}
