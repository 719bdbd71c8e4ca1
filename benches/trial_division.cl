/* adamant case 1
about = "Remainders by a divisor that changes on every trip"
memory.factors = { type = "uint", size = 32768 }

[[launch]]
kernel = "least_factor"
global = 32768
local = 64
args = ["factors", "uint 1000001"]
*/
kernel void least_factor(global uint *factors, uint first)
{
    uint n = first + 2 * get_global_id(0), divisor = 3;
    while (divisor * divisor <= n && n % divisor != 0)
        divisor += 2;
    factors[get_global_id(0)] = divisor;
}
