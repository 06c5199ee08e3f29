#include "base/platform.h"

#include <stdlib.h>

#ifdef __APPLE__

#include <malloc/malloc.h>

const char *program_name(void)
{
    return getprogname();
}

uint64_t random_u64(void)
{
    uint64_t value;
    arc4random_buf(&value, sizeof(value));
    return value;
}

size_t memory_capacity(void *allocated)
{
    return malloc_size(allocated);
}

#else

#include <errno.h>
#include <malloc.h>
#include <sys/random.h>
#include <time.h>

const char *program_name(void)
{
    return program_invocation_short_name;
}

uint64_t random_u64(void)
{
    uint64_t value;
    if (getrandom(&value, sizeof(value), GRND_NONBLOCK) == sizeof(value))
        return value;
    /* Early in a boot the kernel may have none to give. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ((uint64_t)now.tv_sec << 30 | (uint64_t)now.tv_nsec) * 0x9e3779b97f4a7c15U;
}

size_t memory_capacity(void *allocated)
{
    return malloc_usable_size(allocated);
}

#endif

void memory_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
