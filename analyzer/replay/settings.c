/* A list in the order of first use, and an index into it. */
#include "analyzer/replay/settings.h"

#include <stdlib.h>

#include "formats/base/must.h"

void settings_put(struct settings *settings, struct setting setting) {
    uint64_t key = pair_key(setting.region, setting.stage << 8 | setting.what);
    uint32_t index = map_get(&settings->by_key, key);
    if (index < settings->list.count) {
        if (setting.ticks >= settings->list.items[index].ticks)
            settings->list.items[index] = setting;
        return;
    }
    must_succeed(map_put(&settings->by_key, key, (uint32_t)settings->list.count));
    *MUST_ADD(&settings->list) = setting;
}

void settings_free(struct settings *settings) {
    free(settings->list.items);
    map_free(&settings->by_key);
    *settings = (struct settings){0};
}
