/* adamant case 1
about = "A kernel that lacks a barrier, for `adamant check`"

[memory.data]
type = "int"
size = 64
data = "range 0 1"

[[launch]]
kernel = "reverse"
global = 64
local = 64
args = ["data"]
*/
kernel void reverse(global int *data)
{
    local int tile[64];
    size_t i = get_local_id(0);
    tile[i] = data[i];
    data[i] = tile[63 - i];
}
