/* adamant case 1
about = "Dynamic programming in local memory, with flags and early exits"
memory.costs = { type = "int", size = 2097152, data = "random 1 0 9" }
memory.ends = { type = "int", size = 65536 }

[[launch]]
kernel = "descend"
global = 87552
local = 256
args = ["costs", "ends", "int 65536", "int 32"]
*/
kernel void descend(global const int *costs, global int *ends, int columns, int rows)
{
    local int before[256], after[256];
    int lid = get_local_id(0), x = (int)get_group_id(0) * (256 - 2 * rows) - rows + lid;
    int left = x > 0 ? lid - 1 : lid, right = x < columns - 1 ? lid + 1 : lid;
    bool inside = x >= 0 && x < columns, computed = false;
    before[lid] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < rows; row++) {
        computed = inside && lid > row && lid < 255 - row;
        if (computed)
            after[lid] = min(min(before[left], before[lid]), before[right]) + costs[row * columns + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (row == rows - 1)
            break;
        if (computed)
            before[lid] = after[lid];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (computed)
        ends[x] = after[lid];
}
