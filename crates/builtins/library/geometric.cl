// Geometric functions of float and double, on up to four components.

#define SUM_OF_PRODUCTS_2(a, b) FMA(a.y, b.y, a.x * b.x)
#define SUM_OF_PRODUCTS_3(a, b) FMA(a.z, b.z, SUM_OF_PRODUCTS_2(a, b))
#define SUM_OF_PRODUCTS_4(a, b) FMA(a.w, b.w, SUM_OF_PRODUCTS_3(a, b))

// The sum of squares serves unless it has overflowed or lost digits, in which case p is scaled first.
#define GEOMETRY(width)                                                                       \
    T dot(VECTOR(width) a, VECTOR(width) b) { return SUM_OF_PRODUCTS_##width(a, b); }         \
    RARE T extreme_length(VECTOR(width) p, T square) {                                        \
        PAIR factor = rescaling(square);                                                      \
        p *= factor.x;                                                                        \
        return SQRT(dot(p, p)) * factor.y;                                                    \
    }                                                                                         \
    T length(VECTOR(width) p) {                                                               \
        T square = SUM_OF_PRODUCTS_##width(p, p), result = SQRT(square);                      \
        if (square < LEAST_SAFE_SQUARE || square == INF)                                      \
            result = extreme_length(p, square);                                               \
        return result;                                                                        \
    }                                                                                         \
    T distance(VECTOR(width) a, VECTOR(width) b) { return length(a - b); }                    \
    RARE VECTOR(width) extreme_direction(VECTOR(width) p, T square) {                         \
        T factor = rescaling(square).x;                                                       \
        if (dot(p * factor, p * factor) == INF)                                               \
            p = copysign(fabs(p) == INF ? (VECTOR(width))RESCALE : (VECTOR(width))0, p);      \
        square = dot(p * factor, p * factor);                                                 \
        /* Scaling down comes last, or it would lose the small components. */                 \
        return square == 0 ? p : p * AT_LEAST(factor, 1) / SQRT(square) * AT_MOST(factor, 1); \
    }                                                                                         \
    VECTOR(width) normalize(VECTOR(width) p) {                                                \
        T square = SUM_OF_PRODUCTS_##width(p, p);                                             \
        VECTOR(width) result = p * rsqrt(square);                                             \
        if (square < LEAST_SAFE_SQUARE || square == INF)                                      \
            result = extreme_direction(p, square);                                            \
        return result;                                                                        \
    }

GEOMETRY(2) GEOMETRY(3) GEOMETRY(4)

T dot(T a, T b) { return a * b; }
T length(T p) { return ABS(p); }
T distance(T a, T b) { return ABS(a - b); }
T normalize(T p) { return p > 0 ? 1 : p < 0 ? -1 : p; }

VECTOR(3) cross(VECTOR(3) a, VECTOR(3) b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
VECTOR(4) cross(VECTOR(4) a, VECTOR(4) b) { return (VECTOR(4))(cross(a.xyz, b.xyz), (T)0); }
