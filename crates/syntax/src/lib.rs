//! The OpenCL C preprocessor, parser and syntax tree.
