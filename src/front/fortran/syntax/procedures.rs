//! The `procedure` statement, which declares a type's bindings, procedure pointers and dummy procedures.

use super::statement::Statement;
use super::tokens::{inside, items, outside};
use super::words::Attribute;

/// Which dummy takes the object that a procedure is called through.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Pass {
    #[default]
    First,
    Named(String),
    Nothing,
}

/// One name that the statement declares.
#[derive(Clone)]
pub struct ProcedureDeclaration {
    pub name: String,
    /// What follows `=>`.
    pub target: Option<String>,
    pub interface: Option<String>,
    pub pass: Pass,
    pub can_be_overridden: bool,
    pub attributes: Vec<Attribute>,
}

impl ProcedureDeclaration {
    pub fn all_in(statement: &Statement) -> Vec<ProcedureDeclaration> {
        let tokens = statement.tokens();
        let interface = inside(&tokens);
        let rest = tokens.get(interface.map_or(0, |inner| inner.len() + 2)..).unwrap_or_default();
        let (words, list) = outside(rest, "::").map_or((&[][..], rest), |at| (&rest[..at], &rest[at + 1..]));
        let words = items(words);
        let pass = words.iter().find_map(|word| match word {
            ["nopass"] => Some(Pass::Nothing),
            ["pass", "(", dummy, ")"] => Some(Pass::Named((*dummy).to_owned())),
            _ => None,
        });
        let declaration = |item: &[&str]| {
            Some(ProcedureDeclaration {
                name: (*item.first()?).to_owned(),
                target: if let [_, "=>", target] = item { Some((*target).to_owned()) } else { None },
                interface: if let Some([name]) = interface { Some((*name).to_owned()) } else { None },
                pass: pass.clone().unwrap_or_default(),
                can_be_overridden: !words.contains(&&["non_overridable"][..]),
                attributes: words.iter().filter_map(|word| word.concat().parse().ok()).collect(),
            })
        };
        items(list).into_iter().filter_map(declaration).collect()
    }
}

impl Pass {
    pub fn position(&self, dummies: &[String]) -> Option<usize> {
        match self {
            Pass::First => Some(0),
            Pass::Named(name) => dummies.iter().position(|dummy| dummy == name),
            Pass::Nothing => None,
        }
    }
}
