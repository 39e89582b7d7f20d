//! Fills the templates of scans and wavefronts.
