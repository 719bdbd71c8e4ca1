/* adamant case 1
about = "A function with a barrier in a loop is called from a loop, on alternating rows of local memory."

[memory.out]
type = "int"
size = 48
# The largest of each round is 23 + 100 * group + round.
expect = "125*24 625*24"

[[launch]]
kernel = "rounds"
global = 48
local = 24
args = ["out"]
*/
ushort largest(local ushort *row)
{
    uint lane = get_local_id(0);
    for (uint reach = 16; reach > 0; reach /= 2) {
        if (lane < reach && lane + reach < 24)
            row[lane] = max(row[lane], row[lane + reach]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return row[0];
}

kernel void rounds(global int *out)
{
    local ushort rows[2][24];
    int total = 0, side = 0;
    for (int round = 0; round < 5; round++) {
        rows[side][get_local_id(0)] = get_local_id(0) * 7 % 24 + 100 * get_group_id(0) + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        ushort best = largest(rows[side]);
        if (best == 0xffff)
            best = 0;
        total += best;
        side = 1 - side;
    }
    out[get_global_id(0)] = total;
}
