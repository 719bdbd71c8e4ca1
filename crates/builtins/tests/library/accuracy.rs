//! Seeded samples of each mathematical function, against the specification's bounds.

use std::f64::consts::PI;

use adamant_interpreter::Sandbox;
use half::f16;
use libm::{erf, erfc, exp10, fmod, lgamma, remainder, tgamma};

const SAMPLES: usize = 200;

/// An expression in `x` and `y`, its exact value, and the ulps allowed to half and to the others.
type Case = (&'static str, fn(f64, f64) -> f64, f64, f64);

const CASES: &[Case] = &[
    ("acos(x)", |x, _| x.acos(), 2., 4.),
    ("acosh(x)", |x, _| if x < 1. { f64::NAN } else { libm::acosh(x) }, 2., 4.),
    ("acospi(x)", |x, _| x.acos() / PI, 2., 5.),
    ("asin(x)", |x, _| x.asin(), 2., 4.),
    ("asinh(x)", |x, _| libm::asinh(x), 2., 4.),
    ("asinpi(x)", |x, _| x.asin() / PI, 2., 5.),
    // OpenCL allows 5, but pyopencl's tests do not.
    ("atan(x)", |x, _| x.atan(), 2., 2.),
    ("atan2(x, y)", f64::atan2, 2., 6.),
    ("atan2pi(x, y)", |x, y| x.atan2(y) / PI, 2., 6.),
    ("atanh(x)", |x, _| libm::atanh(x), 2., 5.),
    ("atanpi(x)", |x, _| x.atan() / PI, 2., 5.),
    ("cbrt(x)", |x, _| x.cbrt(), 2., 2.),
    ("cos(x)", |x, _| x.cos(), 2., 4.),
    ("cosh(x)", |x, _| x.cosh(), 2., 4.),
    ("cospi(x)", |x, _| sinpi(0.5 - remainder(x, 2.).abs()), 2., 4.),
    ("erf(x)", |x, _| erf(x), 4., 16.),
    ("erfc(x)", |x, _| erfc(x), 4., 16.),
    ("exp(x)", |x, _| x.exp(), 2., 3.),
    ("exp10(x)", |x, _| exp10(x), 2., 3.),
    ("exp2(x)", |x, _| x.exp2(), 2., 3.),
    ("expm1(x)", |x, _| x.exp_m1(), 2., 3.),
    ("fmod(x, y)", fmod, 0., 0.),
    ("hypot(x, y)", f64::hypot, 2., 4.),
    ("lgamma(fabs(x))", |x, _| lgamma(x.abs()), 4., 16.),
    ("log(x)", |x, _| x.ln(), 2., 3.),
    ("log10(x)", |x, _| x.log10(), 2., 3.),
    ("log1p(x)", |x, _| x.ln_1p(), 2., 2.),
    ("log2(x)", |x, _| x.log2(), 2., 3.),
    ("pow(x, y)", f64::powf, 4., 16.),
    ("pown(x, (int)y)", |x, y| x.powf((y as i32).into()), 4., 16.),
    ("remainder(x, y)", remainder, 0., 0.),
    ("rootn(x, 3)", |x, _| x.cbrt(), 4., 16.),
    ("round(x)", |x, _| x.round(), 0., 0.),
    ("rsqrt(x)", |x, _| 1. / x.sqrt(), 1., 2.),
    ("sin(x)", |x, _| x.sin(), 2., 4.),
    ("sinh(x)", |x, _| x.sinh(), 2., 4.),
    ("sinpi(x)", |x, _| sinpi(x), 2., 4.),
    ("tan(x)", |x, _| x.tan(), 2., 5.),
    ("tanh(x)", |x, _| x.tanh(), 2., 5.),
    ("tgamma(x)", |x, _| tgamma(x), 4., 16.),
];

fn sinpi(x: f64) -> f64 {
    let turn = remainder(x, 2.);
    (PI * if turn.abs() > 0.5 { turn.signum() - turn } else { turn }).sin()
}

struct Format {
    name: &'static str,
    digits: i32,
    greatest_exponent: i32,
    round: fn(f64) -> f64,
    /// What the reference's own error may add, in ulps.
    slack: f64,
}

const HALF: Format = Format {
    name: "half",
    digits: 11,
    greatest_exponent: 15,
    round: |x| f16::from_f64(x).to_f64(),
    slack: 0.,
};
const FLOAT: Format = Format {
    name: "float",
    digits: 24,
    greatest_exponent: 127,
    round: |x| x as f32 as f64,
    slack: 0.,
};
const DOUBLE: Format =
    Format { name: "double", digits: 53, greatest_exponent: 1023, round: |x| x, slack: 1. };

impl Format {
    /// Mostly numbers of moderate size or near one, where functions change their method.
    fn sample(&self, random: &mut fastrand::Rng) -> f64 {
        let unit = random.f64() * 2. - 1.;
        let exponent = self.greatest_exponent;
        (self.round)(match random.u8(..5) {
            0 => libm::ldexp(unit, random.i32(-exponent - self.digits..=exponent + 1)),
            1 => unit * f64::from(exponent),
            2 => 1. + libm::ldexp(unit, -random.i32(0..self.digits)),
            3 => unit * 8.,
            _ => unit,
        })
    }

    fn ulps(&self, got: f64, exact: f64) -> f64 {
        if got == (self.round)(exact) || (got.is_nan() && exact.is_nan()) {
            return 0.;
        }
        let exponent = libm::ilogb(exact).clamp(1 - self.greatest_exponent, self.greatest_exponent);
        libm::ldexp((got - exact).abs(), self.digits - 1 - exponent)
    }

    /// Calls `judge` with the operands and the result of each sample.
    fn sweep(&self, expression: &str, mut judge: impl FnMut(f64, f64, f64)) {
        let module = crate::build(&format!(
            "double probe(double a, double b) {{ {} x = a, y = b; return {expression}; }}",
            self.name
        ));
        let mut sandbox = Sandbox::new(&module);
        let probe = sandbox.function("probe");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..SAMPLES {
            let (x, y) = (self.sample(&mut random), self.sample(&mut random));
            let results = sandbox.call(probe, &[x.to_bits(), y.to_bits()]).unwrap();
            judge(x, y, f64::from_bits(results[0]));
        }
    }

    fn check(&self) {
        for &(expression, exact, half_bound, bound) in CASES {
            let bound = if self.name == HALF.name { half_bound } else { bound };
            let allowed = if bound == 0. { 0. } else { bound + self.slack };
            self.sweep(expression, |x, y, got| {
                let error = self.ulps(got, exact(x, y));
                assert!(error <= allowed, "{expression} is {error} ulps out at {x:e}, {y:e}");
            });
        }
    }
}

#[test]
fn half_functions_are_within_their_bounds() {
    HALF.check();
}

#[test]
fn float_functions_are_within_their_bounds() {
    FLOAT.check();
}

#[test]
fn double_functions_are_within_their_bounds() {
    DOUBLE.check();
}

#[test]
fn native_functions_are_within_a_millionth() {
    let is_native = |name| ["sin", "cos", "tan", "exp", "exp2", "exp10", "log"].contains(&name);
    let cases = CASES.iter().filter(|case| is_native(case.0.trim_end_matches("(x)")));
    for &(expression, exact, ..) in cases {
        FLOAT.sweep(&format!("native_{expression}"), |x, y, got| {
            let exact = exact(x, y);
            if x.abs() < 1e5 && (1e-37..1e38).contains(&exact.abs()) {
                assert!((got / exact - 1.).abs() < 1e-6, "native_{expression} is {got} at {x:e}");
            }
        });
    }
}
