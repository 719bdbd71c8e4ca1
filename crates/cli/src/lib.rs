//! The adamant command.
