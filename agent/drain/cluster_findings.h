/* What the inquiries about the cluster find, as it goes into the worklist. No I/O. */
#pragma once

#include "drain/worklist.h"
#include "records/node.h"

/* The end gets the worklist's `arrivals` of the start. */
void findings_begin_inquiry(Worklist *worklist, Inquiry inquiry);
void findings_end_inquiry(Worklist *worklist, Inquiry inquiry, unsigned arrivals);

/* A validating or a mutating one. */
void findings_add_webhook_configuration(Worklist *worklist, const cJSON *json);
void findings_add_service(Webhook *webhook, const cJSON *json);
/* From this node's Node, before the volumes. */
void findings_add_attachments(Worklist *worklist, const cJSON *node);
void findings_add_volume(Worklist *worklist, const cJSON *json);
/* `traits` are those of lasting_traits. */
void findings_add_node(Worklist *worklist, const Node *node, const NodeTraits *traits, Usec now);
/* `node` is NULL if it is gone. */
void findings_add_holder(Worklist *worklist, const char *name, const Node *node, Usec now);
/* Ends INQUIRY_PLACE. Without a place the pod stays. */
void findings_add_place(Worklist *worklist, const Id *uid, bool found);

/* Without the taints that have come with a reboot, and are going to pass. */
NodeTraits lasting_traits(const cJSON *json, const Node *node);
/* Whether it takes pods, or will when its cycle has ended. */
bool node_will_take_pods(const Node *node);
bool node_shows_autoscaler(const Node *node);
