// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Multicast groups. The device hashes a GID into the lower half of the table,
 * and follows the chain that the driver builds from there into the upper half.
 */
#include "core/device.h"

struct entry {
	u32 index;
	struct mfhca_mgm mgm;
};

/* Where the search for a group ended: at the group, or at its chain's tail. */
struct position {
	struct entry at;
	bool found;
	u32 previous; /* the same as at.index at the chain's head */
};

static int read_entry(struct mfhca_dev *dev, struct entry *entry, u32 index)
{
	entry->index = index;
	return mfhca_cmd_read(dev, MFHCA_CMD_READ_MGM, index, &entry->mgm,
			      sizeof(entry->mgm));
}

static u32 next_of(const struct entry *entry)
{
	return mfhca_unpack(MFHCA_MGM_NEXT, be32_to_cpu(entry->mgm.next));
}

/* No QP that can join has the number zero. */
static u32 count_members(const struct entry *entry)
{
	u32 count = 0;

	while (count < MFHCA_MGM_MEMBERS && entry->mgm.members[count])
		count++;
	return count;
}

static int write_entry(struct mfhca_dev *dev, struct entry *entry)
{
	dev->chip->seal_group(&entry->mgm, count_members(entry));
	return mfhca_cmd_write(dev, MFHCA_CMD_WRITE_MGM, entry->index,
			       &entry->mgm, sizeof(entry->mgm));
}

static u32 qpn_of(__be32 member)
{
	return be32_to_cpu(member) & MFHCA_NUMBER_MASK;
}

/* The member's place, or the first free one. */
static u32 find_member(const struct entry *entry, __be32 member)
{
	u32 i = 0, count = count_members(entry);

	while (i < count && qpn_of(entry->mgm.members[i]) != qpn_of(member))
		i++;
	return i;
}

static int search(struct mfhca_dev *dev, const union ib_gid *gid,
		  struct position *position)
{
	struct mfhca_cmd hash = {
		.opcode = MFHCA_CMD_MGID_HASH,
		.in = gid,
		.in_size = sizeof(*gid),
	};
	u32 index;
	int err;

	err = mfhca_cmd_run(dev, &hash);
	if (err)
		return err;
	index = (u16)hash.out_value;
	position->at.index = index;
	do {
		position->previous = position->at.index;
		err = read_entry(dev, &position->at, index);
		if (err)
			return err;
		position->found =
			!memcmp(position->at.mgm.gid, gid, sizeof(*gid));
		index = next_of(&position->at);
	} while (!position->found && index);
	return 0;
}

static int add_group(struct mfhca_dev *dev, struct entry *tail,
		     const union ib_gid *gid, __be32 member)
{
	struct entry entry = { .index = tail->index,
			       .mgm.members = { member } };
	int err;

	if (dev->groups == mfhca_max_groups(dev))
		return mfhca_refuse(
			dev, ENOMEM,
			"attach QP %#x: the %u groups of max_mcast_grp are all in use",
			qpn_of(member), dev->groups);
	memcpy(entry.mgm.gid, gid, sizeof(*gid));
	if (!count_members(tail))
		return write_entry(dev, &entry);

	err = mfhca_numbers_get(&dev->overflow_groups, &entry.index);
	if (err)
		return err;
	/* The entry is complete before the device can reach it. */
	tail->mgm.next = cpu_to_be32(mfhca_pack(MFHCA_MGM_NEXT, entry.index));
	err = write_entry(dev, &entry) ?: write_entry(dev, tail);
	if (err)
		mfhca_numbers_put(&dev->overflow_groups, entry.index);
	return err;
}

static int attach(struct mfhca_dev *dev, const union ib_gid *gid, __be32 member)
{
	struct position position;
	struct entry *entry = &position.at;
	int err = search(dev, gid, &position);
	u32 i;

	if (err)
		return err;
	if (!position.found) {
		err = add_group(dev, entry, gid, member);
		dev->groups += !err;
		return err;
	}

	i = find_member(entry, member);
	/*
	 * The caller absorbs a repeat, so this is the same GID with another
	 * LID. The device has one membership, which could be left only once.
	 */
	if (i < count_members(entry))
		return mfhca_refuse(
			dev, EINVAL,
			"attach QP %#x: it is in that group already, under another LID",
			qpn_of(member));
	if (i >= dev->limits.group_members)
		return mfhca_refuse(
			dev, ENOMEM,
			"attach QP %#x: the group has the %u members of max_mcast_qp_attach",
			qpn_of(member), i);
	entry->mgm.members[i] = member;
	return write_entry(dev, entry);
}

/* Each case is a single write, so the device never sees half of a change. */
static int remove_group(struct mfhca_dev *dev, struct position *position)
{
	struct entry *entry = &position->at;
	__be32 next = entry->mgm.next;
	u32 vacated;
	int err;

	if (position->previous != entry->index) {
		vacated = entry->index;
		err = read_entry(dev, entry, position->previous);
		entry->mgm.next = next;
	} else if (next_of(entry)) {
		/* The head's place is fixed, so its successor moves in. */
		vacated = next_of(entry);
		err = read_entry(dev, entry, vacated);
		entry->index = position->previous;
	} else {
		memset(&entry->mgm, 0, sizeof(entry->mgm));
		return write_entry(dev, entry);
	}

	err = err ?: write_entry(dev, entry);
	if (!err)
		mfhca_numbers_put(&dev->overflow_groups, vacated);
	return err;
}

static int remove_member(struct mfhca_dev *dev, struct position *position,
			 u32 place)
{
	struct entry *entry = &position->at;
	u32 last = count_members(entry) - 1;
	int err = 0;

	entry->mgm.members[place] = entry->mgm.members[last];
	entry->mgm.members[last] = 0;
	if (last)
		return write_entry(dev, entry);
	dev->groups--;
	if (dev->chip->empties_groups)
		err = write_entry(dev, entry);
	return err ?: remove_group(dev, position);
}

/*
 * A QP cannot be destroyed before it has left its groups, and a process that
 * has ended cannot try again. So a device that keeps a member has failed.
 */
static int detach(struct mfhca_dev *dev, const union ib_gid *gid, __be32 member)
{
	struct position position;
	int err = search(dev, gid, &position);

	if (!err) {
		u32 place = find_member(&position.at, member);

		if (!position.found || place == count_members(&position.at))
			return mfhca_refuse(
				dev, EINVAL,
				"detach QP %#x: it is not in that group",
				qpn_of(member));
		err = remove_member(dev, &position, place);
	}
	if (err)
		mfhca_fail(dev, "it keeps QP %#x in a group, with error %d",
			   qpn_of(member), err);
	return 0;
}

/* RoCE also has IPv4's groups, which are 224.0.0.0/4. */
static bool is_group(const struct mfhca_dev *dev, const union ib_gid *gid)
{
	if (dev->limits.ethernet && mfhca_is_ipv4(gid))
		return gid->raw[12] >> 4 == 0xe;
	return gid->raw[0] == 0xff;
}

int mfhca_set_membership(struct mfhca_dev *dev, struct mfhca_qp *qp,
			 const union ib_gid *gid, bool joined)
{
	__be32 member =
		cpu_to_be32(qp->queue.object.number |
			    (qp->blocks_loopback ? CX_MGM_BLOCK_LOOPBACK : 0));
	int err;

	if (qp->transport != MFHCA_UD || !is_group(dev, gid))
		return mfhca_refuse(
			dev, EINVAL, "%s QP %#x: %s",
			joined ? "attach" : "detach", qpn_of(member),
			qp->transport == MFHCA_UD ?
				"the GID is not a multicast address" :
				"only UD QPs take multicast");

	mutex_lock(&dev->groups_lock);
	err = joined ? attach(dev, gid, member) : detach(dev, gid, member);
	mutex_unlock(&dev->groups_lock);
	return err;
}
