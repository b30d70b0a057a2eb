/* Linear interpolation of clock offsets. */
#include "formats/model/clock_map.h"

struct clock_line clock_map_line_at(const struct clock_map *map, uint64_t ticks) {
    size_t low = 0;
    for (size_t high = map->offsets.count - 2; low < high;) {
        size_t middle = (low + high) / 2;
        if (ticks > map->offsets.items[middle + 1].time_ticks)
            low = middle + 1;
        else
            high = middle;
    }
    const struct clock_offset *from = &map->offsets.items[low];
    const struct clock_offset *to = from + 1;
    double slope = (double)(int64_t)((uint64_t)to->offset_ticks - (uint64_t)from->offset_ticks) /
                   (double)(to->time_ticks - from->time_ticks);
    uint64_t first_ticks = low == 0 ? 0 : from->time_ticks + 1;
    uint64_t last_ticks = low == map->offsets.count - 2 ? UINT64_MAX - 1 : to->time_ticks;
    return (struct clock_line){first_ticks, last_ticks - first_ticks + 1, *from, slope};
}

uint64_t clock_map_apply(const struct clock_map *map, uint64_t ticks) {
    return clock_map_changes_times(map) ? clock_map_apply_near(map, &(struct clock_line){0}, ticks) : ticks;
}
