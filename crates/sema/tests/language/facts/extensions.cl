enum wide { SMALL = 1, LARGE = 0x100000000, NEXT };
enum __attribute__((packed)) narrow { ONLY = 200 };
typedef float quad __attribute__((ext_vector_type(4)));
typedef unsigned int uint;
_Static_assert(sizeof(enum wide) == 8 && sizeof(enum narrow) == 1, "sizes");;

__attribute__((overloadable)) int kind(int x) { return 1; }
__attribute__((overloadable)) int kind(float x) { return 2; }
__attribute__((overloadable)) int kind(quad x) { return 3; }
inline __attribute__((always_inline, no_such_attribute(a, 1))) int first(int *__restrict__ p) { return *p; }

#define CALL(function, arguments...) function(arguments)
#define COUNT(...) (sizeof (int[]){0, ##__VA_ARGS__} / sizeof(int) - 1)

int promised(int x) { if (x) return 1; __builtin_unreachable(); }
int early(int x) { return 1 + ({ if (x) return 10; 2; }); }

int test(void) {
    FACT(NEXT == 0x100000001); IS(int, SMALL); IS(ulong, LARGE); IS(float4, quad);
    FACT(kind('a') == 1 && kind((char)1) == 1 && kind(1.f) == 2 && CALL(kind, (float4)0) == 3);
    FACT(COUNT() == 0 && COUNT(1, 2) == 2 && first((int[]){7}) == 7);
    FACT(early(0) == 3 && early(1) == 10 && ({ int s = 0; for (int i = 0; i < 4; i++) s += i; s; }) == 6);
    int n = 0;
    typeof(n) m = ++n ?: 9;
    FACT(m == 1 && n == 1 && (V(0) ?: 9) == 9);
    _Pragma("unroll") __attribute__((opencl_unroll_hint(2))) for (;;) break;
    FACT(_Generic(1.f, int: 1, float: 2, default: 3) == 2 && _Generic(&n, int: 1, default: 3) == 3);
    FACT(__builtin_clz(V(1)) == 31 && __builtin_ctzl(V(1L << 40)) == 40 && __builtin_popcount(V(-1)) == 32);
    FACT(__builtin_bswap32(V(0x01020304)) == 0x04030201 && __builtin_rotateright8(V(1), 1) == 128);
    FACT(__builtin_expect(V(5), 0) == 5 && __builtin_constant_p(1 + 1) && !__builtin_constant_p(n));
    FACT(__builtin_choose_expr(0, 1, 2.5) == 2.5 && __func__[1] == 'e' && sizeof __func__ == 5);
    FACT(__builtin_shufflevector(V((int2)(1, 2)), (int2)(3, 4), 3, 0).x == 4);
    FACT(__builtin_convertvector(V((float2)(1.5f, -2.5f)), int2).y == -2);
    FACT(__builtin_ffs(V(8)) == 4 && __builtin_ffsl(V(0)) == 0 && __builtin_abs(V(-3)) == 3);
    FACT(__builtin_isnan(V(NAN)) && __builtin_isinf(V(-INFINITY)) && !__builtin_isfinite(V(NAN)));
    uint u; char c;
    FACT(__builtin_add_overflow(V(~0u), 2, &u) && u == 1 && !__builtin_sub_overflow(V(2u), 2, &u));
    FACT(__builtin_add_overflow(V(INT_MIN), -1, &n) && !__builtin_add_overflow(V(INT_MAX), -1, &n));
    FACT(__builtin_sub_overflow(V(0), INT_MIN, &n) && !__builtin_sub_overflow(V(-1), INT_MIN, &n));
    FACT(__builtin_mul_overflow(V((char)64), 2, &c) && !__builtin_mul_overflow(V((char)64), -2, &c));
    FACT(*(char *)__builtin_assume_aligned(&c, 1) == -128);
    FACT(((union { int i; float f; })V(1.f)).i == 0x3f800000);
    FACT(({ __label__ on; goto on; n = 0; on: 1; }) + ({ __label__ on; goto on; on: n; }) == INT_MIN);
    __asm__ volatile("" : "+r"(n) :: "memory");
    [[maybe_unused]] int unused;
    char text[4];
    __builtin_memset(text, 'x', V(4));
    __builtin_memcpy(text, "abc", V(2));
    FACT(text[1] == 'b' && text[2] == 'x');
    long cell = 5;
    FACT(__sync_fetch_and_add(&cell, V(2)) == 5 && __sync_sub_and_fetch(&cell, V(10)) == -3);
    FACT(__sync_xor_and_fetch(&cell, V(1)) == -4 && __sync_fetch_and_max(&cell, V(2)) == -4);
    FACT(!__sync_bool_compare_and_swap(&cell, V(3), 9) && __sync_bool_compare_and_swap(&cell, V(2), 8));
    FACT(__sync_val_compare_and_swap(&cell, V(8), 1) == 8 && __sync_lock_test_and_set(&cell, V(6)) == 1);
    __sync_synchronize();
    __sync_lock_release(&cell);
    FACT(cell == 0 && __has_builtin(__sync_swap));
    const int length = 3;
    int sized[length * 2];
    FACT(sizeof sized == 24);
    return 0;
}
