//! Each file under `facts/` defines `test`, which returns the line of its first false `FACT`.

use adamant_sema::{MacroOption, NoIncludes, NoLibrary, Version};

use crate::{build_with, clean, options, run};

/// `V(x)` is `x` itself on one run, so that the facts are folded, and is opaque on the other.
const VALUES: [&str; 2] =
    ["V(...)=(__VA_ARGS__)", "V(...)=({ volatile __auto_type opaque = (__VA_ARGS__); opaque; })"];

fn check(source: &str, version: Version) {
    for value in VALUES {
        let mut options = options(version);
        let macros = [
            "FACT(...)=if (!(__VA_ARGS__)) return __LINE__",
            "IS(type, ...)=FACT(__builtin_types_compatible_p(type, __typeof__(__VA_ARGS__)))",
            value,
        ];
        options.macros = macros.map(|text| MacroOption::Define(text.into())).into();
        let line = run(&clean(build_with(source, &options, &NoIncludes, &NoLibrary)));
        assert!(
            line == 0,
            "with {value}, line {line} is false: {}",
            source.lines().nth(line as usize - 1).unwrap()
        );
    }
}

macro_rules! files {
    ($($name:ident $version:ident,)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("facts/", stringify!($name), ".cl")), Version::$version);
        }
    )*};
}

files! {
    arithmetic V1_2,
    control V1_2,
    extensions V1_2,
    generic V2_0,
    initializers V1_2,
    records V1_2,
    vectors V1_2,
}
