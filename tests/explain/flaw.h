/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Tables of attributes that are good but for one member. */
#ifndef MFHCA_TESTS_EXPLAIN_FLAW_H
#define MFHCA_TESTS_EXPLAIN_FLAW_H

#include "../support/verbs/heard.h"

union attributes {
	struct ibv_ah_attr ah;
	struct ibv_cq_init_attr_ex cq;
	struct ibv_srq_init_attr_ex srq;
	struct ibv_qp_init_attr_ex qp;
	struct ibv_qp_attr change;
	struct ibv_parent_domain_init_attr parent;
};

struct flaw {
	size_t offset, size;
	uint64_t value;
	const char *words;
};

#define FLAW(member, value, words)                                       \
	{                                                                \
		offsetof(union attributes, member),                      \
			sizeof(typeof(((union attributes *)0)->member)), \
			(uintptr_t)(value), words                        \
	}
/* The words start with the member's name. */
#define OVER(member, name, limit) \
	FLAW(member, (limit) + 1, \
	     text(name " is %d, over the limit of %d", (limit) + 1, limit))

/* Gives the errno of a verb for a's objects, and destroys what it makes. */
typedef int verb_fn(union attributes *attr);
verb_fn create_ah, create_cq, create_srq, create_qp, create_parent;

/* What the verbs of the same names accept. */
union attributes good_ah(void);
union attributes good_cq(void);
union attributes good_srq(void);
union attributes good_qp(void);
union attributes good_parent(void);

struct verdict {
	int err;
	const char *subject; /* which comes before the words */
	bool is_remark;
};

void expect_flaws(verb_fn *verb, union attributes good, struct verdict verdict,
		  const struct flaw *flaws, size_t count);
#define EXPECT_FLAWS(verb, good, flaws, ...)                             \
	expect_flaws(verb, good, (struct verdict){ .err = __VA_ARGS__ }, \
		     flaws, ARRAY_SIZE(flaws))

#endif
