/* adamant case 1
about = "A table-driven checksum of a run of bytes for each work-item"
memory.bytes = { type = "uchar", size = 8388608, data = "random 1" }
memory.table = { type = "uint", size = 256, data = "random 2" }
memory.sums = { type = "uint", size = 16384 }

[[launch]]
kernel = "checksum"
global = 16384
local = 64
args = ["bytes", "table", "sums", "uint 512"]
*/
kernel void checksum(global const uchar *bytes, constant uint *table, global uint *sums, uint each)
{
    size_t id = get_global_id(0);
    uint sum = ~0u;
    for (uint i = 0; i < each; i++)
        sum = table[(sum ^ bytes[id * each + i]) & 255] ^ sum >> 8;
    sums[id] = ~sum;
}
