// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The multicast groups that each QP has joined. */
#include <arpa/inet.h>
#include <mfhca/hw/packet.h>

#include "uobject.h"

struct membership {
	struct membership *next;
	union ib_gid gid;
	u16 lid;
};

/* The link that points to the membership, or the one that ends the list. */
static struct membership **find(struct ib_qp *qp, const u8 *gid, u16 lid)
{
	struct membership **link = &qp->uobject->groups;

	while (*link && ((*link)->lid != lid ||
			 memcmp((*link)->gid.raw, gid, sizeof(union ib_gid))))
		link = &(*link)->next;
	return link;
}

static bool names_group(const struct ib_qp *qp, const u8 *gid, u16 lid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address) ?
		    !IN_MULTICAST(ntohl(address.s6_addr32[3])) :
		    !IN6_IS_ADDR_MULTICAST(&address))
		return false;
	/* A QP in RESET has no port yet, but all are of one kind. */
	return rdma_protocol_roce(qp->device, 1) ||
	       (lid >= MFHCA_FIRST_MULTICAST_LID &&
		lid != MFHCA_PERMISSIVE_LID);
}

int uverbs_attach_mcast(struct uverbs_command *command)
{
	const struct ib_uverbs_attach_mcast *request = command->request;
	struct ib_qp *qp =
		uobject_find(command->file, UOBJECT_QP, request->qp_handle);
	struct membership **link, *membership;
	char text[INET6_ADDRSTRLEN];
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (qp->qp_type != IB_QPT_UD)
		return refuse(EINVAL, "ibv_attach_mcast: QP %#x is not a UD QP",
			      qp->qp_num);
	if (!names_group(qp, request->gid, request->mlid))
		return refuse(
			EINVAL,
			"ibv_attach_mcast: GID %s with LID %#x is no multicast address",
			inet_ntop(AF_INET6, request->gid, text, sizeof(text)),
			request->mlid);
	link = find(qp, request->gid, request->mlid);
	if (*link)
		return 0;

	membership = kzalloc(sizeof(*membership), GFP_KERNEL);
	if (!membership)
		return -ENOMEM;
	memcpy(membership->gid.raw, request->gid, sizeof(request->gid));
	membership->lid = request->mlid;
	err = qp->device->ops.attach_mcast(qp, &membership->gid,
					   membership->lid);
	if (err)
		kfree(membership);
	else
		*link = membership;
	return err;
}

static int leave(struct ib_qp *qp, struct membership **link)
{
	struct membership *membership = *link;
	int err = qp->device->ops.detach_mcast(qp, &membership->gid,
					       membership->lid);

	if (err)
		return err;
	*link = membership->next;
	kfree(membership);
	return 0;
}

int uverbs_detach_mcast(struct uverbs_command *command)
{
	const struct ib_uverbs_detach_mcast *request = command->request;
	struct ib_qp *qp =
		uobject_find(command->file, UOBJECT_QP, request->qp_handle);
	char text[INET6_ADDRSTRLEN];
	struct membership **link;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	link = qp->qp_type == IB_QPT_UD ?
		       find(qp, request->gid, request->mlid) :
		       NULL;
	if (link && *link)
		return leave(qp, link);
	return refuse(
		EINVAL,
		"ibv_detach_mcast: QP %#x is not attached to GID %s with LID %#x",
		qp->qp_num,
		inet_ntop(AF_INET6, request->gid, text, sizeof(text)),
		request->mlid);
}

void uverbs_leave_groups(struct ib_uobject *uobject)
{
	while (uobject->groups && !leave(uobject->object, &uobject->groups))
		;
}
