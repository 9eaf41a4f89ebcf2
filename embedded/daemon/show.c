// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The answer to `mfhca show`: the cards' resource dump, with rdma_cm's ids and
 * what only the resource registry knows of added, and its processes named.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "card/diag/resource_dump.h"
#include "cm/ucma/ucma.h"
#include "embedded.h"
#include "internal.h"
#include "restrack.h"

#define COMM_SIZE   16
#define QP_KEY_SIZE 48

/* A name may hold any bytes, and must be harmless in a terminal. */
static json_t *read_name(pid_t pid)
{
	char path[sizeof("/proc//comm") + 10], text[4 * COMM_SIZE], *end = text;
	unsigned char comm[COMM_SIZE];
	ssize_t size;
	int fd;

	sprintf(path, "/proc/%d/comm", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return json_null();
	size = read(fd, comm, sizeof(comm));
	close(fd);
	/* The last byte is the kernel's newline. */
	for (ssize_t i = 0; i < size - 1; i++) {
		bool plain = comm[i] >= ' ' && comm[i] <= '~' &&
			     comm[i] != '\\';

		end += sprintf(end, plain ? "%c" : "\\x%02x", comm[i]);
	}
	return json_stringn(text, end - text);
}

/* Client 0 is the driver. A pid of another namespace names a stranger here. */
static int name_owner(json_t *owner, const struct bus_header *header)
{
	json_int_t client =
		json_integer_value(json_object_get(owner, "client"));
	const struct bus_identity *identity =
		&header->processes[client % BUS_SPACES].identity;
	pid_t pid = client ? READ_ONCE(identity->pid) : 0;
	struct stat own;
	bool visible = pid && !stat("/proc/self/ns/pid", &own) &&
		       own.st_ino == identity->pid_namespace;

	if (json_object_set_new(owner, "pid",
				pid ? json_integer(pid) : json_null()))
		return -1;
	return json_object_set_new(owner, "name",
				   visible ? read_name(pid) : json_null());
}

struct additions {
	json_t *owners;
	unsigned int card; /* whose objects are being added */
	json_t *active_qps; /* those that the cards have, by card and number */
	bool failed;
};

/* Gives an owner the lists that the cards know nothing of. */
static int add_lists(json_t *owner)
{
	return json_object_update_new(owner,
				      json_pack("{s:[], s:[], s:[]}",
						"contexts", "pds", "cm_ids"));
}

/* A process may have these and nothing on a card. */
static json_t *owner_of(json_t *owners, unsigned int client)
{
	json_t *owner;
	size_t i;

	json_array_foreach(owners, i, owner)
		if (json_integer_value(json_object_get(owner, "client")) ==
		    client)
			return owner;
	owner = json_pack("{s:i, s:[], s:[], s:[], s:[]}", "client", client,
			  "qps", "cqs", "srqs", "mrs");
	return json_array_append_new(owners, owner) || add_lists(owner) ? NULL :
									  owner;
}

static void add_row(struct additions *more, unsigned int client,
		    const char *list, json_t *row)
{
	more->failed |= json_array_append_new(
		json_object_get(owner_of(more->owners, client), list), row);
}

static json_t *unless_zero(unsigned int number)
{
	return number ? json_integer(number) : json_null();
}

static void add_id(const struct ucma_id_view *id, void *cookie)
{
	add_row(cookie, id->client, "cm_ids",
		json_pack(
			"{s:I, s:s, s:s, s:s?, s:s?, s:s?, s:o, s:o, s:o, s:i}",
			"id", (json_int_t)id->number, "port_space",
			id->port_space_name, "state", id->state_name, "local",
			id->source_text, "peer", id->destination_text, "device",
			id->device ? id->device->name : NULL, "port",
			unless_zero(id->port), "qpn", unless_zero(id->qpn),
			"peer_qpn", unless_zero(id->peer_qpn), "events",
			id->events_waiting));
}

static json_int_t number_of(const struct restrack_entry *entry)
{
	return entry ? restrack_number(entry) : 0;
}

static void add_context(const struct restrack_entry *entry, void *cookie)
{
	struct additions *more = cookie;

	add_row(more, entry->owner.client, "contexts",
		json_pack("{s:I, s:i, s:s}", "ctxn", number_of(entry), "card",
			  more->card, "device", entry->device->name));
}

static void add_pd(const struct restrack_entry *entry, void *cookie)
{
	struct additions *more = cookie;
	struct ib_pd *pd = entry->object;

	add_row(more, entry->owner.client, "pds",
		json_pack("{s:I, s:i, s:o, s:i}", "pd", number_of(entry),
			  "card", more->card, "context",
			  unless_zero(number_of(entry->context)), "users",
			  atomic_read(&pd->usecnt)));
}

static const char *qp_key(char key[QP_KEY_SIZE], json_int_t card,
			  json_int_t qpn)
{
	snprintf(key, QP_KEY_SIZE, "%lld %lld", card, qpn);
	return key;
}

/* A card hears of a QP only when that leaves RESET. */
static void add_reset_qp(const struct restrack_entry *entry, void *cookie)
{
	static const char *const types[] = {
		[IB_QPT_RC] = "RC",
		[IB_QPT_UC] = "UC",
		[IB_QPT_UD] = "UD",
		[IB_QPT_XRC_INI] = "XRC",
	};
	struct additions *more = cookie;
	const struct ib_qp *qp = entry->object;
	char key[QP_KEY_SIZE];

	if (entry->kernel_name ||
	    json_object_get(more->active_qps,
			    qp_key(key, more->card, qp->qp_num)))
		return;
	add_row(more, entry->owner.client, "qps",
		json_pack(
			"{s:i, s:i, s:s, s:s, s:i, s:i, s:o, s:o, s:n, s:n, s:n, s:n, s:i, s:n, s:n, s:n, s:n, s:i, s:i, s:i, s:i}",
			"qpn", qp->qp_num, "card", more->card, "type",
			types[qp->qp_type], "state", "RESET", "pd",
			embedded_pdn(qp->pd), "send_cq",
			embedded_cqn(qp->send_cq), "receive_cq",
			qp->recv_cq ? json_integer(embedded_cqn(qp->recv_cq)) :
				      json_null(),
			"srq",
			qp->srq ? json_integer(embedded_srqn(qp->srq)) :
				  json_null(),
			"port", "peer_lid", "peer_gid", "peer_qpn", "sends", 0,
			"send_slots", "receives", "receive_slots", "last_error",
			"sent_bytes", 0, "sent_packets", 0, "received_bytes", 0,
			"received_packets", 0));
}

static void note_active_qps(struct additions *more, const json_t *owner)
{
	char key[QP_KEY_SIZE];
	json_t *qp;
	size_t i;

	json_array_foreach(json_object_get(owner, "qps"), i, qp)
		more->failed |= json_object_set(
			more->active_qps,
			qp_key(key,
			       json_integer_value(json_object_get(qp, "card")),
			       json_integer_value(json_object_get(qp, "qpn"))),
			qp);
}

static int add_resources(json_t *owners, struct ib_device *const *devices)
{
	struct additions more = { owners, .active_qps = json_object() };
	json_t *owner;
	size_t i;

	json_array_foreach(owners, i, owner) {
		more.failed |= add_lists(owner);
		note_active_qps(&more, owner);
	}
	for (; more.card < CARD_MAX_CARDS && devices[more.card]; more.card++) {
		const struct ib_device *device = devices[more.card];

		restrack_for_each(device, RESTRACK_CTX, add_context, &more);
		restrack_for_each(device, RESTRACK_PD, add_pd, &more);
		restrack_for_each(device, RESTRACK_QP, add_reset_qp, &more);
	}
	ucma_for_each_id(add_id, &more);
	json_decref(more.active_qps);
	return more.failed ? -ENOMEM : 0;
}

static int write_out(const json_t *dump)
{
	/* As a whole: the library would write each word by itself. */
	char *text = json_dumps(dump, JSON_COMPACT);
	int fd = text ? memfd_create("mfhca-show", MFD_CLOEXEC) : -1;
	int err = fd < 0 || dprintf(fd, "%s", text) < 0 ||
				  lseek(fd, 0, SEEK_SET) ?
			  -errno :
			  0;

	free(text);
	if (err && fd >= 0)
		close(fd);
	return err ?: fd;
}

int show_answer(struct card_switch *sw, const struct bus_header *header,
		struct ib_device *const *devices)
{
	json_t *dump = card_switch_resource_dump(sw), *owner;
	int result = dump ? 0 : -ENOMEM;
	size_t i;

	if (dump && header)
		result =
			add_resources(json_object_get(dump, "owners"), devices);
	json_array_foreach(json_object_get(dump, "owners"), i, owner)
		if (header && name_owner(owner, header))
			result = -ENOMEM;
	result = result ?: write_out(dump);
	json_decref(dump);
	return result;
}
