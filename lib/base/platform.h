/* All that differs between Linux and macOS, on which the plugin runs too. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#ifdef __APPLE__
extern char **environ;
#endif

/* The name under which the program was started, without its folder. */
const char *program_name(void);
/* It never blocks, and is not fit for secrets. */
uint64_t random_u64(void);
/* How many bytes fit into what malloc has given. */
size_t memory_capacity(void *allocated);
/* Returns freed memory to the kernel. */
void memory_trim(void);
