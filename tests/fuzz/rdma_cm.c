// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What librdmacm writes to its channels. No address is ever put to a network.
 */
#include <netinet/in.h>
#include <stdlib.h>

#include <linux/jiffies.h>

#include "cm/ucma/internal.h"
#include "mad/worker.h"
#include "requests.h"

#define RESPONSE_ROOM 1024
#define PORT	      7471
#define OWN_ADDRESS   0xc0000201 /* 192.0.2.1, which is kept for examples */
#define GROUP_ADDRESS 0xe0000101

/* The request follows, and then the option. */
struct cm_step {
	u8 file, other_file; /* the second may be none */
	u8 option_size;
};

static struct ucma_file *files[FILES];
static unsigned long now;

typeof(read_jiffies) __wrap_read_jiffies;
typeof(netns_route) __wrap_netns_route;

unsigned long __wrap_read_jiffies(void)
{
	return now;
}

/* One interface and its /24, whatever the machine has. */
int __wrap_netns_route(const struct netns *netns, const struct in6_addr *source,
		       const struct in6_addr *destination, unsigned int scope,
		       struct netns_route *route)
{
	const struct netns_address *own = netns->addresses;

	*route = (struct netns_route){ .source = own->ip,
				       .next_hop = *destination,
				       .ifindex = own->ifindex };
	return memcmp(destination, &own->ip, sizeof(own->ip) - 1) ?
		       -ENETUNREACH :
		       0;
}

void rdma_cm_set_up(struct ib_device *device)
{
	static struct netns_address own = { .ifindex = 1 };
	const struct in6_addr ips[] = { ip_from_ipv4(htonl(OWN_ADDRESS)),
					ip_from_ipv4(htonl(INADDR_LOOPBACK)),
					in6addr_loopback };
	struct ib_gid_attr gids[ARRAY_SIZE(ips)] = {};

	own.ip = ips[0];
	netns_own.addresses = &own;
	netns_own.address_count = 1;
	for (size_t i = 0; i < ARRAY_SIZE(ips); i++)
		memcpy(&gids[i].gid, &ips[i], sizeof(ips[i]));
	if (rdma_protocol_roce(device, 1))
		embedded_set_addresses(device, gids, ARRAY_SIZE(gids));
}

static void set_readable(void *cookie, bool readable)
{
}

void rdma_cm_begin(void)
{
	for (int i = 0; i < FILES; i++)
		files[i] = ucma_open(&netns_own, set_readable, NULL);
}

void rdma_cm_end(void)
{
	for (int i = 0; i < FILES; i++)
		ucma_close(files[i]);
	/* The CM goes on with a connection's end after its id has gone. */
	while (rdma_cm_time_out((struct bytes){}))
		continue;
}

bool rdma_cm_step(struct bytes bytes)
{
	struct ucma_call call = { .response = calloc(1, RESPONSE_ROOM),
				  .response_size = RESPONSE_ROOM };
	struct bytes option;
	struct cm_step step;
	int err;

	TAKE(&bytes, step);
	option.size = min_t(size_t, step.option_size, bytes.size);
	bytes.size -= option.size;
	option.at = bytes.at + bytes.size;
	call.request = exact_copy(bytes, 0);
	call.request_size = bytes.size;
	call.option = exact_copy(option, 0);
	call.option_size = option.size;
	call.other = step.other_file < FILES ? files[step.other_file] : NULL;

	err = ucma_write(files[step.file % FILES], &call);
	assert_in_range(-err, 0, EHWPOISON);
	assert_in_range(call.response_size, 0, RESPONSE_ROOM);
	free((void *)call.request);
	free((void *)call.option);
	free(call.response);
	return !err;
}

bool rdma_cm_time_out(struct bytes bytes)
{
	if (timers_next_deadline() == NO_DEADLINE)
		return false;
	mad_lock();
	now = timers_next_deadline();
	mad_unlock();
	return true;
}

/* The server's ids are on the first file, and the client's on the second. */
enum {
	CLIENT,
	LISTENER,
	ACCEPTED,
};

static void seed_request(struct cm_step step, u32 command, const void *request,
			 size_t size)
{
	const struct rdma_ucm_cmd_hdr header = { command, size, RESPONSE_ROOM };

	SEED_STEP(RDMA_CM, step);
	seed_more(&header, sizeof(header));
	seed_more(request, size);
}

#define SEED_AS(step, NAME, name, ...)                         \
	seed_request(step, RDMA_USER_CM_CMD_##NAME,            \
		     &(struct rdma_ucm_##name){ __VA_ARGS__ }, \
		     sizeof(struct rdma_ucm_##name))
#define ON_FILE_OF(id) ((struct cm_step){ .file = (id) == CLIENT })
#define SEED(of, NAME, name, ...) \
	SEED_AS(ON_FILE_OF(of), NAME, name, .id = (of), ##__VA_ARGS__)

static void seed_event(u32 id)
{
	SEED_AS(ON_FILE_OF(id), GET_EVENT, get_event, 0);
}

static void seed_option(u32 level, u32 name, const void *value, u8 size)
{
	SEED_AS(((struct cm_step){ 1, 0, size }), SET_OPTION, set_option,
		.optval = 1, .id = CLIENT, .level = level, .optname = name,
		.optlen = size);
	seed_more(value, size);
}

static union address ip4(u32 host)
{
	return (union address){ .ip4 = { .sin_family = AF_INET,
					 .sin_port = htons(PORT),
					 .sin_addr.s_addr = htonl(host) } };
}

static struct __kernel_sockaddr_storage stored(union address address)
{
	struct __kernel_sockaddr_storage storage = {};

	return *(typeof(storage) *)memcpy(&storage, &address, sizeof(address));
}

static void seed_ids(enum rdma_ucm_port_space space)
{
	seed_begin(0);
	for (u32 id = CLIENT; id <= LISTENER; id++)
		SEED_AS(ON_FILE_OF(id), CREATE_ID, create_id, .uid = id + 1,
			.ps = space, .qp_type = IB_QPT_RC);
}

static void seed_address(union address address)
{
	SEED(CLIENT, RESOLVE_ADDR, resolve_addr, .timeout_ms = 1000,
	     .dst_size = address_size(address.family),
	     .dst_addr = stored(address));
}

/* Up to the listener's event for the request. */
static void seed_call(enum rdma_ucm_port_space space, union address address)
{
	seed_ids(space);
	SEED(LISTENER, BIND, bind, .addr_size = address_size(address.family),
	     .addr = stored(address));
	SEED(LISTENER, LISTEN, listen, .backlog = 1);
	seed_address(address);
	SEED(CLIENT, RESOLVE_ROUTE, resolve_route, .timeout_ms = 1000);
	SEED(CLIENT, CONNECT, connect,
	     .conn_param = {
		     .qp_num = 0x48, .private_data_len = 8, .valid = 1 });
	seed_event(LISTENER);
}

static void seed_accept(void)
{
	SEED(ACCEPTED, ACCEPT, accept, .uid = ACCEPTED + 1,
	     .conn_param = {
		     .qp_num = 0x49, .private_data_len = 8, .valid = 1 });
}

static void seed_connection(enum rdma_ucm_port_space space,
			    union address address)
{
	seed_call(space, address);
	SEED(ACCEPTED, INIT_QP_ATTR, init_qp_attr, .qp_state = IB_QPS_RTR);
	seed_accept();
	SEED(CLIENT, INIT_QP_ATTR, init_qp_attr, .qp_state = IB_QPS_RTS);
	SEED(CLIENT, ACCEPT, accept);
	SEED(ACCEPTED, QUERY_ROUTE, query);
	SEED(CLIENT, QUERY, query, .option = RDMA_USER_CM_QUERY_PATH);
	SEED(CLIENT, DISCONNECT, disconnect);
	SEED(ACCEPTED, DISCONNECT, disconnect);
	SEED_STEP(TIME_OUT, (u8){ 0 });
	SEED(ACCEPTED, DESTROY_ID, destroy_id);
}

static void seed_options(void)
{
	const struct path_record record =
		path_between(first_endpoint(), first_endpoint());
	struct ib_path_rec_data path = { .flags = USABLE_PATH };
	struct rdma_ucm_resolve_ip resolve = { .id = CLIENT };
	const union address address = ip4(OWN_ADDRESS);

	memcpy(path.path_rec, &record, sizeof(record));
	memcpy(&resolve.dst_addr, &address, sizeof(address.ip4));
	seed_ids(RDMA_PS_TCP);
	seed_option(RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){ 1 },
		    sizeof(int));
	seed_option(RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &(u8){ 14 }, 1);
	SEED(LISTENER, BIND_IP, bind_ip, .addr.sin6_family = AF_INET6);
	seed_request(ON_FILE_OF(CLIENT), RDMA_USER_CM_CMD_RESOLVE_IP, &resolve,
		     sizeof(resolve));
	seed_option(RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path, sizeof(path));
	SEED(CLIENT, CONNECT, connect, .conn_param.valid = 1);
	SEED_AS(((struct cm_step){ .other_file = 1 }), MIGRATE_ID, migrate_id,
		.id = CLIENT);
}

static void seed_multicast(void)
{
	seed_ids(RDMA_PS_UDP);
	seed_address(ip4(OWN_ADDRESS));
	SEED(CLIENT, JOIN_MCAST, join_mcast,
	     .addr_size = sizeof(struct sockaddr_in),
	     .addr = stored(ip4(GROUP_ADDRESS)));
	SEED(CLIENT, JOIN_IP_MCAST, join_ip_mcast, .addr.sin6_family = AF_INET6,
	     .addr.sin6_addr.s6_addr = { 0xff, 0x0e, [15] = 1 });
	seed_event(CLIENT);
	SEED(CLIENT, LEAVE_MCAST, destroy_id);
}

static void seed_recent_commands(void)
{
	const struct ucma_write_cm_event event = { .id = CLIENT,
						   .event = UCMA_EVENT_USER };
	const struct ucma_resolve_ib_service service = { .id = CLIENT };

	seed_ids(RDMA_PS_IB);
	seed_request(ON_FILE_OF(CLIENT), UCMA_CMD_WRITE_CM_EVENT, &event,
		     sizeof(event));
	seed_event(CLIENT);
	if (first_endpoint()->ethernet)
		return;
	SEED(CLIENT, BIND, bind, .addr_size = sizeof(struct sockaddr_in),
	     .addr = stored(ip4(OWN_ADDRESS)));
	seed_request(ON_FILE_OF(CLIENT), UCMA_CMD_RESOLVE_IB_SERVICE, &service,
		     sizeof(service));
}

void rdma_cm_add_seeds(void)
{
	const union address ip6 = { .ip6 = { .sin6_family = AF_INET6,
					     .sin6_port = htons(PORT),
					     .sin6_addr = in6addr_loopback } };
	const union address gid = {
		.ib = { .family = AF_IB,
			.pkey = cpu_to_be16(DEFAULT_PKEY),
			.gid = first_endpoint()->gid,
			.service = cpu_to_be64(RDMA_PS_IB << SERVICE_PORT_BITS |
					       PORT),
			.service_mask = cpu_to_be64(~0ULL) },
	};

	seed_connection(RDMA_PS_TCP, ip4(INADDR_LOOPBACK));
	seed_connection(RDMA_PS_TCP, ip6);
	seed_connection(RDMA_PS_IB, gid);
	seed_call(RDMA_PS_TCP, ip4(OWN_ADDRESS));
	SEED(ACCEPTED, REJECT, reject, .private_data_len = 8);
	seed_call(RDMA_PS_TCP, ip4(OWN_ADDRESS));
	seed_accept();
	SEED(ACCEPTED, NOTIFY, notify, .event = IB_EVENT_COMM_EST);
	seed_call(RDMA_PS_UDP, ip4(OWN_ADDRESS));
	seed_accept();
	seed_ids(RDMA_PS_TCP);
	seed_address(ip4(OWN_ADDRESS + 1));
	SEED_STEP(TIME_OUT, (u8){ 0 });
	seed_options();
	seed_multicast();
	seed_recent_commands();
}
