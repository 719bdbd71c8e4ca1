// Reduces a huge angle (Payne and Hanek, "Radian reduction for trigonometric functions", 1983).

#define T double

// Writes a >= 1 as q pi/2 + r with |r| <= pi/4, and gives (r, q) with the low two bits of q as the
// bits of a double. Earlier digits of 2/pi than the 192 used add only whole turns.
static double2 reduce_huge_angle(double a) {
    ulong mantissa = (as_ulong(a) & FRACTION_MASK) | (FRACTION_MASK + 1);
    int position = (int)(as_ulong(a) >> FRACTION_BITS) - (EXPONENT_BIAS + FRACTION_BITS) + 62;
    constant ulong *words = two_over_pi + (position >> 6);
    int shift = position & 63;
#define DIGIT_WORD(i) (words[i] << shift | words[i + 1] >> 1 >> (63 - shift))
    ulong first = DIGIT_WORD(0), second = DIGIT_WORD(1), third = DIGIT_WORD(2);

    ulong carried = __adamant_mul_hi(mantissa, third);
    ulong low = mantissa * second + carried;
    ulong high = mantissa * first + __adamant_mul_hi(mantissa, second) + (low < carried);

    // The top two bits count quadrants. Reading the rest as signed rounds to the nearest one.
    long fraction = (long)(high << 2 | low >> 62);
    double leading = (double)fraction;
    double trailing = FMA(low << 2, 0x1p-64, fraction - (long)leading);
    double r = FMA(leading, HALF_PI_HIGH, FMA(leading, HALF_PI_MIDDLE, trailing * HALF_PI_HIGH));
    return (double2)(r * 0x1p-64 + (a - a), as_double((high + (1UL << 61)) >> 62));
}

#undef T
