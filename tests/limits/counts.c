// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * One process can have as many of each object as ibv_query_device() says, and
 * no more. The quick form leaves the kinds that take seconds to tests/driver,
 * which fills smaller tables.
 */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "../support/verbs/fixture.h"

#define REFUSAL_MS 5000
/* For this process and for the daemon. ASan keeps what has been freed. */
#ifdef __SANITIZE_ADDRESS__
#define MOST_MIB 2048
#else
#define MOST_MIB 1024
#endif
#define GROUP_LID 0xc001

struct kind {
	void *(*create)(void);
	int (*destroy)(void *object);
};

static struct ibv_context *context;
static struct ibv_device_attr limits;
static struct ibv_port_attr port;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static long peak_mib(pid_t pid)
{
	char text[256];
	FILE *status;

	snprintf(text, sizeof(text), "/proc/%d/status", pid);
	status = fopen(text, "r");
	assert_non_null(status);
	while (strncmp(text, "VmHWM:", 6) != 0)
		assert_non_null(fgets(text, sizeof(text), status));
	fclose(status);
	return strtol(text + 6, NULL, 10) / 1024;
}

static pid_t daemon_pid(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket",
		 getenv("MFHCA_FABRIC_DIR"));
	assert_int_equal(connect(fd, (void *)&address, sizeof(address)), 0);
	assert_int_equal(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size),
			 0);
	close(fd);
	return peer.pid;
}

static int open_device(void **state)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	context = ibv_open_device(devices[0]);
	ibv_free_device_list(devices);
	assert_non_null(context);
	pd = ibv_alloc_pd(context);
	assert_non_null(pd);
	cq = NULL;
	return ibv_query_device(context, &limits) ||
	       ibv_query_port(context, 1, &port);
}

static int close_device(void **state)
{
	long own = peak_mib(getpid()), daemon = peak_mib(daemon_pid());

	print_message("peak memory so far: %ld MiB, and %ld in the daemon\n",
		      own, daemon);
	return (cq && ibv_destroy_cq(cq)) || ibv_dealloc_pd(pd) ||
	       ibv_close_device(context) || own > MOST_MIB || daemon > MOST_MIB;
}

static void **create_all(struct kind kind, int count)
{
	void **objects = calloc(count, sizeof(*objects));

	for (int i = 0; i < count; i++) {
		objects[i] = kind.create();
		if (!objects[i])
			fail_msg("object %d of %d: %m", i + 1, count);
	}
	return objects;
}

static void destroy_all(struct kind kind, void **objects, int count)
{
	for (int i = 0; i < count; i++)
		assert_int_equal(kind.destroy(objects[i]), 0);
	free(objects);
}

/* A refusal takes nothing, so what is given back can be had again. */
static void expect_room_for(struct kind kind, int count)
{
	void **objects = create_all(kind, count);

	for (int round = 0; round < 3; round++) {
		void **victim = &objects[round * (count - 1) / 2];
		double start = now_ms();

		assert_refused(kind.create(), ENOMEM);
		assert_true(now_ms() - start < REFUSAL_MS);
		assert_int_equal(kind.destroy(*victim), 0);
		*victim = kind.create();
		assert_non_null(*victim);
	}
	destroy_all(kind, objects, count);
}

#define KIND(name, destructor, ...)             \
	static void *create_##name(void)        \
	{                                       \
		return __VA_ARGS__;             \
	}                                       \
	static int destroy_##name(void *object) \
	{                                       \
		return destructor(object);      \
	}                                       \
	static const struct kind name = { create_##name, destroy_##name }

static struct ibv_qp *new_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .qp_type = type,
					 .send_cq = cq,
					 .recv_cq = cq,
					 .cap = { 1, 1, 1, 1, 0 } };

	return ibv_create_qp(pd, &init);
}

/* The card hears of a QP only once that leaves the reset state. */
static struct ibv_qp *new_working_qp(void)
{
	struct ibv_qp *qp = new_qp(IBV_QPT_RC);
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED };
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = FULL_ACCESS,
		.ah_attr = { .dlid = port.lid, .port_num = 1 },
		.path_mtu = IBV_MTU_1024,
		.max_rd_atomic = limits.max_qp_init_rd_atom,
		.max_dest_rd_atomic = limits.max_res_rd_atom / limits.max_qp,
	};
	struct ibv_wc wc;

	if (!qp)
		return NULL;
	attr.dest_qp_num = qp->qp_num;
	assert_int_equal(raise_qp(qp, attr, IBV_QPS_RTS), 0);
	assert_int_equal(ibv_post_send(qp, &wr, &bad), 0);
	while (!ibv_poll_cq(cq, 1, &wc))
		continue;
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.qp_num, qp->qp_num);
	return qp;
}

KIND(pds, ibv_dealloc_pd, ibv_alloc_pd(context));
KIND(regions, ibv_dereg_mr, ibv_reg_mr(pd, &port, 1, FULL_ACCESS));
KIND(windows, ibv_dealloc_mw, ibv_alloc_mw(pd, IBV_MW_TYPE_2));
KIND(cqs, ibv_destroy_cq, ibv_create_cq(context, 1, NULL, NULL, 0));
KIND(connections, ibv_destroy_qp, new_working_qp());
KIND(members, ibv_destroy_qp, new_qp(IBV_QPT_UD));
KIND(srqs, ibv_destroy_srq,
     ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } }));
KIND(handles, ibv_destroy_ah,
     ibv_create_ah(pd, &(struct ibv_ah_attr){ .dlid = 1, .port_num = 1 }));

static void max_pd(void **state)
{
	expect_room_for(pds, limits.max_pd - 1);
}

static void max_ah(void **state)
{
	assert_in_range(limits.max_ah, 1, 1 << 24);
	expect_room_for(handles, limits.max_ah);
}

static void max_mr(void **state)
{
	expect_room_for(regions, limits.max_mr);
}

static void max_mw(void **state)
{
	if (limits.max_mw)
		expect_room_for(windows, limits.max_mw);
	else
		assert_refused(windows.create(), EOPNOTSUPP);
}

static void max_cq(void **state)
{
	expect_room_for(cqs, limits.max_cq);
}

static void max_srq(void **state)
{
	expect_room_for(srqs, limits.max_srq);
}

static void max_qp_and_max_res_rd_atom(void **state)
{
	cq = cqs.create();
	expect_room_for(connections, limits.max_qp);
}

/* With an attach or a detach. Returns its errno. */
static int for_group(typeof(ibv_attach_mcast) *verb, void *qp, int group)
{
	union ibv_gid gid = { .raw = { 0xff, 0x12 } };

	gid.global.interface_id = htobe64(group);
	return verb(qp, &gid, GROUP_LID);
}

static void for_all(typeof(ibv_attach_mcast) *verb, void **qps, int count,
		    int groups)
{
	for (int i = 0; i < count; i++)
		for (int group = 0; group < groups; group++)
			assert_int_equal(for_group(verb, qps[i], group), 0);
}

/* Fills @groups groups with @count QPs each. One more QP is in none. */
static void fill_groups(int count, int groups)
{
	void **qps;

	cq = cqs.create();
	qps = create_all(members, count + 1);
	for_all(ibv_attach_mcast, qps, count, groups);
	if (count == limits.max_mcast_qp_attach)
		assert_int_equal(for_group(ibv_attach_mcast, qps[count], 0),
				 ENOMEM);
	if (groups == limits.max_mcast_grp)
		assert_int_equal(for_group(ibv_attach_mcast, qps[count],
					   groups),
				 ENOMEM);
	for_all(ibv_detach_mcast, qps, count, groups);
	destroy_all(members, qps, count + 1);
}

static void max_mcast_qp_attach(void **state)
{
	fill_groups(limits.max_mcast_qp_attach, 1);
}

static void max_mcast_grp(void **state)
{
	fill_groups(1, limits.max_mcast_grp);
}

static void max_total_mcast_qp_attach(void **state)
{
	fill_groups(limits.max_total_mcast_qp_attach / limits.max_mcast_grp,
		    limits.max_mcast_grp);
}

#define LIMIT(test) \
	cmocka_unit_test_setup_teardown(test, open_device, close_device)

int main(void)
{
	const struct CMUnitTest quick[] = {
		LIMIT(max_pd),
		LIMIT(max_ah),
		LIMIT(max_mcast_qp_attach),
	};
	const struct CMUnitTest slow[] = {
		LIMIT(max_mcast_grp),
		LIMIT(max_total_mcast_qp_attach),
		LIMIT(max_mr),
		LIMIT(max_mw),
		LIMIT(max_cq),
		LIMIT(max_srq),
		LIMIT(max_qp_and_max_res_rd_atom),
	};

	return cmocka_run_group_tests(quick, NULL, NULL) ||
	       (getenv("MFHCA_TEST_FULL") &&
		cmocka_run_group_tests(slow, NULL, NULL));
}
