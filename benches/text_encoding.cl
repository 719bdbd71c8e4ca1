/* adamant case 1
about = "Three bytes to four letters, through a table"
memory.in = { type = "uchar", size = 3145728, data = "random 1" }
memory.out = { type = "uchar", size = 4194304 }

[[launch]]
kernel = "encode"
global = 1048576
args = ["in", "out"]
*/
constant char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

kernel void encode(global const uchar *in, global uchar *out)
{
    size_t i = get_global_id(0);
    uint bits = in[3 * i] << 16 | in[3 * i + 1] << 8 | in[3 * i + 2];
    for (int k = 0; k < 4; k++)
        out[4 * i + k] = LETTERS[bits >> (18 - 6 * k) & 63];
}
