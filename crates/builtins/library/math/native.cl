// The native_ and half_ functions. Both kinds are accurate to 1e-6; native_ ones give up on extreme
// arguments where that saves work, and half_ ones are the ordinary functions.

#define T float

// Scales in one step, so a result that is nearly subnormal is zero and one over 2^127.5 is infinite.
#define NATIVE_EXPONENTIAL(name, log2_of_base, log_of_2)                         \
    ANY_WIDTH float native_##name(float x) {                                     \
        x = AT_MOST(x, (EXPONENT_BIAS + 1) * log_of_2);                          \
        x = AT_LEAST(x, -EXPONENT_BIAS * log_of_2);                              \
        float rounded = FMA(x, log2_of_base, ROUNDER + EXPONENT_BIAS);           \
        float r = FMA(rounded - (ROUNDER + EXPONENT_BIAS), -log_of_2, x);        \
        return FMA(r, name##_polynomial(r), 1) * POWER_OF_TWO(TO_BITS(rounded)); \
    }

NATIVE_EXPONENTIAL(exp, LOG2_E, LN_2)
NATIVE_EXPONENTIAL(exp2, 1.0f, 1.0f)

// Past LARGEST_SIMPLE_ANGLE the results lose accuracy, but stay between -1 and 1.
static float2 native_sin_cos(float x) {
    float2 reduced = reduce_angle(x);
    return sin_cos_in_quadrant(limit_magnitude(reduced.x, 1.0f), as_uint(reduced.y));
}

ANY_WIDTH float native_sin(float x) { return native_sin_cos(x).x; }
ANY_WIDTH float native_cos(float x) { return native_sin_cos(x).y; }

ANY_WIDTH float native_tan(float x) {
    float2 both = native_sin_cos(x);
    return both.x / both.y;
}

ANY_WIDTH float half_exp(float x) { return exp(x); }
ANY_WIDTH float half_exp2(float x) { return exp2(x); }
ANY_WIDTH float half_sin(float x) { return sin(x); }
ANY_WIDTH float half_cos(float x) { return cos(x); }
ANY_WIDTH float half_tan(float x) { return tan(x); }

// A GPU's own are too rough near one to serve as half_ functions too.
#define APART(name, parameters, arguments)                               \
    ANY_WIDTH float native_##name parameters { return name arguments; } \
    ANY_WIDTH float half_##name parameters { return name arguments; }

APART(log, (float x), (x))
APART(log2, (float x), (x))
APART(log10, (float x), (x))
APART(powr, (float x, float y), (x, y))

#define NATIVE_AND_HALF(name) ANY_WIDTH SPELLED("native_" #name " half_" #name) float native_##name

NATIVE_AND_HALF(exp10)(float x) { return exp10(x); }
NATIVE_AND_HALF(sqrt)(float x) { return SQRT(x); }
NATIVE_AND_HALF(rsqrt)(float x) { return 1 / SQRT(x); }
NATIVE_AND_HALF(recip)(float x) { return 1 / x; }
NATIVE_AND_HALF(divide)(float x, float y) { return x / y; }

#undef T
