//! A case: one file that is a whole test or bug report. `docs/cases.md` defines the format.
//!
//! Reading what [`Case::to_text`] wrote gives the same case, bit for bit. The meaning of a version
//! never changes: a new key or word needs a new [`VERSION`], and the old ones stay readable.

mod argument;
mod data;
mod image;
mod number;
mod read;
mod write;

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use strum::{Display, EnumString, VariantNames};

pub use argument::{Addressing, Argument, Filter, Sampler};
pub use data::{Data, Run};
pub use image::{ChannelOrder, ChannelType, Image, ImageKind};
pub use number::{Element, Scalar};
pub use read::ReadError;

/// The newest version of the format.
pub const VERSION: u32 = 1;

/// The words that open a case's comment, before the version.
const MARK: &str = "adamant case";

/// The size of the largest memory object.
pub const MAX_BYTES: u64 = 1 << 34;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub about: String,
    pub options: String,
    /// Extensions and features without which the case says nothing.
    pub requires: Vec<String>,
    /// The text of files that the source may include, by relative path.
    pub headers: BTreeMap<String, String>,
    pub memory: BTreeMap<String, Object>,
    pub launches: Vec<Launch>,
    /// If given, the build must fail, with a log that holds each of these texts.
    pub expect_build_error: Option<Vec<String>>,
    /// The lines that `printf` must give, in any order.
    pub expect_output: Option<String>,
    /// The OpenCL C that follows the comment.
    pub source: String,
}

/// A buffer or an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub layout: Layout,
    /// The number of elements or texels along each of one to three axes.
    pub size: Vec<u64>,
    pub access: Access,
    pub contents: Contents,
    /// What it must hold after the last launch.
    pub expect: Option<Data>,
    pub tolerance: Tolerance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Buffer(Element),
    Image(Image),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// Memory of its own, which first holds this.
    Own(Data),
    /// The memory of a buffer that has its own, from a byte offset.
    Within { buffer: String, offset: u64 },
}

/// What kernels may do to an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    #[default]
    ReadWrite,
    ReadOnly,
    WriteOnly,
}

/// How far a number may be from the expected one. Meeting any one bound is enough.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// A distance in representable numbers.
    pub ulp: u32,
    pub absolute: f64,
    pub relative: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: String,
    pub global: Vec<u64>,
    /// Without it the platform chooses.
    pub local: Option<Vec<u64>>,
    pub offset: Option<Vec<u64>>,
    pub args: Vec<Argument>,
}

impl Object {
    /// A buffer that kernels may read and write, of which nothing is expected.
    pub fn buffer(element: Element, count: u64, data: Data) -> Self {
        Self {
            layout: Layout::Buffer(element),
            size: vec![count],
            access: Access::default(),
            contents: Contents::Own(data),
            expect: None,
            tolerance: Tolerance::default(),
        }
    }

    /// The type of its cells: the numbers that it stores.
    pub fn scalar(&self) -> Scalar {
        match self.layout {
            Layout::Buffer(element) => element.scalar,
            Layout::Image(image) => image.channel_type.scalar(),
        }
    }

    /// The cells in one element or texel.
    pub fn cells_each(&self) -> u64 {
        match self.layout {
            Layout::Buffer(element) => element.cells(),
            Layout::Image(image) => image.cells(),
        }
    }

    pub fn cells(&self) -> u64 {
        self.size.iter().fold(self.cells_each(), |cells, &size| cells.saturating_mul(size))
    }

    pub fn bytes(&self) -> u64 {
        self.cells().saturating_mul(self.scalar().bytes() as u64)
    }

    /// Its type and size, such as `float4[640][480]`.
    pub fn describe(&self) -> String {
        let size: String = self.size.iter().map(|size| format!("[{size}]")).collect();
        match self.layout {
            Layout::Buffer(element) => format!("{element}{size}"),
            Layout::Image(Image { order, channel_type, .. }) => {
                format!("{order} {channel_type}{size}")
            }
        }
    }
}

impl Case {
    /// The bytes of all its buffers and images.
    pub fn data_bytes(&self) -> u64 {
        self.memory.values().map(Object::bytes).sum()
    }

    pub(crate) fn write_headers(&self, folder: &Path) -> io::Result<()> {
        self.headers.iter().try_for_each(|(name, text)| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)
        })
    }

    /// Expects these final contents, but for the padding of three-part vectors.
    pub fn expect_memory(&mut self, memory: &BTreeMap<String, Vec<u8>>) {
        for (name, object) in &mut self.memory {
            let Some(bytes) = memory.get(name) else { continue };
            let scalar = object.scalar();
            let padded = matches!(object.layout, Layout::Buffer(Element { width: 3, .. }));
            let cell = |(index, bits)| (!padded || index % 4 != 3).then_some(bits);
            object.expect = Some(match &object.contents {
                Contents::Own(data) if data.bytes(scalar, object.cells()) == *bytes => data.clone(),
                _ => Data::list(scalar.decode(bytes).enumerate().map(cell)),
            });
        }
    }
}

/// Parses one of an enumeration's words, or lists them.
fn word<T: std::str::FromStr + VariantNames>(what: &str, text: &str) -> Result<T, String> {
    let known = || T::VARIANTS.join(", ");
    text.parse().map_err(|_| format!("unknown {what} `{text}`; expected one of {}", known()))
}

#[cfg(test)]
mod tests;
