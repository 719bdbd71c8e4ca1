/* adamant case 1
about = "A convolution that tests each tap against the edges"
memory.in = { type = "float", size = [1000, 1000], data = "random 1" }
memory.out = { type = "float", size = [1000, 1000], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "filter"
global = [1008, 1008]
local = [16, 16]
args = ["in", "out", "int 1000", "int 2"]
*/
kernel void filter(global const float *in, global float *out, int n, int radius)
{
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    float sum = 0;
    for (int j = y - radius; j <= y + radius; j++)
        for (int i = x - radius; i <= x + radius; i++)
            if (i >= 0 && i < n && j >= 0 && j < n) {
                sum += in[j * n + i];
                count++;
            }
    if (x < n && y < n)
        out[y * n + x] = sum / count;
}
