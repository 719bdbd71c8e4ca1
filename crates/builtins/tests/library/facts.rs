//! Kernels that assert on themselves, a line for each fact.

use adamant_interpreter::{Geometry, Sandbox};

fn check(source: &str, geometry: Geometry) {
    let module = crate::build(source);
    let mut sandbox = Sandbox::new(&module);
    for kernel in &module.kernels {
        let (failed, scratch) = (sandbox.buffer(&[0; 1024]), sandbox.buffer(&[0; 4096]));
        sandbox.run(&kernel.name, &[failed, scratch], geometry).unwrap();
        let marks = sandbox.bytes(failed).iter().enumerate();
        let lines: Vec<_> = marks.filter(|(_, mark)| **mark != 0).map(|(line, _)| line).collect();
        assert!(lines.is_empty(), "`{}` fails on lines {lines:?}", kernel.name);
    }
}

fn check_once(source: &str) {
    check(source, Geometry::new(&[1], &[1]));
}

#[test]
fn mathematical_edge_cases() {
    for ty in ["half", "float", "double"] {
        check_once(&format!("#define T {ty}\n#line 1\n{}", include_str!("facts/math.cl")));
    }
}

#[test]
fn integers_and_conversions() {
    check_once(include_str!("facts/integer.cl"));
}

#[test]
fn vectors_and_memory() {
    check_once(include_str!("facts/vector.cl"));
}

#[test]
fn groups_of_awkward_sizes() {
    for local_size in [[1, 1], [7, 3], [20, 15]] {
        check(include_str!("facts/group.cl"), Geometry::new(&local_size, &local_size));
    }
}
