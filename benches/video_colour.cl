/* adamant case 1
about = "Planar video with shared colour samples to packed pixels"
memory.planes = { type = "uchar", size = 3110400, data = "random 1" }
memory.pixels = { type = "uchar4", size = [1920, 1080], absolute = 1.0 }

[[launch]]
kernel = "convert"
global = [1920, 1080]
local = [16, 8]
args = ["planes", "pixels", "int 1920", "int 1080"]
*/
kernel void convert(global const uchar *planes, global uchar4 *pixels, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    global const uchar *colour = planes + width * height + y / 2 * width + x / 2 * 2;
    float light = 1.164f * (planes[y * width + x] - 16), u = colour[0] - 128, v = colour[1] - 128;
    float4 pixel = {light + 1.596f * v, light - 0.813f * v - 0.391f * u, light + 2.018f * u, 255};
    pixels[y * width + x] = convert_uchar4_sat_rte(pixel);
}
