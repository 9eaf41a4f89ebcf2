/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A port's QP1, and the QP0 that may join it on its PD and CQ. They are driven
 * through the same kernel verbs as Linux's MAD layer uses.
 */
#ifndef MFHCA_EMBEDDED_MAD_QP1_H
#define MFHCA_EMBEDDED_MAD_QP1_H

#include <rdma/ib_mad.h>

/* The most MADs that one QP1 has under way at once. */
#define QP1_SENDS 32
/* Room for all that the 16 ports of the largest fabric have under way. */
#define QP1_RECEIVES (16 * QP1_SENDS)

struct qp1;

/* Where a MAD goes. For one that has come, where its answer goes. */
struct mad_address {
	struct ib_device *device;
	struct rdma_ah_attr ah; /* with sgid_attr, if it is global */
	bool subnet; /* our end is QP0 */
	u32 qpn;
	u16 pkey_index;
};

/* It lasts until the function that is given it returns. */
struct mad_receive {
	const struct ib_mad *mad;
	const struct ib_wc *wc; /* NULL if it has not left the node */
	const struct ib_grh *grh;
	struct mad_address from;
};

/*
 * @interrupt hears of the first completion after each qp1_arm(), in any thread,
 * and must not block. Returns an ERR_PTR on failure.
 */
struct qp1 *qp1_open(struct ib_device *device, u32 port,
		     void (*interrupt)(struct ib_cq *cq, void *unused));
/* It stays until the close, as the driver takes a port down with its QP0. */
int qp1_add_qp0(struct qp1 *qp1);
void qp1_close(struct qp1 *qp1);
void qp1_arm(struct qp1 *qp1);

int qp1_check_path(struct qp1 *qp1, const struct rdma_ah_attr *path);
/* False if there is no room until the next poll. Any other failure is a loss.
 */
bool qp1_send(struct qp1 *qp1, const struct mad_address *to,
	      const struct ib_mad *mad);
/* Hands on each whole MAD that has come. False if nothing had completed. */
bool qp1_poll(struct qp1 *qp1, void (*receive)(const struct mad_receive *));

#endif
