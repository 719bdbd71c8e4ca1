/* adamant case 1
about = "A bool that comes from an image is zero or one when it multiplies a float."
requires = ["images"]

[memory.field]
image = "2d"
order = "r"
type = "float"
size = [4, 3]
data = """
0.75  0.25  2     -1
0.125 1     4     -2
1.5   0.5   8     -4"""

[memory.out]
type = "float2"
size = 4
expect = "4 2.125  2 0.25  8 14  1 7"

[[launch]]
kernel = "grow"
global = 4
args = ["field", "sampler unnormalized clamp_to_edge nearest", "out"]
*/
kernel void grow(read_only image2d_t field, sampler_t sampler, global float2 *out)
{
    float scale = 1, balance = 0;
    for (int row = 0; row < 3; row++) {
        float level = read_imagef(field, sampler, (int2)(get_global_id(0), row)).x;
        bool high = level > 0.5f;
        scale += high * scale;
        balance += level * high - !high * level;
    }
    out[get_global_id(0)] = (float2)(scale, balance);
}
