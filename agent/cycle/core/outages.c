#include "cycle/core/outages.h"

#include <string.h>

#include "cycle/core/limits.h"

static void begin_outage(Outages *outages, LocalTime now)
{
    if (outages->count == OUTAGES_KEPT) {
        outages->kept[1].length += outages->kept[0].length;
        memmove(outages->kept, outages->kept + 1, --outages->count * sizeof(Outage));
    }
    outages->kept[outages->count++] = (Outage){now};
}

void outages_advance(Outages *outages, LocalTime now)
{
    if (outages->ongoing) {
        Outage *current = &outages->kept[outages->count - 1];
        Usec more = time_between(current->ended, now);
        *current = (Outage){now, current->length + more};
        outages->total += more;
    }
    LocalTime settled = time_plus(now, usec_min(outages_current(outages), CAUGHT_UP_WITHIN));
    outages->settled = is_before(outages->settled, settled) ? settled : outages->settled;
    if (outages->unanswered && !outages->ongoing)
        begin_outage(outages, now);
    outages->ongoing = outages->unanswered;
}

Usec outages_current(const Outages *outages)
{
    return outages->ongoing ? outages->kept[outages->count - 1].length : 0;
}

Usec outages_since(const Outages *outages, LocalTime time)
{
    Usec sum = 0;
    FOR_EACH (outage, outages->kept, outages->count)
        sum += usec_max(usec_min(outage->length, time_between(time, outage->ended)), 0);
    return sum;
}

Usec outages_since_cluster_time(const Outages *outages, Instant now, Usec time)
{
    return outages_since(outages, (LocalTime){now.local - (now.cluster - time)});
}
