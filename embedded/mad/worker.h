/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Who runs the MAD layer. One lock covers it and the layers above it. Whoever
 * lets go of the lock first sends what has been queued, and takes in what that
 * brings, so an exchange within the fabric needs no other thread. The worker
 * thread does the same for timers, and for MADs that come unasked.
 */
#ifndef MFHCA_EMBEDDED_MAD_WORKER_H
#define MFHCA_EMBEDDED_MAD_WORKER_H

struct ib_device;

/* These four are for a thread that does not hold the lock. */
int mad_start(struct ib_device *const *devices, unsigned int count);
void mad_stop(void);
int mad_start_worker(void);
void mad_stop_worker(void);

void mad_lock(void);
/* It may call any agent, and run any timer. */
void mad_unlock(void);

#endif
