/* adamant case 1
about = "Every kind of argument arrives whole."

[memory.out]
type = "long"
size = 10
expect = "-3 65535 -9223372036854775808 6 -20 7 -2 1 41 2"

[[launch]]
kernel = "echo"
global = 1
args = [
    "out", "char -3", "ushort 65535", "long -9223372036854775808", "float3 1 2 3", "double -2.5",
    "hex 07000000 feffffff", "null", "local 64", "uchar16 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 2",
]
*/
typedef struct {
    char tag;
    int count;
} Pair;

kernel void echo(global long *out, char c, ushort u, long l, float3 v, double d, Pair pair,
                 global int *nothing, local int *scratch, uchar16 wide)
{
    scratch[15] = 41;
    long values[] = {c, u, l, v.x * v.y * v.z, d * 8, pair.tag, pair.count, !nothing, scratch[15], wide.sf};
    for (int i = 0; i < 10; i++)
        out[i] = values[i];
}
