// Inverse trigonometric functions. `radian` and `right_angle` give those angles in the result's unit.

// asin(a) up to one half. Beyond, where its slope grows without bound, acos(a) / 2.
static T folded_asin(T a) {
    T square = a > 0.5f ? FMA(a, -0.5f, 0.5f) : a * a;
    T sine = a > 0.5f ? SQRT(square) : a;
    return FMA(sine * square, asin_polynomial(square), sine);
}

static T asin_in(T x, T radian, T right_angle) {
    T angle = folded_asin(ABS(x));
    return TIMES_SIGN(ABS(x) > 0.5f ? FMA(angle, -2 * radian, right_angle) : angle * radian, x);
}

static T acos_in(T x, T radian, T right_angle) {
    T angle = folded_asin(ABS(x));
    bool is_folded = ABS(x) > 0.5f;
    T start = !is_folded ? right_angle : x < 0 ? 2 * right_angle : 0;
    return FMA(TIMES_SIGN(angle, x), is_folded ? 2 * radian : -radian, start);
}

static T atan_up_to_one(T ratio) {
    T square = ratio * ratio;
    return FMA(ratio * square, atan_polynomial(square), ratio);
}

// Programs hold this to the C library's accuracy, so the right angle comes in two parts.
static T atan_in(T x, T radian, T right_angle, T remainder) {
    T a = ABS(x);
    T angle = atan_up_to_one(a > 1 ? 1 / a : a) * radian;
    return TIMES_SIGN(a > 1 ? right_angle - (angle - remainder) : angle, x);
}

static T atan2_in(T y, T x, T radian, T right_angle) {
    T rise = ABS(y), run = ABS(x);
    bool is_steep = rise > run;
    T angle = atan_up_to_one((is_steep ? run : rise) / (is_steep ? rise : run)) * radian;
    // Two zeros or two infinities have no ratio.
    angle = rise != run ? angle : rise == 0 ? 0 : 0.5f * right_angle;
    angle = is_steep ? right_angle - angle : angle;
    return TIMES_SIGN((SIGNED)TO_BITS(x) < 0 ? 2 * right_angle - angle : angle, y);
}

#define RADIANS (T)1, PI / 2
#define HALF_TURNS INVERSE_PI, (T)0.5f

ANY_WIDTH T asin(T x) { return asin_in(x, RADIANS); }
ANY_WIDTH T acos(T x) { return acos_in(x, RADIANS); }
ANY_WIDTH T atan(T x) { return atan_in(x, 1, HALF_PI_HIGH, HALF_PI_MIDDLE); }
ANY_WIDTH T atan2(T y, T x) { return atan2_in(y, x, RADIANS); }
ANY_WIDTH T asinpi(T x) { return asin_in(x, HALF_TURNS); }
ANY_WIDTH T acospi(T x) { return acos_in(x, HALF_TURNS); }
ANY_WIDTH T atanpi(T x) { return atan_in(x, HALF_TURNS, 0); }
ANY_WIDTH T atan2pi(T y, T x) { return atan2_in(y, x, HALF_TURNS); }
