/* adamant case 1
about = "A three-dimensional stencil in groups of 4 by 4 by 4"
requires = ["cl_khr_fp64"]
memory.in = { type = "double", size = [96, 96, 96], data = "random 1" }
memory.out = { type = "double", size = [96, 96, 96], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "smooth"
global = [96, 96, 96]
local = [4, 4, 4]
args = ["in", "out", "int 96"]
*/
kernel void smooth(global const double *in, global double *out, int n)
{
    int x = get_group_id(0) * 4 + get_local_id(0), y = get_global_id(1), z = get_global_id(2);
    int at = (z * n + y) * n + x;
    if (min(min(x, y), z) > 0 && max(max(x, y), z) < n - 1)
        out[at] = (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]) / 6;
}
