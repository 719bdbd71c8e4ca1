use strum::IntoEnumIterator;

use super::*;
use crate::random::Random;

/// Every key and word of version 1, which must stay readable.
const EVERYTHING: &str = r#"/* adamant case 1
about = """
Two lines, with a *\u002f
and a "quote\\"""
options = "-D N=4"
requires = ["images"]
expect_build_error = ["first", "second"]
expect_output = "hello\n"

[headers]
"sub/a.h" = "/\u002a note *\u002f\r\n#define A 1\n"

[memory.a]
type = "float3"
size = [2, 1]
access = "read_only"
data = "1.5, -0.0, inf, nan, 0x7fc00001 1e-45*3"

[memory.b]
type = "ulong"
size = 64
data = "range 18446744073709551615 2"
expect = "repeat 1 _*2"
ulp = 1
absolute = 0.5
relative = 1e-6

[memory.c]
type = "char"
size = 4
within = "b"
offset = 128
expect = "hex 0001 feff"

[memory.d]
image = "2d_array"
order = "bgra"
type = "unorm_int8"
size = [2, 2, 3]
data = "random 7 1 9"

[[launch]]
kernel = "k"
global = [8, 2]
local = [4, 1]
offset = [0, 5]
args = ["a", "a", "null", "local 64", "int2 -1 0xff", "hex 01ff", "sampler normalized repeat linear"]

[[launch]]
kernel = "k"
global = 1
*/
kernel void k() {}
"#;

fn read(text: &str) -> Case {
    Case::read(text.as_bytes()).unwrap()
}

fn cells(scalar: Scalar, text: &str, count: usize) -> Vec<String> {
    let data = Data::parse(text, scalar, count as u64).unwrap();
    data.cells(scalar).take(count).map(|cell| scalar.show(cell.unwrap())).collect()
}

#[test]
fn what_is_written_reads_the_same() {
    let case = read(EVERYTHING);
    assert_eq!(case.headers["sub/a.h"], "/* note */\r\n#define A 1\n");
    assert_eq!(case.launches[0].args[4].to_string(), "int2 -1 255");
    assert_eq!(case.source, "kernel void k() {}\n");
    let text = case.to_text();
    assert_eq!((text.matches("/*").count(), text.matches("*/").count()), (1, 1));
    assert_eq!(read(&text), case);
}

#[test]
fn a_bom_crlf_and_latin_1_change_nothing() {
    let mut bytes = format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n")).into_bytes();
    bytes.extend(b"// \xe9");
    let (case, lines) = Case::read_with_lines(&bytes).unwrap();
    assert_eq!(lines, EVERYTHING.lines().count() - 1);
    assert_eq!(Case { source: "kernel void k() {}\n".into(), ..case }, read(EVERYTHING));
}

#[test]
fn a_bare_kernel_is_only_source() {
    let source = "/* A kernel. */ kernel void k() {}";
    assert_eq!(read(source), Case { source: source.into(), ..Case::default() });
}

#[test]
fn every_bit_pattern_survives() {
    let mut random = Random::new(1);
    for scalar in Scalar::iter() {
        let tops = (0..=u64::from(u16::MAX)).map(|top| (top << 48) >> (64 - scalar.bits()));
        let others: Vec<_> = (0..2000).map(|_| random.bits() & scalar.ones()).collect();
        for bits in tops.step_by(if scalar == Scalar::Half { 1 } else { 8 }).chain(others) {
            assert_eq!(scalar.parse(&scalar.show(bits)), Ok(bits), "{scalar} {bits:#x}");
        }
    }
}

/// The first is the published output of SplitMix64 for this seed; the rest follow from the manual.
#[test]
fn generators_never_change() {
    let published = ["6457827717110365317", "3203168211198807973", "9817491932198370423"];
    assert_eq!(cells(Scalar::ULong, "random 1234567", 3), published);
    assert_eq!(cells(Scalar::Int, "random 1234567 -10 9", 3), ["-3", "-7", "0"]);
    assert_eq!(cells(Scalar::Float, "random 1234567", 1), ["0.35007954"]);
    assert_eq!(cells(Scalar::Char, "range 126 1", 3), ["126", "127", "-128"]);
    assert_eq!(cells(Scalar::Half, "range 1 -0.25", 3), ["1.0", "0.75", "0.5"]);
    assert_eq!(cells(Scalar::UShort, "repeat 1*2 7", 4), ["1", "1", "7", "1"]);
    assert_eq!(cells(Scalar::UShort, "hex 0100 0001", 2), ["1", "256"]);
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (good, bad, message) in [
        ("case 1", "case 2", "use a newer Adamant"),
        ("case 1", "case", "the first line must be"),
        ("requires", "needs", "unknown field `needs`"),
        ("access = ", "acess = ", "unknown field `acess`"),
        ("\"float3\"", "\"float5\"", "unknown type `float5`"),
        ("\"bgra\"", "\"bgr\"", "expected one of r, a, rg"),
        ("1e-45*3", "1e-45*2", "7 values are given, but the object holds 8"),
        ("1e-45*3", "_*3", "only in `expect`"),
        ("size = 64", "size = 9000000000000000000", "from 1 byte to 16 GiB"),
        ("size = 64", "size = -1", "expected a whole number"),
        ("[2, 2, 3]", "[2, 2]", "has 3 sizes"),
        ("7 1 9", "7 9 1", "lower bound"),
        ("within = \"b\"", "within = \"a\"", "ends at byte 132"),
        ("within = \"b\"", "within = \"c\"", "memory of its own"),
        ("local = [4, 1]", "local = 4", "as many numbers"),
        ("\"null\"", "\"e\"", "no `[memory.e]`"),
        ("int2 -1", "uint2 -1", "`-1` is not a value of type uint"),
        ("sub/a.h", "../a.h", "relative"),
        ("0001 feff", "0001 fef", "two hexadecimal digits"),
    ] {
        let line = EVERYTHING.lines().position(|line| line.contains(good)).unwrap() + 1;
        let error = Case::read(EVERYTHING.replacen(good, bad, 1).as_bytes()).unwrap_err();
        assert!(error.line == line && error.message.contains(message), "{bad}: {error}");
    }
}

#[test]
fn damage_never_panics_and_what_is_accepted_can_be_written() {
    let mut random = Random::new(2);
    for _ in 0..2000 {
        let mut bytes = EVERYTHING.as_bytes().to_vec();
        let [to, from] = [(); 2].map(|()| random.up_to(bytes.len() as u64 - 1) as usize);
        bytes[to] = if to % 4 == 0 { from as u8 } else { bytes[from] };
        if let Ok(case) = Case::read(&bytes) {
            assert_eq!(read(&case.to_text()), case);
        }
    }
}
