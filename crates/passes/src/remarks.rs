//! What the vectoriser tells a user about a place in the source.

use adamant_ir::Loc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    Load(Access),
    Store(Access),
    DivergentBranch,
    DivergentLoop,
    OneByOne,
    Call,
}

/// How the work-items of a vector reach memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Shared,
    Contiguous,
    Shuffled,
    /// Regular if a test at run time says so.
    Tested,
    Rows,
    Scattered,
}

pub type Remarks = Vec<(Loc, Remark)>;

impl std::fmt::Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (verb, slow_name, access) = match *self {
            Self::Load(access) => ("load", "gather", access),
            Self::Store(access) => ("store", "scatter", access),
            Self::DivergentBranch => {
                return f
                    .write_str("work-items may part here, and both sides then run under masks");
            }
            Self::DivergentLoop => {
                return f.write_str(
                    "work-items may leave this loop one by one, and a vector waits for its last",
                );
            }
            Self::OneByOne => {
                return f.write_str("not vectorised: runs for one work-item after another");
            }
            Self::Call => {
                return f.write_str("a call of a vectorised function that is not inlined");
            }
        };
        match access {
            Access::Shared => write!(f, "one {verb} for all lanes"),
            Access::Contiguous => write!(f, "contiguous {verb}"),
            Access::Shuffled => write!(f, "strided {verb}, by whole vectors and shuffles"),
            Access::Tested => {
                write!(f, "vector {verb} where the addresses prove regular, else a {slow_name}")
            }
            Access::Rows => write!(f, "a short vector {verb} for each work-item, transposed"),
            Access::Scattered => {
                write!(
                    f,
                    "{slow_name}: the addresses of neighbouring work-items are far apart or unrelated"
                )
            }
        }
    }
}
