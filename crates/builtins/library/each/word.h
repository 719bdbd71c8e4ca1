// Includes TEMPLATE for the integer types of 32 and 64 bits.

#define T int
#include TEMPLATE
#undef T

#define T uint
#include TEMPLATE
#undef T

#define T long
#include TEMPLATE
#undef T

#define T ulong
#include TEMPLATE
#undef T
