/* adamant case 1
about = "A generic pointer knows its address space, whether or not the compiler can see it."
options = "-cl-std=CL3.0"
requires = ["__opencl_c_generic_address_space"]

[memory.out]
type = "int"
size = 96
expect = "repeat 1 2 4"

[[launch]]
kernel = "spaces"
global = 96
local = 48
args = ["out"]
*/
int space_of(int *p) { return !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p); }

kernel void spaces(global int *out)
{
    local int shared;
    int own = 0, id = get_global_id(0);
    int *pointers[] = {out, &shared, &own};
    barrier(CLK_LOCAL_MEM_FENCE);
    bool known = space_of(out) == 1 && space_of(&shared) == 2 && space_of(&own) == 4;
    out[id] = known ? space_of(pointers[id % 3]) : -1;
}
