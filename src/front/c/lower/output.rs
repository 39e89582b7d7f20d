//! The calls of C's library that print, and that end the program. The host carries them out.

use super::Lowering;
use crate::diagnostic::{Result, unsupported};
use crate::front::c::resolve::scopes::declared_name;
use crate::front::c::syntax::tokens;
use crate::front::c::syntax::{bare, name};
use crate::front::syntax::c::{Field, Kind, Node};
use crate::ir::{Action, Effect, Expr, Item, Type};

impl Lowering<'_> {
    /// Whether `function` is one of them.
    pub fn output_call(&mut self, function: &str, call: &Node, arguments: &[&Node]) -> Result<bool> {
        let (action, items) = match (function, arguments) {
            ("printf", [format, values @ ..]) => (Action::Print, self.formatted(function, format, values)?),
            ("fprintf", [stream, format, values @ ..]) => {
                (self.printing_to(function, stream)?, self.formatted(function, format, values)?)
            }
            ("puts", [text]) => (Action::Print, vec![Item::Text(b"%s\n".into()), self.written_out(function, text)?]),
            ("fputs", [text, stream]) => {
                (self.printing_to(function, stream)?, vec![Item::Text(b"%s".into()), self.written_out(function, text)?])
            }
            ("putchar", [letter]) => (Action::Print, vec![Item::Text(b"%c".into()), self.int_item(letter)?]),
            ("putc" | "fputc", [letter, stream]) => {
                (self.printing_to(function, stream)?, vec![Item::Text(b"%c".into()), self.int_item(letter)?])
            }
            ("fflush", [stream]) => {
                let descriptor = if self.printing_to(function, stream)? == Action::Print { 1 } else { 2 };
                (Action::Flush, vec![Item::Number(Expr::int(descriptor))])
            }
            ("exit", [status]) => (Action::Exit, vec![self.int_item(status)?]),
            ("_Exit" | "_exit", [status]) => (Action::ExitAtOnce, vec![self.int_item(status)?]),
            ("abort", []) => (Action::Abort, Vec::new()),
            ("__assert_fail", [text, file, line, _]) => {
                let [text, file] = [text, file].map(|string| Item::Text(literal_text(string)));
                (Action::FailAssertion, vec![text, file, self.int_item(line)?, self.function_around(call)])
            }
            _ => return Ok(false),
        };
        self.builder.effect(Effect::request(action, items), None);
        Ok(true)
    }

    fn formatted(&mut self, function: &str, format: &Node, values: &[&Node]) -> Result<Vec<Item>> {
        let mut items = vec![self.written_out(function, format)?];
        for value in values {
            items.push(match bare(value).kind.is_string() {
                true => Item::Text(literal_text(value)),
                false => Item::Number(self.number(value)?),
            });
        }
        Ok(items)
    }

    fn written_out(&self, function: &str, text: &Node) -> Result<Item> {
        match bare(text).kind.is_string() {
            true => Ok(Item::Text(literal_text(text))),
            false => {
                Err(unsupported(self.builder.span, format!("a `{function}` whose text is not written out"))
                    .at(function))
            }
        }
    }

    fn int_item(&mut self, value: &Node) -> Result<Item> {
        Ok(Item::Number(self.number(value)?.to(Type::INT)))
    }

    fn printing_to(&self, function: &str, stream: &Node) -> Result<Action> {
        match Some(bare(stream)).filter(|stream| stream.kind == Kind::Identifier).map(name) {
            Some("stdout") => Ok(Action::Print),
            Some("stderr") => Ok(Action::PrintError),
            _ => Err(unsupported(self.builder.span, format!("`{function}` on this stream"))
                .at(function)
                .help("only `stdout` and `stderr` can be written there")),
        }
    }

    fn function_around(&self, call: &Node) -> Item {
        let around = self.program().items.iter().find(|item| item.position.contains(&call.position.start));
        let named = around.and_then(|function| declared_name(function.field(Field::Declarator)?));
        Item::Text(named.map(name).unwrap_or_default().into())
    }
}

pub fn literal_text(string: &Node) -> Vec<u8> {
    let mut text = Vec::new();
    string.walk(&mut |part| {
        text.extend(if part.kind == Kind::StringLiteral {
            tokens::unescaped(part.text().as_bytes())
        } else {
            Vec::new()
        })
    });
    text
}
