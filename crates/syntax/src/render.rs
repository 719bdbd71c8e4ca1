//! Diagnostics as the text of a build log.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Diagnostic, Location, Severity, Sources, Span, Symbols};

/// The bytes of a long line that are shown on each side of the fault.
const CONTEXT_BYTES: usize = 100;
/// The macros that are shown at each end of a long trail.
const TRAIL_ENDS: usize = 3;
const MESSAGE_CHARS: usize = 500;

impl Diagnostic {
    /// A `file:line:column: error: …` line and the source, then the same for each macro and note.
    pub fn render(&self, sources: &Sources, symbols: &Symbols) -> String {
        let mut trail = Vec::new();
        let mut outermost = self.span;
        while let Some(expansion) = sources.expansion(outermost) {
            trail.push((outermost, expansion.name));
            outermost = expansion.call;
        }
        if trail.len() > 2 * TRAIL_ENDS {
            trail.drain(TRAIL_ENDS..trail.len() - TRAIL_ENDS);
        }
        let label = match self.severity {
            Severity::Warning => "warning",
            Severity::Error | Severity::Fatal => "error",
        };
        let mut text = section(sources, outermost, label, &self.message, self.help.as_deref());
        for &(span, name) in trail.iter().rev() {
            let message = format!("expanded from macro '{}'", &symbols[name]);
            text += &section(sources, span, "note", &message, None);
        }
        if let Some((span, note)) = &self.note {
            text += &section(sources, *span, "note", note, None);
        }
        text
    }
}

fn section(
    sources: &Sources,
    span: Span,
    label: &str,
    message: &str,
    help: Option<&str>,
) -> String {
    let Location { file: name, line, column } = sources.locate_position(span.start);
    let file = sources.file(span.start);
    let line_start = file.line_of(span.start).1 as usize;
    let text = file.text[line_start..].lines().next().unwrap_or("");
    let start = text.floor_char_boundary(column as usize - 1);
    let end = start + ((span.end - span.start) as usize).min(CONTEXT_BYTES);
    let end = text.ceil_char_boundary(end);
    let first = text.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES));
    let shown = &text[first..text.ceil_char_boundary(end + CONTEXT_BYTES)];
    let mark = AnnotationKind::Primary.span(start - first..end - first);
    let snippet = Snippet::source(shown).line_start(line as usize).annotation(mark);
    let group = Group::with_level(Level::ERROR)
        .element(snippet)
        .elements(help.map(|help| Level::HELP.message(printable(help))));
    let excerpt = Renderer::plain().render(&[group]);
    format!("{}:{line}:{column}: {label}: {}\n{excerpt}\n", printable(name), printable(message))
}

/// Text from the source may be long, and may hold controls that would garble or end a log.
fn printable(text: &str) -> String {
    let visible = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    text.chars().take(MESSAGE_CHARS).map(visible).collect()
}
