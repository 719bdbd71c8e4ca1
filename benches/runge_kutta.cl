/* adamant case 1
about = "A small system of equations in double, through arrays and calls"
requires = ["cl_khr_fp64"]
memory.states = { type = "double", size = 49152, data = "random 1 1 2", absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "integrate"
global = 16384
local = 64
args = ["states", "int 100", "double 0.002"]
*/
void slope(const double *y, double *dy)
{
    dy[0] = 10 * (y[1] - y[0]);
    dy[1] = y[0] * (28 - y[2]) - y[1];
    dy[2] = y[0] * y[1] - 8 * y[2] / 3;
}

kernel void integrate(global double *states, int steps, double h)
{
    double y[3], k[4][3], probe[3];
    for (int i = 0; i < 3; i++)
        y[i] = states[3 * get_global_id(0) + i];
    while (steps--) {
        slope(y, k[0]);
        for (int stage = 1; stage < 4; stage++) {
            for (int i = 0; i < 3; i++)
                probe[i] = y[i] + (stage == 3 ? h : h / 2) * k[stage - 1][i];
            slope(probe, k[stage]);
        }
        for (int i = 0; i < 3; i++)
            y[i] += h / 6 * (k[0][i] + 2 * k[1][i] + 2 * k[2][i] + k[3][i]);
    }
    for (int i = 0; i < 3; i++)
        states[3 * get_global_id(0) + i] = y[i];
}
