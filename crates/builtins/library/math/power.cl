// Powers and roots.

// log(a) as a sum with enough extra digits to be multiplied up to EXP_LIMIT, for a positive finite a.
// It uses log(1 + f) = 2 atanh(t / 2) = t + t^3 / 12 + ..., where t = f / (1 + f / 2).
static PAIR log_extended(T a) {
    PAIR parts = split(a);
    T f = parts.x, k = parts.y;
    T inverse = 1 / FMA(f, 0.5f, 1);
    T t = f * inverse, square = t * t, cube = t * square;
    T t_error = FMA(t, -0.5f * f, f - t) * inverse;
    T low = FMA(cube, atanh_polynomial(square), FMA(t_error, 0.25f * square, t_error));
#if DIGITS > DIGITS_OF(float)
    // The range of double magnifies errors eight times more, so the cubic term is kept exactly too.
    T twelfth = 1.0 / 12;
    T cube_error = FMA(t, FMA(t, t, -square), FMA(t, square, -cube));
    T series = FMA(cube, twelfth, t);
    low = FMA(cube_error, twelfth, low) + FMA(cube, twelfth, t - series);
#else
    T series = t;
#endif
    T high = FMA(k, LN_2_HIGH, series);
    return (PAIR)(high, FMA(k, LN_2_LOW, low) + (FMA(k, LN_2_HIGH, -high) + series));
}

// a^y for a >= 0, given log_extended(a). Zero or infinity to the power zero is NaN.
static T power_from_log(T a, PAIR logarithm, T y) {
    T high = a == 0 ? -INF : a < INF ? logarithm.x : a;
    // Any larger y overflows or underflows just as this does, unless a is one.
    y = limit_magnitude(y, WHOLE * 0x1p16f);
    T small = y * logarithm.y;
    T product = FMA(y, high, small);
    T error = ABS(product) < EXP_LIMIT ? FMA(y, high, -product) + small : 0;
    PAIR power = exp_unscaled(limit_magnitude(product, EXP_LIMIT), error);
    return scale(power.x, TO_BITS(power.y));
}

ANY_WIDTH T pow(T x, T y) {
    T a = ABS(x), halved = 0.5f * y;
    T result = power_from_log(a, log_extended(a), y);
    bool is_whole = RINT(y) == y;
    result = is_whole && RINT(halved) != halved ? TIMES_SIGN(result, x) : result;
    result = !is_whole && x < 0 && a < INF ? NOT_A_NUMBER : result;
    result = x == 1 || y == 0 ? 1 : result;
    // Programs often write squares this way, and a constant 2 then leaves only the product.
    return y == 2 ? x * x : result;
}

ANY_WIDTH T powr(T x, T y) {
    T a = ABS(x);
    T result = power_from_log(a, log_extended(a), y);
    return x < 0 || (x == 1 && ABS(y) == INF) ? NOT_A_NUMBER : result;
}

// |x|^(y (1 + y_error)), with the sign of x if n is odd.
static T signed_power(T x, int n, T y, T y_error) {
    T a = ABS(x);
    PAIR logarithm = log_extended(a);
    logarithm.y = FMA(logarithm.x, y_error, logarithm.y);
    T magnitude = power_from_log(a, logarithm, y);
    return (n & 1) != 0 ? TIMES_SIGN(magnitude, x) : magnitude;
}

ANY_WIDTH T pown(T x, int n) {
    T y = (T)n;
    T lost = ((T)(n & ~255) - y) + (T)(n & 255);
    T result = signed_power(x, n, y, lost / y);
    return n == 0 ? 1 : n == 2 ? x * x : result;
}

ANY_WIDTH T rootn(T x, int n) {
    T y = 1 / (T)n;
    T result = signed_power(x, n, y, FMA(-y, n, 1));
    return n == 0 || (x < 0 && (n & 1) == 0) ? NOT_A_NUMBER : result;
}

ANY_WIDTH T rsqrt(T x) { return 1 / SQRT(x); }

// A third of the exponent, and a polynomial estimate that one step of Halley's method refines.
ANY_WIDTH T cbrt(T x) {
    T a = ABS(x);
    PAIR parts = split(a);
    T rounder = ROUNDER + EXPONENT_BIAS;
    T rounded = FMA(parts.y, (T)1 / 3, rounder);
    T left_over = FMA(rounded - rounder, -3, parts.y);
    T cube = (1 + parts.x) * (left_over > 0 ? 2 : left_over < 0 ? 0.5f : 1);
    T root = cbrt_polynomial(parts.x) * (left_over > 0 ? CBRT_2 : left_over < 0 ? CBRT_HALF : 1);
    T excess = FMA(root * root, root, -cube);
    root = FMA(-root, excess / FMA(2, excess, 3 * cube), root) * POWER_OF_TWO(TO_BITS(rounded));
    return a > 0 && a < INF ? TIMES_SIGN(root, x) : x;
}

// A sum of squares between these has lost no digits. Otherwise the terms are scaled by RESCALE.
#define LEAST_SAFE_SQUARE (LEAST_NORMAL / EPSILON)
#define RESCALE BY_PRECISION(0x1p100f, 0x1p600)

// The factor that makes a sum of squares safe, and its inverse.
static PAIR rescaling(T sum) {
    return (PAIR)(sum < LEAST_SAFE_SQUARE ? RESCALE : sum == INF ? 1 / RESCALE : 1,
                  sum < LEAST_SAFE_SQUARE ? 1 / RESCALE : sum == INF ? RESCALE : 1);
}

ANY_WIDTH T hypot(T x, T y) {
    PAIR factor = rescaling(FMA(x, x, y * y));
    T a = x * factor.x, b = y * factor.x;
    return ABS(x) == INF || ABS(y) == INF ? INF : SQRT(FMA(a, a, b * b)) * factor.y;
}
