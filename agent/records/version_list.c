#include "records/version_list.h"

#include "base/array.h"
#include "base/kernel_version.h"
#include "base/text.h"
#include "records/keys.h"
#include "records/update.h"

static bool digest_names(const char *digest, const char *exact)
{
    return strcasecmp(digest, exact) == 0;
}

const Versioning VERSIONINGS[VERSION_KIND_COUNT] = {
    [KERNELS] = {"kernel", "Kernel:", "kernel's version", KEY_HELD_KERNELS, KEY_APPROVED_KERNELS,
                 kernel_version_is_valid, kernel_version_names},
    [UPDATES] = {"update", "Update:", "update's digest", KEY_HELD_UPDATES, KEY_APPROVED_UPDATES,
                 update_digest_is_valid, digest_names},
};

static void add_line(VersionList *list, char *line, Usec now)
{
    char *versions = strsep(&line, ":"), *rest;
    const char *value = line && *text_trim(line) ? text_trim(line) : "true";
    Steering steering = steering_parse(value, now);
    for (char *word = strtok_r(versions, ", \t\r", &rest); word; word = strtok_r(NULL, ", \t\r", &rest)) {
        if (!VERSIONINGS[list->kind].is_valid(word))
            TEXT_FORMAT(list->fault, "\"%.80s\" is no %s, and a reason has to follow a colon", word,
                        VERSIONINGS[list->kind].term);
        else if (steering.set)
            ARRAY_APPEND(list->items, list->count, (ListedVersion){id_from(word), value, steering});
    }
}

VersionList version_list_parse(VersionKind kind, const char *text, Usec now)
{
    VersionList list = {kind};
    if (text && strlen(text) > VERSION_LIST_SIZE_MAX)
        TEXT_FORMAT(list.fault, "it has more than %zu bytes", VERSION_LIST_SIZE_MAX);
    else
        list.text = xstrdup(text);
    for (char *rest = list.text; rest;)
        add_line(&list, strsep(&rest, "\n"), now);
    return list;
}

void version_list_clear(VersionList *list)
{
    free(list->items);
    free(list->text);
    *list = (VersionList){0};
}

const ListedVersion *version_list_find(const VersionList *list, const char *exact)
{
    const ListedVersion *found = NULL;
    FOR_EACH (item, list->items, list->count)
        if (VERSIONINGS[list->kind].names(item->version.text, exact) &&
            (!found || item->steering.until > found->steering.until))
            found = item;
    return found;
}

const ListedVersion *version_list_find_approval(const VersionList *list, const char *exact)
{
    const ListedVersion *approval = version_list_find(list, exact);
    return approval && !approval->steering.end_is_unreadable ? approval : NULL;
}

void version_list_add(char **text, const char *version, const char *value)
{
    bool plain = streq(value, "true");
    char *longer = xasprintf("%s%s%s%s%s", *text ? *text : "", is_empty(*text) ? "" : "\n", version,
                             plain ? "" : ": ", plain ? "" : value);
    free(*text);
    *text = longer;
}

char *version_list_without(const VersionList *list, const char *version)
{
    char *text = NULL;
    FOR_EACH (item, list->items, list->count)
        if (!VERSIONINGS[list->kind].names(version, item->version.text))
            version_list_add(&text, item->version.text, item->value);
    return text;
}
