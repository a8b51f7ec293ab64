/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* snprintf() and vsnprintf(), for the few parts of the engine that write text. */
#ifndef RKP_ENV_FORMAT_H
#define RKP_ENV_FORMAT_H

#include <stdarg.h>
#include <stdio.h>

#endif /* RKP_ENV_FORMAT_H */
