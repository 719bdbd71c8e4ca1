//! The baseline back end, on Cranelift.
