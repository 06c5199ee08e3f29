/* The table is whole, and the manual draws it. */
#include "unit.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cycle/table.h"

static bool has_stage(Purpose purpose, Checkpoint checkpoint)
{
    FOR_EACH (stage, STAGES, STAGE_COUNT)
        if (stage->checkpoint == checkpoint && purpose_has_row(purpose, stage->only))
            return true;
    return false;
}

TEST(every_ending_leads_back_to_idle_through_checkpoints_that_have_stages)
{
    static const ResultKind ENDINGS[] = {DONE, CANCEL, FAIL};
    for (Purpose purpose = 0; purpose < PURPOSE_COUNT; purpose++)
        FOR_EACH (row, TRANSITIONS, TRANSITION_COUNT)
            FOR_EACH (ending, ENDINGS, ARRAY_SIZE(ENDINGS)) {
                if (!purpose_has_row(purpose, row->only))
                    continue;
                Checkpoint at = successor(purpose, row->from, *ending);
                for (int steps = 0; at != AT_IDLE; at = successor(purpose, at, DONE)) {
                    assert_true(has_stage(purpose, at));
                    assert_true(++steps < CHECKPOINT_COUNT);
                }
            }
}

TEST(the_stages_of_a_checkpoint_stand_together)
{
    unsigned seen = 0;
    FOR_EACH (stage, STAGES, STAGE_COUNT) {
        if (stage == STAGES || stage->checkpoint != stage[-1].checkpoint)
            assert_false(seen & 1U << stage->checkpoint);
        seen |= 1U << stage->checkpoint;
    }
    assert_int_equal(seen, (1U << CHECKPOINT_COUNT) - 1);
}

static void draw_arrow(Buffer *out, const Transition *row, Checkpoint to, const char *label)
{
    char purposes[100] = "";
    for (Purpose purpose = 0; row->only && purpose < PURPOSE_COUNT; purpose++)
        if (purpose_has_row(purpose, row->only))
            TEXT_LIST_ADD(purposes, STORED_PURPOSES[purpose].name);
    CLEANUP(free)
    char *line = xasprintf("    %d([%s]) %s|%s%s%s| %d([%s])\n", row->from, CHECKPOINTS[row->from].name,
                           streq(label, "done") ? "-->" : "-.->", purposes, row->only ? ": " : "", label, to,
                           CHECKPOINTS[to].name);
    if (to != row->from)
        buffer_add_text(out, line);
}

TEST(the_manual_draws_the_table)
{
    CLEAR(buffer_clear) Buffer diagram = {0};
    buffer_add_text(&diagram, "```mermaid\nflowchart TD\n");
    FOR_EACH (row, TRANSITIONS, TRANSITION_COUNT) {
        bool alike = row->on_cancel == row->on_fail;
        draw_arrow(&diagram, row, row->on_done, "done");
        draw_arrow(&diagram, row, row->on_cancel, alike ? "cancel, fail" : "cancel");
        if (!alike)
            draw_arrow(&diagram, row, row->on_fail, "fail");
    }
    buffer_add_text(&diagram, "```\n");

    Error err;
    CLEANUP(free) char *page = NULL;
    assert_int_equal(file_read_text(ARCHITECTURE_PAGE, (size_t)1024 * 1024, &page, &err), 0);
    if (!strstr(page, buffer_text(&diagram))) {
        fputs(buffer_text(&diagram), stderr);
        fail_msg("put the diagram above into %s", ARCHITECTURE_PAGE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_ending_leads_back_to_idle_through_checkpoints_that_have_stages),
        cmocka_unit_test(the_stages_of_a_checkpoint_stand_together),
        cmocka_unit_test(the_manual_draws_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
