/* adamant case 1
about = "Options and headers reach the preprocessor, and only work-items that ask to print do."
options = "-D STEP=2"
expect_output = """
item 0: 0.50 0,0
item 2: 2.50 2,-2
"""

[headers]
"text/format.h" = '#define FORMAT "%s %d: %.2f %v2hld\n"'

[[launch]]
kernel = "speak"
global = 4
*/
#include "text/format.h"

kernel void speak(void)
{
    int id = get_global_id(0);
    if (id % STEP == 0)
        printf(FORMAT, "item", id, id + 0.5f, (int2)(id, -id));
}
