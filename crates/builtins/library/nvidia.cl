// What takes the place of a function on NVIDIA's GPUs. `nvidia_f` always stands for `f`, and
// `estimated_f` does unless the program asks for the CPU's bits.

#define T float
#define ESTIMATED(name) ANY_WIDTH SUBSTITUTE float estimated_##name
#define NATIVE(operation) __adamant_native_##operation

// Atomics are relaxed there, which is all that those of OpenCL C 1 promise.
static void fence_at(int scope) {
    if (scope == WORK_GROUP_SCOPE)
        __adamant_fence(WORK_GROUP_SCOPE);
    else
        __adamant_fence(SYSTEM_SCOPE);
}

SUBSTITUTE void nvidia_before_atomic(memory_order order, int scope) {
    if (order != memory_order_relaxed && order != memory_order_acquire)
        fence_at(scope);
}

SUBSTITUTE void nvidia_after_atomic(memory_order order, int scope) {
    if (order != memory_order_relaxed && order != memory_order_release)
        fence_at(scope);
}

ESTIMATED(sqrt)(float x) { return NATIVE(sqrt)(x); }
ESTIMATED(rsqrt)(float x) { return NATIVE(rsqrt)(x); }
ESTIMATED(fmin)(float x, float y) { return NATIVE(min)(x, y); }
ESTIMATED(fmax)(float x, float y) { return NATIVE(max)(x, y); }

// A whole number k near x, such that 2^k is normal, in the low bits of a sum. Where x is far from
// that, the rest of it brings about overflow or underflow.
#define BIASED_ROUNDER (ROUNDER + EXPONENT_BIAS)
#define ROUNDED_EXPONENT(x) (NATIVE(min)(NATIVE(max)(x, 1 - EXPONENT_BIAS), EXPONENT_BIAS) + BIASED_ROUNDER)

ESTIMATED(exp2)(float x) {
    float rounded = ROUNDED_EXPONENT(x);
    return NATIVE(exp2)(x + (BIASED_ROUNDER - rounded)) * POWER_OF_TWO(TO_BITS(rounded));
}

ESTIMATED(exp)(float x) {
    float rounded = ROUNDED_EXPONENT(x * LOG2_E), rest = FMA(x, LOG2_E, BIASED_ROUNDER - rounded);
    float log2_e_low = (float)(M_LOG2E - (double)LOG2_E);
    return NATIVE(exp2)(FMA(x, log2_e_low, rest)) * POWER_OF_TWO(TO_BITS(rounded));
}

ESTIMATED(native_sqrt)(float x) { return NATIVE(sqrt)(x); }
ESTIMATED(native_rsqrt)(float x) { return NATIVE(rsqrt)(x); }
ESTIMATED(native_recip)(float x) { return NATIVE(divide)(1, x); }
ESTIMATED(native_divide)(float x, float y) { return NATIVE(divide)(x, y); }
ESTIMATED(native_sin)(float x) { return NATIVE(sin)(x); }
ESTIMATED(native_cos)(float x) { return NATIVE(cos)(x); }
ESTIMATED(native_tan)(float x) { return NATIVE(divide)(NATIVE(sin)(x), NATIVE(cos)(x)); }
ESTIMATED(native_exp)(float x) { return NATIVE(exp2)(x * LOG2_E); }
ESTIMATED(native_exp2)(float x) { return NATIVE(exp2)(x); }
ESTIMATED(native_exp10)(float x) { return NATIVE(exp2)(x * LOG2_10); }
ESTIMATED(native_log)(float x) { return NATIVE(log2)(x) * LN_2; }
ESTIMATED(native_log2)(float x) { return NATIVE(log2)(x); }
ESTIMATED(native_log10)(float x) { return NATIVE(log2)(x) * (1 / LOG2_10); }
ESTIMATED(native_powr)(float x, float y) { return NATIVE(exp2)(y * NATIVE(log2)(x)); }

#undef T
