/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The observer makes valid and invalid calls, and prints a line of "question:
 * answer" for each. It expects nothing: its output on Linux is the reference.
 */
#ifndef MFHCA_TESTS_OBSERVER_H
#define MFHCA_TESTS_OBSERVER_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define EACH(item, array)                      \
	for (typeof(&(array)[0]) item = array; \
	     item < (array) + ARRAY_SIZE(array); item++)
#define FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

#define PAGE	    4096UL
#define PATIENCE_MS 30000
#define NO_HANDLE   5000
#define QKEY	    0x11223344
#define FULL_ACCESS                                         \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

/* main.c. Each topic gets these anew, in a process of its own. */
extern struct ibv_context *context;
extern struct ibv_device_attr device;
extern struct ibv_port_attr port;
extern struct ibv_pd *pd;
extern struct ibv_cq *cq;

/* Returns the events that poll() saw, or 0 if the time ran out. */
short await_fd(int fd, int timeout_ms);

/* Sets what the following questions are about. */
FORMAT(1) void about(const char *format, ...);
FORMAT(2) void answer(const char *question, const char *format, ...);
const char *error_name(int error);
void answer_status(const char *question, int status);
void answer_object(const char *question, const void *object);

/* For a call that returns an errno or -1, and for one that returns NULL. */
#define CALL(question, call)                      \
	({                                        \
		int status_ = (errno = 0, call);  \
                                                  \
		answer_status(question, status_); \
		status_;                          \
	})
#define MAKE(question, call)                              \
	({                                                \
		typeof(call) object_ = (errno = 0, call); \
                                                          \
		answer_object(question, object_);         \
		object_;                                  \
	})
#define SHOW(structure, member) \
	answer(#member, "%#llx", (unsigned long long)(structure).member)
/* For what a topic cannot do without. */
#define NEED(value)                            \
	({                                     \
		typeof(value) needed_ = value; \
                                               \
		if (!needed_)                  \
			give_up(#value);       \
		needed_;                       \
	})
__attribute__((noreturn)) void give_up(const char *what);

/* Asks with the handle of no object in place of the object's own. */
#define CALL_UNKNOWN(question, object, call)         \
	do {                                         \
		uint32_t handle_ = (object)->handle; \
                                                     \
		(object)->handle = NO_HANDLE;        \
		CALL(question, call);                \
		(object)->handle = handle_;          \
	} while (0)

/* qp.c */
struct ibv_xrcd *open_xrcd(int fd, int flags);
struct ibv_qp *create_qp(enum ibv_qp_type type);
/* Valid values of every attribute, for a QP that talks to @peer on port 1. */
struct ibv_qp_attr attributes(uint32_t peer);
int mask_to_enter(const struct ibv_qp *qp, enum ibv_qp_state state);
/* Goes through RESET. Returns the errno of the first step that fails. */
int bring_to(struct ibv_qp *qp, struct ibv_qp_attr attr,
	     enum ibv_qp_state goal);

void observe_device(void);
void observe_memory(void);
void observe_cqs(void);
void observe_srqs(void);
void observe_qps(void);
void observe_xrc(void);
void observe_transitions(void);
void observe_work(void);
void observe_addresses(void);
void observe_cm(void);
void observe_removal(void);
void observe_sysfs(void);
void observe_counters(void);
void observe_netlink(void);
void observe_ioctl(void);

#endif
