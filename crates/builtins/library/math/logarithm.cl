// Logarithms and the inverse hyperbolic functions.

// Writes a positive normal x as 2^(k - shift) (1 + f), with 1 + f between sqrt(1/2) and sqrt(2), and
// gives (f, k). Both are finite whatever x is.
static PAIR split_normal(T x, T shift) {
    UNSIGNED bits = TO_BITS(x) + (TO_BITS(1) - TO_BITS(SQRT_HALF));
    T mantissa = FROM_BITS((bits & FRACTION_MASK) + TO_BITS(SQRT_HALF));
    T biased = FROM_BITS(bits >> FRACTION_BITS | TO_BITS(WHOLE));
    return (PAIR)(mantissa - 1, biased - (WHOLE + EXPONENT_BIAS - shift));
}

static PAIR split(T x) {
    bool is_subnormal = x < LEAST_NORMAL;
    return split_normal(is_subnormal ? x * WHOLE : x, is_subnormal ? (T)-FRACTION_BITS : (T)0);
}

// The logarithm of x, given what it is if x is positive and finite.
static T log_edges(T x, T ordinary) {
    T of_positive = x < INF ? ordinary : x;
    return x > 0 ? of_positive : x == 0 ? -INF : NOT_A_NUMBER;
}

ANY_WIDTH T log(T x) {
    PAIR parts = split(x);
    T f = parts.x;
    return log_edges(x, FMA(parts.y, LN_2, FMA(f * f, log_polynomial(f), f)));
}

ANY_WIDTH T log2(T x) {
    PAIR parts = split(x);
    return log_edges(x, FMA(parts.x, log2_polynomial(parts.x), parts.y));
}

ANY_WIDTH T log10(T x) {
    PAIR parts = split(x);
    T f = parts.x, k = parts.y;
    return log_edges(x, FMA(k, LOG10_2_HIGH, FMA(f, log10_polynomial(f), k * LOG10_2_LOW)));
}

// log(2^doublings (1 + x)). The rounding error of 1 + x enters through the derivative.
static T log1p_doubled(T x, T doublings) {
    T sum = 1 + x;
    PAIR parts = split_normal(sum, doublings);
    T f = parts.x, k = parts.y;
    T small = FMA(k, LN_2_LOW, (x - (sum - 1)) / sum);
    return log_edges(sum, FMA(k, LN_2_HIGH, f) + FMA(f * f, log_polynomial(f), small));
}

ANY_WIDTH T log1p(T x) {
    T result = log1p_doubled(x, (T)0);
    return x == 0 ? x : result;
}

// From WHOLE up, asinh(x) and acosh(x) are both log(2 x), and x^2 might overflow.
ANY_WIDTH T asinh(T x) {
    T a = ABS(x);
    T excess = FMA(a, a / (1 + SQRT(FMA(a, a, 1))), a);
    T magnitude = log1p_doubled(a < WHOLE ? excess : a - 1, a < WHOLE ? (T)0 : (T)1);
    return TIMES_SIGN(magnitude, x);
}

ANY_WIDTH T acosh(T x) {
    T less_one = x - 1;
    T excess = less_one + SQRT(FMA(x, x, -1));
    T result = log1p_doubled(x < WHOLE ? excess : less_one, x < WHOLE ? (T)0 : (T)1);
    return x < 1 ? NOT_A_NUMBER : result;
}

ANY_WIDTH T atanh(T x) {
    T a = ABS(x);
    T magnitude = 0.5f * log1p_doubled(2 * a / (1 - a), (T)0);
    return TIMES_SIGN(magnitude, x);
}
