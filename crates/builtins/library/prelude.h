// The attributes, type facts and helper macros that every other file uses.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define QUOTE(text) #text
#define STRING(text) QUOTE(text)

#define ANY_WIDTH __attribute__((widths(1, 2, 3, 4, 8, 16)))
#define SCALAR_WIDTH __attribute__((widths(1)))
#define VECTOR_WIDTHS __attribute__((widths(2, 3, 4, 8, 16)))
#define UNWIDENED __attribute__((scalar))
#define SPELLED(names) __attribute__((spelled(names)))
#define SINCE_2_0 __attribute__((since(200)))
// A late addition to the language, whose name older programs use for functions of their own.
#define GIVES_WAY __attribute__((gives_way))
// What stands for another function on a GPU; see nvidia.cl.
#define SUBSTITUTE SPELLED("")
// A path that few arguments take. It stays a call, so that the main path stays short.
#define RARE static __attribute__((noinline))

#define NATURAL_KIND 0
#define INTEGER_KIND 1
#define REAL_KIND 2

// The signed and unsigned integers of the same size, the binary digits, the range, and the kind.
#define FACTS_char (char, uchar, 7, CHAR_MIN, CHAR_MAX, INTEGER_KIND)
#define FACTS_uchar (char, uchar, 8, 0, UCHAR_MAX, NATURAL_KIND)
#define FACTS_short (short, ushort, 15, SHRT_MIN, SHRT_MAX, INTEGER_KIND)
#define FACTS_ushort (short, ushort, 16, 0, USHRT_MAX, NATURAL_KIND)
#define FACTS_int (int, uint, 31, INT_MIN, INT_MAX, INTEGER_KIND)
#define FACTS_uint (int, uint, 32, 0, UINT_MAX, NATURAL_KIND)
#define FACTS_long (long, ulong, 63, LONG_MIN, LONG_MAX, INTEGER_KIND)
#define FACTS_ulong (long, ulong, 64, 0, ULONG_MAX, NATURAL_KIND)
#define FACTS_half (short, ushort, 11, -INFINITY, INFINITY, REAL_KIND)
#define FACTS_float (int, uint, 24, -INFINITY, INFINITY, REAL_KIND)
#define FACTS_double (long, ulong, 53, -INFINITY, INFINITY, REAL_KIND)

#define APPLY(macro, arguments) macro arguments
#define COLUMN_1(a, ...) a
#define COLUMN_2(a, b, ...) b
#define COLUMN_3(a, b, c, ...) c
#define COLUMN_4(a, b, c, d, ...) (d)
#define COLUMN_5(a, b, c, d, e, ...) (e)
#define COLUMN_6(a, b, c, d, e, f) (f)
#define SIGNED_OF(type) APPLY(COLUMN_1, JOIN(FACTS_, type))
#define UNSIGNED_OF(type) APPLY(COLUMN_2, JOIN(FACTS_, type))
#define DIGITS_OF(type) APPLY(COLUMN_3, JOIN(FACTS_, type))
#define LEAST_OF(type) APPLY(COLUMN_4, JOIN(FACTS_, type))
#define GREATEST_OF(type) APPLY(COLUMN_5, JOIN(FACTS_, type))

// A template is a file that is included once for each type, with that type as T.
#define SIGNED SIGNED_OF(T)
#define UNSIGNED UNSIGNED_OF(T)
#define DIGITS DIGITS_OF(T)
#define IS_REAL (APPLY(COLUMN_6, JOIN(FACTS_, T)) == REAL_KIND)
#define IS_SIGNED (APPLY(COLUMN_6, JOIN(FACTS_, T)) != NATURAL_KIND)
#define BITS ((int)sizeof(T) * 8)
#define VECTOR(width) JOIN(T, width)
#define TO_BITS(x) JOIN(as_, UNSIGNED)((T)(x))
#define FROM_BITS(bits) JOIN(as_, T)((UNSIGNED)(bits))
#define SIGN_BIT ((UNSIGNED)1 << (BITS - 1))

// `each` applied to the hexadecimal digit of every component, as a list.
#define COMPONENTS_2(each) each(0), each(1)
#define COMPONENTS_3(each) COMPONENTS_2(each), each(2)
#define COMPONENTS_4(each) COMPONENTS_3(each), each(3)
#define COMPONENTS_8(each) COMPONENTS_4(each), each(4), each(5), each(6), each(7)
#define COMPONENTS_16(each) \
    COMPONENTS_8(each), each(8), each(9), each(a), each(b), each(c), each(d), each(e), each(f)
#define FOR_VECTOR_WIDTHS(define) define(2) define(3) define(4) define(8) define(16)

// The scopes that the atomic and fence intrinsics take.
#define WORK_GROUP_SCOPE 0
#define SYSTEM_SCOPE 1
