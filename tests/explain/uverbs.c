// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What is refused of regions, handles, groups and objects that are in use. */
#include <rdma/ib_user_verbs.h>
#include <sys/wait.h>

#include "../support/verbs/heard.h"

#define UNMAPPED ((void *)0x10)

static void a_busy_object_names_what_holds_it(void **state)
{
	a = open_end(.srq = true);
	REFUSED(ibv_destroy_cq(a->send_cq), EBUSY,
		"CQ 0x* cannot be destroyed: a QP or an XRC SRQ still completes on it");
	REFUSED(ibv_destroy_srq(a->srq), EBUSY,
		"SRQ * cannot be destroyed: a QP still receives from it");
}

static void a_region_names_its_flaw(void **state)
{
	void *page = (a = open_end())->memory;
	const struct {
		void *start;
		uint64_t iova;
		unsigned int access;
		int err;
		const char *words;
	} cases[] = {
		{ page, 0, IBV_ACCESS_REMOTE_ATOMIC, EINVAL,
		  "an MR with IBV_ACCESS_REMOTE_ATOMIC needs IBV_ACCESS_LOCAL_WRITE too" },
		{ page, 0, IBV_ACCESS_REMOTE_WRITE, EINVAL,
		  "an MR with IBV_ACCESS_REMOTE_WRITE needs IBV_ACCESS_LOCAL_WRITE too" },
		{ page, 0x1008, 0, EINVAL,
		  text("address %p and its iova 0x1008 lie at different offsets in their pages",
		       page) },
		{ page, -4096LL, 0, EINVAL,
		  "cannot register 8192 bytes: from iova 0xfffffffffffff000 they wrap around" },
		{ UNMAPPED, 0x10, 0, EFAULT,
		  "cannot pin 8192 bytes at 0x10: not all of them are mapped" },
		{ UNMAPPED, 0x10, IBV_ACCESS_LOCAL_WRITE, EFAULT,
		  "cannot pin 8192 bytes at 0x10: not all of them are mapped for writing" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		NOT_MADE(ibv_reg_mr_iova2(a->pd, cases[i].start, 8192,
					  cases[i].iova, cases[i].access),
			 cases[i].err, "%s", cases[i].words);
}

static void a_reregistration_names_its_flaw(void **state)
{
	const struct {
		int flags;
		struct ibv_pd *pd;
		int access;
		const char *words;
	} cases[] = {
		{ 0, NULL, 0, "ibv_rereg_mr: no flag says what is to change" },
		{ IBV_REREG_MR_CHANGE_PD, NULL, 0,
		  "ibv_rereg_mr: pd is not given" },
		{ IBV_REREG_MR_CHANGE_PD, open_end()->pd, 0,
		  "ibv_rereg_mr: pd belongs to another context" },
		{ IBV_REREG_MR_CHANGE_ACCESS, NULL, IBV_ACCESS_REMOTE_WRITE,
		  "an MR with IBV_ACCESS_REMOTE_WRITE needs IBV_ACCESS_LOCAL_WRITE too" },
		{ IBV_REREG_MR_CHANGE_TRANSLATION, NULL, 0,
		  "cannot pin 8 bytes at 0x10: not all of them are mapped for writing" },
	};

	a = open_end();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		REFUSED(ibv_rereg_mr(a->mr, cases[i].flags, cases[i].pd,
				     UNMAPPED, 8, cases[i].access),
			IBV_REREG_MR_ERR_CMD, "%s", cases[i].words);
}

static void a_child_cannot_make_its_parents_region_writable(void **state)
{
	struct end child = { .options.apart = true };
	uint32_t key = add_region(a = open_end(), .length = 8).lkey;
	int status;

	child.pid = fork();
	if (!child.pid) {
		ibv_rereg_mr(a->other_mr, IBV_REREG_MR_CHANGE_ACCESS, NULL,
			     NULL, 0, IBV_ACCESS_LOCAL_WRITE);
		_exit(errno);
	}
	assert_int_equal(waitpid(child.pid, &status, 0), child.pid);
	assert_int_equal(WEXITSTATUS(status), EPERM);
	expect_line(
		&child,
		"cannot make the region of key %#x writable or persistent: another process registered it",
		key);
}

/* Writes a command as another provider might, and gives its errno. */
static int command(uint32_t number, const void *request, size_t size)
{
	uint64_t response[8];
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t body[16];
	} whole = { .header = { number, (sizeof(whole.header) + size) / 4,
				sizeof(response) / 4 } };

	memcpy(whole.body, request, size);
	whole.body[0] = (uintptr_t)response;
	return write(a->context->cmd_fd, &whole, sizeof(whole.header) + size) <
			       0 ?
		       errno :
		       0;
}

static void a_raw_command_names_its_flaw(void **state)
{
	struct ib_uverbs_alloc_mw window = {
		.pd_handle = (a = open_end())->pd->handle, .mw_type = 3
	};
	struct ib_uverbs_rereg_mr change = { .mr_handle = a->mr->handle,
					     .flags = 0x80 };

	REFUSED(command(IB_USER_VERBS_CMD_ALLOC_MW, &window, sizeof(window)),
		EINVAL, "ibv_alloc_mw: there is no type 3");
	REFUSED(command(IB_USER_VERBS_CMD_REREG_MR, &change, sizeof(change)),
		EOPNOTSUPP, "ibv_rereg_mr: flags 0x80 are unknown");
}

static void a_cq_needs_a_real_channel(void **state)
{
	struct ibv_comp_channel stranger = { .fd = STDERR_FILENO };

	a = open_end();
	stranger.context = a->context;
	NOT_MADE(ibv_create_cq(a->context, 1, NULL, &stranger, 0), EBADF,
		 "ibv_create_cq: descriptor 2 is not a completion channel");
}

static void a_stale_handle_is_named(void **state)
{
	struct ibv_pd stale;

	a = open_end();
	stale = *a->pd;
	stale.handle = 999;
	NOT_MADE(
		ibv_reg_mr(&stale, a->memory, 1, 0), ENOENT,
		"this context has no PD with handle 999: it is another's, or has been destroyed");
}

static void multicast_needs_a_datagram_qp_and_a_group(void **state)
{
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };

	a = open_end();
	b = open_end(.type = IBV_QPT_UD);
	REFUSED(ibv_attach_mcast(a->qp, &group, 0xc001), EINVAL,
		"ibv_attach_mcast: QP %#x is not a UD QP", a->qpn);
	REFUSED(ibv_attach_mcast(b->qp, &group, 7), EINVAL,
		"GID ff12::1 with LID 0x7 is no multicast address");
	REFUSED(ibv_detach_mcast(b->qp, &group, 0xc001), EINVAL,
		"QP %#x is not attached to GID ff12::1 with LID 0xc001",
		b->qpn);
	assert_int_equal(ibv_attach_mcast(b->qp, &group, 0xc001), 0);
	REFUSED(ibv_attach_mcast(b->qp, &group, 0xc002), EINVAL,
		"cannot attach QP %#x: it is in that group already, under another LID",
		b->qpn);
	REFUSED(ibv_destroy_qp(b->qp), EBUSY,
		"QP %#x cannot be destroyed: it is still attached to a multicast group",
		b->qpn);
	assert_int_equal(ibv_detach_mcast(b->qp, &group, 0xc001), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_busy_object_names_what_holds_it),
		HEARD(a_region_names_its_flaw),
		HEARD(a_reregistration_names_its_flaw),
		HEARD(a_child_cannot_make_its_parents_region_writable),
		HEARD(a_raw_command_names_its_flaw),
		HEARD(a_cq_needs_a_real_channel),
		HEARD(a_stale_handle_is_named),
		HEARD(multicast_needs_a_datagram_qp_and_a_group),
	};

	return RUN_HEARD(tests);
}
