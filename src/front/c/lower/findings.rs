//! What lowering learns about a region only after it has needed to know.
//!
//! It starts from the forms that analyse best: each pointer resolved to one array, and each scalar out of memory.
//! Code that rules one out adds a finding. That attempt runs on to find more, and is then thrown away.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::types::{CType, HOST_ONLY};
use super::{Lowering, Position};
use crate::diagnostic::{Diagnostic, unsupported};
use crate::front::c::resolve::scopes::Declared;

/// Names an object in every attempt alike.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RootId {
    Own(Position),
    /// A variable of the host's, by its spelling there.
    Declared(String),
    /// What the host's pointer of that spelling points at.
    Behind(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Finding {
    /// No one array holds all that this pointer points at, so it is an address at run time.
    Unresolved {
        root: Position,
        members: Vec<String>,
    },
    /// An address at run time may point into it.
    InMemory(RootId),
    /// What the function does with this parameter depends on the argument.
    BoundToArgument(Position),
    Recursive(Position),
    /// A function that a pointer might point at cannot run on the device.
    HostOnly(Position),
    /// The region stores to pointers in the host's data: to members of this name, or else to elements.
    ChangesPointers {
        member: Option<String>,
    },
    StoresThroughAddress,
    StoresMemberThroughAddress(String),
    FollowsAddress,
}

/// The pointers in the host's data that some regions change. Only the device then knows where they lead.
#[derive(Clone, Default, PartialEq)]
pub struct ChangedPointers(HashSet<Finding>);

#[derive(Clone, Default)]
pub struct Findings(Rc<Known>);

#[derive(Default)]
struct Known {
    all: RefCell<HashSet<Finding>>,
    /// The host's pointer variables that the region assigns.
    assigned: RefCell<Vec<Rc<Declared>>>,
    /// By their messages, the refusals for which only a type is to blame, each with the words for that type.
    for_types: RefCell<HashMap<String, Rc<str>>>,
    is_attempt_outdated: Cell<bool>,
}

impl Findings {
    /// The outcome of the first attempt that finds nothing new. It takes `changed` into account, and adds to it.
    pub fn settle<T>(changed: &mut ChangedPointers, attempt: impl Fn(&Findings) -> T) -> T {
        let findings = Findings(Rc::new(Known { all: RefCell::new(changed.0.clone()), ..Known::default() }));
        loop {
            let outcome = attempt(&findings);
            if !findings.0.is_attempt_outdated.take() {
                let all = findings.0.all.borrow();
                changed.0.extend(all.iter().filter(|found| matches!(found, Finding::ChangesPointers { .. })).cloned());
                return outcome;
            }
        }
    }

    pub fn is_attempt_outdated(&self) -> bool {
        self.0.is_attempt_outdated.get()
    }

    /// The type that keeps the region from the device, if that is all that `refusal` says.
    pub fn host_only_type(&self, refusal: &Diagnostic) -> Option<Rc<str>> {
        self.0.for_types.borrow().get(&refusal.message).cloned()
    }

    pub(super) fn has(&self, finding: &Finding) -> bool {
        self.0.all.borrow().contains(finding)
    }

    pub(super) fn add(&self, finding: Finding) {
        if self.0.all.borrow_mut().insert(finding) {
            self.0.is_attempt_outdated.set(true);
        }
    }

    pub(super) fn add_assigned(&self, pointer: &Rc<Declared>) {
        let mut assigned = self.0.assigned.borrow_mut();
        if !assigned.iter().any(|known| Rc::ptr_eq(known, pointer)) {
            assigned.push(pointer.clone());
            self.0.is_attempt_outdated.set(true);
        }
    }

    pub(super) fn assigned(&self) -> Vec<Rc<Declared>> {
        self.0.assigned.borrow().clone()
    }
}

impl Lowering<'_> {
    /// Notes the refusal if it concerns a type that only the host has.
    pub(super) fn refused(&self, refusal: Box<Diagnostic>, ty: Option<&CType>) -> Box<Diagnostic> {
        if let Some(CType::Other(what)) = ty
            && HOST_ONLY.contains(&&**what)
        {
            self.findings.0.for_types.borrow_mut().insert(refusal.message.clone(), what.clone());
        }
        refusal
    }

    /// Gives up the current statement. The user sees the error only if the finding is not new.
    pub(super) fn retry_with(&self, finding: Finding, name: &str) -> Box<Diagnostic> {
        self.findings.add(finding);
        unsupported(self.builder.span, format!("this use of `{name}`")).at(name)
    }
}
