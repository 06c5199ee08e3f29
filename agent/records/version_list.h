/* The fleet's held kernels or updates, or its approved ones. Each list is an annotation of the DaemonSet.
 *
 * A line is "VERSION" or "VERSION: REASON", and the reason may end as that of a hold does. Commas or spaces
 * join several versions. No line takes another back, so whoever may only add lines can lift nothing. */
#pragma once

#include "records/record.h"
#include "records/steering.h"

/* Room for some hundred lines. Every waiter reads them. */
#define VERSION_LIST_SIZE_MAX ((size_t)16 * 1024)

typedef enum VersionKind {
    KERNELS,
    UPDATES, /* The version of one is its digest. */
    VERSION_KIND_COUNT,
} VersionKind;

typedef struct Versioning {
    const char *noun;    /* It is the plugin's flag too. */
    const char *heading; /* In `rota status`. */
    const char *term;    /* For a version of that kind. */
    const char *held_key, *approved_key;
    bool (*is_valid)(const char *version);
    bool (*names)(const char *version, const char *exact);
} Versioning;

extern const Versioning VERSIONINGS[VERSION_KIND_COUNT];

typedef struct ListedVersion {
    Id version;
    const char *value; /* What follows the colon. */
    Steering steering;
} ListedVersion;

typedef struct VersionList {
    VersionKind kind;
    ListedVersion *items; /* Those that have not lapsed. They point into `text`. */
    size_t count;
    char *text;
    char fault[200]; /* Why a part of it is not understood, or empty. */
} VersionList;

/* `text` may be NULL. */
VersionList version_list_parse(VersionKind kind, const char *text, Usec now);
void version_list_clear(VersionList *list);
/* Of those that name `exact`, the one that lasts longest, or NULL. */
const ListedVersion *version_list_find(const VersionList *list, const char *exact);
/* The same in a list of approvals, where one whose end cannot be read does not count. */
const ListedVersion *version_list_find_approval(const VersionList *list, const char *exact);

/* Adds a line to `*text`, which may be NULL, and leaves the others as they are. */
void version_list_add(char **text, const char *version, const char *value);
/* The text without what `version` names, or NULL if nothing is left. The caller frees it. */
char *version_list_without(const VersionList *list, const char *version);
