/* Comparing a Node's own fields with its baseline. */
#pragma once

#include "records/tools.h"

#define CAUSE_SIZE 400

/* Returns whether anything is worse than before, which `cause` then names. */
bool find_node_faults(const Node *node, char cause[CAUSE_SIZE]);
/* Whether it has booted since the boot that its verdict is about. Whoever cordons a node first means to. */
bool node_booted_unasked(const Node *node);
/* `taint` is "KEY:EFFECT". Those of a cordon and of an autoscaler say nothing about the node's health. */
bool taint_is_a_fault(const char *taint);

#define UNASKED_BOOT "it has booted again, and nobody asked it to"
