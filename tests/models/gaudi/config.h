/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A model of Gaudi 2 and Gaudi 3 cards, for tests. It stands in for libhbl.so and for
 * /dev/accel/accelN. It refuses what a card would refuse, with one line on stderr that
 * starts "gaudi model:". Injected faults and unreachable peers print nothing.
 *
 * These variables, each with the prefix GAUDI_MODEL_, are read whenever a card is opened and
 * hold for that card. An invalid value aborts the process.
 *
 * DIR        A private directory, best on tmpfs. Processes that share it share their cards.
 *            Its file "opens" gets a line with the card's name for each open of an accel node.
 *            On a real card, each is followed by a reset.
 * CARDS      The cards that this process sees, such as "0:gaudi2,1:gaudi3"; none by default.
 *            Card N, from 0 to 7, is hbl_N and /dev/accel/accelN, and has one user at a time.
 * PORTS      The mask of enabled hardware ports. 0xc00106: verbs ports 1 to 5 are hardware
 *            ports 1, 2, 8, 22 and 23.
 * EXTERNAL   The mask of external ports, 0xc00100. An internal port is wired to the same
 *            port of card N xor 1, and an external one reaches every other external one.
 * DOWN       The mask of ports whose link is down, 0.
 * LOOPBACK   The mask of ports in MAC loopback, 0. Only such a port reaches itself, and it
 *            reaches no other. The exception is a Gaudi 3 QP with the loopback capability.
 * CABLING    "direct", the default: external ports have link-local GIDs only, and GID 0 passes.
 *            "switch": only GID 5 passes, which is RoCE v2 ::ffff:198.18.CARD.(PORT + 1).
 * OLD        1 for a library from before hw_ports_mask and ext_ports_mask.
 * DRAM       Bytes of device memory, 1 GiB.
 * RETRIES    Timeouts after which a write to an unreachable peer fails. 254, which at the
 *            usual timeout of 13 takes 8.3 s.
 * CQ_FULL    "stall", the default, holds the sender back. "overrun" makes it a violation.
 * DELAY      Any of "fifo,valid,wire": the FIFO's consumer word, the CQE's valid bit and the
 *            writes themselves wait for the card's next tick, some 250 us away.
 * CQ_START   The first value of a CQ's producer word, 0.
 * FIFO_START The doorbells that a new FIFO has already consumed, 0.
 * QP_START   The writes that a new QP has already sent, 0. On a card these three are always 0,
 *            so only a caller that starts its own counts at the same values can use them.
 * FAULT      KIND@N, which hits the card's Nth write, counting from 1:
 *              qp     the QP fails; "qp@N:0x48" chooses the syndrome, 0x40 by default
 *              byte   the middle byte of the payload arrives inverted
 *              tag    the tag arrives with bit 0 inverted
 *              cq     the sender's CQ fails
 *              fatal  the card fails, and sends nothing more
 *              link   the port's link goes down
 *              peer   no peer answers any more
 *
 * The model moves mapped host memory onto a file in DIR, a page at a time, so that another
 * process can write to it. Two mappings therefore cannot share a page.
 */
#ifndef GAUDI_CONFIG_H
#define GAUDI_CONFIG_H

#include "abi.h"

#define MAX_CARDS 8

enum fault {
	FAULT_NONE,
	FAULT_QP,
	FAULT_BYTE,
	FAULT_TAG,
	FAULT_CQ,
	FAULT_FATAL,
	FAULT_LINK,
	FAULT_PEER,
};

enum delay {
	DELAY_FIFO = 1,
	DELAY_VALID = 2,
	DELAY_WIRE = 4,
};

struct config {
	bool gaudi3, switched, old, overrun;
	u32 ports, external, down, loopback;
	u32 retries, delay, cq_start, fifo_start, qp_start;
	u64 dram;
	enum fault fault;
	u64 fault_at;
	u32 syndrome;
};

const char *config_directory(void);
/* Returns false if this process does not see that card. */
bool config_read(unsigned int card, struct config *config);

#endif
