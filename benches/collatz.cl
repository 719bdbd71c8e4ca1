/* adamant case 1
about = "A loop on 64-bit numbers whose length varies widely"
memory.steps = { type = "uint", size = 65536 }

[[launch]]
kernel = "count"
global = 65536
local = 64
args = ["steps"]
*/
kernel void count(global uint *steps)
{
    uint count = 0;
    for (ulong n = get_global_id(0) + 1; n != 1; count++)
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    steps[get_global_id(0)] = count;
}
