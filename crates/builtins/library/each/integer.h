// Includes TEMPLATE for every integer type.

#define T char
#include TEMPLATE
#undef T

#define T uchar
#include TEMPLATE
#undef T

#define T short
#include TEMPLATE
#undef T

#define T ushort
#include TEMPLATE
#undef T

#include "word.h"
