// Sine, cosine and tangent. All find both sine and cosine of the angle modulo pi/2, so that a kernel
// which wants both pays once.

// Up to here three parts of pi/2 are enough, and the quotient's rounding hardly widens the range.
#define LARGEST_SIMPLE_ANGLE BY_PRECISION(0x1p18f, 0x1p45)

// The sine and cosine of quadrant * pi/2 + r.
static PAIR sin_cos_in_quadrant(T r, UNSIGNED quadrant) {
    T square = r * r;
    T sine = r * FMA(square, sin_polynomial(square), 1);
    T cosine = FMA(square, cos_polynomial(square), 1);
    bool is_odd = (quadrant & 1) != 0;
    UNSIGNED turn = quadrant << (BITS - 2);
    return (PAIR)(FROM_BITS(TO_BITS(is_odd ? cosine : sine) ^ (turn & SIGN_BIT)),
                  FROM_BITS(TO_BITS(is_odd ? sine : cosine) ^ ((turn + SIGN_BIT / 2) & SIGN_BIT)));
}

RARE PAIR sin_cos_huge(T x) {
    double2 reduced = reduce_huge_angle((double)ABS(x));
    PAIR result = sin_cos_in_quadrant((T)reduced.x, (UNSIGNED)as_ulong(reduced.y));
    return (PAIR)(TIMES_SIGN(result.x, x), result.y);
}

// Gives the angle modulo pi/2 and, in the second number's bits, the quadrant.
static PAIR reduce_angle(T x) {
    T rounded = FMA(x, 2 * INVERSE_PI, ROUNDER), k = rounded - ROUNDER;
    return (PAIR)(FMA(k, -HALF_PI_LOW, FMA(k, -HALF_PI_MIDDLE, FMA(k, -HALF_PI_HIGH, x))), rounded);
}

// The main path comes before the branch, where a second call with the same angle can share it.
static PAIR sin_cos(T x) {
    PAIR reduced = reduce_angle(x);
    PAIR result = sin_cos_in_quadrant(reduced.x, TO_BITS(reduced.y));
    if (ABS(x) > LARGEST_SIMPLE_ANGLE)
        result = sin_cos_huge(x);
    return result;
}

ANY_WIDTH T sin(T x) { return sin_cos(x).x; }
ANY_WIDTH T cos(T x) { return sin_cos(x).y; }

ANY_WIDTH T sincos(T x, T *cosine) {
    PAIR both = sin_cos(x);
    *cosine = both.y;
    return both.x;
}

ANY_WIDTH T tan(T x) {
    PAIR both = sin_cos(x);
    return both.x / both.y;
}

// A sine of zero has the sign of x and a cosine of zero is positive, which also settles tanpi.
static PAIR sin_cos_pi(T x) {
    T within_turn = FMA(RINT(0.5f * x), -2, x);
    T rounded = FMA(within_turn, 2, ROUNDER);
    T r = FMA(rounded - ROUNDER, -0.5f, within_turn);
    PAIR both = sin_cos_in_quadrant(r * PI, TO_BITS(rounded));
    return (PAIR)(both.x == 0 ? x * 0 : both.x, both.y + 0);
}

ANY_WIDTH T sinpi(T x) { return sin_cos_pi(x).x; }
ANY_WIDTH T cospi(T x) { return sin_cos_pi(x).y; }

ANY_WIDTH T tanpi(T x) {
    PAIR both = sin_cos_pi(x);
    return both.x / both.y;
}
