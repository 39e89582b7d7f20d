//! How each language spells the statements and declarations that both have.

use super::Generator;
use super::scope::{Element, Variable};
use super::types::Span;
use crate::source::indented;

impl Generator {
    pub fn line(&self, text: &str) -> String {
        format!("{text}{}\n", self.either(";", ""))
    }

    pub fn assignment(&self, target: &str, value: &str) -> String {
        self.line(&format!("{target} = {value}"))
    }

    pub fn directive(&self, text: &str) -> String {
        format!("{} {}\n", self.either("#pragma acc", "!$acc"), text.trim_end())
    }

    pub fn construct(&self, name: &str, clauses: &str, body: &str) -> String {
        let (start, body) = (self.directive(&format!("{name} {clauses}")), indented(body));
        self.either(format!("{start}{{\n{body}}}\n"), format!("{start}{body}!$acc end {name}\n"))
    }

    pub fn branch(&self, condition: &str, then: &str, otherwise: &str) -> String {
        if otherwise.is_empty() && then.lines().count() == 1 && !then.starts_with("if") && !then.starts_with("do ") {
            return self
                .either(format!("if ({condition}) {{ {} }}\n", then.trim()), format!("if ({condition}) {then}"));
        }
        let [start, middle, end] = self.either(["{", "} else {\n", "}"], ["then", "else\n", "end if"]);
        let middle = if otherwise.is_empty() { "" } else { middle };
        format!("if ({condition}) {start}\n{}{middle}{}{end}\n", indented(then), indented(otherwise))
    }

    /// `head` is a whole `for`, `while` or `do`.
    pub fn repeated(&self, head: &str, body: &str) -> String {
        self.either(format!("{head} {{\n{}}}\n", indented(body)), format!("{head}\n{}end do\n", indented(body)))
    }

    /// Subscripts are listed with the one that walks along memory last. The first goes in any `()` of the name.
    pub fn subscripted(&self, name: &str, subscripts: &[String]) -> String {
        if subscripts.is_empty() {
            name.to_owned()
        } else if name.contains("()") {
            self.subscripted(&name.replace("()", &format!("({})", subscripts[0])), &subscripts[1..])
        } else if self.is_c() {
            format!("{name}[{}]", subscripts.join("]["))
        } else {
            format!("{name}({})", subscripts.iter().rev().cloned().collect::<Vec<_>>().join(", "))
        }
    }

    pub fn member(&self, record: &str, member: &str) -> String {
        match record.strip_prefix("(*").and_then(|rest| rest.strip_suffix(')')) {
            Some(pointer) => format!("{pointer}->{member}"),
            None => format!("{record}{}{member}", self.either(".", "%")),
        }
    }

    pub fn type_name(&self, element: Element) -> String {
        match element {
            Element::Scalar(cell) => cell.ty.name(self.language),
            Element::Record => self.either("struct item@", "type(item)").into(),
        }
    }

    /// `name` with its bounds, as a declaration or an `allocate` has them.
    pub fn shaped(&self, name: &str, spans: &[Span]) -> String {
        let bounds = |span: &Span| match span.low == self.base() {
            true => span.count().to_string(),
            false => format!("{}:{}", span.low, span.high),
        };
        self.subscripted(name, &spans.iter().map(bounds).collect::<Vec<_>>())
    }

    /// C's attributes stand before the type, and Fortran's after it, each with its comma.
    pub fn declaration(&self, element: Element, attributes: &str, declarator: &str) -> String {
        let ty = self.type_name(element);
        self.either(format!("{attributes}{ty} {declarator};\n"), format!("{ty}{attributes} :: {declarator}\n"))
    }

    pub fn record_type(&self, name: &str, members: &str) -> String {
        let members = indented(members);
        self.either(format!("struct {name} {{\n{members}}};"), format!("type {name}\n{members}end type"))
    }

    /// With explicit bounds.
    pub fn definition(&self, variable: &Variable, attributes: &str) -> String {
        self.declaration(variable.element, attributes, &self.shaped(&variable.name, &variable.spans()))
    }

    /// As a clause has it.
    pub fn clause_section(&self, name: &str, spans: &[Span]) -> String {
        let bounds = |span: &Span| format!("{}:{}", span.low, self.either(span.count(), span.high));
        self.subscripted(name, &spans.iter().map(bounds).collect::<Vec<_>>())
    }
}
