/* adamant case 1
about = "An 8 by 8 transform for each group, through local memory"
memory.in = { type = "float", size = [2048, 1024], data = "random 1" }
memory.basis = { type = "float", size = 64, data = "random 2 -1 1" }
memory.out = { type = "float", size = [2048, 1024], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "transform"
global = [2048, 1024]
local = [8, 8]
args = ["in", "basis", "out", "uint 2048"]
*/
kernel void transform(global const float *in, global const float *basis, global float *out, uint width)
{
    local float between[64];
    uint i = get_local_id(0), j = get_local_id(1);
    uint corner = get_group_id(1) * 8 * width + get_group_id(0) * 8;
    float sum = 0;
    for (uint k = 0; k < 8; k++)
        sum += basis[j * 8 + k] * in[corner + k * width + i];
    between[j * 8 + i] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint k = 0; k < 8; k++)
        sum += between[j * 8 + k] * basis[i * 8 + k];
    out[corner + j * width + i] = sum;
}
