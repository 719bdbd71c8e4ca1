// The atomic functions of OpenCL C 2.0, and those of cl_ext_float_atomics for float and double.

#define ATOMIC volatile SPACE JOIN(atomic_, T)
#define CELL(p) ((volatile SPACE UNSIGNED *)p)
#define LIST(...) __VA_ARGS__

// Defines `name`, and its _explicit forms with these orders and with a scope as well.
#define WITH_ORDER_LIST(result, name, parameters, orders, body)              \
    SINCE_2_0 result name parameters { body; }                               \
    SINCE_2_0 result name##_explicit(LIST parameters, LIST orders) { body; } \
    SINCE_2_0 result name##_explicit(LIST parameters, LIST orders, memory_scope scope) { body; }
#define WITH_ORDERS(result, name, parameters, body) \
    WITH_ORDER_LIST(result, name, parameters, (memory_order order), body)

#define SWAP(p, value) FROM_BITS(__adamant_atomic_exchange(CELL(p), TO_BITS(value), SCOPE))

SINCE_2_0 void atomic_init(ATOMIC *p, T value) { *CELL(p) = TO_BITS(value); }
WITH_ORDERS(T, atomic_load, (ATOMIC *p), return FROM_BITS(__adamant_atomic_load(CELL(p), SCOPE)))
WITH_ORDERS(T, atomic_exchange, (ATOMIC *p, T value), return SWAP(p, value))
WITH_ORDERS(void, atomic_store, (ATOMIC *p, T value), SWAP(p, value))

static bool compare_and_swap(ATOMIC *p, T *expected, T desired) {
    UNSIGNED wanted = TO_BITS(*expected);
    UNSIGNED found = __adamant_compare_exchange(CELL(p), wanted, TO_BITS(desired), SCOPE);
    if (found != wanted)
        *expected = FROM_BITS(found);
    return found == wanted;
}

#define COMPARE_EXCHANGE(name)                                       \
    WITH_ORDER_LIST(bool, name, (ATOMIC *p, T *expected, T desired), \
                    (memory_order success, memory_order failure),    \
                    return compare_and_swap(p, expected, desired))

COMPARE_EXCHANGE(atomic_compare_exchange_strong)
COMPARE_EXCHANGE(atomic_compare_exchange_weak)

#define FETCH_INTEGER(name)                                     \
    WITH_ORDERS(T, atomic_fetch_##name, (ATOMIC *p, T operand), \
                return __adamant_atomic_##name((volatile SPACE T *)p, operand, SCOPE))
#define FETCH_REAL(name, updated)                               \
    WITH_ORDERS(T, atomic_fetch_##name, (ATOMIC *p, T operand), \
                T old = atomic_load(p);                         \
                while (!compare_and_swap(p, &old, updated)) {}  \
                return old)

#if IS_REAL
FETCH_REAL(add, old + operand)
FETCH_REAL(sub, old - operand)
FETCH_REAL(min, fmin(old, operand))
FETCH_REAL(max, fmax(old, operand))
#else
FETCH_INTEGER(add) FETCH_INTEGER(sub) FETCH_INTEGER(min) FETCH_INTEGER(max)
FETCH_INTEGER(and) FETCH_INTEGER(or) FETCH_INTEGER(xor)
#endif
