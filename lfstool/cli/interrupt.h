/*
 * SIGINT, SIGTERM and SIGHUP end the program at once with STATUS_INTERRUPTED, and a closed pipe
 * with STATUS_FAILED, until a command that must stop tidily defers them.
 */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>

/* Takes the exit codes that stand for those two. */
void interrupts_set_up(int interrupted_code, int failed_code);

/* Until they are deferred, the program says as it ends that nothing was changed. */
void interrupts_before_change(void);

/* From now on a signal only sets a flag, and makes a blocked system call fail with EINTR. */
void interrupts_defer(void);

bool interrupted(void);

#endif
