/* adamant case 1
about = "Work-items that update one counter each get a number of their own, in groups of any size."

[memory.counters]
type = "int"
size = 4
data = "0 1000 2000 -5"
expect = "334 666 2 999"

[memory.taken]
type = "int"
size = 334
expect = "repeat 11"

[memory.ids]
type = "int"
size = 70
expect = "range 35 2"

[[launch]]
kernel = "compact"
global = 1000
local = 100
args = ["counters", "taken"]

[[launch]]
kernel = "small_groups"
global = 70
local = 1
offset = 5
args = ["ids"]

[[launch]]
kernel = "small_groups"
global = 70
local = 2
offset = 5
args = ["ids"]
*/
kernel void compact(global int *counters, global int *taken)
{
    int id = get_global_id(0);
    if (id % 3 == 0) {
        atomic_add(&taken[atomic_inc(&counters[0])], 1);
        atomic_add(&taken[1000 - atomic_dec(&counters[1])], 10);
        atomic_min(&counters[2], id + 2);
        atomic_max(&counters[3], id);
    }
}

kernel void small_groups(global int *ids)
{
    size_t place = get_group_id(0) * get_local_size(0) + get_local_id(0);
    ids[place] += get_global_id(0) + 25 * (get_local_size(0) == 1);
}
