/* adamant case 1
about = "A search of a sorted table for each key"
memory.table = { type = "int", size = 262144, data = "range 0 7" }
memory.keys = { type = "int", size = 262144, data = "random 1 0 1835000" }
memory.places = { type = "int", size = 262144 }

[[launch]]
kernel = "search"
global = 262144
local = 128
args = ["table", "keys", "places", "int 262144"]
*/
kernel void search(global const int *table, global const int *keys, global int *places, int n)
{
    int key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    places[get_global_id(0)] = low;
}
