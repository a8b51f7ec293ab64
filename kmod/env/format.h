/* SPDX-License-Identifier: GPL-2.0 */
/* snprintf() and vsnprintf(), for the few parts of the engine that write text. */
#ifndef RKP_ENV_FORMAT_H
#define RKP_ENV_FORMAT_H

#include <linux/kernel.h>

#endif /* RKP_ENV_FORMAT_H */
