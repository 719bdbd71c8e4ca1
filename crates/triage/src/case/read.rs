//! From the text of a file to a case: TOML first, then every rule that TOML cannot state.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;

use super::{
    Argument, Case, Contents, Data, Image, ImageKind, Launch, Layout, MARK, MAX_BYTES, Object,
    Tolerance, VERSION, word,
};

/// What is wrong with a case file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ReadError {
    pub line: usize,
    pub message: String,
}

type Text = Spanned<String>;
type Sizes = Spanned<Axes>;

/// A message, with the bytes of the TOML that it is about.
type Problem = (Range<usize>, String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseKeys {
    #[serde(default)]
    about: String,
    options: Option<Text>,
    #[serde(default)]
    requires: Vec<String>,
    expect_build_error: Option<Vec<String>>,
    expect_output: Option<String>,
    #[serde(default)]
    headers: BTreeMap<Text, String>,
    #[serde(default)]
    memory: BTreeMap<Text, ObjectKeys>,
    #[serde(default)]
    launch: Vec<LaunchKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ObjectKeys {
    image: Option<Text>,
    order: Option<Text>,
    r#type: Text,
    size: Sizes,
    access: Option<Text>,
    data: Option<Text>,
    within: Option<Text>,
    offset: Option<Spanned<u64>>,
    expect: Option<Text>,
    #[serde(default)]
    ulp: u32,
    absolute: Option<Spanned<f64>>,
    relative: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchKeys {
    kernel: Text,
    global: Sizes,
    local: Option<Sizes>,
    offset: Option<Sizes>,
    #[serde(default)]
    args: Vec<Text>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a whole number, or a list of up to three")]
enum Axes {
    One(u64),
    Many(Vec<u64>),
}

impl Case {
    /// Reads a file. One without a case's comment is a bare kernel: a case that is only built.
    pub fn read(bytes: &[u8]) -> Result<Self, ReadError> {
        Self::read_with_lines(bytes).map(|(case, _)| case)
    }

    /// Also gives the number of lines that come before the source.
    pub(crate) fn read_with_lines(bytes: &[u8]) -> Result<(Self, usize), ReadError> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let opening = text.trim_start().strip_prefix("/*");
        let Some(rest) = opening.and_then(|rest| rest.trim_start().strip_prefix(MARK)) else {
            return Ok((Self { source: text.into(), ..Self::default() }, 0));
        };
        let first_line = line_at(text, text.len() - rest.len());
        let error = |message| ReadError { line: first_line, message };

        let (comment, source) = rest
            .split_once("*/")
            .ok_or_else(|| error("the case's comment is never closed".into()))?;
        let (version, keys) = comment.split_once('\n').unwrap_or((comment, ""));
        check_version(version.trim()).map_err(error)?;
        let source = source.strip_prefix("\r\n").or(source.strip_prefix('\n')).unwrap_or(source);

        // TOML would keep a CR inside a string of several lines.
        let keys = keys.replace("\r\n", "\n");
        let case = read_keys(&keys, source).map_err(|(span, message)| ReadError {
            line: first_line + line_at(&keys, span.start),
            message,
        })?;
        Ok((case, line_at(text, text.len() - source.len()) - 1))
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

fn check_version(text: &str) -> Result<(), String> {
    match text.parse::<u32>() {
        Ok(1..=VERSION) => Ok(()),
        Ok(version @ 1..) => Err(format!(
            "this case has version {version}, but this Adamant reads only up to version {VERSION}; \
             use a newer Adamant"
        )),
        _ => Err(format!("the first line must be `/* {MARK} {VERSION}`")),
    }
}

fn read_keys(keys: &str, source: &str) -> Result<Case, Problem> {
    let keys: CaseKeys = toml::from_str(keys)
        .map_err(|error| (error.span().unwrap_or(0..0), error.message().to_owned()))?;
    let mut case = Case {
        about: keys.about,
        options: optional(&keys.options, |text| c_string(text))?.unwrap_or_default(),
        requires: keys.requires,
        expect_build_error: keys.expect_build_error,
        expect_output: keys.expect_output,
        source: source.into(),
        ..Case::default()
    };
    for (path, text) in keys.headers {
        case.headers.insert(at(&path, |path| header_path(path))?, text);
    }
    for (name, keys) in &keys.memory {
        case.memory.insert(at(name, |name| object_name(name))?, keys.read()?);
    }
    for (object, keys) in case.memory.values().zip(keys.memory.values()) {
        optional(&keys.within, |_| check_within(object, &case))?;
    }
    case.launches = keys.launch.iter().map(|keys| keys.read(&case)).collect::<Result<_, _>>()?;
    Ok(case)
}

impl ObjectKeys {
    fn read(&self) -> Result<Object, Problem> {
        let bound =
            |&bound: &f64| require(bound >= 0.0, "a tolerance is zero or more").and(Ok(bound));
        let mut object = Object {
            layout: self.layout()?,
            size: at(&self.size, Axes::read)?,
            access: optional(&self.access, |text| word("access", text))?.unwrap_or_default(),
            contents: Contents::Own(Data::default()),
            expect: None,
            tolerance: Tolerance {
                ulp: self.ulp,
                absolute: optional(&self.absolute, bound)?.unwrap_or_default(),
                relative: optional(&self.relative, bound)?.unwrap_or_default(),
            },
        };
        at(&self.size, |_| check_size(&object))?;
        let (scalar, cells) = (object.scalar(), object.cells());
        object.expect = optional(&self.expect, |text| Data::parse(text, scalar, cells))?;
        let data = optional(&self.data, |text| {
            require(self.within.is_none(), "an object within another has no data of its own")?;
            let data = Data::parse(text, scalar, cells)?;
            require(!data.has_gaps(), "`_` may stand only in `expect`").and(Ok(data))
        })?;
        let offset = optional(&self.offset, |&offset| {
            require(self.within.is_some(), "`offset` needs `within`").and(Ok(offset))
        })?;
        object.contents = match &self.within {
            Some(name) => {
                Contents::Within { buffer: name.get_ref().clone(), offset: offset.unwrap_or(0) }
            }
            None => Contents::Own(data.unwrap_or_default()),
        };
        Ok(object)
    }

    fn layout(&self) -> Result<Layout, Problem> {
        let (kind, order) = match (&self.image, &self.order) {
            (None, None) => return Ok(Layout::Buffer(at(&self.r#type, |text| text.parse())?)),
            (Some(kind), Some(order)) => (kind, order),
            (Some(alone), None) | (None, Some(alone)) => {
                return Err((alone.span(), "an image needs both `image` and `order`".into()));
            }
        };
        let kind = at(kind, |text| {
            let kind = word("kind of image", text)?;
            let lacks_buffer = kind == ImageKind::LineBuffer && self.within.is_none();
            require(!lacks_buffer, "a 1d_buffer image needs `within`").and(Ok(kind))
        })?;
        Ok(Layout::Image(Image {
            kind,
            order: at(order, |text| word("channel order", text))?,
            channel_type: at(&self.r#type, |text| word("channel type", text))?,
        }))
    }
}

impl LaunchKeys {
    fn read(&self, case: &Case) -> Result<Launch, Problem> {
        let global = at(&self.global, Axes::read)?;
        let like_global = |axes: &Axes| {
            let sizes = axes.read()?;
            require(sizes.len() == global.len(), "this needs as many numbers as `global`")?;
            Ok(sizes)
        };
        let argument = |text: &String| match text.parse()? {
            Argument::Memory(name) if !case.memory.contains_key(&name) => Err(unknown(&name)),
            argument => Ok(argument),
        };
        Ok(Launch {
            kernel: at(&self.kernel, |name| c_string(name))?,
            local: optional(&self.local, like_global)?,
            offset: optional(&self.offset, like_global)?,
            args: self.args.iter().map(|text| at(text, argument)).collect::<Result<_, _>>()?,
            global,
        })
    }
}

impl Axes {
    fn read(&self) -> Result<Vec<u64>, String> {
        match self {
            Self::One(size) => Ok(vec![*size]),
            Self::Many(sizes) if (1..=3).contains(&sizes.len()) => Ok(sizes.clone()),
            Self::Many(_) => Err("expected one, two or three numbers".into()),
        }
    }
}

fn check_size(object: &Object) -> Result<(), String> {
    if let Layout::Image(Image { kind, .. }) = object.layout {
        let axes = kind.axes();
        require(object.size.len() == axes, &format!("a {kind} image has {axes} sizes"))?;
    }
    let fits = (1..=MAX_BYTES).contains(&object.bytes());
    require(fits, &format!("an object holds from 1 byte to {} GiB", MAX_BYTES >> 30))
}

fn check_within(object: &Object, case: &Case) -> Result<(), String> {
    let Contents::Within { buffer, offset } = &object.contents else { return Ok(()) };
    let outer = case.memory.get(buffer).ok_or_else(|| unknown(buffer))?;
    let is_plain = matches!((outer.layout, &outer.contents), (Layout::Buffer(_), Contents::Own(_)));
    require(is_plain, &format!("`{buffer}` is not a buffer with memory of its own"))?;
    let is_buffer = matches!(object.layout, Layout::Buffer(_));
    require(is_buffer || *offset == 0, "an image within a buffer has no offset")?;
    let (end, size) = (offset.saturating_add(object.bytes()), outer.bytes());
    require(end <= size, &format!("this ends at byte {end}, but `{buffer}` has {size}"))
}

fn object_name(name: &str) -> Result<String, String> {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    require(is_word && name != "null", "a name is letters, digits and `_`, and is not `null`")?;
    Ok(name.into())
}

/// Headers are written into a scratch folder, which a path must not leave on any system.
fn header_path(path: &str) -> Result<String, String> {
    require(
        adamant_outline::headers::is_relative(path),
        "a header's path is relative, with no `..`",
    )?;
    Ok(path.into())
}

fn c_string(text: &str) -> Result<String, String> {
    require(!text.contains('\0'), "this text may not hold a NUL").and(Ok(text.into()))
}

fn unknown(name: &str) -> String {
    format!("there is no `[memory.{name}]`")
}

fn require(holds: bool, message: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message.into()) }
}

/// Reads a value, and puts any complaint at its place.
fn at<T, U>(value: &Spanned<T>, read: impl FnOnce(&T) -> Result<U, String>) -> Result<U, Problem> {
    read(value.get_ref()).map_err(|message| (value.span(), message))
}

fn optional<T, U>(
    value: &Option<Spanned<T>>,
    read: impl FnOnce(&T) -> Result<U, String>,
) -> Result<Option<U>, Problem> {
    value.as_ref().map(|value| at(value, read)).transpose()
}
