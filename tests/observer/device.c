// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a device and its ports say of themselves. */
#include <arpa/inet.h>
#include <fcntl.h>

#include "observer.h"

static void show_limits(void)
{
	SHOW(device, max_mr_size);
	SHOW(device, page_size_cap);
	SHOW(device, max_qp);
	SHOW(device, max_qp_wr);
	SHOW(device, max_sge);
	SHOW(device, max_sge_rd);
	SHOW(device, max_cq);
	SHOW(device, max_cqe);
	SHOW(device, max_mr);
	SHOW(device, max_mw);
	SHOW(device, max_pd);
	SHOW(device, max_ah);
	SHOW(device, max_qp_rd_atom);
	SHOW(device, max_qp_init_rd_atom);
	SHOW(device, max_res_rd_atom);
	SHOW(device, max_mcast_grp);
	SHOW(device, max_mcast_qp_attach);
	SHOW(device, max_total_mcast_qp_attach);
	SHOW(device, max_srq);
	SHOW(device, max_srq_wr);
	SHOW(device, max_srq_sge);
	SHOW(device, max_pkeys);
}

static void show_device(void)
{
	struct ibv_query_device_ex_input input = { .comp_mask = 1 };
	struct ibv_device_attr_ex extended = {};

	about("query_device");
	answer("fw_ver", "%s", device.fw_ver);
	SHOW(device, node_guid);
	SHOW(device, sys_image_guid);
	SHOW(device, vendor_id);
	SHOW(device, vendor_part_id);
	SHOW(device, hw_ver);
	SHOW(device, device_cap_flags);
	SHOW(device, atomic_cap);
	SHOW(device, local_ca_ack_delay);
	SHOW(device, phys_port_cnt);
	show_limits();
	CALL("unknown input", ibv_query_device_ex(context, &input, &extended));
	CALL("extended", ibv_query_device_ex(context, NULL, &extended));
	SHOW(extended, odp_caps.general_caps);
	SHOW(extended, completion_timestamp_mask);
	SHOW(extended, hca_core_clock);
	SHOW(extended, cq_mod_caps.max_cq_count);
	SHOW(extended, cq_mod_caps.max_cq_period);
	SHOW(extended, max_dm_size);
	SHOW(extended, phys_port_cnt_ex);
	SHOW(*context->device, node_type);
	SHOW(*context->device, transport_type);
	answer("GUID of the list is the same", "%d",
	       ibv_get_device_guid(context->device) == device.node_guid);
	answer("has an index", "%d",
	       ibv_get_device_index(context->device) >= 0);
}

static void show_port(void)
{
	about("query_port");
	SHOW(port, state);
	SHOW(port, phys_state);
	SHOW(port, max_mtu);
	SHOW(port, active_mtu);
	SHOW(port, gid_tbl_len);
	SHOW(port, pkey_tbl_len);
	SHOW(port, port_cap_flags);
	SHOW(port, port_cap_flags2);
	SHOW(port, flags);
	SHOW(port, max_msg_sz);
	SHOW(port, lid);
	SHOW(port, lmc);
	SHOW(port, sm_lid);
	SHOW(port, sm_sl);
	SHOW(port, max_vl_num);
	SHOW(port, subnet_timeout);
	SHOW(port, init_type_reply);
	SHOW(port, active_width);
	SHOW(port, active_speed);
	SHOW(port, link_layer);
}

static void read_tables(int number, int index)
{
	char text[INET6_ADDRSTRLEN];
	struct ibv_gid_entry entry;
	union ibv_gid gid;
	__be16 pkey;

	about("port %d, index %d", number, index);
	if (!CALL("query_gid", ibv_query_gid(context, number, index, &gid)))
		answer("GID", "%s",
		       inet_ntop(AF_INET6, &gid, text, sizeof(text)));
	if (!CALL("query_gid_ex",
		  ibv_query_gid_ex(context, number, index, &entry, 0)))
		SHOW(entry, gid_type);
	if (!CALL("query_pkey", ibv_query_pkey(context, number, index, &pkey)))
		answer("P_Key", "%#x", ntohs(pkey));
}

static void query_ports(void)
{
	struct ibv_gid_entry entries[8];
	struct ibv_port_attr attr;

	for (int number = 0; number <= 3; number++) {
		about("port %d", number);
		CALL("query_port", ibv_query_port(context, number, &attr));
		read_tables(number, 0);
	}
	read_tables(1, 1);
	read_tables(1, -1);
	read_tables(1, 1000);
	about("tables");
	answer("index of the default P_Key", "%d",
	       ibv_get_pkey_index(context, 1, 0xffff));
	answer("index of another P_Key", "%d",
	       ibv_get_pkey_index(context, 1, 0x1234));
	answer("all GIDs", "%zd",
	       ibv_query_gid_table(context, entries, ARRAY_SIZE(entries), 0));
	answer("all GIDs, with no room", "%zd",
	       ibv_query_gid_table(context, entries, 0, 0));
	CALL("GID with flags", ibv_query_gid_ex(context, 1, 0, entries, 1));
}

static void try_the_rest(void)
{
	struct ibv_values_ex values = { IBV_VALUES_MASK_RAW_CLOCK, {} };
	struct ibv_async_event event;

	about("context");
	CALL("clock", ibv_query_rt_values_ex(context, &values));
	values.comp_mask = 1 << 9;
	CALL("unknown value", ibv_query_rt_values_ex(context, &values));
	MAKE("alloc_dm",
	     ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){ .length = 8 }));
	MAKE("alloc_td", ibv_alloc_td(context, &(struct ibv_td_init_attr){}));
	MAKE("alloc_null_mr", ibv_alloc_null_mr(pd));
	MAKE("create_counters",
	     ibv_create_counters(context, &(struct ibv_counters_init_attr){}));
	answer("flags of cmd_fd", "%#x", fcntl(context->cmd_fd, F_GETFD));
	answer("flags of async_fd", "%#x", fcntl(context->async_fd, F_GETFD));
	CALL("O_NONBLOCK", fcntl(context->async_fd, F_SETFL, O_NONBLOCK));
	CALL("get_async_event", ibv_get_async_event(context, &event));
	CALL("close_device with objects", ibv_close_device(context));
}

void observe_device(void)
{
	show_device();
	show_port();
	query_ports();
	try_the_rest();
}
