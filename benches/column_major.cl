/* adamant case 1
about = "A stencil whose first axis runs down the columns"
memory.in = { type = "float", size = [1536, 1536], data = "random 1" }
memory.out = { type = "float", size = [1536, 1536], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "smooth"
global = [1536, 1536]
local = [16, 16]
args = ["in", "out", "int 1536"]
*/
kernel void smooth(global const float *in, global float *out, int n)
{
    int row = get_global_id(0), column = get_global_id(1);
    if (row == 0 || column == 0 || row == n - 1 || column == n - 1)
        out[row * n + column] = 0;
    else
        out[row * n + column] = in[row * n + column - 1] + in[row * n + column + 1] +
                                in[(row - 1) * n + column] + in[(row + 1) * n + column];
}
