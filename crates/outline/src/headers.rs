//! Gathering what a source includes, so that it builds on a machine without those files.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use adamant_compiler::{Header, guarded};
use adamant_sema::Includes;

use crate::{Unit, options};

/// The most headers that are gathered.
const LIMIT: usize = 4096;

/// A unit that needs no file. Its headers have relative paths, and no line has moved.
pub struct Gathered {
    pub source: String,
    pub options: String,
    pub headers: BTreeMap<String, String>,
}

/// Follows every `#include` whose name is written out, even in a group that Adamant skips and another
/// vendor may not, and those that macros name. One whose path would not serve elsewhere is rewritten.
pub fn gather(unit: &Unit) -> Gathered {
    let options = options::without(unit.options, |option| option.starts_with("-I"));
    if !unit.source.contains("include") {
        return Gathered { source: unit.source.into(), options, headers: unit.headers.clone() };
    }
    unit.given_to(|source, parsed, language| {
        let survey = guarded(|| adamant_compiler::survey(source, parsed, language).inclusions);
        let computed = survey.unwrap_or_default().into_iter();
        let mut gatherer = Gatherer {
            includes: &adamant_compiler::includes(source, parsed),
            computed: computed
                .map(|it| ((it.includer.to_string(), it.line), it.header.to_string()))
                .collect(),
            names: HashMap::new(),
            waiting: Vec::new(),
        };
        let source = gatherer.scan(unit.path, unit.source);
        let mut headers = BTreeMap::new();
        while let Some((name, Header { path, bytes })) = gatherer.waiting.pop() {
            let text = String::from_utf8_lossy(&bytes);
            headers.insert(name, gatherer.scan(&path, text.trim_start_matches('\u{feff}')));
        }
        Gathered { source, options, headers }
    })
}

struct Gatherer<'a> {
    includes: &'a dyn Includes,
    /// The header that the preprocessor found, by includer and line.
    computed: HashMap<(String, usize), String>,
    /// The name given to each header, by its path.
    names: HashMap<String, String>,
    waiting: Vec<(String, Header)>,
}

impl Gatherer<'_> {
    fn scan(&mut self, path: &str, text: &str) -> String {
        let lines = text.split_inclusive('\n').enumerate();
        lines.map(|(index, line)| self.rewrite(path, index, line).unwrap_or(line.into())).collect()
    }

    fn rewrite(&mut self, path: &str, index: usize, line: &str) -> Option<String> {
        let directive = line.trim_start().strip_prefix('#')?.trim_start();
        let operand = directive.strip_prefix("include")?.trim_start();
        let (written, rest, header) = match operand.chars().next()? {
            open @ ('"' | '<') => {
                let (name, rest) = operand[1..].split_once(if open == '<' { '>' } else { '"' })?;
                (name, rest, self.includes.find(name, (open == '"').then_some(path))?)
            }
            _ => {
                let found = self.computed.get(&(path.into(), index))?;
                ("", &operand[operand.trim_end().len()..], self.includes.find(found, None)?)
            }
        };
        let name = self.name(written, header)?;
        (name != written).then(|| format!("#include \"{name}\"{rest}"))
    }

    fn name(&mut self, written: &str, header: Header) -> Option<String> {
        if let Some(name) = self.names.get(&header.path) {
            return Some(name.clone());
        }
        let file = Path::new(&header.path).file_name()?.to_str()?.replace(['\\', ':', '"'], "_");
        let numbered = (2..LIMIT).map(|number| format!("{number}/{file}"));
        let mut choices = [written.into(), file.clone()].into_iter().chain(numbered);
        let is_free = |name: &String| is_relative(name) && self.names.values().all(|it| it != name);
        let name = choices.find(is_free).filter(|_| self.names.len() < LIMIT)?;
        self.names.insert(header.path.clone(), name.clone());
        self.waiting.push((name.clone(), header));
        Some(name)
    }
}

/// Whether a path stays inside its folder on every system.
pub fn is_relative(path: &str) -> bool {
    path.split('/')
        .all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':', '\0']))
}
