/* What a check has listed, for the cycle to judge. */
#pragma once

#include "cycle/core/pools.h"
#include "records/baseline.h"
#include "records/purpose.h"

/* As many as a node may have, or the workloads that left one. */
#define SEEN_PODS_MAX 10000
#define SEEN_OBJECTS_MAX 10000

typedef enum PodRole {
    POD_OF_DAEMONSET,
    POD_STATIC,
    POD_OF_WORKLOAD, /* It has another controller, and is not meant to end. */
} PodRole;

typedef struct SeenPod {
    char *name; /* With its namespace. */
    char *key;  /* Of its DaemonSet, its workload, or as a static pod. */
    char *node; /* Empty until it is scheduled. */
    PodRole role;
    Digest uid, owner, revision; /* The owner is the key's. */
    Digest container;            /* The first one's, or 0. */
    Usec created, started;       /* The pod, and that container. */
    Usec start_allowance;
    int restarts;
    bool ready, terminating, unschedulable;
    bool failing; /* A container keeps crashing, or cannot be started. */

    /* What follows from the sightings before. The times are those of Facts.watched, or 0. */
    bool was_ready;
    int crashes;
    Usec crashed; /* When it last restarted, after it had been Ready. */
    Usec unsteady_since;
} SeenPod;

/* A controller, or an object of --health-check that is not healthy. */
typedef struct SeenObject {
    Digest digest;
    char *text; /* Its name, and perhaps what is wrong with it. */
    Usec created;
    int wanted, ready; /* Replicas. */
    bool resting;      /* It is out of use, and so has nothing to heal. */
} SeenObject;

/* Starts zeroed. */
typedef struct Sighting {
    SeenPod *pods;
    size_t pod_count;
    SeenObject *objects;
    size_t object_count;
    StrList kernels;  /* The versions that the host has been given. */
    Id update;        /* The digest of `packages`, or empty if there are none. */
    StrList packages; /* Each is "name=version". */
    bool refreshed;   /* They are what the mirror has now. */
    bool untouched;   /* The install has said no before it changed anything. */
    Pools pools;
    StrMap tools;       /* From the name of a node to the tool that is at work on it. */
    bool with_cordoned; /* The cordoned Nodes have been searched for those too. */
    bool has_leases;    /* medik8s's namespace exists. */
} Sighting;

/* What a check that is starting is about. */
typedef struct Subjects {
    StrList names;      /* Of nodes or namespaces, the end of a silence, or the words of a host job. */
    Digests owners;     /* DaemonSets or workloads. */
    bool with_cordoned; /* As in Sighting. */
    Purpose purpose;    /* For a hook. */
    Id node_uid;        /* The owner of the Lease. */
    Usec lease_duration;
    Usec cycle; /* That a host job is named for. */
    Id update;  /* The digest of the one to install. */
} Subjects;

/* These copy the strings, and return false if there is no room. */
bool sighting_add_pod(Sighting *sighting, const SeenPod *pod);
bool sighting_add_object(Sighting *sighting, const SeenObject *object);
const SeenObject *sighting_find_object(const Sighting *sighting, Digest digest);
/* Whether a pod of `owner` is there, and not terminating. */
bool sighting_has_pod_of(const Sighting *sighting, Digest owner);
void sighting_clear(Sighting *sighting);
void subjects_clear(Subjects *subjects);

/* Carries on from `earlier` what each pod has done. `before_boot` has the containers whose readiness is out
 * of date. */
void sighting_follow(Sighting *sighting, const Sighting *earlier, const Digests *before_boot, Usec now,
                     Usec timeout);

/* How long a pod must stay Ready after so many crashes, for a node that has `timeout` to be as before. */
Usec steady_after(int crashes, Usec timeout);
