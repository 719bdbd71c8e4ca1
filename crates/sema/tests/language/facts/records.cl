typedef struct { char c; float3 v; short s; } Padded;
typedef struct __attribute__((packed)) { char c; long l; } Packed;
#pragma pack(push, 2)
typedef struct { char c; int i; } Two;
#pragma pack(pop)
typedef struct { char c; int i __attribute__((aligned(32))); } Spaced;
typedef struct { int kind; union { float f; struct { short low, high; }; }; } Tagged;
typedef struct { int values[100]; } Big;
typedef union { ulong all; uchar bytes[11]; } Either;
struct node { struct node *next; int value; int rest[]; };

Padded changed(Padded p) { p.s += 1; return p; }
Big doubled(Big big) { big.values[99] *= 2; return big; }
Either made(uchar byte) { Either either = {0}; either.bytes[10] = byte; return either; }

int test(void) {
    FACT(sizeof(Padded) == 48 && __builtin_offsetof(Padded, s) == 32 && _Alignof(Padded) == 16);
    FACT(sizeof(Packed) == 9 && sizeof(Two) == 6 && sizeof(Spaced) == 64 && sizeof(Either) == 16);
    FACT(sizeof(struct node) == 16 && (size_t)&((Tagged *)0)->high == 6);
    FACT(__builtin_offsetof(Big, values[3]) == 12);

    Padded p = {1, (float3)(2, 3, 4), 5}, q = changed(changed(p));
    FACT(p.s == 5 && q.s == 7 && q.v.z == 4 && changed(p).v.y == 3);
    FACT((V(1) ? p : q).s == 5 && (V(0) ? p : q).s == 7 && (p = q).s == 7 && (q.s = 0, q).s == 0);
    p = (Padded){p.s, 0, p.c};
    FACT(p.c == 7 && p.s == 1);

    Big big = {.values[99] = 21};
    FACT(doubled(big).values[99] == 42 && big.values[99] == 21 && made(9).bytes[10] == 9);
    Packed packed[2] = {{1, 2}, {3, -4}};
    packed[0] = packed[1];
    FACT(packed[0].l == -4 && ((char *)packed)[1] == -4);
    Tagged tagged = {.high = 0x3f80};
    FACT(tagged.f == 1 && tagged.low == 0);
    struct node tail = {NULL, 2}, head = {&tail, 1};
    FACT(head.next->value == 2 && !head.next->next);
    { struct node { char only; }; FACT(sizeof(struct node) == 1); }
    return 0;
}
