/* Kernel releases, as `uname -r` prints them. No I/O. */
#pragma once

#include <stdbool.h>

/* Whether one could be an update of the other: 6.1.0-9-amd64 is no update of 6.1.0-8-cloud-amd64. */
bool kernel_version_same_flavour(const char *a, const char *b);

/* Negative if `a` is older than `b`, 0 if neither is, and otherwise positive. For one flavour only. */
int kernel_version_compare(const char *a, const char *b);

/* Whether `release` is an older one of the flavour of `wanted`. False if either is empty. */
bool kernel_version_is_behind(const char *release, const char *wanted);
