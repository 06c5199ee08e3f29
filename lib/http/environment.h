/* Variables that Go programs such as kured honour and libcurl does not. */
#pragma once

#include <curl/curl.h>

/* Trusts SSL_CERT_FILE beside the system's folder, and sends plain HTTP through HTTP_PROXY unless it is for
 * this machine. libcurl reads http_proxy, HTTPS_PROXY and NO_PROXY itself. */
void http_apply_environment(CURL *easy, const char *url);
