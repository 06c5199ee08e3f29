/* The records but the lock: one that can be read is written as one that reads and writes the same. */
#include "fuzz.h"

#include "records/coordinator.h"
#include "records/cycle_record.h"
#include "records/history.h"
#include "records/pending_reboot.h"
#include "records/ticket.h"
#include "records/update.h"
#include "records/version_list.h"

/* Each gives NULL unless the record can be read. */
static char *rewrite_cycle_record(const char *text)
{
    CLEAR(cycle_record_clear) CycleRecord record = cycle_record_decode(text);
    CLEAR(cycle_record_clear) CycleRecord copy = cycle_record_copy(&record);
    return copy.state == RECORD_OK ? cycle_record_encode(&copy) : NULL;
}

static char *rewrite_history(const char *text)
{
    CLEAR(history_clear) History history = history_decode(text);
    return history.state == RECORD_OK ? history_encode(&history) : NULL;
}

static char *rewrite_pending_reboot(const char *text)
{
    CLEAR(pending_reboot_clear) PendingReboot pending = pending_reboot_decode(text);
    return pending.state == RECORD_OK ? pending_reboot_encode(&pending) : NULL;
}

static char *rewrite_ticket(const char *text)
{
    CLEAR(ticket_clear) Ticket ticket = ticket_decode(text);
    return ticket.state == RECORD_OK ? ticket_encode(&ticket) : NULL;
}

static char *rewrite_pending_update(const char *text)
{
    CLEAR(pending_update_clear) PendingUpdate update = pending_update_decode(text);
    return update.state == RECORD_OK ? pending_update_encode(&update) : NULL;
}

static char *rewrite_coordinator(const char *text)
{
    Coordinator coordinator = coordinator_decode(text, NULL);
    CLEANUP(cJSON_Delete) cJSON *record = coordinator_encode(&coordinator);
    return coordinator.node[0] ? json_print(record) : NULL;
}

static char *rewrite_version_list(const char *text)
{
    CLEAR(version_list_clear) VersionList list = version_list_parse(KERNELS, text, 0);
    char *written = list.fault[0] ? NULL : version_list_without(&list, "");
    /* Versions that shared a reason each get their own. */
    if (written && strlen(written) > VERSION_LIST_SIZE_MAX)
        free(TAKE(written));
    return written;
}

static void fuzz(char *text)
{
    static char *(*const REWRITERS[])(const char *) = {
        rewrite_cycle_record, rewrite_history,      rewrite_pending_reboot, rewrite_ticket,
        rewrite_coordinator,  rewrite_version_list, rewrite_pending_update};
    FOR_EACH (rewrite, REWRITERS, ARRAY_SIZE(REWRITERS)) {
        CLEANUP(free) char *once = (*rewrite)(text);
        CLEANUP(free) char *twice = once ? (*rewrite)(once) : NULL;
        ASSERT(streq(once, twice));
    }
}
