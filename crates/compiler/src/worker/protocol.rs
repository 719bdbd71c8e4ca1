//! What host and worker say to each other. The worker speaks first, then answers each request.
//!
//! A message is its length in four bytes, then a [`crate::seal`]ed value, which names the build.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use adamant_ir::{Isa, Module};
use adamant_passes::gpu::GpuVariant;
use adamant_passes::variant::Variant;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::analyze::Target;
use crate::gpu::{GpuKernel, Sm};
use crate::seal::{seal, unseal};

#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    pub process: u32,
    /// The name of the tool in use, or why there is none.
    pub tool: Result<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request<'a> {
    pub task: Task<'a>,
    pub memory_limit: u64,
}

/// The reply is a result, whose error is a string.
#[derive(Serialize, Deserialize)]
pub(super) enum Task<'a> {
    /// Gives a [`crate::optimize::Optimized`].
    Compile(Cow<'a, Module>, Cow<'a, Variant>, Isa),
    /// Gives what [`crate::gpu::cubin`] does.
    Assemble(Vec<(Cow<'a, GpuKernel>, Cow<'a, GpuVariant>)>, Sm),
    /// Gives a [`crate::analyze::Analysis`].
    Analyze(Cow<'a, GpuKernel>, Cow<'a, Target>),
}

pub(super) fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = seal(message);
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    stream.write_all(&length.to_le_bytes())?;
    stream.write_all(&bytes)
}

/// A message of another build, or a damaged one, is [`io::ErrorKind::InvalidData`].
pub(super) fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = u64::from(u32::from_le_bytes(length));
    let mut bytes = Vec::new();
    if (stream.take(length).read_to_end(&mut bytes)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    unseal(&bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
