//! Analyses and transformations of the IR.

pub mod abi;
pub mod variant;
