#include "cli/cluster/launch.h"

#include "base/text.h"
#include "cli/cluster/requests.h"
#include "kube/paths.h"
#include "options/options.h"
#include "options/salvage.h"
#include "records/keys.h"

#define NODE_VARIABLE "KURED_NODE_ID"

static const cJSON *first_flag(const cJSON *container)
{
    const cJSON *word = cJSON_GetArrayItem(json_member(container, "command"), 1);
    return word ? word : cJSON_GetArrayItem(json_member(container, "args"), 0);
}

const cJSON *agent_container(const cJSON *spec)
{
    const cJSON *container, *variable;
    cJSON_ArrayForEach (container, json_member(spec, "containers")) {
        const char *command = cJSON_GetStringValue(cJSON_GetArrayItem(json_member(container, "command"), 0));
        const char *first = cJSON_GetStringValue(first_flag(container));
        bool is_rota = command && (streq(basename(command), "rota") || streq(basename(command), "kured"));
        cJSON_ArrayForEach (variable, json_member(container, "env"))
            is_rota |= streq(json_string(variable, "name"), NODE_VARIABLE);
        if (is_rota && (!first || first[0] == '-'))
            return container;
    }
    return NULL;
}

bool pod_runs_kured(const cJSON *pod)
{
    const char *image = json_string_or(agent_container(json_member(pod, "spec")), "image", "");
    const char *rest = after_prefix(basename(image), "kured");
    return rest && strchr(":@", *rest) && !json_member(json_at(pod, "metadata.labels"), KEY_AGENT_OF);
}

/* As the kubelet does. NULL if the text needs a variable whose value is unknown. */
static char *expand(const char *text, const StrMap *variables)
{
    CLEAR(buffer_clear) Buffer out = {0};
    while (*text) {
        const char *end = after_prefix(text, "$(") ? strchr(text, ')') : NULL;
        CLEANUP(free) char *name = end ? xstrndup(text + 2, (size_t)(end - text - 2)) : NULL;
        if (name && strmap_has(variables, name)) {
            if (!strmap_get(variables, name))
                return NULL;
            buffer_add_text(&out, strmap_get(variables, name));
            text = end + 1;
        } else {
            buffer_add(&out, text, 1);
            text += after_prefix(text, "$$") ? 2 : 1;
        }
    }
    return buffer_take(&out);
}

/* NULL if it cannot be read. */
static cJSON *read_config_map(Kube *kube, const char *namespace, const char *name)
{
    Error ignored;
    cJSON *map = NULL;
    CLEANUP(free) char *path = name ? kube_path("/api/v1", namespace, "configmaps", name) : NULL;
    return path && request_now(kube, (KubeRequest){.path = path}, &map, &ignored) >= 0 ? map : NULL;
}

static char *value_of(Kube *kube, const char *namespace, const cJSON *variable, const StrMap *earlier)
{
    const cJSON *source = json_member(variable, "valueFrom");
    const char *field = json_string(source, "fieldRef.fieldPath");
    if (!source)
        return expand(json_string_or(variable, "value", ""), earlier);
    if (field)
        return xstrdup(streq(field, "metadata.namespace") ? namespace
                       : streq(field, "spec.nodeName")    ? "node"
                                                          : NULL);
    CLEANUP(cJSON_Delete)
    cJSON *map = read_config_map(kube, namespace, json_string(source, "configMapKeyRef.name"));
    return xstrdup(cJSON_GetStringValue(
        json_member(json_member(map, "data"), json_string_or(source, "configMapKeyRef.key", ""))));
}

/* A NULL value is unknown. */
static StrMap read_variables(Kube *kube, const char *namespace, const cJSON *container, StrList *unknown)
{
    StrMap variables = {0};
    const cJSON *item;
    cJSON_ArrayForEach (item, json_member(container, "envFrom")) {
        CLEANUP(cJSON_Delete)
        cJSON *map = read_config_map(kube, namespace, json_string(item, "configMapRef.name"));
        CLEAR(strmap_clear) StrMap data = json_strmap(json_member(map, "data"));
        if (!map)
            strlist_add(unknown, "envFrom");
        FOR_EACH (pair, data.pairs, data.count) {
            CLEANUP(free) char *name = xasprintf("%s%s", json_string_or(item, "prefix", ""), pair->key);
            strmap_set(&variables, name, pair->value);
        }
    }
    cJSON_ArrayForEach (item, json_member(container, "env")) {
        CLEANUP(free) char *value = value_of(kube, namespace, item, &variables);
        strmap_set(&variables, json_string_or(item, "name", ""), value);
    }
    return variables;
}

static void add_argument(Launch *launch, const char *word, const StrMap *variables)
{
    StrList *arguments = &launch->arguments;
    CLEANUP(free) char *expanded = expand(word, variables);
    if (expanded) {
        strlist_add(arguments, expanded);
        return;
    }
    /* A value may be a word of its own. */
    bool follows_its_flag = word[0] != '-' && arguments->count > 0;
    if (follows_its_flag)
        arguments->count--;
    CLEANUP(free) char *flag = follows_its_flag ? TAKE(arguments->items[arguments->count]) : xstrdup(word);
    flag[strcspn(flag, "=")] = '\0';
    strlist_add(&launch->unknown, flag + strspn(flag, "-"));
}

Launch launch_read(Kube *kube, const char *namespace, const cJSON *container)
{
    Launch launch = {0};
    CLEAR(strmap_clear) StrMap variables = read_variables(kube, namespace, container, &launch.unknown);
    const cJSON *word, *command = json_member(container, "command");
    cJSON_ArrayForEach (word, command)
        if (word != command->child && cJSON_IsString(word))
            add_argument(&launch, word->valuestring, &variables);
    cJSON_ArrayForEach (word, json_member(container, "args"))
        if (cJSON_IsString(word))
            add_argument(&launch, word->valuestring, &variables);

    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        VariableName name = flag_variable(flag);
        const char *value = strmap_get(&variables, name.text);
        CLEANUP(free) char *pair = value ? xasprintf("%s=%s", name.text, value) : NULL;
        if (strmap_has(&variables, name.text))
            strlist_add(pair ? &launch.variables : &launch.unknown, pair ? pair : flag->name);
    }
    return launch;
}

void launch_clear(Launch *launch)
{
    strlist_clear(&launch->arguments);
    strlist_clear(&launch->variables);
    strlist_clear(&launch->unknown);
}

const char *launch_value(const Launch *launch, const char *name)
{
    const Flag *flag = flag_find(name);
    const char *value = NULL;
    FOR_EACH (word, launch->arguments.items, launch->arguments.count) {
        const char *rest = after_prefix(after_prefix(*word, "--"), name);
        value = streq(rest, "") ? word[1] : after_prefix(rest, "=") ? rest + 1 : value;
    }
    FOR_EACH (pair, launch->variables.items, launch->variables.count) {
        const char *given = after_prefix(after_prefix(*pair, flag_variable(flag).text), "=");
        value = given ? given : value;
    }
    if (strlist_has(&launch->unknown, name) || (!value && strlist_has(&launch->unknown, "envFrom")))
        return NULL;
    return is_empty(value) ? flag->fallback : value;
}

Settings *launch_settings(const Launch *launch)
{
    Error ignored;
    Settings *settings = NULL;
    int count = (int)launch->arguments.count;
    char *none[] = {NULL}, **variables = launch->variables.count > 0 ? launch->variables.items : none;
    if (settings_parse(count, launch->arguments.items, variables, &settings, &ignored) == 0)
        return settings;
    return settings_salvage(count, launch->arguments.items, variables);
}
