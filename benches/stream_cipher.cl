/* adamant case 1
about = "A key schedule that swaps bytes of a private table, as in RC4"
memory.firsts = { type = "uint", size = 8192 }

[[launch]]
kernel = "schedule"
global = 8192
local = 64
args = ["firsts"]
*/
kernel void schedule(global uint *firsts)
{
    uchar table[256], j = 0;
    uint key = get_global_id(0) * 2654435761u;
    for (int i = 0; i < 256; i++)
        table[i] = i;
    for (int i = 0; i < 256; i++) {
        uchar moved = table[i];
        j += moved + (key >> 8 * (i % 4));
        table[i] = table[j];
        table[j] = moved;
    }
    firsts[get_global_id(0)] = table[(uchar)(table[1] + table[table[1]])];
}
