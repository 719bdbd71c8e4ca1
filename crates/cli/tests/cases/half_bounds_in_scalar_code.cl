/* adamant case 1
about = "LLVM turns these comparisons into calls of fmaxf and fminf where the processor has no half."
requires = ["cl_khr_fp16"]

[memory.x]
type = "half"
size = 4
data = "-3 2.5 300 nan"

[memory.out]
type = "uint"
size = 4
expect = "0 2 127 0"

[[launch]]
kernel = "bound"
global = 1
args = ["x", "out", "int 4"]
*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void bound(global const half *x, global uint *out, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (uint)fmin(fmax(x[i], (half)0), (half)127);
}
