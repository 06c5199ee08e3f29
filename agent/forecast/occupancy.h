/* Which pods take up room on which nodes, and what each asks of a node. */
#pragma once

#include "forecast/forecast.h"
#include "forecast/index.h"

/* What a claim's volume asks of a node. */
typedef struct Volume {
    char *claim; /* As "namespace/name". */
    NodeAffinity affinity;
    uint64_t key; /* The same for equal affinities. */
} Volume;

typedef struct Shape Shape;

/* Pods that the scheduler keeps out of each other's domain, such as a node or a zone. */
typedef struct Rival {
    const Shape *shape;
    const char *topology_key;
} Rival;

/* Pods of one controller that are alike to the scheduler. */
struct Shape {
    uint64_t key;
    char *namespace;
    char *workload; /* As "Deployment apps/web". NULL if nothing makes its pods anew. */
    StrMap labels;
    Constraints constraints;
    Resources requests;
    const Volume **volumes;
    size_t volume_count;
    int64_t priority;
    bool preempts;
    bool unforeseeable;   /* Another scheduler places it, or it may go straight back to its cordoned node. */
    bool has_other_rules; /* Such as a host port. They are not forecast, and may keep it from any node. */

    /* From the drains. */
    int replicas;
    char *budget; /* One that can make a drain hang, or NULL. */
    int spare;    /* How many pods that can do without. */

    size_t *members; /* Among the occupants. */
    size_t member_count;
    Rival *rivals;
    size_t rival_count;
    bool rivals_known;
};

typedef struct Occupant {
    char *name;
    Shape *shape;
    Turn *turn; /* Of its node, or NULL while it has none. */
    bool moves; /* A drain evicts it. */
    enum {
        SURELY_THERE,
        LIKELY_THERE, /* It has been moved, and the scheduler may have chosen another node. */
        UNACCOUNTED,  /* It may have stayed behind in a drain that hung. */
    } certainty;
} Occupant;

/* Starts zeroed, but for the first. Add the volumes, then the pods, and then the evictions. */
typedef struct Occupancy {
    Forecast *forecast;
    Volume *volumes; /* By claim. */
    size_t volume_count;
    Shape **shapes; /* By key. */
    size_t shape_count;
    Occupant *occupants;
    size_t count;
    Index by_uid;
    bool has_pending_pods;
} Occupancy;

void occupancy_add_volume(Occupancy *occupancy, const cJSON *json);
/* NULL if it can be mounted anywhere. */
const Volume *occupancy_find_volume(const Occupancy *occupancy, const char *namespace, const char *claim);
void occupancy_add_pod(Occupancy *occupancy, const Pod *pod);
void occupancy_end_pods(Occupancy *occupancy);
void occupancy_add_eviction(Occupancy *occupancy, const Worklist *worklist, const Resident *resident);
/* Fills in the shape's rivals, unless that is done. */
void occupancy_find_rivals(const Occupancy *occupancy, Shape *shape);
void occupancy_clear(Occupancy *occupancy);
