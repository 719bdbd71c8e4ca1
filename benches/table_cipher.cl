/* adamant case 1
about = "Rounds of table look-ups, as in AES"
memory.blocks = { type = "uint4", size = 262144, data = "random 1" }
memory.tables = { type = "uint", size = 1024, data = "random 2" }
memory.keys = { type = "uint4", size = 11, data = "random 3" }

[[launch]]
kernel = "encrypt"
global = 262144
local = 256
args = ["blocks", "tables", "keys", "int 10"]
*/
kernel void encrypt(global uint4 *blocks, constant uint *tables, constant uint4 *keys, int rounds)
{
    local uint t[1024];
    for (int i = get_local_id(0); i < 1024; i += get_local_size(0))
        t[i] = tables[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#define MIX(a, b, c, d) \
    (t[a >> 24] ^ t[256 + (b >> 16 & 255)] ^ t[512 + (c >> 8 & 255)] ^ t[768 + (d & 255)])
    uint4 s = blocks[get_global_id(0)] ^ keys[0];
    for (int round = 1; round <= rounds; round++)
        s = keys[round] ^ (uint4)(MIX(s.x, s.y, s.z, s.w), MIX(s.y, s.z, s.w, s.x),
                                  MIX(s.z, s.w, s.x, s.y), MIX(s.w, s.x, s.y, s.z));
    blocks[get_global_id(0)] = s;
}
