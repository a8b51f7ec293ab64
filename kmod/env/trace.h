/* SPDX-License-Identifier: GPL-2.0 */
/* The module's tracepoints. None of them is on the data path. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdmakperf

#if !defined(RKP_ENV_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define RKP_ENV_TRACE_H

#include <linux/tracepoint.h>

#define RKP_TRACE_NAME_SIZE 24

/* clang-format off */
TRACE_EVENT(rdmakperf_job_state,
	    TP_PROTO(u32 id, const char *state),
	    TP_ARGS(id, state),
	    TP_STRUCT__entry(__field(u32, id)
			     __array(char, state, RKP_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->id = id;
			   strscpy_pad(__entry->state, state, RKP_TRACE_NAME_SIZE);),
	    TP_printk("job=%u state=%s", __entry->id, __entry->state)
);

TRACE_EVENT(rdmakperf_job_error,
	    TP_PROTO(u32 id, const char *step, const char *cause, u32 code),
	    TP_ARGS(id, step, cause, code),
	    TP_STRUCT__entry(__field(u32, id)
			     __field(u32, code)
			     __array(char, step, RKP_TRACE_NAME_SIZE)
			     __array(char, cause, RKP_TRACE_NAME_SIZE)),
	    TP_fast_assign(__entry->id = id;
			   __entry->code = code;
			   strscpy_pad(__entry->step, step, RKP_TRACE_NAME_SIZE);
			   strscpy_pad(__entry->cause, cause, RKP_TRACE_NAME_SIZE);),
	    TP_printk("job=%u step=%s cause=%s code=%u",
		      __entry->id, __entry->step, __entry->cause, __entry->code)
);

/* clang-format on */

#endif /* RKP_ENV_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
