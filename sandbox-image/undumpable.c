/*
 * Linked into tini, to make it undumpable before main() runs.
 *
 * The agent has the same user as PID 1, so it could otherwise trace it and keep it from exiting when
 * the lease ends. An execute-only file would have the same effect, but a pod's fsGroup makes every
 * file of a ConfigMap volume readable. exec resets the flag, so tini's child is not affected.
 */

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

__attribute__((constructor)) static void become_undumpable(void)
{
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) != 0) {
        perror("tini: cannot protect itself from tracing: prctl(PR_SET_DUMPABLE)");
        exit(EXIT_FAILURE);
    }
}
