//! The preprocessor, from text to tokens.

use adamant_syntax::{Diagnostics, Dialect, MacroOption, Severity, preprocess};

struct Plain;

impl Dialect for Plain {
    fn predefined_macro(&self, name: &str) -> Option<String> {
        (name == "GIVEN").then(|| "GIVEN 42".into())
    }

    fn names_type(&self, _name: &str) -> bool {
        false
    }

    fn has_builtin(&self, name: &str) -> bool {
        name == "known"
    }

    fn has_attribute(&self, _name: &str) -> bool {
        false
    }

    fn has_extension(&self, _name: &str) -> bool {
        false
    }

    fn has_modern_keywords(&self) -> bool {
        false
    }
}

const HEADERS: [(&str, &str); 3] = [
    ("once.h", "#pragma once\nonce"),
    ("dir//a.h", "__FILE__ __LINE__ __INCLUDE_LEVEL__"),
    ("open.h", "#if 1\n"),
];

/// The tokens with a space between each two, and the log.
fn tokens(source: &[u8], macros: &[MacroOption]) -> (String, String) {
    let diagnostics = Diagnostics::new(Some(Severity::Warning));
    let unit = preprocess("t.cl", source, macros, &HEADERS, &Plain, &diagnostics);
    let texts: Vec<_> = unit.tokens.iter().map(|token| token.text(&unit.symbols)).collect();
    let log = diagnostics
        .into_vec()
        .iter()
        .map(|item| item.render(&unit.sources, &unit.symbols))
        .collect();
    (texts.join(" ").trim_end().into(), log)
}

const EXPANSIONS: &[(&str, &str)] = &[
    ("a+++b 1e+5 0x1p-3f .5 a...b <<= <: %> ??(", "a ++ + b 1e+5 0x1p-3f .5 a ... b <<= [ } ["),
    ("lo\\\nng +\\ \n= /\\\n* c *\\\n/ x // more \\\n comment", "long += x"),
    ("#define A B + A\n#define B A\nA B", "A + A B + A"),
    ("#define f(x) x g\n#define g(x) f(x)\nf(1)(2)(3) f", "1 2 g ( 3 ) f"),
    ("#define f(x) x\n#define A f(A) + f(f)(1)\nA", "A + f ( 1 )"),
    ("#define f(x) [x]\nf\n(\n(a, b)\n) f()", "[ ( a , b ) ] [ ]"),
    (
        "#define S(x) #x\n#define X(x) S(x)\nS(  a  +\"\\n\"  GIVEN ) X(-GIVEN)",
        r#""a +\"\\n\" GIVEN" "-42""#,
    ),
    (
        "#define J(a, b, c) a ## b ## c\nJ(x, 1, y) J(, , ) J(, a, ) J(<, , =) J(a b, c, d e)",
        "x1y a <= a bcd e",
    ),
    ("#define J(a, b) a ## b\n#define AB 1\n#define A 2\nJ(A, B) J(A, )", "1 2"),
    ("#define H # ## #\n#define S(x) #x\n#define X(x) S(x)\nX(a H b)", "\"a ## b\""),
    ("#define P(f, ...) p(f, ##__VA_ARGS__)\nP(1) P(1, GIVEN, 3)", "p ( 1 ) p ( 1 , 42 , 3 )"),
    ("#define N(rest...) #rest rest\nN(a, b) N()", "\"a, b\" a , b \"\""),
    ("#define O(a, ...) a __VA_OPT__(, (__VA_ARGS__))\nO(1) O(1, 2)", "1 1 , ( 2 )"),
    ("#define f(x) x\nf(a\n#ifdef GIVEN\nb\n#else\nc\n#endif\n)", "a b"),
    (
        "#if 0\n#if 1\n#bad ' \n#else\n#endif\n/*\n#else\n*/\n#elif 1\nyes\n#elif 1 / 0\n#else\nno\n#endif",
        "yes",
    ),
    (
        "#if -1 > 0u && -1 < 0 && 1 << 40 && (0 ? 1 / 0 : 2) == 2 && 'a' == 97 && !unknown\nyes\n#endif",
        "yes",
    ),
    ("#define D defined(GIVEN)\n#if D && defined D && !defined(other)\nyes\n#endif", "yes"),
    (
        "#if __has_include(\"once.h\") && !__has_include(<no.h>) && __has_builtin(known)\nyes\n#endif",
        "yes",
    ),
    ("#undef GIVEN\nGIVEN __COUNTER__ __COUNTER__", "GIVEN 0 1"),
    (
        "#pragma push_macro(\"GIVEN\")\n#define GIVEN 1\nGIVEN\n#pragma pop_macro(\"GIVEN\")\nGIVEN",
        "1 42",
    ),
    (
        "#define Q(x) #x\n#include Q(once.h)\n#include <once.h>\n#include <dir//a.h>",
        "once \"dir//a.h\" 1 1",
    ),
    ("#line 70 \"u.cl\"\n#define L __LINE__\nL __FILE__\n# 5 \"v.cl\" 2\nL", "71 \"u.cl\" 5"),
    (
        "#define A 1 + 2\n#define A  1 /**/ + 2\n#\n#pragma what ever\n_Pragma(\"unroll\") A",
        "1 + 2",
    ),
    ("\u{feff}a\r\n#define B \\\r\n b\r\nB __LINE__\0", "a b 4"),
];

#[test]
fn text_expands_to_tokens() {
    for &(source, expected) in EXPANSIONS {
        assert_eq!(tokens(source.as_bytes(), &[]), (expected.into(), String::new()), "{source}");
    }
    assert_eq!(tokens(b"/* \xe9 */ a // \xb5", &[]), ("a".into(), String::new()));
}

#[test]
fn options_define_macros_in_order() {
    let define = |text: &str| MacroOption::Define(text.into());
    let macros = [
        define("A"),
        define("S(x)=#x"),
        define("L=a,b;c=d"),
        define("U=1"),
        MacroOption::Undefine("U".into()),
    ];
    assert_eq!(tokens(b"A S(q) L U", &macros), ("1 \"q\" a , b ; c = d U".into(), String::new()));
}

const FAULTS: &[(&str, &str)] = &[
    ("a\n/* open\n\n", "t.cl:2:1: error: unterminated /* comment"),
    ("a \"open\n", "t.cl:1:3: error: missing terminating \" character"),
    ("a `", "t.cl:1:3: error: stray '`'"),
    ("#error no  more", "t.cl:1:2: error: no more"),
    ("#frob", "t.cl:1:2: error: invalid preprocessing directive '#frob'"),
    ("#include \"no.h\"", "t.cl:1:2: error: 'no.h' file not found"),
    ("#include \"open.h\"\n", "open.h:1:2: error: unterminated conditional"),
    ("#endif", "t.cl:1:2: error: #endif without #if"),
    ("#if 0\n#else\n#else\n#endif", "t.cl:3:2: error: #else after #else"),
    ("#if 1 / 0\n#endif", "t.cl:1:7: error: division by zero"),
    ("#if 1 +\n#endif", "t.cl:1:8: error: expected a value"),
    ("#define f(a, a)", "t.cl:1:14: error: duplicate macro parameter"),
    ("#define f(a) #b", "t.cl:1:14: error: '#' is not followed"),
    ("#define f(a) a\nf(1, 2)", "t.cl:2:1: error: too many arguments to macro 'f'"),
    ("#define f(a) a\nf(1", "t.cl:2:1: error: unterminated call to macro 'f'"),
    ("#define A + ## -\nA", "t.cl:2:1: error: pasting formed '+-'"),
    ("#define A 1\n#define A 2", "t.cl:2:9: warning: 'A' macro redefined"),
    ("#line 9 \"u.cl\"\n#warning here", "u.cl:9:2: warning: here"),
];

#[test]
fn faults_name_their_place() {
    for (source, expected) in FAULTS {
        let (_, log) = tokens(source.as_bytes(), &[]);
        assert!(log.starts_with(expected), "{source}\n{log}");
    }
}
