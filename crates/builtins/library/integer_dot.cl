// Dot products of four bytes, as vectors or packed into a word.

#define INTEGER_DOT(result, left, right, signs)                                                     \
    GIVES_WAY result dot(left a, right b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; } \
    GIVES_WAY result dot_acc_sat(left a, right b, result sum) { return add_sat(dot(a, b), sum); }   \
    result dot_4x8packed_##signs##_##result(uint a, uint b) {                                       \
        return dot(as_##left(a), as_##right(b));                                                    \
    }                                                                                               \
    result dot_acc_sat_4x8packed_##signs##_##result(uint a, uint b, result sum) {                   \
        return dot_acc_sat(as_##left(a), as_##right(b), sum);                                       \
    }

INTEGER_DOT(uint, uchar4, uchar4, uu)
INTEGER_DOT(int, char4, char4, ss)
INTEGER_DOT(int, uchar4, char4, us)
INTEGER_DOT(int, char4, uchar4, su)
