// Includes TEMPLATE for every floating-point type.

#include "precision.h"

#define T half
#include TEMPLATE
#undef T
