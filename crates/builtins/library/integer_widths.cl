// Integer functions that only some types have.

#define UPSAMPLE(narrow, wide)                                      \
    ANY_WIDTH wide upsample(narrow high, UNSIGNED_OF(narrow) low) { \
        return (wide)high << (8 * sizeof(narrow)) | low;            \
    }

UPSAMPLE(char, short) UPSAMPLE(short, int) UPSAMPLE(int, long)
UPSAMPLE(uchar, ushort) UPSAMPLE(ushort, uint) UPSAMPLE(uint, ulong)

ANY_WIDTH int mul24(int x, int y) { return x * y; }
ANY_WIDTH uint mul24(uint x, uint y) { return x * y; }
ANY_WIDTH int mad24(int x, int y, int z) { return x * y + z; }
ANY_WIDTH uint mad24(uint x, uint y, uint z) { return x * y + z; }

// The sign bits of all components, joined by `op`.
#define FOLD_1(x, op) x
#define FOLD_2(x, op) (x.s0 op x.s1)
#define FOLD_3(x, op) (x.s0 op x.s1 op x.s2)
#define FOLD_4(x, op) (FOLD_2(x.lo, op) op FOLD_2(x.hi, op))
#define FOLD_8(x, op) (FOLD_4(x.lo, op) op FOLD_4(x.hi, op))
#define FOLD_16(x, op) (FOLD_8(x.lo, op) op FOLD_8(x.hi, op))
#define ANY_AND_ALL(type, fold)                \
    int any(type x) { return fold(x, |) < 0; } \
    int all(type x) { return fold(x, &) < 0; }
#define ANY_AND_ALL_OF_WIDTH(width, fold)                          \
    ANY_AND_ALL(char##width, fold) ANY_AND_ALL(short##width, fold) \
    ANY_AND_ALL(int##width, fold) ANY_AND_ALL(long##width, fold)
#define ANY_AND_ALL_OF_VECTORS(width) ANY_AND_ALL_OF_WIDTH(width, FOLD_##width)

ANY_AND_ALL_OF_WIDTH(, FOLD_1)
FOR_VECTOR_WIDTHS(ANY_AND_ALL_OF_VECTORS)
