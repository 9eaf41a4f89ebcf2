// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* mfhca serve: sockets for the cards, and the arguments that QEMU needs. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mfhca/hw/regs.h>

#include "card/card.h"
#include "vfio/server.h"
#include "cli.h"
#include "daemon/capture.h"

/* QEMU gives the card up for good after this long without a reply. */
#define QEMU_TIMEOUT_MS 60000

/* The guests wait while a control request is under way. */
#define CONTROL_TIMEOUT_US 200000

struct sockets {
	unsigned int count;
	int fds[CARD_MAX_CARDS];
	struct sockaddr_un addresses[CARD_MAX_CARDS];
};

/* The lock lasts as long as the process, and shows that no socket is stale. */
static int claim_directory(const char *given, char *directory)
{
	const char *fault = NULL;
	int fd = -1;

	if ((!mkdir(given, 0700) || errno == EEXIST) &&
	    realpath(given, directory))
		fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0) {
		complain("cannot serve in %s: %s", given, strerror(errno));
		return -1;
	}
	if (flock(fd, LOCK_EX | LOCK_NB))
		fault = "another server is using it";
	for (const char *c = directory; !fault && *c; c++)
		if (strchr("'\"\\", *c) || (unsigned char)*c < ' ')
			fault = "QEMU's arguments cannot quote its name";
	if (fault)
		complain("cannot serve in %s: %s", given, fault);
	return fault ? -1 : fd;
}

static bool add_socket(struct sockets *sockets, const char *directory)
{
	struct sockaddr_un *address = &sockets->addresses[sockets->count];
	struct stat old;
	int fd;

	address->sun_family = AF_UNIX;
	if (snprintf(address->sun_path, sizeof(address->sun_path),
		     "%s/card%u.sock", directory,
		     sockets->count) >= (int)sizeof(address->sun_path)) {
		complain(
			"cannot serve in %s: its name is too long for a socket",
			directory);
		return false;
	}
	if (!lstat(address->sun_path, &old) && S_ISSOCK(old.st_mode))
		unlink(address->sun_path);

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)address, sizeof(*address)) ||
	    listen(fd, 1)) {
		complain("cannot listen on %s: %s", address->sun_path,
			 strerror(errno));
		return false;
	}
	sockets->fds[sockets->count++] = fd;
	return true;
}

/* Another card's message could overtake a Tavor's posted receive doorbell. */
static void print_arguments(const struct sockets *sockets,
			    const __u16 *pci_devices)
{
	printf("# For each guest, which must share its memory:\n"
	       "-machine q35,memory-backend=ram -object memory-backend-memfd,id=ram,size=2G,share=on\n"
	       "# For each card that it is to have:\n");
	for (unsigned int i = 0; i < sockets->count; i++)
		printf("-device '{\"driver\":\"vfio-user-pci\",\"socket\":{\"type\":\"unix\",\"path\":\"%s\"},\"x-msg-timeout\":%d%s}'\n",
		       sockets->addresses[i].sun_path, QEMU_TIMEOUT_MS,
		       pci_devices[i] == MFHCA_PCI_TAVOR ?
			       ",\"x-no-posted-writes\":true" :
			       "");
	fflush(stdout);
}

/* Each connection carries one request. */
static void answer_control(struct card_switch *sw, int listener)
{
	const struct timeval timeout = { .tv_usec = CONTROL_TIMEOUT_US };
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct message_fds reply = {};
	struct message message;
	int error;

	if (socket < 0)
		return;
	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	error = protocol_receive(socket, &message, NULL);
	if (error)
		message = (struct message){};
	else if (message.type == REQUEST_SHOW)
		error = reply.fds[0] = show_answer(sw, NULL, NULL);
	else
		error = control_answer(sw, &message);
	reply.count = message.type == REQUEST_SHOW && error >= 0;
	message.error = reply.count ? 0 : -error;
	protocol_send(socket, &message, &reply);
	if (reply.count)
		close(reply.fds[0]);
	close(socket);
}

static void end_capture(void)
{
	capture_end(0);
}

static bool listen_for_control(struct vfio_server_config *config, int directory)
{
	struct stat old;

	if (!fstatat(directory, PROTOCOL_SOCKET, &old, AT_SYMLINK_NOFOLLOW) &&
	    S_ISSOCK(old.st_mode))
		unlinkat(directory, PROTOCOL_SOCKET, 0);
	config->control = answer_control;
	config->control_fd = protocol_listen(directory);
	if (config->control_fd < 0)
		complain("cannot listen for 'mfhca fault' and its kin: %s",
			 strerror(-config->control_fd));
	return config->control_fd >= 0;
}

static int serve(struct vfio_server_config *config, const char *directory,
		 int directory_fd)
{
	struct sockets sockets = {};
	long result = 0;
	bool ready;

	/* Whoever can connect can reach the other guests' cards. */
	umask(077);
	do
		ready = add_socket(&sockets, directory);
	while (ready && sockets.count < config->cards);
	ready = ready && listen_for_control(config, directory_fd);
	if (ready) {
		print_arguments(&sockets, config->pci_devices);
		config->listeners = sockets.fds;
		result = vfio_serve(config);
		config->listeners = NULL;
		unlinkat(directory_fd, PROTOCOL_SOCKET, 0);
	}
	while (sockets.count)
		unlink(sockets.addresses[--sockets.count].sun_path);

	if (result < 0)
		complain("cannot serve: %s", strerror(-result));
	else if (result)
		complain("the guests broke the cards' rules %ld times", result);
	if (!ready || result < 0)
		return EXIT_TROUBLE;
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_serve(const struct options *options, char **operands)
{
	struct fabric_options cards = options->daemon.options;
	struct vfio_server_config config = {};
	char directory[PATH_MAX];
	int directory_fd;

	if (!*operands || operands[1])
		give_up("serve needs one directory, for the cards' sockets");
	for (unsigned int i = 0; i < options->rule_count; i++)
		check_rule_for_guests(&options->rules[i]);
	directory_fd = claim_directory(*operands, directory);
	if (directory_fd < 0)
		return EXIT_TROUBLE;
	options_fill_defaults(&cards);
	for (unsigned int i = 0; i < CARD_MAX_CARDS; i++) {
		config.pci_devices[i] = cards.pci_devices[i];
		config.variants[i] = options->variants[i];
	}
	config.cards = cards.cards;
	config.ports = cards.ports;
	config.strict = options->daemon.strict;
	config.log = options->log ? open_log(options->log) : STDERR_FILENO;
	config.debug_flags = options->debug_flags;
	config.rule_count = options->rule_count;
	config.rules = options->rules;
	config.start_capture = capture_for_server;
	config.capture_fd = capture_open(options->capture);
	config.end_capture = end_capture;

	if (options->command_log) {
		config.command_log = fopen(options->command_log, "we");
		if (!config.command_log)
			give_up("cannot write %s: %s", options->command_log,
				strerror(errno));
	}
	config.stop_fd = take_ending_signals();
	if (config.stop_fd < 0)
		give_up("cannot wait for signals: %s", strerror(errno));
	return serve(&config, directory, directory_fd);
}
