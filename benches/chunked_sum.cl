/* adamant case 1
about = "A few work-items, each with a long run of its own, as written for processors"
memory.values = { type = "int", size = 4194304, data = "random 1 0 99" }
memory.sums = { type = "int", size = 8 }

[[launch]]
kernel = "add"
global = 8
local = 1
args = ["values", "sums", "uint 524288"]
*/
kernel void add(global const int *values, global int *sums, uint each)
{
    uint first = get_global_id(0) * each;
    int sum = 0;
    for (uint i = first; i < first + each; i++)
        sum += values[i];
    sums[get_global_id(0)] = sum;
}
