//! `data` statements, and the old way to give values in a declaration: `real c(2) /1.0, 2.0/`.

use super::terms::Term;
use super::tokens::{items, outside, with_depths};

/// Variables, and the values that their elements get in turn.
pub struct DataSet {
    pub objects: Vec<Term>,
    pub values: Vec<DataValue>,
}

pub struct DataValue {
    pub count: Option<Term>,
    pub value: Term,
}

impl DataSet {
    /// `tokens` are lists of objects, each followed by values between slashes. In a declaration only the last name of
    /// such a list gets the values.
    pub fn all_in(tokens: &[&str], is_declaration: bool) -> Option<Vec<DataSet>> {
        let slashes = with_depths(tokens).enumerate().filter(|(_, found)| *found == (0, "/")).map(|(at, _)| at);
        let (mut start, mut sets) = (0, Vec::new());
        for pair in slashes.collect::<Vec<_>>().chunks_exact(2) {
            let mut objects = items(&tokens[start..pair[0]]);
            objects.retain(|object| !object.is_empty());
            if is_declaration {
                objects = vec![&objects.last()?[..1]];
            }
            let values = items(&tokens[pair[0] + 1..pair[1]]).into_iter().map(DataValue::of).collect::<Option<_>>()?;
            sets.push(DataSet { objects: objects.into_iter().map(object).collect::<Option<_>>()?, values });
            start = pair[1] + 1;
        }
        Some(sets)
    }

    /// The variables that it gives values to.
    pub fn names(&self) -> Vec<&str> {
        fn roots(object: &Term) -> Vec<&str> {
            match object {
                Term::ImpliedDo(inner, ..) => inner.iter().flat_map(roots).collect(),
                _ => object.root().into_iter().collect(),
            }
        }
        self.objects.iter().flat_map(roots).collect()
    }
}

/// The grammar knows an implied `do` only inside a list.
fn object(tokens: &[&str]) -> Option<Term> {
    let Term::Constructor(_, mut only) = Term::parse_tokens(&[&["["], tokens, &["]"]].concat())? else { return None };
    only.pop()
}

impl DataValue {
    fn of(tokens: &[&str]) -> Option<DataValue> {
        Some(match outside(tokens, "*") {
            Some(at) => DataValue {
                count: Some(Term::parse_tokens(&tokens[..at])?),
                value: Term::parse_tokens(&tokens[at + 1..])?,
            },
            None => DataValue { count: None, value: Term::parse_tokens(tokens)? },
        })
    }
}
