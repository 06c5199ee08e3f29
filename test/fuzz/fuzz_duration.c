/* A duration that is read prints as one that reads the same. */
#include "fuzz.h"

#include "base/usec.h"

static void fuzz(char *text)
{
    Error err;
    Usec duration, again;
    if (duration_parse(text, &duration, &err) < 0)
        return;
    ASSERT(duration_parse(duration_text(duration).text, &again, &err) == 0 && again == duration);
}
