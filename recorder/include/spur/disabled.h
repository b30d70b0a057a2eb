/* What spur.h declares under -DSPUR_DISABLE: calls that compile to nothing, so that the program needs no libspur.
 * Arguments are still evaluated. Include spur.h, not this. */
#ifndef SPUR_DISABLED_H
#define SPUR_DISABLED_H

#define SPUR_NOTHING_ __attribute__((always_inline, no_instrument_function, unused)) static inline

// clang-format off
SPUR_NOTHING_ spur_event spur_event_register(const char *name) { (void)name; return 0; }
SPUR_NOTHING_ void spur_event_begin(spur_event event) { (void)event; }
SPUR_NOTHING_ void spur_event_end(spur_event event) { (void)event; }
SPUR_NOTHING_ spur_stage spur_stage_register(const char *name) { (void)name; return 0; }
SPUR_NOTHING_ void spur_stage_push(spur_stage stage) { (void)stage; }
SPUR_NOTHING_ void spur_stage_pop(void) {}
SPUR_NOTHING_ void spur_flops(double count) { (void)count; }
SPUR_NOTHING_ spur_counter spur_counter_register(const char *name, const char *unit) {
    (void)name; (void)unit; return 0; }
SPUR_NOTHING_ void spur_count(spur_counter counter, double amount) { (void)counter; (void)amount; }
SPUR_NOTHING_ void spur_cpu_to_gpu(double bytes) { (void)bytes; }
SPUR_NOTHING_ void spur_gpu_to_cpu(double bytes) { (void)bytes; }
SPUR_NOTHING_ void spur_gpu_flops(double count) { (void)count; }
SPUR_NOTHING_ void spur_gpu_time(double seconds) { (void)seconds; }
SPUR_NOTHING_ void spur_event_set_dof(spur_event event, int index, double value) {
    (void)event; (void)index; (void)value; }
SPUR_NOTHING_ void spur_event_set_error(spur_event event, int index, double value) {
    (void)event; (void)index; (void)value; }
SPUR_NOTHING_ void spur_event_set_visible(spur_event event, int visible) { (void)event; (void)visible; }
SPUR_NOTHING_ void spur_stage_set_visible(spur_stage stage, int visible) { (void)stage; (void)visible; }
SPUR_NOTHING_ void spur_event_pause(spur_event event) { (void)event; }
SPUR_NOTHING_ void spur_event_resume(spur_event event) { (void)event; }
SPUR_NOTHING_ void spur_pause(void) {}
SPUR_NOTHING_ void spur_resume(void) {}
SPUR_NOTHING_ void spur_step(void) {}
SPUR_NOTHING_ void spur_steps_end(void) {}
SPUR_NOTHING_ void spur_snapshot(void) {}
SPUR_NOTHING_ void spur_sampling_start(void) {}
SPUR_NOTHING_ void spur_sampling_stop(void) {}
// clang-format on

#define SPUR_SECTION(name) (void)(name)
#define SPUR_SECTION_AS(label, name) (void)(name)
#define SPUR_SECTION_END(label) (void)0

#endif
