#include "check.h"

FACTS(arithmetic) {
    CHECK(abs((char)-128) == 128 && abs(INT_MIN) == 0x80000000u);
    CHECK(abs_diff(INT_MIN, INT_MAX) == UINT_MAX);
    CHECK(add_sat((char)100, (char)100) == 127 && add_sat(LONG_MIN, -1L) == LONG_MIN);
    CHECK(add_sat((uchar)200, (uchar)100) == 255 && sub_sat(1u, 2u) == 0);
    CHECK(sub_sat(0, INT_MIN) == INT_MAX);
    CHECK(hadd(INT_MAX, INT_MAX - 1) == INT_MAX - 1 && rhadd(-1, -2) == -1);
    CHECK(clz((uchar)1) == 7 && ctz((short)0) == 16 && popcount((char)-1) == 8);
    CHECK(rotate((uchar)0x81, (uchar)9) == 3);
    CHECK(mul_hi(-1L, 1L) == -1 && mad_hi(UINT_MAX, 2u, 1u) == 2);
    CHECK(mad_sat(LONG_MAX, 2L, LONG_MIN) == LONG_MAX - 1 && mad_sat(LONG_MIN, 2L, 1L) == LONG_MIN);
    CHECK(mad_sat((uchar)16, (uchar)15, (uchar)16) == 255 && mad_sat((char)-3, (char)4, (char)2) == -10);
    CHECK(upsample((char)-1, (uchar)2) == -254 && upsample(1u, 2u) == 0x100000002UL);
    CHECK(any((int3)(0, 0, -1)) && !all((char2)(-1, 1)));
}

FACTS(conversions) {
    CHECK(convert_uchar_sat(-1) == 0 && convert_char_sat(200u) == 127 && convert_char(200) == -56);
    CHECK(convert_long_sat(ULONG_MAX) == LONG_MAX && convert_ulong_sat((char)-1) == 0);
    CHECK(convert_int_sat(NAN) == 0 && convert_int_sat(3e9f) == INT_MAX);
    CHECK(convert_int_rte(2.5f) == 2 && convert_int_rtp(-2.5) == -2 && convert_int_rtn(-2.5f) == -3);
    ALL_SAME(convert_uchar4_sat_rte((float4)(-1, 0.5f, 1.5f, 300)), (uchar4)(0, 0, 2, 255));
    SAME(convert_float_rtz(INT_MAX), 0x1.fffffep30); SAME(convert_float_rtp(INT_MAX), 0x1p31);
    SAME(convert_float_rtn(-16777217), -16777218); SAME(convert_double_rtn(ULONG_MAX), 0x1.fffffffffffffp63);
    SAME(convert_float_rtz(1e300), FLT_MAX); SAME(convert_float_rtn(-1e-300), -0x1p-149);
    SAME(convert_half_rtz(INT_MIN), -65504); SAME(convert_half_rtn((ushort)65535), 65504);
    SAME(convert_half_rtp(1e-10f), 0x1p-24); SAME(convert_half(0x1.0020000001p0), 0x1.004p0);
}

FACTS(bit_fields) {
    CHECK(bitfield_insert(0x12345678, -1, 8, 12) == 0x123fff78);
    CHECK(bitfield_insert((char)5, (char)-3, 0, 8) == -3 && bitfield_insert(5L, -3L, 64, 0) == 5);
    CHECK(bitfield_extract_unsigned((short)-2, 12, 4) == 15 && bitfield_extract_unsigned(-2L, 0, 64) == -2UL);
    CHECK(bitfield_extract_signed((uchar)0x68, 4, 3) == -2 && bitfield_extract_signed(-1, 32, 0) == 0);
    ALL_SAME(bitfield_extract_signed((uint2)(0x70, 0x80), 4, 4), (int2)(7, -8));
    CHECK(bit_reverse((char)3) == -64 && bit_reverse((ushort)6) == 0x6000);
    CHECK(bit_reverse(0x12345678) == 0x1e6a2c48 && bit_reverse(5UL) == 0xa000000000000000);
}

FACTS(byte_products) {
    CHECK(dot((uchar4)255, (uchar4)255) == 260100 && dot((char4)-128, (uchar4)(255, 0, 0, 1)) == -32768);
    CHECK(dot_acc_sat((char4)-1, (char4)2, INT_MIN + 3) == INT_MIN);
    CHECK(dot_4x8packed_us_int(0xff000002, 0xff000003) == -249);
    CHECK(dot_acc_sat_4x8packed_uu_uint(0x0101, 0x0203, UINT_MAX - 1) == UINT_MAX);
}

// An exact match in the library does not take the place of a program's own function.
uint dot_acc_sat(uchar4 a, uchar4 b, ulong c) { return 7; }

FACTS(own_functions) { CHECK(dot_acc_sat((uchar4)1, (uchar4)1, 0u) == 7); }
