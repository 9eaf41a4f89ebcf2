// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The server's loop. One thread serves all guests, so none of their memory can
 * be unmapped under a copy; in return nothing in it may wait for a guest.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "card/variant.h"
#include "device.h"

#define BYTES_PER_TURN (64 << 20)
/* What a message takes from a turn's bytes, beside its length. */
#define MESSAGE_COST 4096

/* For the signal handler. */
static struct device *all_devices;

void device_log(const struct device *device, const char *format, ...)
{
	char line[300];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fprintf(stderr, "mfhca: card %u: %s\n", device->index, line);
}

static void report(struct card_host *host, const char *message)
{
	fprintf(stderr, "mfhca: %s\n", message);
}

static void log_line(struct card_host *host, __u32 client, const char *line)
{
	dprintf(to_device(host)->config->log, "mfhca: %s\n", line);
}

/* One guest's traffic must not keep the server from the others. */
static bool admit(struct card_host *host, struct card *card, __u32 qpn,
		  __u64 length)
{
	struct device *device = to_device(host);

	if (device->budget <= 0) {
		card_schedule_sends(card, qpn);
		return false;
	}
	device->budget -= MESSAGE_COST + length;
	return true;
}

static void wake(struct card_host *host)
{
	to_device(host)->service_due = true;
}

static void log_command(struct card_host *host,
			const struct card_command *command, const __u8 *mailbox,
			size_t size)
{
	const struct device *device = to_device(host);
	FILE *log = device->config->command_log;

	fprintf(log,
		"card=%u op=0x%03x opmod=%u inmod=0x%x in=0x%llx status=0x%x box=",
		device->index, command->opcode, command->op_modifier,
		command->in_modifier, command->in_param, command->status);
	for (size_t i = 0; i < size; i++)
		fprintf(log, "%02x", mailbox[i]);
	fputc('\n', log);
	fflush(log);
}

/* A client has shrunk the file behind a range, and has lost its card's use. */
static void survive_bus_error(int number, siginfo_t *info, void *context)
{
	for (unsigned int i = 0; i < all_devices->config->cards; i++)
		if (dma_blank(&all_devices[i].dma, info->si_addr))
			return;
	signal(number, SIG_DFL);
}

static void init_device(struct device *device,
			const struct vfio_server_config *config,
			unsigned int index)
{
	device->host = (struct card_host){
		.id = 1,
		.excuses = CARD_LINUX_HABIT | CARD_LATE_DOORBELL |
			   CARD_WQE_IN_FLUX,
		.hides_receives = true,
		.hides_clients = true,
		.reach = dma_reach,
		.transfer = dma_transfer,
		.admit = admit,
		.wake = wake,
		.log = log_line,
		.report = report,
		.interrupt = interrupt_raise,
		.log_command = config->command_log ? log_command : NULL,
	};
	device->config = config;
	device->index = index;
	device->dma.most_ranges = DMA_RANGES / config->cards;
	device->socket = -1;
	device->intx_fd = -1;
	memset(device->vector_fds, -1, sizeof(device->vector_fds));
}

static void disconnect(struct device *device)
{
	struct card_audit audit = card_audit(device->card);

	device_log(device, "guest left with %lu pages mapped and %lu objects",
		   audit.mapped_pages, audit.objects);
	pci_reset(device);
	interrupt_disconnect(device);
	dma_clear(&device->dma);
	keeper_take_over(device);
	device->negotiated = false;
	device->warned_of_private_memory = false;
}

static void accept_guest(struct device *device, int listener)
{
	int socket =
		accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	int error;

	if (socket < 0)
		return;
	if (device->socket >= 0) {
		device_log(device, "refused a second guest");
		close(socket);
		return;
	}
	error = keeper_start(device, socket);
	if (error) {
		device_log(device, "cannot take a guest: %s", strerror(error));
		close(socket);
		return;
	}
	device->socket = socket;
}

/* Returns when the cards are next due. */
static __u64 service(struct card_switch *sw, struct device *devices,
		     unsigned int count, __u64 due)
{
	bool needed = card_now() >= due;

	for (unsigned int i = 0; i < count; i++) {
		needed |= devices[i].service_due;
		devices[i].service_due = false;
	}
	if (!needed)
		return due;
	due = card_switch_service(sw);
	for (unsigned int i = 0; i < count; i++)
		if (devices[i].service_due)
			due = 0;
	return due;
}

static int run(const struct vfio_server_config *config, struct card_switch *sw,
	       struct device *devices)
{
	struct pollfd fds[2 + 2 * CARD_MAX_CARDS] = {
		{ .fd = config->stop_fd, .events = POLLIN },
		{ .fd = config->control_fd, .events = POLLIN },
	};
	struct pollfd *guests = fds + 2, *listeners = guests + config->cards;
	__u64 due = CARD_NEVER;

	while (!fds[0].revents) {
		for (unsigned int i = 0; i < config->cards; i++) {
			devices[i].budget = BYTES_PER_TURN;
			guests[i] = (struct pollfd){ .fd = devices[i].socket,
						     .events = POLLIN };
			listeners[i] =
				(struct pollfd){ .fd = config->listeners[i],
						 .events = POLLIN };
		}
		if (card_poll(fds, 2 + 2 * config->cards, due) < 0 &&
		    errno != EINTR)
			return -errno;

		for (unsigned int i = 0; i < config->cards; i++) {
			if (guests[i].revents && !connection_read(&devices[i]))
				disconnect(&devices[i]);
			/* A guest that has hung up may still have messages. */
			if (listeners[i].revents &&
			    (devices[i].socket < 0 ||
			     !(guests[i].revents & POLLHUP)))
				accept_guest(&devices[i], listeners[i].fd);
		}
		if (fds[1].revents)
			config->control(sw, config->control_fd);
		due = service(sw, devices, config->cards, due);
	}
	return 0;
}

/* Of the first @own rules, which are those that the server was started with. */
static void report_idle_rules(struct card_switch *sw, unsigned int own)
{
	struct card_rule rules[CARD_RULES];
	const unsigned int count = card_switch_list_rules(sw, rules);
	char line[CARD_LINE_SIZE];

	for (unsigned int i = 0; i < count; i++) {
		if (rules[i].fired || rules[i].id > own)
			continue;
		card_rule_format_idle(&rules[i], line);
		card_log(card_switch_card(sw, 0), 0, CARD_EXPLAIN, "%s", line);
	}
}

static long serve_cards(const struct vfio_server_config *config, void *memory,
			struct device *devices)
{
	struct card_switch *sw;
	long violations = 0;
	int error;

	for (unsigned int i = 0; i < config->cards; i++)
		init_device(&devices[i], config, i);
	sw = card_switch_create(memory, &devices[0].host, config->pci_devices,
				config->cards, config->ports, config->strict);
	if (!sw)
		return -errno;
	for (unsigned int i = 0; i < config->cards; i++) {
		devices[i].card = card_switch_card(sw, i);
		card_set_host(devices[i].card, &devices[i].host);
		card_set_variants(devices[i].card, config->variants[i]);
		pci_reset(&devices[i]);
	}

	card_switch_set_client(sw, 0, config->debug_flags, 0);
	for (unsigned int i = 0; i < config->rule_count; i++) {
		struct card_rule rule = config->rules[i];

		card_switch_add_rule(sw, &rule);
	}

	if (config->start_capture)
		config->start_capture(sw, config->capture_fd);
	all_devices = devices;
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = survive_bus_error,
				       .sa_flags = SA_SIGINFO },
		  NULL);
	error = run(config, sw, devices);
	signal(SIGBUS, SIG_DFL);
	all_devices = NULL;
	report_idle_rules(sw, config->rule_count);
	if (config->end_capture)
		config->end_capture();
	for (unsigned int i = 0; i < config->cards; i++) {
		if (devices[i].socket >= 0)
			disconnect(&devices[i]);
		violations += card_audit(devices[i].card).violations;
	}
	card_switch_leave(sw);
	return error ?: violations;
}

long vfio_serve(const struct vfio_server_config *config)
{
	size_t size = card_switch_size(config->pci_devices, config->cards);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct device *devices;
	long result;

	if (memory == MAP_FAILED)
		return -errno;
	madvise(memory, size, MADV_DONTFORK);
	devices = calloc(config->cards, sizeof(*devices));
	result = devices ? serve_cards(config, memory, devices) : -ENOMEM;
	free(devices);
	munmap(memory, size);
	return result;
}
