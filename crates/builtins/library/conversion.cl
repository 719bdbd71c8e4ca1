// Conversions from T to every type. Casts round to nearest, or to an integer towards zero and with
// saturation.

#define NAME(to, suffix) "convert_" #to "#" suffix " "
#define EVERY_ROUNDING(to, prefix)                                   \
    NAME(to, prefix) NAME(to, prefix "_rte") NAME(to, prefix "_rtz") \
    NAME(to, prefix "_rtp") NAME(to, prefix "_rtn")

#undef TO_INTEGER
#undef IS_ABOVE
#undef IS_BELOW

#if IS_REAL

#define ROUNDED(to, mode, rounding)                                                        \
    ANY_WIDTH SPELLED(NAME(to, #mode) NAME(to, "_sat" #mode)) to convert_##to##mode(T x) { \
        return (to)rounding((WORKING)x);                                                   \
    }
#define TO_INTEGER(to)                                                                     \
    ANY_WIDTH SPELLED(NAME(to, "") NAME(to, "_rtz") NAME(to, "_sat") NAME(to, "_sat_rtz")) \
    to convert_##to(T x) { return (to)(WORKING)x; }                                        \
    ROUNDED(to, _rte, __adamant_rint)                                                      \
    ROUNDED(to, _rtp, __adamant_ceil)                                                      \
    ROUNDED(to, _rtn, __adamant_floor)

#define IS_ABOVE(nearest, x) ((T)nearest > x)
#define IS_BELOW(nearest, x) ((T)nearest < x)

#else

// The bounds are those of `to` as far as T can hold them.
#define TO_INTEGER(to)                                                                       \
    ANY_WIDTH SPELLED(EVERY_ROUNDING(to, "")) to convert_##to(T x) { return (to)x; }         \
    ANY_WIDTH SPELLED(EVERY_ROUNDING(to, "_sat")) to convert_##to##_sat(T x) {               \
        T least = (long)LEAST_OF(to) > (long)LEAST_OF(T) ? (T)LEAST_OF(to) : (T)LEAST_OF(T); \
        T greatest = DIGITS_OF(to) < DIGITS ? (T)GREATEST_OF(to) : (T)GREATEST_OF(T);        \
        return (to)MIN(MAX(x, least), greatest);                                             \
    }

// Casting back saturates, which hides a result beyond the range of T.
#define PAST_GREATEST (2.0f * (GREATEST_OF(T) / 2 + 1))
#define IS_ABOVE(nearest, x) ((T)nearest > x || nearest >= PAST_GREATEST)
#define IS_BELOW(nearest, x) ((T)nearest < x || nearest < (float)LEAST_OF(T))

#endif

// Takes the nearest number, then moves it by `step` places away from zero.
#define DIRECTED(to, mode, step)                                                     \
    ANY_WIDTH SPELLED(NAME(to, #mode)) to convert_##to##mode(T x) {                  \
        to nearest = (to)x;                                                          \
        if (DIGITS_OF(to) >= DIGITS)                                                 \
            return nearest;                                                          \
        SIGNED_OF(to) above = IS_ABOVE(nearest, x), below = IS_BELOW(nearest, x);    \
        return as_##to((SIGNED_OF(to))(JOIN(as_, SIGNED_OF(to))(nearest) + (step))); \
    }
#define TO_REAL(to)                                                                         \
    ANY_WIDTH SPELLED(NAME(to, "") NAME(to, "_rte")) to convert_##to(T x) { return (to)x; } \
    DIRECTED(to, _rtz, x < 0 ? -below : -above)                                             \
    DIRECTED(to, _rtp, x < 0 ? -below : below)                                              \
    DIRECTED(to, _rtn, x < 0 ? above : -above)

TO_INTEGER(char) TO_INTEGER(short) TO_INTEGER(int) TO_INTEGER(long)
TO_INTEGER(uchar) TO_INTEGER(ushort) TO_INTEGER(uint) TO_INTEGER(ulong)
TO_REAL(half) TO_REAL(float) TO_REAL(double)
