/* adamant case 1
about = "Sequence alignment along the diagonals of a tile, by groups of 16"
memory.match = { type = "int", size = 2097152, data = "random 1 -3 5" }
memory.best = { type = "int", size = 2097152 }

[[launch]]
kernel = "align"
global = 131072
local = 16
args = ["match", "best", "int 2"]
*/
kernel void align(global const int *match, global int *best, int penalty)
{
    local int score[17][17], gain[16][16];
    int lid = get_local_id(0), base = get_group_id(0) * 256;
    for (int row = 0; row < 16; row++)
        gain[row][lid] = match[base + row * 16 + lid];
    score[0][lid + 1] = score[lid + 1][0] = -(lid + 1) * penalty;
    if (lid == 0)
        score[0][0] = 0;
    for (int diagonal = 0; diagonal < 31; diagonal++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int x = lid, y = diagonal - lid;
        if (y >= 0 && y < 16)
            score[y + 1][x + 1] = max(score[y][x] + gain[y][x],
                                      max(score[y + 1][x], score[y][x + 1]) - penalty);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < 16; row++)
        best[base + row * 16 + lid] = score[row + 1][lid + 1];
}
