/* The table of flags for people: --help, the reference page and the effective values. */
#pragma once

#include <stdio.h>

#include "options/settings.h"

/* The flags' part of --help. */
void options_print_help(FILE *out);
/* The tables of docs/flags.md. */
void options_print_reference(FILE *out);
/* Each flag's value and where it comes from, with secrets hidden. */
void options_print_effective(FILE *out, const Settings *settings);
