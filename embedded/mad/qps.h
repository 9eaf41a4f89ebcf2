/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A port's QP1, and the QP0 that may join it on its PD and CQ. They are driven
 * through the same kernel verbs as Linux's MAD layer uses.
 */
#ifndef MFHCA_EMBEDDED_MAD_QPS_H
#define MFHCA_EMBEDDED_MAD_QPS_H

#include <rdma/ib_mad.h>

/* The most MADs that one QP has under way at once. */
#define MAD_QP_SENDS 32
/* Room for all that the 16 ports of the largest fabric have under way. */
#define MAD_QP_RECEIVES (16 * MAD_QP_SENDS)

struct mad_qps;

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
 * @interrupt hears of the first completion after each qps_arm(), in any thread,
 * and must not block. Returns an ERR_PTR on failure.
 */
struct mad_qps *qps_open(struct ib_device *device, u32 port,
			 void (*interrupt)(struct ib_cq *cq, void *unused));
/* It stays until the close, as the driver takes a port down with its QP0. */
int qps_add_qp0(struct mad_qps *qps);
void qps_close(struct mad_qps *qps);
void qps_arm(struct mad_qps *qps);

int qps_check_path(struct mad_qps *qps, const struct rdma_ah_attr *path);
/* False if there is no room until the next poll. Other failures are losses. */
bool qps_send(struct mad_qps *qps, const struct mad_address *to,
	      const struct ib_mad *mad);
/* Hands on each whole MAD that has come. False if nothing had completed. */
bool qps_poll(struct mad_qps *qps, void (*receive)(const struct mad_receive *));

#endif
