# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Habana's perf_test command line on Soft-RoCE."""

from product import document, each_backend, one_kernel


@one_kernel
@each_backend
def test_on_soft_roce(guest, backend):
    ended = guest.run(f"rdmakperf perf_test & rdmakperf perf_test --backend {backend} -t bw -c "
                      "-n 100 --format json localhost && wait $!")
    [result] = document(ended)["results"]
    assert result["checked"]["payloads"] == 100
