/* adamant case 1
about = "A shrinking lattice of float4 in local memory, in groups of 255"
memory.spots = { type = "float4", size = 192, data = "random 1 5 30" }
memory.prices = { type = "float4", size = 192, absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "price"
global = 48960
local = 255
args = ["spots", "prices", "local 4080", "local 4080", "int 254"]
*/
kernel void price(global const float4 *spots, global float4 *prices, local float4 *even,
                  local float4 *odd, int steps)
{
    int lid = get_local_id(0);
    float4 gain = spots[get_group_id(0)] * exp(0.02f * (2 * lid - steps)) - 15;
    even[lid] = fmax(gain, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int left = steps; left > 0; left -= 2) {
        if (lid < left)
            odd[lid] = 0.502f * even[lid] + 0.497f * even[lid + 1];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < left - 1)
            even[lid] = 0.502f * odd[lid] + 0.497f * odd[lid + 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        prices[get_group_id(0)] = even[0];
}
