/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Telling a program in embedded mode why the provider has refused a verb. */
#ifndef MFHCA_PROVIDER_EXPLAIN_H
#define MFHCA_PROVIDER_EXPLAIN_H

#include "mfhca.h"

#define COLD __attribute__((cold))

#define MFHCA_LINE_SIZE 256

/*
 * Both return @err, and leave it in errno as a refusal by the kernel does. The
 * first is for a mistake, and the second for what correct programs meet too,
 * such as a full queue or a feature that they probe for.
 */
COLD __attribute__((format(printf, 3, 4))) int mfhca_explain(
	struct ibv_context *context, int err, const char *format, ...);
COLD __attribute__((format(printf, 3, 4))) int mfhca_mention(
	struct ibv_context *context, int err, const char *format, ...);

/* On any device, if the environment asks for it. */
COLD void mfhca_dump_cqe(const char *kind, __u32 qpn, const void *cqe);

/* Evaluates up to five errnos in turn, and stops at one that is not zero. */
#define FIRST_ERROR(...)	     FIRST_OF(__VA_ARGS__, 0, 0, 0, 0)
#define FIRST_OF(a, b, c, d, e, ...) ((a) ?: (b) ?: (c) ?: (d) ?: (e))

/* These return 0, or explain and return an errno. */
int mfhca_check_range(struct ibv_context *context, const char *verb,
		      const char *name, long long value, long long least,
		      long long most);
int mfhca_check_bits(struct ibv_context *context, const char *verb,
		     const char *name, __u64 bits, __u64 supported);
/* Handles mean something only in their own context. @owner may be NULL. */
int mfhca_check_owner(struct ibv_context *context, const char *verb,
		      const char *name, const struct ibv_context *owner);

/* For a member of @attr, in a file that has defined VERB. */
#define CHECK_RANGE(context, attr, member, least, most) \
	mfhca_check_range(context, VERB, #member, (attr)->member, least, most)
#define CHECK_BITS(context, attr, member, supported) \
	mfhca_check_bits(context, VERB, #member, (attr)->member, supported)
/* The member counts as missing unless it is @given. */
#define CHECK_OBJECT(in, attr, member, given) \
	mfhca_check_owner(                    \
		in, VERB, #member,            \
		(given) && (attr)->member ? (attr)->member->context : NULL)

/*
 * The fast paths only find that a request is bad. These find out why, and
 * return the errno: zero if what they look at is in order.
 */
COLD int mfhca_refuse_opening(struct mfhca_qp *qp, __u64 id, unsigned int verb,
			      unsigned int flags);
COLD int mfhca_refuse_gather(struct mfhca_qp *qp, __u64 id,
			     enum mfhca_wqe_opcode opcode,
			     const struct ibv_sge *sges, size_t count);
COLD int mfhca_refuse_inline(struct mfhca_qp *qp, __u64 id,
			     enum mfhca_wqe_opcode opcode, size_t length);
COLD int mfhca_refuse_full(struct mfhca_qp *qp, __u64 id);
/* Always EINVAL. */
COLD __attribute__((format(printf, 3, 4))) int mfhca_refuse_request(
	struct mfhca_qp *qp, __u64 id, const char *format, ...);

#define MFHCA_BAD_BIND "a bind needs a window, and a region unless it is empty"
#define MFHCA_RECEIVE  "%s %#x: receive %#llx refused: "

/* These two explain why a post has come to @err, and return its errno. */
COLD int mfhca_explain_send(struct mfhca_qp *qp, const struct ibv_send_wr *wr,
			    int err);
COLD int mfhca_explain_receive(struct ibv_context *context, const char *kind,
			       const struct mfhca_wq *wq,
			       const struct ibv_recv_wr *wr, int err);

#endif
