// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The answer to `mfhca show`: the cards' resource dump, with rdma_cm's ids
 * added and its processes named.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "card/diag/resource_dump.h"
#include "cm/ucma/ucma.h"
#include "internal.h"

#define COMM_SIZE 16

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

struct id_list {
	json_t *owners;
	bool failed;
};

/* A process may have ids and nothing on a card. */
static json_t *owner_of(json_t *owners, unsigned int client)
{
	json_t *owner;
	size_t i;

	json_array_foreach(owners, i, owner)
		if (json_integer_value(json_object_get(owner, "client")) ==
		    client)
			return owner;
	owner = json_pack("{s:i, s:[], s:[], s:[], s:[], s:[]}", "client",
			  client, "qps", "cqs", "srqs", "mrs", "cm_ids");
	return json_array_append_new(owners, owner) ? NULL : owner;
}

static json_t *unless_zero(unsigned int number)
{
	return number ? json_integer(number) : json_null();
}

static void add_id(const struct ucma_id_view *id, void *cookie)
{
	struct id_list *list = cookie;

	list->failed |= json_array_append_new(
		json_object_get(owner_of(list->owners, id->client), "cm_ids"),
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

static int add_ids(json_t *owners)
{
	struct id_list list = { .owners = owners };
	json_t *owner;
	size_t i;

	json_array_foreach(owners, i, owner)
		list.failed |=
			json_object_set_new(owner, "cm_ids", json_array());
	ucma_for_each_id(add_id, &list);
	return list.failed ? -ENOMEM : 0;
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

int show_answer(struct card_switch *sw, const struct bus_header *header)
{
	json_t *dump = card_switch_resource_dump(sw), *owner;
	int result = dump ? 0 : -ENOMEM;
	size_t i;

	if (dump && header)
		result = add_ids(json_object_get(dump, "owners"));
	json_array_foreach(json_object_get(dump, "owners"), i, owner)
		if (header && name_owner(owner, header))
			result = -ENOMEM;
	result = result ?: write_out(dump);
	json_decref(dump);
	return result;
}
