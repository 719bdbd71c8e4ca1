/* adamant case 1
about = "A system of equations for each work-item, solved forwards and back"
memory.rows = { type = "float", size = 1048576, data = "random 1", absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "solve"
global = 8192
local = 32
args = ["rows", "int 128", "float 0.3"]
*/
kernel void solve(global float *rows, int n, float coupling)
{
    global float *row = rows + get_global_id(0) * n;
    float factors[256], pivot = 1 + 2 * coupling;
    row[0] /= pivot;
    for (int i = 1; i < n; i++) {
        factors[i] = -coupling / pivot;
        pivot = 1 + 2 * coupling + coupling * factors[i];
        row[i] = (row[i] + coupling * row[i - 1]) / pivot;
    }
    for (int i = n - 2; i >= 0; i--)
        row[i] -= factors[i + 1] * row[i + 1];
}
