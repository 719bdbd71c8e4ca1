/* adamant case 1
about = "A stencil on a tile in local memory, whose edge items load the halo"
memory.in = { type = "float", size = [2048, 1024], data = "random 1" }
memory.out = { type = "float", size = [2048, 1024], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "diffuse"
global = [2048, 1024]
local = [16, 16]
args = ["in", "out", "int 2048", "int 1024"]
*/
kernel void diffuse(global const float *in, global float *out, int width, int height)
{
    local float tile[18][18];
    int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
    int i = get_local_id(0) + 1, j = get_local_id(1) + 1;
    tile[j][i] = in[at];
    if (i == 1) tile[j][0] = x > 0 ? in[at - 1] : 0;
    if (i == 16) tile[j][17] = x < width - 1 ? in[at + 1] : 0;
    if (j == 1) tile[0][i] = y > 0 ? in[at - width] : 0;
    if (j == 16) tile[17][i] = y < height - 1 ? in[at + width] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    float around = tile[j][i - 1] + tile[j][i + 1] + tile[j - 1][i] + tile[j + 1][i];
    out[at] = tile[j][i] + 0.2f * (around - 4 * tile[j][i]);
}
