/* The fleet's held kernels, or its approved ones. Each list is an annotation of the DaemonSet.
 *
 * A line is "VERSION" or "VERSION: REASON", and the reason may end as that of a hold does. Commas or spaces
 * join several versions. No line takes another back, so whoever may only add lines can lift nothing. */
#pragma once

#include "records/record.h"
#include "records/steering.h"

/* Room for some hundred lines. Every waiter reads them. */
#define KERNEL_LIST_SIZE_MAX ((size_t)16 * 1024)

typedef struct ListedKernel {
    Id version;
    const char *value; /* What follows the colon. */
    Steering steering;
} ListedKernel;

typedef struct KernelList {
    ListedKernel *items; /* Those that have not lapsed. They point into `text`. */
    size_t count;
    char *text;
    char fault[200]; /* Why a part of it is not understood, or empty. */
} KernelList;

/* `text` may be NULL. */
KernelList kernel_list_parse(const char *text, Usec now);
void kernel_list_clear(KernelList *list);
/* Of those that name `release`, the one that lasts longest, or NULL. */
const ListedKernel *kernel_list_find(const KernelList *list, const char *release);

/* Adds a line to `*text`, which may be NULL, and leaves the others as they are. */
void kernel_list_add(char **text, const char *version, const char *value);
/* The text without the kernels that `version` names, or NULL if none is left. The caller frees it. */
char *kernel_list_without(const KernelList *list, const char *version);
