/* adamant case 1
about = "The median of nine bytes, by sorting a private array"
memory.in = { type = "uchar", size = [1920, 1080], data = "random 1" }
memory.out = { type = "uchar", size = [1920, 1080] }

[[launch]]
kernel = "median"
global = [1920, 1080]
args = ["in", "out"]
*/
kernel void median(global const uchar *in, global uchar *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1), count = 0;
    uchar window[9];
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            window[count++] = in[clamp(y + j, 0, height - 1) * width + clamp(x + i, 0, width - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[i]) {
                uchar least = window[j];
                window[j] = window[i];
                window[i] = least;
            }
    out[y * width + x] = window[4];
}
