/* adamant case 1
about = "Rows of every length modulo a vector, and sums kept at one address, which may be null or alias the rows."

[memory.bytes]
type = "uchar"
size = 640
data = "random 2"
expect = "random 2"

[memory.rows]
type = "int"
size = 640
data = "random 1 0 99"
expect = "random 1 0 99"

[memory.sums]
type = "int"
size = 16
data = "range 0 1000"
expect = """
403979 349228 3000630 351733 301407 306506 385142 294440 330018 355673 331399 328514 332664
388074 332739 381797"""

[[launch]]
kernel = "add"
global = 16
local = 16
args = ["rows", "bytes", "sums", "int 3"]

[[launch]]
kernel = "add"
global = 16
local = 16
args = ["rows", "bytes", "sums", "int 16"]

[[launch]]
kernel = "add"
global = 16
local = 16
args = ["rows", "bytes", "sums", "int 37"]

[[launch]]
kernel = "add"
global = 16
local = 16
args = ["rows", "bytes", "null", "int 0"]

[[launch]]
kernel = "alias"
global = 1
args = ["sums", "sums", "int 5"]
*/
kernel void add(global const int *rows, global const uchar *bytes, global int *sums, int n)
{
    int x = get_global_id(0);
    for (int k = 0; k < n; k++)
        sums[x] += rows[x * n + k] * bytes[x * n + k];
}

kernel void alias(global int *sum, global const int *terms, int n)
{
    for (int k = 0; k < n; k++)
        sum[2] += terms[k];
}
