// The atomic_ and atom_ functions of OpenCL C 1.

#define LEGACY(name) SPELLED("atomic_" #name " atom_" #name) T atomic_##name
#define LEGACY_UPDATE(name, intrinsic) \
    LEGACY(name)(volatile SPACE T *p, T operand) { return intrinsic(p, operand, SCOPE); }

#if !IS_REAL

LEGACY_UPDATE(xchg, __adamant_atomic_exchange)
LEGACY_UPDATE(add, __adamant_atomic_add)
LEGACY_UPDATE(sub, __adamant_atomic_sub)
LEGACY_UPDATE(and, __adamant_atomic_and)
LEGACY_UPDATE(or, __adamant_atomic_or)
LEGACY_UPDATE(xor, __adamant_atomic_xor)
LEGACY_UPDATE(min, __adamant_atomic_min)
LEGACY_UPDATE(max, __adamant_atomic_max)
LEGACY(inc)(volatile SPACE T *p) { return __adamant_atomic_add(p, (T)1, SCOPE); }
LEGACY(dec)(volatile SPACE T *p) { return __adamant_atomic_sub(p, (T)1, SCOPE); }

LEGACY(cmpxchg)(volatile SPACE T *p, T expected, T desired) {
    return __adamant_compare_exchange(p, expected, desired, SCOPE);
}

#elif DIGITS == DIGITS_OF(float)

LEGACY(xchg)(volatile SPACE T *p, T operand) {
    return FROM_BITS(__adamant_atomic_exchange((volatile SPACE UNSIGNED *)p, TO_BITS(operand), SCOPE));
}

#endif
