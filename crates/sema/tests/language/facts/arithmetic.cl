int bump(int *x) { return ++*x; }

float unfused(float a, float b, float c) {
#pragma OPENCL FP_CONTRACT OFF
    return a * b + c;
}

int test(void) {
    IS(int, 2147483647); IS(long, 2147483648); IS(uint, 0x80000000); IS(ulong, 1ULL); IS(uint, 1u);
    IS(float, 1.f); IS(double, 1.); IS(half, 1.h); IS(int, 'a'); IS(ulong, sizeof 1);
    IS(int, (char)1 + (uchar)1); IS(long, 1L + 1u); IS(int, 1 << 1L); IS(half, 1.h + 1L);
    FACT(010 == 8 && 0b101 == 5 && '\xff' == -1 && '\101' == 'A' && 'ab' == 0x6162);
    FACT(0x1.8p1 == 3 && 0x.8p0f == .5f && as_uint(0x1p-149f) == 1 && as_ulong(0x1p-1074) == 1);
    FACT(as_uint(0x1.000001p0f) == 0x3f800000 && as_uint(0x1.00000100000000000000000000000001p0f) == 0x3f800001);
    FACT(as_uint(M_PI_F) == 0x40490fdb && as_uint(FLT_MAX) == 0x7f7fffff && as_ushort(HALF_MAX) == 0x7bff);

    FACT(V(-7) / 2 == -3 && V(-7) % 2 == -1 && V(7u) / 2 == 3 && V(INT_MIN) / -1 == INT_MIN);
    FACT(V(1) << 33 == 2 && V(-8) >> 1 == -4 && V(0x80000000) >> 31 == 1 && V((char)1) << 9 == 512);
    FACT(V(-1) > 1u && V(-1) < 1L && V(-1) > 1UL && (uchar)V(-1) == 255 && (char)V(200) == -56);
    FACT(V(2) + 3 * 4 - 6 / 2 == 11 && (V(1) | 2 ^ 3 & 4) == 3 && ~V(0) == -1 && -V((uchar)1) == -1);
    FACT((bool)V(256) == 1 && (bool)V(.1f) == 1 && (bool)V(-0.f) == 0 && V(true) * 2.5f == 2.5f);
    FACT((int)V(-1.9f) == -1 && (int)V(1e20f) == INT_MAX && (uint)V(-1.f) == 0 && (int)V(NAN) == 0);
    FACT((float)V(ULONG_MAX) == 0x1p64f && (float)V(16777217) == 16777216);
    FACT(V(NAN) != NAN && !(V(NAN) < 1) && !(V(NAN) >= 1) && !V(NAN) == 0 && as_uint(-V(0.f)) == 1u << 31);
    FACT(V(2048.h) + 1.h == 2048.h && V(1.h) / 3.h == 0x1.554p-2h && -V(1.h) < 0);
    FACT((half)V(0x1.0020000001p0) == 0x1.004p0h && (half)V(0x1.005fffffffp0) == 0x1.004p0h);
    FACT((half)V(1e300) == INFINITY && (half)V(65519) == 65504.h);

    float a = 0x1.001p0f, square = a * a;
    FACT(a * a - square == 0x1p-24f && square - a * a == -0x1p-24f && unfused(a, a, -square) == 0);
    square -= a * a;
    FACT(square == -0x1p-24f);

    uchar small = 250;
    FACT((small += 10) == 4 && small-- == 4 && --small == 2 && (small *= 1.5f) == 3);
    bool flag = false;
    FACT(++flag == 1 && ++flag == 1 && (flag = 2) == 1);
    int n = 1;
    n += bump(&n);
    FACT(n == 4 && (V(0) && bump(&n)) == 0 && (V(2) || bump(&n)) == 1 && n == 4);
    FACT((V(1) && bump(&n)) == 1 && (V(0) ? bump(&n) : n) == 5 && (bump(&n), n) == 6);

    int array[2][3] = {{1, 2, 3}, {4, 5, 6}}, *p = &array[1][1];
    FACT(p - array[0] == 4 && *(p - V(1u)) == 4 && p[V(-2)] == 3 && V(1)[p] == 6 && p > *array);
    FACT(&array[1] - array == 1 && *p++ == 5 && *p == 6 && p != NULL && !!p && sizeof *array == 12);
    return 0;
}
