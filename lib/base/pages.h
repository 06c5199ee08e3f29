#pragma once

/* Unmaps the code and constants that have been touched so far; what is needed again faults back in. The
 * dynamic linker and the libraries' constructors touch megabytes that nothing else ever does, and the
 * kernel is slower to reclaim a page that is mapped. */
void pages_release_read_only(void);
