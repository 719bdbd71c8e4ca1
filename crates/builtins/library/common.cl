// The common functions, and the forms of mathematical ones whose second operand is a scalar.

ANY_WIDTH T min(T x, T y) { return y < x ? y : x; }
ANY_WIDTH T max(T x, T y) { return x < y ? y : x; }
ANY_WIDTH T clamp(T x, T low, T high) { return fmin(fmax(x, low), high); }
ANY_WIDTH T degrees(T angle) { return angle * DEGREES_PER_RADIAN; }
ANY_WIDTH T radians(T angle) { return angle * RADIANS_PER_DEGREE; }
ANY_WIDTH T step(T edge, T x) { return x < edge ? (T)0 : (T)1; }
ANY_WIDTH T sign(T x) { return x > 0 ? (T)1 : x < 0 ? (T)-1 : x == 0 ? x : (T)0; }
ANY_WIDTH T mix(T x, T y, T a) { return __adamant_fma((WORKING)y - x, (WORKING)a, (WORKING)x); }

ANY_WIDTH T smoothstep(T low, T high, T x) {
    WORKING t = clamp(((WORKING)x - low) / ((WORKING)high - low), (WORKING)0, (WORKING)1);
    return t * t * __adamant_fma(t, (WORKING)-2, (WORKING)3);
}

VECTOR_WIDTHS T min(T x, UNWIDENED T y) { return min(x, y); }
VECTOR_WIDTHS T max(T x, UNWIDENED T y) { return max(x, y); }
VECTOR_WIDTHS T fmin(T x, UNWIDENED T y) { return fmin(x, y); }
VECTOR_WIDTHS T fmax(T x, UNWIDENED T y) { return fmax(x, y); }
VECTOR_WIDTHS T ldexp(T x, UNWIDENED int n) { return ldexp(x, n); }
VECTOR_WIDTHS T clamp(T x, UNWIDENED T low, UNWIDENED T high) { return clamp(x, low, high); }
VECTOR_WIDTHS T step(UNWIDENED T edge, T x) { return step(edge, x); }
VECTOR_WIDTHS T mix(T x, T y, UNWIDENED T a) { return mix(x, y, a); }
VECTOR_WIDTHS T smoothstep(UNWIDENED T low, UNWIDENED T high, T x) { return smoothstep(low, high, x); }
