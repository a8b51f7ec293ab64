// SPDX-License-Identifier: GPL-2.0
/*
 * The core's own rdma_rw, compiled again so that its DMA goes to the mock. kunit/Kbuild
 * redirects the two calls that map to this copy. The rest are renamed to avoid clashes.
 */
#define rdma_rw_ctx_signature_init unused_rw_ctx_signature_init
#define rdma_rw_ctx_destroy_signature unused_rw_ctx_destroy_signature
#define rdma_rw_ctx_wrs unused_rw_ctx_wrs
#define rdma_rw_ctx_post unused_rw_ctx_post
#define rdma_rw_mr_factor unused_rw_mr_factor
#define rdma_rw_max_send_wr unused_rw_max_send_wr
#define rdma_rw_init_qp unused_rw_init_qp
#define rdma_rw_init_mrs unused_rw_init_mrs
#define rdma_rw_cleanup_mrs unused_rw_cleanup_mrs

#include "../../../../core/rw.c"
