//! What a build asks of the front end.

use adamant_syntax::MacroOption;
use serde::{Deserialize, Serialize};

/// A version of OpenCL C. Its number is the value of `__OPENCL_C_VERSION__`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Version {
    V1_0 = 100,
    V1_1 = 110,
    #[default]
    V1_2 = 120,
    V2_0 = 200,
    V3_0 = 300,
    V3_1 = 310,
}

/// What becomes of warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Warnings {
    /// `-w`
    Ignore,
    #[default]
    Report,
    /// `-Werror`
    Refuse,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SemaOptions {
    /// The name of the source in messages, and the includer of its headers; `<source>` if empty.
    pub file_name: String,
    pub version: Version,
    /// Applied in order.
    pub macros: Vec<MacroOption>,
    /// The device's extensions (`cl_khr_fp64`) and features (`__opencl_c_images`). Each is a macro
    /// whose value is 1; features only from OpenCL C 2.0 on.
    pub extensions: Vec<String>,
    pub warnings: Warnings,
    /// `-cl-fast-relaxed-math`, which here only defines `__FAST_RELAXED_MATH__`.
    pub fast_relaxed_math: bool,
    /// `-cl-single-precision-constant`
    pub single_precision_constant: bool,
    /// `-cl-uniform-work-group-size`, which versions before 2.0 imply.
    pub uniform_work_group_size: bool,
    /// No other unit will be linked with this one, so only what its kernels reach is lowered.
    pub whole_program: bool,
    /// The IR is for the checker: it has [marks](adamant_ir::mark), and computes no operand that
    /// the source would skip.
    pub checked: bool,
}
