/* adamant case 1
about = "A blur along rows, whose borders are reflected"
memory.in = { type = "float", size = 1048576, data = "random 1" }
memory.out = { type = "float", size = 1048576, absolute = 1e-4, relative = 1e-4 }

[[launch]]
kernel = "blur"
global = [1024, 1024]
local = [16, 16]
args = ["in", "out", "int 1024"]
*/
kernel void blur(global const float *in, global float *out, int width)
{
    int x = get_global_id(0), row = get_global_id(1) * width;
    float sum = 0;
    for (int distance = -4; distance <= 4; distance++) {
        int at = x + distance;
        if (at < 0)
            at = -at;
        if (at >= width)
            at = 2 * width - 2 - at;
        sum += in[row + at] * (5 - abs(distance));
    }
    out[row + x] = sum / 25;
}
