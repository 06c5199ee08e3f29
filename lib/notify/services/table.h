/* Every notification service, by the scheme of its URLs. */
#pragma once

#include "notify/delivery/service.h"

extern const Service BARK, DISCORD, GENERIC, GOOGLE_CHAT, GOTIFY, IFTTT, JOIN, LOGGER, MATRIX, MATTERMOST,
    NTFY, OPSGENIE, PLAIN_WEBHOOK, PUSHBULLET, PUSHOVER, ROCKET_CHAT, SLACK, SLACK_WEBHOOK, SMTP, TEAMS,
    TELEGRAM, ZULIP;

/* NULL for an unknown scheme. */
const Service *service_find(const char *scheme);
void service_list_schemes(char *line, size_t size);
