#include "checks/updates.h"

#include <inttypes.h>

#include "checks/host_calls.h"
#include "checks/package_list.h"
#include "host/job.h"
#include "records/update.h"

/* All checks share the name, so that they run one after another, whoever has started them. */
#define UNEXPECTED_ANSWER "the host job has answered \"%.80s\""
#define CHECK_JOB "rota-update-check"
#define LOGGED_PER_LINE 1500 /* With one more package, that is less than a log line takes. */

static const char SCRIPT[] = {
#include "updates_script.inc"
    0};

static void add_words(StrList *words, const StrList *more)
{
    FOR_EACH (word, more->items, more->count)
        strlist_add(words, *word);
}

static void add_manager(Probe *probe)
{
    static const char *const MANAGERS[] = {
        [UPDATE_PRESET_OFF] = "command", [UPDATE_PRESET_APT] = "apt", [UPDATE_PRESET_DNF] = "dnf"};
    strlist_add(&probe->subjects.names, MANAGERS[probe->settings->update_preset]);
}

static void run_check_job(Probe *probe, AnswerFn *on_answer)
{
    probe->on_host = host_call_of_bus(
        host_job_run(&(HostJob){CHECK_JOB, SCRIPT, &probe->subjects.names}, on_answer, probe));
}

static void run_check(Probe *probe, AnswerFn *on_answer)
{
    add_manager(probe);
    add_words(&probe->subjects.names, &probe->settings->update_check_command);
    run_check_job(probe, on_answer);
}

/* The agent takes a job that is refused for one that has failed: neither tells anything of the host. */
static bool has_answered(Probe *probe, Answer answer, const char *detail)
{
    probe->on_host = (HostCall){0};
    if (answer != ANSWER_YES)
        probe_answer(probe, ANSWER_ERROR, "%s", detail);
    return answer == ANSWER_YES;
}

static void log_packages(const Sighting *seen)
{
    const LogField fields[] = {{"update", seen->update.text}, {0}};
    CLEAR(buffer_clear) Buffer line = {0};
    for (size_t i = 0; i < seen->packages.count; i++) {
        buffer_printf(&line, " %s", seen->packages.items[i]);
        if (line.length < LOGGED_PER_LINE && i + 1 < seen->packages.count)
            continue;
        log_write(LEVEL_INFO, fields, "to be installed:%s", line.data);
        buffer_clear(&line);
    }
}

/* A unit's status has room for one page of the list. */
typedef struct Pages {
    Id digest;
    size_t length;
    char text[PACKAGE_LINES_SIZE_MAX + 2];
} Pages;

/* A page is "DIGEST SIZE TEXT.". Gives the size of the whole list. */
static int add_page(Pages *pages, const char *page, size_t *ret_size, Error *err)
{
    CLEANUP(free) char *digest = xstrndup(page, strcspn(page, " "));
    char *text;
    size_t size = strtoul(page + strlen(digest), &text, 10), length = strlen(text);
    if (!update_digest_is_valid(digest) || length < 2 || *text != ' ' || text[length - 1] != '.' ||
        size >= sizeof(pages->text) || pages->length + length - 2 > size || (length == 2 && size > 0))
        return error_set(err, -EBADMSG, UNEXPECTED_ANSWER, page);
    if (pages->length > 0 && !streq(pages->digest.text, digest))
        return error_set(err, -EAGAIN, "the list has changed while it was read");
    pages->digest = id_from(digest);
    memcpy(pages->text + pages->length, text + 1, length - 2);
    pages->length += length - 2;
    *ret_size = size;
    return 0;
}

static void on_page(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    Pages *pages = probe->memory;
    Sighting *seen = &probe->result.seen;
    Error err;
    size_t size = 0;
    if (!has_answered(probe, answer, detail))
        return;
    if (add_page(pages, detail, &size, &err) < 0 ||
        (pages->length == size && package_list_parse(pages->text, seen, &err) < 0)) {
        probe_answer(probe, ANSWER_ERROR, "%s", err.text);
    } else if (pages->length < size) {
        CLEANUP(free) char *offset = xasprintf("%zu", pages->length);
        strlist_clear(&probe->subjects.names);
        strlist_add(&probe->subjects.names, "page");
        add_manager(probe);
        strlist_add(&probe->subjects.names, offset);
        run_check_job(probe, on_page);
    } else {
        seen->update = size > 0 ? pages->digest : (Id){0};
        log_packages(seen);
        probe_pass(probe);
    }
}

void probe_updates(Probe *probe)
{
    probe->memory = xcalloc(1, sizeof(Pages));
    probe->result.seen.refreshed =
        strlist_has(&probe->subjects.names, "check") || probe->settings->update_preset == UPDATE_PRESET_OFF;
    run_check(probe, on_page);
}

static void on_install_ended(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    if (!has_answered(probe, answer, detail))
        return;
    const char *untouched = after_prefix(detail, "untouched: "), *failed = after_prefix(detail, "failed: ");
    probe->result.seen.untouched = untouched;
    if (streq(detail, "installed"))
        probe_pass(probe);
    else if (untouched || failed)
        probe_answer(probe, ANSWER_NO, "%s", untouched ? untouched : failed);
    else
        probe_answer(probe, ANSWER_ERROR, UNEXPECTED_ANSWER, detail);
}

void probe_install(Probe *probe)
{
    StrList *words = &probe->subjects.names;
    CLEANUP(free) char *cycle = xasprintf("%" PRId64, probe->subjects.cycle);
    CLEANUP(free) char *name = xasprintf("rota-update-%s", cycle);
    add_manager(probe);
    strlist_add(words, cycle);
    strlist_add(words, probe->subjects.update.text);
    add_words(words, &probe->settings->update_command);
    probe->on_host = host_call_of_bus(
        host_job_run(&(HostJob){name, SCRIPT, words, .adopts = true}, on_install_ended, probe));
}

static void on_verified(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    if (!has_answered(probe, answer, detail))
        return;
    if (streq(detail, "patched"))
        probe_pass(probe);
    else if (strchr(detail, '='))
        probe_answer(probe, ANSWER_NO, "the check still finds what was to be installed: %s", detail);
    else
        probe_answer(probe, ANSWER_ERROR, UNEXPECTED_ANSWER, detail);
}

void probe_patched(Probe *probe)
{
    run_check(probe, on_verified);
}

static void on_inspected(Answer answer, const char *detail, void *userdata)
{
    Probe *probe = userdata;
    if (!has_answered(probe, answer, detail))
        return;
    const char *units = detail + strspn(detail, "[");
    probe_answer(probe, streq(detail, "[]") ? ANSWER_YES : ANSWER_NO, "%.*s", (int)strcspn(units, "]"),
                 units);
}

void probe_self_updating(Probe *probe)
{
    strlist_add(&probe->subjects.names, "inspect");
    add_manager(probe);
    probe->on_host = host_call_of_bus(
        host_job_run(&(HostJob){"rota-update-timers", SCRIPT, &probe->subjects.names}, on_inspected, probe));
}
