// Includes TEMPLATE for every arithmetic type.

#include "integer.h"
#include "real.h"
