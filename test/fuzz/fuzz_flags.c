/* An argument or a KURED_* variable on each line. */
#include "fuzz.h"

#include "options/options.h"
#include "options/print.h"
#include "options/settings_record.h"

static void fuzz(char *text)
{
    CLEAR(strlist_clear) StrList lines = fuzz_lines(text);
    CLEAR(strlist_clear) StrList argv = {0};
    CLEAR(strlist_clear) StrList environment = {0};
    FOR_EACH (line, lines.items, lines.count)
        strlist_add(after_prefix(*line, "KURED_") ? &environment : &argv, *line);

    Error err;
    CLEANUP(settings_free) Settings *settings = NULL;
    int r = settings_parse((int)argv.count, argv.items, environment.items, &settings, &err);
    if (r < 0)
        ASSERT(is_clean_line(err.text) && strstr(err.text, "--"));
    if (r != 0)
        return;
    ASSERT(settings->calendar && settings->period > 0 && settings->concurrency.amount > 0 &&
           settings->lock_ttl >= 0);
    ASSERT(settings->sentinel_file && settings->ds_name && settings->template_drain &&
           settings->reboot_command.count > 0);

    FILE *out = must(fopen("/dev/null", "w"));
    options_print_effective(out, settings);
    fclose(out);

    CLEANUP(free) char *record = settings_encode(settings, WITHOUT_SECRETS);
    CLEANUP(settings_free) Settings *published = NULL;
    r = settings_decode(record, &published, &err);
    ASSERT(r == 0 || r == -E2BIG);
}
