// Includes TEMPLATE for the floating-point types that have arithmetic of their own.

#define T float
#include TEMPLATE
#undef T

#define T double
#include TEMPLATE
#undef T
