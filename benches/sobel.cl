/* adamant case 1
about = "Edges in a picture of bytes"
memory.in = { type = "uchar", size = [3840, 2160], data = "random 1" }
memory.out = { type = "uchar", size = [3840, 2160] }

[[launch]]
kernel = "sobel"
global = [3840, 2160]
local = [32, 8]
args = ["in", "out", "int 3840", "int 2160"]
*/
kernel void sobel(global const uchar *in, global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        global const uchar *up = in + at - width, *here = in + at, *down = in + at + width;
        int across = up[1] + 2 * here[1] + down[1] - up[-1] - 2 * here[-1] - down[-1];
        int along = down[-1] + 2 * down[0] + down[1] - up[-1] - 2 * up[0] - up[1];
        out[at] = min(abs(across) + abs(along), 255u);
    }
}
