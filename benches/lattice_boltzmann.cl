/* adamant case 1
about = "A fluid step on an array of structures, with wrapping neighbours"
memory.from = { type = "float", size = 4718592, data = "random 1 0.1 0.2" }
memory.walls = { type = "int", size = 524288, data = "repeat 0*37 1" }
memory.to = { type = "float", size = 4718592, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "collide"
global = [1024, 512]
local = [64, 2]
args = ["from", "to", "walls", "int 1024", "int 512", "float 1.7"]
*/
typedef struct { float speeds[9]; } Cell;

constant int DX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, DY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant int OPPOSITE[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};

kernel void collide(global const Cell *from, global Cell *to, global const int *walls,
                    int nx, int ny, float omega)
{
    int x = get_global_id(0), y = get_global_id(1);
    float f[9], density = 0, ux = 0, uy = 0;
    for (int k = 0; k < 9; k++) {
        f[k] = from[(y - DY[k] + ny) % ny * nx + (x - DX[k] + nx) % nx].speeds[k];
        density += f[k];
        ux += DX[k] * f[k];
        uy += DY[k] * f[k];
    }
    ux /= density;
    uy /= density;
    for (int k = 0; k < 9; k++) {
        float u = DX[k] * ux + DY[k] * uy, weight = k == 0 ? 4.f / 9 : k < 5 ? 1.f / 9 : 1.f / 36;
        float even = weight * density * (1 + 3 * u + 4.5f * u * u - 1.5f * (ux * ux + uy * uy));
        to[y * nx + x].speeds[k] = walls[y * nx + x] ? f[OPPOSITE[k]] : f[k] + omega * (even - f[k]);
    }
}
