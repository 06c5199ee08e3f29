#include "cycle/core/releases.h"

#include "base/text.h"
#include "records/lock.h"

Owner releases_owner(const Releases *releases, const char *lock)
{
    if (lock_name_daemonset_length(lock) == 0 || streq(lock, releases->own_lock))
        return OWNER_US;
    if (!strmap_has(&releases->other_locks, lock))
        return OWNER_UNKNOWN;
    return strmap_get(&releases->other_locks, lock) ? OWNER_OTHER : OWNER_US;
}

static bool is_elsewhere(const Releases *releases, const char *lock)
{
    size_t length = lock_name_daemonset_length(lock);
    return length > 0 && strncmp(lock, releases->own_lock, length + 1) != 0;
}

bool releases_may_act_on(const Releases *releases, const char *lock)
{
    return !is_elsewhere(releases, lock) || releases_owner(releases, lock) == OWNER_US;
}

void releases_note(Releases *releases, const char *lock, bool exists)
{
    strmap_set(&releases->other_locks, lock, exists ? "exists" : NULL);
}

void releases_clear(Releases *releases)
{
    free(releases->own_lock);
    strmap_clear(&releases->other_locks);
}
