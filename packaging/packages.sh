# shellcheck shell=bash disable=SC2034
# The Debian packages that a build needs. Sourced by ./dev and by the Dockerfile.

library_packages=(libc6-dev libcap-dev libcjson-dev libcurl4-openssl-dev libmicrohttpd-dev
    libpcre2-dev libsystemd-dev)
build_packages=(gcc cmake ninja-build pkgconf tzdata "${library_packages[@]}")
# For stage.sh, and the scripts that it runs.
stage_packages=(autoconf automake binutils ca-certificates dpkg-dev libnghttp2-dev libssl-dev
    libtool make patch)
