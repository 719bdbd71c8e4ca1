/* adamant case 1
about = "A cellular automaton on a torus of bytes"
memory.in = { type = "uchar", size = [2000, 2000], data = "random 1 0 1" }
memory.out = { type = "uchar", size = [2000, 2000] }

[[launch]]
kernel = "generation"
global = [2000, 2000]
local = [16, 16]
args = ["in", "out", "int 2000"]
*/
kernel void generation(global const uchar *in, global uchar *out, int n)
{
    int x = get_global_id(0), y = get_global_id(1), alive = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            if (i || j)
                alive += in[(y + j + n) % n * n + (x + i + n) % n];
    out[y * n + x] = alive == 3 || (alive == 2 && in[y * n + x]);
}
