/* adamant case 1
about = "A work-item that a branch turns away neither loads, stores nor divides."

[memory.in]
type = "int"
size = 5
data = "0 1 2 3 4"

[memory.out]
type = "int"
size = 40
data = "repeat -1"
expect = "-1 12 6 4 3 -1*35"

[[launch]]
kernel = "guards"
global = 40
args = ["in", "out", "null", "uint 5"]
*/
kernel void guards(global const int *in, global int *out, global int *absent, uint count)
{
    size_t i = get_global_id(0);
    if (i > 100 + count)
        out[i] = *absent + absent[i];
    size_t far = i < count ? i : i << 36;
    if (i < count && in[far] != 0)
        out[far] = 12 / in[far];
}
