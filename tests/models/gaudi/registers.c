// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Register pages: addresses with nothing behind them, a page for each CQ and then each FIFO. */
#include <sys/mman.h>

#include "model.h"

#define PORT_PAGES (PORT_CQS + PORT_FIFOS)
#define CARD_PAGES (MAX_PORTS * PORT_PAGES)

static char *pages;

__attribute__((constructor)) static void reserve_pages(void)
{
	pages = mmap(NULL, MAX_CARDS * CARD_PAGES * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	check_host(pages != MAP_FAILED, "reserve the register pages");
}

char *register_page(const struct port *port, unsigned int page)
{
	page += port->card->index * CARD_PAGES + (port->number - 1) * PORT_PAGES;
	return pages + page * PAGE;
}

static bool store(struct port *port, unsigned int page, unsigned int offset, u64 value,
		  unsigned int bytes)
{
	if (page < PORT_CQS) {
		if (!port->cqs[page].port || offset != CQ_REGISTER)
			return false;
		cq_store(&port->cqs[page], value, bytes);
		return true;
	}
	page -= PORT_CQS;
	if (!port->fifos[page].port || (offset & ~4U) != FIFO_REGISTER || bytes != 4)
		return false;
	fifo_store(&port->fifos[page], offset != FIFO_REGISTER, value);
	return true;
}

void gaudi_model_store(void *address, u64 value, unsigned int bytes)
{
	uintptr_t offset = (uintptr_t)address - (uintptr_t)pages, page = offset / PAGE;
	struct card *card = page / CARD_PAGES < MAX_CARDS ? cards[page / CARD_PAGES] : NULL;

	if (!card || !store(&card->ports[page % CARD_PAGES / PORT_PAGES], page % PORT_PAGES,
			    offset % PAGE, value, bytes))
		violation(EFAULT, "no register takes %u bytes at %p", bytes, address);
}
