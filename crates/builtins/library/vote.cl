// Whether a predicate holds for any or all work-items of a work-group or sub-group.

SINCE_2_0 int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
SINCE_2_0 int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }
int sub_group_any(int predicate) { return sub_group_reduce_max(predicate != 0); }
int sub_group_all(int predicate) { return sub_group_reduce_min(predicate != 0); }
