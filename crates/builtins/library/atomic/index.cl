// Atomic functions. The IR's atomics are sequentially consistent, which satisfies every memory order.
// Only the address space narrows the scope: programs often name a narrower one than they rely on.

#define TEMPLATE "../atomic/by_space.cl"
#include "../each/word.h"
#include "../each/precision.h"
#undef TEMPLATE

#define FLAG_FUNCTIONS(space)                                                    \
    WITH_ORDERS(bool, atomic_flag_test_and_set, (volatile space atomic_flag *p), \
                return atomic_exchange((volatile space atomic_int *)p, 1) != 0)  \
    WITH_ORDERS(void, atomic_flag_clear, (volatile space atomic_flag *p),        \
                atomic_store((volatile space atomic_int *)p, 0))

FLAG_FUNCTIONS(generic)
FLAG_FUNCTIONS(local)
