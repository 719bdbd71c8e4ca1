/* adamant case 1
about = "Dynamic programming in a private row"
memory.words = { type = "uchar", size = 524288, data = "random 1 97 101" }
memory.query = { type = "uchar", size = 32, data = "random 2 97 101" }
memory.distances = { type = "int", size = 16384 }

[[launch]]
kernel = "compare"
global = 16384
local = 64
args = ["words", "query", "distances", "int 32"]
*/
kernel void compare(global const uchar *words, constant uchar *query, global int *distances, int n)
{
    global const uchar *word = words + get_global_id(0) * n;
    short row[65];
    for (int j = 0; j <= n; j++)
        row[j] = j;
    for (int i = 1; i <= n; i++) {
        short diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            short changed = diagonal + (word[i - 1] != query[j - 1]);
            diagonal = row[j];
            row[j] = min(changed, (short)(min(row[j], row[j - 1]) + 1));
        }
    }
    distances[get_global_id(0)] = row[n];
}
