// The error and gamma functions.

// erfc(a) for a >= 1/2. The rounding error of a^2 is kept, since the exponential magnifies it.
static T erfc_tail(T a) {
    a = AT_MOST(a, BY_PRECISION(10.25f, 27.5));
    T inverse = 1 / (a + 3), square = a * a;
    PAIR decay = exp_unscaled(-square, FMA(-a, a, square));
    return scale(erfc_polynomial((a - 3) * inverse) * inverse * decay.x, TO_BITS(decay.y));
}

ANY_WIDTH T erf(T x) {
    T near = x * erf_polynomial(x * x), far = 1 - erfc_tail(ABS(x));
    return ABS(x) < 1 ? near : TIMES_SIGN(far, x);
}

ANY_WIDTH T erfc(T x) {
    T near = FMA(-x, erf_polynomial(x * x), 1), tail = erfc_tail(ABS(x));
    return ABS(x) < 0.5f ? near : x < 0 ? 2 - tail : tail;
}

// What log(gamma(w)) exceeds (w - 1/2) log(w) - w by, given 1 / w for w >= 2.
static T stirling_excess(T inverse) {
    return FMA(inverse, stirling_polynomial(inverse), LN_SQRT_2PI);
}

// log(gamma(a + 2)) as a sum whose second term is tiny.
static PAIR log_gamma_extended(T a) {
    T w = a + 2, inverse = 1 / w;
    T w_error = a > 2 ? 2 - (w - a) : a - (w - 2);
    PAIR logarithm = log_extended(w);
    T factor = w - 0.5f;
    T product = factor * logarithm.x, difference = product - w;
    T small = FMA(factor, logarithm.x, -product) + ((product - difference) - w);
    // The slope of log(gamma) is about log(w) - 1 / 2w.
    small = FMA(w_error, FMA(inverse, -0.5f, logarithm.x), FMA(factor, logarithm.y, small));
    small += stirling_excess(inverse);
    T sum = difference + small;
    return (PAIR)(sum, (difference - sum) + small);
}

// gamma(a) = gamma(a + 2) / (a (a + 1)), and gamma(-a) = pi (a + 1) / (sinpi(-a) gamma(a + 2)).
ANY_WIDTH T tgamma(T x) {
    T a = AT_MOST(ABS(x), BY_PRECISION(48, 200));
    PAIR logarithm = log_gamma_extended(a);
    PAIR power = exp_unscaled(TIMES_SIGN(logarithm.x, x), TIMES_SIGN(logarithm.y, x));
    T sine = sinpi(x);
    T factor = (x < 0 ? FMA(a, PI, PI) : 1) / (x < 0 ? sine : FMA(a, a, a));
    T result = scale(power.x * factor, TO_BITS(power.y));
    result = x < 0 && RINT(x) == x ? NOT_A_NUMBER : result;
    return a < EPSILON / 4 ? 1 / x : result;
}

// Below 3.5 the recurrence leads to within a half of 2, where a polynomial keeps the zeros at 1 and
// 2 accurate. Above, Stirling's formula.
static T log_gamma_positive(T a) {
    T nearest = RINT(a), offset = a - nearest;
    T steps = nearest == 0 ? FMA(a, a, a) : nearest == 2 ? 1 : nearest == 3 ? a - 1 : a;
    T logarithm = log(steps);
    T near = FMA(offset, lgamma_polynomial(offset), nearest < 2 ? -logarithm : logarithm);
    T far = FMA(a - 0.5f, logarithm - 1, stirling_excess(1 / a) - 0.5f);
    return nearest < 4 ? near : far;
}

ANY_WIDTH T lgamma_r(T x, int *sign) {
    T a = ABS(x), sine = sinpi(x);
    T positive = log_gamma_positive(a);
    T reflected = -log(ABS(sine) * a * INVERSE_PI) - positive;
    bool is_pole = x <= 0 && RINT(x) == x;
    *sign = is_pole || x != x ? 0 : x < 0 && sine < 0 ? -1 : 1;
    return is_pole ? INF : x < -EPSILON ? reflected : positive;
}

ANY_WIDTH T lgamma(T x) {
    int sign;
    return lgamma_r(x, &sign);
}
