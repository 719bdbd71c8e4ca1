/* adamant case 1
about = "Global atomics on a grid of counters"
memory.points = { type = "float2", size = 1048576, data = "random 1" }
memory.counts = { type = "int", size = 4096 }

[[launch]]
kernel = "count"
global = 1048576
local = 256
args = ["points", "counts", "int 64"]
*/
kernel void count(global const float2 *points, global int *counts, int side)
{
    int2 cell = min(convert_int2(points[get_global_id(0)] * side), side - 1);
    atomic_inc(&counts[cell.y * side + cell.x]);
}
