// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The machine under embedded mode's driver: the cards' BARs and interrupts, the
 * service thread, and the processes on the bus.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <mfhca/hw/regs.h>

#include "arena.h"
#include "bus.h"
#include "copiers.h"
#include "fabric.h"

/* What the service thread may copy in one turn, between looks for events. */
#define BYTES_PER_TURN (1 << 20)
/* What a message takes from a turn's bytes, beside its length. */
#define MESSAGE_COST 4096

/* The bytes that are left of this turn; NULL outside the service thread. */
static __thread __u64 *turn_budget;

struct interrupt_line {
	pthread_mutex_t mutex; /* held while the handler runs */
	_Atomic unsigned int pending; /* a bit for each vector */
	fabric_interrupt_fn *handler;
	void *argument;
};

struct fabric {
	struct bus bus; /* first, for the host's callbacks */
	struct bus_ops bus_ops;
	struct arena arena;
	struct card_switch *sw;
	int memory_fd;
	unsigned int cards;
	bool is_wired;
	struct interrupt_line lines[CARD_MAX_CARDS];
	pthread_t thread;
	atomic_bool stopping;
	struct copiers copiers;

	pthread_mutex_t spaces_mutex;
	unsigned int last_space;
	struct space {
		bool taken;
		int memory_file; /* or a negative errno */
	} spaces[BUS_SPACES];
};

static struct fabric *to_fabric(struct card_host *host)
{
	return (struct fabric *)host;
}

void *fabric_alloc(struct fabric *fabric, size_t size)
{
	return arena_alloc(&fabric->arena, size);
}

void fabric_free(struct fabric *fabric, void *memory, size_t size)
{
	arena_free(&fabric->arena, memory, size);
}

__u64 fabric_bus_address(const struct fabric *fabric, const void *memory)
{
	return (const char *)memory - fabric->arena.base;
}

size_t fabric_bytes_in_use(const struct fabric *fabric)
{
	return fabric->arena.in_use;
}

static void *host_alloc(struct card_host *host, size_t size)
{
	return fabric_alloc(to_fabric(host), size);
}

static void host_free(struct card_host *host, void *memory, size_t size)
{
	fabric_free(to_fabric(host), memory, size);
}

static bool host_admit(struct card_host *host, struct card *card, __u32 qpn,
		       __u64 length)
{
	if (!turn_budget)
		return true;
	if (MESSAGE_COST + length > *turn_budget)
		return !copiers_run_sends(&to_fabric(host)->copiers, card, qpn);
	*turn_budget -= MESSAGE_COST + length;
	return true;
}

static void host_interrupt(struct card_host *host, unsigned int card,
			   unsigned int vector)
{
	/* This machine has no wire for INTx. */
	if (vector != CARD_INTX)
		atomic_fetch_or(&to_fabric(host)->lines[card].pending,
				1U << vector);
}

/* If the handler is running elsewhere, that thread takes these vectors too. */
static void deliver(struct interrupt_line *line)
{
	while (line->pending && !pthread_mutex_trylock(&line->mutex)) {
		for (unsigned int due = atomic_exchange(&line->pending, 0);
		     due && line->handler; due &= due - 1)
			line->handler(line->argument, __builtin_ctz(due));
		pthread_mutex_unlock(&line->mutex);
	}
}

void fabric_set_interrupt(struct fabric *fabric, unsigned int card,
			  fabric_interrupt_fn *handler, void *argument)
{
	struct interrupt_line *line = &fabric->lines[card];

	pthread_mutex_lock(&line->mutex);
	line->handler = handler;
	line->argument = argument;
	pthread_mutex_unlock(&line->mutex);
	fabric->bus.host.wake(&fabric->bus.host);
}

static void *serve(void *argument)
{
	struct fabric *fabric = argument;

	bus_start_firmware(&fabric->bus);
	while (!fabric->stopping) {
		__u64 budget = BYTES_PER_TURN, due;

		turn_budget = &budget;
		due = card_switch_service(fabric->sw);
		turn_budget = NULL;
		for (unsigned int i = 0; i < fabric->cards; i++)
			deliver(&fabric->lines[i]);
		bus_await_wake(&fabric->bus, due);
	}
	return NULL;
}

bool fabric_is_wired(const struct fabric *fabric)
{
	return fabric->is_wired;
}

struct card_switch *fabric_switch(const struct fabric *fabric)
{
	return fabric->sw;
}

static struct card *card_of(const struct fabric *fabric, unsigned int card)
{
	return card_switch_card(fabric->sw, card);
}

const struct card_model *fabric_model(const struct fabric *fabric,
				      unsigned int card)
{
	return card_model(card_of(fabric, card));
}

__u64 fabric_bar_size(const struct fabric *fabric, unsigned int card,
		      unsigned int bar)
{
	return card_bar_size(card_of(fabric, card), bar);
}

/* Tavor's BAR4 is plain memory. */
static void *memory_of(const struct fabric *fabric, unsigned int card)
{
	return card_memory(card_of(fabric, card));
}

__u32 fabric_read32(struct fabric *fabric, unsigned int card, unsigned int bar,
		    __u64 offset)
{
	if (bar == MFHCA_BAR_MEMORY)
		return mfhca_from_be32(
			*(__be32 *)(memory_of(fabric, card) + offset));
	return bar == MFHCA_BAR_REGS ?
		       card_read(card_of(fabric, card), offset) :
		       0;
}

/* The writer may hold a lock that the handler takes. */
static void deliver_later(struct fabric *fabric, unsigned int card)
{
	if (fabric->lines[card].pending)
		fabric->bus.host.wake(&fabric->bus.host);
}

void fabric_write32(struct fabric *fabric, unsigned int card, unsigned int bar,
		    __u64 offset, __u32 value)
{
	if (bar == MFHCA_BAR_REGS)
		card_write(card_of(fabric, card), offset, value);
	else if (bar == MFHCA_BAR_UAR)
		card_write_uar32(card_of(fabric, card), offset, value);
	else if (bar == MFHCA_BAR_MEMORY)
		*(__be32 *)(memory_of(fabric, card) + offset) =
			mfhca_to_be32(value);

	/* Interrupting at once spares a command a switch of threads. */
	if (bar == MFHCA_BAR_REGS &&
	    offset == MFHCA_REG_HCR + sizeof(struct mfhca_hcr) - sizeof(__be32))
		deliver(&fabric->lines[card]);
	else
		deliver_later(fabric, card);
}

void fabric_write64(struct fabric *fabric, unsigned int card, unsigned int bar,
		    __u64 offset, __u64 value)
{
	if (bar == MFHCA_BAR_UAR)
		card_write_uar64(card_of(fabric, card), offset, value);
	else if (bar == MFHCA_BAR_MEMORY)
		*(__be64 *)(memory_of(fabric, card) + offset) =
			mfhca_to_be64(value);
	deliver_later(fabric, card);
}

struct card_totals fabric_traffic(struct fabric *fabric)
{
	return card_switch_traffic(fabric->sw);
}

struct fabric_audit fabric_audit(struct fabric *fabric, unsigned int card)
{
	struct card_audit audit = card_audit(card_of(fabric, card));

	return (struct fabric_audit){ audit.violations, audit.mapped_pages,
				      audit.objects };
}

int fabric_memory_fd(const struct fabric *fabric)
{
	return fabric->memory_fd;
}

int fabric_open_memory(struct fabric *fabric, unsigned int space)
{
	int fd = -ESRCH;

	pthread_mutex_lock(&fabric->spaces_mutex);
	if (space < BUS_SPACES && fabric->spaces[space].taken)
		fd = fabric->spaces[space].memory_file;
	if (fd >= 0) {
		fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		fd = fd < 0 ? -errno : fd;
	}
	pthread_mutex_unlock(&fabric->spaces_mutex);
	return fd;
}

static int open_memory(struct bus *bus, unsigned int space)
{
	return fabric_open_memory(to_fabric(&bus->host), space);
}

struct bus_header *fabric_header(const struct fabric *fabric)
{
	return fabric->bus.header;
}

unsigned int fabric_add_process(struct fabric *fabric,
				const struct bus_identity *identity,
				int memory_file)
{
	unsigned int space = 0;

	pthread_mutex_lock(&fabric->spaces_mutex);
	for (unsigned int tries = 0; !space && tries < BUS_SPACES; tries++) {
		fabric->last_space = fabric->last_space % (BUS_SPACES - 1) + 1;
		if (!fabric->spaces[fabric->last_space].taken)
			space = fabric->last_space;
	}
	if (space)
		fabric->spaces[space] = (struct space){ true, memory_file };
	pthread_mutex_unlock(&fabric->spaces_mutex);

	if (space)
		bus_init_process(&fabric->bus.header->processes[space],
				 identity);
	return space;
}

void fabric_process_ended(struct fabric *fabric, unsigned int space)
{
	bus_end_process(&fabric->bus.header->processes[space]);
	card_switch_recover(fabric->sw, space);

	pthread_mutex_lock(&fabric->spaces_mutex);
	if (fabric->spaces[space].memory_file >= 0)
		close(fabric->spaces[space].memory_file);
	fabric->spaces[space].memory_file = -ESRCH;
	pthread_mutex_unlock(&fabric->spaces_mutex);
}

void fabric_remove_process(struct fabric *fabric, unsigned int space)
{
	bus_sweep_memory_files(&fabric->bus);
	bus_sweep_views(&fabric->bus);
	pthread_mutex_lock(&fabric->spaces_mutex);
	fabric->spaces[space].taken = false;
	pthread_mutex_unlock(&fabric->spaces_mutex);
}

static int start(struct fabric *fabric, const struct fabric_config *config)
{
	struct card_host *host = &fabric->bus.host;
	__u32 serial = 0;
	int error;

	if (config->is_wired && getrandom(&serial, sizeof(serial), 0) < 0)
		return errno;
	fabric->is_wired = config->is_wired;
	host->id = BUS_SPACES;
	host->admit = host_admit;
	host->alloc = host_alloc;
	host->free = host_free;
	host->log = config->log;
	host->interrupt = host_interrupt;
	fabric->cards = config->cards;
	copiers_init(&fabric->copiers);
	pthread_mutex_init(&fabric->spaces_mutex, NULL);
	for (unsigned int i = 0; i < CARD_MAX_CARDS; i++)
		pthread_mutex_init(&fabric->lines[i].mutex, NULL);
	arena_init(&fabric->arena, fabric->bus.header, BUS_MEMORY_SIZE,
		   sizeof(struct bus_header) +
			   card_switch_size(config->pci_devices,
					    config->cards));

	fabric->sw = card_switch_create(bus_switch_memory(&fabric->bus), host,
					config->pci_devices, config->cards,
					config->ports, config->strict);
	if (!fabric->sw)
		return errno;
	fabric->bus.sw = fabric->sw;
	fabric->bus.shuns_views = true;
	/* rdma_cm joins its groups without telling a subnet manager. */
	card_switch_flood_multicast(fabric->sw);
	if (config->is_wired)
		card_switch_set_serial(fabric->sw, serial);
	if (config->ethernet && !card_switch_use_ethernet(fabric->sw))
		error = EPROTONOSUPPORT;
	else
		error = pthread_create(&fabric->thread, NULL, serve, fabric);
	if (error)
		card_switch_leave(fabric->sw);
	return error;
}

struct fabric *fabric_create(const struct fabric_config *config)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));
	int error;

	if (!fabric)
		return NULL;
	fabric->bus_ops = (struct bus_ops){ open_memory, config->open_share,
					    config->accessible,
					    config->write_back };
	fabric->memory_fd = memfd_create("mfhca-fabric", MFD_CLOEXEC);
	if (fabric->memory_fd < 0) {
		error = errno;
		goto err_free;
	}
	error = ftruncate(fabric->memory_fd, BUS_MEMORY_SIZE) ?
			errno :
			bus_map(&fabric->bus, fabric->memory_fd,
				&fabric->bus_ops);
	if (error)
		goto err_close_memory;
	error = start(fabric, config);
	if (error)
		goto err_unmap;
	return fabric;

err_unmap:
	bus_unmap(&fabric->bus);
err_close_memory:
	close(fabric->memory_fd);
err_free:
	free(fabric);
	errno = error;
	return NULL;
}

void fabric_destroy(struct fabric *fabric)
{
	fabric->stopping = true;
	fabric->bus.host.wake(&fabric->bus.host);
	pthread_join(fabric->thread, NULL);
	copiers_destroy(&fabric->copiers);

	card_switch_leave(fabric->sw);
	arena_destroy(&fabric->arena);
	bus_unmap(&fabric->bus);
	close(fabric->memory_fd);
	free(fabric);
}
