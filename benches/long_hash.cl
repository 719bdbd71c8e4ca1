/* adamant case 1
about = "A permutation of 64-bit words, as in BLAKE2"
memory.states = { type = "ulong", size = 262144, data = "random 1" }

[[launch]]
kernel = "permute"
global = 16384
local = 64
args = ["states", "int 24"]
*/
#define STIR(a, b, c, d)                                \
    v[a] += v[b], v[d] = rotate(v[d] ^ v[a], 32ul);     \
    v[c] += v[d], v[b] = rotate(v[b] ^ v[c], 40ul);     \
    v[a] += v[b], v[d] = rotate(v[d] ^ v[a], 48ul);     \
    v[c] += v[d], v[b] = rotate(v[b] ^ v[c], 1ul)

kernel void permute(global ulong *states, int rounds)
{
    ulong v[16];
    for (int i = 0; i < 16; i++)
        v[i] = states[get_global_id(0) * 16 + i];
    for (int round = 0; round < rounds; round++) {
        STIR(0, 4, 8, 12); STIR(1, 5, 9, 13); STIR(2, 6, 10, 14); STIR(3, 7, 11, 15);
        STIR(0, 5, 10, 15); STIR(1, 6, 11, 12); STIR(2, 7, 8, 13); STIR(3, 4, 9, 14);
    }
    for (int i = 0; i < 16; i++)
        states[get_global_id(0) * 16 + i] = v[i];
}
