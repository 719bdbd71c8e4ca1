/* adamant case 1
about = "One work-item of each group sums what the others stored"
memory.in = { type = "float", size = 2097152, data = "random 1" }
memory.sums = { type = "float", size = 8192, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "add"
global = 2097152
local = 256
args = ["in", "sums", "local 1024"]
*/
kernel void add(global const float *in, global float *sums, local float *squares)
{
    squares[get_local_id(0)] = in[get_global_id(0)] * in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        float sum = 0;
        for (uint i = 0; i < get_local_size(0); i++)
            sum += squares[i];
        sums[get_group_id(0)] = sum;
    }
}
