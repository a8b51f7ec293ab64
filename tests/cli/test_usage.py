# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Command lines that are refused with exit status 2, and the cause that each message names."""

import pytest


@pytest.mark.parametrize("line, cause", [
    ("frobnicate", "compare, run, serve"),
    ("run", "name a test"),
    ("run sned_lat", "send_lat, send_bw"),
    ("run send_lat -s 4x", "'4x' is not a size"),
    ("run send_lat -s 2G", "to 1 GiB"),
    ("run send_lat -s 8M:2", "must rise"),
    ("run send_lat -n -1", "'-1' is not a whole number from 1"),
    ("run send_lat -n 0", "from 1"),
    ("run send_lat -n 5 -D 1", "either -n or -D"),
    ("run send_lat -D nan", "not a time"),
    ("run send_lat -n", "takes a value"),
    ("run send_lat -m 1500", "256, 512, 1024, 2048, 4096 or 8192"),
    ("run send_lat -S 16", "0 to 15"),
    ("run send_lat -b", "bandwidth"),
    ("run send_bw -t 4 -l 8", "post list"),
    ("run send_bw -t 4 -Q 8", "send depth"),
    ("run write_lat -s 0", "last byte"),
    ("run send_bw --inject imm:1", "immediate"),
    ("run send_bw --inject payload:5 -n 5", "past the last"),
    ("run send_bw --inject 5", "payload:N"),
    ("run send_bw --backend krnl", "kernel, verbs"),
    ("run send_bw --backend verbs,kernel", "compare takes a list"),
    ("run send_bw --verif", "unknown option"),
    ("run send_bw -Z", "unknown option"),
    ("run send_bw -R -m 1024", "with -R"),
    ("run send_bw -R -c UD", "only RC"),
    ("run send_bw --seed 4294967296", "4294967295"),
    ("run send_bw --format xml", "table, json, csv"),
    ("run send_bw --output /nowhere/x", "No such file"),
    ("run send_bw localhost:99", "with -p"),
    ("run send_bw a b", "only a flood"),
    ("run '\x1b[2J'", "'?[2J'"),
    ("run send_bw --backend null:verbs", "cannot talk"),
    ("run send_bw --rate 0.5", "messages a second"),
    ("run send_bw --rate 1k -b", "bidirectional"),
    ("run send_bw --rate 1 --timeout 1", "time out"),
    ("run send_bw --interval 1ms", "milliseconds in an interval: 1, and the limit is 50"),
    ("run send_bw --lanes 32 -q 300", "8192"),
    ("run send_bw --cpu 3-1", "must rise"),
    ("run send_bw -D 1e-12", "not a time"),
    ("compare send_bw -D 0", "never ends"),
    ("compare --precision 2", "such as 2%"),
    ("compare --precision 2% --rounds 9", "in place of --rounds"),
    ("run send_bw --require p99", "quotes"),
    ("run send_bw --require 'p98<1us'", "p99"),
    ("run send_bw --require 'p99<20'", "ns, us"),
    ("run send_bw --require 'bw>90gb/s'", "Gb/s"),
    ("report", "name a file"),
    ("report /nowhere", "No such file"),
    ("serve --allow 10.0.0.0/33", "not an address or a network"),
    ("run flood_p localhost LOCALHOST", "named twice"),
    ("run flood_p localhost,::1", "spaces between"),
    ("run flood_p localhost --ranks 3", "--ranks is 3, but"),
    ("run flood_p --ranks 1025", "2 to 1024"),
    ("run send_lat --ranks 3", "only a flood"),
    ("run send_lat -i 1,2", "second value"),
    ("run send_lat -d a:b,c", "either a list"),
    ("run send_lat --vary qps=1,2", "for compare"),
    ("compare --vary qps", "not like"),
    ("compare --vary qps=1", "two values"),
    ("compare --vary qps=1,x", "qps=x: 'x' is not"),
    ("compare --vary rounds=1,2", "not an option of a single run"),
    ("compare --vary verify=1,0", "off, on"),
    ("compare --vary size=2:8,4", "one size"),
    ("compare --vary qps=1,2 --vary q=3,4", "varied twice"),
    ("compare --vary q=1,2 --vary t=1,2 --vary r=1,2 --vary l=1,2 --vary Q=1,2", "limit of 4"),
    ("compare --vary q=1,2,3,4,5 --vary t=1,2,3,4,5 --backend null,null,null", "limit of 64"),
    ("run send_lat --cq-moderation 16", "such as 16:8"),
    ("run send_lat --cq-pool --poll spin", "softirq or a workqueue"),
    ("run send_lat --comp-vector 1 --poll spin", "raises no events"),
    ("run io_read_lat --rwmixread 30", "mix reads and writes"),
    ("run io_read_lat --split 5000", "multiple of 4096"),
])
def test_bad_usage_gets_one_line(cli, line, cause):
    ended = cli(line)
    assert (ended.status, ended.stdout) == (2, "")
    assert cause in ended.stderr and ended.stderr.count("\n") == 1


@pytest.mark.parametrize("arguments, words", [
    ("fadd_lat -s 16", "4 or 8 bytes"),
    ("add_bw -b", "cannot be bidirectional"),
    ("cswap_lat --one-sided --emulate", "needs the target's CPU"),
    ("flood_p -s 64", "move 8 bytes"),
    ("flood_put -s 12", "whole words"),
    ("stream_bw -s 0", "no empty messages"),
    ("tag_bw --recv-size 9", "only stream"),
    ("send_bw --iov 64,4k -s 100", "add up to the size"),
    ("send_bw --iov 64,4k --recv-iov 64", "add up to the size"),
    ("send_bw --iov 64,4k --iov-stride 1k", "longer than its stride"),
    ("send_bw --iov-stride 1k", "needs a list"),
    ("send_bw --iov 64,0", "--iov"),
    ("send_bw --iov 64,,1", "--iov"),
    ("send_bw --iov " + ",".join(["1"] * 65), "exceeds the limit of 64"),
    ("write_bw --iov 8,8 --recv-iov 4,12", "is contiguous"),
    ("send_lat --counts 4", "are for sendrecv"), ("sendrecv --counts 4 -s 8", "not both"),
    ("sendrecv --testsizes 9,2", "'2'"), ("sendrecv --counts 9 --recvcnt 8", "smaller"),
    ("sendrecv --typelist MPI_INT -s 6", "whole elements"),
    ("sendrecv --counts 999999999", "3221229504, and the limit is 1073741824"),
    ("send_lat --gpu 0", "needs device or shared"), ("send_lat --gpu 1b:00", "bus address"),
    ("send_lat --memtype all --sendmem host", "choose both"), ("send_lat --memtype gpu", "device"),
    ("write_bw --recvmem host --one-sided", "target's CPU"),
    ("send_lat --inject gap:0", "only sendrecv"),
    ("send_lat --breakdown", "only the io tests"), ("write_bw --srq", "only the io tests"),
    ("io_read_bw -s 0", "at least one byte"), ("io_write_bw -b", "cannot be bidirectional"),
    ("reg_lat --registration once", "each time"), ("send_lat -e --rate 1k", "spin or yield"),
])
def test_an_invalid_spec_is_refused(cli, arguments, words):
    ended = cli(f"run {arguments} --backend null")
    assert ended.status == 2 and words in ended.stderr


@pytest.mark.parametrize("arguments, wanted, limit", [
    ("send_bw -q 4097 --lanes 2", 8194, 8192), ("send_bw -t 4 -l 5", 5, 4),
    ("send_bw -t 4 -Q 6", 6, 4), ("flood_put --ranks 4 -q 3000", 12000, 8192),
    ("send_bw --iov 64,4k --iov-stride 1k", 4096, 1024), ("send_bw --iov 64,4k -s 100", 4160, 100),
    ("send_bw --iov 8,8 --iov-stride 1G", 2**30 + 8, 2**30), ("pipeline -s 9 --recv-size 8", 8, 9),
    ("send_lat --rate 3 --lanes 2 --timeout 1", 3, 4), ("send_bw --interval 20ms", 20, 50),
    ("send_bw -n 5 --inject payload:7", 7, 4)])
def test_a_refusal_about_a_limit_gives_both_numbers(cli, arguments, wanted, limit):
    ended = cli(f"run {arguments} --backend null")
    assert ended.status == 2
    assert (f": {wanted}, and the limit is {limit}" in ended.stderr
            or f" {wanted} exceeds the send depth of {limit}" in ended.stderr)
