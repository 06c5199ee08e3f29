/* Questions to Prometheus, or to anything with its query API. The answer comes once, from the loop, never
 * from within the call that asks. The PrometheusCall is gone by then. Equal results give equal details. */
#pragma once

#include "http/client.h"
#include "http/endpoint.h"
#include "prometheus/reply.h"

#define PROMETHEUS_TIMEOUT (30 * SECONDS)

/* Starts zeroed and owns what it holds. It must outlive its calls. */
typedef struct Prometheus {
    Endpoint endpoint;
    AlertRules alerts;
} Prometheus;

void prometheus_free(Prometheus *prometheus);

typedef struct PrometheusCall PrometheusCall;

/* YES, with the first names in order ("A, B and more"), if any alert counts. ERROR for any failure or
 * partial answer. */
PrometheusCall *prometheus_find_alerts(const Prometheus *prometheus, HttpClient *client, AnswerFn *on_answer,
                                       void *userdata);
/* The same, among the alerts that kube-prometheus fires in a healthy cluster: Watchdog and InfoInhibitor. */
PrometheusCall *prometheus_find_standing_alerts(const Prometheus *prometheus, HttpClient *client,
                                                AnswerFn *on_answer, void *userdata);
/* The same, but YES, with the first series, if `query` returns any. */
PrometheusCall *prometheus_find_series(const Prometheus *prometheus, HttpClient *client, const char *query,
                                       AnswerFn *on_answer, void *userdata);
/* No answer follows. Accepts NULL. */
void prometheus_cancel(PrometheusCall *call);
