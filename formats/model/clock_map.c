/* Linear interpolation of clock offsets. */
#include "formats/model/clock_map.h"

#include <math.h>

uint64_t clock_map_apply(const struct clock_map *map, uint64_t ticks) {
    if (!clock_map_changes_times(map))
        return ticks;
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
    double drift = slope * (double)(int64_t)(ticks - from->time_ticks);
    return ticks + (uint64_t)from->offset_ticks + (uint64_t)llrint(drift);
}
