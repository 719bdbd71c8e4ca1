// Comparisons and classes of floating-point numbers. True is 1 in a scalar and -1 in a vector.

#define RELATION(name, parameters, truth)              \
    SCALAR_WIDTH int name parameters { return truth; } \
    VECTOR_WIDTHS SIGNED name parameters { return -(SIGNED)(truth); }

RELATION(isequal, (T x, T y), x == y)
RELATION(isnotequal, (T x, T y), x != y)
RELATION(isgreater, (T x, T y), x > y)
RELATION(isgreaterequal, (T x, T y), x >= y)
RELATION(isless, (T x, T y), x < y)
RELATION(islessequal, (T x, T y), x <= y)
RELATION(islessgreater, (T x, T y), x < y || x > y)
RELATION(isordered, (T x, T y), x == x && y == y)
RELATION(isunordered, (T x, T y), x != x || y != y)
RELATION(isnan, (T x), x != x)
RELATION(isinf, (T x), ABS((WORKING)x) == INF)
RELATION(isfinite, (T x), ABS((WORKING)x) < INF)
RELATION(isnormal, (T x), ABS((WORKING)x) < INF && ABS((WORKING)x) >= LEAST_NORMAL)
RELATION(signbit, (T x), (SIGNED)TO_BITS(x) < 0)
