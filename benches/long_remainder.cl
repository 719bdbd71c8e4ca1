/* adamant case 1
about = "Repeated squaring, with remainders of 64-bit products"
memory.values = { type = "uint", size = 262144, data = "random 1" }

[[launch]]
kernel = "square"
global = 262144
local = 64
args = ["values", "uint 998244353"]
*/
kernel void square(global uint *values, uint modulus)
{
    ulong x = values[get_global_id(0)];
    for (int i = 0; i < 16; i++)
        x = x * x % modulus;
    values[get_global_id(0)] = x;
}
