#include "forecast/openings.h"

/* A drain that fits none of the next 64 windows is taken to fit none. */
#define CHANGES_TRIED 128

/* It borrows from its arguments. A pause with no end is left out, so that one can stop the fleet and look. */
static Facts facts_of(const Forecast *forecast, const Turn *turn)
{
    Facts facts = {
        .node = turn->node, .lock = forecast->lock, .update = turn->node.update, .purpose = turn->purpose};
    if (lock_pause(&facts.lock, forecast->now).until == NEVER)
        facts.lock.paused = NULL;
    return facts;
}

static Result check_at(const Gate *gate, Facts *facts, const Settings *settings, Usec time)
{
    facts_set_cluster_time(facts, settings, time);
    return gate->obstacle && purpose_has_row(facts->purpose, gate->only) ? gate->check(facts, settings)
                                                                         : done();
}

/* Returns the closed gate that opens last, or NULL. `*ret_change` is when it opens, or when one may close. */
static const Gate *find_closed(Facts *facts, const Settings *settings, Usec time, Usec *ret_change)
{
    const Gate *closed = NULL;
    Usec opens_in = 0, closes_in = NEVER;
    FOR_EACH (gate, GATES, GATE_COUNT) {
        CLEAR(result_clear) Result result = check_at(gate, facts, settings, time);
        if (result.kind == DONE) {
            closes_in = usec_min(closes_in, result.wake_in);
        } else if (result.wake_in > opens_in) {
            closed = gate;
            opens_in = result.wake_in;
        }
    }
    Usec left = closed ? opens_in : closes_in;
    *ret_change = left == NEVER ? NEVER : time + left;
    return closed;
}

Opening next_opening(const Forecast *forecast, const Turn *turn, Usec from, Usec length)
{
    Facts facts = facts_of(forecast, turn);
    Opening opening = {NEVER};
    Usec time = from;
    for (int changes = 0; time != NEVER && changes < CHANGES_TRIED; changes++) {
        Usec change;
        const Gate *closed = find_closed(&facts, turn->settings, time, &change);
        if (!closed)
            opening = (Opening){usec_min(opening.opens, time), change};
        else if (opening.opens != NEVER && time - opening.opens >= length)
            return (Opening){opening.opens, time, closed, time};
        else
            opening = (Opening){NEVER, NEVER, closed, time};
        time = change;
    }
    /* The search may have ended at the start of one more window that is too short. */
    return opening.closes - opening.opens >= length || opening.gate ? opening : (Opening){NEVER, NEVER};
}

void describe_closing(const Forecast *forecast, const Turn *turn, const Opening *opening,
                      char message[MESSAGE_SIZE])
{
    Facts facts = facts_of(forecast, turn);
    CLEAR(result_clear)
    Result result = check_at(opening->gate, &facts, turn->settings, opening->gate_closed_at);
    text_format(message, MESSAGE_SIZE, "%s", result.message);
}

void add_closed_gates(const Forecast *forecast, Turn *turn, unsigned groups)
{
    Facts facts = facts_of(forecast, turn);
    FOR_EACH (gate, GATES, GATE_COUNT) {
        CLEAR(result_clear) Result result = check_at(gate, &facts, turn->settings, forecast->now);
        bool ends = result.wake_in != NEVER;
        /* The times show these two. */
        bool usual = ends && (result.reason == REASON_OUTSIDE_WINDOW || result.reason == REASON_PAUSED);
        if (result.kind != DONE && gate->groups & groups && !usual)
            turn_add_obstacle(turn, gate->obstacle, ends ? MAY_FINISH : CANNOT_START, "%s", result.message);
    }
}
