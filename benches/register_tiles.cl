/* adamant case 1
about = "A matrix product with a 4 by 4 tile for each work-item"
memory.a = { type = "float", size = [512, 512], data = "random 1" }
memory.b = { type = "float", size = [512, 512], data = "random 2" }
memory.c = { type = "float", size = [512, 512], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "multiply"
global = [128, 128]
local = [16, 16]
args = ["a", "b", "c", "int 512"]
*/
kernel void multiply(global const float *a, global const float *b, global float *c, int n)
{
    local float a_tile[16][64], b_tile[16][64];
    int x = get_local_id(0), y = get_local_id(1);
    int column = 64 * get_group_id(0), row = 64 * get_group_id(1);
    float sums[4][4] = {{0}};
    for (int base = 0; base < n; base += 16) {
        for (int i = 0; i < 64; i += 16) {
            a_tile[x][y + i] = a[(row + y + i) * n + base + x];
            b_tile[y][x + i] = b[(base + y) * n + column + x + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += a_tile[k][y + 16 * i] * b_tile[k][x + 16 * j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            c[(row + y + 16 * i) * n + column + x + 16 * j] = sums[i][j];
}
