/* What the inquiries about the cluster find, as it goes into the plan. No I/O. */
#pragma once

#include "drain/plan.h"
#include "records/node.h"

/* The end gets the plan's `arrivals` of the start. */
void findings_begin_inquiry(DrainPlan *plan, Inquiry inquiry);
void findings_end_inquiry(DrainPlan *plan, Inquiry inquiry, unsigned arrivals);

/* A validating or a mutating one. */
void findings_add_webhook_configuration(DrainPlan *plan, const cJSON *json);
void findings_add_service(Webhook *webhook, const cJSON *json);
/* From this node's Node, before the volumes. */
void findings_add_attachments(DrainPlan *plan, const cJSON *node);
void findings_add_volume(DrainPlan *plan, const cJSON *json);
/* `traits` are those of lasting_traits. */
void findings_add_node(DrainPlan *plan, const Node *node, const NodeTraits *traits, Usec now);
/* `node` is NULL if it is gone. */
void findings_add_holder(DrainPlan *plan, const char *name, const Node *node, Usec now);
/* Ends INQUIRY_PLACE. Without a place the pod stays. */
void findings_add_place(DrainPlan *plan, const Id *uid, bool found);

/* Without the taints that have come with a reboot, and are going to pass. */
NodeTraits lasting_traits(const cJSON *json, const Node *node);
/* Whether it takes pods, or will when its cycle has ended. */
bool node_will_take_pods(const Node *node);
bool node_shows_autoscaler(const Node *node);
