/* Counts and settings as slots. The API's functions for them are in counters.c too. */
#pragma once

#include "recorder/core/threads.h"

/* Its id, which is NONE if there is no room for it. Safe from any thread. */
uint32_t known_counter_id(enum known_counter counter);

/* Adds to a total, or gives a level its value. */
void record_count(struct recorder_thread *thread, uint32_t counter, double amount);

/* On the calling thread, if that is being recorded. The region is 0 for none. */
void record_setting(uint32_t region, enum known_counter setting, double value);
