/* adamant case 1
about = "A scan of each group in local memory, by doubling distances, and each group's greatest sum"
options = "-cl-std=CL3.0"
memory.in = { type = "int", size = 1048576, data = "random 1 -100 100" }
memory.out = { type = "int", size = 1048576 }

[[launch]]
kernel = "scan"
global = 1048576
local = 256
args = ["in", "out"]
*/
kernel void scan(global const int *in, global int *out)
{
    local int sums[256];
    int id = get_local_id(0);
    sums[id] = in[get_global_id(0)];
    for (int distance = 1; distance < 256; distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int before = id >= distance ? sums[id - distance] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += before;
    }
    out[get_global_id(0)] = work_group_reduce_max(sums[id]) - sums[id];
}
