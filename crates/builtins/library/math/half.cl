// Mathematics on half: the float function, rounded.

#define HALF_UNARY(name) \
    ANY_WIDTH half name(half x) { return (half)name((float)x); }
#define HALF_BINARY(name) \
    ANY_WIDTH half name(half x, half y) { return (half)name((float)x, (float)y); }
#define HALF_WITH(name, type) \
    ANY_WIDTH half name(half x, type other) { return (half)name((float)x, other); }
#define HALF_TWO_RESULTS(name)                     \
    ANY_WIDTH half name(half x, half *second) {    \
        float wide, first = name((float)x, &wide); \
        *second = (half)wide;                      \
        return (half)first;                        \
    }

HALF_UNARY(acos) HALF_UNARY(acosh) HALF_UNARY(acospi)
HALF_UNARY(asin) HALF_UNARY(asinh) HALF_UNARY(asinpi)
HALF_UNARY(atan) HALF_UNARY(atanh) HALF_UNARY(atanpi)
HALF_UNARY(cos) HALF_UNARY(cosh) HALF_UNARY(cospi)
HALF_UNARY(sin) HALF_UNARY(sinh) HALF_UNARY(sinpi)
HALF_UNARY(tan) HALF_UNARY(tanh) HALF_UNARY(tanpi)
HALF_UNARY(exp) HALF_UNARY(exp2) HALF_UNARY(exp10) HALF_UNARY(expm1)
HALF_UNARY(log) HALF_UNARY(log2) HALF_UNARY(log10) HALF_UNARY(log1p) HALF_UNARY(logb)
HALF_UNARY(ceil) HALF_UNARY(floor) HALF_UNARY(rint) HALF_UNARY(round) HALF_UNARY(trunc)
HALF_UNARY(cbrt) HALF_UNARY(sqrt) HALF_UNARY(rsqrt)
HALF_UNARY(erf) HALF_UNARY(erfc) HALF_UNARY(lgamma) HALF_UNARY(tgamma)

HALF_BINARY(atan2) HALF_BINARY(atan2pi) HALF_BINARY(hypot) HALF_BINARY(pow) HALF_BINARY(powr)
HALF_BINARY(fmax) HALF_BINARY(fmin) HALF_BINARY(maxmag) HALF_BINARY(minmag)
HALF_BINARY(fdim) HALF_BINARY(fmod) HALF_BINARY(remainder)

HALF_WITH(ldexp, int) HALF_WITH(pown, int) HALF_WITH(rootn, int)
HALF_WITH(frexp, int *) HALF_WITH(lgamma_r, int *)
HALF_TWO_RESULTS(modf) HALF_TWO_RESULTS(sincos)

ANY_WIDTH half fabs(half x) { return as_half((ushort)(as_ushort(x) & 0x7fff)); }
ANY_WIDTH int ilogb(half x) { return ilogb((float)x); }
ANY_WIDTH half mad(half a, half b, half c) { return (half)fma((float)a, (float)b, (float)c); }

// In float the sum would be rounded twice.
ANY_WIDTH half fma(half a, half b, half c) { return (half)fma((double)a, (double)b, (double)c); }

ANY_WIDTH half remquo(half x, half y, int *quotient) {
    return (half)remquo((float)x, (float)y, quotient);
}
