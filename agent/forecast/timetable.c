#include "forecast/timetable.h"

#include "base/text.h"
#include "calendar/calendar.h"
#include "cycle/core/slots.h"
#include "cycle/core/standing.h"
#include "forecast/durations.h"
#include "forecast/openings.h"
#include "queue/order.h"
#include "records/tools.h"

/* A node in the played rollout. */
typedef struct Player {
    Turn *turn;
    Durations takes;
    Usec not_before;
    Steering request;
    bool waits, rolled_back, done;
    bool of_tool;    /* Another is at work on it, or is removing it. */
    Opening opening; /* Of its gates, as last worked out. */
    Usec frees_at;   /* Of its slot, or 0 if it has none. */
} Player;

typedef struct Play {
    Forecast *forecast;
    Player *players;  /* One for each turn. */
    Player **entries; /* For each of the queue's. */
    Queue queue;
    Lock lock;
    Usec now;
    size_t placed;
} Play;

static Player *player_named(const Play *play, const char *name)
{
    const Turn *turn = forecast_find(play->forecast, name);
    return turn ? &play->players[turn - play->forecast->turns] : NULL;
}

static Usec length_of(const Player *player)
{
    const Turn *turn = player->turn;
    Usec soak = turn->canary && turn->settings ? turn->settings->canary_soak : 0;
    return turn->stuck_for ? turn->stuck_for
                           : player->takes.drain + player->takes.boot + usec_max(player->takes.cooling, soak);
}

static void put_slot(Play *play, const Player *player, SlotSpec spec)
{
    lock_put(&play->lock, (Slot){.node = xstrdup(player->turn->node.name),
                                 .created = play->now,
                                 .phase = STORED_PURPOSES[player->turn->purpose].middle,
                                 .pool = spec.pool,
                                 .tier = spec.tier,
                                 .zone = xstrdup(spec.zone.text),
                                 .canary = player->turn->canary});
}

static void begin_turn(Play *play, Player *player, Usec start)
{
    Turn *turn = player->turn;
    Usec length = turn->blocked ? NEVER : length_of(player);
    player->frees_at = length == NEVER ? NEVER : usec_max(start + length, play->now + 1);
    turn->place = ++play->placed;
    turn->start = start;
    turn->end = turn->stuck_for || turn->blocked ? 0 : player->frees_at;
}

/* A cycle record counts even if the lock has lost its slot. */
static void add_lost_slots(Play *play)
{
    FOR_EACH (turn, play->forecast->turns, play->forecast->count) {
        const CycleRecord *record = &turn->node.record;
        if (turn->needed && record->state == RECORD_OK && !cycle_record_has_expired(record, play->now) &&
            !lock_find(&play->lock, turn->node.name, record->cycle))
            lock_put(&play->lock, (Slot){.node = xstrdup(turn->node.name),
                                         .created = record->cycle,
                                         .ttl = record->expires ? record->expires - record->cycle : 0,
                                         .pool = record->pool,
                                         .canary = record->canary});
    }
}

static void seat_holders(Play *play)
{
    add_lost_slots(play);
    FOR_EACH (slot, play->lock.slots, play->lock.count) {
        Player *player = slot_is_manual(slot) ? NULL : player_named(play, slot->node);
        if (!player || player->frees_at)
            continue;
        Turn *turn = player->turn;
        bool cooling = turn->node.history.cycle == slot->created || !turn->needed;
        Usec soak = slot->canary && turn->settings ? turn->settings->canary_soak : 0;
        turn->canary = slot->canary && !cooling;
        if (cooling)
            player->frees_at = turn->node.history.restored + usec_max(player->takes.cooling, soak);
        else
            begin_turn(play, player, slot->created > SLOT_CREATED_UNKNOWN ? slot->created : play->now);
        player->frees_at = usec_max(usec_min(player->frees_at, slot_expiry(slot)), play->now + 1);
    }
}

static Id update_of(const Turn *turn)
{
    return turn->purpose == PURPOSE_UPDATE ? *node_expected_update(&turn->node) : (Id){0};
}

/* The agent's own ticket gives the node's place among its equals. */
static void give_ticket(Play *play, Player *player)
{
    const Forecast *forecast = play->forecast;
    Turn *turn = player->turn;
    Node *node = &turn->node;
    Ticket ticket = {.state = RECORD_OK,
                     .lock = xstrdup(forecast->lock_name),
                     .spec = slot_spec_of(node, turn->settings, turn->pool_size, play->now),
                     .canaries = turn->settings->canary_soak > 0 && STORED_PURPOSES[turn->purpose].of_rollout,
                     .since = node_needed_since(node, play->now),
                     .update = update_of(turn),
                     .last_turn = node->ticket.last_turn,
                     .blocked = turn->blocked};
    ticket_clear(&node->ticket);
    node->ticket = ticket;
    player->waits = true;
    player->request = !purpose_has_row(turn->purpose, KEEPS_TO_WINDOWS)
                          ? (Steering){.urgent = true, .until = NEVER}
                          : node_steering(node, KEY_REQUESTED, play->now);
}

static void seat_waiters(Play *play)
{
    FOR_EACH (player, play->players, play->forecast->count) {
        Turn *turn = player->turn;
        const Node *node = &turn->node;
        if (turn->needed && turn->settings && !turn->place && !node_is_in_cycle(node))
            give_ticket(play, player);
        else
            ticket_clear(&turn->node.ticket);
        queue_put(&play->queue, node, play->forecast->lock_name);
        /* A holder will have passed, which counts for the canaries. */
        if (player->frees_at)
            queue_insert(&play->queue, node->name);
    }
    play->entries = xcalloc(play->queue.count + 1, sizeof(Player *));
    for (size_t i = 0; i < play->queue.count; i++)
        play->entries[i] = player_named(play, play->queue.entries[i].name);
}

/* As their agents would have them by now. After one rollback, openings that are too short are skipped. */
static void update_tickets(Play *play)
{
    for (size_t i = 0; i < play->queue.count; i++) {
        Player *player = play->entries[i];
        Ticket *ticket = &play->queue.entries[i].ticket;
        if (!player->waits || ticket->blocked)
            continue;
        Usec earliest = usec_max(play->now, player->not_before);
        Usec length = player->rolled_back ? player->takes.drain : 1;
        if (player->opening.opens != NEVER &&
            usec_max(earliest, player->opening.opens) + length > player->opening.closes)
            player->opening = next_opening(play->forecast, player->turn, earliest, length);
        ticket->from = usec_max(earliest, player->opening.opens);
        ticket->spec.tier.urgent = player->request.urgent && ticket->from < player->request.until;
    }
}

/* Counts the nodes as they will be by now. A cycle that can finish is over, or has its slot in the lock. */
static void take_census(const Play *play, const CensusTerms *terms, Census *census)
{
    census_start(census, terms, &play->lock, (Instant){1, play->now});
    FOR_EACH (player, play->players, play->forecast->count) {
        const Node *node = &player->turn->node;
        bool in_cycle = node_is_in_cycle(node), holds_slot = player->frees_at > play->now;
        bool well = node->ready && !node->unschedulable && node->history.health.verdict != HEALTH_FAILED;
        /* Most nodes only add to the total, and this runs once for each turn. */
        const Settings *own = player->turn->settings;
        if (player->of_tool && !in_cycle)
            census_add_of_pool(census, node,
                               own ? streq(own->pool, terms->settings->pool) : !terms->settings->pool);
        else if (well && !in_cycle && !holds_slot && node != terms->self)
            census_add_serving(census);
        else if (player->turn->blocked || !(in_cycle || player->done))
            census_add(census, node);
        else
            census_add(census, &(Node){.name = node->name,
                                       .ready = true,
                                       .unschedulable = in_cycle ? node->record.cordon == CORDON_THEIRS
                                                                 : node->unschedulable});
    }
}

/* The kind of obstacle that the agent's count of the other nodes will find, or NULL. */
static const char *count_others(const Play *play, const QueueEntry *entry, const Turn *turn,
                                char cause[MESSAGE_SIZE])
{
    const CensusTerms terms = {.settings = turn->settings,
                               .releases = &(Releases){play->forecast->lock_name},
                               .self = &turn->node,
                               .pools = &(Pools){0},
                               .outages = &(Outages){0},
                               .spec = entry->ticket.spec,
                               .tools = &play->forecast->tools,
                               .all_nodes = true};
    CLEAR(census_clear) Census census = {0};
    take_census(play, &terms, &census);
    bool halted = lock_halts(&play->lock, turn->settings->max_failed_nodes);
    if (halted || census_halts(&census, &play->lock)) {
        describe_halt(turn->settings, halted ? &play->lock : &(Lock){.failed = census.failed}, cause);
        return "halt";
    }
    if (!census_spares_control_plane(&census, cause))
        return "control-plane";
    if (!census_has_room_beside_tools(&census, cause))
        return "tool";
    return census_spares_one_more(&census, cause) ? NULL : "unavailable";
}

static bool has_passed_for(const Play *play, const Ticket *ticket)
{
    FOR_EACH (entry, play->queue.entries, play->queue.count)
        if (ticket_is_covered(ticket, &entry->voucher))
            return true;
    return false;
}

/* A gate that closes in mid-drain rolls the cycle back, and the node goes behind the others. */
static void roll_back(Play *play, Player *player, QueueEntry *entry)
{
    char cause[MESSAGE_SIZE];
    describe_closing(play->forecast, player->turn, &player->opening, cause);
    turn_add_obstacle(player->turn, player->opening.gate->obstacle, MAY_FINISH,
                      "a drain of %s will begin at %s, and be rolled back at %s, because %s",
                      duration_text(player->takes.drain).text, time_text_seconds(play->now).text,
                      time_text_seconds(player->opening.closes).text, cause);
    put_slot(play, player, entry->ticket.spec);
    player->frees_at = player->not_before = player->opening.closes;
    player->rolled_back = true;
    entry->ticket.last_turn = play->now;
}

static void start(Play *play, Player *player, QueueEntry *entry)
{
    Turn *turn = player->turn;
    turn->canary = entry->ticket.canaries && !has_passed_for(play, &entry->ticket);
    if (player->request.set && player->request.until < play->now + player->takes.drain)
        turn_add_obstacle(
            turn, "request", MAY_FINISH,
            "its request expires at %s, so it goes only if it needs a reboot for another reason",
            time_text_seconds(player->request.until).text);
    begin_turn(play, player, play->now);
    put_slot(play, player, entry->ticket.spec);
    player->request.urgent = entry->ticket.spec.tier.urgent;
    player->waits = false;
    entry->ticket.state = RECORD_ABSENT;
}

/* `next_free` is when the next slot will be free. */
static void call(Play *play, QueueEntry *entry, Usec next_free)
{
    Player *player = play->entries[entry - play->queue.entries];
    char cause[MESSAGE_SIZE];
    const char *obstacle = count_others(play, entry, player->turn, cause);
    if (obstacle && next_free != NEVER) {
        player->not_before = next_free;
    } else if (obstacle) {
        turn_add_obstacle(player->turn, obstacle, CANNOT_FINISH, "%s", cause);
        entry->ticket.blocked = true;
    } else if (player->opening.gate && play->now + player->takes.drain > player->opening.closes) {
        roll_back(play, player, entry);
    } else {
        start(play, player, entry);
    }
}

/* `player` is NULL if the Node is gone. */
static void end_turn(Play *play, Player *player, const Slot *slot)
{
    Failure failure;
    if (!player || player->turn->blocked) {
        if (!holder_has_failed(player ? &player->turn->node : &(Node){0}, slot, &failure))
            return;
        failures_put(&play->lock.failed, &failure);
        if (failure.canary)
            play->lock.failed.halted_at = play->now;
    } else if (!(player->rolled_back && player->waits) && !player->turn->stuck_for) {
        player->done = true;
        queue_find(&play->queue, slot->node)->voucher =
            (Voucher){play->now, slot->pool, .update = update_of(player->turn)};
    }
}

/* Returns when the next slot will be free. */
static Usec free_slots(Play *play)
{
    Usec next = NEVER;
    for (size_t i = play->lock.count; i-- > 0;) {
        const Slot *slot = &play->lock.slots[i];
        Player *player = player_named(play, slot->node);
        if (slot_is_manual(slot) || (player && player->frees_at > play->now)) {
            next = usec_min(next, slot_is_manual(slot) ? NEVER : player->frees_at);
            continue;
        }
        end_turn(play, player, slot);
        lock_remove(&play->lock, slot->node, slot->created);
    }
    return next;
}

static void explain_no_turn(const Play *play, const Player *player)
{
    Turn *turn = player->turn;
    const Opening *opening = &player->opening;
    char cause[MESSAGE_SIZE];
    if (opening->opens != NEVER) {
        const Slot *slot = play->lock.count > 0 ? play->lock.slots : NULL;
        const Player *holder = slot ? player_named(play, slot->node) : NULL;
        bool maintained = holder && holder->turn->purpose == PURPOSE_MAINTENANCE;
        turn_add_obstacle(turn, "lock", CANNOT_FINISH, "it waits for %s, which %s",
                          slot ? slot->node : "another node",
                          maintained ? "keeps its slot for maintenance" : "will not give its slot back");
    } else if (!opening->gate || (player->rolled_back && streq(opening->gate->obstacle, "window"))) {
        turn_add_obstacle(turn, "window", CANNOT_FINISH,
                          "no window lies ahead that has room for a drain of %s",
                          duration_text(player->takes.drain).text);
    } else {
        describe_closing(play->forecast, turn, opening, cause);
        turn_add_obstacle(turn, opening->gate->obstacle, CANNOT_FINISH, "by the time of its turn, %s", cause);
    }
}

static void place_the_rest(Play *play)
{
    CLEAR(order_clear) Order order = order_of(&play->queue, &(Lock){0}, play->now);
    FOR_EACH (place, order.places, order.count) {
        Player *player = play->entries[place->entry - play->queue.entries];
        player->turn->place = ++play->placed;
        if (!place->entry->ticket.blocked)
            explain_no_turn(play, player);
    }
    FOR_EACH (turn, play->forecast->turns, play->forecast->count)
        if (turn->needed && !turn->place)
            turn->place = ++play->placed;
}

static void run(Play *play)
{
    for (;;) {
        Usec next_free = free_slots(play);
        update_tickets(play);
        CLEAR(order_clear) Order order = order_of(&play->queue, &play->lock, play->now);
        QueueEntry *next = order.next ? &play->queue.entries[order.next - play->queue.entries] : NULL;
        if (next)
            call(play, next, next_free);
        else if (usec_min(next_free, order.changes_at) != NEVER)
            play->now = usec_min(next_free, order.changes_at);
        else
            return;
    }
}

/* The rollout fits if every node asks for its reboot in the first window that it has. */
static void check_fit(Forecast *forecast, const Player *player)
{
    const Turn *turn = player->turn;
    if (!turn->settings || player->request.urgent || !forecast->fits || turn->start < forecast->now)
        return;
    const Calendar *calendar = turn->settings->calendar;
    Usec opens = calendar_is_open(calendar, forecast->now) ? forecast->now
                                                           : calendar_next_change(calendar, forecast->now);
    Usec closes = opens == NEVER ? NEVER : calendar_next_change(calendar, opens);
    forecast->fits = turn->start < closes;
    if (!forecast->fits || closes < forecast->window_closes) {
        forecast->tightest = turn;
        forecast->window_closes = closes;
    }
}

static void sum_up(const Play *play)
{
    Forecast *forecast = play->forecast;
    CLEANUP(free) const Player **by_place = xcalloc(play->placed + 1, sizeof(Player *));
    FOR_EACH (player, play->players, forecast->count)
        by_place[player->turn->place] = player;

    forecast->order = xcalloc(play->placed + 1, sizeof(Turn *));
    forecast->fits = true;
    forecast->window_closes = NEVER;
    FOR_EACH (player, by_place + 1, play->placed) {
        Turn *turn = (*player)->turn;
        if (!turn->selected)
            continue;
        forecast->order[forecast->order_count++] = turn;
        forecast->end = usec_max(forecast->end, turn->end);
        if (turn->end)
            check_fit(forecast, *player);
    }
}

void make_timetable(Forecast *forecast)
{
    CLEANUP(free) Durations *durations = estimate_durations(forecast);
    CLEANUP(free) Player *players = xcalloc(forecast->count + 1, sizeof(*players));
    for (size_t i = 0; i < forecast->count; i++) {
        const Node *node = &forecast->turns[i].node;
        players[i] = (Player){&forecast->turns[i], durations[i],
                              .of_tool = node_is_leaving(node) || tool_working_on(node).text[0] ||
                                         strmap_has(&forecast->tools, node->name)};
    }

    FOR_EACH (turn, forecast->turns, forecast->count) {
        turn->place = 0;
        turn->start = turn->end = 0;
        turn->canary = false;
    }
    free(forecast->order);
    forecast->order_count = 0;
    forecast->end = 0;
    forecast->tightest = NULL;

    Play play = {forecast, players, .lock = lock_copy(&forecast->lock), .now = forecast->now};
    seat_holders(&play);
    seat_waiters(&play);
    run(&play);
    place_the_rest(&play);
    sum_up(&play);

    free(play.entries);
    queue_clear(&play.queue);
    lock_clear(&play.lock);
}
