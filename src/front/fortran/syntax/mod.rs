//! Reads Fortran text into statements, program units and their declarations. No name has a meaning yet.

pub mod data;
pub mod declarations;
pub mod lines;
pub mod procedures;
pub mod statement;
pub mod structure;
pub mod terms;
pub mod tokens;
pub mod words;
