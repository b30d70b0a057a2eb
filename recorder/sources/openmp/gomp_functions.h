/* The functions of libgomp that spur stands in front of, as X(name, handler, copy). The first tells the library. */
#pragma once

/* clang-format off */
#define GOMP_LOOP_STARTS(X, prefix, copy)                                                                              \
    X(prefix##start, start_loop, copy)                                                                                 \
    X(prefix##static_start, start_loop, copy)                                                                          \
    X(prefix##dynamic_start, start_loop, copy)                                                                         \
    X(prefix##guided_start, start_loop, copy)                                                                          \
    X(prefix##runtime_start, start_loop, copy)

#define GOMP_LOOPS(X, prefix, copy)                                                                                    \
    GOMP_LOOP_STARTS(X, prefix, copy)                                                                                  \
    GOMP_LOOP_STARTS(X, prefix##ordered_, copy)                                                                        \
    GOMP_LOOP_STARTS(X, prefix##doacross_, copy)                                                                       \
    X(prefix##nonmonotonic_dynamic_start, start_loop, copy)                                                            \
    X(prefix##nonmonotonic_guided_start, start_loop, copy)                                                             \
    X(prefix##nonmonotonic_runtime_start, start_loop, copy)                                                            \
    X(prefix##maybe_nonmonotonic_runtime_start, start_loop, copy)                                                      \
    X(prefix##ordered_static_next, pass_turn, copy)                                                                    \
    X(prefix##ordered_dynamic_next, pass_turn, copy)                                                                   \
    X(prefix##ordered_guided_next, pass_turn, copy)                                                                    \
    X(prefix##ordered_runtime_next, pass_turn, copy)

#define GOMP_LOCKS(X, suffix, copy)                                                                                    \
    X(omp_set_lock##suffix, set_lock, copy)                                                                            \
    X(omp_test_lock##suffix, test_lock, copy)                                                                          \
    X(omp_unset_lock##suffix, unset_lock, copy)                                                                        \
    X(omp_set_nest_lock##suffix, set_nest_lock, copy)                                                                  \
    X(omp_test_nest_lock##suffix, test_nest_lock, copy)                                                                \
    X(omp_unset_nest_lock##suffix, unset_lock, copy)

#define GOMP_FUNCTIONS(X, copy)                                                                                        \
    X(GOMP_parallel_start, start_region, copy)                                                                         \
    X(GOMP_parallel_loop_static_start, start_loop_region, copy)                                                        \
    X(GOMP_parallel_loop_dynamic_start, start_loop_region, copy)                                                       \
    X(GOMP_parallel_loop_guided_start, start_loop_region, copy)                                                        \
    X(GOMP_parallel_loop_runtime_start, start_loop_region, copy)                                                       \
    X(GOMP_parallel_sections_start, start_sections_region, copy)                                                       \
    X(GOMP_parallel_end, end_region, copy)                                                                             \
    X(GOMP_parallel, run_region, copy)                                                                                 \
    X(GOMP_parallel_reductions, run_reducing_region, copy)                                                             \
    X(GOMP_parallel_loop_static, run_loop_region, copy)                                                                \
    X(GOMP_parallel_loop_dynamic, run_loop_region, copy)                                                               \
    X(GOMP_parallel_loop_guided, run_loop_region, copy)                                                                \
    X(GOMP_parallel_loop_runtime, run_loop_region, copy)                                                               \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, run_loop_region, copy)                                                  \
    X(GOMP_parallel_loop_nonmonotonic_guided, run_loop_region, copy)                                                   \
    X(GOMP_parallel_loop_nonmonotonic_runtime, run_loop_region, copy)                                                  \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, run_loop_region, copy)                                            \
    X(GOMP_parallel_sections, run_sections_region, copy)                                                               \
    GOMP_LOOPS(X, GOMP_loop_, copy)                                                                                    \
    GOMP_LOOPS(X, GOMP_loop_ull_, copy)                                                                                \
    X(GOMP_loop_end, end_loop, copy)                                                                                   \
    X(GOMP_loop_end_cancel, end_loop, copy)                                                                            \
    X(GOMP_loop_end_nowait, leave_loop, copy)                                                                          \
    X(GOMP_sections_start, start_sections, copy)                                                                       \
    X(GOMP_sections2_start, start_sections, copy)                                                                      \
    X(GOMP_sections_end, end_sections, copy)                                                                           \
    X(GOMP_sections_end_cancel, end_sections, copy)                                                                    \
    X(GOMP_sections_end_nowait, leave_sections, copy)                                                                  \
    X(GOMP_barrier, wait_at_barrier, copy)                                                                             \
    X(GOMP_barrier_cancel, wait_at_barrier, copy)                                                                      \
    X(GOMP_single_copy_start, start_single_copy, copy)                                                                 \
    X(GOMP_single_copy_end, end_single_copy, copy)                                                                     \
    X(GOMP_critical_start, start_critical, copy)                                                                       \
    X(GOMP_critical_end, end_critical, copy)                                                                           \
    X(GOMP_critical_name_start, start_named_critical, copy)                                                            \
    X(GOMP_critical_name_end, end_named_critical, copy)                                                                \
    X(GOMP_ordered_start, start_ordered, copy)                                                                         \
    X(GOMP_ordered_end, end_ordered, copy)                                                                             \
    GOMP_LOCKS(X, , copy)                                                                                              \
    GOMP_LOCKS(X, _, copy)                                                                                             \
    X(GOMP_task, create_task, copy)                                                                                    \
    X(GOMP_taskloop, run_task_loop, copy)                                                                              \
    X(GOMP_taskloop_ull, run_task_loop, copy)                                                                          \
    X(GOMP_taskwait, wait_for_tasks, copy)                                                                             \
    X(GOMP_taskwait_depend, wait_for_tasks, copy)                                                                      \
    X(GOMP_taskgroup_end, end_task_group, copy)
/* clang-format on */
