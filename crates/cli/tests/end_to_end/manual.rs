//! The manual: its examples run, its links lead somewhere, and it agrees with `--help`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{COMMAND, Finish, Scratch, in_package};

fn pages() -> Vec<(PathBuf, String)> {
    let root = PathBuf::from(in_package("../.."));
    let folders = [root.join("docs"), root].into_iter();
    let files =
        folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|it| it.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The fenced blocks of a language, on all pages.
fn blocks(language: &str) -> Vec<String> {
    let of_page = |(_, text): (_, String)| {
        let fenced = text.split("```").skip(1).step_by(2);
        Vec::from_iter(
            fenced.filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n')).map(String::from),
        )
    };
    pages().into_iter().flat_map(of_page).collect()
}

#[test]
fn the_cases_in_it_pass() {
    let scratch = Scratch::new();
    let cases = blocks("c").into_iter().filter(|block| block.starts_with("/* adamant case"));
    let run = |case| {
        scratch.write("case.cl", case);
        scratch.adamant(&["run", "case.cl"]).exits(0).says("passed");
    };
    assert!(cases.map(run).count() > 0);
}

/// What is shown must be printed, in that order. `…` stands for any text.
#[test]
fn its_transcripts_are_what_the_command_prints() {
    let scratch = Scratch::new();
    for folder in ["examples", "benches"] {
        let original = in_package(&format!("../../{folder}"));
        std::os::unix::fs::symlink(original, scratch.path(folder)).unwrap();
    }
    let transcripts = blocks("console");
    let steps = transcripts.iter().flat_map(|block| block.split("$ "));
    let run = |step: &str| {
        let (command, shown) = step.split_once('\n').unwrap();
        let script = format!("\"$0\" {command} 2>&1");
        let printed = scratch.command(Path::new("sh"), &["-c", &script, COMMAND]).finish().out;
        shown.split('…').fold(printed.as_str(), |rest, part| match rest.split_once(part) {
            Some((_, after)) => after,
            None => panic!("`adamant {command}` does not print\n{part}\nbut\n{printed}"),
        });
    };
    assert!(steps.filter_map(|step| step.strip_prefix("adamant ")).map(run).count() > 0);
}

fn long_options(text: &str) -> BTreeSet<&str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    words.filter(|word| word.starts_with("--") && word.ends_with(char::is_alphabetic)).collect()
}

#[test]
fn it_names_every_option_and_no_other() {
    let scratch = Scratch::new();
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let overview = scratch.adamant(&["-h"]).exits(0).out;
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    for name in listed.map_while(|line| line.split_whitespace().next()).filter(|&it| it != "help") {
        let help = scratch.adamant(&[name, "--help"]).exits(0).out;
        let (real, documented) = (long_options(&help), long_options(&manual));
        let missing = Vec::from_iter(real.difference(&documented));
        assert!(missing.is_empty(), "the manual lacks {missing:?} of `{name}`");

        let command = format!("adamant {name} ");
        let uses = Vec::from_iter(manual.split(&command).skip(1));
        assert!(!uses.is_empty(), "the manual lacks `{name}`");
        for rest in uses {
            let words = rest.split(['\n', '`', '#']).next().unwrap().split("-- ").next().unwrap();
            assert!(
                long_options(words).is_subset(&real),
                "`{command}{words}` has an unknown option"
            );
        }
    }
}

#[test]
fn its_links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|&it| it.is_alphanumeric() || " -_".contains(it));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    };
    for (page, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let target = fs::read_to_string(file).unwrap_or_default();
            let mut headings = target.lines().filter_map(|line| line.strip_prefix('#'));
            let is_found = match wanted {
                "" => !target.is_empty(),
                _ => headings.any(|heading| anchor(heading.trim_start_matches('#')) == wanted),
            };
            assert!(is_found, "{}: {link} leads nowhere", page.display());
        }
    }
}
