/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Why a verb was refused. The module says it through dynamic debug, and
 * embedded mode to the program. Each of these gives the negative errno.
 */
#ifndef MFHCA_CORE_REFUSAL_H
#define MFHCA_CORE_REFUSAL_H

#include <rdma/ib_verbs.h>

struct mfhca_dev;
struct mfhca_numbers;

/* For the caller's mistake. */
#define mfhca_refuse(adapter, error, reason, ...)                \
	({                                                       \
		ibdev_dbg(&(adapter)->ib, "cannot " reason "\n", \
			  ##__VA_ARGS__);                        \
		-(error);                                        \
	})

/* For what a correct program may try, to learn what the device can do. */
#define mfhca_decline(adapter, error, reason, ...)                    \
	({                                                            \
		dev_dbg(&(adapter)->pdev->dev, "cannot " reason "\n", \
			##__VA_ARGS__);                               \
		-(error);                                             \
	})

#define mfhca_lacks(adapter, verb, feature)                                    \
	mfhca_decline(adapter, EOPNOTSUPP, "%s: the %s has no " feature, verb, \
		      (adapter)->chip->name)

struct mfhca_range {
	const char *name; /* the member's, in the verbs */
	u32 value, least, most;
};

/* @verb follows "cannot". Gives zero, or -EINVAL for the first that is out. */
int mfhca_check_ranges(const struct mfhca_dev *dev, const char *verb,
		       const struct mfhca_range *ranges, size_t count);
/* As mfhca_numbers_get(), for an object of that @kind. */
int mfhca_take_number(const struct mfhca_dev *dev,
		      struct mfhca_numbers *numbers, const char *kind,
		      u32 *number);

#endif
