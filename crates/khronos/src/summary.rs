//! The table of results, and how they differ from the known failures.

use std::collections::BTreeMap;

use crate::journal::{Journal, Verdict};
use crate::suite::{Suite, Test};

/// Gives Markdown, and whether the tests that fail are just those that are known to.
pub fn summarise(
    suites: &[Suite],
    tests: &[Test],
    journal: &Journal,
    known: &BTreeMap<String, String>,
) -> (String, bool) {
    let mut table = String::from("| suite | passed | failed | skipped |\n|---|--:|--:|--:|\n");
    let (mut notes, mut as_known, mut totals) = (String::new(), true, [0; 3]);
    for suite in suites {
        if !suite.is_built() {
            table += &format!("| {} (not built) | | | |\n", suite.name);
            continue;
        }
        let mut counts = [0; 3];
        for id in tests.iter().filter(|test| test.suite.name == suite.name).map(Test::id) {
            let verdict = journal.verdict(&id).expect("every selected test has run");
            let column = match verdict {
                Verdict::Passed => 0,
                Verdict::Failed | Verdict::Crashed | Verdict::TimedOut => 1,
                Verdict::Skipped => 2,
            };
            counts[column] += 1;
            totals[column] += 1;
            as_known &= verdict.is_failure() == known.contains_key(&id);
            notes += &match (verdict.is_failure(), known.get(&id)) {
                (true, Some(reason)) => format!("- known: {id} {verdict}: {reason}\n"),
                (true, None) => {
                    format!("- NEW: {id} {verdict}; see {}\n", journal.log(&id).display())
                }
                (false, Some(_)) => format!("- STALE: {id} is a known failure, but {verdict}\n"),
                (false, None) => continue,
            };
        }
        let [passed, failed, skipped] = counts;
        table += &format!("| {} | {passed} | {failed} | {skipped} |\n", suite.name);
    }
    let [passed, failed, skipped] = totals;
    (format!("{table}\n{notes}{passed} passed, {failed} failed, {skipped} skipped\n"), as_known)
}
