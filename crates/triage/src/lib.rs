//! Case files, and running them on any OpenCL platform.
