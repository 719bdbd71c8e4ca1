/* adamant case 1
about = "A row for each work-group, with two reductions"
memory.in = { type = "float", size = [768, 4096], data = "random 1" }
memory.gain = { type = "float", size = 768, data = "random 2" }
memory.out = { type = "float", size = [768, 4096], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "normalise"
global = 524288
local = 128
args = ["in", "gain", "out", "int 768"]
*/
float group_sum(float value, local float *scratch)
{
    int lid = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[lid] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int half_size = get_local_size(0) / 2; half_size > 0; half_size >>= 1) {
        if (lid < half_size)
            scratch[lid] += scratch[lid + half_size];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return scratch[0];
}

kernel void normalise(global const float *in, global const float *gain, global float *out, int n)
{
    local float scratch[128];
    int row = get_group_id(0) * n, lid = get_local_id(0), size = get_local_size(0);
    float sum = 0, squares = 0;
    for (int i = lid; i < n; i += size)
        sum += in[row + i];
    float mean = group_sum(sum, scratch) / n;
    for (int i = lid; i < n; i += size)
        squares += (in[row + i] - mean) * (in[row + i] - mean);
    float scale = rsqrt(group_sum(squares, scratch) / n + 1e-5f);
    for (int i = lid; i < n; i += size)
        out[row + i] = (in[row + i] - mean) * scale * gain[i];
}
