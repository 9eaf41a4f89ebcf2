// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What some requests add to the counters in sysfs. */
#include <glob.h>
#include <limits.h>

#include "observer.h"

#define MOST_COUNTERS 128
/* Linux keeps the numbers in hw_counters/ for their lifespan. */
#define LIFESPAN_US 50000

static glob_t files;
static unsigned long long values[MOST_COUNTERS];

/* With @shows, answers for each counter that has changed meanwhile. */
static void sample(bool shows)
{
	usleep(LIFESPAN_US);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = NEED(fopen(files.gl_pathv[i], "r"));
		char text[32];
		unsigned long long value = strtoull(
			NEED(fgets(text, sizeof(text), file)), NULL, 10);

		fclose(file);
		if (shows && value != values[i])
			answer(files.gl_pathv[i] +
				       strlen(context->device->ibdev_path),
			       "%llu more", value - values[i]);
		values[i] = value;
	}
}

static void try(const char *name, enum ibv_wr_opcode opcode,
		uint32_t key_change, uint32_t peer_change)
{
	static char buffer[3 * PAGE];
	struct ibv_mr *mr =
		NEED(ibv_reg_mr(pd, buffer, sizeof(buffer), FULL_ACCESS));
	struct ibv_qp *qp = NEED(create_qp(IBV_QPT_RC));
	struct ibv_qp_attr attr = attributes(qp->qp_num ^ peer_change);
	struct ibv_sge sge = { (uintptr_t)buffer, PAGE + 1, mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.opcode = opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)buffer + PAGE + 8,
			     mr->rkey ^ key_change },
	};
	struct ibv_wc wc;

	about("counters after %s", name);
	attr.rnr_retry = attr.retry_cnt = attr.min_rnr_timer = attr.timeout = 2;
	NEED(!bring_to(qp, attr, IBV_QPS_RTS));
	sample(false);
	NEED(!ibv_post_send(qp, &wr, &bad));
	for (int waited = 0; !ibv_poll_cq(cq, 1, &wc); waited++) {
		NEED(waited < PATIENCE_MS);
		usleep(1000);
	}
	answer("status", "%s", ibv_wc_status_str(wc.status));
	sample(true);
}

void observe_counters(void)
{
	char pattern[PATH_MAX];

	snprintf(pattern, sizeof(pattern), "%s/{,ports/*/}*counters/*",
		 context->device->ibdev_path);
	NEED(!glob(pattern, GLOB_BRACE, NULL, &files));
	NEED(files.gl_pathc <= MOST_COUNTERS);
	try("a WRITE", IBV_WR_RDMA_WRITE, 0, 0);
	try("a READ", IBV_WR_RDMA_READ, 0, 0);
	try("a wrong key", IBV_WR_RDMA_WRITE, 1U << 31, 0);
	try("no receive", IBV_WR_SEND, 0, 0);
	try("silence", IBV_WR_SEND, 0, 1 << 12);
}
