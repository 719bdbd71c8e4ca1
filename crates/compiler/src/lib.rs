//! Build options, pass lists, program binaries, the disk cache and the compile worker.
