/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The commands that the chips share, and parts for those of their own. */
#ifndef MFHCA_CARD_FIRMWARE_HANDLERS_H
#define MFHCA_CARD_FIRMWARE_HANDLERS_H

#include "image.h"

/* icm.c: the commands of the chips that have no memory of their own. */
extern const struct card_handler icm_handlers[];

/* setup.c */
extern const struct card_handler shared_handlers[];
void setup_report_firmware(const struct card *card, struct mfhca_fw *out);
void setup_report_limits(const struct card *card, struct mfhca_dev_lim *out);
void setup_report_icm(struct mfhca_dev_lim *out);
int setup_query_adapter(struct card *card, struct card_command *command);
int setup_open(struct card *card, const struct mfhca_init_hca *in,
	       __u32 mcg_hash_size, __u32 largest_mcg);
int setup_set_port(struct card *card, struct card_command *command);

/* object_commands.c */
int sw2hw_mpt(struct card *card, struct card_command *command);
int hw2sw_mpt(struct card *card, struct card_command *command);
int sync_mpts(struct card *card, struct card_command *command);
int sw2hw_eq(struct card *card, struct card_command *command);
int hw2sw_eq(struct card *card, struct card_command *command);
int sw2hw_cq(struct card *card, struct card_command *command);
int hw2sw_cq(struct card *card, struct card_command *command);
int resize_cq(struct card *card, struct card_command *command);
struct mfhca_cqc *stored_cq(struct card *card, const struct card_cq *cq);
void *stored_srq(struct card *card, const struct card_srq *srq);
int sw2hw_srq(struct card *card, struct card_command *command);
int hw2sw_srq(struct card *card, struct card_command *command);
int query_srq(struct card *card, struct card_command *command);
int arm_srq(struct card *card, struct card_command *command);

/* qp.c */
void path_merge(struct mfhca_qp_path *to, const struct mfhca_qp_path *from,
		__u32 options);
void path_read(const struct mfhca_qp_path *from, struct card_address *address,
	       __u8 *pkey_index, __u8 *ack_timeout);
__u8 qp_rights(bool read, bool write, bool atomic);
void qp_read_sizes(const struct mfhca_qpc *context,
		   struct card_qp_config *config);
int modify_qp(struct card *card, struct card_command *command);
int fail_qp(struct card *card, struct card_command *command);
int reset_qp(struct card *card, struct card_command *command);
int query_qp(struct card *card, struct card_command *command);

#endif
