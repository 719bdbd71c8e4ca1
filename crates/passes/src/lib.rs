//! Analyses and transformations of the IR.
//!
//! The scalar passes keep portable IR portable. [`group`] then turns a kernel, which describes one
//! work-item, into a function that runs whole work-groups on the CPU, using [`vectorise`] to put
//! work-items side by side. [`gpu`] has what a GPU needs instead. The order in which passes run is the compiler crate's business.

pub mod abi;
pub mod addresses;
mod analysis;
pub mod canonical;
pub mod cells;
pub mod columns;
mod counted;
pub mod dead;
mod edit;
pub mod flatten;
pub mod gpu;
pub mod group;
pub mod hoist;
pub mod inline;
pub mod legalise;
pub mod merge;
pub mod outline;
pub mod plan;
pub mod private;
pub mod promote;
pub mod remarks;
pub mod rows;
pub mod scalarise;
pub mod schedule;
pub mod segments;
pub mod simplify;
mod ssa;
pub mod streaming;
pub mod sub_groups;
pub mod traits;
pub mod truths;
pub mod variant;
pub mod vectorise;
