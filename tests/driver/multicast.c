// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Multicast groups, in a table so small that most GIDs collide. */
#include "../support/driver/harness.h"

#define ENTRIES 16
#define GROUPS	24
#define QPS	(MFHCA_MGM_MEMBERS + 1)

static struct ib_qp *qps[QPS];
static struct ib_cq *cq;

static int set_up(void **state)
{
	set_up_fabric(state);
	profile.mgms = ENTRIES;
	start_device();
	cq = made(create_cq(NULL, 1, NULL));
	for (int i = 0; i < QPS; i++) {
		struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);

		qps[i] = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	}
	return 0;
}

static int finish(void **state)
{
	static const struct mfhca_mgm empty;
	struct mfhca_mgm mgm;

	for (u32 hash = 0; hash < ENTRIES / 2 && !mfhca_has_failed(dev);
	     hash++) {
		assert_int_equal(mfhca_cmd_read(dev, MFHCA_CMD_READ_MGM, hash,
						&mgm, sizeof(mgm)),
				 0);
		assert_memory_equal(&mgm, &empty, sizeof(mgm));
	}
	for (int i = 0; i < QPS; i++)
		destroy_qp(qps[i]);
	destroy_cq(cq);
	return tear_down(state);
}

static union ib_gid gid_of(u32 group)
{
	return (union ib_gid){ .raw = { 0xff, [14] = group >> 8, group } };
}

static int join(u32 qp, u32 group)
{
	union ib_gid gid = gid_of(group);

	return dev->ib.ops.attach_mcast(qps[qp], &gid, 0xc000);
}

static int leave(u32 qp, u32 group)
{
	union ib_gid gid = gid_of(group);

	return dev->ib.ops.detach_mcast(qps[qp], &gid, 0xc000);
}

static u32 hash_of(u32 group)
{
	union ib_gid gid = gid_of(group);
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_MGID_HASH,
				 .in = &gid,
				 .in_size = sizeof(gid) };

	assert_int_equal(mfhca_cmd_run(dev, &cmd), 0);
	return cmd.out_value;
}

/* A bit for each member that the card would find. */
static u64 members_of(u32 group)
{
	union ib_gid gid = gid_of(group);
	u32 index = hash_of(group);
	struct mfhca_mgm mgm;
	u64 members = 0;

	for (;;) {
		assert_int_equal(mfhca_cmd_read(dev, MFHCA_CMD_READ_MGM, index,
						&mgm, sizeof(mgm)),
				 0);
		if (!memcmp(mgm.gid, &gid, sizeof(gid)))
			break;
		index = mfhca_unpack(MFHCA_MGM_NEXT, be32_to_cpu(mgm.next));
		if (!index)
			return 0;
		assert_in_range(index, ENTRIES / 2, ENTRIES - 1);
	}
	for (int i = 0; i < MFHCA_MGM_MEMBERS && mgm.members[i]; i++)
		for (int qp = 0; qp < QPS; qp++)
			if (be32_to_cpu(mgm.members[i]) ==
			    (qps[qp]->qp_num |
			     (chip->extended ? 0 : MFHCA_MGM_VALID)))
				members += BIT_ULL(qp);
	if (chip->extended)
		assert_int_equal(be32_to_cpu(mgm.count),
				 __builtin_popcountll(members));
	return members;
}

static void a_member_cannot_join_again(void **state)
{
	assert_int_equal(leave(0, 1), -EINVAL);
	assert_int_equal(join(0, 1), 0);
	assert_int_equal(join(0, 1), -EINVAL);
	assert_int_equal(members_of(1), 1);
	assert_int_equal(leave(1, 1), -EINVAL);
	assert_int_equal(leave(0, 1), 0);
	assert_int_equal(leave(0, 1), -EINVAL);
}

static void only_ud_qps_join_and_only_multicast_gids(void **state)
{
	struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
	struct ib_qp *rc = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	union ib_gid zero = {}, gid = gid_of(1);

	assert_int_equal(dev->ib.ops.attach_mcast(rc, &gid, 0xc000), -EINVAL);
	assert_int_equal(dev->ib.ops.attach_mcast(qps[0], &zero, 0xc000),
			 -EINVAL);
	destroy_qp(rc);
}

static void a_group_holds_the_advertised_members(void **state)
{
	assert_int_equal(dev->ib.attrs.max_mcast_qp_attach, QPS - 1);
	for (int qp = 0; qp < QPS - 1; qp++)
		assert_int_equal(join(qp, 1), 0);
	assert_int_equal(join(QPS - 1, 1), -ENOMEM);
	assert_int_equal(join(QPS - 2, 1), -EINVAL);
	assert_int_equal(members_of(1), BIT_ULL(QPS - 1) - 1);
	for (int qp = 0; qp < QPS - 1; qp++)
		assert_int_equal(leave(qp, 1), 0);
}

static void the_advertised_groups_fit_in_one_chain(void **state)
{
	u32 chain[ENTRIES / 2 + 1], count = 0, last = ARRAY_SIZE(chain) - 1;

	for (u32 group = 0; count <= last; group++)
		if (!hash_of(group))
			chain[count++] = group;
	assert_int_equal(dev->ib.attrs.max_mcast_grp, last);
	for (u32 i = 0; i < last; i++)
		assert_int_equal(join(i, chain[i]), 0);
	assert_int_equal(join(0, chain[last]), -ENOMEM);

	/* From the head, so that each successor has to move. */
	for (u32 i = 0; i < last; i++) {
		for (u32 j = 0; j < last; j++)
			assert_int_equal(members_of(chain[j]),
					 j < i ? 0 : BIT(j));
		assert_int_equal(leave(i, chain[i]), 0);
	}
}

static bool is_too_many(const u64 *model, u32 group)
{
	int groups = 0;

	for (u32 i = 0; i < GROUPS; i++)
		groups += !!model[i];
	return !model[group] && groups == dev->ib.attrs.max_mcast_grp;
}

static void chains_follow_a_model_through_failing_commands(void **state)
{
	u64 model[GROUPS] = {};

	for (int step = 0; step < 2000; step++) {
		u32 group = pick(GROUPS), qp = pick(2);
		bool member = model[group] & BIT(qp), failed;
		int err;

		/* For a failure to leave, see teardown.c. */
		spy_fail(0, member ? 1000 : 1 + pick(16));
		err = member ? leave(qp, group) : join(qp, group);
		failed = !spy.fail_nth;
		spy_fail(0, 0);

		if (failed)
			assert_int_equal(err, -EIO);
		else
			assert_int_equal(
				err, is_too_many(model, group) ? -ENOMEM : 0);
		if (!err)
			model[group] ^= BIT(qp);
		for (group = 0; group < GROUPS; group++)
			assert_int_equal(members_of(group), model[group]);
	}
	for (u32 i = 0; i < 2 * GROUPS; i++)
		assert_int_equal(leave(i % 2, i / 2),
				 model[i / 2] & BIT(i % 2) ? 0 : -EINVAL);
}

#define GROUP_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, finish)

static void a_qp_leaves_its_groups_on_a_failed_device(void **state)
{
	u32 second = 1;

	while (hash_of(second) != hash_of(0))
		second++;
	assert_int_equal(join(0, 0), 0);
	assert_int_equal(join(0, second), 0);
	assert_true(dev->overflow_groups.in_use);
	mfhca_cut_off(dev);
	assert_device_failed(state);
	assert_int_equal(join(1, 0), -EIO);
	assert_int_equal(leave(0, 0), 0);
	assert_int_equal(leave(0, second), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		GROUP_TEST(a_member_cannot_join_again),
		GROUP_TEST(only_ud_qps_join_and_only_multicast_gids),
		GROUP_TEST(a_group_holds_the_advertised_members),
		GROUP_TEST(the_advertised_groups_fit_in_one_chain),
		GROUP_TEST(chains_follow_a_model_through_failing_commands),
		GROUP_TEST(a_qp_leaves_its_groups_on_a_failed_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
