/* adamant case 1
about = "Code that is specialised on distinct buffers is not used when they are the same, or overlap."

[memory.a]
type = "int"
size = 256
expect = "repeat 2"

[memory.b]
type = "int"
size = 256
expect = "repeat 1"

[memory.same]
type = "int"
size = 256
expect = "repeat 11"

[memory.whole]
type = "int"
size = 512
expect = "0*256 11*256"

[memory.part]
type = "int"
size = 256
within = "whole"
offset = 1024

[[launch]]
kernel = "twice"
global = 256
args = ["a", "b", "int 0"]

[[launch]]
kernel = "twice"
global = 256
args = ["same", "same", "int 0"]

[[launch]]
kernel = "twice"
global = 256
args = ["whole", "part", "int 256"]
*/
kernel void twice(global int *a, global int *b, int start)
{
    size_t i = get_global_id(0);
    a[start + i] = 0;
    b[i] = 1;
    a[start + i] = 9 * a[start + i] + 2;
}
