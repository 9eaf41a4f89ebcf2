/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A process that carries checked traffic both ways on several RC links, which
 * share its one CQ and may share an SRQ. It aborts on any loss, repeat or
 * damage.
 */
#ifndef MFHCA_TESTS_KILLS_NODE_H
#define MFHCA_TESTS_KILLS_NODE_H

#include "../support/verbs/fixture.h"

#define NODE_LINKS 3
/* How long a request to a dead peer is retried, by the QPs' attributes. */
#define RETRY_MS    (8 * 4.096e-3 * (1 << ACK_TIMEOUT))
#define ACK_TIMEOUT 8

/* One end of a link, in memory that all of the test's processes share. */
struct link {
	uint32_t qpn, rkey;
	uint16_t lid;
	uint64_t address;
	atomic_ulong sent, received; /* messages */
	unsigned long rounds, additions;
	bool is_busy; /* a round is under way */
	atomic_bool is_posting;
	enum ibv_wc_status failure;

	const struct link *peer;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
};

struct node_options {
	unsigned int seed, device;
	bool has_srq, shares_memory;
};

void node_open(struct node_options options);
void node_add_link(unsigned int index, struct link *link);
void node_connect(struct link *link, const struct link *peer);
void node_remove_link(unsigned int index);

/* Posts a SEND, WRITEs and a READ of them, or an atomic, if the link is idle.
 */
void node_start_round(struct link *link);
/* Checks what has completed. Returns false if nothing had. */
bool node_poll(void);
/* Makes and destroys some objects. */
void node_churn(void);

/* For the receives that the link at index 0 draws on. */
void node_forget_receives(void);
bool node_has_used_every_receive(void);

#endif
