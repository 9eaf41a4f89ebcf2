// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Connections. Each has a thread, as a system call would, since a command may
 * wait for a stopped peer. They hold no state, so a program may close one.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture.h"
#include "cm/ucma/ucma.h"
#include "internal.h"
#include "wire/wire.h"

struct client {
	struct daemon *daemon;
	int socket;
};

static int reply_with_copy(struct request *request, int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return reply_with_fd(request, copy < 0 ? -errno : copy);
}

static int join(struct daemon *daemon, struct request *request)
{
	return reply_with_copy(request, fabric_memory_fd(daemon->fabric)) ?:
		       reply_with_fd(request, process_join(daemon->fabric, request)) ?:
		       reply_with_copy(request, daemon->door);
}

static int open_node(struct daemon *daemon, struct request *request)
{
	const u64 node = request->message.value;
	struct host *host;
	int fd;

	if (node > NODE_LAST ||
	    (node < NODE_CM && node >= daemon->config->options.cards))
		return -ENOENT;
	host = host_enter(request);
	if (!host)
		return -ENOMEM;
	if (node >= NODE_UMAD)
		fd = umad_file_open(daemon, node, host);
	else if (node == NODE_CM)
		fd = cm_file_open(host);
	else
		fd = device_file_open(daemon, node, host);
	if (fd < 0)
		host_leave(host);
	return fd;
}

static int count_accessible(struct message *message)
{
	const s64 count = message->size == sizeof(message->access) ?
				  address_space_accessible(&message->access) :
				  -EINVAL;

	message->size = 0;
	message->value = count;
	return min_t(s64, count, 0);
}

static int answer_member(struct daemon *daemon, struct request *request)
{
	struct message *message = &request->message;

	switch (message->type) {
	case REQUEST_MEMORY_FILE:
		return reply_with_fd(request,
				     fabric_open_memory(daemon->fabric,
							message->value));
	case REQUEST_SHARE:
		message->size = sizeof(message->extent);
		return reply_with_fd(request, share_open(NULL, message->value,
							 &message->extent));
	case REQUEST_ACCESSIBLE:
		return count_accessible(message);
	case REQUEST_WRITE_BACK:
		return backing_write_back(message->value);
	case REQUEST_SOCKET:
		return reply_with_fd(request, wire_lend(message->value));
	case REQUEST_LOG:
		if (!message->size || message->size > sizeof(message->line))
			return -EINVAL;
		message->line[message->size - 1] = '\0';
		run_write_line(NULL, message->value, message->line);
		message->size = 0;
		return 0;
	case REQUEST_DIRECTORY:
		return reply_with_copy(request, daemon->directory);
	case REQUEST_PINS:
		return pin_give_chunk(request->process, &message->value);
	case REQUEST_LISTEN:
		run_listen(request);
		return 0;
	case REQUEST_TRACK:
		return leaks_track(daemon, request);
	case REQUEST_OPEN:
		return reply_with_fd(request, open_node(daemon, request));
	default:
		return open_file_serve(request);
	}
}

/* A process that joined a daemon which has died gets nothing from the next. */
static int answer_process(struct daemon *daemon, struct request *request)
{
	int err;

	request->process = process_find(request->message.token);
	if (!request->process)
		return -EIO;
	card_caller = (struct card_caller){ fabric_switch(daemon->fabric),
					    request->process->space };
	current->capabilities = request->message.extras.capabilities;
	err = answer_member(daemon, request);
	card_caller = (struct card_caller){};
	process_put(request->process);
	return err;
}

static int add_rule(struct daemon *daemon, struct request *request)
{
	const struct card_rule *rule = request->message.rules;
	int err = control_answer(fabric_switch(daemon->fabric),
				 &request->message);

	if (err)
		return err;
	run_watch_rules(rule->run, &request->given);
	ucma_follow_rule(rule->id);
	return 0;
}

static int answer(struct daemon *daemon, struct request *request)
{
	struct message *message = &request->message;

	switch (message->type) {
	case REQUEST_LEASE:
		return lease_answer(daemon, request);
	case REQUEST_NETNS:
		return run_enter_host(request);
	case REQUEST_TRAFFIC:
		message->traffic = fabric_traffic(daemon->fabric);
		message->size = sizeof(message->traffic);
		return 0;
	case REQUEST_CAPTURE:
		if (request->given.count != 2 || !message->value)
			return -EINVAL;
		request->given.count = 0;
		capture_start(fabric_switch(daemon->fabric), message->value,
			      request->given.fds[0], request->given.fds[1]);
		return 0;
	case REQUEST_END_CAPTURE:
		capture_end(message->value);
		return 0;
	case REQUEST_NETLINK:
		return 0;
	case REQUEST_JOIN:
		return join(daemon, request);
	case REQUEST_SHRINK:
		share_shrink(daemon->fabric, message->extras.named_device,
			     message->extras.named_inode, message->value,
			     pin_wait_for_sharers);
		return 0;
	case REQUEST_SHOW:
		return reply_with_fd(request,
				     show_answer(fabric_switch(daemon->fabric),
						 fabric_header(daemon->fabric),
						 daemon->devices));
	case REQUEST_PLUG:
		devices_find(daemon, &message->cable);
		return control_answer(fabric_switch(daemon->fabric), message);
	case REQUEST_HOTPLUG:
		return hotplug_answer(daemon, message);
	case REQUEST_ADD_RULE:
		return add_rule(daemon, request);
	case REQUEST_LIST_RULES:
	case REQUEST_CLEAR_RULES:
		return control_answer(fabric_switch(daemon->fabric), message);
	default:
		return answer_process(daemon, request);
	}
}

static void close_all(struct message_fds *fds)
{
	while (fds->count)
		close(fds->fds[--fds->count]);
}

static bool is_too_many(const struct message_fds *fds)
{
	return fds->count && descriptors_are_short(fds->fds[0]);
}

/* Closing a reply's descriptor unsent also ends the object that it stands for.
 */
static int answer_within_limit(struct daemon *daemon, struct request *request)
{
	int err = is_too_many(&request->given) ? -EMFILE :
						 answer(daemon, request);

	return !err && is_too_many(&request->reply) ? -EMFILE : err;
}

static void *serve(void *argument)
{
	struct client *client = argument;
	struct request request = {};
	struct message *message = &request.message;
	int err;

	while (!(err = protocol_receive(client->socket, message,
					&request.given)) ||
	       err == -EPROTO || err == -EMFILE) {
		if (err)
			*message = (struct message){};
		message->error =
			-(err ?: answer_within_limit(client->daemon, &request));
		close_all(&request.given);
		protocol_send(client->socket, message,
			      message->error ? NULL : &request.reply);
		close_all(&request.reply);
		if (message->type == REQUEST_NETLINK && !message->error) {
			netlink_serve(client->daemon, client->socket,
				      message->value);
			break;
		}
	}
	close(client->socket);
	free(client);
	users_add(-1);
	return NULL;
}

void client_turn_away(int socket, int error)
{
	protocol_send(socket, &(struct message){ .error = error }, NULL);
	close(socket);
}

static int start_serving(struct daemon *daemon, int socket)
{
	struct client *client = malloc(sizeof(*client));
	int err;

	if (!client)
		return -ENOMEM;
	*client = (struct client){ daemon, socket };
	users_add(1);
	err = thread_start_detached(serve, client);
	if (err) {
		users_add(-1);
		free(client);
	}
	return err;
}

void client_admit(struct daemon *daemon, int socket)
{
	int err = descriptors_are_short(socket) ? -EMFILE :
						  start_serving(daemon, socket);

	if (err)
		client_turn_away(socket, -err);
}

void client_accept(struct daemon *daemon, int socket)
{
	int err = protocol_check_peer(socket);

	if (err)
		client_turn_away(socket, -err);
	else
		client_admit(daemon, socket);
}
