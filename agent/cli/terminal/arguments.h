/* The words after a verb that reaches the cluster. No I/O but the help. */
#pragma once

#include "base/collections.h"
#include "base/usec.h"
#include "kube/selector.h"
#include "options/given.h"
#include "records/node.h"
#include "records/version_list.h"

/* What a verb accepts, beyond the flags that all do. */
enum {
    TAKES_NODES = 1 << 0, /* By name, or by -l. */
    NEEDS_NODES = 1 << 1 | TAKES_NODES,
    TAKES_WORDS = 1 << 2, /* They make up the reason. */
    TAKES_REASON = 1 << 3,
    TAKES_WATCH = 1 << 4,
    TAKES_WAIT = 1 << 5,
    TAKES_URGENCY = 1 << 6,
    TAKES_ALL = 1 << 7,
    TAKES_SINCE = 1 << 8,
    TAKES_JSON = 1 << 9,
    TAKES_WIDE = 1 << 10,
    TAKES_CSV = 1 << 11,
    TAKES_NAME = 1 << 12,
    NEEDS_ROTA = 1 << 13, /* kured would ignore what it writes. */
    TAKES_END = 1 << 14,
    REQUESTS = 1 << 15, /* More reasons read as a no, such as "none". */
    TAKES_CANCEL = 1 << 16,
    TAKES_VERSION = 1 << 17, /* A kernel or an update, in place of nodes. */
    TAKES_KERNEL_BELOW = 1 << 18,
    TAKES_PASSED_FOR = 1 << 19,
    TAKES_AGENT_FLAGS = 1 << 20,
};

typedef enum Output {
    OUTPUT_TABLE,
    OUTPUT_JSON,
    OUTPUT_WIDE,
    OUTPUT_CSV,
    OUTPUT_NAME,
} Output;

/* Starts zeroed. What was not given stays so. */
typedef struct Arguments {
    StrList nodes;
    char *selector_text;
    Selector selector;
    char *reason;
    Id version; /* Of --kernel or --update. */
    VersionKind version_kind;
    Id kernel_below;
    Usec duration, wait, passed_for;
    Usec since_ago, since_time;
    bool watch, now, cancel, all;
    Output output;
    char *ds_name, *ds_namespace, *lock_annotation;
    StrList kubectl_flags;
    Usec request_timeout;
    StrList agent_words;
    Given *overlay; /* What those say, or NULL if there are none. */
} Arguments;

[[nodiscard]] int arguments_parse(Arguments *arguments, int argc, char **argv, unsigned accepts, Error *err);
void arguments_clear(Arguments *arguments);

/* With no names, no selector and no --kernel-below, every node is. */
bool arguments_select(const Arguments *arguments, const Node *node);
/* Whether it passes --kernel-below, if that is given. */
bool arguments_select_kernel(const Arguments *arguments, const Node *node);

/* Whether `word` is a flag that such a verb has. */
bool arguments_have_flag(unsigned accepts, const char *word);
/* Whether the word after the flag `word` is its value. */
bool arguments_flag_takes_next(const char *word);
/* kubectl takes flags before its verb too. If there is a verb after such flags, this puts it first. */
void arguments_move_verb_first(int argc, char **argv);
/* The names of such a verb's flags, and its values of -o. The caller owns the lists. */
StrList arguments_flag_names(unsigned accepts);
StrList arguments_formats(unsigned accepts);
void arguments_print_help(unsigned accepts);
