//! Side tables that describe a function without changing it.

pub mod loops;
pub mod pointers;
pub mod polling;
