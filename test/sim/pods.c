/* Each machine's one system pod, and what the checks that list pods get to see. */
#include "world.h"

#define STALE_FOR_AT_MOST (8 * SECONDS)
#define RESTART_TAKES (1 * SECONDS)

Id system_pod_key(const Machine *machine)
{
    Id key = id_from("kube-system/cni");
    if (node_is_control_plane(&machine->node))
        TEXT_FORMAT(key.text, STATIC_POD_PREFIX "kube-system/etcd-%s", machine->name);
    return key;
}

bool pod_is_up(const World *world, const Machine *machine)
{
    return machine->power != POWER_DOWN && !machine->pod_broken &&
           world->now >= machine->booted_at + machine->pod_starts_in;
}

static void hear_of_pods(World *world, [[maybe_unused]] Machine *machine, Event *event)
{
    cycle_saw_pod_change(event->agent->cycle);
    event->agent->wake_at = world->now;
}

void pods_changed(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    FOR_EACH (agent, machine->agents, RELEASES)
        if (agent->follows_pods)
            for_agent(world, watch_latency(world), agent, hear_of_pods);
}

void pods_follow_boot(World *world, Machine *machine)
{
    after(world, usec_min(machine->pod_starts_in, STALE_FOR_AT_MOST), machine, pods_changed);
    after(world, machine->pod_starts_in, machine, pods_changed);
}

void pod_crash(World *world, Machine *machine, [[maybe_unused]] Event *event)
{
    machine->pod_restarts++;
    machine->pod_crashed_at = world->now;
    pods_changed(world, machine, NULL);
    after(world, RESTART_TAKES, machine, pods_changed);
}

/* The kubelet reports the old container as Ready until it has looked. */
static void see_system_pod(const World *world, const Machine *machine, Sighting *seen)
{
    bool stale = machine->boot > 1 &&
                 world->now < machine->booted_at + usec_min(machine->pod_starts_in, STALE_FOR_AT_MOST);
    bool is_static = node_is_control_plane(&machine->node);
    bool displaced = machine->runs == UPDATE_DISPLACES_POD && !is_static;
    Id key = system_pod_key(machine), container;
    TEXT_FORMAT(container.text, "%d", stale ? machine->pod_was_up_in : machine->boot);
    SeenPod pod = {
        .name = key.text,
        .key = key.text,
        .node = displaced ? "" : (char *)machine->name,
        .role = is_static ? POD_STATIC : POD_OF_DAEMONSET,
        .uid = DIGEST_OF(machine->name, displaced ? "replaced" : ""),
        .revision = DIGEST_OF(key.text),
        .container = DIGEST_OF(key.text, machine->name, container.text),
        .started = stale ? world->start - 1 * HOURS : usec_max(machine->booted_at, machine->pod_crashed_at),
        .restarts = machine->pod_restarts - stale,
        .ready = !displaced &&
                 (stale ? machine->pod_was_up
                        : pod_is_up(world, machine) && world->now >= machine->pod_crashed_at + RESTART_TAKES),
    };
    sighting_add_pod(seen, &pod);
}

static void see_app_pod(const World *world, const App *app, const AppPod *pod, Sighting *seen)
{
    char name[32], revision[16];
    TEXT_FORMAT(name, "default/%d", pod->number);
    TEXT_FORMAT(revision, "%d", pod->revision);
    sighting_add_pod(seen, &(SeenPod){.name = name,
                                      .key = (char *)app->name,
                                      .node = pod->machine ? pod->machine->name : "",
                                      .role = POD_OF_WORKLOAD,
                                      .uid = DIGEST_OF(name),
                                      .revision = DIGEST_OF(app->name, revision),
                                      .created = pod->created - pod->created % SECONDS,
                                      .ready = app_pod_is_ready(world, app, pod),
                                      .terminating = pod->deletion_time,
                                      .unschedulable = pod->unschedulable});
}

static bool is_listed(const Machine *machine, const Machine *asker, Check check, const Subjects *subjects)
{
    return machine && (check == CHECK_OWN_PODS ? machine == asker
                       : check == CHECK_PEERS_PODS || check == CHECK_PROBATION_PODS
                           ? strlist_has(&subjects->names, machine->name)
                           : false);
}

Sighting pods_list(const World *world, const Machine *asker, Check check, const Subjects *subjects)
{
    Sighting seen = {0};
    FOR_EACH (machine, world->machines, world->count) {
        if (is_listed(machine, asker, check, subjects))
            see_system_pod(world, machine, &seen);
        if (check == CHECK_OBJECTS && world->now < machine->volume_heals_at)
            sighting_add_object(&seen, &(SeenObject){DIGEST_OF(machine->name), machine->name});
    }
    if (world->weather.apps)
        FOR_EACH (app, world->apps, APPS) {
            bool sought = digests_have(&subjects->owners, DIGEST_OF(app->name));
            if (sought && check == CHECK_CONTROLLERS)
                sighting_add_object(&seen, &(SeenObject){DIGEST_OF(app->name), (char *)app->name,
                                                         .wanted = app->replicas,
                                                         .ready = app_budget_status(world, app).healthy});
            FOR_EACH (pod, app->pods, APP_PODS_MOST)
                if (pod->number &&
                    (check == CHECK_DISPLACED_PODS ? sought
                                                   : is_listed(pod->machine, asker, check, subjects)))
                    see_app_pod(world, app, pod, &seen);
        }
    return seen;
}
