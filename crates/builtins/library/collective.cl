// Broadcasts, reductions and scans over a work-group or a sub-group. Operands combine in an order
// that depends on the group's size alone, so a floating-point sum is the same on every tier.

#define ADD 0
#define LEAST 1
#define GREATEST 2
#define IDENTITY(op) (op == ADD ? (T)0 : op == LEAST ? (T)GREATEST_OF(T) : (T)LEAST_OF(T))

static T combine(int op, T a, T b) {
    T least = b < a ? b : a, greatest = a < b ? b : a;
    return op == ADD ? (T)(a + b) : op == LEAST ? least : greatest;
}

// Hillis and Steele's inclusive scan ("Data parallel algorithms", 1986).
static T scan_sub_group(int op, T x) {
    uint lane = get_sub_group_local_id();
    for (uint distance = 1; distance < SUB_GROUP_WIDTH; distance *= 2) {
        T combined = combine(op, __adamant_shuffle(x, lane - distance), x);
        x = lane >= distance ? combined : x;
    }
    return x;
}

#define OVER_SUB_GROUP(name, op)                                                   \
    T sub_group_scan_inclusive_##name(T x) { return scan_sub_group(op, x); }       \
    T sub_group_reduce_##name(T x) {                                               \
        return __adamant_shuffle(scan_sub_group(op, x), get_sub_group_size() - 1); \
    }                                                                              \
    T sub_group_scan_exclusive_##name(T x) {                                       \
        uint lane = get_sub_group_local_id();                                      \
        T before = __adamant_shuffle(scan_sub_group(op, x), lane - 1);             \
        return lane == 0 ? IDENTITY(op) : before;                                  \
    }

OVER_SUB_GROUP(add, ADD)
OVER_SUB_GROUP(min, LEAST)
OVER_SUB_GROUP(max, GREATEST)

#if IS_REAL || DIGITS >= DIGITS_OF(int)

// Larger groups pass through the cells in several rounds, which bounds the local memory used.
#define SCAN_CELLS 256

// A reduction folds the cells into this many columns, which work-items take side by side.
#define COLUMNS 16

static T reduce_work_group(int op, T x) {
    local T cells[SCAN_CELLS], total;
    uint index = (uint)get_local_linear_id(), first = 0;
    uint count = __adamant_min(GROUP_VOLUME, (uint)SCAN_CELLS);
    do {
        if (index - first < SCAN_CELLS)
            cells[index - first] = combine(op, first == 0 ? IDENTITY(op) : cells[index - first], x);
        __adamant_barrier(1, 0);
        first += SCAN_CELLS;
    } while (first < GROUP_VOLUME);
    if (index < COLUMNS && index < count) {
        T running = cells[index];
        for (uint row = COLUMNS; row < count; row += COLUMNS)
            if (row + index < count)
                running = combine(op, running, cells[row + index]);
        cells[index] = running;
    }
    __adamant_barrier(1, 0);
    if (index == 0) {
        T running = cells[0];
        for (uint i = 1; i < __adamant_min(count, (uint)COLUMNS); i++)
            running = combine(op, running, cells[i]);
        total = running;
    }
    __adamant_barrier(1, 0);
    return total;
}

// What the work-items before this one combine to.
static T scan_work_group(int op, T x) {
    local T cells[SCAN_CELLS], total;
    uint index = (uint)get_local_linear_id(), first = 0;
    T before = x;
    do {
        bool takes_part = index - first < SCAN_CELLS;
        if (takes_part)
            cells[index - first] = x;
        __adamant_barrier(1, 0);
        if (index == 0) {
            T running = first == 0 ? IDENTITY(op) : total;
            uint count = __adamant_min(GROUP_VOLUME - first, (uint)SCAN_CELLS);
            for (uint i = 0; i < count; i++) {
                T next = combine(op, running, cells[i]);
                cells[i] = running;
                running = next;
            }
            total = running;
        }
        __adamant_barrier(1, 0);
        if (takes_part)
            before = cells[index - first];
        // Only with several rounds does a cell pass to another work-item.
        if (GROUP_VOLUME > SCAN_CELLS)
            __adamant_barrier(1, 0);
        first += SCAN_CELLS;
    } while (first < GROUP_VOLUME);
    return before;
}

// Both by warps, of which a group has at most 32.
static PAIR scan_by_warps(int op, T x) {
    local T totals[32];
    uint lane = get_sub_group_local_id(), warp = get_sub_group_id();
    T through = scan_sub_group(op, x), within = __adamant_shuffle(through, lane - 1);
    if (lane == get_sub_group_size() - 1)
        totals[warp] = through;
    __adamant_barrier(1, 0);
    T before = IDENTITY(op), total = before;
    for (uint i = 0; i < get_num_sub_groups(); i++) {
        before = i == warp ? total : before;
        total = combine(op, total, totals[i]);
    }
    __adamant_barrier(1, 0);
    return (PAIR)(lane == 0 ? before : combine(op, before, within), total);
}

SUBSTITUTE T estimated_reduce_work_group(int op, T x) { return scan_by_warps(op, x).y; }
SUBSTITUTE T estimated_scan_work_group(int op, T x) { return scan_by_warps(op, x).x; }

#define OVER_WORK_GROUP(name, op)                                                          \
    SINCE_2_0 T work_group_reduce_##name(T x) { return reduce_work_group(op, x); }         \
    SINCE_2_0 T work_group_scan_exclusive_##name(T x) { return scan_work_group(op, x); }   \
    SINCE_2_0 T work_group_scan_inclusive_##name(T x) {                                    \
        return combine(op, scan_work_group(op, x), x);                                     \
    }

OVER_WORK_GROUP(add, ADD)
OVER_WORK_GROUP(min, LEAST)
OVER_WORK_GROUP(max, GREATEST)

SINCE_2_0 T work_group_broadcast(T value, size_t x, size_t y, size_t z) {
    local T cell;
    if (LOCAL_INDEX(0) == x && LOCAL_INDEX(1) == y && LOCAL_INDEX(2) == z)
        cell = value;
    __adamant_barrier(1, 0);
    value = cell;
    __adamant_barrier(1, 0);
    return value;
}

SINCE_2_0 T work_group_broadcast(T value, size_t x, size_t y) {
    return work_group_broadcast(value, x, y, 0);
}

SINCE_2_0 T work_group_broadcast(T value, size_t x) { return work_group_broadcast(value, x, 0, 0); }

#endif
