/* The last values that one rank set for its events and stages. All zeroes is empty. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/model/counters.h"

struct setting {
    enum known_counter what;
    uint32_t region;
    uint32_t stage; /* in which it was set; NONE for what holds in all */
    double value;
    uint64_t ticks; /* at which it was set */
};

struct settings {
    VECTOR(struct setting) list;
    struct map by_key;
};

void settings_put(struct settings *settings, struct setting setting);
void settings_free(struct settings *settings);
