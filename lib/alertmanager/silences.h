/* Makes one author's silences in Alertmanager equal to a list. It finds them by their author, so it needs no
 * IDs stored, and a lost reply leads to no second silence. */
#pragma once

#include "base/answer.h"
#include "base/json.h"
#include "http/client.h"
#include "http/endpoint.h"

#define ALERTMANAGER_TIMEOUT (10 * SECONDS)

typedef struct SilencesRequest {
    const Endpoint *endpoint; /* It must outlive the call. */
    const char *author, *comment;
    const char *spared; /* A pattern for the names of alerts that no silence may mute. */
    /* An array with the matchers of each silence, which the call takes. An empty one ends them all, and NULL
     * only reads. */
    cJSON *wanted;
    Usec now, ends;
    /* YES, or ERROR with the cause. It comes once, from the loop, and the call is gone by then. */
    AnswerFn *answer;
    void *userdata;
} SilencesRequest;

typedef struct SilencesCall SilencesCall;

SilencesCall *silences_set(HttpClient *client, const SilencesRequest *request);
/* No answer follows. Accepts NULL. */
void silences_cancel(SilencesCall *call);
