/* Kernel releases, as `uname -r` prints them. No I/O. */
#pragma once

#include <stdbool.h>

/* Whether one could be an update of the other: 6.1.0-9-amd64 is no update of 6.1.0-8-cloud-amd64. */
bool kernel_version_same_flavour(const char *a, const char *b);

/* Negative if `a` is older than `b`, 0 if neither is, and otherwise positive. For one flavour only. */
int kernel_version_compare(const char *a, const char *b);

/* Whether `release` is an older one of the flavour of `wanted`. False if either is empty. */
bool kernel_version_is_behind(const char *release, const char *wanted);

/* The rest takes a version as people type it, which may leave the flavour out: 6.1.0-28. */

/* It starts as 6.1 does, has only the characters of a release, and has at most 63. */
bool kernel_version_is_valid(const char *version);
#define KERNEL_VERSION_FORM "like 6.1.0-28-amd64, as \"uname -r\" prints it"
/* Whether `release` is that version. */
bool kernel_version_names(const char *version, const char *release);
/* Whether `release` is older. Between two flavours, only the numbers in front count. */
bool kernel_version_is_below(const char *release, const char *version);
/* Whether it is older, and an update could bring it to that version. */
bool kernel_version_may_become(const char *release, const char *version);
