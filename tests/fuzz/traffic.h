/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Valid work for the stage's queues, written by the product's ring logic. */
#ifndef MFHCA_TESTS_FUZZ_TRAFFIC_H
#define MFHCA_TESTS_FUZZ_TRAFFIC_H

#include "scene.h"

/* A work request, as a step. */
struct post_step {
	__u8 queue; /* enum queue_name */
	__u8 opcode;
	__u8 key; /* the remote one, or the one to bind or invalidate */
	__u8 flags;
	__u8 repeats; /* under the same doorbell */
	__u8 pieces;
	__u16 length; /* of each */
};

#define POST_INLINE	0x01
#define POST_UNSIGNALED 0x02
#define POST_SOLICITED	0x04
#define POST_UNEXPECTED 0x08 /* with no receive for it */
#define POST_MULTICAST	0x10
#define POST_ARMED	0x20

/* A store to BAR2, as a step. */
struct doorbell_step {
	__u32 offset;
	__u64 value;
} __attribute__((packed));

/* Those that posting has made due. */
extern struct due_doorbells {
	unsigned int count;
	struct doorbell_step steps[32];
} doorbells;

/* Readies the rings, and returns the state for each input to begin with. */
struct traffic *traffic_format(void);
void traffic_begin(const struct traffic *formatted);

/* These two return false if the queue cannot take it, and ring nothing. */
bool traffic_post(struct post_step step);
bool traffic_post_packet(enum queue_name name, struct bytes packet);
bool traffic_post_receive(enum queue_name name);
void traffic_ring(void);
/* Returns how many completions there were, or -1 if any was an error. */
int traffic_poll(void);

/* A step that posts, rings and polls; with no bytes, on every QP. */
bool traffic_step(struct bytes bytes);

/* Calls @use with each of the scene's short, valid lists of requests. */
void traffic_examples(void (*use)(const struct post_step *steps, size_t count));

#endif
