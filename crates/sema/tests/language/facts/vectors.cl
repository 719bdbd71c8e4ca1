#define SAME(a, ...) FACT(({ __auto_type equal = (a) == (__VA_ARGS__); int all = 1; \
    for (int i = 0; i < vec_step(equal); i++) all &= equal[i] == -1; all; }))

float3 reversed(float3 v) { return v.zyx; }

int test(void) {
    FACT(sizeof(float3) == 16 && vec_step(char3) == 4 && vec_step(1) == 1 && _Alignof(long16) == 128);
    IS(char4, (char4)1 + (char4)1); IS(long2, (double2)1 < 2); IS(short8, !(half8)1);
    SAME(V((int4)(1, (int2)(2, 3), 4.5f)), (int4)(1, 2, 3, 4));
    SAME((int2)V(true), (int2)-1);
    SAME((int2)(0) + V(true), (int2)1);
    SAME(V((uchar2)(200, 1)) + (uchar)100, (uchar2)(44, 101));
    SAME(V((uchar2)(1, 128)) << 9, (uchar2)(2, 0));
    SAME(V((long2)(-8)) >> (char2)(1, 65), (long2)-4);
    SAME(V((float2)(0, 2)) && (float2)(1, 1), (int2)(0, -1));
    SAME(!V((float2)(0, NAN)), (int2)(-1, 0));
    SAME(V((int2)(1, -1)) ? (float2)(1, 2) : 5, (float2)(5, 2));
    SAME(V(0) ? (int2)(1, 2) : 3, (int2)3);
    FACT((int4)(1, 2, 3, 4).w == 4 && (float2)(V(7)).y == 7);

    int8 v = (int8)(0, 1, 2, 3, 4, 5, 6, 7);
    SAME(v.hi.odd, v.s57);
    SAME(v.S7070.even, v.s77);
    v.s71 = v.s17;
    v.lo.hi.x += 10;
    v.even.lo++;
    v[V(6)] = 9;
    SAME(v, (int8)(1, 7, 13, 3, 4, 5, 9, 1));
    FACT(v.s76[V(1)] == 9 && (v + 1)[V(2)] == 14);

    float3 three[2] = {(float3)(1, 2, 3), 4};
    three[0].hi = (float2)(8, 9);
    FACT(reversed(three[0]).x == 8 && three[0].hi.x == 8 && three[1].r == 4 && three[0].bgr.b == 1);

    FACT(as_uint(V((uchar4)(1, 2, 3, 4))) == 0x04030201 && as_uchar4(V(0x04030201)).z == 3);
    SAME(as_ushort4(V((uint2)(0x20001, 0x40003))), (ushort4)(1, 2, 3, 4));
    FACT(as_int3(V((float4)1)).z == 0x3f800000 && as_long2(V((int3)(1, 0, 2))).y == 2);
    return 0;
}
