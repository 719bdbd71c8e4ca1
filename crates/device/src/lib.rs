//! What the CPU and the GPU devices have in common: settings, arguments, image formats and `printf`.

pub mod arguments;
pub mod groups;
pub mod images;
mod linux;
pub mod printf;
mod settings;

pub use settings::{Devices, Planning, Settings, Specialize, Tier};
