// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Connections. Each has a thread, as a system call would, since a command may
 * wait for a stopped peer. The main thread watches for the client's end: its
 * own thread may be waiting for a lock that the client died with.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

struct client {
	struct daemon *daemon;
	LIST_ENTRY(client) link;
	pid_t pid;
	struct watch socket;
	unsigned int references;
	/* A pidfd: a program may close the lease that it has inherited. */
	struct watch leaseholder;
	struct process *process;
	bool leased;
	bool gone;
};

/* Guards the list, and each client's references and what follows them. */
static pthread_mutex_t clients_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, client) clients;

static void put(struct client *client)
{
	bool last;

	pthread_mutex_lock(&clients_mutex);
	last = !--client->references;
	if (last)
		LIST_REMOVE(client, link);
	pthread_mutex_unlock(&clients_mutex);
	if (!last)
		return;
	if (client->process) {
		atomic_set(&client->process->ended, true);
		process_put(client->process);
	}
	if (client->leaseholder.fd >= 0)
		close(client->leaseholder.fd);
	close(client->socket.fd);
	free(client);
	daemon_count_user(-1);
}

static void socket_closed(struct watch *watch, uint32_t events)
{
	struct client *client = container_of(watch, struct client, socket);

	pthread_mutex_lock(&clients_mutex);
	client->gone = true;
	pthread_mutex_unlock(&clients_mutex);
	if (client->process)
		fabric_process_ended(client->daemon->fabric,
				     client->process->space);
	watch_remove(watch);
	put(client);
}

static void leaseholder_ended(struct watch *watch, uint32_t events)
{
	watch_remove(watch);
	put(container_of(watch, struct client, leaseholder));
}

/* Asks the kernel, as the main thread may not have heard of an exit yet. */
static bool is_alive(const struct client *client)
{
	struct pollfd socket = { .fd = client->socket.fd };
	struct pollfd process = { .fd = client->leaseholder.fd,
				  .events = POLLIN };

	return !poll(&socket, 1, 0) ||
	       (process.fd >= 0 && !poll(&process, 1, 0));
}

static bool is_alone(const struct client *self)
{
	const struct client *client;

	LIST_FOREACH(client, &clients, link)
		if (client != self && (client->leased || client->process) &&
		    is_alive(client))
			return false;
	return true;
}

static bool options_conflict(const struct fabric_options *asked,
			     const struct fabric_options *running)
{
	return (asked->pci_device &&
		asked->pci_device != running->pci_device) ||
	       (asked->cards && asked->cards != running->cards) ||
	       (asked->name[0] &&
		strncmp(asked->name, running->name, sizeof(asked->name)));
}

/*
 * A fabric that only lingers must not decide what the next run gets, so it
 * makes way. One that is in use is joined, unless an option says otherwise.
 */
static int lease(struct client *client, struct message *message)
{
	const struct daemon_config *config = client->daemon->config;
	struct fabric_options asked = message->options, wanted = asked;

	if (message->size != sizeof(asked) || client->leased)
		return -EINVAL;
	message->options = config->options;
	options_fill_defaults(&wanted);
	if (config->background && options_conflict(&wanted, &config->options) &&
	    is_alone(client)) {
		daemon_leave_when_idle();
		return -EAGAIN;
	}
	if (options_conflict(&asked, &config->options))
		return -EEXIST;

	client->leased = true;
	client->leaseholder.fd = syscall(SYS_pidfd_open, client->pid, 0);
	if (client->leaseholder.fd >= 0 &&
	    !watch_add(&client->leaseholder, EPOLLIN))
		client->references++;
	return 0;
}

static int add_fd(struct message_fds *fds, int fd)
{
	if (fd < 0)
		return fd;
	fds->fds[fds->count++] = fd;
	return 0;
}

static int duplicate(int fd)
{
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

static int join(struct client *client, struct message *message,
		struct message_fds *fds)
{
	struct fabric *fabric = client->daemon->fabric;
	int err;

	if (client->process || client->gone)
		return -EINVAL;
	err = add_fd(fds, duplicate(fabric_memory_fd(fabric))) ?:
		      add_fd(fds, duplicate(fabric_wake_fd(fabric)));
	if (err)
		return err;
	client->process = process_create(fabric, client->pid, message->value);
	if (!client->process)
		return -ENOMEM;
	message->value = client->process->space;
	return 0;
}

static int answer(struct client *client, struct message *message,
		  struct message_fds *fds)
{
	int err;

	if (message->type == REQUEST_LEASE || message->type == REQUEST_JOIN) {
		pthread_mutex_lock(&clients_mutex);
		err = message->type == REQUEST_LEASE ?
			      lease(client, message) :
			      join(client, message, fds);
		pthread_mutex_unlock(&clients_mutex);
		return err;
	}
	if (!client->process)
		return -EINVAL;
	if (message->type == REQUEST_OPEN)
		return add_fd(fds,
			      device_file_open(client->daemon, message->value));
	return device_file_serve(client->process, message, fds);
}

static void *serve(void *argument)
{
	struct client *client = argument;
	struct message message;
	int err;

	while (!(err = protocol_receive(client->socket.fd, &message, NULL)) ||
	       err == -EPROTO) {
		struct message_fds fds = {};

		if (err)
			message = (struct message){};
		message.error = -(err ?: answer(client, &message, &fds));
		protocol_send(client->socket.fd, &message,
			      message.error ? NULL : &fds);
		while (fds.count)
			close(fds.fds[--fds.count]);
	}
	put(client);
	return NULL;
}

void client_accept(struct daemon *daemon, int socket)
{
	struct client *client = malloc(sizeof(*client));
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (!client ||
	    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    peer.uid != geteuid())
		goto err_refuse;
	*client = (struct client){
		.daemon = daemon,
		.references = 2, /* the watch's and the thread's */
		.pid = peer.pid,
		.socket = { socket, socket_closed },
		.leaseholder = { -1, leaseholder_ended },
	};
	if (watch_add(&client->socket, 0))
		goto err_refuse;

	daemon_count_user(1);
	pthread_mutex_lock(&clients_mutex);
	LIST_INSERT_HEAD(&clients, client, link);
	pthread_mutex_unlock(&clients_mutex);
	if (daemon_start_thread(serve, client)) {
		shutdown(socket, SHUT_RDWR);
		put(client);
	}
	return;

err_refuse:
	free(client);
	close(socket);
}
