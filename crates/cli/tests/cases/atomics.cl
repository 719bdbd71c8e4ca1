/* adamant case 1
about = "Local and global atomics count every work-item once, across threads and lanes."

[memory.bins]
type = "uint"
size = 7
expect = "1100*7"

[memory.extremes]
type = "int"
size = 3
expect = "-7699 7699 29641150"

[[launch]]
kernel = "count"
global = 7700
local = 77
args = ["bins", "extremes"]
*/
kernel void count(global uint *bins, volatile global int *extremes)
{
    local uint own[7];
    int id = get_global_id(0), lane = get_local_id(0);
    if (lane < 7)
        own[lane] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[id * 3 % 7]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < 7)
        atomic_add(&bins[lane], own[lane]);

    atomic_min(&extremes[0], -id);
    atomic_max(&extremes[1], id);
    int old = 0, seen;
    while ((seen = atomic_cmpxchg(&extremes[2], old, old + id)) != old)
        old = seen;
}
