// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* vfio-user messages with their descriptors, for a card that is at work. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "vfio/device.h"
#include "stage.h"
#include "traffic.h"

#define FILE_SIZE   (16ULL * MFHCA_PAGE_SIZE)
#define FILE_BUS    (1ULL << 32)
#define MOST_RANGES 4
#define MOST_FDS    (VFIO_USER_MAX_FDS + 2)
#define WATCHED_FDS 128

enum kind {
	MESSAGE,
	PREPARE, /* work, whose doorbells are left to the messages */
	WAIT,
	KINDS
};

enum descriptor {
	AN_EVENTFD,
	A_FILE,
	A_BROKEN_PIPE,
	DESCRIPTORS
};

/* The body follows. Its size is added to the header's, which may so lie. */
struct message_step {
	__u8 descriptor, descriptor_count;
	__u16 pause_at; /* a byte, to see what becomes of half a message */
	struct vfio_user_header header;
};

static struct device device;
static __u8 pci_configs[INFINIBAND_GUESTS][PCI_CFG_SPACE_SIZE];
static int client, descriptors[DESCRIPTORS];
static bool connected;
static unsigned int open_before;

/* In place of the server's, which would fill the screen. */
void device_log(const struct device *unused, const char *format, ...)
{
}

typeof(munmap) __real_munmap, __wrap_munmap;

/* The scene's RAM is lent to the device, and the next input needs it again. */
int __wrap_munmap(void *start, size_t size)
{
	return start == stage.ram ? 0 : __real_munmap(start, size);
}

static unsigned int count_open(void)
{
	struct pollfd fds[WATCHED_FDS];
	unsigned int count = 0;

	for (int i = 0; i < WATCHED_FDS; i++)
		fds[i] = (struct pollfd){ .fd = i };
	assert_true(poll(fds, WATCHED_FDS, 0) >= 0);
	for (int i = 0; i < WATCHED_FDS; i++)
		count += !(fds[i].revents & POLLNVAL);
	return count;
}

static void lend_ram(void)
{
	const struct dma_range ram = { stage.scene->ram, RAM_SIZE, stage.ram,
				       true, true };

	device.dma = (struct dma_space){
		.ranges = exact_copy(
			(struct bytes){ (void *)&ram, sizeof(ram) }, 0),
		.count = 1,
		.room = 1,
		.most_ranges = MOST_RANGES,
		.bytes = RAM_SIZE,
	};
}

void target_begin(uint8_t variant)
{
	int ends[2];

	stage_begin(variant);
	stage.privileged = true;
	open_before = count_open();
	assert_int_equal(
		socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	client = ends[0];
	connected = true;
	device = (struct device){
		.host = *stage.card->host,
		.card = stage.card,
		.socket = ends[1],
		.request.stream = calloc(1, sizeof(struct stream)),
		.intx_fd = -1,
	};
	device.host.reach = dma_reach;
	device.host.transfer = dma_transfer;
	device.host.interrupt = interrupt_raise;
	memset(device.vector_fds, -1, sizeof(device.vector_fds));
	memcpy(device.pci_config,
	       pci_configs[card_model(stage.card) - card_models],
	       sizeof(device.pci_config));
	lend_ram();
	card_set_host(stage.card, &device.host);
	assert_int_equal(ftruncate(descriptors[A_FILE], FILE_SIZE), 0);
}

void target_end(void)
{
	stage_end();
	message_drop_fds(&device.request);
	interrupt_disconnect(&device);
	dma_clear(&device.dma);
	free(device.request.stream);
	close(device.socket);
	close(client);
	assert_int_equal(count_open(), open_before);
	assert_int_equal(ftruncate(descriptors[A_FILE], 0), 0);
	assert_int_equal(lseek(descriptors[A_FILE], 0, SEEK_SET), 0);
}

static void deliver(const void *bytes, size_t size, int fd, size_t fd_count)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(MOST_FDS * sizeof(int))];
	} control = {};
	struct iovec part = { (void *)bytes, size };
	const struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fd_count ? CMSG_SPACE(fd_count * sizeof(fd)) :
					     0,
	};

	if (!connected || !size)
		return;
	control.header = (struct cmsghdr){ CMSG_LEN(fd_count * sizeof(fd)),
					   SOL_SOCKET, SCM_RIGHTS };
	for (size_t i = 0; i < fd_count; i++)
		memcpy(CMSG_DATA(&control.header) + i * sizeof(fd), &fd,
		       sizeof(fd));
	/* A client that floods the server is left with a full socket. */
	connected = sendmsg(client, &message, MSG_NOSIGNAL) == (ssize_t)size &&
		    connection_read(&device);
}

/* Returns whether there was one, and no error. */
static bool read_replies(void)
{
	static char body[VFIO_USER_MAX_BODY];
	struct vfio_user_header header;
	bool good = false;

	while (connected && read(client, &header, sizeof(header)) > 0) {
		size_t size = header.size - sizeof(header);

		good = !header.error;
		assert_int_equal(header.flags,
				 VFIO_USER_REPLY |
					 (good ? 0 : VFIO_USER_ERROR));
		assert_in_range(size, 0, good ? sizeof(body) : 0);
		assert_int_equal(read(client, body, size), size);
	}
	return good;
}

static bool send_message(struct bytes bytes)
{
	static char message[sizeof(struct vfio_user_header) + UINT16_MAX];
	struct message_step step;
	size_t size, pause;

	TAKE(&bytes, step);
	size = sizeof(step.header) + bytes.size;
	step.header.size += size;
	memcpy(mempcpy(message, &step.header, sizeof(step.header)), bytes.at,
	       bytes.size);
	pause = step.pause_at % size;
	for (int half = 0; half < 2; half++)
		deliver(message + (half ? pause : 0),
			half ? size - pause : pause,
			descriptors[step.descriptor % DESCRIPTORS],
			step.descriptor_count % (MOST_FDS + 1));
	return read_replies();
}

static bool prepare(struct bytes bytes)
{
	struct post_step step;

	TAKE(&bytes, step);
	doorbells.count = 0;
	return traffic_post(step);
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static bool (*const steps[KINDS])(struct bytes) = {
		[MESSAGE] = send_message,
		[PREPARE] = prepare,
		[WAIT] = stage_wait,
	};

	return steps[kind % KINDS](bytes) && !stage.complaints;
}

static uint8_t seeded_scene;

static void seed_message(__u16 command, enum descriptor descriptor, __u8 count,
			 const void *body, size_t size)
{
	SEED_STEP(MESSAGE, (struct message_step){ descriptor, count,
						  .header.command = command });
	seed_more(body, size);
}

#define SEED_WITH(command, descriptor, count, ...)                           \
	seed_message(VFIO_USER_##command, descriptor, count, &(__VA_ARGS__), \
		     sizeof(__VA_ARGS__))
#define SEED(command, ...) SEED_WITH(command, 0, 0, __VA_ARGS__)

static void seed_write(__u32 region, __u64 offset, const void *data, __u32 size)
{
	SEED(WRITE, (struct vfio_user_access){ offset, region, size });
	seed_more(data, size);
}

static void seed_start(void)
{
	stage_begin(seeded_scene);
	seed_begin(seeded_scene);
	SEED(VERSION, (struct vfio_user_version){});
	seed_write(VFIO_PCI_CONFIG_REGION_INDEX, PCI_COMMAND,
		   &(__u8){ PCI_COMMAND_MASTER }, 1);
}

static void seed_questions(void)
{
	seed_start();
	SEED(DEVICE_INFO, (struct vfio_user_device_info){});
	SEED(REGION_INFO, (struct vfio_region_info){ .index = MFHCA_BAR_UAR });
	SEED(IRQ_INFO, (struct vfio_irq_info){});
	SEED(READ, (struct vfio_user_access){ 0, VFIO_PCI_CONFIG_REGION_INDEX,
					      PCI_CFG_SPACE_SIZE });
	if (card_bar_size(stage.card, MFHCA_BAR_MEMORY))
		SEED(READ,
		     (struct vfio_user_access){ 0, MFHCA_BAR_MEMORY, 64 });
	seed_start();
	seed_message(VFIO_USER_RESET, 0, 0, NULL, 0);
}

/* The card answers a command into memory that has just been mapped. */
static void seed_mapping(void)
{
	const __u32 both = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE;
	struct mfhca_hcr hcr = {};

	seed_start();
	for (__u64 at = 0; at < FILE_SIZE; at += FILE_SIZE / 2)
		SEED_WITH(DMA_MAP, A_FILE, 1,
			  (struct vfio_user_dma_map){
				  0, both, at, FILE_BUS + at, FILE_SIZE / 2 });
	MFHCA_SET64(&hcr, MFHCA_HCR_OUT_PARAM, FILE_BUS);
	MFHCA_SET(&hcr, MFHCA_HCR_OPCODE, MFHCA_CMD_QUERY_FW);
	MFHCA_SET(&hcr, CX_HCR_TOGGLE, !stage.card->firmware->toggle);
	MFHCA_SET(&hcr, MFHCA_HCR_GO, 1);
	seed_write(MFHCA_BAR_REGS, MFHCA_REG_HCR, &hcr, sizeof(hcr));
	SEED(READ, (struct vfio_user_access){ MFHCA_REG_HCR, MFHCA_BAR_REGS,
					      sizeof(hcr) });
	SEED(DMA_UNMAP,
	     (struct vfio_user_dma_unmap){ 0, 0, FILE_BUS, FILE_SIZE });
}

static void seed_interrupts(__u32 flags, __u32 index, __u8 count)
{
	SEED_WITH(SET_IRQS, AN_EVENTFD,
		  flags & VFIO_IRQ_SET_DATA_EVENTFD ? count : 0,
		  (struct vfio_irq_set){ 0, flags, index, 0, count });
}

/* A SEND that ends in an interrupt. */
static void seed_work(__u32 interrupts, __u8 count)
{
	const struct post_step send = { RC_QP, MFHCA_WQE_SEND,
					.flags = POST_ARMED, .pieces = 2,
					.length = 100 };

	seed_start();
	if (interrupts == VFIO_PCI_MSIX_IRQ_INDEX)
		seed_write(VFIO_PCI_CONFIG_REGION_INDEX,
			   pci_configs[0][PCI_CAPABILITY_LIST] +
				   PCI_MSIX_FLAGS + 1,
			   &(__u8){ PCI_MSIX_FLAGS_ENABLE >> 8 }, 1);
	seed_interrupts(VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
			interrupts, count);
	SEED_STEP(PREPARE, send);
	assert_true(traffic_post(send));
	SEED(WRITE_MANY, (struct vfio_user_write_many){ doorbells.count });
	for (unsigned int i = 0; i < doorbells.count; i++) {
		__u32 offset = doorbells.steps[i].offset;
		const struct vfio_user_small_write write = {
			{ offset, MFHCA_BAR_UAR, 8 - offset % 8 },
			htobe64(doorbells.steps[i].value),
		};

		seed_more(&write, sizeof(write));
	}
	SEED_STEP(WAIT, (__u8){ 20 });
	seed_interrupts(VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_UNMASK,
			VFIO_PCI_INTX_IRQ_INDEX, 1);
	seed_interrupts(VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_TRIGGER,
			interrupts, 0);
}

void target_set_up(void)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	descriptors[A_BROKEN_PIPE] = ends[1];
	descriptors[AN_EVENTFD] = eventfd(0, 0);
	descriptors[A_FILE] = memfd_create("guest", 0);

	stage_set_up(INFINIBAND_GUESTS);
	for (seeded_scene = 0; seeded_scene < INFINIBAND_GUESTS;
	     seeded_scene++) {
		stage_begin(seeded_scene);
		device.card = stage.card;
		pci_reset(&device);
		memcpy(pci_configs[card_model(stage.card) - card_models],
		       device.pci_config, sizeof(device.pci_config));

		seed_questions();
		seed_mapping();
		seed_work(VFIO_PCI_INTX_IRQ_INDEX, 1);
		seed_work(VFIO_PCI_MSIX_IRQ_INDEX, 4);
	}
}
