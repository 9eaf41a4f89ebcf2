// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The daemon's life: start, main loop and end. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cm/ucma/ucma.h"
#include "capture.h"
#include "internal.h"
#include "mad/mad.h"
#include "mad/worker.h"
#include "rdma/event_file.h"
#include "rdma/live_file.h"

/* Long enough for a script's next command to find the daemon still there. */
#define LINGER_MS 1000
/* After a signal, clients that are on their way out get this long. */
#define FAREWELL_MS 2000

/* In place of an errno, for a failure that has had its line. */
#define ALREADY_TOLD (-ECANCELED)

static struct daemon this;
static bool signalled;
/* Closed when no descriptor is left, so that a client can be turned away. */
static int spare_fd;
/* Of the fabric's directory. The socket in it keeps the number from reuse. */
static struct stat own_directory;

/* With no descriptor to take it, a connection would wait, and we would spin. */
static void connection_waits(struct watch *watch, uint32_t events)
{
	int socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);

	if (socket >= 0) {
		client_accept(&this, socket);
	} else if (errno == EMFILE || errno == ENFILE) {
		close(spare_fd);
		socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
		if (socket >= 0)
			client_turn_away(socket, EMFILE);
		spare_fd = eventfd(0, EFD_CLOEXEC);
	}
}

/*
 * The door is a socket over which processes hand in new connections. Only those
 * that have joined the fabric hold it, so their user is not checked again.
 */
static void member_knocks(struct watch *watch, uint32_t events)
{
	int socket;

	close(spare_fd);
	socket = protocol_admit(watch->fd);
	spare_fd = eventfd(0, EFD_CLOEXEC);
	if (socket >= 0)
		client_admit(&this, socket);
	if (spare_fd < 0)
		spare_fd = eventfd(0, EFD_CLOEXEC);
}

static void signal_arrived(struct watch *watch, uint32_t events)
{
	watch_remove(watch);
	signalled = true;
}

static struct watch listener = { .ready = connection_waits };
static struct watch door = { .ready = member_knocks };
static struct watch signals = { .ready = signal_arrived };

/* Before any thread starts, so that all have the signals blocked. */
static int prepare_process(void)
{
	int ends[2], err;

	/* Each client needs a few, on top of what it has itself. */
	raise_descriptor_limit();
	/* The runtime directory keeps strangers out, but not a member. */
	umask(022);

	signals.fd = take_ending_signals();
	spare_fd = eventfd(0, EFD_CLOEXEC);
	if (signals.fd < 0 || spare_fd < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	door.fd = ends[0];
	this.door = ends[1];
	err = live_files_start();
	err = err ?: watch_init();
	err = err ?: watch_add(&signals, EPOLLIN);
	err = err ?: watch_add(&door, EPOLLIN);
	err = err ?: hosts_open();
	return err ?: users_start();
}

static void follow_port(struct ib_device *device, u32 port, bool tables)
{
	sysfs_update_port(device, port, tables);
	ucma_follow_hosts();
}

static int start_management(void)
{
	const unsigned int cards = this.config->options.cards;
	int err = mad_start(this.devices, cards);

	if (err)
		return err;
	err = ucma_start(this.devices, cards);
	if (err)
		goto err_stop_mad;
	mad_follow_ports(follow_port);
	err = mad_start_worker();
	if (err)
		goto err_stop_ucma;
	err = hosts_start(&this);
	if (!err)
		return 0;

	mad_stop_worker();
err_stop_ucma:
	ucma_stop();
err_stop_mad:
	mad_stop();
	return err;
}

static void stop_management(void)
{
	hosts_stop();
	mad_stop_worker();
	ucma_stop();
	mad_stop();
}

/* The socket comes last: it says that all is ready. */
static int open_for_clients(int directory)
{
	int err = start_management();

	if (err)
		return err;
	event_file_count_rewrites(&fabric_header(this.fabric)->event_rewrites);
	listener.fd = protocol_listen(directory);
	err = listener.fd < 0 ? listener.fd : watch_add(&listener, EPOLLIN);
	if (err)
		stop_management();
	return err;
}

/* A fabric that only lingers lets go of the UDP port when it ends. */
static int start_wire(void)
{
	const int patience_ms = this.config->background ? 2 * LINGER_MS : 0;

	return netdev_start(&this, patience_ms) ? 0 : ALREADY_TOLD;
}

static void stop_wire(void)
{
	mad_lock();
	netdev_stop();
	mad_unlock();
}

/* The caller has locked the runtime directory. */
static int start(const struct fabric_place *place)
{
	struct fabric_config config = {
		.cards = this.config->options.cards,
		.ports = this.config->options.ports,
		.ethernet = this.config->options.link == LINK_ETHERNET,
		.is_wired = this.config->options.netdev[0],
		.strict = this.config->strict,
		.log = run_write_line,
		.open_share = share_open,
		.accessible = address_space_accessible,
		.write_back = backing_write_back,
	};
	int directory, err;

	if (config.is_wired && !netdev_choose(this.config->options.netdev))
		return ALREADY_TOLD;
	memcpy(config.pci_devices, this.config->options.pci_devices,
	       sizeof(config.pci_devices));
	this.fabric = fabric_create(&config);
	if (!this.fabric)
		return -errno;
	/* A daemon that was killed has left its files. */
	place_clear(place);
	directory = mkdir(place->directory, 0755) ?
			    -1 :
			    open(place->directory,
				 O_PATH | O_DIRECTORY | O_CLOEXEC);
	err = directory < 0 || fstat(directory, &own_directory) ?
		      -errno :
		      devices_add(&this, directory);
	if (!err && config.is_wired)
		err = start_wire();
	if (!err)
		err = open_for_clients(directory);
	this.directory = directory;
	if (err) {
		place_clear(place);
		netdev_stop();
		devices_remove(&this);
	}
	return err;
}

static void serve(void)
{
	bool idle_too_long = false;

	while (!signalled && !idle_too_long) {
		int timeout = users_want_prompt_exit() ? 0 : LINGER_MS;

		if (users_exist() || !this.config->background)
			timeout = -1;
		idle_too_long = !watch_wait(timeout);
	}
}

/* If the directory was removed, another daemon may have made it again. */
static bool owns(const struct fabric_place *place)
{
	struct stat status;

	return !lstat(place->directory, &status) &&
	       status.st_dev == own_directory.st_dev &&
	       status.st_ino == own_directory.st_ino;
}

static int finish(const struct fabric_place *place)
{
	int lock;

	/* The next fabric may be waiting for the UDP port, with the lock. */
	if (!users_exist())
		stop_wire();
	lock = place_lock(place);
	if (owns(place))
		place_clear(place);
	watch_remove(&listener);
	close(listener.fd);
	close(lock);

	while (users_exist() && watch_wait(FAREWELL_MS))
		;
	if (users_exist()) {
		complain("fabric '%s' ends under its clients", place->name);
		/* Their threads are still running. */
		_exit(EXIT_FAILURE);
	}
	/* Lets the event files that have been closed free themselves. */
	while (watch_wait(0))
		;
	/* Fault rules are for programs' commands, not for those that follow. */
	card_switch_clear_rules(fabric_switch(this.fabric), 0, 0);
	stop_wire();
	stop_management();
	capture_end(0);
	netns_stop();
	return devices_remove(&this) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Returns -EADDRINUSE if the fabric has a daemon already. */
static int start_once(const struct fabric_place *place)
{
	int lock = place_lock(place);
	int other, err;

	if (lock < 0)
		return -errno;
	other = protocol_connect(place->directory);
	if (other >= 0)
		close(other);
	err = other >= 0 ? -EADDRINUSE : start(place);
	close(lock);
	return err;
}

static const char *explain(int err)
{
	if (err == -EADDRINUSE)
		return "it is running already";
	if (err == -EPROTONOSUPPORT)
		return this.config->options.netdev[0] ?
			       "--netdev needs every card to be a connectx, as no other chip has Ethernet" :
			       "--link ethernet needs every card to be a connectx";
	if (err == -EFBIG || (err == -ENOMEM && !this.fabric))
		return "its shared memory needs 16 GiB of address space and of file size; see ulimit -v and -f";
	return strerror(-err);
}

int daemon_run(const struct fabric_place *place,
	       const struct daemon_config *config)
{
	int parent = config->background ? detach(config->capture) : 0;
	int err = parent < 0 ? parent : prepare_process();
	int status = EXIT_SUCCESS;

	this.config = config;
	if (!err)
		err = start_once(place);
	/* Of several that start at once, one wins and the rest succeed. */
	if (err && !(err == -EADDRINUSE && config->background)) {
		if (err != ALREADY_TOLD)
			complain("cannot start fabric '%s' in %s: %s",
				 place->name, place->runtime, explain(err));
		status = EXIT_TROUBLE;
	}
	if (!err)
		capture_for_server(fabric_switch(this.fabric), config->capture);
	if (parent > 0)
		tell_parent(parent, status);
	if (err)
		return status;
	serve();
	return finish(place);
}
