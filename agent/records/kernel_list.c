#include "records/kernel_list.h"

#include "base/array.h"
#include "base/kernel_version.h"
#include "base/text.h"

static void add_line(KernelList *list, char *line, Usec now)
{
    char *versions = strsep(&line, ":"), *rest;
    const char *value = line && *text_trim(line) ? text_trim(line) : "true";
    Steering steering = steering_parse(value, now);
    for (char *word = strtok_r(versions, ", \t\r", &rest); word; word = strtok_r(NULL, ", \t\r", &rest)) {
        if (!kernel_version_is_valid(word))
            TEXT_FORMAT(list->fault, "\"%.80s\" is no kernel's version, and a reason has to follow a colon",
                        word);
        else if (steering.set)
            ARRAY_APPEND(list->items, list->count, (ListedKernel){id_from(word), value, steering});
    }
}

KernelList kernel_list_parse(const char *text, Usec now)
{
    KernelList list = {0};
    if (text && strlen(text) > KERNEL_LIST_SIZE_MAX)
        TEXT_FORMAT(list.fault, "it has more than %zu bytes", KERNEL_LIST_SIZE_MAX);
    else
        list.text = xstrdup(text);
    for (char *rest = list.text; rest;)
        add_line(&list, strsep(&rest, "\n"), now);
    return list;
}

void kernel_list_clear(KernelList *list)
{
    free(list->items);
    free(list->text);
    *list = (KernelList){0};
}

const ListedKernel *kernel_list_find(const KernelList *list, const char *release)
{
    const ListedKernel *found = NULL;
    FOR_EACH (item, list->items, list->count)
        if (kernel_version_names(item->version.text, release) &&
            (!found || item->steering.until > found->steering.until))
            found = item;
    return found;
}

void kernel_list_add(char **text, const char *version, const char *value)
{
    bool plain = streq(value, "true");
    char *longer = xasprintf("%s%s%s%s%s", *text ? *text : "", is_empty(*text) ? "" : "\n", version,
                             plain ? "" : ": ", plain ? "" : value);
    free(*text);
    *text = longer;
}

char *kernel_list_without(const KernelList *list, const char *version)
{
    char *text = NULL;
    FOR_EACH (item, list->items, list->count)
        if (!kernel_version_names(version, item->version.text))
            kernel_list_add(&text, item->version.text, item->value);
    return text;
}
