// Passing values between the work-items of a sub-group.

ANY_WIDTH T sub_group_broadcast(T x, UNWIDENED uint lane) { return __adamant_shuffle(x, lane); }

// Not every work-item of the sub-group need call these.
static T from_lane(T x, uint lane) { return __adamant_shuffle(x, lane); }
SUBSTITUTE T nvidia_from_lane(T x, uint lane) { return __adamant_active_shuffle(x, lane); }

#define FROM_LANE(name, parameters, source)   \
    GIVES_WAY T sub_group_##name parameters { \
        uint lane = get_sub_group_local_id(); \
        return from_lane(x, (uint)(source));  \
    }

FROM_LANE(shuffle, (T x, uint index), index)
FROM_LANE(shuffle_xor, (T x, uint mask), lane ^ mask)
FROM_LANE(shuffle_up, (T x, uint delta), lane - delta)
FROM_LANE(shuffle_down, (T x, uint delta), lane + delta)
FROM_LANE(clustered_rotate, (T x, int delta, uint size), (lane & -size) | ((lane + delta) & (size - 1)))

// The size is no power of two in a work-group that is smaller than a whole sub-group.
FROM_LANE(rotate, (T x, int delta), (lane + SUB_GROUP_WIDTH + delta % (int)SUB_GROUP_WIDTH) % SUB_GROUP_WIDTH)
