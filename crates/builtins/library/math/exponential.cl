// Exponentials and hyperbolic functions. Each writes its argument as k ln 2 + r with |r| <= ln 2 / 2.

// Leaves an integer in a sum's low bits with the bias that `scale` takes.
#define SCALE_ROUNDER (ROUNDER + 2 * EXPONENT_BIAS)
// 2 to this power overflows, and 2 to its negative rounds to zero.
#define EXP2_LIMIT ((T)(EXPONENT_BIAS + DIGITS + 8))
#define EXP_LIMIT (EXP2_LIMIT * LN_2)
#define MINUS_LN_2_TIMES(k, x) FMA(k, -LN_2_LOW, FMA(k, -LN_2_HIGH, x))

static T limit_magnitude(T x, T limit) {
    x = AT_MOST(x, limit);
    return AT_LEAST(x, -limit);
}

ANY_WIDTH T exp(T x) {
    x = limit_magnitude(x, EXP_LIMIT);
    T rounded = FMA(x, LOG2_E, SCALE_ROUNDER), k = rounded - SCALE_ROUNDER;
    T r = MINUS_LN_2_TIMES(k, x);
    return scale(FMA(r, exp_polynomial(r), 1), TO_BITS(rounded));
}

ANY_WIDTH T exp2(T x) {
    x = limit_magnitude(x, EXP2_LIMIT);
    T rounded = x + SCALE_ROUNDER;
    T r = x - (rounded - SCALE_ROUNDER);
    return scale(FMA(r, exp2_polynomial(r), 1), TO_BITS(rounded));
}

ANY_WIDTH T exp10(T x) {
    x = limit_magnitude(x, EXP2_LIMIT * LOG10_2_HIGH);
    T rounded = FMA(x, LOG2_10, SCALE_ROUNDER), k = rounded - SCALE_ROUNDER;
    T r = FMA(k, -LOG10_2_LOW, FMA(k, -LOG10_2_HIGH, x));
    return scale(FMA(r, exp10_polynomial(r), 1), TO_BITS(rounded));
}

// exp(high + low) for a tiny `low`, as a number near one and, in its bits, the argument of `scale`.
static PAIR exp_unscaled(T high, T low) {
    T rounded = FMA(high, LOG2_E, SCALE_ROUNDER), k = rounded - SCALE_ROUNDER;
    T r = FMA(k, -LN_2_HIGH, high) + FMA(k, -LN_2_LOW, low);
    return (PAIR)(FMA(r, exp_polynomial(r), 1), rounded);
}

// (exp(x) - 1) / 2 is 2^(k-1) (exp(r) - 1) + 2^(k-1) - 1/2. Halving keeps the power of two finite.
static T half_expm1(T x) {
    T rounder = ROUNDER + (EXPONENT_BIAS - 1);
    T rounded = FMA(x, LOG2_E, rounder), k = rounded - rounder;
    T r = MINUS_LN_2_TIMES(k, x);
    T power = POWER_OF_TWO(TO_BITS(rounded));
    return FMA(power, FMA(r * r, expm1_polynomial(r), r), power - 0.5f);
}

ANY_WIDTH T expm1(T x) {
    T limited = AT_LEAST(x, -DIGITS);
    T result = 2 * half_expm1(AT_MOST(limited, (EXPONENT_BIAS + 1.25f) * LN_2));
    return ABS(x) < EPSILON / 4 ? x : result;
}

ANY_WIDTH T tanh(T x) {
    T a = ABS(x);
    T grown = half_expm1(2 * AT_MOST(a, DIGITS / 2));
    return a < EPSILON ? x : TIMES_SIGN(grown / (grown + 1), x);
}

// sinh(a) and cosh(a) by the addition formulas, which need no division. Those of k ln 2 are
// (2^k -+ 2^-k) / 2; a quarter of that stays finite.
static PAIR sinh_cosh(T a) {
    a = AT_MOST(a, (EXPONENT_BIAS + 3) * LN_2);
    T rounder = ROUNDER + (EXPONENT_BIAS - 3);
    T rounded = FMA(a, LOG2_E, rounder), k = rounded - rounder;
    T r = MINUS_LN_2_TIMES(k, a), square = r * r;
    T sinh_r = FMA(r * square, sinh_polynomial(square), r);
    T cosh_r_less_one = square * cosh_polynomial(square);

    T up = POWER_OF_TWO(TO_BITS(rounded));
    T down = k < DIGITS ? FROM_BITS(2 * TO_BITS(0.125f) - TO_BITS(up)) : 0;
    T sinh_k = up - down, cosh_k = up + down;
    return (PAIR)(4 * (sinh_k + FMA(cosh_k, sinh_r, sinh_k * cosh_r_less_one)),
                  4 * (cosh_k + FMA(sinh_k, sinh_r, cosh_k * cosh_r_less_one)));
}

ANY_WIDTH T sinh(T x) {
    T magnitude = sinh_cosh(ABS(x)).x;
    return ABS(x) < EPSILON ? x : TIMES_SIGN(magnitude, x);
}

ANY_WIDTH T cosh(T x) { return sinh_cosh(ABS(x)).y; }
