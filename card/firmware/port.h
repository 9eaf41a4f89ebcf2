/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The ports' properties and commands. */
#ifndef MFHCA_CARD_FIRMWARE_PORT_H
#define MFHCA_CARD_FIRMWARE_PORT_H

#include "firmware.h"

#define CARD_PORT_WIDTHS 3 /* 1X and 4X */
#define CARD_VL_CAP	 1 /* one data lane */
#define CARD_MTU_2048	 4
#define CARD_MTU_4096	 5
#define CARD_SDR	 1
#define CARD_DDR	 2
#define CARD_QDR	 4

bool port_is_cabled_for_ethernet(const struct card *card, __u32 number);
void port_init_card(struct card *card);
void port_init_switch(struct card_switch *sw);
void port_set_mtu(struct card_port *port, __u8 mtu);
void port_close_all(struct card *card);
bool port_announce(struct card *card);
int port_open(struct card *card, struct card_command *command);
int port_close(struct card *card, struct card_command *command);
int port_manage(struct card *card, struct card_command *command);

#endif
