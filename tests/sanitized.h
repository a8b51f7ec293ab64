/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Included first in every file that is built with sanitizers. The engine has the compiler
 * copy its loop for each mode, and instrumenting those copies would take three quarters
 * of the build. One copy runs the same code.
 */
#include <sys/cdefs.h>

#undef __always_inline
#define __always_inline inline
