// Choosing bits, operands and components.

ANY_WIDTH T bitselect(T a, T b, T mask) {
    return FROM_BITS(TO_BITS(a) ^ ((TO_BITS(a) ^ TO_BITS(b)) & TO_BITS(mask)));
}

SCALAR_WIDTH T select(T a, T b, SIGNED c) { return c != 0 ? b : a; }
SCALAR_WIDTH T select(T a, T b, UNSIGNED c) { return c != 0 ? b : a; }
VECTOR_WIDTHS T select(T a, T b, SIGNED c) { return c < 0 ? b : a; }
VECTOR_WIDTHS T select(T a, T b, UNSIGNED c) { return (SIGNED)c < 0 ? b : a; }

// Each bit of the index halves the candidates, so a constant index leaves no work.
#define PICK_2(x) ((index & 1) != 0 ? x.hi : x.lo)
#define PICK_4(x) ((index & 2) != 0 ? PICK_2(x.hi) : PICK_2(x.lo))
#define PICK_8(x) ((index & 4) != 0 ? PICK_4(x.hi) : PICK_4(x.lo))
#define PICK_16(x) ((index & 8) != 0 ? PICK_8(x.hi) : PICK_8(x.lo))
#define MASK_WIDTHS __attribute__((widths(2, 4, 8, 16)))
#define SHUFFLES(width)                                                                            \
    MASK_WIDTHS T shuffle(UNWIDENED VECTOR(width) x, UNSIGNED index) { return PICK_##width(x); }   \
    MASK_WIDTHS T shuffle2(UNWIDENED VECTOR(width) x, UNWIDENED VECTOR(width) y, UNSIGNED index) { \
        return (index & width) != 0 ? PICK_##width(y) : PICK_##width(x);                           \
    }

SHUFFLES(2) SHUFFLES(4) SHUFFLES(8) SHUFFLES(16)
