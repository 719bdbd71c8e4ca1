/* adamant case 1
about = "A matrix product written on float4"
memory.a = { type = "float", size = [512, 512], data = "random 1" }
memory.b = { type = "float", size = [512, 512], data = "random 2" }
memory.c = { type = "float", size = [512, 512], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "multiply"
global = [128, 128]
local = [8, 8]
args = ["a", "b", "c", "int 128"]
*/
kernel void multiply(global const float4 *a, global const float4 *b, global float4 *c, int quads)
{
    int x = get_global_id(0), y = 4 * get_global_id(1);
    float4 sums[4] = {0, 0, 0, 0};
    for (int k = 0; k < quads; k++) {
        global const float4 *rows = b + 4 * k * quads + x;
        for (int i = 0; i < 4; i++) {
            float4 own = a[(y + i) * quads + k];
            sums[i] += own.x * rows[0] + own.y * rows[quads] + own.z * rows[2 * quads] +
                       own.w * rows[3 * quads];
        }
    }
    for (int i = 0; i < 4; i++)
        c[(y + i) * quads + x] = sums[i];
}
