/* adamant case 1
about = "The nearest of many bit strings, by population counts"
memory.known = { type = "uint8", size = 512, data = "random 1" }
memory.queries = { type = "uint8", size = 4096, data = "random 2" }
memory.nearest = { type = "int", size = 4096 }

[[launch]]
kernel = "match"
global = 4096
local = 64
args = ["known", "queries", "nearest", "int 512"]
*/
kernel void match(global const uint8 *known, global const uint8 *queries, global int *nearest, int n)
{
    uint8 query = queries[get_global_id(0)];
    uint least = UINT_MAX;
    for (int i = 0; i < n; i++) {
        uint8 bits = popcount(query ^ known[i]);
        uint4 halves = bits.lo + bits.hi;
        uint total = halves.x + halves.y + halves.z + halves.w;
        if (total < least) {
            least = total;
            nearest[get_global_id(0)] = i;
        }
    }
}
