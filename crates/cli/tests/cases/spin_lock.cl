/* adamant case 1
about = "A lock between work-items, which lock-step execution would never release."

[memory.state]
type = "int"
size = 2
expect = "0 96"

[[launch]]
kernel = "guarded"
global = 96
local = 48
args = ["state"]
*/
kernel void guarded(volatile global int *state)
{
    while (atomic_cmpxchg(&state[0], 0, 1) != 0)
        ;
    state[1] += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&state[0], 0);
}
