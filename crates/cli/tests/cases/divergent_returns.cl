/* adamant case 1
about = "In NVIDIA's code, the path to one return overwrote a register that the path to the other still needed."
requires = ["cl_khr_fp64"]

[memory.cell]
type = "uint"
size = 1

[memory.range]
type = "double"
size = 1

[memory.out]
type = "uint"
size = 3
expect = "1 2 2"

[[launch]]
kernel = "test"
global = 3
local = 3
args = ["out", "range", "cell"]
*/
__attribute__((noinline)) double pick(double wanted, local double *table) {
    if (wanted)
        return table[get_local_id(1) % 12];
    return 1.0;
}

kernel void test(global uint *out, global double *range, global uint *cell) {
    local double table[12];
    table[get_local_id(0)] = 2.0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int picked = pick(get_local_id(0), table);
    for (global double *p = range; p <= range; p++)
        atomic_min(cell, 0);
    out[get_local_id(0)] = picked;
}
