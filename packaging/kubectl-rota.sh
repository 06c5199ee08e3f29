#!/bin/sh
# Starts the plugin on the libraries and the loader beside it, so that the machine needs neither.
self=$(readlink -f "$0") || exit
files=${self%/*}/libexec

# The program takes its role from its name.
case ${0##*/} in
kubectl_complete-*) name=kubectl_complete-rota ;;
*) name=kubectl-rota ;;
esac
exec "$files/ld.so" --library-path "$files" --argv0 "$name" "$files/rota" "$@"
