/* The SPUR_ variables: how job scripts give options to `spur record`, and how that passes them on to the recorder. */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"

/* The first turns the recorder on; the second is how `spur record` lets all its processes in. */
#define OUTPUT_VARIABLE "SPUR_OUTPUT"
#define RUN_VARIABLE "SPUR_RUN"

/* What a site has added to a job's environment (tools/site/task-prolog), and how a user declines that. */
#define SITE_VARIABLE "SPUR_SITE"
#define NO_SITE_VARIABLE "SPUR_NO_SITE"

#define FORCE_VARIABLE "SPUR_FORCE"
#define PLAIN_VARIABLE "SPUR_PLAIN"
#define NO_SEAL_VARIABLE "SPUR_NO_SEAL"
#define NO_FOLD_VARIABLE "SPUR_NO_FOLD"
#define NO_OPENMP_VARIABLE "SPUR_NO_OPENMP"
#define NO_PTHREADS_VARIABLE "SPUR_NO_PTHREADS"
#define NO_IO_VARIABLE "SPUR_NO_IO"
#define MEMORY_VARIABLE "SPUR_MEMORY"
#define NO_THROTTLE_VARIABLE "SPUR_NO_THROTTLE"
#define INCLUDE_VARIABLE "SPUR_INCLUDE"
#define EXCLUDE_VARIABLE "SPUR_EXCLUDE"
#define FILTER_VARIABLE "SPUR_FILTER"
#define MAX_SIZE_VARIABLE "SPUR_MAX_SIZE"
#define PROFILE_VARIABLE "SPUR_PROFILE"
#define SAVE_PERIOD_VARIABLE "SPUR_SAVE_PERIOD"
#define SAMPLE_VARIABLE "SPUR_SAMPLE"
#define NO_SAMPLE_VARIABLE "SPUR_NO_SAMPLE"
#define SAMPLE_SOURCE_VARIABLE "SPUR_SAMPLE_SOURCE"
#define SAMPLE_EVENT_VARIABLE "SPUR_SAMPLE_EVENT"
#define SAMPLE_PERIOD_VARIABLE "SPUR_SAMPLE_PERIOD"
#define SAMPLE_STACK_VARIABLE "SPUR_SAMPLE_STACK"
#define SAMPLE_STAGE_VARIABLE "SPUR_SAMPLE_STAGE"
#define SAMPLE_PAUSED_VARIABLE "SPUR_SAMPLE_PAUSED"
#define COUNTERS_VARIABLE "SPUR_COUNTERS"
#define RESOLUTION_VARIABLE "SPUR_RESOLUTION"
#define KEEP_JOURNAL_VARIABLE "SPUR_KEEP_JOURNAL"
#define WORKERS_VARIABLE "SPUR_WORKERS"
#define CLOCK_VARIABLE "SPUR_CLOCK"
#define CLOCK_SYNC_VARIABLE "SPUR_CLOCK_SYNC"
#define RINGS_VARIABLE "SPUR_RINGS"

/* NULL if it is not set, or empty. A site's default for SPUR_NAME is in SPUR_SITE_NAME. */
const char *variable_text(const char *name);

bool variable_is_users(const char *name);

/* It is off where it is not set, or is 0, no, false or off. */
bool variable_is_on(const char *name);

/* Whether it is 1, yes, true or on. */
bool variable_is_yes(const char *name);

/* Calls `warn` for each SPUR_ variable that means nothing to spur. */
void variables_find_misspelt(void (*warn)(const char *message));

/* Reads a size such as 512M, 2G or 1.5 GiB. */
bool size_parse(const char *text, uint64_t *bytes);

#define RESOLUTION_FORM "a time with its unit, from 1ns to 1ms, such as 100ns or 1us"

/* Reads RESOLUTION_FORM. */
bool resolution_parse(const char *text, double *nanoseconds);

enum { USUAL_SAVE_PERIOD_S = 15 };

#define SAVE_PERIOD_FORM "whole seconds from 1 to 3600, such as 60"

/* Reads SAVE_PERIOD_FORM. */
bool save_period_parse(const char *text, uint32_t *seconds);

/* The variable's, or else the usual one. */
uint32_t save_period_s(void);
