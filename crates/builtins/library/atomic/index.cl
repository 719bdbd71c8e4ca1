// Atomic functions. Only the address space narrows the scope: programs often name a narrower one
// than they rely on.

// The CPU's atomics are sequentially consistent, which satisfies every order. A GPU has fences here.
static void before_atomic(memory_order order, int scope) {}
static void after_atomic(memory_order order, int scope) {}

#define TEMPLATE "../atomic/by_space.cl"
#include "../each/word.h"
#include "../each/precision.h"
#undef TEMPLATE
