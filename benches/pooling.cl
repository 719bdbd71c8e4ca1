/* adamant case 1
about = "Maximum pooling, with coordinates divided out of a flat index"
memory.in = { type = "float", size = 3211264, data = "random 1" }
memory.out = { type = "float", size = 802816 }

[[launch]]
kernel = "pool"
global = 802816
local = 256
args = ["in", "out", "int 112", "int 56", "int 3", "int 2"]
*/
kernel void pool(global const float *in, global float *out, int side, int pooled, int window, int step)
{
    int index = get_global_id(0);
    int x = index % pooled * step, y = index / pooled % pooled * step, channel = index / pooled / pooled;
    float most = -FLT_MAX;
    for (int j = y; j < min(y + window, side); j++)
        for (int i = x; i < min(x + window, side); i++)
            most = fmax(most, in[(channel * side + j) * side + i]);
    out[index] = most;
}
