// Integer functions.

#define MIN(a, b) __adamant_min((T)(a), (T)(b))
#define MAX(a, b) __adamant_max((T)(a), (T)(b))
// The limit on the side that x's sign points to.
#define LIMIT_TOWARDS(x) ((T)((x) >> (BITS - 1) ^ GREATEST_OF(T)))

ANY_WIDTH T min(T x, T y) { return MIN(x, y); }
ANY_WIDTH T max(T x, T y) { return MAX(x, y); }
ANY_WIDTH T clamp(T x, T low, T high) { return MIN(MAX(x, low), high); }
VECTOR_WIDTHS T min(T x, UNWIDENED T y) { return MIN(x, y); }
VECTOR_WIDTHS T max(T x, UNWIDENED T y) { return MAX(x, y); }
VECTOR_WIDTHS T clamp(T x, UNWIDENED T low, UNWIDENED T high) { return MIN(MAX(x, low), high); }

ANY_WIDTH UNSIGNED abs_diff(T x, T y) { return (UNSIGNED)MAX(x, y) - (UNSIGNED)MIN(x, y); }
ANY_WIDTH T hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); }
ANY_WIDTH T rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); }
ANY_WIDTH T clz(T x) { return __adamant_clz(x); }
ANY_WIDTH SINCE_2_0 T ctz(T x) { return __adamant_ctz(x); }
ANY_WIDTH T popcount(T x) { return __adamant_popcount(x); }
ANY_WIDTH T rotate(T x, T count) { return __adamant_rotate(x, count); }
ANY_WIDTH T mul_hi(T x, T y) { return __adamant_mul_hi(x, y); }
ANY_WIDTH T mad_hi(T a, T b, T c) { return __adamant_mul_hi(a, b) + c; }

// The sum is formed in twice the width, as a high and a low half.
ANY_WIDTH T mad_sat(T a, T b, T c) {
    UNSIGNED low = (UNSIGNED)a * (UNSIGNED)b + (UNSIGNED)c;
    T high = __adamant_mul_hi(a, b) + (low < (UNSIGNED)c);
    if (!IS_SIGNED)
        return high != 0 ? (T)GREATEST_OF(T) : (T)low;
    high += c >> (BITS - 1);
    return high == (T)low >> (BITS - 1) ? (T)low : LIMIT_TOWARDS(high);
}

#if IS_SIGNED

ANY_WIDTH UNSIGNED abs(T x) { return MAX(x, -x); }

ANY_WIDTH T add_sat(T x, T y) {
    T sum = x + y;
    return ((x ^ sum) & (y ^ sum)) < 0 ? LIMIT_TOWARDS(x) : sum;
}

ANY_WIDTH T sub_sat(T x, T y) {
    T difference = x - y;
    return ((x ^ y) & (x ^ difference)) < 0 ? LIMIT_TOWARDS(x) : difference;
}

#else

ANY_WIDTH T abs(T x) { return x; }
ANY_WIDTH T add_sat(T x, T y) { return MIN(x, ~y) + y; }
ANY_WIDTH T sub_sat(T x, T y) { return MAX(x, y) - y; }

#endif
