/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The constants and attribute structures of <rdma/ib_verbs.h>, which is the
 * header to include. The values are those of the uverbs ABI.
 */
#ifndef MFHCA_RDMA_IB_ATTRS_H
#define MFHCA_RDMA_IB_ATTRS_H

#include <linux/types.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>

union ib_gid {
	u8 raw[16];
	struct {
		__be64 subnet_prefix, interface_id;
	} global;
};

enum ib_gid_type {
	IB_GID_TYPE_IB,
	IB_GID_TYPE_ROCE,
	IB_GID_TYPE_ROCE_UDP_ENCAP
};

struct ib_gid_attr {
	union ib_gid gid;
	enum ib_gid_type gid_type;
	u16 index;
	/* These two are in place of Linux's ndev. */
	char interface[16];
	unsigned int ifindex; /* zero unless the address is on the wire */
};

enum rdma_link_layer {
	IB_LINK_LAYER_INFINIBAND = 1,
	IB_LINK_LAYER_ETHERNET
};

enum ib_device_cap_flags {
	IB_DEVICE_BAD_PKEY_CNTR = 1 << 1,
	IB_DEVICE_BAD_QKEY_CNTR = 1 << 2,
	IB_DEVICE_AUTO_PATH_MIG = 1 << 4,
	IB_DEVICE_CHANGE_PHY_PORT = 1 << 5,
	IB_DEVICE_UD_AV_PORT_ENFORCE = 1 << 6,
	IB_DEVICE_CURR_QP_STATE_MOD = 1 << 7,
	IB_DEVICE_PORT_ACTIVE_EVENT = 1 << 10,
	IB_DEVICE_SYS_IMAGE_GUID = 1 << 11,
	IB_DEVICE_RC_RNR_NAK_GEN = 1 << 12,
	IB_DEVICE_MEM_WINDOW = 1 << 17,
	IB_DEVICE_XRC = 1 << 20,
	IB_DEVICE_MEM_MGT_EXTENSIONS = 1 << 21,
	IB_DEVICE_MEM_WINDOW_TYPE_2B = 1 << 24,
};

#define IB_DEVICE_FLUSH_GLOBAL	   (1ULL << 38)
#define IB_DEVICE_FLUSH_PERSISTENT (1ULL << 39)
#define IB_DEVICE_ATOMIC_WRITE	   (1ULL << 40)

enum ib_kernel_cap_flags {
	IBK_LOCAL_DMA_LKEY = 1 << 0,
	IBK_BLOCK_MULTICAST_LOOPBACK = 1 << 5,
	IBK_ON_DEMAND_PAGING = 1 << 6,
};

enum ib_atomic_cap {
	IB_ATOMIC_NONE,
	IB_ATOMIC_HCA
};

enum ib_odp_general_cap_bits {
	IB_ODP_SUPPORT = 1 << 0,
	IB_ODP_SUPPORT_IMPLICIT = 1 << 1,
};

enum ib_odp_transport_cap_bits {
	IB_ODP_SUPPORT_SEND = 1 << 0,
	IB_ODP_SUPPORT_RECV = 1 << 1,
	IB_ODP_SUPPORT_WRITE = 1 << 2,
	IB_ODP_SUPPORT_READ = 1 << 3,
	IB_ODP_SUPPORT_ATOMIC = 1 << 4,
	IB_ODP_SUPPORT_SRQ_RECV = 1 << 5,
	IB_ODP_SUPPORT_FLUSH = 1 << 6,
	IB_ODP_SUPPORT_ATOMIC_WRITE = 1 << 7,
};

struct ib_device_attr {
	u64 fw_ver, device_cap_flags, kernel_cap_flags;
	__be64 sys_image_guid;
	u32 vendor_id, vendor_part_id, hw_ver;
	u64 max_mr_size, page_size_cap;
	int max_pd, max_mr, max_mw, max_ah;
	int max_cq, max_cqe;
	int max_qp, max_qp_wr, max_send_sge, max_recv_sge, max_sge_rd;
	int max_srq, max_srq_wr, max_srq_sge;
	int max_qp_rd_atom, max_qp_init_rd_atom, max_res_rd_atom;
	int max_mcast_grp, max_mcast_qp_attach, max_total_mcast_qp_attach;
	enum ib_atomic_cap atomic_cap;
	u16 max_pkeys;
	u8 local_ca_ack_delay;
	unsigned int max_fast_reg_page_list_len;
	u64 timestamp_mask, hca_core_clock; /* in kHz */
	struct ib_cq_caps {
		u16 max_cq_moderation_count, max_cq_moderation_period;
	} cq_caps;
	struct ib_odp_caps {
		u64 general_caps;
		u32 rc_odp_caps, uc_odp_caps, ud_odp_caps, xrc_odp_caps;
	} odp_caps;
};

enum ib_mtu {
	IB_MTU_256 = 1,
	IB_MTU_512,
	IB_MTU_1024,
	IB_MTU_2048,
	IB_MTU_4096
};

enum ib_port_state {
	IB_PORT_DOWN = 1,
	IB_PORT_INIT,
	IB_PORT_ARMED,
	IB_PORT_ACTIVE
};

enum ib_port_phys_state {
	IB_PORT_PHYS_STATE_DISABLED = 3,
	IB_PORT_PHYS_STATE_LINK_UP = 5
};

enum ib_port_width {
	IB_WIDTH_1X = 1,
	IB_WIDTH_4X = 2,
	IB_WIDTH_8X = 4,
	IB_WIDTH_12X = 8
};

enum ib_port_speed {
	IB_SPEED_SDR = 1,
	IB_SPEED_QDR = 4,
	IB_SPEED_FDR10 = 8,
	IB_SPEED_FDR = 16
};

struct ib_port_attr {
	enum ib_port_state state;
	enum ib_mtu max_mtu, active_mtu;
	u64 subnet_prefix;
	u32 lid, sm_lid, port_cap_flags, max_msg_sz;
	u32 bad_pkey_cntr, qkey_viol_cntr;
	int gid_tbl_len;
	u16 pkey_tbl_len, active_speed;
	u8 lmc, sm_sl, max_vl_num, subnet_timeout, init_type_reply;
	u8 active_width, phys_state;
	bool ip_gids;
};

enum ib_event_type {
	IB_EVENT_CQ_ERR = 0,
	IB_EVENT_QP_FATAL = 1,
	IB_EVENT_QP_REQ_ERR = 2,
	IB_EVENT_QP_ACCESS_ERR = 3,
	IB_EVENT_COMM_EST = 4,
	IB_EVENT_SQ_DRAINED = 5,
	IB_EVENT_PATH_MIG = 6,
	IB_EVENT_PATH_MIG_ERR = 7,
	IB_EVENT_DEVICE_FATAL = 8,
	IB_EVENT_PORT_ACTIVE = 9,
	IB_EVENT_PORT_ERR = 10,
	IB_EVENT_LID_CHANGE = 11,
	IB_EVENT_PKEY_CHANGE = 12,
	IB_EVENT_SM_CHANGE = 13,
	IB_EVENT_SRQ_ERR = 14,
	IB_EVENT_SRQ_LIMIT_REACHED = 15,
	IB_EVENT_QP_LAST_WQE_REACHED = 16,
	IB_EVENT_CLIENT_REREGISTER = 17,
	IB_EVENT_GID_CHANGE = 18,
};

enum ib_access_flags {
	IB_ACCESS_LOCAL_WRITE = 1 << 0,
	IB_ACCESS_REMOTE_WRITE = 1 << 1,
	IB_ACCESS_REMOTE_READ = 1 << 2,
	IB_ACCESS_REMOTE_ATOMIC = 1 << 3,
	IB_ACCESS_MW_BIND = 1 << 4,
	IB_ACCESS_ON_DEMAND = 1 << 6,
	IB_ACCESS_HUGETLB = 1 << 7,
	IB_ACCESS_FLUSH_GLOBAL = 1 << 8,
	IB_ACCESS_FLUSH_PERSISTENT = 1 << 9,
	IB_ACCESS_OPTIONAL = IB_UVERBS_ACCESS_OPTIONAL_RANGE,
	IB_ACCESS_SUPPORTED = 0x3ff | IB_ACCESS_OPTIONAL,
};

enum ib_mr_rereg_flags {
	IB_MR_REREG_TRANS = 1 << 0,
	IB_MR_REREG_PD = 1 << 1,
	IB_MR_REREG_ACCESS = 1 << 2,
	IB_MR_REREG_SUPPORTED = 7,
};

enum ib_mw_type {
	IB_MW_TYPE_1 = 1,
	IB_MW_TYPE_2
};

enum ib_rate {
	IB_RATE_PORT_CURRENT = 0,
	IB_RATE_2_5_GBPS = 2,
	IB_RATE_10_GBPS,
	IB_RATE_30_GBPS,
	IB_RATE_5_GBPS,
	IB_RATE_20_GBPS,
	IB_RATE_40_GBPS,
	IB_RATE_60_GBPS,
	IB_RATE_80_GBPS,
	IB_RATE_120_GBPS,
	IB_RATE_14_GBPS,
	IB_RATE_56_GBPS,
};

enum ib_ah_flags {
	IB_AH_GRH = 1
};

enum rdma_ah_attr_type {
	RDMA_AH_ATTR_TYPE_UNDEFINED,
	RDMA_AH_ATTR_TYPE_IB,
	RDMA_AH_ATTR_TYPE_ROCE
};

struct ib_global_route {
	const struct ib_gid_attr *sgid_attr;
	union ib_gid dgid;
	u32 flow_label;
	u8 sgid_index, hop_limit, traffic_class;
};

struct rdma_ah_attr {
	enum rdma_ah_attr_type type;
	u32 port_num;
	u8 ah_flags, sl, static_rate;
	struct ib_global_route grh;
	struct ib_ah_attr {
		u16 dlid;
		u8 src_path_bits;
	} ib;
};

struct rdma_ah_init_attr {
	struct rdma_ah_attr *ah_attr;
	u32 flags;
};

struct ib_cq_init_attr {
	unsigned int cqe;
	u32 comp_vector, flags;
};

enum ib_cq_attr_mask {
	IB_CQ_MODERATE = 1
};

enum ib_srq_type {
	IB_SRQT_BASIC,
	IB_SRQT_XRC,
	IB_SRQT_TM
};

enum ib_srq_attr_mask {
	IB_SRQ_MAX_WR = 1,
	IB_SRQ_LIMIT = 2
};

struct ib_srq_attr {
	u32 max_wr, max_sge, srq_limit;
};

struct ib_event;

/* What an SRQ of XRC has beside a plain one's. */
struct ib_srq_extension {
	struct ib_cq *cq;
	struct {
		struct ib_xrcd *xrcd;
		u32 srq_num; /* the driver's to set */
	} xrc;
};

struct ib_srq_init_attr {
	enum ib_srq_type srq_type;
	struct ib_srq_attr attr;
	struct ib_srq_extension ext;
	void (*event_handler)(struct ib_event *event, void *context);
	void *srq_context;
};

enum ib_qp_type {
	IB_QPT_SMI,
	IB_QPT_GSI,
	IB_QPT_RC = IB_UVERBS_QPT_RC,
	IB_QPT_UC,
	IB_QPT_UD,
	IB_QPT_RAW_PACKET = IB_UVERBS_QPT_RAW_PACKET,
	IB_QPT_XRC_INI,
	IB_QPT_XRC_TGT,
};

enum ib_qp_create_flags {
	IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK =
		IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK,
};

enum ib_sig_type {
	IB_SIGNAL_ALL_WR,
	IB_SIGNAL_REQ_WR
};

struct ib_qp_cap {
	u32 max_send_wr, max_recv_wr, max_send_sge, max_recv_sge;
	u32 max_inline_data;
};

struct ib_qp_init_attr {
	enum ib_qp_type qp_type;
	enum ib_sig_type sq_sig_type;
	u32 create_flags, port_num;
	struct ib_qp_cap cap;
	struct ib_cq *send_cq, *recv_cq;
	struct ib_srq *srq;
	struct ib_xrcd *xrcd;
	void (*event_handler)(struct ib_event *event, void *context);
	void *qp_context;
};

enum ib_qp_state {
	IB_QPS_RESET,
	IB_QPS_INIT,
	IB_QPS_RTR,
	IB_QPS_RTS,
	IB_QPS_SQD,
	IB_QPS_SQE,
	IB_QPS_ERR
};

enum ib_mig_state {
	IB_MIG_MIGRATED,
	IB_MIG_REARM,
	IB_MIG_ARMED
};

enum ib_qp_attr_mask {
	IB_QP_STATE = 0x1,
	IB_QP_CUR_STATE = 0x2,
	IB_QP_EN_SQD_ASYNC_NOTIFY = 0x4,
	IB_QP_ACCESS_FLAGS = 0x8,
	IB_QP_PKEY_INDEX = 0x10,
	IB_QP_PORT = 0x20,
	IB_QP_QKEY = 0x40,
	IB_QP_AV = 0x80,
	IB_QP_PATH_MTU = 0x100,
	IB_QP_TIMEOUT = 0x200,
	IB_QP_RETRY_CNT = 0x400,
	IB_QP_RNR_RETRY = 0x800,
	IB_QP_RQ_PSN = 0x1000,
	IB_QP_MAX_QP_RD_ATOMIC = 0x2000,
	IB_QP_ALT_PATH = 0x4000,
	IB_QP_MIN_RNR_TIMER = 0x8000,
	IB_QP_SQ_PSN = 0x10000,
	IB_QP_MAX_DEST_RD_ATOMIC = 0x20000,
	IB_QP_PATH_MIG_STATE = 0x40000,
	IB_QP_CAP = 0x80000,
	IB_QP_DEST_QPN = 0x100000,
	IB_QP_ATTR_STANDARD_BITS = 0x1fffff,
	IB_QP_RATE_LIMIT = 0x2000000,
};

struct ib_qp_attr {
	enum ib_qp_state qp_state, cur_qp_state;
	enum ib_mtu path_mtu;
	enum ib_mig_state path_mig_state;
	int qp_access_flags;
	struct ib_qp_cap cap;
	struct rdma_ah_attr ah_attr, alt_ah_attr;
	u32 port_num, alt_port_num;
	u32 qkey, dest_qp_num, sq_psn, rq_psn, rate_limit;
	u16 pkey_index, alt_pkey_index;
	u8 timeout, alt_timeout, retry_cnt, rnr_retry, min_rnr_timer;
	u8 max_rd_atomic, max_dest_rd_atomic;
	u8 en_sqd_async_notify, sq_draining;
};

#endif
