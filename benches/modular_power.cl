/* adamant case 1
about = "Montgomery multiplication of 64-bit numbers"
memory.values = { type = "ulong", size = 32768, data = "random 1 2 1000000000000" }

[[launch]]
kernel = "power"
global = 32768
local = 64
args = ["values", "ulong 18446744073709551557", "ulong 14694863923124558067"]
*/
ulong multiply(ulong a, ulong b, ulong modulus, ulong inverse)
{
    ulong high = mul_hi(a, b), excess = mul_hi(a * b * inverse, modulus);
    return high - excess + (high < excess ? modulus : 0);
}

kernel void power(global ulong *values, ulong modulus, ulong inverse)
{
    ulong base = values[get_global_id(0)], result = 1;
    for (ulong exponent = modulus - 1; exponent != 0; exponent >>= 1) {
        if (exponent & 1)
            result = multiply(result, base, modulus, inverse);
        base = multiply(base, base, modulus, inverse);
    }
    values[get_global_id(0)] = result;
}
