/* adamant case 1
about = "Loads and stores of one record's fields, mixed so that moving either group past the other shows."

[memory.other]
type = "int"
size = 16
expect = "5 13 21 29 37 45 53 61 69 77 85 93 101 109 117 125"

[memory.records]
type = "int"
size = 128
data = "range 0 1"
expect = """
16909060 3 2 3 4 5 6 7 16909060 11 10 11 12 13 14 15 16909060 19 18 19 20 21 22 23 16909060 27
26 27 28 29 30 31 16909060 35 34 35 36 37 38 39 16909060 43 42 43 44 45 46 47 16909060 51 50 51
52 53 54 55 16909060 59 58 59 60 61 62 63 16909060 67 66 67 68 69 70 71 16909060 75 74 75 76 77
78 79 16909060 83 82 83 84 85 86 87 16909060 91 90 91 92 93 94 95 16909060 99 98 99 100 101 102
103 16909060 107 106 107 108 109 110 111 16909060 115 114 115 116 117 118 119 16909060 123 122
123 124 125 126 127"""

[[launch]]
kernel = "mix_fields"
global = 16
local = 16
args = ["records", "other"]
*/
kernel void mix_fields(global int *records, global int *other)
{
    global int *own = records + 8 * get_global_id(0);
    own[0] = 0x01020304;
    int third = own[2];
    own[1] = third + 1;
    other[get_global_id(0)] = third + ((global uchar *)own)[1];
}
