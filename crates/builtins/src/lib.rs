//! The OpenCL C built-in library and its overload table.
