//! The optimising back end, on the system's LLVM.
