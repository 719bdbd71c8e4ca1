/* adamant case 1
about = "Counts in a private array, for a run of each work-item"
memory.samples = { type = "uchar", size = 4194304, data = "random 1" }
memory.counts = { type = "uint", size = 64 }

[[launch]]
kernel = "count"
global = 4096
local = 64
args = ["samples", "counts", "int 1024"]
*/
kernel void count(global const uchar *samples, global uint *counts, int each)
{
    uint own[64] = {0};
    for (int i = 0; i < each; i++)
        own[samples[i * get_global_size(0) + get_global_id(0)] >> 2]++;
    for (int bin = 0; bin < 64; bin++)
        atomic_add(counts + bin, own[bin]);
}
