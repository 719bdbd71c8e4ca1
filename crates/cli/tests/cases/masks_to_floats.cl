/* adamant case 1
about = "A comparison's all-ones lanes, read as unsigned numbers of each width, in code that stays scalar."

[memory.in]
type = "uint4"
size = 3
data = "1 2 3 4 9 9 9 9 1 9 1 9"

[memory.out]
type = "uint"
size = 9
expect = "4160749568 0 3707764736 2013261824 0 2902456832 938475520 0 2499411968"

[[launch]]
kernel = "from_uint4"
global = 3
local = 1
args = ["out", "in", "uint 5", "local 4"]

[[launch]]
kernel = "from_ushort4"
global = 3
local = 1
args = ["out", "in", "uint 5", "local 4"]

[[launch]]
kernel = "from_uchar4"
global = 3
local = 1
args = ["out", "in", "uint 5", "local 4"]
*/
uint digest(float4 x)
{
    return as_uint(x.s0) + 3 * as_uint(x.s1) + 5 * as_uint(x.s2) + 7 * as_uint(x.s3);
}

#define CONVERT(T, first) \
    kernel void from_##T(global uint *out, global const uint4 *in, uint limit, local uint *shared) { \
        size_t id = get_global_id(0); \
        *shared = limit; \
        barrier(CLK_LOCAL_MEM_FENCE); \
        out[first + id] = digest(convert_float4(convert_##T(in[id] < (uint4)*shared))); \
    }

CONVERT(uint4, 0)
CONVERT(ushort4, 3)
CONVERT(uchar4, 6)
