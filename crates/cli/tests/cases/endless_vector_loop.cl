/* adamant case 1
about = "Loops that never end, over vector comparisons and an unset vector, compile and can be passed by."

[memory.out]
type = "short4"
size = 3
expect = "-1 0 0 0  -1 -1 0 0  -1 -1 -1 0"

[[launch]]
kernel = "passes_by"
global = 3
args = ["out", "int 0"]
*/
kernel void spins(void)
{
    short4 total;
    for (;;) {
        short4 mask = convert_short4((int4)(3));
        mask = mask <= mask;
        (void)convert_uchar4(mask);
        total += mask & (short4)(0x70);
    }
}

kernel void passes_by(global short4 *out, int stay)
{
    short4 mask = (short4)(0, 1, 2, 3) <= (short)get_global_id(0);
    if (stay)
        while (true)
            mask += mask == mask;
    out[get_global_id(0)] = mask;
}
