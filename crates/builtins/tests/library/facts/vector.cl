#include "check.h"

FACTS(components) {
    ALL_SAME(isless((float2)(1, 3), (float2)2), (int2)(-1, 0)); CHECK(isless(1.0, 2.0) == 1);
    ALL_SAME(select((int2)1, (int2)2, (uint2)(1, UINT_MAX)), (int2)(1, 2)); CHECK(select(1, 2, 1) == 2);
    SAME(bitselect(1.0f, -2.0f, -0.0f), -1);
    ALL_SAME(shuffle((int4)(5, 6, 7, 8), (uint2)(7, 1)), (int2)(8, 6));
    ALL_SAME(shuffle2((char2)(1, 2), (char2)(3, 4), (uchar4)(3, 0, 2, 5)), (char4)(4, 1, 3, 2));
    ALL_SAME(clamp((float3)(-1, NAN, 9), 0.0f, 2.0f), (float3)(0, 0, 2));
    ALL_SAME(mix((float2)(0, 4), (float2)8, 0.25f), (float2)(2, 5));
    SAME(smoothstep(0.0f, 2.0f, 1.0f), 0.5); SAME(step(1.0f, 1.0f), 1);
    int2 exponents;
    ALL_SAME(frexp((float2)(1, 8), &exponents), (float2)0.5f); ALL_SAME(exponents, (int2)(1, 4));
}

FACTS(geometry) {
    SAME(dot((float4)(1, 2, 3, 4), (float4)(4, 3, 2, 1)), 20);
    ALL_SAME(cross((float3)(1, 0, 0), (float3)(0, 1, 0)), (float3)(0, 0, 1));
    SAME(length((float2)(0x3p100f, 0x4p100f)), 0x5p100);
    SAME(length((double2)(0x3p-1074, 0x4p-1074)), 0x5p-1074);
    SAME(distance((half2)(300, 0), (half2)(0, 400)), 500);
    ALL_SAME(normalize((float3)(0, -INFINITY, 5)), (float3)(0, -1, 0));
    ALL_SAME(normalize((float2)0), (float2)0); ALL_SAME(normalize((float2)(0x1p-149f, 0)), (float2)(1, 0));
    ALL_SAME(normalize((float2)(0x1p70f, 0x1p-60f)), (float2)(1, 0x1p-130f));
    ALL_SAME(fast_normalize((float2)0), (float2)0);
}

FACTS(memory) {
    vstore3((int3)(1, 2, 3), 1, scratch);
    ALL_SAME(vload4(0, scratch + 3), (int4)(1, 2, 3, 0));
    global half *halves = (global half *)scratch;
    vstorea_half3_rtz((float3)(1, 1e9f, 0x1.007p0f), 1, halves);
    ALL_SAME(vload_half3(0, halves + 4), (float3)(1, 65504, 0x1.004p0f));
}

FACTS(atomics) {
    CHECK(atomic_add(scratch, 5) == 0 && atom_dec(scratch) == 5 && atomic_min(scratch, -1) == 4);
    CHECK(atomic_max((global uint *)scratch, 7u) == UINT_MAX && atomic_cmpxchg(scratch, -1, 9) == -1);
    global atomic_float *real = (global atomic_float *)scratch;
    atomic_store(real, 1.5f);
    SAME(atomic_load(real), 1.5);
    float expected = 0;
    CHECK(atomic_fetch_add_explicit(real, 1.0f, memory_order_relaxed) == 1.5f);
    CHECK(!atomic_compare_exchange_strong(real, &expected, 4.0f) && expected == 2.5f);
    CHECK(atomic_fetch_sub((global atomic_ulong *)scratch + 1, 1) == 0 && scratch[3] == -1);
    global atomic_flag *flag = (global atomic_flag *)scratch + 1;
    CHECK(!atomic_flag_test_and_set(flag) && atomic_flag_test_and_set(flag));
}
