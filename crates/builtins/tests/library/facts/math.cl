#include "check.h"

// The test defines T as each floating-point type in turn.
FACTS(edges) {
    const T zero = 0, one = 1, two = 2, inf = INFINITY, none = NAN;
    T other;
    int n;

    SAME(exp(zero), 1); SAME(exp(-inf), 0.0); SAME(exp(inf), inf); SAME(exp(none), NAN);
    SAME(exp2((T)10), 1024); SAME(exp10(-inf), 0.0); SAME(expm1(-zero), -0.0); SAME(expm1(-inf), -1);
    SAME(log(one), 0.0); SAME(log(-zero), -inf); SAME(log(-one), NAN); SAME(log(inf), inf);
    SAME(log2((T)8), 3); SAME(log10((T)1000), 3); SAME(log1p(-one), -inf); SAME(log1p(-zero), -0.0);
    SAME(sin(-zero), -0.0); SAME(cos(zero), 1); SAME(tan(-zero), -0.0); SAME(sin(inf), NAN);
    SAME(sinpi(-two), -0.0); SAME(cospi((T)1.5f), 0.0); SAME(tanpi(one), -0.0);
    SAME(tanpi((T)1.5f), -inf); SAME(cospi(inf), NAN);
    SAME(asin(two), NAN); SAME(acos(one), 0.0); SAME(acospi(-one), 1); SAME(atanpi(-inf), -0.5);
    SAME(atan2pi(-zero, -zero), -1); SAME(atan2pi(inf, -inf), 0.75); SAME(atan2(-zero, one), -0.0);
    SAME(sinh(-inf), -inf); SAME(cosh(zero), 1); SAME(tanh(-inf), -1); SAME(atanh(one), inf);
    SAME(asinh(-zero), -0.0); SAME(acosh(one), 0.0); SAME(acosh(-inf), NAN);

    SAME(pow(none, zero), 1); SAME(pow(one, none), 1); SAME(pow(-one, inf), 1);
    SAME(pow(-zero, -one), -inf); SAME(pow(-two, (T)0.5f), NAN); SAME(pow(-inf, (T)0.5f), inf);
    SAME(pow(-two, (T)3), -8); SAME(pow((T)0.5f, inf), 0.0);
    SAME(powr(zero, zero), NAN); SAME(powr(one, inf), NAN); SAME(powr(-zero, -one), inf);
    SAME(pown(none, 0), 1); SAME(pown(-zero, -3), -inf); SAME(pown(-one, INT_MAX), -1);
    SAME(rootn(-zero, 3), -0.0); SAME(rootn(-one, 2), NAN); SAME(rootn(one, 0), NAN);
    SAME(cbrt((T)-27), -3); SAME(hypot(none, -inf), inf); SAME(hypot((T)3, (T)4), 5);

    SAME(erf(-inf), -1); SAME(erf(-zero), -0.0); SAME(erfc(zero), 1); SAME(erfc(-inf), 2);
    SAME(tgamma(-zero), -inf); SAME(tgamma(-two), NAN); SAME(tgamma(inf), inf);
    SAME(lgamma(one), 0.0); SAME(lgamma(two), 0.0); SAME(lgamma(-two), inf);
    CHECK(lgamma_r((T)-0.5f, &n) > 1 && n == -1);

    SAME(round((T)-0.25f), -0.0); SAME(round((T)2.5f), 3); SAME(round(nextafter((T)0.5f, zero)), 0.0);
    SAME(fract(-inf, &other), -0.0); SAME(other, -inf);
    SAME(fract(nextafter(zero, -one), &other), nextafter(one, zero)); SAME(other, -1);
    SAME(modf(-two, &other), -0.0); SAME(other, -2);
    SAME(frexp((T)12, &n), 0.75); CHECK(n == 4); SAME(frexp(inf, &n), inf); CHECK(n == 0);
    SAME(ldexp(one, INT_MAX), inf); SAME(ldexp(-one, INT_MIN), -0.0);
    CHECK(ilogb(zero) == FP_ILOGB0 && ilogb(none) == FP_ILOGBNAN); SAME(logb(zero), -inf);
    SAME(fmod(-two, one), -0.0); SAME(fmod(one, inf), 1); SAME(fmod(one, zero), NAN);
    SAME(remquo((T)-7, two, &n), 1); CHECK(n == -4); SAME(remainder((T)5, two), 1);
    SAME(fmin(none, one), 1); SAME(fmax(one, none), 1); SAME(maxmag(-two, one), -2);
    SAME(fdim(one, two), 0.0); SAME(fdim(none, one), NAN); SAME(sign(none), 0.0);
    CHECK(!isnormal(nextafter(zero, one)) && isnormal(one) && isinf(-inf) && !isfinite(none));
}
