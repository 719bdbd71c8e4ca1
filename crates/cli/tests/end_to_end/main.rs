//! Adamant as its users meet it: the command, and the library behind the system's ICD loader.

mod analyzer;
mod cache;
mod cases;
mod checker;
mod commands;
mod findings;
mod installation;
mod library;
mod limits;
mod manual;
mod recording;
mod reporting;
mod speed;
mod spirv;
mod support;
mod untidy_files;
mod worker;
