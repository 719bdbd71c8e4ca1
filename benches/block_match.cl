/* adamant case 1
about = "Sums of absolute differences, with a displacement for each work-item"
memory.now = { type = "uchar", size = [320, 256], data = "random 1" }
memory.before = { type = "uchar", size = [336, 272], data = "random 2" }
memory.costs = { type = "uint", size = 81920 }

[[launch]]
kernel = "compare"
global = [320, 256]
local = [16, 16]
args = ["now", "before", "costs", "int 320"]
*/
kernel void compare(global const uchar *now, global const uchar *before, global uint *costs, int width)
{
    int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    int x = get_global_id(0), y = get_global_id(1);
    uint cost = 0;
    for (int j = 0; j < 16; j++)
        for (int i = 0; i < 16; i++)
            cost += abs_diff(now[(top + j) * width + left + i], before[(y + j) * (width + 16) + x + i]);
    costs[y * width + x] = cost;
}
