/* When the agent's gates will be open for a node, as far as its Node, the lock and its settings tell. */
#pragma once

#include "cycle/core/gates.h"
#include "forecast/forecast.h"

/* A span of time in which all are open. */
typedef struct Opening {
    Usec opens, closes; /* Either may be NEVER. */
    /* The gate that ends it, or that stays closed if it never opens. NULL if none does. */
    const Gate *gate;
    Usec gate_closed_at;
} Opening;

/* The first that lasts for `length` or longer, from `from` on. */
Opening next_opening(const Forecast *forecast, const Turn *turn, Usec from, Usec length);
/* What the agent will say of the gate that ends `opening`. */
void describe_closing(const Forecast *forecast, const Turn *turn, const Opening *opening,
                      char message[MESSAGE_SIZE]);
/* Adds an obstacle for each gate of `groups` that is closed now. */
void add_closed_gates(const Forecast *forecast, Turn *turn, unsigned groups);
