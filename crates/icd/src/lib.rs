//! OpenCL's C interface.
