//! Expressions whose meaning the types of their operands choose: `_Generic`, and the macros of <tgmath.h>.

use super::Lowering;
use super::expressions::Value;
use super::types::CType;
use crate::diagnostic::{Result, error};
use crate::front::builder::Lowering as _;
use crate::front::c::syntax::name;
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::Type;

impl Lowering<'_> {
    /// The expression that a `_Generic` stands for.
    pub fn selected<'n>(&mut self, node: &'n Node) -> Result<&'n Node> {
        let mut parts = node.named();
        let operand = parts.next().ok_or_else(|| self.unreadable(node))?;
        let ty = match self.apart(|lowering| lowering.type_of(operand))?.1 {
            CType::Array(element, _) => CType::pointer((*element).clone()),
            ty => ty,
        };
        let (mut matching, mut default) = (Vec::new(), None);
        while let Some((descriptor, choice)) = parts.next().zip(parts.next()) {
            if descriptor.text() == "default" {
                default = Some(choice);
            } else if self.type_from(descriptor, descriptor.field(Field::Declarator))?.has_layout_of(&ty) {
                matching.push(choice);
            }
        }
        // Types such as `long` and `long long` are one here.
        let is_clear = matching.windows(2).all(|pair| pair[0].text() == pair[1].text());
        let chosen = matching.first().copied().or(default).filter(|_| is_clear);
        chosen.ok_or_else(|| error(self.builder.span, "acc2cu cannot tell which choice of this `_Generic` applies"))
    }

    /// GCC's `__builtin_tgmath` lists the functions, of which the first is for `float`, and then the arguments.
    pub fn type_generic_call(&mut self, call: &Node, operands: &[&Node]) -> Result<Value> {
        let scopes = &self.program().scopes;
        let is_function = |node: &&&Node| {
            node.kind == Kind::Identifier
                && scopes.lookup(name(node), node.position.start).is_some_and(|found| found.is_function())
        };
        let (functions, arguments) = operands.split_at(operands.iter().take_while(is_function).count());
        let values = self.values(arguments)?;
        let number = |value: &Value| if let Value::Number(number) = value { Some(number.ty) } else { None };
        let types: Vec<Type> = values.iter().filter_map(number).collect();
        let names: Vec<&str> = functions.iter().map(|function| name(function)).collect();
        let first = *names.first().ok_or_else(|| self.unreadable(call))?;
        // The exponent of these is an integer for every precision.
        let generic = &types[..types.len().min(if matches!(first, "ldexpf" | "scalbnf") { 1 } else { 3 })];
        let is_single = generic.iter().all(|ty| matches!(*ty, Type::FLOAT | Type::Complex { bytes: 4 }));
        let of_complex = if first == "fabsf" { "cabsf".to_owned() } else { format!("c{first}") };
        let has_complex = generic.iter().any(|ty| ty.is_complex());
        let single = if has_complex && names.contains(&of_complex.as_str()) { &of_complex } else { first };
        let chosen = if is_single { single } else { single.strip_suffix('f').unwrap_or(single) };
        self.call_by_name(chosen, values, self.position_of(call))
    }
}
