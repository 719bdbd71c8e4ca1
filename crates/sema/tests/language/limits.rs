//! Long programs build, and those past a limit are refused with a line.

use adamant_sema::{NoLibrary, Version};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{build, build_with, clean, options, run};

const LONG: usize = 30_000;

/// Ways to nest, as the text before, inside and after. Each leaves `x` at 1.
const NESTS: &[[&str; 5]] = &[
    ["x = ", "(", "x", ")", ";"],
    ["x = ", "- - ", "x", "", ";"],
    ["x = ", "(int)", "x", "", ";"],
    ["x = ", "same(", "x", ")", ";"],
    ["x = ", "x * (", "x", ")", ";"],
    ["x = ", "!x ? same(0) : ", "x", "", ";"],
    ["x = ", "same(x) && (", "x", ")", ";"],
    ["x = ", "({", "x", ";})", ";"],
    ["x = ", "(int){", "x", "}", ";"],
    ["x = ", "a[", "x", "]", ";"],
    ["x = ", "*&", "x", "", ";"],
    ["x = (int2)(x)", "", "", ".xy", ".x;"],
    ["", "x = ", "1", "", ";"],
    ["", "x *= ", "1", "", ";"],
    ["", "{", "", "}", ""],
    ["", "if (x) ", ";", "", ""],
    ["", "do ", ";", " while (!x);", ""],
    ["", "switch (x) default: ", ";", "", ""],
    ["int ", "(", "y", ")", ";"],
    ["int y = ", "{", "1", "}", ";"],
    ["", "__typeof__(", "int", ")", " y;"],
    ["char y[", "sizeof(char[", "1", "])", "];"],
    ["\n#if ", "(", "1", ")", "\n#endif\n"],
];

fn program(statements: &str) -> String {
    format!(
        "int same(int x) {{ return x; }} int test(void) {{ int x = 1, a[2] = {{0, 1}}; {statements} return x; }}"
    )
}

fn refused(source: &str, text: &str) {
    let (_, log) = build(source, Version::V1_2);
    assert!(
        log.starts_with("test.cl:") && log.contains(text) && log.len() < 1 << 16,
        "{text}\n{log}"
    );
}

#[test]
fn nesting_is_accepted_up_to_its_limit() {
    for [before, open, inner, close, after] in NESTS {
        let nest = |depth| {
            program(&format!("{before}{}{inner}{}{after}", open.repeat(depth), close.repeat(depth)))
        };
        assert_eq!(run(&clean(build(&nest(2000), Version::V1_2))), 1, "{open}");
        // Just under the limit or just over it, the stack suffices.
        build(&nest(8100), Version::V1_2);
        refused(&nest(LONG), "nesting is more than");
    }
}

#[test]
fn chains_have_no_limit() {
    let arms: String = (2..LONG).map(|value| format!("if (x == {value}) x = 0; else ")).collect();
    let cases: String = (0..LONG).map(|value| format!("case {}: ", 2 * value + 1)).collect();
    let chains = [
        (format!("x = x{};", " + x".repeat(LONG)), LONG + 1),
        (format!("float f = 1; x = f{};", " + f * f".repeat(LONG)), LONG + 1),
        (format!("x = x{};", " && a[x]".repeat(LONG)), 1),
        (format!("x++{};", ", x++".repeat(LONG)), LONG + 2),
        (format!("x = a - a{} + 7;", " + a - a".repeat(LONG)), 7),
        (format!("{arms} x = 5;"), 5),
        (format!("switch (x) {{ {cases} x = 6; }}"), 6),
    ];
    for (statements, expected) in chains {
        assert_eq!(run(&clean(build(&program(&statements), Version::V1_2))), expected as u64);
    }
}

#[test]
fn sizes_and_expansions_are_limited() {
    refused(&program("volatile char huge[1L << 40];"), "private variables exceed");
    refused(&program("char huge[1L << 40][1L << 40];"), "this type is larger than");
    refused("constant char huge[1L << 40] = {[1L << 39] = 1};", "variables exceed");
    refused("constant char many[] = {[0 ... 1 << 28] = 1};", "range designators cover");
    refused(&format!("typedef int {} deep;", "*".repeat(LONG)), "type is nested more than");
    refused(&program(&"x.y;".repeat(100)), "stopping after 20 errors");
    refused(
        &format!("#define F(x) x\n{}1{}", "F(".repeat(1100), ")".repeat(1100)),
        "macro calls are nested",
    );
    refused(
        &format!("#if {}{}", "__has_include(".repeat(1100), ")".repeat(1100)),
        "macro calls are nested",
    );
    let doubling: String =
        (0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1)).collect();
    refused(
        &format!("#define M0 1 + 1 + 1 + 1 +\n{doubling}M40"),
        "test.cl:42:1: error: this macro expands to more than",
    );

    let overload =
        |n| format!("struct s{n} {{}}; __attribute__((overloadable)) int f(struct s{n});\n");
    refused(&(0..5000).map(overload).collect::<String>(), "test.cl:4097:");

    let mirror = "#include \"mirror.h\"\n";
    let (_, log) = build_with(mirror, &options(Version::V1_2), &[("mirror.h", mirror)], &NoLibrary);
    assert!(log.starts_with("mirror.h:1:2: error: #include is nested more than"), "{log}");
}

#[test]
fn instructions_are_limited() {
    let statement = "d = d * d + d / (d - d * d) - d * d + d / (d - d * d);\n";
    let source = format!("void test(long16 d) {{\n{}}}", statement.repeat(10_000));
    refused(&source, "error: the program has more than 4194304 instructions");
}

const SAMPLES: [&str; 5] = [
    include_str!("facts/control.cl"),
    include_str!("facts/extensions.cl"),
    include_str!("facts/initializers.cl"),
    include_str!("facts/records.cl"),
    include_str!("facts/vectors.cl"),
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// `build` checks that the result is a valid module or an error.
    #[test]
    fn a_damaged_program_builds_or_is_refused(sample in 0..SAMPLES.len(), edits: [prop::sample::Index; 2]) {
        let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
        let mut words: Vec<_> = SAMPLES[sample].split_inclusive(ends_word).collect();
        let [target, source] = edits.map(|edit| edit.index(words.len()));
        words[target] = words[source];
        let prelude = "#define V(...) (__VA_ARGS__)
            #define FACT(...) if (!(__VA_ARGS__)) return 1
            #define IS(...)\n";
        build(&(prelude.to_string() + &words.concat()), Version::V1_2);
    }
}
