/* adamant case 1
about = "Products of packed four-bit weights, with a row for each group"
memory.weights = { type = "uchar", size = 2097152, data = "random 1" }
memory.x = { type = "float", size = 2048, data = "random 2" }
memory.y = { type = "float", size = 2048, absolute = 0.1 }

[[launch]]
kernel = "multiply"
global = 65536
local = 32
args = ["weights", "x", "y", "int 2048"]
*/
kernel void multiply(global const uchar *weights, global const float *x, global float *y, int n)
{
    local float sums[32];
    int row = get_group_id(0), lid = get_local_id(0);
    float sum = 0;
    for (int i = 2 * lid; i < n; i += 64) {
        uchar both = weights[(row * n + i) / 2];
        sum += ((both & 15) - 8) * x[i] + ((both >> 4) - 8) * x[i + 1];
    }
    sums[lid] = sum;
    for (int rest = 16; rest > 0; rest >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < rest)
            sums[lid] += sums[lid + rest];
    }
    if (lid == 0)
        y[row] = sums[0];
}
