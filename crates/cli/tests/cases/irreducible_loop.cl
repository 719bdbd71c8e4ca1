/* adamant case 1
about = "Work-items enter one loop at two places and leave it at different times."

[memory.out]
type = "int"
size = 6
expect = "12 2 1212 212 121212 21212"

[[launch]]
kernel = "weave"
global = 6
args = ["out"]
*/
kernel void weave(global int *out)
{
    int id = get_global_id(0), turns = id / 2, trail = 0;
    if (id & 1)
        goto second;
first:
    trail = trail * 10 + 1;
second:
    trail = trail * 10 + 2;
    if (turns-- > 0)
        goto first;
    out[id] = trail;
}
