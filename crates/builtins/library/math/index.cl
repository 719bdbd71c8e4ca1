// The mathematical functions that float and double compute in their own precision.

#include "exact.cl"
#include "exponential.cl"
#include "logarithm.cl"
#include "power.cl"
#include "trigonometric.cl"
#include "inverse_trigonometric.cl"
#include "special.cl"
