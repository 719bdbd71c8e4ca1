/* adamant case 1
about = "A grid-stride loop, then a tree in local memory"
memory.a = { type = "float", size = 4194304, data = "random 1" }
memory.b = { type = "float", size = 4194304, data = "random 2" }
memory.sums = { type = "float", size = 64, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "partial_dot"
global = 16384
local = 256
args = ["a", "b", "sums", "local 1024", "uint 4194304"]
*/
kernel void partial_dot(global const float *a, global const float *b, global float *sums,
                        local float *scratch, uint n)
{
    uint lid = get_local_id(0);
    float sum = 0;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0))
        sum += a[i] * b[i];
    scratch[lid] = sum;
    for (uint step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid % (2 * step) == 0)
            scratch[lid] += scratch[lid + step];
    }
    if (lid == 0)
        sums[get_group_id(0)] = scratch[0];
}
