// The atomic functions of OpenCL C 2.0, and those of cl_ext_float_atomics for float and double.

#define ATOMIC volatile SPACE JOIN(atomic_, T)
#define CELL(p) ((volatile SPACE UNSIGNED *)p)
#define LIST(...) __VA_ARGS__
#define IN_ORDER(order, work, value) \
    { before_atomic(order, SCOPE); work; after_atomic(order, SCOPE); return value; }

// Defines `name`, and its _explicit forms with these orders and with a scope as well.
#define WITH_ORDER_LIST(result, name, parameters, orders, work, value)                            \
    SINCE_2_0 result name parameters IN_ORDER(memory_order_seq_cst, work, value)                  \
    SINCE_2_0 result name##_explicit(LIST parameters, LIST orders) IN_ORDER(order, work, value)   \
    SINCE_2_0 result name##_explicit(LIST parameters, LIST orders, memory_scope scope)            \
        IN_ORDER(order, work, value)
#define WITH_ORDERS(result, name, parameters, work, value) \
    WITH_ORDER_LIST(result, name, parameters, (memory_order order), work, value)

#define LOAD(p) FROM_BITS(__adamant_atomic_load(CELL(p), SCOPE))
#define SWAP(p, value) FROM_BITS(__adamant_atomic_exchange(CELL(p), TO_BITS(value), SCOPE))

SINCE_2_0 void atomic_init(ATOMIC *p, T value) { *CELL(p) = TO_BITS(value); }
WITH_ORDERS(T, atomic_load, (ATOMIC *p), T old = LOAD(p), old)
WITH_ORDERS(T, atomic_exchange, (ATOMIC *p, T value), T old = SWAP(p, value), old)
WITH_ORDERS(void, atomic_store, (ATOMIC *p, T value), SWAP(p, value), )

#if DIGITS == DIGITS_OF(int)
#define FLAG volatile SPACE atomic_flag
WITH_ORDERS(bool, atomic_flag_test_and_set, (FLAG *p), T old = SWAP(p, 1), old != 0)
WITH_ORDERS(void, atomic_flag_clear, (FLAG *p), SWAP(p, 0), )
#endif

static bool compare_and_swap(ATOMIC *p, T *expected, T desired) {
    UNSIGNED wanted = TO_BITS(*expected);
    UNSIGNED found = __adamant_compare_exchange(CELL(p), wanted, TO_BITS(desired), SCOPE);
    if (found != wanted)
        *expected = FROM_BITS(found);
    return found == wanted;
}

// The order of a failure is never the stronger.
#define COMPARE_EXCHANGE(name)                                       \
    WITH_ORDER_LIST(bool, name, (ATOMIC *p, T *expected, T desired), \
                    (memory_order order, memory_order failure),      \
                    bool swapped = compare_and_swap(p, expected, desired), swapped)

COMPARE_EXCHANGE(atomic_compare_exchange_strong)
COMPARE_EXCHANGE(atomic_compare_exchange_weak)

#define FETCH_INTEGER(name)                                     \
    WITH_ORDERS(T, atomic_fetch_##name, (ATOMIC *p, T operand), \
                T old = __adamant_atomic_##name((volatile SPACE T *)p, operand, SCOPE), old)
#define FETCH_REAL(name, value) WITH_ORDERS(T, atomic_fetch_##name, (ATOMIC *p, T operand), T old = value, old)
#define RETRYING(name, updated)                                 \
    static T name(ATOMIC *p, T operand) {                       \
        T old = LOAD(p);                                        \
        while (!compare_and_swap(p, &old, updated)) {}          \
        return old;                                             \
    }

#if IS_REAL
RETRYING(retry_add, old + operand)
RETRYING(retry_min, fmin(old, operand))
RETRYING(retry_max, fmax(old, operand))

// The GPU's own addition flushes subnormals, which cannot matter beside an operand this large.
static T fetch_add(ATOMIC *p, T operand) { return retry_add(p, operand); }
SUBSTITUTE T nvidia_fetch_add(ATOMIC *p, T operand) {
    if (ABS(operand) >= 0x1p-100f)
        return FROM_BITS(__adamant_atomic_fadd(CELL(p), TO_BITS(operand), SCOPE));
    return retry_add(p, operand);
}

FETCH_REAL(add, fetch_add(p, operand))
FETCH_REAL(sub, fetch_add(p, -operand))
FETCH_REAL(min, retry_min(p, operand))
FETCH_REAL(max, retry_max(p, operand))
#else
FETCH_INTEGER(add) FETCH_INTEGER(sub) FETCH_INTEGER(min) FETCH_INTEGER(max)
FETCH_INTEGER(and) FETCH_INTEGER(or) FETCH_INTEGER(xor)
#endif
