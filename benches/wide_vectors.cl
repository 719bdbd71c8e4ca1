/* adamant case 1
about = "Streaming arithmetic written on float16"
memory.x = { type = "float16", size = 131072, data = "random 1" }
memory.y = { type = "float16", size = 131072, data = "random 2", absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "blend"
global = 131072
local = 64
args = ["x", "y", "float 0.3"]
*/
kernel void blend(global const float16 *x, global float16 *y, float share)
{
    size_t i = get_global_id(0);
    y[i] = mix(x[i], y[i] * y[i], share);
}
