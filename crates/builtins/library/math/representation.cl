// Functions that depend on how a number is stored, for every floating-point type.

ANY_WIDTH T copysign(T x, T y) {
    return FROM_BITS((TO_BITS(x) & ~SIGN_BIT) | (TO_BITS(y) & SIGN_BIT));
}

ANY_WIDTH T nan(UNSIGNED code) {
    return FROM_BITS(INFINITY_BITS | (UNSIGNED)1 << (FRACTION_BITS - 1) | (code & FRACTION_MASK));
}

ANY_WIDTH T nextafter(T x, T y) {
    UNSIGNED bits = TO_BITS(x);
    UNSIGNED neighbour = (x < y) == (x > 0) ? bits + 1 : bits - 1;
    UNSIGNED from_zero = (TO_BITS(y) & SIGN_BIT) | 1;
    T next = FROM_BITS(x == 0 ? from_zero : neighbour);
    next = x == y ? y : next;
    return x != x || y != y ? x + y : next;
}

ANY_WIDTH T fract(T x, T *whole) {
    T below = __adamant_floor((WORKING)x);
    T largest = FROM_BITS(TO_BITS(1) - 1);
    T fraction = x - below;
    fraction = AT_MOST(fraction, largest);
    *whole = below;
    return x == 0 || x == INF || x == -INF ? FROM_BITS(TO_BITS(x) & SIGN_BIT) : fraction;
}
