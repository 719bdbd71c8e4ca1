/* adamant case 1
about = "Each sub-group waits for the next one, so they must run in the opposite of their order."
options = "-cl-std=CL3.0"
requires = ["cl_khr_subgroups"]

[memory.turns]
type = "int"
size = 2

[memory.plain]
type = "int"
size = 64
expect = "3*16 2*16 1*16 0*16"

[memory.shuffled]
type = "int"
size = 64
expect = "13*16 12*16 11*16 10*16"

[[launch]]
kernel = "without_shuffles"
global = 64
local = 64
args = ["turns", "plain"]

[[launch]]
kernel = "with_shuffles"
global = 64
local = 64
args = ["turns", "shuffled"]
*/
int take_turn(global atomic_int *turn, int mine)
{
    int now;
    while ((now = atomic_load(turn)) != mine)
        ;
    atomic_store(turn, now + 1);
    return now;
}

kernel void without_shuffles(global atomic_int *turns, global int *out)
{
    local int taken[4];
    if (get_sub_group_local_id() == 0)
        taken[get_sub_group_id()] = take_turn(&turns[0], 3 - get_sub_group_id());
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = taken[get_sub_group_id()];
}

kernel void with_shuffles(global atomic_int *turns, global int *out)
{
    int kept[20] = {0};
    kept[get_sub_group_local_id()] = 10;
    int turn = 0;
    if (get_sub_group_local_id() == 5)
        turn = take_turn(&turns[1], 3 - get_sub_group_id());
    out[get_global_id(0)] = sub_group_broadcast(turn, 5) + kept[get_local_id(0) % 16];
}
