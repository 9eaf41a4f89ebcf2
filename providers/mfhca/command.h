/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Commands to the kernel's uverbs, or to what stands in for it. */
#ifndef MFHCA_PROVIDER_COMMAND_H
#define MFHCA_PROVIDER_COMMAND_H

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mthca-abi.h>

#include "explain.h"

static inline const struct mfhca_host_ops *mfhca_begin_verb(void)
{
	if (mfhca_hooks)
		mfhca_hooks->begin_verb();
	return mfhca_hooks;
}

static inline void mfhca_end_verb(const struct mfhca_host_ops *const *hooks)
{
	if (*hooks)
		(*hooks)->end_verb();
}

/*
 * Keeps signal handlers and cancellation out of the rest of a function that
 * locks, allocates or waits for embedded mode's daemon.
 */
#define MFHCA_UNINTERRUPTED()                                      \
	const struct mfhca_host_ops *const uninterrupted           \
		__attribute__((cleanup(mfhca_end_verb), unused)) = \
			mfhca_begin_verb()

struct mfhca_part {
	void *data;
	size_t size;
};

#define PART(object) ((struct mfhca_part){ &(object), sizeof(object) })

#define DRIVER_PART(request) \
	((struct mfhca_part){ (request).words, (request).size })

/* All parts but the first are optional. */
struct mfhca_command {
	struct mfhca_part request, driver_request;
	struct mfhca_part response, driver_response;
};

int mfhca_execute(struct ibv_context *context, __u32 number,
		  const struct mfhca_command *command);

/* This method has no command, and so is always an ioctl. */
int mfhca_send_advice(struct ibv_pd *pd, __u64 advice, __u32 flags,
		      struct mfhca_part sges);

#define MFHCA_COMMAND(context, name, ...)                \
	mfhca_execute(context, IB_USER_VERBS_CMD_##name, \
		      &(struct mfhca_command){ __VA_ARGS__ })

#define MFHCA_EX_COMMAND(context, name, ...)               \
	mfhca_execute(context,                             \
		      IB_USER_VERBS_CMD_FLAG_EXTENDED |    \
			      IB_USER_VERBS_EX_CMD_##name, \
		      &(struct mfhca_command){ __VA_ARGS__ })

/* Both ABIs answer the creation of a PD, a CQ or an SRQ with this. */
struct mfhca_number_response {
	__u32 number;
	__u32 reserved;
};

/* For members that a command and a verb both know by the same name. */
#define COPY(to, from, member) ((to)->member = (from)->member)
#define COPY_CAP(to, from)                                          \
	(COPY(to, from, max_send_wr), COPY(to, from, max_send_sge), \
	 COPY(to, from, max_recv_wr), COPY(to, from, max_recv_sge), \
	 COPY(to, from, max_inline_data))

/* An object's count of the events that the program has acknowledged. */
struct mfhca_acks {
	struct ibv_context *context;
	pthread_mutex_t *mutex;
	pthread_cond_t *cond;
	const uint32_t *count;
	const char *kind;
	__u32 number;
};

#define ACKS_OF(object, count, kind, number)                            \
	(&(struct mfhca_acks){ (object)->context, &(object)->mutex,     \
			       &(object)->cond, &(object)->count, kind, \
			       number })

/*
 * A destroy command tells how many events were read for its object. They point
 * at it, so it has to stay until the program has acknowledged them all.
 */
void mfhca_await_acks(const struct mfhca_acks *acks, const char *verb,
		      const char *acknowledger, uint32_t reported);

#endif
