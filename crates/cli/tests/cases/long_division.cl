/* adamant case 1
about = "Quotients of longs of every length are exact, also at and beside multiples of the divisor."
memory.bits = { type = "ulong2", size = 4096, data = "random 1" }
memory.wrong = { type = "uint", size = 4096, expect = "repeat 0" }

[[launch]]
kernel = "divide"
global = 4096
args = ["bits", "wrong", "ulong 1000000007"]
*/
bool is_exact(ulong a, ulong b, ulong quotient, ulong rest)
{
    return rest < b && rest <= a && mul_hi(quotient, b) == 0 && quotient * b == a - rest;
}

bool divides(ulong a, ulong b)
{
    // Halved, the operands can take either sign.
    long x = a >> 1, y = b >> 1 | 1;
    return is_exact(a, b, a / b, a % b) && is_exact(x, y, -(-x / y), -(-x % y))
        && is_exact(x, y, -(x / -y), x % -y);
}

kernel void divide(global const ulong2 *bits, global uint *wrong, ulong common)
{
    size_t i = get_global_id(0);
    ulong a = bits[i].x >> i % 64, b = max(bits[i].y >> i / 64, 1ul), multiple = a / b * b;
    wrong[i] = !divides(a, b) + 2 * !divides(multiple, b) + 4 * !divides(multiple - 1, b)
        + 8 * !divides(a, common) + 16 * !divides(a, 1000003);
}
