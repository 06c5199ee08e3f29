#include "notify/services/table.h"

static const struct {
    const char *scheme;
    const Service *service;
} SCHEMES[] = {
    {"bark", &BARK},
    {"discord", &DISCORD},
    {"generic", &GENERIC},
    {"generic+http", &GENERIC},
    {"generic+https", &GENERIC},
    {"googlechat", &GOOGLE_CHAT},
    {"gotify", &GOTIFY},
    {"hangouts", &GOOGLE_CHAT},
    {"http", &PLAIN_WEBHOOK},
    {"https", &PLAIN_WEBHOOK},
    {"ifttt", &IFTTT},
    {"join", &JOIN},
    {"logger", &LOGGER},
    {"matrix", &MATRIX},
    {"mattermost", &MATTERMOST},
    {"ntfy", &NTFY},
    {"opsgenie", &OPSGENIE},
    {"pushbullet", &PUSHBULLET},
    {"pushover", &PUSHOVER},
    {"rocketchat", &ROCKET_CHAT},
    {"slack", &SLACK},
    {"smtp", &SMTP},
    {"teams", &TEAMS},
    {"teams+https", &TEAMS},
    {"telegram", &TELEGRAM},
    {"zulip", &ZULIP},
};

const Service *service_find(const char *scheme)
{
    FOR_EACH (row, SCHEMES, ARRAY_SIZE(SCHEMES))
        if (streq(row->scheme, scheme))
            return row->service;
    return NULL;
}

void service_list_schemes(char *line, size_t size)
{
    line[0] = '\0';
    FOR_EACH (row, SCHEMES, ARRAY_SIZE(SCHEMES))
        text_format(line, size, "%s%s%s", line, line[0] ? ", " : "", row->scheme);
}
