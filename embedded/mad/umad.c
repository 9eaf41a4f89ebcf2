// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>
#include <rdma/ib_user_mad.h>

#include "rmpp.h"
#include "transaction.h"
#include "umad.h"
#include "worker.h"

/* Of a file, as in Linux. */
#define AGENTS	    32
#define MOST_UNREAD 200000

#define FLOW_LABEL_MASK 0xfffff

/* What a read() gives. */
struct packet {
	STAILQ_ENTRY(packet) link;
	size_t size;
	u8 bytes[];
};

struct umad_agent {
	struct mad_client client;
	struct umad_file *file;
	u32 id;
};

struct umad_send {
	struct mad_transaction transaction;
	struct umad_file *file;
	struct ib_user_mad_hdr header;
	struct ib_mad message[];
};

struct umad_file {
	struct ib_device *device;
	u32 port;
	/* Only the longer header has a P_Key index. The first agent settles it.
	 */
	size_t header_size;
	bool has_had_agent;
	struct umad_agent *agents[AGENTS];
	STAILQ_HEAD(, packet) packets;
	unsigned int unread;
	void (*set_readable)(void *cookie, bool readable);
	void *cookie;
};

static void queue_packet(struct umad_file *file,
			 const struct ib_user_mad_hdr *header,
			 const void *message, size_t size)
{
	struct packet *packet;

	if (file->unread == MOST_UNREAD)
		return;
	packet =
		kmalloc(sizeof(*packet) + file->header_size + size, GFP_KERNEL);
	if (!packet)
		return;
	packet->size = file->header_size + size;
	memcpy(mempcpy(packet->bytes, header, file->header_size), message,
	       size);
	STAILQ_INSERT_TAIL(&file->packets, packet, link);
	if (!file->unread++)
		file->set_readable(file->cookie, true);
}

static void drop_packet(struct umad_file *file)
{
	struct packet *first = STAILQ_FIRST(&file->packets);

	STAILQ_REMOVE_HEAD(&file->packets, link);
	file->unread--;
	kfree(first);
}

static void deliver(struct mad_client *client, const struct mad_address *from,
		    const void *message, size_t size)
{
	struct umad_agent *agent =
		container_of(client, struct umad_agent, client);
	const struct ib_global_route *route = &from->ah.grh;
	struct ib_user_mad_hdr header = {
		.id = agent->id,
		.length = agent->file->header_size + size,
		.qpn = cpu_to_be32(from->qpn),
		.lid = cpu_to_be16(from->ah.ib.dlid),
		.sl = from->ah.sl,
		.path_bits = from->ah.ib.src_path_bits,
		.grh_present = !!(from->ah.ah_flags & IB_AH_GRH),
		.gid_index = route->sgid_index,
		.hop_limit = route->hop_limit,
		.traffic_class = route->traffic_class,
		.flow_label = cpu_to_be32(route->flow_label),
		.pkey_index = from->pkey_index,
	};

	memcpy(header.gid, &route->dgid, sizeof(header.gid));
	queue_packet(agent->file, &header, message, size);
}

static int read_locked(struct umad_file *file, size_t room,
		       int (*copy_out)(void *to, const void *bytes,
				       size_t size),
		       void *to)
{
	const size_t one_segment = file->header_size + sizeof(struct ib_mad);
	const struct packet *packet = STAILQ_FIRST(&file->packets);
	int err;

	if (room < file->header_size)
		return -EINVAL;
	if (!packet)
		return -EAGAIN;
	if (room < min(packet->size, one_segment))
		return -EINVAL;
	if (room < packet->size)
		return copy_out(to, packet->bytes, one_segment) ?: -ENOSPC;
	err = copy_out(to, packet->bytes, packet->size);
	if (!err)
		drop_packet(file);
	return err;
}

int umad_read(struct umad_file *file, size_t room,
	      int (*copy_out)(void *to, const void *bytes, size_t size),
	      void *to)
{
	int err;

	mad_lock();
	err = read_locked(file, room, copy_out, to);
	file->set_readable(file->cookie, file->unread);
	mad_unlock();
	return err;
}

/* A send that gets no answer comes back, cut off after the MAD's header. */
static void send_done(struct mad_transaction *transaction, bool timed_out)
{
	struct umad_send *send =
		container_of(transaction, struct umad_send, transaction);

	send->header.status = ETIMEDOUT;
	if (timed_out)
		queue_packet(send->file, &send->header, send->message,
			     sizeof(struct ib_mad_hdr));
	kfree(send);
}

static struct mad_address address_of(const struct mad_agent *agent,
				     const struct ib_user_mad_hdr *header)
{
	struct mad_address to = {
		.device = agent->device,
		.ah = { .type = RDMA_AH_ATTR_TYPE_ROCE,
			.port_num = agent->port,
			.sl = header->sl },
		.subnet = agent->subnet,
		.qpn = be32_to_cpu(header->qpn),
		.pkey_index = header->pkey_index,
	};

	if (!rdma_protocol_roce(agent->device, agent->port)) {
		to.ah.type = RDMA_AH_ATTR_TYPE_IB;
		to.ah.ib = (struct ib_ah_attr){ be16_to_cpu(header->lid),
						header->path_bits };
	}
	if (!header->grh_present)
		return to;
	to.ah.ah_flags = IB_AH_GRH;
	to.ah.grh = (struct ib_global_route){
		.sgid_index = header->gid_index,
		.flow_label = be32_to_cpu(header->flow_label) & FLOW_LABEL_MASK,
		.hop_limit = header->hop_limit,
		.traffic_class = header->traffic_class,
	};
	memcpy(&to.ah.grh.dgid, header->gid, sizeof(header->gid));
	return to;
}

static struct umad_agent *find_agent(const struct umad_file *file, u32 id)
{
	return id < AGENTS ? file->agents[id] : NULL;
}

static int write_locked(struct umad_file *file, const void *bytes, size_t size)
{
	struct ib_user_mad_hdr header = {};
	struct umad_agent *agent;
	struct umad_send *send;
	int err;

	if (size < file->header_size + RMPP_HEADERS)
		return -EINVAL;
	memcpy(&header, bytes, file->header_size);
	size -= file->header_size;
	agent = find_agent(file, header.id);
	if (!agent)
		return -EINVAL;
	if (size > RMPP_LONGEST)
		return -ENOMEM;
	send = kzalloc(sizeof(*send) + max(size, sizeof(struct ib_mad)),
		       GFP_KERNEL);
	if (!send)
		return -ENOMEM;
	send->file = file;
	send->header = header;
	send->transaction = (struct mad_transaction){
		.to = address_of(&agent->client.agent, &header),
		.message =
			memcpy(send->message, bytes + file->header_size, size),
		.size = size,
		.timeout_ms = header.timeout_ms,
		.retries = header.retries,
		.done = send_done,
	};
	err = mad_transaction_start(&agent->client, &send->transaction);
	if (err)
		kfree(send);
	return err;
}

int umad_write(struct umad_file *file, const void *bytes, size_t size)
{
	int err;

	mad_lock();
	err = write_locked(file, bytes, size);
	mad_unlock();
	return err;
}

static int add_agent(struct umad_file *file,
		     struct ib_user_mad_reg_req2 *request)
{
	struct umad_agent *agent;
	u32 id = 0;
	int err;

	if (request->qpn > 1)
		return -EINVAL;
	/* The caller learns which there are. */
	if (request->flags & ~IB_USER_MAD_REG_FLAGS_CAP) {
		request->flags = IB_USER_MAD_REG_FLAGS_CAP;
		return -EINVAL;
	}
	while (find_agent(file, id))
		id++;
	agent = id < AGENTS ? kmalloc(sizeof(*agent), GFP_KERNEL) : NULL;
	if (!agent)
		return -ENOMEM;
	*agent = (struct umad_agent){ .file = file, .id = id };
	agent->client = (struct mad_client){
		.agent = { .device = file->device,
			   .port = file->port,
			   .subnet = !request->qpn,
			   .mgmt_class = request->mgmt_class,
			   .class_version = request->mgmt_class_version,
			   .oui = request->oui,
			   .methods = { request->method_mask[0],
					request->method_mask[1] } },
		.rmpp_version = request->rmpp_version,
		.takes_segments = request->flags & IB_USER_MAD_USER_RMPP,
		.deliver = deliver,
	};
	err = mad_client_start(&agent->client);
	if (err) {
		kfree(agent);
		return err;
	}
	file->agents[id] = agent;
	file->has_had_agent = true;
	request->id = id;
	return 0;
}

static int register_agent(struct umad_file *file,
			  struct ib_user_mad_reg_req *old)
{
	struct ib_user_mad_reg_req2 request = {
		.id = old->id,
		.qpn = old->qpn,
		.mgmt_class = old->mgmt_class,
		.mgmt_class_version = old->mgmt_class_version,
		.oui = old->oui[0] << 16 | old->oui[1] << 8 | old->oui[2],
		.rmpp_version = old->rmpp_version,
	};
	int err;

	memcpy(request.method_mask, old->method_mask, sizeof(old->method_mask));
	err = add_agent(file, &request);
	old->id = request.id;
	return err;
}

static int register_agent2(struct umad_file *file,
			   struct ib_user_mad_reg_req2 *request)
{
	const bool is_first = !file->has_had_agent;
	int err = add_agent(file, request);

	if (!err && is_first)
		file->header_size = sizeof(struct ib_user_mad_hdr);
	return err;
}

static int unregister_agent(struct umad_file *file, u32 id)
{
	struct umad_agent *agent = find_agent(file, id);

	if (!agent)
		return -EINVAL;
	mad_client_stop(&agent->client);
	file->agents[id] = NULL;
	kfree(agent);
	return 0;
}

static int ioctl_locked(struct umad_file *file, unsigned int command,
			void *argument)
{
	switch (command) {
	case IB_USER_MAD_REGISTER_AGENT:
		return register_agent(file, argument);
	case IB_USER_MAD_REGISTER_AGENT2:
		return register_agent2(file, argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return unregister_agent(file, *(u32 *)argument);
	case IB_USER_MAD_ENABLE_PKEY:
		if (file->has_had_agent)
			return -EINVAL;
		file->header_size = sizeof(struct ib_user_mad_hdr);
		return 0;
	default:
		return -ENOTTY;
	}
}

int umad_ioctl(struct umad_file *file, unsigned int command, void *argument)
{
	int err;

	mad_lock();
	err = ioctl_locked(file, command, argument);
	mad_unlock();
	return err;
}

struct umad_file *umad_open(struct ib_device *device, u32 port,
			    void (*set_readable)(void *cookie, bool readable),
			    void *cookie)
{
	struct umad_file *file = kmalloc(sizeof(*file), GFP_KERNEL);

	if (!file)
		return NULL;
	*file = (struct umad_file){
		.device = device,
		.port = port,
		.header_size = sizeof(struct ib_user_mad_hdr_old),
		.set_readable = set_readable,
		.cookie = cookie,
	};
	STAILQ_INIT(&file->packets);
	return file;
}

void umad_close(struct umad_file *file)
{
	mad_lock();
	for (u32 id = 0; id < AGENTS; id++)
		unregister_agent(file, id);
	mad_unlock();
	while (file->unread)
		drop_packet(file);
	kfree(file);
}
