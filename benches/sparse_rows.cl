/* adamant case 1
about = "A sparse product with a group of 32 for each short row"
memory.starts = { type = "int", size = 32769, data = "range 0 40" }
memory.columns = { type = "int", size = 1310720, data = "random 1 0 32767" }
memory.values = { type = "float", size = 1310720, data = "random 2" }
memory.x = { type = "float", size = 32768, data = "random 3" }
memory.y = { type = "float", size = 32768, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "multiply"
global = 1048576
local = 128
args = ["starts", "columns", "values", "x", "y"]
*/
kernel void multiply(global const int *starts, global const int *columns, global const float *values,
                     global const float *x, global float *y)
{
    volatile local float sums[128];
    int lid = get_local_id(0), lane = lid & 31, row = get_global_id(0) / 32;
    float sum = 0;
    for (int k = starts[row] + lane; k < starts[row + 1]; k += 32)
        sum += values[k] * x[columns[k]];
    sums[lid] = sum;
    for (int rest = 16; rest > 0; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < rest)
            sums[lid] += sums[lid + rest];
    }
    if (lane == 0)
        y[row] = sums[lid];
}
