/* adamant case 1
about = "A neural activation on values stored as half"
memory.in = { type = "half", size = 2097152, data = "random 1 -4 4" }
memory.bias = { type = "half", size = 1000, data = "random 2" }
memory.out = { type = "half", size = 2097152, absolute = 0.01 }

[[launch]]
kernel = "activate"
global = 2097152
local = 256
args = ["in", "bias", "out", "uint 1000"]
*/
kernel void activate(global const half *in, global const half *bias, global half *out, uint channels)
{
    size_t i = get_global_id(0);
    float x = vload_half(i, in) + vload_half(i % channels, bias);
    vstore_half(0.5f * x * (1 + tanh(0.79788456f * (x + 0.044715f * x * x * x))), i, out);
}
