/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the vfio-user front share. All of it runs in one thread. */
#ifndef MFHCA_VFIO_DEVICE_H
#define MFHCA_VFIO_DEVICE_H

#include <linux/pci_regs.h>
#include <sys/socket.h>

#include <mfhca/hw/regs.h>

#include "card/card.h"
#include "protocol.h"
#include "server.h"

/* So that no guest can use up the server's mappings or address space. */
#define DMA_RANGES	   60000 /* shared out among the cards */
#define DMA_BYTES_PER_CARD (4ULL << 40)

/* Guest memory that QEMU has let the card reach. */
struct dma_range {
	__u64 bus;
	__u64 size;
	char *cpu;
	bool readable;
	bool writable;
};

struct dma_space {
	struct dma_range *ranges; /* in order of address */
	size_t count;
	size_t room;
	size_t most_ranges;
	__u64 bytes;
};

/* Where a connection stands. The server shares this with the keeper. */
struct stream {
	/* One counts, while the other is prepared. */
	struct stream_step {
		size_t start; /* of this read, within the message */
		struct mmsghdr read;
		struct mmsghdr reply;
	} steps[2];
	unsigned int current;
	struct vfio_user_header header __attribute__((aligned(8)));
	__u64 body[VFIO_USER_MAX_BODY / sizeof(__u64)];
};

/* The message that is coming in. */
struct request {
	struct stream *stream;
	unsigned int fd_count;
	int fds[VFIO_USER_MAX_FDS];
};

struct device {
	struct card_host host; /* first, for its callbacks */
	const struct vfio_server_config *config;
	struct card *card;
	unsigned int index;
	bool service_due;
	__s64 budget; /* bytes that its card may still send in this turn */

	int socket; /* -1 while it has no guest */
	int lifeline;
	bool negotiated;
	struct request request;
	struct dma_space dma;
	bool warned_of_private_memory;

	__u8 pci_config[PCI_CFG_SPACE_SIZE];

	int intx_fd;
	bool intx_masked;
	int vector_fds[CARD_VECTORS];
	__u32 vectors_pending; /* raised while they had no descriptor */
};

static inline struct device *to_device(struct card_host *host)
{
	return (struct device *)host;
}

/* Functions that return an int return 0 or a positive errno. */

/* server.c */
void device_log(const struct device *device, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* connection.c. Returns false once the connection is over. */
bool connection_read(struct device *device);

/* message.c. Receiving gives EAGAIN until a whole request is there. */
int message_receive(int socket, struct request *request);
/* Sends the first @size bytes of the body, or the error alone. */
bool message_reply(int socket, struct request *request, int error, size_t size);
void message_drop_fds(struct request *request);

/* keeper.c */
int keeper_start(struct device *device, int socket);
/* Leaves the connection to the keeper, as the server's death would. */
void keeper_take_over(struct device *device);

/* dma.c */
int dma_map(struct dma_space *space, const struct vfio_user_dma_map *map,
	    int fd);
int dma_unmap(struct dma_space *space, __u64 bus, __u64 size);
/* Puts blank memory in place of the range that holds @cpu, if there is one. */
bool dma_blank(struct dma_space *space, const char *cpu);
void dma_clear(struct dma_space *space);
void *dma_reach(struct card_host *host, __u64 bus, __u64 length, bool write);
enum card_fault dma_transfer(struct card_host *host,
			     const struct card_move *moves, unsigned int count);

/* pci.c */
void pci_reset(struct device *device);
__u16 pci_command(const struct device *device);
__u64 pci_region_size(const struct device *device, __u32 region);
int pci_access(struct device *device, const struct vfio_user_access *access,
	       void *data, bool write);

/* interrupt.c */
void interrupt_raise(struct card_host *host, unsigned int card,
		     unsigned int vector);
void interrupt_update_intx(struct device *device);
__u32 interrupt_count(__u32 index);
int interrupt_configure(struct device *device, const struct vfio_irq_set *set,
			struct request *request);
void interrupt_disconnect(struct device *device);

#endif
