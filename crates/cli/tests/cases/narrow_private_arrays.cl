/* adamant case 1
about = "Private bytes and shorts, alone and inside words, at common and at differing indices."

[memory.out]
type = "uint"
size = 24
expect = """
1407953498 3476934891 1423313030 3299251491 998277560 405366289 170891252 1300555447 3845396883
3565691224 2664600362 3734920573 1006076312 527636254 1855677261 4192356703 2359475439 168603085
3965088230 3986583870 1393253438 543491358 261168299 2196040169"""

[[launch]]
kernel = "fill"
global = 24
local = 24
args = ["out", "int 13"]
*/
kernel void fill(global uint *out, int n)
{
    uint x = get_global_id(0), sum = 0;
    short row[40];
    union { uint words[10]; uchar bytes[40]; } both;
    for (int i = 0; i < n; i++) {
        row[i] = (short)(x * 1000 - i * 77);
        both.words[i % 10] = x * 0x01030507u + i;
    }
    for (int i = 0; i < n; i++) {
        both.bytes[i + 3] = (uchar)row[(i + x) % n];
        if ((x + i) % 3 == 0)
            row[i] = both.bytes[(x + i) % 40];
    }
    for (int i = 0; i < n; i++)
        sum = sum * 31 + row[i] + both.words[i % 10];
    out[x] = sum;
}
