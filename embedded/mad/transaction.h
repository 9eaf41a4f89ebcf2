/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Agents that deal in whole messages. A send is repeated until its response
 * comes, and a long one goes by RMPP. Callers hold mad_lock().
 */
#ifndef MFHCA_EMBEDDED_MAD_TRANSACTION_H
#define MFHCA_EMBEDDED_MAD_TRANSACTION_H

#include "reassembly.h"

/* Its owner fills in the first four, but for the agent's handler. */
struct mad_client {
	struct mad_agent agent;
	u8 rmpp_version; /* or zero */
	bool takes_segments; /* the owner runs RMPP itself */
	void (*deliver)(struct mad_client *client,
			const struct mad_address *from, const void *message,
			size_t size);

	LIST_HEAD(, mad_transaction) transactions;
	struct reassemblies reassemblies;
};

/* Starts out zeroed. Its owner fills in the first six. */
struct mad_transaction {
	struct mad_address to;
	/* With zeros after it, if it is shorter than a MAD. It is changed. */
	struct ib_mad *message;
	size_t size;
	u32 timeout_ms; /* zero if no response is to come */
	u32 retries;
	void (*done)(struct mad_transaction *transaction, bool timed_out);

	LIST_ENTRY(mad_transaction) link;
	struct timer timer;
	u32 retries_left;
	u32 segments; /* zero without RMPP */
	u32 sent, acked, window; /* the last segment of each */
};

/* The ints are 0 or Linux's negative errno. */
int mad_client_start(struct mad_client *client);
/* Ends its transactions too. */
void mad_client_stop(struct mad_client *client);
/* Unless it fails, the transaction gets done, and perhaps at once. */
int mad_transaction_start(struct mad_client *client,
			  struct mad_transaction *transaction);

#endif
