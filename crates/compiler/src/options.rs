//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::path::PathBuf;

use adamant_sema::{MacroOption, SemaOptions, Version, Warnings};

use crate::gpu::Precision;

/// The call that options are given to. Each has its own error code for invalid ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Build,
    Compile,
    Link,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("`{0}` is not a known option")]
    Unknown(String),
    #[error("`{0}` must be followed by a value")]
    MissingValue(String),
    #[error("`{0}` names no supported version; use CL1.0, CL1.1, CL1.2, CL2.0, CL3.0 or CL3.1")]
    Version(String),
    #[error("`{0}` is an option for compiling, not for linking")]
    CompileOnly(String),
    #[error("`{0}` is an option for linking only")]
    LinkOnly(String),
    #[error("`-enable-link-options` needs `-create-library`")]
    NotALibrary,
    #[error("a quotation mark in the options is never closed")]
    OpenQuote,
}

/// Parsed options. The default is what an empty string gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub(crate) sema: SemaOptions,
    pub(crate) include_folders: Vec<PathBuf>,
    pub(crate) create_library: bool,
    pub(crate) precision: Precision,
}

/// Options that the linker takes too. All but the last only permit what Adamant never does.
const SHARED: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-finite-math-only",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-unsafe-math-optimizations",
    "-g",
    "-cl-fast-relaxed-math",
];

/// Compiler options that change no result: they ask for what is always done, or are only hints.
const HINTS: &[&str] =
    &["-cl-kernel-arg-info", "-cl-mad-enable", "-cl-opt-disable", "-cl-strict-aliasing"];

impl Options {
    /// The same options, for a program that the checker will run.
    pub fn checked(mut self) -> Self {
        self.sema.checked = true;
        self
    }

    /// Parses the text that an application gives.
    ///
    /// White space parts words, except between double quotes, which are dropped. `\"` is a quotation
    /// mark that stays. Any other character stands for itself, so Windows paths and `'c'` survive.
    pub fn parse(text: &str, stage: Stage) -> Result<Self, OptionError> {
        Self::from_words(split(text)?, stage)
    }

    /// Parses words that a shell has split already.
    pub fn from_words(
        words: impl IntoIterator<Item = String>,
        stage: Stage,
    ) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut enables_link_options = false;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-create-library" | "-enable-link-options" if stage != Stage::Link => {
                    return Err(OptionError::LinkOnly(word));
                }
                "-create-library" => options.create_library = true,
                "-enable-link-options" => enables_link_options = true,
                _ => {
                    options.apply(&word, &mut words)?;
                    if stage == Stage::Link && !SHARED.contains(&word.as_str()) {
                        return Err(OptionError::CompileOnly(word));
                    }
                }
            }
        }
        if enables_link_options && !options.create_library {
            return Err(OptionError::NotALibrary);
        }
        Ok(options)
    }

    /// Whether linking makes a library rather than an executable.
    pub fn creates_library(&self) -> bool {
        self.create_library
    }

    fn apply(
        &mut self,
        word: &str,
        rest: &mut impl Iterator<Item = String>,
    ) -> Result<(), OptionError> {
        let mut value = || match &word[2..] {
            "" => rest.next().ok_or_else(|| OptionError::MissingValue(word.to_owned())),
            attached => Ok(attached.to_owned()),
        };
        let sema = &mut self.sema;
        match word {
            "-w" => sema.warnings = Warnings::Ignore,
            "-Werror" if sema.warnings != Warnings::Ignore => sema.warnings = Warnings::Refuse,
            "-cl-fast-relaxed-math" => sema.fast_relaxed_math = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.precision = Precision::Exact,
            "-cl-single-precision-constant" => sema.single_precision_constant = true,
            "-cl-uniform-work-group-size" => sema.uniform_work_group_size = true,
            _ if word.starts_with("-D") => sema.macros.push(MacroOption::Define(value()?)),
            _ if word.starts_with("-U") => sema.macros.push(MacroOption::Undefine(value()?)),
            _ if word.starts_with("-I") => self.include_folders.push(value()?.into()),
            _ if let Some(name) = word.strip_prefix("-cl-std=") => {
                sema.version =
                    version(name).ok_or_else(|| OptionError::Version(word.to_owned()))?;
            }
            // Clang's names for single warnings.
            _ if word.starts_with("-W") => {}
            _ if SHARED.contains(&word) || HINTS.contains(&word) => {}
            _ => return Err(OptionError::Unknown(word.to_owned())),
        }
        Ok(())
    }
}

fn version(name: &str) -> Option<Version> {
    Some(match name.to_ascii_uppercase().as_str() {
        "CL" | "CL1.0" => Version::V1_0,
        "CL1.1" => Version::V1_1,
        "CL1.2" => Version::V1_2,
        "CL2.0" => Version::V2_0,
        "CL3.0" => Version::V3_0,
        "CL3.1" => Version::V3_1,
        _ => return None,
    })
}

fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quoted = false;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        if character.is_ascii_whitespace() && !quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match character {
            '"' => quoted = !quoted,
            '\\' => word.push(characters.next_if_eq(&'"').unwrap_or('\\')),
            _ => word.push(character),
        }
    }
    words.extend(word);
    if quoted { Err(OptionError::OpenQuote) } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_punctuation() {
        let text = r#"-D XM2S(x)=#x  -DL=1,2;3 -D P="/a b" -DS=\"s\" -DC='\n' -U L"#;
        let defines = ["XM2S(x)=#x", "L=1,2;3", "P=/a b", "S=\"s\"", r"C='\n'"];
        let mut expected = defines.map(|text| MacroOption::Define(text.into())).to_vec();
        expected.push(MacroOption::Undefine("L".into()));
        assert_eq!(Options::parse(text, Stage::Build).unwrap().sema.macros, expected);
    }

    #[test]
    fn quoted_folders_may_hold_spaces_and_option_words() {
        let text = "-I\"/a path\"\n-I \"two  spaces -g -D X\"\t-I C:\\kernels";
        let options = Options::parse(text, Stage::Compile).unwrap();
        let expected = ["/a path", "two  spaces -g -D X", r"C:\kernels"].map(PathBuf::from);
        assert_eq!(options.include_folders, expected);
        assert_eq!(options.sema.macros, []);
    }

    #[test]
    fn flags_reach_the_front_end() {
        let text = "-cl-std=CL3.0 -w -Werror -cl-fast-relaxed-math -cl-strict-aliasing -Wall";
        let sema = Options::parse(text, Stage::Build).unwrap().sema;
        assert_eq!((sema.version, sema.warnings), (Version::V3_0, Warnings::Ignore));
        assert!(sema.fast_relaxed_math && !sema.single_precision_constant);
    }

    #[test]
    fn each_stage_refuses_what_is_not_its_own() {
        use OptionError::*;
        let check = |text, stage, error| assert_eq!(Options::parse(text, stage), Err(error));
        check("-create-library", Stage::Build, LinkOnly("-create-library".into()));
        check("-create-library", Stage::Compile, LinkOnly("-create-library".into()));
        check("-D X", Stage::Link, CompileOnly("-D".into()));
        check("-enable-link-options", Stage::Link, NotALibrary);
        check("-é", Stage::Link, Unknown("-é".into()));
        check("-D", Stage::Build, MissingValue("-D".into()));
        check("-I \"a", Stage::Build, OpenQuote);
        check("-cl-std=CL9.0", Stage::Build, Version("-cl-std=CL9.0".into()));
        let text = "-enable-link-options -create-library -cl-fast-relaxed-math";
        assert!(Options::parse(text, Stage::Link).unwrap().creates_library());
    }
}
