/* adamant case 1
about = "No integer division traps, and those that have a value give it."

[memory.a]
type = "int"
size = 4
data = "7 -2147483648 -7 7"

[memory.b]
type = "int"
size = 4
data = "0 -1 2 -2"

[memory.out]
type = "int2"
size = 4
expect = "_ _  _ _  -3 -1  -3 1"

[[launch]]
kernel = "divide"
global = 4
args = ["a", "b", "out"]
*/
kernel void divide(global const int *a, global const int *b, global int2 *out)
{
    size_t i = get_global_id(0);
    out[i] = (int2)(a[i] / b[i], a[i] % b[i]);
}
