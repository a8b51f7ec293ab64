// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The name and the explanation of each quirk, and how those that a result used are shown. */
#include "report/document.h"

/* These are in the order of the bits of enum rdmakperf_quirk. */
/* clang-format off */
const struct rkp_quirk rkp_quirks[RKP_NR_QUIRKS] = {
	{ "no_inline",
	  "inline data does not work, so none is sent, nor by the variants that are compared" },
	{ "no_ud_inline",
	  "inline data does not work on UD, so none is sent, nor by the variants that are "
	  "compared" },
	{ "short_inline",
	  "inline data above 32 bytes may lose its end, so no more is sent, nor by the "
	  "variants that are compared" },
	{ "no_inline_send_inv",
	  "a send with invalidate cannot be inline, so no response is" },
	{ "no_atomics",
	  "atomics are advertised but cannot be posted, so the target's CPU serves them" },
	{ "no_fetch_add",
	  "a fetch-and-add would add 0, so the target's CPU serves it" },
	{ "iwarp_extensions",
	  "sends with immediate and atomics are used, which other iWARP devices lack" },
	{ "base_mr_pages",
	  "fast registration ignores the page size, so MRs have base pages, and are smaller" },
	{ "no_local_inv",
	  "there is no local invalidate" },
	{ "map_mr_sleeps",
	  "ib_map_mr_sg() may sleep, so nothing is registered in softirq" },
	{ "send_inv_writes",
	  "a send with invalidate needs local write access to its data, so the responses have it" },
	{ "one_sge",
	  "an SGE list may send the wrong pages, so every WR has one SGE" },
	{ "signal_all",
	  "every WR must be signaled" },
	{ "signal_large_sends",
	  "a large unsignaled send keeps its buffer too long, so every send is signaled" },
	{ "sq_blocks",
	  "the send queue is limited in bytes, so it holds fewer large WRs than is advertised" },
	{ "shared_ird",
	  "all QPs share one pool of outstanding reads, so each gets fewer than the most" },
	{ "relaxed_ordering",
	  "a registration cannot turn relaxed ordering off" },
	{ "bounce_buffers",
	  "DMA may go through swiotlb, so an MR has 16 MiB at most; one that stays mapped is "
	  "not copied for each message, as a ULP's buffers are" },
	{ "ud_only",
	  "the device has no RC or UC" },
	{ "no_wr_api",
	  "ibv_wr_*() builds broken WRs, so ibv_post_send() is used" },
	{ "no_wr_sge_list",
	  "ibv_wr_set_sge_list() gets lengths wrong, so ibv_post_send() is used" },
	{ "no_next_poll",
	  "ibv_next_poll() may corrupt the CQ, so completions are polled one at a time" },
	{ "no_windows",
	  "memory windows are advertised but cannot be allocated, so ibv_reg_mr() is used" },
	{ "small_mrs",
	  "a larger MR makes the kernel warn, so one has 1 GiB at most" },
	{ "scatter_to_cqe",
	  "small messages would be copied to a CPU address, so scatter-to-CQE is turned off" },
};

/* clang-format on */

void rkp_put_quirks(struct json_object *ep, const struct rkp_rank_info *info)
{
	struct json_object *list, *entry;

	if (!info->quirks)
		return;
	list = rkp_json_put(ep, "quirks", rkp_json_array());
	for (unsigned int i = 0; i < RKP_NR_QUIRKS; i++) {
		if (!(info->quirks & BIT(i)))
			continue;
		entry = rkp_json_append(list, rkp_json_object());
		rkp_json_put_text(entry, "name", rkp_quirks[i].name);
		if (*info->quirks_driver)
			rkp_json_put_text(entry, "driver", info->quirks_driver);
		rkp_json_put_text(entry, "effect", rkp_quirks[i].effect);
	}
}

/* Adds the test of @result to the line of each quirk that @ep used. */
static void add_uses(struct json_object *lines, struct json_object *result, struct json_object *ep)
{
	rkp_json_for_each(quirk, i, rkp_json_get(ep, "quirks")) {
		const char *driver = rkp_json_get_text(quirk, "driver");
		char line[RKP_TEXT_SIZE] = "";

		rkp_strcatf(line, sizeof(line), "Quirk %s of %s on %s: %s",
			    rkp_json_get_text(quirk, "name"),
			    *driver ? driver : rkp_json_get_text(ep, "device"),
			    rkp_backend_label(rkp_json_get_text(ep, "backend")).text,
			    rkp_json_get_text(quirk, "effect"));
		if (!rkp_json_get(lines, line))
			rkp_json_put(lines, line, rkp_json_object());
		rkp_set_add(rkp_json_get(lines, line), rkp_json_get_text(result, "test"));
	}
}

/* Each quirk gets one line, which names its tests unless it bears on all. */
void rkp_print_quirks(struct json_object *doc, FILE *out)
{
	struct json_object *lines = rkp_json_object(), *all = rkp_json_object();

	rkp_json_for_each(result, i, rkp_results(doc)) {
		rkp_set_add(all, rkp_json_get_text(result, "test"));
		rkp_json_for_each(ep, rank, rkp_get_endpoints(result))
			add_uses(lines, result, ep);
	}
	json_object_object_foreach(lines, line, tests) {
		const char *separator = " (";

		fputs(line, out);
		if (json_object_object_length(tests) < json_object_object_length(all)) {
			json_object_object_foreach(tests, test, unused) {
				(void)unused;
				fprintf(out, "%s%s", separator, test);
				separator = ", ";
			}
			fputc(')', out);
		}
		fputs(".\n", out);
	}
	json_object_put(all);
	json_object_put(lines);
}
