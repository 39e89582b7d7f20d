//! `print *` on the device. Its fields are as wide as gfortran's, and its reals are printed by C.

use super::cuda::designators::{inside, items};
use super::lowering::Lowering;
use super::statement::Statement;
use super::terms::Term;
use crate::ir::{Effect, Expr, Function, Type};
use crate::report::diagnostic::{Result, unsupported};

/// CUDA's `printf` takes no more.
const MOST_VALUES: usize = 32;

impl Lowering<'_> {
    pub fn print(&mut self, statement: &Statement) -> Result<()> {
        let (tokens, keyword) = (statement.tokens(), statement.keyword);
        let refusal = |what: &str| {
            unsupported(statement.span(), format!("a `{keyword}` statement {what}"))
                .at(keyword)
                .help("only `print *` of scalars and short arrays runs there")
        };
        let list = match inside(&tokens) {
            Some(control @ ["*" | "6" | "output_unit", ",", "*"]) if keyword == "write" => &tokens[control.len() + 2..],
            None if tokens.first() == Some(&"*") => &tokens[1..],
            _ => return Err(refusal("with a unit or a format")),
        };
        let (mut format, mut values, mut after_text) = (Vec::new(), Vec::new(), false);
        for item in items(list).into_iter().filter(|item| !item.is_empty()) {
            let term = Term::parse_tokens(item).ok_or_else(|| refusal("with this item"))?;
            if let Term::Text(quoted) = &term {
                let quote = &quoted[..1];
                let text = quoted
                    .get(1..quoted.len() - 1)
                    .unwrap_or_default()
                    .replace(&quote.repeat(2), quote)
                    .replace('%', "%%");
                format.extend(
                    (!std::mem::replace(&mut after_text, true))
                        .then_some(b' ')
                        .into_iter()
                        .chain(text.chars().map(|letter| letter as u8)),
                );
                continue;
            }
            after_text = false;
            let mut value = self.value(&term)?;
            let count = value
                .extents
                .iter()
                .try_fold(1, |count: i64, extent| count.checked_mul(extent.constant()?))
                .filter(|&count| count <= MOST_VALUES as i64);
            let count = count.ok_or_else(|| refusal("with a long array"))?;
            if !value.extents.is_empty() {
                value = self.without_statements(value).map(|value| self.reshaped(value, vec![Expr::int(count)]))?;
            }
            for element in (1..=count).map(|at| self.placed(&value.element, &[Expr::long(at)])) {
                let part = |name| {
                    Expr::call(
                        Function::Runtime(name),
                        vec![element.clone()],
                        Type::Real { bytes: (element.ty.size() / 2) as u8 },
                    )
                };
                let (field, printed) = match element.ty {
                    Type::Bool => (" %c", vec![Expr::select(element, Expr::int(b'T'.into()), Expr::int(b'F'.into()))]),
                    Type::FLOAT => (" %#12.9g    ", vec![element]),
                    Type::DOUBLE => (" %#20.17g     ", vec![element]),
                    Type::Complex { .. } => (" (%.9g,%.9g)", vec![part("real"), part("imag")]),
                    Type::LONG => (" %20ld", vec![element]),
                    _ => (" %11d", vec![element]),
                };
                format.extend(field.bytes());
                values.extend(printed);
            }
        }
        if values.len() > MOST_VALUES {
            return Err(refusal("with so many values"));
        }
        format.push(b'\n');
        self.builder.effect(Effect::print(format, values), None);
        Ok(())
    }
}
