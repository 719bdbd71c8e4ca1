/* adamant case 1
about = "One launch filters an image into another of a different format, and the next reads that."
requires = ["images"]

[memory.source]
image = "2d"
order = "bgra"
type = "unorm_int8"
size = [2, 1]
data = "0 100 200 255  100 200 0 255"

[memory.middle]
image = "2d"
order = "rgba"
type = "float"
size = [4, 1]

[memory.out]
type = "float4"
size = 4
expect = "150 125 25 255  150 125 25 255  50 175 75 255  50 175 75 255"
absolute = 0.01

[[launch]]
kernel = "stretch"
global = 4
args = ["source", "sampler normalized repeat linear", "middle"]

[[launch]]
kernel = "copy"
global = 4
args = ["middle", "out"]
*/
kernel void stretch(read_only image2d_t source, sampler_t sampler, write_only image2d_t middle)
{
    int x = get_global_id(0);
    write_imagef(middle, (int2)(x, 0), read_imagef(source, sampler, (float2)((x + 0.5f) / 4, 0.5f)));
}

kernel void copy(read_only image2d_t middle, global float4 *out)
{
    out[get_global_id(0)] = 255 * read_imagef(middle, (int2)(get_global_id(0), 0));
}
