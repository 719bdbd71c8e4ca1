//! The passes that only a GPU needs. There a thread runs a work-item, so barriers and branches stay
//! as they are.

pub mod abi;
pub mod addresses;
mod alignment;
pub mod coarsen;
pub mod combine;
pub mod convergence;
pub mod division;
pub mod exit;
pub mod ids;
pub mod prepare;
pub mod spaces;
pub mod unroll;
mod variant;

pub use variant::{Coarsening, GpuVariant};
