/* Who goes next, from tickets and a lock. */
#include "unit.h"

#include "base/text.h"
#include "queue/order.h"

#define NOW (1767225600 * SECONDS)
#define LOCK_NAME "kube-system/rota/lock"

typedef struct Fleet {
    Queue queue;
    Lock lock;
} Fleet;

static void fleet_clear(Fleet *fleet)
{
    queue_clear(&fleet->queue);
    lock_clear(&fleet->lock);
}

/* Each has waited a little less than the one before. */
static void add(Fleet *fleet, char *name, Ticket ticket)
{
    ticket.state = RECORD_OK;
    ticket.lock = ticket.lock ? ticket.lock : LOCK_NAME;
    ticket.since = NOW - 1 * HOURS + (Usec)fleet->queue.count * SECONDS;
    ticket.spec.limit = ticket.spec.limit ? ticket.spec.limit : 1;
    queue_put(&fleet->queue, &(Node){.name = name, .ticket = ticket}, LOCK_NAME);
}

static void add_passed(Fleet *fleet, char *name, const char *pool, Usec when)
{
    History history = {.lock = LOCK_NAME, .health = {.passed = when, .pool = id_from(pool)}};
    queue_put(&fleet->queue, &(Node){.name = name, .history = history}, LOCK_NAME);
}

static void hold(Fleet *fleet, const char *name, Slot slot)
{
    slot.node = xstrdup(name);
    slot.created = NOW;
    lock_put(&fleet->lock, slot);
}

static void expect_at(const Fleet *fleet, Usec now, const char *places, const char *next)
{
    char names[200] = "";
    CLEAR(order_clear) Order order = order_of(&fleet->queue, &fleet->lock, now);
    FOR_EACH (place, order.places, order.count)
        TEXT_LIST_ADD(names, place->entry->name);
    assert_string_equal(names, places);
    assert_string_equal(order.next ? order.next->name : "nobody", next);
}

TEST(priority_then_workers_then_the_longest_waiting)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    add(&fleet, "low", (Ticket){.spec.tier.priority = -1});
    add(&fleet, "control", (Ticket){.spec.tier.control_plane = true});
    add(&fleet, "older", (Ticket){0});
    add(&fleet, "newer", (Ticket){0});
    add(&fleet, "high", (Ticket){.spec.tier = {1, true}, .from = NOW + 1 * MINUTES});
    add(&fleet, "foreign", (Ticket){.lock = "other/rota/lock"});
    expect_at(&fleet, NOW, "high, older, newer, control, low", "older");
    expect_at(&fleet, NOW + 1 * MINUTES, "high, older, newer, control, low", "high");
}

TEST(urgent_requests_go_first_unless_their_turn_has_come_to_nothing)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    add(&fleet, "high", (Ticket){.spec.tier.priority = 9});
    add(&fleet, "control", (Ticket){.spec.tier = {.control_plane = true, .urgent = true}});
    add(&fleet, "vetoed", (Ticket){.spec.tier.urgent = true, .last_turn = NOW});
    add(&fleet, "rebooted", (Ticket){.spec.tier.urgent = true, .last_turn = NOW - 1 * HOURS + 2 * SECONDS});
    expect_at(&fleet, NOW, "rebooted, control, high, vetoed", "rebooted");
}

TEST(a_full_pool_holds_up_lower_tiers_and_not_its_own)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    hold(&fleet, "holder", (Slot){.pool = {"a"}});
    add(&fleet, "a", (Ticket){.spec.pool = {"a"}});
    add(&fleet, "low", (Ticket){.spec = {.pool = {"c"}, .tier.priority = -1}});
    expect_at(&fleet, NOW, "a, low", "nobody");
    add(&fleet, "b", (Ticket){.spec.pool = {"b"}});
    expect_at(&fleet, NOW, "a, b, low", "b");
    hold(&fleet, "kured", (Slot){0});
    expect_at(&fleet, NOW, "a, b, low", "nobody");
}

TEST(a_zone_is_filled_but_no_node_of_it_goes_twice)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    SlotSpec east = {.limit = 3, .by_zone = true, .zone = {"east"}}, west = east;
    west.zone = id_from("west");
    hold(&fleet, "holder", (Slot){.zone = xstrdup("east")});
    add(&fleet, "west", (Ticket){.spec = west});
    add(&fleet, "again", (Ticket){.spec = east, .last_turn = NOW - 1 * MINUTES});
    expect_at(&fleet, NOW, "west, again", "nobody");
    add(&fleet, "east", (Ticket){.spec = east});
    expect_at(&fleet, NOW, "west, east, again", "east");
}

TEST(a_stuck_pool_keeps_no_other_from_trying_again)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    hold(&fleet, "holder", (Slot){.pool = {"a"}});
    add(&fleet, "a", (Ticket){.spec.pool = {"a"}});
    add(&fleet, "again", (Ticket){.spec.pool = {"b"}, .last_turn = NOW - 1 * MINUTES});
    expect_at(&fleet, NOW, "a, again", "again");
}

TEST(an_objection_holds_those_who_ask_the_same_until_it_lapses)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    add(&fleet, "asks", (Ticket){.prometheus = 1, .objected = NOW});
    add(&fleet, "same", (Ticket){.prometheus = 1});
    expect_at(&fleet, NOW, "asks, same", "nobody");
    add(&fleet, "other", (Ticket){.prometheus = 2});
    expect_at(&fleet, NOW, "asks, same, other", "other");
    expect_at(&fleet, NOW + 2 * MINUTES, "asks, same, other", "asks");
}

TEST(the_ramp_counts_the_pools_passes_since_the_need_arose)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    add(&fleet, "waiter", (Ticket){.spec = {.pool = {"a"}, .limit = 3}, .canaries = true});
    hold(&fleet, "holder", (Slot){.pool = {"a"}});
    add_passed(&fleet, "last-week", "a", NOW - 7 * DAYS);
    add_passed(&fleet, "elsewhere", "b", NOW);
    expect_at(&fleet, NOW, "waiter", "nobody");
    add_passed(&fleet, "today", "a", NOW);
    expect_at(&fleet, NOW, "waiter", "waiter");
    fleet.lock.slots->canary = true;
    expect_at(&fleet, NOW, "waiter", "nobody");
}

TEST(a_node_that_is_passed_over_is_back_when_its_ticket_changes)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    add(&fleet, "silent", (Ticket){.spec.tier.priority = 2});
    add(&fleet, "other", (Ticket){0});
    queue_pass_over(&fleet.queue, "silent", NOW);
    expect_at(&fleet, NOW, "silent, other", "other");
    expect_at(&fleet, NOW + 1 * MINUTES, "silent, other", "silent");
    add(&fleet, "silent", (Ticket){.spec.tier.priority = 1});
    expect_at(&fleet, NOW, "silent, other", "silent");
}

TEST(a_hundred_dead_agents_do_not_keep_the_living_waiting_for_ever)
{
    CLEAR(fleet_clear) Fleet fleet = {0};
    for (int i = 0; i < 100; i++) {
        char name[16];
        TEXT_FORMAT(name, "dead-%d", i);
        add(&fleet, name, (Ticket){0});
    }
    add(&fleet, "living", (Ticket){0});
    for (Usec now = NOW; now < NOW + 1 * HOURS;) {
        CLEAR(order_clear) Order order = order_of(&fleet.queue, &fleet.lock, now);
        if (streq(order.next->name, "living"))
            return;
        now += queue_call_timeout(order.next);
        queue_pass_over(&fleet.queue, order.next->name, now);
    }
    fail();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(priority_then_workers_then_the_longest_waiting),
        cmocka_unit_test(urgent_requests_go_first_unless_their_turn_has_come_to_nothing),
        cmocka_unit_test(a_full_pool_holds_up_lower_tiers_and_not_its_own),
        cmocka_unit_test(a_zone_is_filled_but_no_node_of_it_goes_twice),
        cmocka_unit_test(a_stuck_pool_keeps_no_other_from_trying_again),
        cmocka_unit_test(an_objection_holds_those_who_ask_the_same_until_it_lapses),
        cmocka_unit_test(the_ramp_counts_the_pools_passes_since_the_need_arose),
        cmocka_unit_test(a_node_that_is_passed_over_is_back_when_its_ticket_changes),
        cmocka_unit_test(a_hundred_dead_agents_do_not_keep_the_living_waiting_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
