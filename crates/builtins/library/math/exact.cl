// Functions whose results are exact or rounded once.

ANY_WIDTH T fabs(T x) { return ABS(x); }
ANY_WIDTH T floor(T x) { return __adamant_floor(x); }
ANY_WIDTH T ceil(T x) { return __adamant_ceil(x); }
ANY_WIDTH T trunc(T x) { return __adamant_trunc(x); }
ANY_WIDTH T rint(T x) { return RINT(x); }
ANY_WIDTH T sqrt(T x) { return SQRT(x); }
ANY_WIDTH T fma(T a, T b, T c) { return FMA(a, b, c); }
ANY_WIDTH T mad(T a, T b, T c) { return FMA(a, b, c); }
ANY_WIDTH T fdim(T x, T y) { return x <= y ? 0 : x - y; }

// Adding a full half would round the number just below one half up to one.
ANY_WIDTH T round(T x) { return __adamant_trunc(x + TIMES_SIGN(0.5f - EPSILON / 4, x)); }

// The NaN test is on y, which is the more often constant.
ANY_WIDTH T fmin(T x, T y) { return y != y ? x : x < y ? x : y; }
ANY_WIDTH T fmax(T x, T y) { return y != y ? x : x > y ? x : y; }

ANY_WIDTH T minmag(T x, T y) {
    T least = fmin(x, y);
    return ABS(x) < ABS(y) ? x : ABS(y) < ABS(x) ? y : least;
}

ANY_WIDTH T maxmag(T x, T y) {
    T greatest = fmax(x, y);
    return ABS(x) > ABS(y) ? x : ABS(y) > ABS(x) ? y : greatest;
}

ANY_WIDTH T modf(T x, T *whole) {
    T truncated = __adamant_trunc(x);
    *whole = truncated;
    return copysign(ABS(x) == INF ? 0 : x - truncated, x);
}

// x * 2^(biased - 2 * EXPONENT_BIAS), in two steps so as to reach subnormals and infinity.
static T scale(T x, UNSIGNED biased) {
    UNSIGNED first = biased >> 1;
    return x * POWER_OF_TWO(first) * POWER_OF_TWO(biased - first);
}

ANY_WIDTH T frexp(T x, int *exponent) {
    bool is_subnormal = ABS(x) < LEAST_NORMAL;
    bool is_ordinary = x != 0 && ABS(x) < INF;
    UNSIGNED bits = TO_BITS(x * (is_subnormal ? WHOLE : 1));
    int field = (int)((bits & INFINITY_BITS) >> FRACTION_BITS);
    int bias = is_subnormal ? EXPONENT_BIAS - 1 + FRACTION_BITS : EXPONENT_BIAS - 1;
    *exponent = is_ordinary ? field - bias : 0;
    return is_ordinary ? FROM_BITS((bits & ~INFINITY_BITS) | TO_BITS(0.5f)) : x;
}

ANY_WIDTH T ldexp(T x, int n) {
    int exponent;
    T fraction = frexp(x, &exponent);
    int reach = 4 * EXPONENT_BIAS, limit = EXPONENT_BIAS + 2 * DIGITS;
    exponent += __adamant_max(__adamant_min(n, reach), -reach);
    exponent = __adamant_max(__adamant_min(exponent, limit), -limit);
    return scale(fraction, (UNSIGNED)(uint)(exponent + 2 * EXPONENT_BIAS));
}

ANY_WIDTH int ilogb(T x) {
    int exponent;
    frexp(x, &exponent);
    return x == 0 ? FP_ILOGB0 : x != x ? FP_ILOGBNAN : ABS(x) == INF ? INT_MAX : exponent - 1;
}

ANY_WIDTH T logb(T x) {
    int exponent;
    frexp(x, &exponent);
    return x == 0 ? -INF : ABS(x) < INF ? (T)(exponent - 1) : ABS(x);
}

// The remainder and quotient of a / b, for positive operands and a quotient under WHOLE / 2.
static PAIR divide_short(T a, T b) {
    T quotient = __adamant_trunc(a / b);
    T rest = a < b ? a : FMA(-quotient, b, a);
    return (PAIR)(rest < 0 ? rest + b : rest, rest < 0 ? quotient - 1 : quotient);
}

// Takes multiples of 128 b from a until the quotient is short. remquo needs its low seven bits.
RARE T shorten_dividend(T a, T b) {
    if (a == INF || b == 0)
        return NOT_A_NUMBER;
    while (a >= b * (WHOLE / 2)) {
        int shift = __adamant_max(ilogb(a) - ilogb(b) - (FRACTION_BITS - 3), 7);
        a = divide_short(a, ldexp(b, shift)).x;
    }
    return a;
}

static PAIR divide(T a, T b) {
    if (a >= b * (WHOLE / 2))
        a = shorten_dividend(a, b);
    return divide_short(a, b);
}

ANY_WIDTH T fmod(T x, T y) {
    T rest = divide(ABS(x), ABS(y)).x;
    return TIMES_SIGN(rest, x);
}

ANY_WIDTH T remquo(T x, T y, int *quotient) {
    PAIR division = divide(ABS(x), ABS(y));
    T rest = division.x, shortfall = ABS(y) - rest;
    int count = (int)TO_BITS(division.y + WHOLE);
    bool rounds_up = rest > shortfall || (rest == shortfall && (count & 1) != 0);
    count = rest == rest ? (count + rounds_up) & 127 : 0;
    *quotient = (x < 0) != (y < 0) ? -count : count;
    return TIMES_SIGN(rounds_up ? -shortfall : rest, x);
}

ANY_WIDTH T remainder(T x, T y) {
    int quotient;
    return remquo(x, y, &quotient);
}
