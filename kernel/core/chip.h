/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What differs between generations. Core has validated every argument, and
 * zeroes a context before it is encoded. A chip leaves out the operations of
 * whatever its limits say that it lacks.
 */
#ifndef MFHCA_CORE_CHIP_H
#define MFHCA_CORE_CHIP_H

#include <linux/pci.h>

#include "core/cmd.h"
#include "core/eq.h"
#include "core/queue.h"

struct mfhca_chip {
	const char *name;
	u16 pci_device;

	/* The bits of a number, generation included; zero if it has none. */
	u32 qpn_mask, cqn_mask, pdn_mask;
	u32 special_qp_run; /* the QPs that one CONF_SPECIAL_QP names */
	bool toggles_commands;
	/* The opcode modifiers of HW2SW for a queue, RESIZE_CQ and 2RST_QP. */
	u8 hw2sw_modifier, resize_modifier, reset_modifier;
	bool wants_origin_lid; /* in MAD_IFC's mailbox too */
	bool answers_vendor_smps;
	bool empties_groups; /* before they are erased, as ib_mthca does */
	bool has_congestion_agent;
	bool maps_lanes; /* QP1's packets need the VL of their SL */
	bool has_error_flag; /* the rest of its error buffer may hold anything
			      */
	bool reads_address_vectors; /* from memory, and not from the WQE */
	/* Indices of EQs. Further completion vectors follow the first. */
	u8 async_eq, command_eq, completion_eq;
	const struct mfhca_ring_memory_ops *rings;
	const struct mfhca_record_ops *records; /* NULL if it has none */

	/* Optional: keeps other software off the chip, from before a reset. */
	int (*claim)(void __iomem *registers);
	void (*unclaim)(void __iomem *registers);

	/* From reset to a running HCA, with the limits known; and back. */
	int (*start)(struct mfhca_dev *dev);
	void (*stop)(struct mfhca_dev *dev);
	/* Optional: takes back what a UAR has kept after its last queue. */
	void (*close_uar)(struct mfhca_dev *dev, struct mfhca_uar *uar);
	int (*set_up_port)(struct mfhca_dev *dev, u32 port); /* optional */
	int (*open_port)(struct mfhca_dev *dev, u32 port);
	void (*describe_node)(struct mfhca_dev *dev); /* optional */
	/* For Ethernet ports, which have no management agent. */
	int (*query_link)(struct mfhca_dev *dev, u32 port, bool *up);
	int (*set_gids)(struct mfhca_dev *dev, u32 port,
			const struct ib_gid_attr *table, u32 count);

	/* The entries start a segment, and fit a mailbox and a page of ICM. */
	int (*write_mtt)(struct mfhca_dev *dev, u64 first,
			 const __be64 *entries, u32 count);
	u32 (*number_to_key)(u32 number);
	u32 (*key_to_number)(u32 key);
	void (*encode_mr)(const struct mfhca_dev *dev,
			  const struct mfhca_mr *mr, void *context);
	void (*encode_mw)(const struct mfhca_mw *mw, void *context);
	/* Marks which of a group's members count. */
	void (*seal_group)(struct mfhca_mgm *mgm, u32 members);

	/* Gives a new ring's entries to the device, unless firmware does. */
	void (*prepare_eq)(struct mfhca_eq *eq);
	void (*encode_eq)(const struct mfhca_eq *eq, void *context);
	/* Copies the next entry, if there is one, and hands it back. */
	bool (*take_event)(struct mfhca_eq *eq, struct mfhca_eqe *copy);
	/* Tells the device the consumer index. */
	void (*update_eq)(struct mfhca_eq *eq, bool arm);
	void (*clear_intx)(struct mfhca_dev *dev);
	/* Optional, for a chip with events of its own. True if it was one. */
	u64 (*choose_events)(const struct mfhca_dev *dev, u64 usual);
	bool (*handle_event)(struct mfhca_dev *dev,
			     const struct mfhca_eqe *eqe);
	/* Gives the commands that those events have called for. */
	void (*follow_up)(struct mfhca_dev *dev);

	void (*prepare_cq)(struct mfhca_cq *cq); /* likewise */
	void (*encode_cq)(const struct mfhca_dev *dev,
			  const struct mfhca_cq *cq, void *context);
	void (*encode_resize)(const struct mfhca_ring *ring, u32 entries,
			      void *context);
	void (*encode_moderation)(u16 count, u16 period, void *context);

	struct mfhca_queue_layout (*lay_out_srq)(u32 requests, u32 sges,
						 bool kernel);
	void (*encode_srq)(const struct mfhca_dev *dev,
			   const struct mfhca_srq *srq, void *context);
	u32 (*decode_srq_limit)(const void *context);

	/* The most inline data in a WQE of @size bytes. */
	u32 (*inline_in)(enum mfhca_transport transport, u32 size);
	/* Sets both layouts, and the capabilities that they really give. */
	int (*lay_out_qp)(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			  const struct ib_qp_cap *wanted,
			  const struct mfhca_user_queue *user);
	/* Marks an XRC target's number, and empties its unused send queue. */
	void (*prepare_target)(struct mfhca_qp *qp);
	void (*encode_qp)(const struct mfhca_dev *dev,
			  const struct mfhca_qp *qp,
			  const struct mfhca_transition *transition,
			  void *context);
	void (*decode_qp)(const struct mfhca_dev *dev,
			  const struct mfhca_qp *qp, const void *context,
			  struct ib_qp_attr *attr);

	u32 (*encode_rate)(const struct mfhca_dev *dev, u32 port,
			   enum ib_rate rate);
	enum ib_rate (*decode_rate)(const struct mfhca_dev *dev, u32 port,
				    u32 code);
	void (*encode_av)(const struct mfhca_dev *dev,
			  const struct mfhca_pd *pd,
			  const struct rdma_ah_attr *attr, struct mfhca_av *av);
	void (*decode_av)(const struct mfhca_dev *dev,
			  const struct mfhca_av *av, struct rdma_ah_attr *attr);
};

extern const struct mfhca_chip mfhca_tavor, mfhca_arbel, mfhca_connectx;

/* NULL for a device that the driver does not know. */
const struct mfhca_chip *mfhca_chip_of(u16 pci_device);

/* Claim a chip before each reset, and keep it until it has been stopped. */
int mfhca_claim(const struct mfhca_chip *chip, struct pci_dev *pdev);
void mfhca_unclaim(const struct mfhca_chip *chip, struct pci_dev *pdev);

#endif
