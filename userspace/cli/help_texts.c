// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The prose of each command's --help. tests/cli/test_help.py runs every example. */
#include <stddef.h>

#include "cli/help.h"

#define TESTS_AND_HOSTS                                                                           \
	"TESTS are names or groups with commas between, such as send_lat,write_bw or basic; "     \
	"'rdmakperf list' has them all. A HOST runs 'rdmakperf serve', and only a flood takes "   \
	"several. With none, both ends run on this machine. The kernel back end needs root.\n"    \
	"No option is needed: the defaults suit the test, the size and the device, and give "     \
	"about a second for each result. What you do set is used as it is, or refused. "          \
	"Sizes take k, M and G, as powers of 1024; times are seconds, or take ms, m and h.\n"     \
	"The exit status is 0 if it passed, 1 for wrong data or a requirement missed, 2 for bad " \
	"usage, 3 if it cannot run here, and 4 if the run broke."

/* clang-format off */
static const struct rkp_help_section test_sections[] = {
	{ "What to run", "backend vary size all iterations duration rounds precision warmup rate "
			 "bidirectional send-with-imm write-with-imm seed timeout" },
	{ "Checks and output", "verify inject require format output histogram interval" },
	{ "Devices and path", "ib-dev ib-port gid-index port connection mtu rdma-cm sl tclass "
			      "hop-limit pkey qp-timeout retry-count" },
	{ "Queues and CPUs", "lanes qps tx-depth rx-depth post-list cq-mod inline-size outs poll "
			     "events cpu use-old-post-send" },
	{ "Memory", "sendmem recvmem memtype stage-send stage-recv no-gpu pipeline-threshold "
		    "pipeline-buffers pipeline-buffer-size" },
	{ "Scatter lists", "iov iov-stride recv-iov recv-iov-stride max-sge" },
	{ "Datatypes", "typelist counts recvcnt testsizes repeat first-layout" },
	{ "Atomics", "one-sided emulate shared-word" },
	{ "Tags and streams", "wildcard probe eager-limit recv-size recv-data" },
	{ "Floods", "ranks no-self" },
	{ "Storage", "registration invalidate registrar srq breakdown" },
	{},
};

const struct rkp_help rkp_compare_help = {
	.introduction = "By default it runs the group core through user verbs and kernel verbs, "
			"in alternating rounds, and gives their ratio with its 95% interval.\n"
			TESTS_AND_HOSTS,
	.sections = test_sections,
	.examples = (const struct rkp_example[]){
		{ "Kernel verbs beside user verbs, on this machine", "" },
		{ "Between two hosts, from 64 bytes to 1 MiB", "write_bw,read_lat node1 -s 64:1M" },
		{ "What sleeping for a completion costs in the kernel",
		  "send_lat --backend kernel --vary poll=spin,event" },
		{ "As many rounds as it takes to know the ratio within 2%",
		  "send_lat node1 --precision 2%" },
		{},
	},
};

const struct rkp_help rkp_run_help = {
	.introduction = TESTS_AND_HOSTS,
	.sections = test_sections,
	.hidden = "vary precision",
	.examples = (const struct rkp_example[]){
		{ "Latency through kernel verbs, with its distribution", "send_lat -H" },
		{ "Bandwidth to a server through user verbs, saved for 'report'",
		  "write_bw node1 --backend verbs -a --output before.json" },
		{ "A minute with every byte checked, and a line each second",
		  "send_bw node1 -D 60 --verify --interval 1" },
		{ "Fail unless the tail is short enough", "read_lat node1 --require 'p99<20us'" },
		{ "Every rank to every rank, over three hosts", "flood_putnbi node1 node2" },
		{ "With no device: what rdmakperf itself costs", "send_lat --backend null" },
		{},
	},
};

const struct rkp_help rkp_serve_help = {
	.introduction = "It takes no test options, and serves one client at a time until it is "
			"interrupted. Run it as root if clients are to use the kernel back end.\n"
			"By default it serves this machine only. A client is known by its address "
			"alone, and can make the server send RDMA traffic anywhere, so allow only "
			"networks that you trust.",
	.examples = (const struct rkp_example[]){
		{ "One client from a neighbouring host, and then exit", "--once" },
		{ "A standing server for a cluster", "--allow 192.0.2.0/24 --max-memory 8G" },
		{},
	},
};

const struct rkp_help rkp_devices_help = {
	.introduction = "Start here if a test cannot run. A device, a port and a GID index are "
			"what -d, -i and -x take in 'run' and 'compare'. Only root is shown what "
			"the kernel back end can use.",
	.examples = (const struct rkp_example[]){
		{ "What this machine has", "" },
		{ "The same, for a script", "--format json" },
		{},
	},
};

const struct rkp_help rkp_list_help = {
	.introduction = "A test's name, or a group's, is what 'run' and 'compare' take as TESTS. "
			"The list is the same on every machine; 'rdmakperf devices' shows what "
			"this one has.",
	.examples = (const struct rkp_example[]){
		{ "Every test, with its back ends, transports and groups", "" },
		{ "The same, for a script", "--format json" },
		{},
	},
};

const struct rkp_help rkp_plan_help = {
	.introduction = "A line of FILE is a test, a number of ranks, and options of 'run', as in "
			"'send_lat 2 arg=-size=64 timeLimit=60'. Every line is checked before any "
			"runs, and each takes as many of the HOSTs as it needs. With no HOST, all "
			"ranks run on this machine.\n"
			"The plans of the examples are in the source, and are installed in "
			"PREFIX/share/rdmakperf.",
	.examples = (const struct rkp_example[]){
		{ "Does RDMA work here at all?", "plans/smoke" },
		{ "Look for mistakes in a plan", "plans/storage --check" },
		{ "Against a server, with a report for CI", "plans/smoke node1 --junit smoke.xml" },
		{},
	},
};

const struct rkp_help rkp_report_help = {
	.introduction = "A FILE is the JSON that 'run', 'compare' or 'plan' saved. Of two, the "
			"first is the baseline, and their ratio has an interval if both ran several "
			"rounds. It needs no device and no module.",
	.examples = (const struct rkp_example[]){
		{ "For a spreadsheet", "before.json --format csv" },
		{ "Did a change make it faster?", "before.json after.json" },
		{ "Fail if latency rose by a tenth",
		  "before.json after.json --require 'send_lat:ratio<1.1'" },
		{ "A page to send, with plots; it needs matplotlib",
		  "before.json after.json --html results.html" },
		{},
	},
};

const struct rkp_help rkp_perf_test_help = {
	.introduction = "The server serves one client and exits. The client chooses the test, and "
			"prints the table of 'run'; each end chooses its own device, port and GID. A "
			"server that was given any other option refuses a client that differs in it.",
	.examples = (const struct rkp_example[]){
		{ "The server, on node1", "-d hbl_0 -i 1" },
		{ "Its client: bandwidth, checking every byte", "-d hbl_0 -i 1 -t bw -c node1" },
		{},
	},
};

static const struct rkp_help_section ib_sections[] = {
	{ "What to run", "size all iters duration margin run-infinitely bidirectional atomic-type "
			 "send-with-imm write-with-imm perform-warm-up data-validation" },
	{ "Device and path", "ib-dev ib-port gid-index port connection mtu rdma-cm sl tos tclass "
			     "hop-limit qp-timeout retry-count" },
	{ "Queues", "qp tx-depth rx-depth post-list cq-mod inline-size outs events "
		    "use-old-post-send" },
	{ "Output", "report-gbits output out-json out-json-file limit-bw limit-msgrate noPeak "
		    "CPU-freq version" },
	{ "Not in perftest", "backend save poll cpu pkey timeout allow bind max-memory" },
	{},
};

#define IB_INTRODUCTION                                                                          \
	"With no HOST it is the server, which serves one client and exits. Give both the same "  \
	"flags; both print perftest's table. The other end has to be rdmakperf too. In long "    \
	"names, _ is the same as -. A flag of perftest's that is not listed here is refused."

const struct rkp_help rkp_ib_lat_help = {
	.introduction = IB_INTRODUCTION,
	.sections = ib_sections,
	.examples = (const struct rkp_example[]){
		{ "The server, on node1", "-d mlx5_0 -F" },
		{ "Its client", "-d mlx5_0 -F node1" },
		{ "The same through kernel verbs, with both ends run as root",
		  "-d mlx5_0 -F --backend kernel node1" },
		{},
	},
};

const struct rkp_help rkp_ib_bw_help = {
	.introduction = IB_INTRODUCTION,
	.sections = ib_sections,
	.examples = (const struct rkp_example[]){
		{ "The server, on node1", "-d mlx5_0 -q 4 -D 10 --report_gbits" },
		{ "Its client", "-d mlx5_0 -q 4 -D 10 --report_gbits node1" },
		{ "Through kernel verbs, with both ends run as root",
		  "-d mlx5_0 --backend kernel node1" },
		{},
	},
};

/* clang-format on */
