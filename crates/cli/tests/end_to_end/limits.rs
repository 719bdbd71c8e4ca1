//! Kernels for which the baseline's compiler would take more than linear time.

use crate::support::{Finish, Scratch};

/// A case whose kernel adds `count` to each cell, in so many steps.
fn case(
    count: u32,
    before: fn(u32) -> String,
    step: fn(u32) -> String,
    after: fn(u32) -> String,
) -> String {
    let [before, steps, after] =
        [before, step, after].map(|text| (0..count).map(text).collect::<String>());
    format!(
        "/* adamant case 1\n[memory.p]\ntype = 'int'\nsize = 2\nexpect = 'repeat {count}'\n\
         [[launch]]\nkernel = 'k'\nglobal = 2\nlocal = 2\nargs = ['p', 'int 1']\n*/\n\
         kernel void k(global int *p, int one) {{ int x = 0;\n{before}{steps}{after}\
         p[get_global_id(0)] = x; }}"
    )
}

#[test]
fn they_are_interpreted_or_on_a_forced_tier_refused_by_line() {
    let none = |_| String::new();
    let barriers = case(1500, none, |n| format!("if (one == {n}) barrier(1); x++;\n"), none);
    let variables = case(
        3000,
        |n| format!("int v{n} = 1;\n"),
        |n| format!("if (one > {n}) {{ v{n} = one; goto end; }}\n"),
        |n| format!("{} x += v{n};\n", if n == 0 { "end:" } else { "" }),
    );
    let scratch = Scratch::new();
    for text in [barriers, variables] {
        scratch.write("case.cl", text);
        let mut usual = scratch.adamant(&["run", "case.cl"]);
        usual.env("ADAMANT_LOG", "1").env("ADAMANT_WORKER", scratch.path("absent"));
        usual.exits(0).says("interpreted for now").says("passed");
        let forced = scratch.adamant(&["run", "case.cl", "--platform", "baseline"]).exits(1);
        forced.says("too intricate for the baseline (at <source>:12:");
    }
}
