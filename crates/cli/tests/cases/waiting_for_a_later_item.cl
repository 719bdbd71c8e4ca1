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
expect = "7*64"

[memory.shuffled]
type = "int"
size = 64
expect = "17*64"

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
int my_turn(void)
{
    return get_num_sub_groups() - 1 - get_sub_group_id();
}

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
        taken[get_sub_group_id()] = take_turn(&turns[0], my_turn());
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 7 + taken[get_sub_group_id()] - my_turn();
}

kernel void with_shuffles(global atomic_int *turns, global int *out)
{
    int kept[36] = {0};
    kept[get_sub_group_local_id()] = 10;
    int turn = 0;
    if (get_sub_group_local_id() == 5)
        turn = take_turn(&turns[1], my_turn());
    out[get_global_id(0)] = 7 + sub_group_broadcast(turn, 5) - my_turn() + kept[get_local_id(0) % get_max_sub_group_size()];
}
