// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A request's attributes, checked as Linux checks those of a query. */
#include <net/if.h>

#include "card/card.h"
#include "internal.h"

#define CHARDEV_TYPE_LENGTH 20

static bool is_string(const struct nlattr *attr, size_t size, size_t longest)
{
	const char *text = (const char *)(attr + 1);

	return memchr(text, '\0', min(size, longest + 1)) &&
	       size - !text[size - 1] <= longest;
}

/* One that is known must suit its type, even in a request that has no use for
 * it. */
static bool is_valid(const struct nlattr *attr)
{
	const size_t size = attr->nla_len - sizeof(*attr);

	switch (attr->nla_type & NLA_TYPE_MASK) {
	case ATTR(DEV_DIM):
	case ATTR(DEV_NODE_TYPE):
	case ATTR(DRIVER_PRINT_TYPE):
	case ATTR(LMC):
	case ATTR(PORT_PHYS_STATE):
	case ATTR(PORT_STATE):
	case ATTR(RES_PATH_MIG_STATE):
	case ATTR(RES_POLL_CTX):
	case ATTR(RES_STATE):
	case ATTR(RES_TYPE):
	case RDMA_NLDEV_SYS_ATTR_NETNS_MODE:
	case RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK:
	case ATTR_HWCOUNTER_DYNAMIC:
	case ATTR_PRIVILEGED_QKEY_MODE:
		return size >= sizeof(u8);
	case ATTR(DEV_INDEX):
	case ATTR(DRIVER_S32):
	case ATTR(DRIVER_U32):
	case ATTR(LID):
	case ATTR(MAX_RANGE):
	case ATTR(MIN_RANGE):
	case ATTR(NDEV_INDEX):
	case ATTR(PORT_INDEX):
	case ATTR(RES_CM_IDN):
	case ATTR(RES_CQE):
	case ATTR(RES_CQN):
	case ATTR(RES_CTXN):
	case ATTR(RES_LKEY):
	case ATTR(RES_LOCAL_DMA_LKEY):
	case ATTR(RES_LQPN):
	case ATTR(RES_MRN):
	case ATTR(RES_PDN):
	case ATTR(RES_PID):
	case ATTR(RES_PS):
	case ATTR(RES_RKEY):
	case ATTR(RES_RQPN):
	case ATTR(RES_RQ_PSN):
	case ATTR(RES_SQ_PSN):
	case ATTR(RES_SRQN):
	case ATTR(RES_UNSAFE_GLOBAL_RKEY):
	case ATTR(SM_LID):
	case ATTR(STAT_AUTO_MODE_MASK):
	case ATTR(STAT_COUNTER_ID):
	case ATTR(STAT_MODE):
	case ATTR(STAT_RES):
	case ATTR(UVERBS_DRIVER_ID):
	case RDMA_NLDEV_NET_NS_FD:
	case ATTR_HWCOUNTER_INDEX:
		return size >= sizeof(u32);
	case ATTR(CHARDEV):
	case ATTR(CHARDEV_ABI):
	case ATTR(DRIVER_S64):
	case ATTR(DRIVER_U64):
	case ATTR(NODE_GUID):
	case ATTR(RES_IOVA):
	case ATTR(RES_MRLEN):
	case ATTR(RES_SUMMARY_ENTRY_CURR):
	case ATTR(RES_USECNT):
	case ATTR(STAT_HWCOUNTER_ENTRY_VALUE):
	case ATTR(SUBNET_PREFIX):
	case ATTR(SYS_IMAGE_GUID):
		return size >= sizeof(u64);
	case ATTR(DRIVER):
	case ATTR(DRIVER_ENTRY):
	case ATTR(RES_CM_ID):
	case ATTR(RES_CM_ID_ENTRY):
	case ATTR(RES_CQ):
	case ATTR(RES_CQ_ENTRY):
	case ATTR(RES_CTX):
	case ATTR(RES_CTX_ENTRY):
	case ATTR(RES_MR):
	case ATTR(RES_MR_ENTRY):
	case ATTR(RES_PD):
	case ATTR(RES_PD_ENTRY):
	case ATTR(RES_QP):
	case ATTR(RES_QP_ENTRY):
	case ATTR(RES_SRQ):
	case ATTR(RES_SRQ_ENTRY):
	case ATTR(RES_SUMMARY):
	case ATTR(RES_SUMMARY_ENTRY):
	case ATTR(STAT_COUNTER):
	case ATTR(STAT_COUNTER_ENTRY):
	case ATTR(STAT_HWCOUNTERS):
	case ATTR(STAT_HWCOUNTER_ENTRY):
		return !size || size >= sizeof(*attr);
	case ATTR(RES_SRC_ADDR):
	case ATTR(RES_DST_ADDR):
		return size >= sizeof(struct sockaddr_storage);
	case ATTR(DEV_NAME):
		return is_string(attr, size, IB_DEVICE_NAME_MAX);
	case ATTR(CHARDEV_TYPE):
		return is_string(attr, size, CHARDEV_TYPE_LENGTH);
	case ATTR(LINK_TYPE):
	case ATTR(NDEV_NAME):
		return is_string(attr, size, IF_NAMESIZE);
	case ATTR(STAT_HWCOUNTER_ENTRY_NAME):
		return is_string(attr, size, U16_MAX);
	/* These are only for answers. */
	case ATTR(CHARDEV_NAME):
	case ATTR(DEV_PROTOCOL):
	case ATTR(DRIVER_STRING):
	case ATTR(FW_VERSION):
	case ATTR(RES_KERN_NAME):
	case ATTR(RES_SUMMARY_ENTRY_NAME):
		return is_string(attr, size, 1);
	default:
		return true;
	}
}

/* Unknown attributes are passed over, as are stray bytes at the end. */
int parse_attributes(struct call *call)
{
	const char *start = (const char *)call->request;
	const size_t size = call->request->nlmsg_len;

	for (size_t at = NLMSG_HDRLEN; at + sizeof(struct nlattr) <= size;) {
		const struct nlattr *attr = (const void *)(start + at);
		const unsigned int type = attr->nla_type & NLA_TYPE_MASK;

		if (attr->nla_len < sizeof(*attr) || attr->nla_len > size - at)
			break;
		if (!is_valid(attr))
			return -ERANGE;
		if (type < ATTRIBUTES)
			call->attrs[type] = attr;
		at += NLA_ALIGN(attr->nla_len);
	}
	return 0;
}

u32 get_u32(const struct call *call, unsigned int type)
{
	return *(const u32 *)(call->attrs[type] + 1);
}

const char *get_string(const struct call *call, unsigned int type)
{
	return (const char *)(call->attrs[type] + 1);
}

bool take_card(struct call *call)
{
	call->device = call->socket->devices[call->card];
	return call->device && !READ_ONCE(call->device->is_removed);
}

int find_device(struct call *call)
{
	if (!call->attrs[ATTR(DEV_INDEX)])
		return -EINVAL;
	for (call->card = 0; call->card < CARD_MAX_CARDS; call->card++)
		if (take_card(call) && READ_ONCE(call->device->index) ==
					       get_u32(call, ATTR(DEV_INDEX)))
			return 0;
	return -EINVAL;
}

int find_any_port(struct call *call)
{
	int err = find_device(call);

	if (err || !call->attrs[ATTR(PORT_INDEX)])
		return err;
	call->port = get_u32(call, ATTR(PORT_INDEX));
	return rdma_is_port_valid(call->device, call->port) ? 0 : -EINVAL;
}

int find_port(struct call *call)
{
	return find_any_port(call) ?: call->port ? 0 : -EINVAL;
}
