/* rota schedule: whether the window is open, and the next windows. */
#include <stdio.h>

#include "base/loop.h"
#include "base/text.h"
#include "calendar/calendar.h"
#include "calendar/zone.h"
#include "cli/verbs/agent_flags.h"
#include "cli/verbs/commands.h"
#include "options/options.h"

#define WINDOWS_SHOWN 5

/* Copies the arguments other than --at to `flags`. */
static int take_time(int argc, char **argv, StrList *flags, Usec *time, Error *err)
{
    for (int i = 0; i < argc; i++) {
        const char *text = after_prefix(argv[i], "--at=");
        if (streq(argv[i], "--at"))
            text = ++i < argc ? argv[i] : "";
        if (!text)
            strlist_add(flags, argv[i]);
        else if (time_parse(text, time, err) < 0)
            return error_wrap(err, "--at");
        else if (*time < 0 || *time >= ZONE_TIME_END)
            return error_set(err, -ERANGE, "--at: \"%s\" is outside the years 1970 to 2199", text);
    }
    return 0;
}

static void print_until(const Calendar *calendar, Usec end)
{
    if (end == NEVER)
        puts(" for ever");
    else
        printf(" until %s\n", calendar_time_text(calendar, end).text);
}

static void print_schedule(const Calendar *calendar, Usec time)
{
    bool open = calendar_is_open(calendar, time);
    Usec change = calendar_next_change(calendar, time);
    fputs(open ? "open" : calendar_is_frozen(calendar, time) ? "closed (frozen)" : "closed", stdout);
    print_until(calendar, change);

    Usec start = open && change != NEVER ? calendar_next_change(calendar, change) : change;
    if (start != NEVER)
        puts("Next windows:");
    for (int i = 0; i < WINDOWS_SHOWN && start != NEVER; i++) {
        Usec end = calendar_next_change(calendar, start);
        printf("  %s", calendar_time_text(calendar, start).text);
        print_until(calendar, end);
        start = end == NEVER ? NEVER : calendar_next_change(calendar, end);
    }
}

int command_schedule(int argc, char **argv)
{
    Error err;
    Usec time = clock_realtime();
    CLEAR(strlist_clear) StrList flags = {0};
    if (take_time(argc, argv, &flags, &time, &err) < 0) {
        fprintf(stderr, "rota: %s\n", err.text);
        return EXIT_USAGE;
    }

    int status;
    CLEANUP(settings_free)
    Settings *settings = settings_to_show((int)flags.count, flags.items, &status);
    if (settings)
        print_schedule(settings->calendar, time);
    return status;
}
