/* adamant case 1
about = "A comparison that nearly always ends at once"
memory.text = { type = "uchar", size = 8388616, data = "random 1 97 112" }
memory.pattern = { type = "uchar", size = 4, data = "97 98 99 100" }
memory.count = { type = "int", size = 1 }

[[launch]]
kernel = "search"
global = 8388608
local = 256
args = ["text", "pattern", "count", "int 4"]
*/
kernel void search(global const uchar *text, constant uchar *pattern, global int *count, int length)
{
    size_t start = get_global_id(0);
    for (int i = 0; i < length; i++)
        if (text[start + i] != pattern[i])
            return;
    atomic_inc(count);
}
