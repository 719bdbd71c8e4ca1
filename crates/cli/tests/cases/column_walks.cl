/* adamant case 1
about = "Loops down the columns of a buffer too large for the cache, which work-items leave at different trips."

[memory.large]
type = "int"
size = 5000000
data = "range 0 1"

[memory.wrong]
type = "int"
size = 2
expect = "0 6000"

[[launch]]
kernel = "any_groups"
global = 3008
args = ["large", "wrong", "int 3000"]

[[launch]]
kernel = "own_groups"
global = 3008
local = 64
args = ["large", "wrong", "int 3000"]
*/
void walk(global const int *large, global int *wrong, int width)
{
    int x = get_global_id(0), rows = x % 100 < 70 ? 9 : x % 7;
    if (x >= width)
        return;
    int sum = 0, row;
    for (row = 0; row < rows; row++)
        sum += large[row * width + x];
    atomic_add(&wrong[0], sum != rows * x + width * rows * (rows - 1) / 2 || row != rows);
    atomic_inc(&wrong[1]);
}

kernel void any_groups(global const int *large, global int *wrong, int width)
{
    walk(large, wrong, width);
}

kernel void own_groups(global const int *large, global int *wrong, int width)
{
    if (get_local_id(0) < 64)
        walk(large, wrong, width);
}
