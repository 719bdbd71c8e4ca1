// The layout of the floating-point type T, and operations that need no call.

// The type that T computes in.
#define WORKING JOIN(WORKING_, T)
#define WORKING_half float
#define WORKING_float float
#define WORKING_double double

#define BY_PRECISION(for_float, for_double) JOIN(CHOOSE_, WORKING)(for_float, for_double)
#define CHOOSE_float(for_float, for_double) (for_float)
#define CHOOSE_double(for_float, for_double) (for_double)

#define FRACTION_BITS (DIGITS - 1)
#define FRACTION_MASK (((UNSIGNED)1 << FRACTION_BITS) - 1)
#define EXPONENT_BIAS ((1 << (BITS - DIGITS - 1)) - 1)
#define INFINITY_BITS ((UNSIGNED)(2 * EXPONENT_BIAS + 1) << FRACTION_BITS)
#define INF ((T)INFINITY)
#define NOT_A_NUMBER ((T)NAN)
#define LEAST_NORMAL FROM_BITS(FRACTION_MASK + 1)
#define EPSILON BY_PRECISION(FLT_EPSILON, DBL_EPSILON)

// Numbers from here up are whole.
#define WHOLE BY_PRECISION(0x1p23f, 0x1p52)
// Adding this rounds a small number to an integer, and leaves that integer in the sum's low bits.
// It stands in for conversions, which saturate and which most SIMD units lack for 64 bits.
#define ROUNDER (WHOLE * 1.5f)

// Two results, or one held as the unevaluated sum x + y.
#define PAIR VECTOR(2)

#define FMA(a, b, c) __adamant_fma((T)(a), (T)(b), (T)(c))
#define ABS(x) __adamant_fabs(x)
#define SQRT(x) __adamant_sqrt(x)
#define RINT(x) __adamant_rint(x)
// Each is one instruction on x86, and lets a NaN in x through.
#define AT_MOST(x, limit) ((T)(limit) < (x) ? (T)(limit) : (x))
#define AT_LEAST(x, limit) ((T)(limit) > (x) ? (T)(limit) : (x))
// x, negated if the sign bit of `sign` is set.
#define TIMES_SIGN(x, sign) FROM_BITS(TO_BITS(x) ^ (TO_BITS(sign) & SIGN_BIT))
// 2^(biased - EXPONENT_BIAS). Bits too high for the sign and exponent fields fall off.
#define POWER_OF_TWO(biased) FROM_BITS((UNSIGNED)(biased) << FRACTION_BITS)
