// What a perturbed program calls. T is a scalar or a vector of N numbers of type E.

// The other order of the two steps, which differs only where clamp is undefined.
#define ADAMANT_CLAMP(x, low, high) max(min(x, high), low)

// A number outside its defined range becomes a different one in each copy.
#define ADAMANT_CONFINE(T, E, N)                                                \
    static T adamant_confine_##T(T x, double low, double high) {                \
        for (E *p = (E *)&x; p < (E *)&x + N; p++)                              \
            if (!(*p >= low && *p <= high))                                     \
                *p = 7 + 3 * ADAMANT_SEED;                                      \
        return x;                                                               \
    }

// One operation always moves one number in the same way. Moving down also flushes denormals.
#define ADAMANT_NUDGE(T, E, N, EPSILON, LEAST)                                  \
    static T adamant_nudge_##T(T x, float ulps, float absolute, uint site) {    \
        for (E *p = (E *)&x; p < (E *)&x + N; p++) {                            \
            uint hash = (as_uint((float)*p) + site * 0x9e3779b9u) ^ ADAMANT_SEED * 0x27d4eb2fu; \
            hash = (hash ^ hash >> 15) * 0x85ebca6bu;                           \
            hash = (hash ^ hash >> 13) * 0xc2b2ae35u;                           \
            int sign = ADAMANT_DIRECTION ? ADAMANT_DIRECTION : hash >> 31 ? 1 : -1; \
            if (ADAMANT_DIRECTION < 0 && fabs((double)*p) < LEAST)              \
                *p = 0;                                                         \
            else if (isfinite(*p))                                              \
                *p += sign * ADAMANT_SCALE * (*p * (ulps * EPSILON) + absolute); \
        }                                                                       \
        return x;                                                               \
    }                                                                           \
    static T adamant_product_##T(T a, T b, uint site) {                         \
        T product = a * b;                                                      \
        T error = fma(a, b, -product), moved = adamant_nudge_##T(product, 1.0f, 0.0f, site); \
        return error == (T)0 ? product : moved;                                 \
    }

