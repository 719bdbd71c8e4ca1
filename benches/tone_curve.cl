/* adamant case 1
about = "Colour arithmetic written on float4"
memory.pixels = { type = "float4", size = [1024, 768], data = "random 1", absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "grade"
global = [1024, 768]
local = [16, 16]
args = ["pixels", "float4 1.1 1 0.9 1", "float 0.45"]
*/
kernel void grade(global float4 *pixels, float4 balance, float gamma)
{
    size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    float4 pixel = pixels[at] * balance;
    float light = dot(pixel.xyz, (float3)(0.2126f, 0.7152f, 0.0722f));
    pixel.xyz = mix((float3)light, pixel.xyz, 1.2f) / (1 + light);
    pixels[at] = select(pow(clamp(pixel, 0, 1), gamma), 12.92f * pixel, pixel < 0.003f);
}
