//! What the constructs around a point of the host's code mean for it.

use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::front::fortran::lower::frames::Association;
use crate::front::fortran::resolve::designators::{Alias, Reader};
use crate::front::fortran::resolve::library::Library;
use crate::front::fortran::syntax::statement::Statement;
use crate::front::fortran::syntax::structure::{Construct, Scope};
use crate::front::fortran::syntax::terms::{Selector, TypeName};
use crate::front::fortran::syntax::tokens::{inside, items, split};
use crate::front::fortran::syntax::words::Keyword;

#[derive(Clone, Default)]
pub struct Enclosing {
    /// The names that `associate` and `select type` give, for regions and for host statements.
    pub associations: Vec<Rc<Association>>,
    pub aliases: Vec<Alias>,
    /// The labels that the `do` loops end at.
    pub terminals: Vec<u32>,
    /// The lines of the outermost `where`, `forall` or `do concurrent`, inside which the runtime cannot be called.
    pub masked: Option<RangeInclusive<usize>>,
    /// What `host_data` has given device addresses.
    pub on_device: Vec<String>,
}

impl Enclosing {
    /// For the body that `arm` opens.
    pub fn inside(&self, construct: &Construct, arm: &Statement, scope: &Rc<Scope>, library: &Library) -> Enclosing {
        let (opening, mut inner) = (construct.opening(), self.clone());
        inner.terminals.extend(opening.terminal);
        match opening.keyword {
            Keyword::Where | Keyword::Forall | Keyword::DoConcurrent => {
                inner.masked.get_or_insert(opening.line.index..=construct.last.index);
            }
            Keyword::Associate | Keyword::SelectType => {
                let guard = matches!(arm.keyword, Keyword::TypeIs | Keyword::ClassIs).then(|| TypeName::of_guard(arm));
                let guard = guard.flatten();
                // A selector that cannot be read is refused once a region uses its name.
                inner.associations.extend(Selector::all_in(opening).into_iter().map(|Selector { name, term }| {
                    let (guard, scope, outer) = (guard.clone(), scope.clone(), self.associations.clone());
                    Rc::new(Association { name, selector: term, guard, scope, outer })
                }));
                let (tokens, reader) = (opening.tokens(), Reader { library, scope, aliases: &self.aliases });
                let alias = |pair: &[&str]| {
                    let ([name, "=>", selector @ ..] | selector @ [name]) = pair else { return None };
                    let selector = reader.whole(selector).map(|found| found.under_guard(guard.as_ref(), scope));
                    Some(Alias { name: (*name).to_owned(), selector })
                };
                inner.aliases.extend(items(inside(&tokens).unwrap_or_default()).into_iter().filter_map(alias));
            }
            _ => {}
        }
        inner
    }

    /// For a `block`, whose declarations hide names.
    pub fn inside_block(&self, block: &Rc<Scope>, library: &Library) -> Enclosing {
        let mut inner = self.clone();
        inner.associations.retain(|known| !library.declares(block, &known.name));
        inner.aliases.retain(|known| !library.declares(block, &known.name));
        inner
    }

    pub fn has_device_address(&self, variable: &[&str]) -> bool {
        self.on_device.iter().any(|name| variable.starts_with(&split(name)))
    }

    pub fn is_alias(&self, name: &str) -> bool {
        self.aliases.iter().any(|alias| alias.name == name)
    }
}
