/* adamant case 1
about = "Groups at the edges of an offset launch are smaller, and their barriers still hold."
options = "-cl-std=CL3.0"
requires = ["non_uniform_groups"]

[memory.out]
type = "int"
size = [5, 3]
expect = """
6 6 6 4 4
6 6 6 4 4
3 3 3 2 2"""

[[launch]]
kernel = "census"
global = [5, 3]
local = [3, 2]
offset = [10, 20]
args = ["out"]
*/
kernel void census(global int *out)
{
    local int count;
    if (get_local_linear_id() == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0) - 10 + 5 * (get_global_id(1) - 20)] = count;
}
