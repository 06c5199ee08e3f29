#pragma once

#include "base/error.h"

/* Drops every capability that the named uses do not need. A host command still gets all that the
 * container was given. Reading under /proc/1/root counts as entering the host. Capabilities belong to a
 * thread, so call this before there is a second one. */
[[nodiscard]] int capabilities_drop(bool enters_host, bool signals_init, Error *err);
