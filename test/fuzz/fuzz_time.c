/* A time that is read prints as one that reads the same. */
#include "fuzz.h"

#include "base/usec.h"

static void fuzz(char *text)
{
    Error err;
    Usec time, again;
    /* An offset can carry a time out of the years that have four digits. */
    if (time_parse(text, &time, &err) < 0 || after_prefix(text, "0000-01-01") ||
        after_prefix(text, "9999-12-31"))
        return;
    ASSERT(time_parse(time_text(time).text, &again, &err) == 0 && again == time);
    ASSERT(time_parse(time_text_micro(time).text, &again, &err) == 0 && again == time);
}
