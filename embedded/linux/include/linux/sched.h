/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The current task, which stands for the process that a thread serves. */
#ifndef MFHCA_LINUX_SCHED_H
#define MFHCA_LINUX_SCHED_H

#include_next <linux/sched.h>
#include <limits.h>
#include <linux/capability.h>

#define MAX_SCHEDULE_TIMEOUT LONG_MAX

struct task_struct {
	struct mm_struct *mm; /* of the process that this thread serves */
	__u64 capabilities; /* a bit for each that the process has */
};

extern __thread struct task_struct current_task;
#define current (&current_task)

#define capable(capability) (current->capabilities >> (capability)&1)

#endif
