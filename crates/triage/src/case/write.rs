//! From a case to the text of its file. Keys with their default values are left out.

use std::fmt::{Display, Write};

use super::{Access, Case, Contents, Data, Launch, Layout, MARK, Object, VERSION};

/// The length past which a list is broken into lines.
const LINE: usize = 96;

impl Case {
    pub fn to_text(&self) -> String {
        let mut out = Writer(format!("/* {MARK} {VERSION}\n"));
        for (key, text) in [("about", &self.about), ("options", &self.options)] {
            if !text.is_empty() {
                out.text(key, text);
            }
        }
        if !self.requires.is_empty() {
            out.list("requires", &self.requires);
        }
        if let Some(texts) = &self.expect_build_error {
            out.list("expect_build_error", texts);
        }
        if let Some(output) = &self.expect_output {
            out.text("expect_output", output);
        }
        if !self.headers.is_empty() {
            out.table("headers");
            self.headers.iter().for_each(|(path, text)| out.text(&quote(path, false), text));
        }
        self.memory.iter().for_each(|(name, object)| out.object(name, object));
        self.launches.iter().for_each(|launch| out.launch(launch));
        out.0 + "*/\n" + &self.source
    }
}

struct Writer(String);

impl Writer {
    fn object(&mut self, name: &str, object: &Object) {
        self.table(&format!("memory.{name}"));
        match object.layout {
            Layout::Buffer(element) => self.text("type", element),
            Layout::Image(image) => {
                self.text("image", image.kind);
                self.text("order", image.order);
                self.text("type", image.channel_type);
            }
        }
        self.sizes("size", &object.size);
        if object.access != Access::default() {
            self.text("access", object.access);
        }
        match &object.contents {
            Contents::Own(data) if *data == Data::default() => {}
            Contents::Own(data) => self.text("data", wrap(data.words(object.scalar()))),
            Contents::Within { buffer, offset } => {
                self.text("within", buffer);
                self.key("offset", offset);
            }
        }
        if let Some(data) = &object.expect {
            self.text("expect", wrap(data.words(object.scalar())));
        }
        let tolerance = object.tolerance;
        if tolerance.ulp != 0 {
            self.key("ulp", tolerance.ulp);
        }
        for (key, bound) in [("absolute", tolerance.absolute), ("relative", tolerance.relative)] {
            if bound != 0.0 {
                self.key(key, format_args!("{bound:?}"));
            }
        }
    }

    fn launch(&mut self, launch: &Launch) {
        self.table("[launch]");
        self.text("kernel", &launch.kernel);
        self.sizes("global", &launch.global);
        for (key, sizes) in [("local", &launch.local), ("offset", &launch.offset)] {
            if let Some(sizes) = sizes {
                self.sizes(key, sizes);
            }
        }
        if !launch.args.is_empty() {
            self.list("args", &launch.args);
        }
    }

    fn table(&mut self, name: &str) {
        self.0 += &format!("\n[{name}]\n");
    }

    fn key(&mut self, key: &str, value: impl Display) {
        self.0 += &format!("{key} = {value}\n");
    }

    fn text(&mut self, key: &str, value: impl Display) {
        let text = value.to_string();
        self.key(key, quote(&text, text.contains('\n')));
    }

    fn sizes(&mut self, key: &str, sizes: &[u64]) {
        match sizes {
            [size] => self.key(key, size),
            _ => self.key(key, format_args!("{sizes:?}")),
        }
    }

    fn list(&mut self, key: &str, items: &[impl Display]) {
        let items: Vec<_> = items.iter().map(|item| quote(&item.to_string(), false)).collect();
        match items.join(", ") {
            line if line.len() <= LINE => self.key(key, format_args!("[{line}]")),
            _ => self.key(key, format_args!("[\n    {},\n]", items.join(",\n    "))),
        }
    }
}

fn wrap(words: Vec<String>) -> String {
    let (mut text, mut line_start) = (String::new(), 0);
    for word in words {
        if text.len() - line_start + word.len() >= LINE {
            text.push('\n');
            line_start = text.len();
        } else if !text.is_empty() {
            text.push(' ');
        }
        text += &word;
    }
    text
}

/// A TOML string that is also harmless inside a C comment: it holds no `*/`, no `/*`, and no
/// trigraph that could join two lines into one of them.
fn quote(text: &str, many_lines: bool) -> String {
    let mut quoted = String::from(if many_lines { "\"\"\"\n" } else { "\"" });
    let mut previous = '\n';
    for c in text.chars() {
        let joins = matches!((previous, c), ('*' | '?', '/') | ('/', '*'));
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' if many_lines => quoted.push(c),
            _ if joins || c.is_control() => {
                write!(quoted, "\\u{:04x}", u32::from(c)).expect("a string takes any text");
            }
            _ => quoted.push(c),
        }
        previous = c;
    }
    quoted + if many_lines { "\"\"\"" } else { "\"" }
}
