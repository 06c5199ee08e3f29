/* Whether a webhook goes on answering if its backend leaves this node. The scheduler cannot be left to answer
 * that: without the webhook, the cycle could neither go on nor be undone. No I/O. */
#pragma once

#include "drain/worklist.h"
#include "records/node.h"

typedef struct Candidate {
    char *name;
    Resources allocatable, used;
    bool repels; /* By anti-affinity. */
} Candidate;

/* Starts zeroed, but for the pod. */
typedef struct PlaceSearch {
    Id uid;
    size_t webhooks_tried;
    bool needs_backend; /* The last of those has none on another node. */
    Candidate *candidates;
    size_t count;
} PlaceSearch;

/* A pod that the webhook's Service selects. */
void place_add_backend(PlaceSearch *search, const Worklist *worklist, const Pod *pod);
void place_add_node(PlaceSearch *search, const Worklist *worklist, const Node *node, const cJSON *json);
void place_add_occupant(Candidate *candidate, const Worklist *worklist, const Id *uid, const Pod *pod);
bool place_has_room(const Candidate *candidate, const Worklist *worklist, const Id *uid);
void place_search_clear(PlaceSearch *search);
