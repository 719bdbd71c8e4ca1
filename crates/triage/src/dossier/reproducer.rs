//! A C program that runs a case without Adamant.

use std::fmt::{Display, Write};

use crate::Case;
use crate::case::{Access, Argument, Contents, Data, Launch, Layout, Object, Sampler};
use crate::opencl::{describe_image, padded};

/// Microsoft's compiler refuses a string literal of over 16,380 bytes.
const LITERAL_BYTES: usize = 2000;

const INTRODUCTION: &str = "\
/* Shows a fault of an OpenCL platform. It exits with 0 if the platform is right, with 1 if it is wrong,
 * and with 2 if it could not be asked; a crash or a hang shows by itself. The case is at the end.
 *
 *     cc reproduce.c -o reproduce -ldl        on Linux or macOS
 *     cl reproduce.c                          on Windows
 *     reproduce [part of a platform's or a device's name]
 */
";

/// It checks the absolute tolerances of the case, and takes its headers from a folder `include`.
pub fn reproducer(case: &Case, platform: &str) -> String {
    let lines = case.source.as_bytes().split_inclusive(|&byte| byte == b'\n');
    let mut lines: Vec<_> = lines.flat_map(|line| line.chunks(LITERAL_BYTES)).map(quote).collect();
    lines.extend(lines.is_empty().then(|| quote(b"\n")));
    let options = if case.headers.is_empty() {
        case.options.clone()
    } else {
        format!("-I include {}", case.options)
    };

    let mut out = Writer::default();
    out.line(format!("start(argc > 1 ? argv[1] : {});", quote(platform.as_bytes())));
    out.line(format!(
        "build(source, sizeof source / sizeof *source, {});",
        quote(options.as_bytes())
    ));
    if case.launches.is_empty() {
        out.line("generate_code();");
    }
    let mut objects: Vec<_> = case.memory.iter().collect();
    objects.sort_by_key(|(_, object)| matches!(object.contents, Contents::Within { .. }));
    objects.iter().for_each(|(name, object)| out.create(name, object));
    case.launches.iter().for_each(|launch| out.launch(launch));
    objects.iter().for_each(|(name, object)| out.expect(name, object));
    if let Some(output) = &case.expect_output {
        out.line("puts(\"The kernel should have printed these lines, in any order:\");");
        let pieces = output.as_bytes().chunks(LITERAL_BYTES);
        pieces.for_each(|piece| out.line(format!("fputs({}, stdout);", quote(piece))));
    }
    out.line(if case.expect_output.is_some() {
        "return 2; /* Only a reader can tell. */"
    } else {
        "return finish();"
    });
    format!(
        "{INTRODUCTION}{}\nstatic const char *source[] = {{\n    {},\n}};\n{}\n\
         int main(int argc, char **argv)\n{{\n{}}}\n",
        include_str!("host.c"),
        lines.join(",\n    "),
        out.tables,
        out.main,
    )
}

#[derive(Default)]
struct Writer {
    tables: String,
    main: String,
    count: usize,
}

impl Writer {
    fn line(&mut self, line: impl Display) {
        self.main += &format!("    {line}\n");
    }

    /// Declares an array, and gives its name.
    fn table(&mut self, ty: &str, items: impl Iterator<Item = String>) -> String {
        self.count += 1;
        let (name, items) = (format!("table{}", self.count), Vec::from_iter(items));
        let per_line = if ty == "run" { 3 } else { 16 };
        let lines: Vec<_> = items.chunks(per_line).map(|line| line.join(", ")).collect();
        self.tables += &match &lines[..] {
            [line] => format!("static const {ty} {name}[] = {{{line}}};\n"),
            _ => format!("static const {ty} {name}[] = {{\n    {}\n}};\n", lines.join(",\n    ")),
        };
        name
    }

    fn bytes(&mut self, bytes: &[u8]) -> String {
        self.table("unsigned char", bytes.iter().map(|byte| format!("{byte:#04x}")))
    }

    fn sizes(&mut self, sizes: Option<&[u64]>) -> String {
        sizes.map_or("NULL".into(), |sizes| self.table("size_t", sizes.iter().map(u64::to_string)))
    }

    fn create(&mut self, name: &str, object: &Object) {
        let flags = match object.access {
            Access::ReadWrite => 1,
            Access::WriteOnly => 2,
            Access::ReadOnly => 4,
        };
        let size = object.bytes();
        let (pattern, outer) = match &object.contents {
            Contents::Own(data) => {
                let period = match data {
                    Data::Repeat(runs) => {
                        runs.iter().fold(0, |sum, run| run.count.saturating_add(sum))
                    }
                    _ => u64::MAX,
                };
                let table = self.bytes(&data.bytes(object.scalar(), period.min(object.cells())));
                (format!("{table}, sizeof {table}"), None)
            }
            Contents::Within { buffer, offset } => ("NULL, 0".into(), Some((buffer, offset))),
        };
        let call = match (object.layout, outer) {
            (Layout::Buffer(_), Some((buffer, offset))) => {
                format!("sub_buffer(memory_{buffer}, {flags}, {offset}, {size})")
            }
            (Layout::Buffer(_), None) => format!("create({flags}, {size}, {pattern}, NULL, NULL)"),
            (Layout::Image(image), _) => {
                let (format, it) = describe_image(image, &object.size, std::ptr::null_mut());
                let buffer = outer.map_or("NULL".into(), |(buffer, _)| format!("memory_{buffer}"));
                let (order, ty) = (format.image_channel_order, format.image_channel_data_type);
                let sizes = [it.image_width, it.image_height, it.image_depth, it.image_array_size]
                    .map(|it| it.to_string());
                self.line(format!("image_format format_{name} = {{{order:#x}, {ty:#x}}};"));
                self.line(format!(
                    "image_description shape_{name} = {{{:#x}, {}, 0, 0, 0, 0, {buffer}}};",
                    it.image_type,
                    sizes.join(", ")
                ));
                format!("create({flags}, {size}, {pattern}, &format_{name}, &shape_{name})")
            }
        };
        self.line(format!("handle memory_{name} = {call}; /* {} */", object.describe()));
    }

    fn launch(&mut self, launch: &Launch) {
        self.line(format!("choose_kernel({});", quote(launch.kernel.as_bytes())));
        for (index, argument) in launch.args.iter().enumerate() {
            let operands = match (argument, argument.bytes()) {
                (Argument::Memory(name), _) => format!("sizeof(handle), &memory_{name}"),
                (Argument::Local(size), _) => format!("{size}, NULL"),
                (&Argument::Sampler(Sampler { normalized, addressing, filter }), _) => {
                    let (normalized, addressing, filter) =
                        (u32::from(normalized), addressing as u32, filter as u32);
                    let operands = format!("{normalized}, {addressing:#x}, {filter:#x}");
                    self.line(format!("set_sampler({index}, {operands}); /* {argument} */"));
                    continue;
                }
                (_, Some(bytes)) => format!("{}, {}", bytes.len(), self.bytes(&bytes)),
                (_, None) => "sizeof(handle), NULL".into(),
            };
            self.line(format!("set_argument({index}, {operands}); /* {argument} */"));
        }
        let sizes = [launch.offset.as_deref(), Some(&launch.global[..]), launch.local.as_deref()]
            .map(|it| self.sizes(it));
        self.line(format!("launch({}, {});", launch.global.len(), sizes.join(", ")));
    }

    fn expect(&mut self, name: &str, object: &Object) {
        let (Some(data), scalar) = (&object.expect, object.scalar()) else { return };
        let Data::Values(runs) = Data::list(data.cells(scalar).take(object.cells() as usize))
        else {
            return;
        };
        let starts =
            runs.iter().scan(0, |next, run| Some(std::mem::replace(next, *next + run.count)));
        let runs = runs.iter().zip(starts).filter_map(|(run, first)| {
            Some(format!("{{{first}, {}, {:#x}u}}", run.count, run.value?))
        });
        let runs: Vec<_> = runs.collect();
        if runs.is_empty() {
            return;
        }
        let (count, table) = (runs.len(), self.table("run", runs.into_iter()));
        let region = padded(&object.size).map(|size| size as u64);
        let region = self.sizes(matches!(object.layout, Layout::Image(_)).then_some(&region));
        let kind = if scalar.is_float() {
            'f'
        } else if scalar.is_signed() {
            's'
        } else {
            'u'
        };
        let (size, width, tolerance) =
            (object.bytes(), scalar.bytes(), object.tolerance.absolute.min(f64::MAX));
        let numbers = format!("'{kind}', {width}, {tolerance:?}, {table}, {count}");
        self.line(format!("expect(\"{name}\", memory_{name}, {size}, {region}, {numbers});"));
    }
}

/// A string literal that means these bytes in any compiler's character set, with or without trigraphs.
fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b'?' if text.ends_with('?') => text += "\\?",
            b' '..=b'~' => text.push(byte.into()),
            _ => write!(text, "\\{byte:03o}").expect("a string takes any text"),
        }
    }
    text + "\""
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_text_stays_text() {
        assert_eq!(super::quote("\"*/??/\\\té1\n".as_bytes()), r#""\"*/?\?/\\\011\303\2511\n""#);
    }
}
