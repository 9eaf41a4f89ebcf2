// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * XRC domains and their receiving QPs. These alone are shared between open
 * devices, and each lives until its last handle goes.
 */
#include <fcntl.h>
#include <unistd.h>

#include "uobject.h"

struct target {
	LIST_ENTRY(target) link;
	struct ib_qp *qp;
	struct restrack_entry resource;
	LIST_HEAD(, ib_uobject) handles;
};

struct domain {
	LIST_ENTRY(domain) link;
	struct ib_xrcd *xrcd;
	unsigned int handles;
	LIST_HEAD(, target) targets;
	/* The file that names it, if any; held open to keep its number. */
	u64 file_device, file_inode;
	int fd;
};

/* Guards the list of domains and their counts of handles. */
static pthread_mutex_t domains_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, domain) domains;

/* Guards the lists of targets and their handles. Interrupts take it. */
static pthread_mutex_t targets_mutex = PTHREAD_MUTEX_INITIALIZER;

static struct domain *find_domain(const struct uverbs_command *command)
{
	struct domain *domain;

	LIST_FOREACH(domain, &domains, link)
		if (domain->fd >= 0 &&
		    domain->xrcd->device == command->device &&
		    domain->file_device == command->call->named.device &&
		    domain->file_inode == command->call->named.inode)
			break;
	return domain;
}

static void free_domain(struct domain *domain)
{
	if (domain->fd >= 0)
		close(domain->fd);
	kfree(domain->xrcd);
	kfree(domain);
}

static struct domain *create_domain(struct uverbs_command *command, bool named)
{
	struct domain *domain = kzalloc(sizeof(*domain), GFP_KERNEL);
	const struct uverbs_call *call = command->call;
	int err = -ENOMEM;

	if (!domain)
		return ERR_PTR(err);
	*domain = (struct domain){
		.xrcd = rdma_zalloc_drv_obj(command->device, ib_xrcd),
		.file_device = call->named.device,
		.file_inode = call->named.inode,
		.fd = named ? fcntl(call->named_fd, F_DUPFD_CLOEXEC, 0) : -1,
	};
	if (named && domain->fd < 0) {
		err = -errno;
	} else if (domain->xrcd) {
		domain->xrcd->device = command->device;
		err = command->device->ops.alloc_xrcd(domain->xrcd,
						      command->udata);
	}
	if (err) {
		free_domain(domain);
		return ERR_PTR(err);
	}
	LIST_INSERT_HEAD(&domains, domain, link);
	return domain;
}

static struct domain *open_domain(struct uverbs_command *command)
{
	const struct ib_uverbs_open_xrcd *request = command->request;
	struct domain *domain;

	if ((int)request->fd == -1)
		return create_domain(command, false);
	if (command->call->named_fd < 0)
		return ERR_PTR(refuse(
			EBADF, "ibv_open_xrcd: descriptor %d is not open",
			(int)request->fd));
	domain = find_domain(command);
	if (domain && (request->oflags & O_EXCL))
		return ERR_PTR(decline(
			EINVAL,
			"ibv_open_xrcd: O_EXCL is set, and the file has a domain"));
	if (!domain && !(request->oflags & O_CREAT))
		return ERR_PTR(decline(
			EAGAIN,
			"ibv_open_xrcd: the file has no domain, and O_CREAT is not set"));
	return domain ?: create_domain(command, true);
}

int uverbs_open_xrcd(struct uverbs_command *command)
{
	struct ib_uverbs_open_xrcd_resp *response = command->response;
	struct ib_uobject *uobject;
	struct domain *domain;

	if (!command->device->ops.alloc_xrcd)
		return decline(EOPNOTSUPP, "ibv_open_xrcd needs ConnectX");
	uobject = uobject_new(command->file, UOBJECT_XRCD, 0);
	if (!uobject)
		return -ENOMEM;
	pthread_mutex_lock(&domains_mutex);
	domain = open_domain(command);
	if (!IS_ERR(domain))
		domain->handles++;
	pthread_mutex_unlock(&domains_mutex);
	if (IS_ERR(domain))
		return uobject_finish(uobject, NULL, PTR_ERR(domain), NULL);
	return uobject_finish(uobject, domain, 0, &response->xrcd_handle);
}

int uverbs_end_xrcd(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct domain *domain = uobject->object;
	bool last;

	if (uobject->dependents)
		return -EBUSY;
	pthread_mutex_lock(&domains_mutex);
	last = !--domain->handles;
	if (last)
		LIST_REMOVE(domain, link);
	pthread_mutex_unlock(&domains_mutex);
	if (last) {
		WARN_ON(domain->xrcd->device->ops.dealloc_xrcd(domain->xrcd,
							       udata));
		free_domain(domain);
	}
	return 0;
}

int uverbs_close_xrcd(struct uverbs_command *command)
{
	const struct ib_uverbs_close_xrcd *request = command->request;

	return uobject_destroy(command, UOBJECT_XRCD, request->xrcd_handle,
			       NULL);
}

struct ib_xrcd *xrc_enter_domain(struct ib_uobject *uobject, u32 handle)
{
	struct ib_uobject *domain =
		uobject_lookup(uobject->file, UOBJECT_XRCD, handle);

	if (IS_ERR(domain))
		return ERR_PTR(PTR_ERR(domain));
	uobject->domain = domain;
	domain->dependents++;
	return ((struct domain *)domain->object)->xrcd;
}

static void target_event(struct ib_event *event, void *context)
{
	struct target *target = context;
	struct ib_uobject *uobject;

	pthread_mutex_lock(&targets_mutex);
	LIST_FOREACH(uobject, &target->handles, opened)
		uobject_event(event, uobject);
	pthread_mutex_unlock(&targets_mutex);
}

/* As in Linux, the driver gets neither a caller nor a PD. */
int xrc_create_target(struct ib_uobject *uobject, struct ib_qp *qp,
		      struct ib_qp_init_attr *init)
{
	struct target *target = kzalloc(sizeof(*target), GFP_KERNEL);
	struct domain *domain = uobject->domain->object;
	int err;

	if (!target)
		return -ENOMEM;
	target->qp = qp;
	qp->event_handler = target_event;
	qp->qp_context = target;
	err = qp->device->ops.create_qp(qp, init, NULL);
	if (err) {
		kfree(target);
		return err;
	}
	qp->xrcd = init->xrcd;
	restrack_add_kernels(&target->resource, RESTRACK_QP, qp->device, qp,
			     "ib_uverbs");
	pthread_mutex_lock(&targets_mutex);
	LIST_INSERT_HEAD(&target->handles, uobject, opened);
	LIST_INSERT_HEAD(&domain->targets, target, link);
	pthread_mutex_unlock(&targets_mutex);
	return 0;
}

static struct ib_qp *open_target(struct ib_uobject *uobject, u32 number)
{
	struct domain *domain = uobject->domain->object;
	struct target *target;

	pthread_mutex_lock(&targets_mutex);
	LIST_FOREACH(target, &domain->targets, link)
		if (target->qp->qp_num == number)
			break;
	if (target)
		LIST_INSERT_HEAD(&target->handles, uobject, opened);
	pthread_mutex_unlock(&targets_mutex);
	if (target)
		return target->qp;
	caller_log(CARD_EXPLAIN,
		   "ibv_open_qp: this XRC domain has no receiving QP %#x",
		   number);
	return NULL;
}

int uverbs_open_qp(struct uverbs_command *command)
{
	const struct ib_uverbs_open_qp *request = command->request;
	struct ib_uverbs_create_qp_resp *response = command->response;
	struct ib_uobject *uobject =
		uobject_new(command->file, UOBJECT_QP, request->user_handle);
	struct ib_qp *qp = NULL;

	if (!uobject)
		return -ENOMEM;
	if (request->qp_type == IB_QPT_XRC_TGT &&
	    !IS_ERR(xrc_enter_domain(uobject, request->pd_handle)))
		qp = open_target(uobject, request->qpn);
	response->qpn = request->qpn;
	return uobject_finish(uobject, qp, qp ? 0 : -EINVAL,
			      &response->qp_handle);
}

void xrc_close_target(struct ib_uobject *uobject)
{
	struct ib_qp *qp = uobject->object;
	struct target *target = qp->qp_context;
	bool last;

	pthread_mutex_lock(&targets_mutex);
	LIST_REMOVE(uobject, opened);
	last = LIST_EMPTY(&target->handles);
	if (last)
		LIST_REMOVE(target, link);
	pthread_mutex_unlock(&targets_mutex);
	if (!last)
		return;
	restrack_del(&target->resource);
	WARN_ON(qp->device->ops.destroy_qp(qp, NULL));
	kfree(qp);
	kfree(target);
}
