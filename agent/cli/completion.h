/* kubectl asks the program kubectl_complete-rota how to go on from the words typed so far. */
#pragma once

#include <stdbool.h>

bool runs_as_completer(void);
/* The last word is the one to complete. Returns the exit status. */
int complete(int argc, char **argv);
