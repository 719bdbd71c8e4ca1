/* adamant case 1
about = "A matrix times a vector, with a row for each work-item"
memory.a = { type = "float", size = [2048, 2048], data = "random 1" }
memory.x = { type = "float", size = 2048, data = "random 2" }
memory.y = { type = "float", size = 2048, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "multiply"
global = 2048
local = 64
args = ["a", "x", "y", "int 2048"]
*/
kernel void multiply(global const float *a, global const float *x, global float *y, int n)
{
    int row = get_global_id(0);
    if (row < n)
        for (int k = 0; k < n; k++)
            y[row] += a[row * n + k] * x[k];
}
