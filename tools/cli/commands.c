/* The list of commands. */
#include "tools/cli/command.h"

const struct command *const commands[] = {&record_command,
                                          &summary_command,
                                          &tree_command,
                                          &waits_command,
                                          &report_command,
                                          &samples_command,
                                          &steps_command,
                                          &watch_command,
                                          &diff_command,
                                          &info_command,
                                          &check_command,
                                          &dump_command,
                                          &seal_command,
                                          &export_command,
                                          &view_command,
                                          &doctor_command,
                                          NULL};
