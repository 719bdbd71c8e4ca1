typedef struct { int a[2]; struct { char c; float2 v; } inner; } Nested;
typedef union { uint word; uchar bytes[4]; } Word;

#define TABLES(space, prefix) \
    space Nested prefix##elided[] = {1, 2, 3, (float2)(4, 5), 6}; \
    space Nested prefix##designated = {.inner.c = 7, 8, .a[1] = 9}; \
    space int prefix##sparse[] = {[5] = 1, 2, [1 ... 3] = 3, 4}; \
    space int prefix##overridden[2][2] = {{1, 2}, {3, 4}, [0] = {5}}; \
    space Word prefix##word = {.word = -1, .bytes[1] = 2}; \
    space char prefix##texts[][4] = {"ab", {"cd"}, 'e'};

#define CHECK(prefix) \
    FACT(sizeof prefix##elided == 2 * sizeof(Nested) && prefix##elided[V(0)].inner.v.y == 5); \
    FACT(prefix##elided[V(1)].a[0] == 6 && prefix##elided[V(1)].inner.c == 0); \
    FACT(prefix##designated.a[V(0)] == 0 && prefix##designated.a[V(1)] == 9); \
    FACT(prefix##designated.inner.c == 7 && prefix##designated.inner.v.y == 8); \
    FACT(sizeof prefix##sparse == 28 && prefix##sparse[V(0)] == 0 && prefix##sparse[V(1)] == 3); \
    FACT(prefix##sparse[V(3)] == 3 && prefix##sparse[V(4)] == 4 && prefix##sparse[V(6)] == 2); \
    FACT(prefix##overridden[V(0)][0] == 5 && prefix##overridden[V(0)][1] == 0); \
    FACT(prefix##overridden[V(1)][1] == 4 && prefix##word.word == 0x200); \
    FACT(sizeof prefix##texts == 12 && prefix##texts[V(1)][1] == 'd' && prefix##texts[V(2)][0] == 'e');

TABLES(constant, static_)
constant int *constant inside = static_sparse + 7 - 1;
constant char *constant names[] = {"zero", "o" "ne"};
constant Nested copied = (Nested){{1, 2}};
constant float derived = 2 * M_PI_F + static_sparse[6];
constant long apart = &static_sparse[5] - static_sparse;
const sampler_t sampler = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;

int last(const int *list, int length) { return list[length - 1]; }

int test(void) {
    TABLES(private, plain_)
    TABLES(const, const_)
    CHECK(static_)
    CHECK(plain_)
    CHECK(const_)
    FACT(*inside == 2 && names[V(1)][2] == 'e' && copied.a[V(1)] == 2 && derived == 2 * M_PI_F + 2);
    FACT(last(const_sparse, 7) == 2 && apart == 5);
    int braced = {4}, empty[2] = {};
    float4 splatted[2] = {1, 2}, listed = {(float2)(1, 2), 3, 4};
    char exact[2] = "ab";
    FACT(braced == 4 && empty[1] == 0 && splatted[1].w == 2 && listed.y == 2 && exact[1] == 'b');
    Nested holder[2] = {plain_designated, {.inner = plain_designated.inner}};
    FACT(holder[0].a[1] == 9 && holder[1].inner.c == 7 && holder[1].a[1] == 0);
    return 0;
}
