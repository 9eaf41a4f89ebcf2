/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The objects and operations that the RDMA core and a driver share. */
#ifndef MFHCA_RDMA_IB_VERBS_H
#define MFHCA_RDMA_IB_VERBS_H

#include <linux/atomic.h>
#include <linux/device.h>
#include <linux/err.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <rdma/ib_attrs.h>
#include <rdma/ib_work.h>

#define IB_DEVICE_NAME_MAX	64
#define IB_DEVICE_NODE_DESC_MAX 64
#define RDMA_NODE_IB_CA		1

struct ib_mad;
struct ib_uobject;
struct uverbs_attr_bundle;

/* The driver's part of a command and of its reply. */
struct ib_udata {
	const void __user *inbuf;
	void __user *outbuf;
	size_t inlen, outlen;
};

struct ib_ucontext {
	struct ib_device *device;
};

struct ib_pd {
	struct ib_device *device;
	struct ib_uobject *uobject;
	atomic_t usecnt;
	u32 local_dma_lkey; /* of one of the kernel's: for bus addresses */
};

struct ib_mr {
	struct ib_device *device;
	struct ib_uobject *uobject;
	struct ib_pd *pd;
	u32 lkey, rkey, page_size;
	u64 iova, length;
};

struct ib_mw {
	struct ib_device *device;
	struct ib_uobject *uobject;
	struct ib_pd *pd;
	u32 rkey;
	enum ib_mw_type type;
};

struct ib_xrcd {
	struct ib_device *device;
};

struct ib_ah {
	struct ib_device *device;
	struct ib_uobject *uobject;
	struct ib_pd *pd;
	enum rdma_ah_attr_type type;
	const struct ib_gid_attr *sgid_attr;
};

struct ib_cq {
	struct ib_device *device;
	struct ib_uobject *uobject;
	atomic_t usecnt;
	int cqe;
	void (*comp_handler)(struct ib_cq *cq, void *context);
	void (*event_handler)(struct ib_event *event, void *context);
	void *cq_context;
};

struct ib_srq {
	struct ib_device *device;
	struct ib_uobject *uobject;
	struct ib_pd *pd;
	atomic_t usecnt;
	enum ib_srq_type srq_type;
	struct ib_srq_extension ext;
	void (*event_handler)(struct ib_event *event, void *context);
	void *srq_context;
};

struct ib_qp {
	struct ib_device *device;
	struct ib_uobject *uobject;
	struct ib_pd *pd;
	struct ib_cq *send_cq, *recv_cq;
	struct ib_srq *srq;
	struct ib_xrcd *xrcd; /* set once the driver has created the QP */
	atomic_t usecnt;
	enum ib_qp_type qp_type;
	u32 qp_num, port;
	void (*event_handler)(struct ib_event *event, void *context);
	void *qp_context;
};

struct ib_event {
	enum ib_event_type event;
	struct ib_device *device;
	union {
		u32 port_num;
		struct ib_cq *cq;
		struct ib_qp *qp;
		struct ib_srq *srq;
	} element;
};

/* Hears of port changes and of the device's failure. */
struct ib_event_handler {
	struct ib_device *device;
	void (*handler)(struct ib_event_handler *self, struct ib_event *event);
	struct ib_event_handler *next;
};

#define INIT_IB_EVENT_HANDLER(self, ib_device, function)             \
	(*(self) = (struct ib_event_handler){ .device = (ib_device), \
					      .handler = (function) })

#define IB_PORT_RESET_QKEY_CNTR (1 << 3)

struct ib_port_modify {
	u32 set_port_cap_mask, clr_port_cap_mask;
};

struct ib_device_ops {
	enum rdma_driver_id driver_id;
	u32 uverbs_abi_ver;
	unsigned long uverbs_no_driver_id_binding;

	int (*query_device)(struct ib_device *, struct ib_device_attr *,
			    struct ib_udata *);
	int (*query_port)(struct ib_device *, u32 port, struct ib_port_attr *);
	int (*modify_port)(struct ib_device *, u32 port, int mask,
			   struct ib_port_modify *);
	int (*query_gid)(struct ib_device *, u32 port, int index,
			 union ib_gid *);
	int (*query_pkey)(struct ib_device *, u32 port, u16 index, u16 *pkey);

	size_t size_ib_ucontext;
	int (*alloc_ucontext)(struct ib_ucontext *, struct ib_udata *);
	void (*dealloc_ucontext)(struct ib_ucontext *);
	int (*mmap)(struct ib_ucontext *, struct vm_area_struct *);

	size_t size_ib_pd;
	int (*alloc_pd)(struct ib_pd *, struct ib_udata *);
	int (*dealloc_pd)(struct ib_pd *, struct ib_udata *);

	/* The driver allocates and frees these; the caller fills the rest. */
	struct ib_mr *(*reg_user_mr)(struct ib_pd *, u64 start, u64 length,
				     u64 iova, int access, struct ib_udata *);
	int (*dereg_mr)(struct ib_mr *, struct ib_udata *);
	/* Returns NULL or an ERR_PTR: here an MR changes only in place. */
	struct ib_mr *(*rereg_user_mr)(struct ib_mr *, int flags, u64 start,
				       u64 length, u64 iova, int access,
				       struct ib_pd *, struct ib_udata *);

	size_t size_ib_mw;
	int (*alloc_mw)(struct ib_mw *, struct ib_udata *);
	int (*dealloc_mw)(struct ib_mw *);

	size_t size_ib_xrcd;
	int (*alloc_xrcd)(struct ib_xrcd *, struct ib_udata *);
	int (*dealloc_xrcd)(struct ib_xrcd *, struct ib_udata *);

	size_t size_ib_ah;
	int (*create_ah)(struct ib_ah *, struct rdma_ah_init_attr *,
			 struct ib_udata *);

	int (*query_ah)(struct ib_ah *, struct rdma_ah_attr *);
	int (*destroy_ah)(struct ib_ah *, u32 flags);

	size_t size_ib_cq;
	int (*create_cq)(struct ib_cq *, const struct ib_cq_init_attr *,
			 struct uverbs_attr_bundle *);
	int (*resize_cq)(struct ib_cq *, int cqe, struct ib_udata *);
	int (*modify_cq)(struct ib_cq *, u16 count, u16 period);
	int (*destroy_cq)(struct ib_cq *, struct ib_udata *);

	size_t size_ib_srq;
	int (*create_srq)(struct ib_srq *, struct ib_srq_init_attr *,
			  struct ib_udata *);
	int (*modify_srq)(struct ib_srq *, struct ib_srq_attr *,
			  enum ib_srq_attr_mask, struct ib_udata *);
	int (*query_srq)(struct ib_srq *, struct ib_srq_attr *);
	int (*destroy_srq)(struct ib_srq *, struct ib_udata *);

	size_t size_ib_qp;
	int (*create_qp)(struct ib_qp *, struct ib_qp_init_attr *,
			 struct ib_udata *);
	int (*modify_qp)(struct ib_qp *, struct ib_qp_attr *, int mask,
			 struct ib_udata *);
	int (*query_qp)(struct ib_qp *, struct ib_qp_attr *, int mask,
			struct ib_qp_init_attr *);
	int (*destroy_qp)(struct ib_qp *, struct ib_udata *);
	int (*attach_mcast)(struct ib_qp *, union ib_gid *, u16 lid);
	int (*detach_mcast)(struct ib_qp *, union ib_gid *, u16 lid);

	/* The rest are for the kernel's own queues. */
	struct ib_mr *(*get_dma_mr)(struct ib_pd *, int access);
	int (*post_send)(struct ib_qp *, const struct ib_send_wr *,
			 const struct ib_send_wr **refused);
	int (*post_recv)(struct ib_qp *, const struct ib_recv_wr *,
			 const struct ib_recv_wr **refused);
	int (*post_srq_recv)(struct ib_srq *, const struct ib_recv_wr *,
			     const struct ib_recv_wr **refused);
	int (*poll_cq)(struct ib_cq *, int limit, struct ib_wc *);
	int (*req_notify_cq)(struct ib_cq *, enum ib_cq_notify_flags);
	int (*process_mad)(struct ib_device *, int flags, u32 port,
			   const struct ib_wc *, const struct ib_grh *,
			   const struct ib_mad *request, struct ib_mad *reply,
			   size_t *reply_size, u16 *reply_pkey_index);
};

struct ib_device {
	struct ib_device_ops ops;
	struct ib_device_attr attrs;
	char name[IB_DEVICE_NAME_MAX]; /* not the driver's to set */
	char node_desc[IB_DEVICE_NODE_DESC_MAX]; /* unterminated if full */
	__be64 node_guid;
	u8 node_type;
	u32 phys_port_cnt;
	int num_comp_vectors;
	u32 local_dma_lkey;
	struct device *dma_device;
	/* It is hidden from programs, and nothing of theirs is on it. */
	bool is_removed;
	/* By which netlink knows it. One that comes back gets a new one. */
	u32 index;

	/* Of each port, if that is Ethernet. An empty entry has a GID of zero.
	 */
	struct ib_gid_table {
		struct ib_gid_attr *entries;
		int used, size; /* no entry from @used on has ever had a GID */
		union ib_gid default_gid;
		/* Of the port's network interface, if it is on the wire. */
		bool is_wired, lacks_carrier;
		enum ib_mtu mtu;
	} gid_tables[2];

	/* See <rdma/ib_cache.h>. */
	struct ib_port_cache {
		struct ib_gid_attr gid;
		int pkey_count;
		u16 pkeys[64];
	} port_caches[2];

	struct mutex event_lock;
	struct ib_event_handler *event_handlers;
};

/* A driver's structure starts with the RDMA core's. */
#define IB_WRAPPER_SIZE(wrapper, member) \
	(sizeof(struct wrapper) +        \
	 0 * sizeof(char[offsetof(struct wrapper, member) ? -1 : 1]))

#define INIT_RDMA_OBJ_SIZE(type, wrapper, member) \
	.size_##type = IB_WRAPPER_SIZE(wrapper, member)
/* Free the object with kfree(). */
#define rdma_zalloc_drv_obj(device, type) \
	((struct type *)kzalloc((device)->ops.size_##type, GFP_KERNEL))
#define ib_alloc_device(wrapper, member) \
	((struct wrapper *)_ib_alloc_device(IB_WRAPPER_SIZE(wrapper, member)))

struct ib_device *_ib_alloc_device(size_t size);
void ib_dealloc_device(struct ib_device *device);
void ib_set_device_ops(struct ib_device *device,
		       const struct ib_device_ops *ops);

/* For the process that this thread serves. */
__attribute__((format(printf, 2, 3))) void ibdev_dbg(
	const struct ib_device *device, const char *format, ...);

static inline bool ib_access_writable(int access)
{
	return access & (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
			 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_MW_BIND);
}

static inline bool rdma_is_port_valid(const struct ib_device *device, u32 port)
{
	return port >= 1 && port <= device->phys_port_cnt;
}

static inline enum rdma_link_layer rdma_port_get_link_layer(
	const struct ib_device *device, u32 port)
{
	return device->gid_tables[port - 1].size ? IB_LINK_LAYER_ETHERNET :
						   IB_LINK_LAYER_INFINIBAND;
}

static inline bool rdma_protocol_roce(const struct ib_device *device, u32 port)
{
	return rdma_is_port_valid(device, port) &&
	       rdma_port_get_link_layer(device, port) == IB_LINK_LAYER_ETHERNET;
}

/* The largest whose packets fit an interface's MTU, with all of RoCE's headers.
 */
static inline enum ib_mtu iboe_get_mtu(int interface_mtu)
{
	const int headers = 96;
	enum ib_mtu mtu = IB_MTU_4096;

	while (mtu > IB_MTU_256 && (128 << mtu) + headers > interface_mtu)
		mtu--;
	return mtu;
}

/* For RoCE alone. An ERR_PTR says -ENODATA for an entry that is empty. */
const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *device, u32 port,
					    int index);

/* Here a device counts as registered for all of its life. */
#define ib_device_try_get(device) true
#define ib_device_put(device)	  ((void)0)

void ib_register_event_handler(struct ib_event_handler *handler);
void ib_unregister_event_handler(struct ib_event_handler *handler);
void ib_dispatch_event(const struct ib_event *event);

int ib_copy_from_udata(void *to, struct ib_udata *udata, size_t size);
int ib_copy_to_udata(struct ib_udata *udata, void *from, size_t size);

bool ib_modify_qp_is_ok(enum ib_qp_state from, enum ib_qp_state to,
			enum ib_qp_type type, enum ib_qp_attr_mask mask);

/* In multiples of 2.5 Gb/s; -1 for a rate that is none. */
int ib_rate_to_mult(enum ib_rate rate);
enum ib_rate mult_to_ib_rate(int multiple);
int ib_width_enum_to_int(enum ib_port_width width);

int rdma_user_mmap_io(struct ib_ucontext *context, struct vm_area_struct *vma,
		      unsigned long pfn, unsigned long size,
		      pgprot_t protection, void *entry);

#endif
