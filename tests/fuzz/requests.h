/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The parts of the target for what programs write to the daemon. */
#ifndef MFHCA_TESTS_FUZZ_REQUESTS_H
#define MFHCA_TESTS_FUZZ_REQUESTS_H

#include "embedded.h"
#include "fabric/fabric.h"
#include "fuzz.h"

#define FILES 2 /* of each kind; a step's first byte says which */

/*
 * Numbers differ from one input to the next, as they have generations. So these
 * words in a request stand for the last of each that a response gave.
 */
#define LAST_LKEY 0xfefefe00
#define LAST_PDN  0xfefefe01
#define LAST_QPN  0xfefefe02

enum request_kind {
	UVERBS,
	RDMA_CM,
	TIME_OUT,
	IOCTL,
	NETLINK,
	REQUEST_KINDS
};

struct uverbs_call;

/* uverbs.c */
void uverbs_begin(struct fabric *fabric, struct ib_device *device);
bool uverbs_step(struct bytes bytes);
/* Puts the numbers in place of LAST_LKEY and its kin. */
void uverbs_fill_numbers(uint32_t *words, size_t size);
/* @choice picks the file, and its upper half the descriptor that is named. */
int uverbs_submit(uint8_t choice, struct uverbs_call *call);
void uverbs_end(void);
void uverbs_add_seeds(uint8_t variant, struct ib_device *device);

/* ioctl.c. Seeding adds to a seed that has a context with a PD and a CQ. */
bool ioctl_step(struct bytes bytes);
void ioctl_seed(uint32_t pd, uint32_t cq, uint32_t next_handle);
void ioctl_seed_advice(uint32_t pd);

/* netlink.c. Seeding adds requests for all that the device has. */
void netlink_set_up(struct fabric *fabric, struct ib_device *const *devices);
bool netlink_step(struct bytes bytes);
void netlink_seed(struct ib_device *device);

/* rdma_cm.c */
/* Gives the host its addresses. */
void rdma_cm_set_up(struct ib_device *device);
void rdma_cm_begin(void);
bool rdma_cm_step(struct bytes bytes);
/* Lets the time pass until the next timer has run. */
bool rdma_cm_time_out(struct bytes bytes);
void rdma_cm_end(void);
void rdma_cm_add_seeds(void);

#endif
