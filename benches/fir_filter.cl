/* adamant case 1
about = "A sliding window whose length is an argument"
memory.signal = { type = "float", size = 1048640, data = "random 1" }
memory.taps = { type = "float", size = 63, data = "random 2" }
memory.out = { type = "float", size = 1048576, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "filter"
global = 1048576
args = ["signal", "taps", "out", "uint 63"]
*/
kernel void filter(global const float *signal, global const float *taps, global float *out, uint count)
{
    uint i = get_global_id(0);
    float sum = 0;
    for (uint k = 0; k < count; k++)
        sum += taps[k] * signal[i + k];
    out[i] = sum;
}
