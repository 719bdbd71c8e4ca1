/* adamant case 1
about = "Each table entry holds its index, so a kernel can tell a load from the wrong place. The starts make lanes wrap."

[memory.table]
type = "int"
size = 256
data = "range 0 1"
expect = "range 0 1"

[memory.wrong]
type = "int"
size = 1
expect = "repeat 0"

[[launch]]
kernel = "look"
global = 128
local = 64
args = ["table", "wrong", "int 0", "int 100"]

[[launch]]
kernel = "look"
global = 128
local = 64
args = ["table", "wrong", "int -19", "int 37"]

[[launch]]
kernel = "look"
global = 128
local = 64
args = ["table", "wrong", "int 2147483600", "int 64"]

[[launch]]
kernel = "look"
global = 128
local = 64
args = ["table", "wrong", "int -2147483645", "int 5"]
*/
#define LOOK(index) errors += table[index] != (index)

kernel void look(global const int *table, global int *wrong, int start, int n)
{
    int x = (uint)start + (uint)get_global_id(0), errors = 0;
    uint u = x;
    LOOK(clamp(x, 0, n));
    LOOK(min(u, (uint)n));
    LOOK(x % n + n);
    LOOK(u % n);
    LOOK(x / n & 255);
    LOOK(u / 16 % 256);
    LOOK((x >> 1) & 255);
    LOOK(x / 2 % 100 + 100);
    LOOK((x ^ 3) & 255);
    LOOK((x | n) & 255);
    LOOK(2 * (u & 63) - (u & 1));
    LOOK((uchar)x);
    LOOK((char)x + 128);
    LOOK(u > n ? n : u);
    LOOK(x == 7 ? 0 : u & 127);
    if (errors != 0)
        atomic_add(wrong, errors);
}
