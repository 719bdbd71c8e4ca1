/* adamant case 1
about = "A convolution whose radius is an argument, with clamped edges"
memory.in = { type = "float", size = [1500, 1000], data = "random 1" }
memory.mask = { type = "float", size = 25, data = "random 2" }
memory.out = { type = "float", size = [1500, 1000], absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "convolve"
global = [1504, 1008]
local = [16, 16]
args = ["in", "mask", "out", "int 1500", "int 1000", "int 2"]
*/
kernel void convolve(global const float *in, constant float *mask, global float *out,
                     int width, int height, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            int at = clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1);
            sum += in[at] * mask[(dy + radius) * (2 * radius + 1) + dx + radius];
        }
    out[y * width + x] = sum;
}
