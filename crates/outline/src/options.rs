//! Build options as text, which must reach another vendor spelled as they were.

use adamant_compiler::{Options, Stage};

/// Each option with its value, as written.
pub fn split(text: &str) -> Vec<&str> {
    let (mut options, mut start, mut quoted, mut escaped) = (Vec::new(), 0, false, false);
    for (index, character) in text.char_indices() {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\';
        let option = text[start..index].trim();
        if character.is_whitespace() && !quoted && !matches!(option, "" | "-D" | "-U" | "-I") {
            options.push(option);
            start = index;
        }
    }
    options.extend(Some(text[start..].trim()).filter(|option| !option.is_empty()));
    options
}

pub fn without(text: &str, unwanted: impl Fn(&str) -> bool) -> String {
    split(text).into_iter().filter(|option| !unwanted(option)).collect::<Vec<_>>().join(" ")
}

pub fn with(text: &str, option: &str) -> String {
    format!("{text} {option}").trim().into()
}

/// The options that Adamant knows, less those that hide warnings or make them errors.
pub fn portable(text: &str) -> String {
    without(text, |option| {
        matches!(option, "-w" | "-Werror") || Options::parse(option, Stage::Build).is_err()
    })
}

/// Whether the option has done its work once the source is preprocessed.
pub fn is_for_preprocessor(option: &str) -> bool {
    ["-D", "-U", "-I"].iter().any(|prefix| option.starts_with(prefix))
}

/// Whether the option lets a compiler reorder floating-point arithmetic.
pub fn is_relaxing(option: &str) -> bool {
    matches!(option, "-cl-fast-relaxed-math" | "-cl-unsafe-math-optimizations")
}

pub(crate) fn parse(text: &str) -> Options {
    Options::parse(&portable(text), Stage::Build).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_keep_their_values_and_spelling() {
        let text = r#" -D  A=1 -I "a b" -DS=\"s\"  -cl-nv-verbose -w"#;
        assert_eq!(split(text), ["-D  A=1", r#"-I "a b""#, r#"-DS=\"s\""#, "-cl-nv-verbose", "-w"]);
        assert_eq!(portable(text), r#"-D  A=1 -I "a b" -DS=\"s\""#);
    }
}
