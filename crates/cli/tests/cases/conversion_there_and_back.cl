/* adamant case 1
about = "NVIDIA's assembler made two conversions to uint one, with the rounding of the later."

[memory.in]
type = "float"
size = 4
data = "4.25*4"

[memory.out]
type = "uint"
size = 4
expect = "4 5 4 4"

[[launch]]
kernel = "test"
global = 1
args = ["out", "in"]
*/
kernel void test(global uint *out, global const float *in) {
    out[0] = convert_uint_rtp((float)convert_uint(in[0]));
    out[1] = convert_uint((float)convert_uint_rtp(in[1]));
    out[2] = convert_uint_rtp((float)convert_uint_rte(in[2]));
    out[3] = convert_ulong_rtp((float)convert_ulong(in[3]));
}
