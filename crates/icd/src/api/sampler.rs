//! Samplers.

use std::sync::Arc;

use adamant_runtime::{Context, Result, Sampler, error};
use opencl_sys::*;

use super::pairs;
use crate::ffi::{Handle, In, Reply, references};

pub fn clCreateSampler(
    context: Arc<Context>,
    normalized: bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Arc<Sampler>> {
    Sampler::new(&context, normalized, addressing, filter, Vec::new())
}

pub fn clCreateSamplerWithProperties(
    context: Arc<Context>,
    list: In<cl_sampler_properties>,
) -> Result<Arc<Sampler>> {
    let list = list.terminated(2);
    let repeated = |name| error!(CL_INVALID_VALUE, "the property {name:#x} is given twice");
    let (mut normalized, mut addressing, mut filter) = (true, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
    for (name, value) in pairs(list).map_err(repeated)? {
        match (name.try_into(), value.try_into()) {
            (Ok(CL_SAMPLER_NORMALIZED_COORDS), Ok(CL_FALSE | CL_TRUE)) => normalized = value != 0,
            (Ok(CL_SAMPLER_ADDRESSING_MODE), Ok(mode)) => addressing = mode,
            (Ok(CL_SAMPLER_FILTER_MODE), Ok(mode)) => filter = mode,
            _ => return Err(error!(CL_INVALID_VALUE, "{name:#x} = {value:#x} is not supported")),
        }
    }
    Sampler::new(&context, normalized, addressing, filter, list.to_vec())
}

pub fn clRetainSampler(sampler: Handle<Sampler>) -> Result {
    sampler.retain()
}

pub fn clReleaseSampler(sampler: Handle<Sampler>) -> Result {
    sampler.release()
}

pub fn clGetSamplerInfo(sampler: Arc<Sampler>, name: cl_sampler_info, reply: Reply) -> Result {
    match name {
        CL_SAMPLER_REFERENCE_COUNT => reply.uint(references(&sampler)),
        CL_SAMPLER_CONTEXT => reply.object(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => reply.bool(sampler.normalized),
        CL_SAMPLER_ADDRESSING_MODE => reply.uint(sampler.addressing),
        CL_SAMPLER_FILTER_MODE => reply.uint(sampler.filter),
        CL_SAMPLER_PROPERTIES => reply.list(&sampler.properties),
        _ => reply.unknown(name),
    }
}
