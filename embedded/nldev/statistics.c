// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A port's counters. As with mlx4, no counter can be bound to a QP. */
#include "internal.h"

#include "hw_counters.h"

/* With no @values, each counter gets its index instead. */
static void list_counters(struct call *call, const u64 *values)
{
	const unsigned int count = hw_counters_count(call->device, call->port);
	size_t table;

	begin_answer(call);
	put_u32(call, ATTR(PORT_INDEX), call->port);
	table = begin_nest(call, ATTR(STAT_HWCOUNTERS) | NLA_F_NESTED);
	for (unsigned int i = 0; i < count; i++) {
		const size_t entry = begin_nest(
			call, ATTR(STAT_HWCOUNTER_ENTRY) | NLA_F_NESTED);

		put_string(call, ATTR(STAT_HWCOUNTER_ENTRY_NAME),
			   hw_counter_name(i));
		if (values)
			put_u64(call, ATTR(STAT_HWCOUNTER_ENTRY_VALUE),
				values[i]);
		else
			put_u32(call, ATTR_HWCOUNTER_INDEX, i);
		end_nest(call, entry);
	}
	end_nest(call, table);
}

static bool names_counting_port(struct call *call)
{
	return !find_port(call) && hw_counters_count(call->device, call->port);
}

static int get_port_counters(struct call *call)
{
	u64 values[MOST_HW_COUNTERS];

	if (call->is_dump || !names_counting_port(call) ||
	    hw_counters_read(call->device, call->port, values))
		return -EINVAL;
	list_counters(call, values);
	return 0;
}

static int get_qp_counters(struct call *call)
{
	if (call->is_dump)
		return find_any_port(call);
	if (call->attrs[ATTR(STAT_COUNTER_ID)])
		return find_port(call) ?: -ENOENT;
	if (!call->attrs[ATTR(STAT_MODE)] || find_port(call))
		return -EINVAL;
	begin_answer(call);
	put_u32(call, ATTR(PORT_INDEX), call->port);
	put_u32(call, ATTR(STAT_MODE), RDMA_COUNTER_MODE_NONE);
	return 0;
}

int nldev_get_statistics(struct call *call)
{
	if (!call->attrs[ATTR(STAT_RES)])
		return get_port_counters(call);
	switch (get_u32(call, ATTR(STAT_RES))) {
	case ATTR(RES_QP):
		return get_qp_counters(call);
	case ATTR(RES_MR):
		return nldev_get_mr_statistics(call);
	default:
		return -EINVAL;
	}
}

int nldev_get_counter_status(struct call *call)
{
	if (!names_counting_port(call))
		return -EINVAL;
	list_counters(call, NULL);
	return 0;
}
