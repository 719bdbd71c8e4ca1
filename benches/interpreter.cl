/* adamant case 1
about = "A stack machine, with a switch in a loop"
memory.code = { type = "uchar", size = 64, data = "repeat 0 1 2 0 3 1 4 5" }
memory.values = { type = "float", size = 131072, data = "random 1", absolute = 1e-3, relative = 1e-3 }

[[launch]]
kernel = "evaluate"
global = 131072
local = 64
args = ["code", "values", "int 64"]
*/
kernel void evaluate(constant uchar *code, global float *values, int length)
{
    float x = values[get_global_id(0)], stack[16];
    int top = 0;
    stack[0] = 1;
    for (int at = 0; at < length; at++)
        switch (code[at]) {
        case 0: stack[++top] = x; break;
        case 1: stack[++top] = 0.5f; break;
        case 2: top--; stack[top] += stack[top + 1]; break;
        case 3: top--; stack[top] *= stack[top + 1]; break;
        case 4: top--; stack[top] = fmin(stack[top], stack[top + 1]); break;
        default: top--; stack[top] = sqrt(fabs(stack[top] - stack[top + 1]));
        }
    values[get_global_id(0)] = stack[top];
}
