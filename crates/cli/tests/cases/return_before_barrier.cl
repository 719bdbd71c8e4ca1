/* adamant case 1
about = "As on GPUs, work-items that have returned do not hold up a barrier, and run no further."

[memory.out]
type = "int"
size = 40
data = "repeat -1"
expect = "63 60 57 54 51 48 45 42 39 36 33 30 27 24 21 18 15 12 9 6 3 0 -1*18"

[[launch]]
kernel = "reverse"
global = 40
local = 40
args = ["out", "int 22", "int 3"]
*/
kernel void reverse(global int *out, int count, int rounds)
{
    local int tile[40];
    int id = get_local_id(0), sum = 0;
    if (id >= count)
        return;
    for (int round = 0; round < rounds; round++) {
        tile[id] = id;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[count - 1 - id];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[id] = sum;
}
