int classify(long x) {
    switch (x) {
    case LONG_MIN: return 1;
    case -1: case 0: case 1: return 2;
    default: x = 100;
    case 7: return x;
    case 10 ... 19: return 3;
    case 0x100000000: break;
    }
    return 4;
}

int duff(int count) {
    int total = 0, turns = (count + 2) / 3;
    switch (count % 3) {
    case 0: do { total++;
    case 2:      total++;
    case 1:      total++;
            } while (--turns > 0);
    }
    return total;
}

int skipped(int which) {
    if (which) goto inside;
    { int x = 5; inside: return x; }
}

int entered_from_below(void) {
    int turns = 0;
    if (0) { int x = 5; again: return x + turns; }
    turns++;
    goto again;
}

int never_defined(void);

int test(void) {
    FACT(classify(LONG_MIN) == 1 && classify(0) == 2 && classify(7) == 7 && classify(9) == 100);
    FACT(classify(10) == 3 && classify(19) == 3 && classify(20) == 100 && classify(1L << 32) == 4);
    FACT(duff(1) == 1 && duff(5) == 5 && duff(9) == 9);
    FACT(skipped(0) == 5 && skipped(1) == 0 && entered_from_below() == 1);
    if (0) never_defined();

    int sum = 0;
    for (int i = 0; i < 10; i++) {
        int fresh[2] = {i};
        FACT(fresh[1] == 0);
        fresh[1] = 1;
        switch (i) { case 1: continue; case 2: break; }
        if (i == 5) break;
        sum += i;
    }
    FACT(sum == 9);
    do { if (++sum < 12) continue; sum += 100; } while (sum < 12);
    FACT(sum == 112);
    switch (V(0xffffffffu)) { case 1: case 3: case 5: case 7: return __LINE__; case -1: sum = 0; }
    FACT(sum == 0);

    typedef int T;
    { T T = 3; T *= 2; FACT(T == 6); }
    { float float4 = 2; FACT(float4 * 2 == 4); }
    T after = after + 1;
    FACT(after == 1);
    return 0;
}
