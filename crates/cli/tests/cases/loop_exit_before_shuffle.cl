/* adamant case 1
about = "NVIDIA's assembler found that a loop's exit is always taken, and left a warp parted at the shuffles after it."
options = "-cl-std=CL3.0"
requires = ["cl_khr_subgroups"]
memory.in = { type = "float", size = 64, data = "repeat 1 2 3 0" }
memory.cells = { type = "float", size = 64, data = "repeat 1" }
memory.out = { type = "int", size = 64, expect = "repeat 5" }

[[launch]]
kernel = "test"
global = 64
local = 64
args = ["out", "in", "cells", "uint 8", "float 3"]
*/
kernel void test(global int *out, global const float *in, global float *cells, uint mask, float factor)
{
    int id = get_global_id(0);
    uint turns = 2;
    if (in[id ^ 3] > 2)
        goto second;
first:
    cells[id] = in[id ^ 1] * factor;
    if (turns > 0 && in[0] < 7) {
        turns--;
        goto second;
    }
second:
    if (!(convert_uint_sat(in[id]) & 2))
        cells[id] *= fmin(factor, in[1]);
    if (turns > 0 && (mask & convert_ushort_sat(factor)) / 5 > 3000000000u) {
        turns--;
        goto first;
    }
    out[id] = sub_group_reduce_min((int)in[id] + 5);
}
