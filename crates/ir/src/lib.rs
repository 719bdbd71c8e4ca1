//! Adamant's intermediate representation.
