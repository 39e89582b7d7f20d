//! The choices that change what a source file means.

use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran { form: Form, preprocessed: bool, is_cuda: bool },
}

impl Language {
    pub fn is_preprocessed(self) -> bool {
        !matches!(self, Language::Fortran { preprocessed: false, .. })
    }

    pub fn is_cuda(self) -> bool {
        matches!(self, Language::Fortran { is_cuda: true, .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Free,
    /// Text past column `width` is ignored.
    Fixed {
        width: usize,
    },
}

/// How `a[x:y]` is read in a C clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sections {
    /// From `x` to `y`, both included: the PGI Accelerator model.
    Inclusive,
    /// `y` elements from `x`: OpenACC.
    Length,
}

/// A module's summary keeps those that change what its statements mean once they are read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// `None` decides for each file.
    #[serde(skip)]
    pub sections: Option<Sections>,
    /// The user promises that C pointers never overlap.
    #[serde(skip)]
    pub safe_pointers: bool,
    #[serde(skip)]
    pub unsigned_char: bool,
    /// Signed arithmetic wraps, as unsigned arithmetic does.
    pub signed_overflow_wraps: bool,
    pub kinds: DefaultKinds,
    /// Fortran's local variables of more bytes than this keep their values from call to call.
    pub most_stack_bytes: Option<u64>,
    pub initial: InitialValues,
    /// Fortran's `sign` takes a negative zero for positive.
    pub ignores_sign_of_zero: bool,
    /// A Fortran assignment never allocates.
    pub keeps_allocations: bool,
    /// A module exports only what it declares `public`.
    pub modules_are_private: bool,
    /// A backslash starts an escape in Fortran's strings. Summaries and their digests hold it only where it is set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_backslash_escapes: bool,
    /// Fortran's derived types have no padding. Summaries and their digests hold it only where it is set.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub packs_derived_types: bool,
    /// Overrides the form that a Fortran file's suffix implies.
    #[serde(skip)]
    pub free_form: Option<bool>,
    #[serde(skip)]
    pub fixed_width: Option<usize>,
    /// Overrides what a Fortran file's suffix implies.
    #[serde(skip)]
    pub preprocess: Option<bool>,
    /// Lines that start with `!$` are code.
    #[serde(skip)]
    pub openmp: bool,
    /// Every Fortran file is CUDA Fortran, whatever its suffix.
    #[serde(skip)]
    pub cuda: bool,
    /// What the program allocates is managed memory, unless it says otherwise.
    #[serde(skip)]
    pub managed: bool,
    /// `do concurrent` runs on the device outside regions too.
    #[serde(skip)]
    pub stdpar: bool,
    /// The host runs each region too, and the results are compared.
    #[serde(skip)]
    pub verifies: bool,
    /// No floating-point result depends on the order of threads.
    #[serde(skip)]
    pub is_reproducible: bool,
    /// Each nest gets one straightforward kernel, for people who will maintain the CUDA by hand.
    #[serde(skip)]
    pub is_plain: bool,
    /// The flags allow fused multiply-adds.
    #[serde(skip)]
    pub may_fuse: bool,
    /// Schedules are chosen for this one: 90 for compute capability 9.0.
    #[serde(skip)]
    pub architecture: Option<u32>,
    /// Earlier tuning does not count.
    #[serde(skip)]
    pub is_tuning: bool,
    /// The schedule that every kernel gets for one run of `tune`.
    #[serde(skip)]
    pub trial: Option<crate::tuning::Choice>,
}

/// The sizes in bytes of Fortran's types where no kind is given.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DefaultKinds {
    pub integer: u8,
    pub real: u8,
    pub double: u8,
}

impl Default for DefaultKinds {
    fn default() -> Self {
        DefaultKinds { integer: 4, real: 4, double: 8 }
    }
}

/// What Fortran's local variables start with, where the program does not say.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct InitialValues {
    pub integer: Option<i64>,
    pub real: Option<f64>,
    pub logical: Option<bool>,
    /// The components of derived types get them too.
    pub reach_components: bool,
}

impl Options {
    /// The language of a source file, by its suffix.
    pub fn language(&self, path: &Path) -> Option<Language> {
        let suffix = path.extension()?.to_str()?;
        let free = match suffix.to_ascii_lowercase().as_str() {
            "c" if suffix == "c" => return Some(Language::C),
            "f" | "for" | "ftn" | "fpp" => false,
            "f90" | "f95" | "f03" | "f08" | "cuf" => true,
            _ => return None,
        };
        let form = match self.free_form.unwrap_or(free) {
            true => Form::Free,
            false => Form::Fixed { width: self.fixed_width.unwrap_or(72) },
        };
        let preprocessed = self.preprocess.unwrap_or(suffix.starts_with(['F', 'C']) || suffix == "fpp");
        Some(Language::Fortran { form, preprocessed, is_cuda: self.cuda || suffix.eq_ignore_ascii_case("cuf") })
    }
}
