/* adamant case 1
about = "A stable split of each block by four bits, through scans in local memory"
memory.keys = { type = "uint", size = 524288, data = "random 1" }

[[launch]]
kernel = "split"
global = 524288
local = 128
args = ["keys", "uint 8"]
*/
kernel void split(global uint *keys, uint first_bit)
{
    local uint sums[256], moved[128];
    uint lid = get_local_id(0), key = keys[get_global_id(0)];
    for (uint bit = first_bit; bit < first_bit + 4; bit++) {
        uint is_low = !(key >> bit & 1);
        sums[lid] = 0;
        sums[128 + lid] = is_low;
        for (uint distance = 1; distance < 128; distance <<= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint before = sums[128 + lid - distance];
            barrier(CLK_LOCAL_MEM_FENCE);
            sums[128 + lid] += before;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        uint lows = sums[128 + lid] - is_low;
        moved[is_low ? lows : sums[255] + lid - lows] = key;
        barrier(CLK_LOCAL_MEM_FENCE);
        key = moved[lid];
    }
    keys[get_global_id(0)] = key;
}
