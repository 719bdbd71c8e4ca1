// The extended bit operations.

// The low `count` bits, where that may be all of them.
#define LOW_BITS(count) ((UNSIGNED)(count >= BITS ? ~(UNSIGNED)0 : ((UNSIGNED)1 << count) - 1))

ANY_WIDTH GIVES_WAY T bitfield_insert(T base, T insert, UNWIDENED uint offset, UNWIDENED uint count) {
    UNSIGNED field = LOW_BITS(count) << offset;
    return (base & ~field) | ((UNSIGNED)insert << offset & field);
}

ANY_WIDTH GIVES_WAY UNSIGNED bitfield_extract_unsigned(T base, UNWIDENED uint offset, UNWIDENED uint count) {
    return (UNSIGNED)base >> offset & LOW_BITS(count);
}

ANY_WIDTH GIVES_WAY SIGNED bitfield_extract_signed(T base, UNWIDENED uint offset, UNWIDENED uint count) {
    SIGNED raised = (UNSIGNED)base << (BITS - offset - count);
    return count == 0 ? (SIGNED)0 : (SIGNED)(raised >> (BITS - count));
}

// Exchanges each group of `size` bits with its neighbour.
#define SWAP_GROUPS(x, size)                                                \
    if (size < BITS) {                                                      \
        const UNSIGNED lower = (UNSIGNED)(ULONG_MAX / ((1UL << size) + 1)); \
        x = (x >> size % BITS & lower) | (x & lower) << size % BITS;        \
    }

ANY_WIDTH GIVES_WAY T bit_reverse(T base) {
    UNSIGNED x = base;
    SWAP_GROUPS(x, 1) SWAP_GROUPS(x, 2) SWAP_GROUPS(x, 4)
    SWAP_GROUPS(x, 8) SWAP_GROUPS(x, 16) SWAP_GROUPS(x, 32)
    return x;
}
