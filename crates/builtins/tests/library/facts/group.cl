#include "check.h"

FACTS(work_group) {
    int id = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
    CHECK(get_global_size(3) == 1 && get_global_id(7) == 0 && get_global_linear_id() == id);
    CHECK(work_group_scan_inclusive_add(id) == id * (id + 1) / 2);
    CHECK(work_group_reduce_add(1) == size);
    CHECK(work_group_scan_exclusive_min(-1.0f * id) == (id == 0 ? INFINITY : 1 - id));
    CHECK(work_group_broadcast((long)id, get_local_size(0) - 1, get_local_size(1) - 1) == size - 1);
    CHECK(work_group_any(id == 0) && !work_group_all(id));
}

FACTS(sub_group) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    CHECK(work_group_reduce_add((uint)(lane == size - 1)) == get_num_sub_groups());
    CHECK(sub_group_reduce_add(1u) == size);
    CHECK(sub_group_scan_exclusive_add(2.0) == 2 * lane);
    CHECK(sub_group_scan_inclusive_max(-(int)lane) == 0);
    CHECK(sub_group_broadcast(lane, size - 1) == size - 1);
    CHECK(sub_group_all(lane < size) && !sub_group_any(0));
}

FACTS(exchanges) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size(), most = get_max_sub_group_size();
    CHECK(sub_group_reduce_add((uchar)200) == (uchar)(200 * size));
    CHECK(sub_group_scan_exclusive_max((short)-7) == (lane == 0 ? SHRT_MIN : -7));
    ALL_SAME(sub_group_broadcast((char3)(lane, 1, -2), size - 1), (char3)(size - 1, 1, -2));
    CHECK(sub_group_shuffle(0.5f * lane, size - 1 - lane) == 0.5f * (size - 1 - lane));
    CHECK(sub_group_shuffle_xor((long)lane, 5) == (lane ^ 5) || (lane ^ 5) >= size);
    CHECK(sub_group_shuffle_up((half)lane, 2) == lane - 2 || lane < 2);
    CHECK(sub_group_shuffle_down((uchar)lane, 3) == lane + 3 || lane + 3 >= size);
    CHECK(sub_group_rotate(lane, -1 - 2 * most) == (lane + most - 1) % most || size < most);
    CHECK(sub_group_clustered_rotate(lane, -1, 4) == lane / 4 * 4 + (lane + 3) % 4 || size < most);
}

FACTS(copies) {
    local int3 staged[40];
    if (get_local_linear_id() == 0)
        for (int i = 0; i < 400; i++)
            scratch[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t copied = async_work_group_strided_copy(staged, (global int3 *)scratch, 40, 2, 0);
    wait_group_events(1, &copied);
    ALL_SAME(staged[39], (int3)(312, 313, 314));
}
